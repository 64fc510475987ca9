"""What is remembered of a call, so that the next one like it costs one look-up and PyTorch's own kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opdispatch.npu import state, switches
from opdispatch.npu.device import overlap, shape_only, values
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.device.recording import note_caveats
from opdispatch.npu.mapping.adapters import steps_of
from opdispatch.npu.mapping.upgrades import add_upgrades
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.npu.torch_internals import Mould
from opdispatch.reports.session import Note, Session


@dataclass(slots=True)
class KnownCall:
    """What holds for every call with one key. Whatever else a call depends on is looked at each time."""

    verdict: Verdict
    kernel: Callable[..., Any] | None = None  # set if this alone gives the values, from inputs that are no placeholders
    checks_overlap: bool = False
    has_bad_overlap: bool = False  # such a call is never remembered
    hollow_kernel: Callable[[], Any] | None = None  # set once it is known to give the results of a hollow call
    mould: Mould | None = None  # of the last result, if that was one plain new tensor


def known_call(session: Session | None, call: AtenCall) -> KnownCall:
    if session is None:
        return _with_bad_overlap(call) or KnownCall(Verdict())
    key = (call.key, switches.key(), state.device.config.allow_internal_format, session.jit_compile)
    known = session.known_calls.get(key)
    if known is None:
        known = _with_bad_overlap(call) or _judged(session, call)
        if known.verdict.is_reusable and not known.has_bad_overlap:
            session.known_calls.remember(key, known)
    elif known.checks_overlap and call.shares_memory():  # the key holds every other cause of an overlap
        return _with_bad_overlap(call) or KnownCall(known.verdict)
    return known


def computer(call: AtenCall, verdict: Verdict, mode: str) -> str:
    """The mode of `--compute` that serves this call, if its inputs have values."""
    if mode == "none" and shape_only.has_large_result(call, verdict):
        return "none"
    if mode == "opdispatch" and verdict.is_runnable and not verdict.is_refused:
        return "opdispatch"
    return "torch"


def _with_bad_overlap(call: AtenCall) -> KnownCall | None:
    cause = overlap.refused_overlap(call)
    if cause is None:
        return None
    note = Note("refused", f"{call.aten.name}: {cause}", "clone the tensor first", call.route.op)
    return KnownCall(Verdict([note], is_refused=True), has_bad_overlap=True)


def _judged(session: Session, call: AtenCall) -> KnownCall:
    verdict = judge(steps_of(call.aten, call.for_adapters(), call.target), call.target, bool(session.jit_compile))
    if not (call.target.release.is_latest or session.jit_compile):  # the aclop path's outcome is not known
        add_upgrades(verdict, call.aten, call.for_adapters(), call.target)
    note_caveats(session, verdict)
    is_plain = computer(call, verdict, session.compute) == "torch" and not overlap.has_unchecked_overlap(call)
    return KnownCall(verdict, values.direct_kernel(call, verdict) if is_plain else None, overlap.is_checked(call))
