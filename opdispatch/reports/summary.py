"""A report for a terminal, with one entry for each cause."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from opdispatch.output.text import counted, estimate_label, estimate_text, plain, size_text, table
from opdispatch.reports.caveats import caveat_lines
from opdispatch.reports.entries import Entry, cost_text, entries, minor_text
from opdispatch.reports.model import KINDS, Coverage, Kind, Report, Run
from opdispatch.reports.verdict import Verdict

STYLES = {"refused": "bold red", "host_fallback": "bold yellow", "aicpu": "bold yellow", "hidden_copy": "bold"}
ENDINGS = {
    "failed": "The script failed ({cause}), so this covers only what ran before.",
    "interrupted": "The script was interrupted after {progress}, so this covers only what ran before.",
    "timeout": "Stopped by --timeout after {progress}. What comes later was not checked.",
    "steps": "Stopped by --steps.",
}
STOPPED = (
    "The check stopped at a call that opdispatch cannot simulate. That is its lack, and no fault of the script's. "
    "What would have followed the call was not checked."
)
GAPS = {
    "lost": (
        "Findings were lost: a process could not reach the check. "
        "Leave it a free file descriptor and the check's network namespace, and run again."
    ),
    "not_joined": (
        "A Python process did not join the check, so it ran unchecked: {command}. Start it without -I, -E or -S, "
        "and add to PYTHONPATH rather than replace it; or check it by itself."
    ),
    "other_python": (
        "A Python that cannot import opdispatch wanted torch, and ran unchecked: {command}. "
        "Install opdispatch for it, or start sys.executable, without -S."
    ),
    "left_running": (
        "A process outlived the script and was ended, so the rest of its work is unchecked: {command}. "
        "Have the script wait for it."
    ),
}
MOST_ENTRIES = 10  # of a kind
MOST_CAVEATS = 5
LONGEST_SOURCE = 200  # characters
INDENT = 4


def release_lines(run: Run) -> Iterator[str]:
    if run.release:
        yield f"For torch_npu {run.release} and CANN {run.cann}: {run.release_reason}."


def opening_lines(run: Run) -> Iterator[str]:
    """Why the run is no evidence, and what to do."""
    for gap in run.gaps:
        yield GAPS[gap.cause].format(command=gap.command)
    if run.used_device or run.gaps:
        return
    if run.outcome == "timeout":
        yield "The time ran out before the script touched the device, so nothing was checked. Raise --timeout."
    elif run.outcome in ("failed", "interrupted"):
        yield "The script never touched the device before it ended, so nothing was checked."
    else:
        yield 'The script never touched the device, so nothing was checked. Move its model and data with .to("npu").'


def progress_text(run: Run) -> str:
    done = f"{counted(sum(run.calls.values()), 'call')} and {counted(run.steps, 'optimiser step')}"
    return f"{done}, last seen at {run.last_seen.file}:{run.last_seen.line}" if run.last_seen else done


def ending_lines(report: Report, run: Run) -> Iterator[str]:
    is_stopped = Verdict.of(report.findings, run).is_stopped
    if is_stopped:
        yield STOPPED
    if run.outcome in ENDINGS and not (is_stopped and run.outcome == "failed"):
        cause = f"exit status {run.exit_status}" if run.exit_status >= 0 else f"killed by signal {-run.exit_status}"
        yield ENDINGS[run.outcome].format(cause=cause, progress=progress_text(run))


def kinds_text(counts: Mapping[Kind, int]) -> str:
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if kind in counts)


def ignored_text(counts: Mapping[Kind, int]) -> str:
    return f"{counted(sum(counts.values()), 'finding')} ignored by comments: {kinds_text(counts)}."


def left_out_lines(report: Report, run: Run) -> Iterator[str]:
    known = [finding for finding in report.findings if finding.arch == run.arch and not finding.new]
    if known:
        yield f"Left out: {counted(len(known), 'finding')} that the baseline has."
    if run.ignored:
        yield ignored_text(run.ignored)


def limit_lines(report: Report, run: Run) -> Iterator[str]:
    if unreached := [each for each in report.findings if each.arch == run.arch and each.new and not each.ran]:
        yield f"Read from the source, on lines that did not run: {counted(len(unreached), 'finding')}."
    if run.used_device and run.world_size:
        yield f"Only rank 0 of {run.world_size} was seen, and values from the others are made up."


def figure_lines(run: Run) -> Iterator[str]:
    if not run.used_device:
        return
    if run.soc and run.estimate_ns:
        left_out = (
            f" That leaves out {counted(run.unestimated_launches, 'launch')}." if run.unestimated_launches else ""
        )
        yield f"In all, {estimate_text(run.estimate_ns)} of {estimate_label(run.soc)}.{left_out}"
    if run.peak_at:
        yield f"Device memory peaks at {size_text(run.peak_bytes)} or more, at {run.peak_at.file}:{run.peak_at.line}."
    if (parts := run.peak_parts) and parts.other < run.peak_bytes:
        yield (
            f"At the peak: parameters {size_text(parts.parameters)}, gradients {size_text(parts.gradients)}, "
            f"optimiser state {size_text(parts.optimiser)}, other {size_text(parts.other)}."
        )
    planned, dtype_only, unknown = (run.calls.get(coverage, 0) for coverage in get_args(Coverage))
    yield (
        f"{counted(planned + dtype_only + unknown, 'call')}: {planned:,} fully planned, "
        f"{dtype_only:,} checked by dtype only, {unknown:,} not modelled."
    )


def closing_lines(report: Report, run: Run) -> Iterator[str]:
    yield from ending_lines(report, run)
    yield from left_out_lines(report, run)
    yield from limit_lines(report, run)
    yield from figure_lines(run)


def _entry_view(entry: Entry, run: Run, shows_source: bool) -> RenderableType:
    place = entry.place
    kind = plain(entry.kind, STYLES.get(entry.kind, "bold cyan"))
    title = Text("  ").join([kind, plain(f"{place.file}:{place.line}"), plain(entry.tally)])
    if cost := cost_text(entry.estimate_ns, run):
        title.append(f"  {cost}", "bold")
    lines = []
    if shows_source and place.source:
        lines.append(plain(place.source[:LONGEST_SOURCE], "italic"))
    if entry.library:
        lines.append(plain(f"in {entry.library}", "dim"))
    lines.append(plain(entry.message))
    if entry.fix:
        lines.append(plain(f"fix: {entry.fix}", "green"))
    return Group(title, Padding.indent(Group(*lines), INDENT))


def _run_views(report: Report, run: Run) -> Iterator[RenderableType]:
    yield plain(f"{run.arch}: {Verdict.of(report.findings, run).text}", "bold underline")
    yield from (plain(line, "bold") for line in opening_lines(run))
    yield from (plain(line, "dim") for line in release_lines(run))
    counts: Counter[str] = Counter()
    last_place = None
    minor = []
    for entry in entries(report.findings, run):
        if entry.is_minor(run):
            minor.append(entry)
            continue
        counts[entry.kind] += 1
        if counts[entry.kind] <= MOST_ENTRIES:
            yield _entry_view(entry, run, shows_source=entry.place != last_place)
            last_place = entry.place
    for kind, count in counts.items():
        if count > MOST_ENTRIES:
            yield plain(f"{count - MOST_ENTRIES} more of the kind {kind}; --report and --html have them all.")
    if minor:
        yield plain(f"{minor_text(minor, run)}. --report and --html have them.")
    yield from (plain(line, "dim") for line in caveat_lines(run.caveats, MOST_CAVEATS))
    yield from map(plain, closing_lines(report, run))


def _side_by_side(report: Report) -> RenderableType:
    rows = table("calls", *(run.arch for run in report.runs))
    rows.add_row("verdict", *(plain(Verdict.of(report.findings, run).text, "bold") for run in report.runs))
    calls: Counter[tuple[str, str | None]] = Counter()
    for finding in report.findings:
        if finding.ran:
            calls[finding.kind, finding.arch] += finding.count
    for kind in KINDS:
        counts = [calls[kind, run.arch] for run in report.runs]
        if any(counts):
            rows.add_row(kind, *(f"{count:,}" for count in counts))
    return rows


def report_view(report: Report) -> RenderableType:
    has_several_runs = len(report.runs) > 1
    views: list[RenderableType] = []
    for run in report.runs:
        views += _run_views(report, run)
        if has_several_runs:
            views.append("")
    if has_several_runs:
        views.append(_side_by_side(report))
    return Group(*views, plain(f"Facts as of {report.facts_date}, not confirmed on a chip.", "dim"))
