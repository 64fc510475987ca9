"""Findings and reports, and their file. docs/report-file.md gives its format."""

import dataclasses
import json
import os
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

from opdispatch.output import files
from opdispatch.reports.caveats import Caveat, folded

# The worst first.
Kind = Literal["refused", "host_fallback", "aicpu", "precision", "porting", "hidden_copy", "not_modelled"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Outcome = Literal["finished", "failed", "interrupted", "timeout", "steps"]
Coverage = Literal["planned", "dtype_only", "not_modelled"]
# The causes that the kind and the op do not tell apart.
Code = Literal["jit_compile", "aclop", "stopped", "amp_off", "cuda_test", "ranks_disagree"]
GapCause = Literal["lost", "not_joined", "other_python", "left_running"]
Action = Literal["swap", "cast", "cast_and_back", "contiguous", "expand"]
VERSION = 1
# Nobody chose these, so the line where they came in explains nothing.
DEFAULT_DTYPES = ("bool", "int64", "float32")


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    source: str = ""


@dataclass(frozen=True)
class Change:
    """A change to a call that was tried, and that removes a finding."""

    action: Action
    arguments: list[str]  # by their names in the aten op's schema
    old: str | None = None  # dtypes
    new: str | None = None
    advice: str = ""  # the finding's fix, without the terms of its line


@dataclass
class Finding:
    """One cause at one line, and how often it was met."""

    kind: Kind
    arch: str | None
    aten: str | None
    op: str | None
    kernel: str | None
    count: int
    file: str
    line: int
    message: str
    source: str = ""
    library: str | None = None  # `file:line` of the library code under the user's line
    backward: bool = False  # met in the backward pass; the line is the forward one
    dtype: str | None = None  # where a dtype is the cause
    bytes: int = 0
    fix: str | None = None
    ranks: list[int] = field(default_factory=list)
    new: bool = True  # not in the baseline
    code: str | None = None  # a Code; any text loads, since a later release may have more
    estimate_ns: int | None = None  # the chip's time that fixing it would save over the run
    ran: bool = True  # false if it was only read from the source
    fixable: bool = False  # `scan --fix` rewrites it
    change: Change | None = None
    chips: list[str] = field(default_factory=list)  # on which the call does not give this finding
    origin: Place | None = None  # where the tensors of `dtype` came from

    @property
    def identity(self) -> Hashable:
        """The same in each process that meets it."""
        return _cause(self), self.code, self.line, self.library, self.backward


@dataclass(frozen=True)
class Unread:
    """A file that could not be scanned."""

    file: str
    line: int  # 0 if the cause has none
    reason: str

    @property
    def text(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place} was not scanned: {self.reason}"


@dataclass(frozen=True)
class Gap:
    """A part of a run that the check did not see."""

    cause: GapCause
    command: str = ""  # of the process, where it is known


@dataclass(frozen=True)
class Uncaught:
    """An exception that ended a process."""

    message: str  # with its class, as Python prints it
    place: Place | None = None  # the innermost line of the user's
    traceback: str = ""


@dataclass(frozen=True)
class PeakParts:
    """The bytes at the peak, by what they were for."""

    parameters: int = 0
    gradients: int = 0
    optimiser: int = 0
    other: int = 0


@dataclass
class Run:
    """One run of the code, for one architecture."""

    arch: str
    outcome: Outcome = "finished"
    exit_status: int = 0  # the script's; negative for a signal
    used_device: bool = False
    calls: dict[Coverage, int] = field(default_factory=lambda: dict.fromkeys(get_args(Coverage), 0))
    peak_bytes: int = 0  # on one device
    peak_at: Place | None = None
    origins: dict[str, Place] = field(default_factory=dict)  # where each dtype first came onto the device
    caveats: list[Caveat] = field(default_factory=list)  # folded
    steps: int = 0  # of the optimiser that took most
    last_seen: Place | None = None  # where a run was when it was cut short
    gaps: list[Gap] = field(default_factory=list)
    ignored: dict[Kind, int] = field(default_factory=dict)  # how many findings comments set aside
    release: str | None = None  # of torch_npu; None in a report from before releases
    cann: str | None = None
    release_reason: str | None = None  # why it was chosen, in words
    world_size: int | None = None  # where only rank 0 of so many was run
    peak_parts: PeakParts | None = None  # None if the run has no peak, and in an older report
    soc: str | None = None  # the variant that estimates are for; None for a chip with no measurements
    estimate_ns: int | None = None  # of all launches, and of host fallbacks' transfers
    unestimated_launches: int = 0
    exceptions: list[Uncaught] = field(default_factory=list)  # of a run that failed, in the order of their coming


def _cause(finding: Finding) -> Hashable:
    """The code is no part of this, since a baseline may have none."""
    return finding.kind, finding.arch, finding.aten, finding.op, finding.kernel, finding.dtype, finding.file


@dataclass
class Report:
    """What `check` found."""

    findings: list[Finding]
    runs: list[Run] = field(default_factory=list)
    facts_date: str = ""
    command: str = ""
    ignored: list[Finding] = field(default_factory=list)  # set aside by comments, and not among `findings`
    unread: list[Unread] = field(default_factory=list)
    is_scanned: bool = False  # it also has what was only read from the source

    def save(self, path: str | os.PathLike[str]) -> None:
        with files.replacing(path) as file:
            data = dataclasses.asdict(dataclasses.replace(self, findings=worst_first(self.findings)))
            file.write(json.dumps({"version": VERSION, **data}, indent=1) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        return files.parse_versioned(files.read_text(path, "report"), path, cls, "report", VERSION)

    def __str__(self) -> str:
        from opdispatch.output import text
        from opdispatch.reports.summary import report_view

        return text.as_text(report_view(self), width=120)


def sum_of_estimates(estimates: Iterable[int | None]) -> int | None:
    """None if none is known."""
    known = [estimate for estimate in estimates if estimate is not None]
    return sum(known) if known else None


def rank(kind: Kind, estimate_ns: int | None, nbytes: int, count: int) -> tuple[int, ...]:
    """Refusals come first, then what costs most time, and where that is unknown, what moves most bytes."""
    return kind != "refused", -(estimate_ns or 0), -nbytes, KINDS.index(kind), -count


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: rank(finding.kind, finding.estimate_ns, finding.bytes, finding.count))


def _add_run(total: Run, run: Run) -> None:
    total.used_device |= run.used_device
    if total.outcome == "finished":
        total.outcome = run.outcome
    total.steps = max(total.steps, run.steps)
    if run.last_seen and (total.last_seen is None or sum(run.calls.values()) > sum(total.calls.values())):
        total.last_seen = run.last_seen
    for coverage in total.calls:
        total.calls[coverage] += run.calls[coverage]
    total.estimate_ns = sum_of_estimates([total.estimate_ns, run.estimate_ns])
    total.unestimated_launches += run.unestimated_launches
    total.origins = run.origins | total.origins
    total.caveats = folded([*total.caveats, *run.caveats])
    if run.peak_bytes > total.peak_bytes:
        total.peak_bytes = run.peak_bytes
        total.peak_at = run.peak_at
        total.peak_parts = run.peak_parts


def merged(arch: str, parts: Iterable[Report]) -> tuple[list[Finding], Run]:
    """The reports of one run's processes as one."""
    findings: dict[Hashable, Finding] = {}
    total = Run(arch)
    for part in parts:
        for finding in part.findings:
            kept = findings.setdefault(finding.identity, finding)
            if kept is not finding:
                kept.count += finding.count
                kept.bytes += finding.bytes
                kept.estimate_ns = sum_of_estimates([kept.estimate_ns, finding.estimate_ns])
                kept.ranks = sorted({*kept.ranks, *finding.ranks})
        for run in part.runs:
            _add_run(total, run)
    return list(findings.values()), total


def _cause_and_source(finding: Finding) -> Hashable:
    """A line is known by its text, so it may move or be indented anew."""
    return _cause(finding), "".join(finding.source.split())


def _line_numbers(findings: Iterable[Finding]) -> dict[Hashable, list[int]]:
    """For each cause and text of a line, where it was met, from the top of the file."""
    lines: dict[Hashable, set[int]] = defaultdict(set)
    for finding in findings:
        lines[_cause_and_source(finding)].add(finding.line)
    return {key: sorted(numbers) for key, numbers in lines.items()}


def mark_known(report: Report, baseline: Report) -> None:
    """Clear `new` on what the baseline has. Of lines that read alike, as many are known as the baseline has.

    A baseline that was made without a scan says nothing of silent losses or lines that did not run, so none is new.
    """
    lines_before = _line_numbers(baseline.findings)
    lines_run = _line_numbers(finding for finding in report.findings if finding.ran)
    all_lines = _line_numbers(report.findings)
    for finding in report.findings:
        key = _cause_and_source(finding)
        known_count = len(lines_before.get(key, ()))
        lines_now = lines_run if finding.ran else all_lines
        is_from_source = not finding.ran or finding.code in ("amp_off", "cuda_test")
        if finding.line in lines_now[key][:known_count] or (is_from_source and not baseline.is_scanned):
            finding.new = False
