"""A run's verdict. Its wording, its colour and the exit status all follow from the same fields."""

import enum
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from opdispatch.core.errors import unknown
from opdispatch.output.statuses import ExitStatus, worst
from opdispatch.reports.model import KINDS, Finding, Kind, Outcome, Report, Run

Tone = Literal["fine", "slow", "not_modelled", "refused"]  # the page's classes of colour
FALLBACKS: frozenset[Kind] = frozenset({"aicpu", "host_fallback"})


class Conclusion(enum.Enum):
    REFUSED = enum.auto()
    STOPPED = enum.auto()
    SCRIPT_FAILED = enum.auto()
    INTERRUPTED = enum.auto()
    INCOMPLETE = enum.auto()
    DEVICE_UNUSED = enum.auto()
    REFUSALS_IGNORED = enum.auto()
    TIMED_OUT = enum.auto()
    RUNS = enum.auto()


WORDING = {
    Conclusion.REFUSED: "would be refused",
    Conclusion.STOPPED: "not fully checked: stopped at what opdispatch lacks",
    Conclusion.SCRIPT_FAILED: "script failed",
    Conclusion.INTERRUPTED: "interrupted",
    Conclusion.INCOMPLETE: "not fully checked",
    Conclusion.DEVICE_UNUSED: "never used the device",
    Conclusion.REFUSALS_IGNORED: "would be refused, but only on ignored lines",
    Conclusion.TIMED_OUT: "timed out, with no refusal so far",
    Conclusion.RUNS: "would run",
}
# What qualifies RUNS, in the order in which it is said.
RESERVATIONS: dict[frozenset[Kind], str] = {
    FALLBACKS: ", with slow fallbacks",
    frozenset({"porting"}): " once ported",
    frozenset({"not_modelled"}): ", as far as is modelled",
}


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    used_device: bool
    kinds: frozenset[Kind]
    new_kinds: frozenset[Kind]  # of the findings that the baseline lacks
    has_gaps: bool
    is_stopped: bool = False  # the check raised an error at something that it cannot simulate
    ignores_refusals: bool = False

    @classmethod
    def of(cls, findings: Iterable[Finding], run: Run) -> "Verdict":
        own = [finding for finding in findings if finding.arch == run.arch]
        own = [finding for finding in own if finding.ran or finding.kind != "refused"]  # its tensor may be on the host
        kinds = frozenset(finding.kind for finding in own if finding.ran or finding.kind == "porting")
        if run.calls.get("not_modelled"):  # under jit_compile, such calls have no finding each
            kinds |= {"not_modelled"}
        new_kinds = frozenset(finding.kind for finding in own if finding.new)
        is_stopped = any(finding.code == "stopped" for finding in own)
        return cls(run.outcome, run.used_device, kinds, new_kinds, bool(run.gaps), is_stopped, "refused" in run.ignored)

    @property
    def conclusion(self) -> Conclusion:
        if "refused" in self.kinds:
            return Conclusion.REFUSED
        if self.is_stopped and self.outcome != "interrupted":
            return Conclusion.STOPPED
        if self.outcome == "failed":
            return Conclusion.SCRIPT_FAILED
        if self.outcome == "interrupted":
            return Conclusion.INTERRUPTED
        if self.has_gaps:
            return Conclusion.INCOMPLETE
        if not self.used_device:
            return Conclusion.DEVICE_UNUSED
        if self.ignores_refusals:
            return Conclusion.REFUSALS_IGNORED
        if self.outcome == "timeout":
            return Conclusion.TIMED_OUT
        return Conclusion.RUNS

    @property
    def reservations(self) -> list[frozenset[Kind]]:
        if self.conclusion is not Conclusion.RUNS:
            return []
        return [kinds for kinds in RESERVATIONS if kinds & self.kinds]

    @property
    def text(self) -> str:
        return WORDING[self.conclusion] + "".join(RESERVATIONS[kinds] for kinds in self.reservations)

    @property
    def tone(self) -> Tone:
        if self.conclusion in (Conclusion.TIMED_OUT, Conclusion.REFUSALS_IGNORED):
            return "slow"
        if self.conclusion is not Conclusion.RUNS:
            return "refused"
        return "slow" if self.reservations else "fine"

    @property
    def lacks_evidence(self) -> bool:
        return self.has_gaps or self.is_stopped or not self.used_device

    def exit_status(self, fail_on: Collection[Kind]) -> ExitStatus:
        if self.outcome in ("failed", "interrupted"):
            return ExitStatus.SCRIPT_FAILED
        if self.new_kinds.intersection(fail_on):
            return ExitStatus.FOUND
        return ExitStatus.NO_EVIDENCE if self.lacks_evidence and fail_on else ExitStatus.FINE


def exit_status(report: Report, fail_on: Collection[Kind]) -> ExitStatus:
    return worst(Verdict.of(report.findings, run).exit_status(fail_on) for run in report.runs)


def parse_kinds(text: str) -> list[Kind]:
    """Read a list such as `refused,hidden-copy`, or `none`."""
    names = text.lower().replace(",", " ").replace("-", "_").split()
    for name in names:
        if name not in KINDS and name != "none":
            raise unknown("kind of finding", name, KINDS)
    return [kind for kind in KINDS if kind in names]
