"""One check in one process: its settings, and what it has found so far."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opdispatch import registry
from opdispatch.core.cache import BoundedCache
from opdispatch.core.errors import INVALID_ARGUMENT, DispatchError, unknown
from opdispatch.core.specs import Launch, Stake
from opdispatch.registry import scope
from opdispatch.registry.target import Target
from opdispatch.reports import chip_words, sites
from opdispatch.reports.caveats import Caveat, folded
from opdispatch.reports.model import Change, Code, Finding, Kind, Place, Report, Run
from opdispatch.timing.model import TimeModel, time_model
from opdispatch.traces import Trace

COMPUTE_MODES = ("torch", "opdispatch", "none")
REMEMBERED_CALLS = 4096

_SIZE = re.compile(r"(?P<number>\d{1,15}(?:\.\d+)?) ?(?P<prefix>[kmgt]i?)?(?P<bytes>b)?")
_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}


class Note(NamedTuple):
    """A finding without its place."""

    kind: Kind
    message: str
    fix: str | None = None
    op: str | None = None
    kernel: str | None = None
    dtype: str | None = None
    nbytes: int = 0
    status: int = INVALID_ARGUMENT
    code: Code | None = None
    launch: Launch | None = None  # the one that it is about
    returned_bytes: int = 0  # what a host fallback copies back
    estimate_ns: int | None = None
    change: Change | None = None
    chips: Sequence[str] = ()
    origin: Place | None = None
    wording: str | None = None  # a refusal's cause as the chip words it, where that is known
    is_from_aclnn: bool = False  # aclnn refuses the call, and not torch_npu before it


class AbsentName(AttributeError):
    """A name that another release of torch_npu has. If the script ends with this, the chip's would too."""


class Choice(NamedTuple):
    """What a check is made for, and why under that release."""

    target: Target
    reason: str
    soc: str | None = None  # None for a chip with no measurements

    def enter_in(self, run: Run) -> None:
        release = self.target.release
        run.release, run.cann, run.release_reason = release.name, release.cann, self.reason
        run.soc = self.soc
        run.caveats = folded([*(Caveat(text, "refusal", count=0) for text in release.caveats), *run.caveats])


def parse_size(text: str) -> int:
    """Bytes. As in dd, 1GB is a power of 1000, and 1G and 1GiB are powers of 1024."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match or float(match["number"]) == 0:
        raise DispatchError(f"a size of memory is written like 64GiB or 500MB, not {text!r:.80}")
    number, prefix = float(match["number"]), match["prefix"]
    if not prefix:
        return int(number)
    base = 1000 if match["bytes"] and not prefix.endswith("i") else 1024
    return int(number * base ** _POWERS[prefix.removesuffix("i")])


def _error_of(note: Note, aten: str | None) -> DispatchError:
    """A refusal as the chip raises it."""
    namespace, _, overload = (aten or "").rpartition("::")
    cause = note.wording or note.message
    if note.is_from_aclnn and note.op:
        text = chip_words.failed_call(overload.partition(".")[0] or note.op, note.op, note.status, cause)
    else:
        text = chip_words.failed_check(cause, is_collective=namespace == "c10d")
    return DispatchError(text, note.status, chip_refuses=True)


def _identity(note: Note, aten: str | None, site: sites.Site) -> tuple[Any, ...]:
    return note.kind, note.code, aten, note.op, note.kernel, note.dtype, site


def require_compute_mode(name: str) -> None:
    if name not in COMPUTE_MODES:
        raise unknown("compute mode", name, COMPUTE_MODES)


class Session:
    def __init__(self, choice: Choice, compute: str = "torch", strict: bool = False, memory: int | None = None):
        require_compute_mode(compute)
        self.choice = choice
        self._target = choice.target
        self._in_force = registry.in_force
        self.time_model = self._time_model()
        self.compute = compute
        self.strict = strict
        self.memory = memory
        self.memory_fraction = 1.0  # the share of it that the script allows itself
        self.trace: Trace | None = None
        self.after_call: Callable[[], None] | None = None
        self.after_new_finding: Callable[[], None] | None = None
        self.jit_compile: bool | None = None  # None until the script chooses
        self.known_calls: BoundedCache[tuple[Any, ...], Any] = BoundedCache(REMEMBERED_CALLS)  # under `_target`
        self.has_warned_of_jit = False
        self.has_said_cuda = False
        self._warned: dict[Any, Any] = {}  # for `warnings`, which says a thing once at each line
        self.world_size: int | None = None  # of --world-size
        self.rank = ""  # in its process group, where that is not in the environment
        self.restart()

    @property
    def target(self) -> Target:
        """The check's chip with the facts in force, which the script may amend as it runs."""
        if self._in_force is not registry.in_force:
            self._in_force, release = registry.in_force, self._target.release
            self._target = scope.current_target(self._target.arch.name, release.asked, release.asked_cann)
            self.time_model = self._time_model()
            self.known_calls.clear()
        return self._target

    def _time_model(self) -> TimeModel | None:
        target, soc = self._target, self.choice.soc
        return time_model(target.registry, target.arch.name, soc) if soc else None

    @property
    def memory_limit(self) -> int | None:
        return None if self.memory is None else int(self.memory * self.memory_fraction)

    def restart(self) -> None:
        self.run = Run(self.target.arch.name)
        self.choice.enter_in(self.run)
        self.report = Report([], [self.run], self.target.registry.facts_date)
        self.has_run_out_of_memory = False
        self.last_block_of_peak = 0  # the number of the newest allocation at the run's peak
        self.dtypes_seen: set[Any] = set()
        self.origin_numbers: dict[tuple[str, int], int] = {}  # by file and line, in the order of their coming
        self._findings: dict[tuple[Any, ...], Finding] = {}

    def has(self, note: Note, aten: str | None, site: sites.Site) -> bool:
        return _identity(note, aten, site) in self._findings

    def finding(self, note: Note, aten: str | None, site: sites.Site) -> Finding:
        return self._findings[_identity(note, aten, site)]

    def add(self, note: Note, aten: str | None = None, site: sites.Site | None = None) -> None:
        """Count a finding. A strict check then raises or warns, as the chip would."""
        site = site or sites.here()
        self.count(note, aten, site)
        if not self.strict:
            return
        if note.kind == "refused":
            raise _error_of(note, aten)
        if note.kind == "host_fallback" and aten:
            warnings.warn_explicit(
                chip_words.host_fallback(aten), UserWarning, site.file, site.line, registry=self._warned
            )

    def count(self, note: Note, aten: str | None, site: sites.Site) -> None:
        """Shapes are no part of its identity, so memory is bounded by the size of the code."""
        key = _identity(note, aten, site)
        finding = self._findings.get(key)
        if finding is None:
            finding = self._new_finding(note, aten, site)
            self._findings[key] = finding
            self.report.findings.append(finding)
        finding.count += 1
        finding.bytes += note.nbytes
        if note.estimate_ns is not None:
            finding.estimate_ns = (finding.estimate_ns or 0) + note.estimate_ns
        if finding.count == 1 and self.after_new_finding:
            self.after_new_finding()

    def add_caveat(self, text: str, stake: Stake) -> None:
        """One that holds of the whole run."""
        if all(caveat.text != text for caveat in self.run.caveats):
            self.run.caveats = folded([*self.run.caveats, Caveat(text, stake, count=0)])

    def known_rank(self) -> int | None:
        rank = self.rank or os.environ.get("RANK", "")
        return int(rank) if rank.isdecimal() else None

    def _new_finding(self, note: Note, aten: str | None, site: sites.Site) -> Finding:
        place = sites.place(site)
        rank = self.known_rank()
        library = None
        if site.library:
            library_file, library_line = site.library
            library = f"{sites.short_path(library_file)}:{library_line}"
        return Finding(
            kind=note.kind,
            arch=self.run.arch,
            aten=aten,
            op=note.op,
            kernel=note.kernel,
            count=0,
            file=place.file,
            line=place.line,
            message=sites.encodable(note.message),
            source=place.source,
            library=library,
            backward=site.backward,
            dtype=note.dtype,
            fix=note.fix,
            code=note.code,
            change=note.change,
            chips=list(note.chips),
            origin=note.origin,
            ranks=[] if rank is None else [rank],
        )
