"""A report for a terminal, with one entry for each cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from opdispatch.output.text import counted, most_of, plain, size_text, table
from opdispatch.reports.model import KINDS, Coverage, Finding, Kind, Place, Report, Run, worst_first

STYLES = {"refused": "bold red", "host_fallback": "bold yellow", "aicpu": "bold yellow", "hidden_copy": "bold"}
OUTCOMES = {
    "failed": "The script failed ({}), so this covers only what ran before.",
    "interrupted": "The script was interrupted, so this covers only what ran before.",
    "timeout": "Stopped by --timeout.",
    "steps": "Stopped by --steps.",
}
# Nobody chose these, so the line where they first came in explains nothing.
DEFAULT_DTYPES = (None, "bool", "int64", "float32")
FOLD_FROM = 4  # findings
MOST_ENTRIES = 10  # of a kind


@dataclass
class Entry:
    """The findings that have one cause."""

    kind: Kind
    place: Place
    findings: list[Finding]
    message: str
    fix: str | None
    library: str | None = None

    @property
    def count(self) -> int:
        return sum(finding.count for finding in self.findings)

    @property
    def bytes(self) -> int:
        return sum(finding.bytes for finding in self.findings)

    @property
    def tally(self) -> str:
        parts = [counted(self.count, "call" if self.findings[0].aten else "time")]
        parts += [size_text(self.bytes)] * bool(self.bytes)
        parts += ["in backward"] * all(finding.backward for finding in self.findings)
        if ranks := sorted({rank for finding in self.findings for rank in finding.ranks}):
            parts.append(f"rank{'s' * (len(ranks) > 1)} {', '.join(map(str, ranks))}")
        return ", ".join(parts)


def _by_dtype(findings: list[Finding], origin: Place) -> Entry:
    """All that one dtype causes, under the line where it came in."""
    first = findings[0]
    clauses = []
    for kind, wording in (("refused", "refuses it in"), ("aicpu", "runs it on AiCpu in")):
        ops: Counter[str] = Counter()
        for finding in (finding for finding in findings if finding.kind == kind):
            ops[str(finding.op)] += finding.count
        clauses += [f"{wording} {most_of(ops)}"] * bool(ops)
    message = f"{first.dtype} comes onto the device here, and {first.arch} {', and '.join(clauses)}"
    fix = Counter(finding.fix for finding in findings if finding.kind == first.kind).most_common(1)[0][0]
    return Entry(first.kind, origin, findings, message, fix)


def _at_one_line(findings: list[Finding]) -> Entry:
    first = findings[0]
    place, message, fix = Place(first.file, first.line, first.source), first.message, first.fix
    if len({(finding.op, finding.kernel) for finding in findings}) > 1:
        is_copy = first.kind == "hidden_copy"
        weights: Counter[str] = Counter()
        for each in findings:
            name = f"{each.kernel} for {each.op}" if is_copy else f"{each.op}{f' ({each.dtype})' * bool(each.dtype)}"
            weights[name] += each.bytes if is_copy else each.count
        message = f"{'most bytes first' if is_copy else 'on AiCpu'}: {most_of(weights, 3)}"
        fix = f"for {first.op}, {fix}" if fix and not is_copy else None
    others = len({finding.library for finding in findings}) - 1
    library = first.library and first.library + f" and {counted(others, 'other line')}" * bool(others)
    return Entry(first.kind, place, findings, message, fix, library)


def entries(findings: Sequence[Finding], run: Run) -> list[Entry]:
    """One run's new findings, folded, with the worst first."""
    findings = worst_first(finding for finding in findings if finding.arch == run.arch and finding.new)
    of_dtype: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if (
            finding.kind in ("refused", "aicpu")
            and finding.dtype not in DEFAULT_DTYPES
            and finding.dtype in run.origins
        ):
            of_dtype[finding.dtype].append(finding)
    folded = [_by_dtype(each, run.origins[dtype]) for dtype, each in of_dtype.items() if len(each) >= FOLD_FROM]
    taken = {id(finding) for entry in folded for finding in entry.findings}
    on_line: dict[tuple[Any, ...], list[Finding]] = defaultdict(list)
    for finding in (finding for finding in findings if id(finding) not in taken):
        # A script cannot mend these one by one inside a library.
        if finding.kind == "hidden_copy" or (finding.kind == "aicpu" and finding.library):
            cause: Any = None
        else:
            cause = finding.message if finding.op is None else (finding.op, finding.kernel, finding.dtype)
        on_line[finding.kind, finding.file, finding.line, cause].append(finding)

    def rank(entry: Entry) -> tuple[bool, int, int, int]:
        # With jit_compile on, nothing else in the report holds.
        is_leading = entry.kind == "porting" and "jit_compile" in entry.message
        return not is_leading, KINDS.index(entry.kind), -entry.bytes, -entry.count

    return sorted([*folded, *map(_at_one_line, on_line.values())], key=rank)


def verdict(findings: Sequence[Finding], run: Run) -> str:
    kinds = {finding.kind for finding in findings if finding.arch == run.arch}
    if "refused" in kinds:
        return "would be refused"
    if run.outcome in ("failed", "interrupted"):
        return "script failed" if run.outcome == "failed" else "interrupted"
    if not run.used_device:
        return "never used the device"
    said = "would run, with slow fallbacks" if kinds & {"aicpu", "host_fallback"} else "would run"
    return said + " once ported" * ("porting" in kinds) + ", as far as is modelled" * ("not_modelled" in kinds)


def closing_lines(report: Report, run: Run) -> Iterator[str]:
    if run.outcome in OUTCOMES:
        status = run.exit_status
        yield OUTCOMES[run.outcome].format(f"exit status {status}" if status >= 0 else f"killed by signal {-status}")
    if known := sum(finding.arch == run.arch and not finding.new for finding in report.findings):
        yield f"Left out: {counted(known, 'finding')} that the baseline has."
    if not run.used_device:
        yield 'The script never touched the device, so nothing was checked. Move its model and data with .to("npu").'
        return
    if run.peak_at:
        yield f"Device memory peaks at {size_text(run.peak_bytes)} or more, at {run.peak_at.file}:{run.peak_at.line}."
    planned, dtype_only, unknown = (run.calls.get(coverage, 0) for coverage in get_args(Coverage))
    yield (
        f"{counted(planned + dtype_only + unknown, 'call')}: {planned:,} fully planned, "
        f"{dtype_only:,} checked by dtype only, {unknown:,} not modelled."
    )


def _entry_view(entry: Entry, shows_source: bool) -> RenderableType:
    place = entry.place
    title = Text("  ").join(
        [
            plain(entry.kind, STYLES.get(entry.kind, "bold cyan")),
            plain(f"{place.file}:{place.line}"),
            plain(entry.tally),
        ]
    )
    lines = [plain(place.source[:200], "italic")] * (shows_source and bool(place.source))
    lines += [plain(f"in {entry.library}", "dim")] * bool(entry.library)
    lines += [plain(entry.message), *[plain(f"fix: {entry.fix}", "green")] * bool(entry.fix)]
    return Group(title, Padding(Group(*lines), (0, 0, 0, 4), expand=False))


def _side_by_side(report: Report) -> RenderableType:
    rows = table("calls", *(run.arch for run in report.runs))
    rows.add_row("verdict", *(plain(verdict(report.findings, run), "bold") for run in report.runs))
    for kind in KINDS:
        counts = [sum(f.count for f in report.findings if (f.kind, f.arch) == (kind, run.arch)) for run in report.runs]
        if any(counts):
            rows.add_row(kind, *(f"{count:,}" for count in counts))
    return rows


def report_view(report: Report) -> RenderableType:
    views: list[RenderableType] = []
    for run in report.runs:
        views.append(plain(f"{run.arch}: {verdict(report.findings, run)}", "bold underline"))
        shown: Counter[str] = Counter()
        last_place = None
        for entry in entries(report.findings, run):
            shown[entry.kind] += 1
            if shown[entry.kind] <= MOST_ENTRIES:
                views.append(_entry_view(entry, shows_source=entry.place != last_place))
                last_place = entry.place
        for kind, count in shown.items():
            if count > MOST_ENTRIES:
                views.append(
                    plain(f"{count - MOST_ENTRIES} more of the kind {kind}; --report and --html have them all.")
                )
        views += [*map(plain, closing_lines(report, run)), *[""] * (len(report.runs) > 1)]
    views += [_side_by_side(report)] * (len(report.runs) > 1)
    return Group(*views, plain(f"Facts as of {report.facts_date}, not confirmed on a chip.", "dim"))
