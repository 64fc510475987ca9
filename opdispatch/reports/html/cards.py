"""What the page says of each chip: the verdict, how far the run got, and its figures, in the terminal's words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opdispatch.output.text import counted
from opdispatch.reports import summary
from opdispatch.reports.caveats import Caveat
from opdispatch.reports.model import Report, Run, Uncaught
from opdispatch.reports.verdict import Tone, Verdict
from opdispatch.traces import parts
from opdispatch.traces.summary import Tally, Totals, tallies_by, total_of
from opdispatch.traces.table import LaunchTable
from opdispatch.traces.views import estimate_lines, sums_text


@dataclass
class Card:
    chip: str
    verdict: str
    tone: Tone
    headline: str
    lines: Sequence[str]
    warnings: Sequence[str] = ()  # why the verdict covers less than the whole job
    figures: Sequence[str] = ()
    caveats: Sequence[Caveat] = ()


def is_whole(run: Run) -> bool:
    """Whether the check saw the script do something on the device, and saw it to its end."""
    return run.outcome == "finished" and run.used_device and any(run.calls.values()) and not run.gaps


def _findings_line(report: Report, run: Run) -> str:
    own = [finding for finding in report.findings if finding.arch == run.arch]
    if not own:
        return ""
    line = f"{counted(len(own), 'finding')}: {summary.kinds_text(Counter(finding.kind for finding in own))}."
    known_count = sum(1 for finding in own if not finding.new)
    return f"{line} The baseline has {known_count:,} of them." if known_count else line


def _run_card(report: Report, run: Run, tallies: Sequence[Tally], clock: str) -> Card:
    verdict = Verdict.of(report.findings, run)
    reach = "Ran to its end" if run.outcome == "finished" else "Ended early"
    lines = [f"{reach}, after {summary.progress_text(run)}."]
    lines += list(summary.release_lines(run)) or ["The report does not name its release of torch_npu."]
    if run.ignored:
        lines.append(summary.ignored_text(run.ignored))
    lines += summary.limit_lines(report, run)
    figures = list(summary.figure_lines(run))
    if tallies:
        totals = total_of(tallies)
        figures.append(f"{sums_text(totals, clock)}. {totals.shares}")
    return Card(
        chip=run.arch,
        verdict=verdict.text,
        tone="not_modelled" if verdict.tone == "fine" and not is_whole(run) else verdict.tone,
        headline=_findings_line(report, run),
        lines=lines,
        warnings=[*summary.opening_lines(run), *summary.ending_lines(report, run)],
        figures=figures,
        caveats=run.caveats,
    )


def of_report(report: Report, tallies: Sequence[Tally], clock: str) -> list[Card]:
    by_arch = tallies_by(tallies, "arch")
    return [_run_card(report, run, by_arch.get((run.arch,), []), clock) for run in report.runs]


def _trace_verdict(totals: Totals) -> tuple[str, Tone]:
    if totals.fallbacks:
        return f"{counted(totals.fallbacks, 'launch')} on AiCpu", "slow"
    if totals.without_core:
        return f"the core of {counted(totals.without_core, 'launch')} is not known", "not_modelled"
    return "no launch on AiCpu", "fine"


def _trace_card(chip: str, tallies: Sequence[Tally], clock: str) -> Card:
    totals = total_of(tallies)
    return Card(
        chip, *_trace_verdict(totals), f"{sums_text(totals, clock)}.", [totals.shares, *estimate_lines(tallies)]
    )


def of_trace(tallies: Sequence[Tally], clock: str) -> list[Card]:
    return [
        _trace_card(parts.chip_name(*chip), own, clock) for chip, own in tallies_by(tallies, "arch", "device").items()
    ]


def trace_lines(launches: LaunchTable, tallies: Sequence[Tally], clock: str) -> Iterator[str]:
    """What no one card says: the sum of them all, and how many steps they cover."""
    if len(tallies_by(tallies, "arch", "device")) > 1:
        yield f"Added up: {sums_text(total_of(tallies), clock)}."
    if len(steps := parts.recorded(launches, "step")) > 1:
        yield f"The launches are of {len(steps):,} steps ({parts.listed(steps)})."


def _causes(run: Run) -> list[Uncaught]:
    """Those from the user's own lines, if there are any. A launcher then only says that a rank failed."""
    return [exception for exception in run.exceptions if exception.place] or run.exceptions


def exceptions(runs: Sequence[Run]) -> dict[Uncaught, list[str]]:
    """Each cause once, with the chips under which it was raised."""
    chips = defaultdict(list)
    for run in runs:
        for exception in _causes(run):
            chips[exception].append(run.arch)
    return chips


def aftermath(runs: Sequence[Run]) -> list[Uncaught]:
    return [exception for run in runs for exception in run.exceptions if exception not in _causes(run)]
