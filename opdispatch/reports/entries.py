"""A run's findings folded into entries, one for each cause, and ranked."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from opdispatch.output.text import counted, estimate_text, most_of, size_text
from opdispatch.reports.model import (
    DEFAULT_DTYPES,
    Code,
    Finding,
    Kind,
    Place,
    Run,
    rank,
    sum_of_estimates,
    worst_first,
)

DTYPE_EFFECTS: dict[Kind, str] = {"refused": "refuses it in", "aicpu": "runs it on AiCpu in"}
FOLD_FROM = 4  # findings
MOST_NAMED = 3  # ops in the message of one line's findings
# With jit_compile on, nothing else in the report holds.
LEADING_CODES: tuple[Code, ...] = ("jit_compile",)
# A host fallback is never minor, since its estimate leaves out the host's own work.
MINOR_KINDS: tuple[Kind, ...] = ("aicpu", "hidden_copy")
MINOR_SHARE = 0.005  # of the run's estimated time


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
    def estimate_ns(self) -> int | None:
        return sum_of_estimates(finding.estimate_ns for finding in self.findings)

    def is_minor(self, run: Run) -> bool:
        """Whether it is known to cost too little to matter."""
        if self.kind not in MINOR_KINDS or any(finding.estimate_ns is None for finding in self.findings):
            return False
        return (self.estimate_ns or 0) < MINOR_SHARE * (run.estimate_ns or 0)

    @property
    def tally(self) -> str:
        return tally_text(self.findings)


def tally_text(findings: Sequence[Finding]) -> str:
    if not findings[0].ran:
        return "did not run"
    parts = [counted(sum(finding.count for finding in findings), "call" if findings[0].aten else "time")]
    if nbytes := sum(finding.bytes for finding in findings):
        parts.append(size_text(nbytes))
    if all(finding.backward for finding in findings):
        parts.append("in backward")
    ranks = sorted({number for finding in findings for number in finding.ranks})
    if ranks:
        noun = "rank" if len(ranks) == 1 else "ranks"
        parts.append(f"{noun} {', '.join(map(str, ranks))}")
    return ", ".join(parts)


def cost_text(estimate_ns: int | None, run: Run) -> str:
    """Such as `about 1.2 ms, 34% of kernel time`, or nothing if it is not known."""
    if estimate_ns is None or not run.estimate_ns:
        return ""
    percent = float(f"{100 * estimate_ns / run.estimate_ns:.2g}")
    share = f"{percent:g}%" if percent >= 0.1 else "under 0.1%"
    return f"about {estimate_text(estimate_ns)}, {share} of kernel time"


def minor_text(minor: Sequence[Entry], run: Run) -> str:
    kinds = Counter(entry.kind for entry in minor)
    listed = " and ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    together = cost_text(sum_of_estimates(entry.estimate_ns for entry in minor), run)
    return f"Too small to matter, at under {MINOR_SHARE:.1%} each: {listed}, in all {together}"


def _dtype_entry(findings: list[Finding], origin: Place) -> Entry:
    """All that one dtype causes, under the line where it came in."""
    worst = findings[0]
    clauses = []
    for kind, effect in DTYPE_EFFECTS.items():
        ops: Counter[str] = Counter()
        for finding in findings:
            if finding.kind == kind:
                ops[str(finding.op)] += finding.count
        if ops:
            clauses.append(f"{effect} {most_of(ops)}")
    message = f"{worst.dtype} comes onto the device here, and {worst.arch} {', and '.join(clauses)}"
    return Entry(worst.kind, origin, findings, message, _dtype_fix(findings))


def _dtype_fix(findings: list[Finding]) -> str | None:
    """The commonest fix of the worst findings, among those that are made where the dtype comes in."""
    worst = [finding for finding in findings if finding.kind == findings[0].kind]
    swaps = [each.change for each in worst if each.change and each.change.action == "swap"]
    if not swaps:
        return Counter(each.fix for each in worst).most_common(1)[0][0]
    advices = Counter(swap.advice for swap in swaps)
    commonest = max(swaps, key=lambda swap: advices[swap.advice])
    others = [each for each in worst if each.change is None or each.change.new != commonest.new]
    if others:
        ops = most_of(Counter(str(each.op) for each in others))
        return f"{commonest.advice}; {commonest.new} is not the fix for {ops}"
    return commonest.advice


def _dtype_entries(findings: Iterable[Finding], run: Run) -> list[Entry]:
    by_origin: dict[tuple[str, Place], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind in DTYPE_EFFECTS and finding.dtype and finding.dtype not in DEFAULT_DTYPES:
            origin = finding.origin or run.origins.get(finding.dtype)  # an older report has only the run's
            if origin:
                by_origin[finding.dtype, origin].append(finding)
    return [_dtype_entry(caused, origin) for (_, origin), caused in by_origin.items() if len(caused) >= FOLD_FROM]


def _copies_message(findings: Iterable[Finding]) -> str:
    sizes: Counter[str] = Counter()
    for finding in findings:
        sizes[f"{finding.kernel} for {finding.op}"] += finding.bytes
    return f"most bytes first: {most_of(sizes, MOST_NAMED)}"


def _fallbacks_message(findings: Iterable[Finding]) -> str:
    counts: Counter[str] = Counter()
    for finding in findings:
        name = f"{finding.op} ({finding.dtype})" if finding.dtype else str(finding.op)
        counts[name] += finding.count
    return f"on AiCpu: {most_of(counts, MOST_NAMED)}"


def _library_text(findings: list[Finding]) -> str | None:
    library = findings[0].library
    others = len({finding.library for finding in findings}) - 1
    return f"{library} and {counted(others, 'other line')}" if library and others else library


def _line_entry(findings: list[Finding]) -> Entry:
    worst = findings[0]
    if len({(finding.op, finding.kernel) for finding in findings}) == 1:
        message = worst.message
        fix = worst.fix
    elif worst.kind == "hidden_copy":
        message = _copies_message(findings)
        # Failing a cure for one of them, the copy that never has one is pointed out.
        remarks = (f"for TransData, {each.fix}" for each in findings if each.kernel == "TransData" and each.fix)
        fix = next((each.fix for each in findings if each.change), None) or next(remarks, None)
    else:
        message = _fallbacks_message(findings)
        fix = f"{worst.op}: {worst.fix}" if worst.fix else None
    place = Place(worst.file, worst.line, worst.source)
    return Entry(worst.kind, place, findings, message, fix, _library_text(findings))


def _cause_on_its_line(finding: Finding) -> Hashable:
    """Findings of one kind and line share an entry where this is equal."""
    if finding.kind == "hidden_copy" or (finding.kind == "aicpu" and finding.library):
        return None  # a script cannot mend these one by one inside a library
    if finding.op is None:
        return finding.code, finding.message  # an entry shows one message, so only repeats are folded
    return finding.op, finding.kernel, finding.dtype


def _line_entries(findings: Iterable[Finding]) -> list[Entry]:
    by_cause: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_cause[finding.kind, finding.file, finding.line, _cause_on_its_line(finding)].append(finding)
    return [_line_entry(alike) for alike in by_cause.values()]


def entry_rank(entry: Entry) -> tuple[int, ...]:
    is_leading = any(finding.code in LEADING_CODES for finding in entry.findings)
    return not is_leading, not entry.findings[0].ran, *rank(entry.kind, entry.estimate_ns, entry.bytes, entry.count)


def entries_of(findings: Iterable[Finding], run: Run) -> list[Entry]:
    """Those of these findings that are of one run, folded, with the worst first."""
    own = worst_first(finding for finding in findings if finding.arch == run.arch)
    by_dtype = _dtype_entries(own, run)
    folded = {id(finding) for entry in by_dtype for finding in entry.findings}
    by_line = _line_entries(finding for finding in own if id(finding) not in folded)
    return sorted([*by_dtype, *by_line], key=entry_rank)


def entries(findings: Iterable[Finding], run: Run) -> list[Entry]:
    """Of the new findings alone."""
    return entries_of((finding for finding in findings if finding.new), run)
