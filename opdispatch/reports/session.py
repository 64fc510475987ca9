"""One check in one process: its settings, and what it has found so far."""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from opdispatch import registry
from opdispatch.core.errors import INVALID_ARGUMENT, DispatchError, unknown
from opdispatch.registry import scope
from opdispatch.reports import sites
from opdispatch.reports.model import Code, Finding, Kind, Report, Run
from opdispatch.traces import Trace

COMPUTE_MODES = ("torch", "opdispatch", "none")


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


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?)b?|b?)", text.strip().lower())
    if not match or not float(match[1]):
        raise DispatchError(f"a size of memory is written like 64GiB or 500MB, not {text!r:.80}")
    base = 1000 if text.strip().lower().endswith("b") and not match[3] else 1024
    return int(float(match[1]) * base ** " kmgt".index(match[2] or " "))


class Session:
    def __init__(self, arch: str | None, compute: str = "torch", strict: bool = False, memory: int | None = None):
        if compute not in COMPUTE_MODES:
            raise unknown("compute mode", compute, COMPUTE_MODES)
        self.arch, self.compute, self.strict, self.memory = scope.current_target(arch).arch, compute, strict, memory
        self.trace: Trace | None = None
        self.after_call: Callable[[], None] | None = None
        self.jit_compile: bool | None = None  # None until the script chooses
        self.verdicts: dict[tuple[Any, ...], Any] = {}
        self.has_warned_of_jit = self.has_said_cuda = False
        self.rank = ""  # in its process group, where that is not in the environment
        self.restart()

    def restart(self) -> None:
        self.run = Run(self.arch.name)
        self.report = Report([], [self.run], registry.current().facts_date)
        self.dtypes_seen: set[Any] = set()
        self._findings: dict[tuple[Any, ...], Finding] = {}

    def add(self, note: Note, aten: str | None = None, site: sites.Site | None = None) -> None:
        """Count a finding. Shapes are no part of its identity, so memory is bounded by the size of the code."""
        site = site or sites.here()
        key = (note.kind, note.code, aten, note.op, note.kernel, note.dtype, site)
        if (finding := self._findings.get(key)) is None:
            place, rank = sites.place(site), self.rank or os.environ.get("RANK", "")
            finding = self._findings[key] = Finding(
                *(note.kind, self.arch.name, aten, note.op, note.kernel, 0, place.file, place.line, note.message),
                source=place.source,
                library=site.library and f"{sites.short_path(site.library[0])}:{site.library[1]}",
                backward=site.backward,
                dtype=note.dtype,
                fix=note.fix,
                code=note.code,
                ranks=[int(rank)] if rank.isdecimal() else [],
            )
            self.report.findings.append(finding)
        finding.count += 1
        finding.bytes += note.nbytes
        if self.strict and note.kind == "refused":
            lead = f"call aclnn{note.op} failed, error code is {note.status}: " if note.op else ""
            raise DispatchError(lead + note.message, note.status, chip_refuses=True)
