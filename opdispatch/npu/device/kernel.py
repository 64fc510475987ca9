"""The kernel behind every op on the device: judge the call, compute its values on the host, and record both."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch

from opdispatch.core.errors import DispatchError
from opdispatch.npu import state, switches, torch_internals
from opdispatch.npu.device import origins, our_values, overlap, pytorch_errors, shape_only, values
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.device.recording import OutOfMemory, note_caveats, record
from opdispatch.npu.mapping import private_formats
from opdispatch.npu.mapping.adapters import steps_of
from opdispatch.npu.mapping.calls import AtenOp, dtype_name, mapped
from opdispatch.npu.mapping.upgrades import add_upgrades
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.npu.torch_internals import Memory
from opdispatch.reports import line_trace, sites
from opdispatch.reports.session import Note, Session


class KnownCall(NamedTuple):
    """What holds for every call with one key. Whatever else a call depends on is looked at each time."""

    verdict: Verdict
    kernel: Callable[..., Any] | None = None  # set if this alone gives the values of inputs that are no placeholders
    checks_overlap: bool = False
    has_bad_overlap: bool = False  # such a call is never remembered


def run(aten: AtenOp, /, *args: Any, **kwargs: Any) -> Any:
    return apply(aten, args, kwargs)


def apply(aten: AtenOp, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    with torch_internals.no_torch_function():
        if line_trace.tracer is None and not torch_internals.is_autocasting():
            return _run(aten, args, kwargs)
        with line_trace.paused(), torch_internals.no_autocast():
            return _run(aten, args, kwargs)


def _run(aten: AtenOp, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    session = state.current_session()  # tensors outlast a check, so there may be none
    state.note_forward()
    call = AtenCall(aten, session.target if session else state.current_target(), args, kwargs)
    known = _known(session, call)
    verdict = known.verdict
    if state.device.has_had_private_format and state.device.in_private_format and _has_private_format(call):
        verdict = private_formats.amended(verdict, aten.name, call.route.refuses_private_formats, call.target)
        known = known._replace(verdict=verdict, kernel=None)

    start_ns = time.perf_counter_ns()
    if session and session.strict:
        _raise_if_refused(session, call, verdict, start_ns)
    try:
        results = _compute(call, known, session)
    except Exception as error:
        lacks_kernel = isinstance(error, RuntimeError) and torch_internals.lacks_kernel(error)
        if session and (lacks_kernel or aten.adapter):  # a formula of ours fails at some of what the chip refuses
            record(session, aten.name, verdict, start_ns, call)
        if lacks_kernel:
            _report_lack_of_kernel(call, verdict, error)
        if isinstance(error, IndexError):
            raise pytorch_errors.as_on_chip(call, error) from None
        raise

    if aten.written:
        _update_written(call)
    if type(results) is torch.Tensor:
        results = _on_device(call, results)
    else:
        results = mapped(functools.partial(_on_device, call), results)
    if session:
        try:
            record(session, aten.name, verdict, start_ns, call)
        except OutOfMemory:
            del results  # or the traceback would hold their memory while the script tries something smaller
            raise
    return results


def _raise_if_refused(session: Session, call: AtenCall, verdict: Verdict, start_ns: int) -> None:
    """Before anything is written."""
    if not (verdict.is_refused or (verdict.takes_aclop and state.device.is_capturing)):
        return
    own_error = pytorch_errors.error_of(call)
    try:
        record(session, call.aten.name, verdict, start_ns, call)
    except DispatchError:
        if own_error:
            raise own_error from None
        raise


def _known(session: Session | None, call: AtenCall) -> KnownCall:
    if session is None:
        return _with_bad_overlap(call) or KnownCall(Verdict())
    key = (call.key, switches.key(), state.device.config.allow_internal_format, session.jit_compile)
    known = session.known_calls.get(key)
    if known is None:
        known = _with_bad_overlap(call) or _judged(session, call)
        if known.verdict.is_reusable and not known.has_bad_overlap:
            session.known_calls.remember(key, known)
    elif known.checks_overlap and call.shares_memory():  # the key holds every other cause of an overlap
        return _with_bad_overlap(call) or known._replace(kernel=None)
    return known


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
    is_plain = _computer(call, verdict, session.compute) == "torch" and not overlap.has_unchecked_overlap(call)
    return KnownCall(verdict, values.direct_kernel(call, verdict) if is_plain else None, overlap.is_checked(call))


def _report_lack_of_kernel(call: AtenCall, verdict: Verdict, error: Exception) -> None:
    name = call.aten.name
    if verdict.is_on_host and not call.route.is_registered:
        message = f"{name} falls back to the host, which raises too: {str(error).splitlines()[0]}"
        state.report("refused", message, "give it a dtype that the CPU takes, such as float32", name)
    else:
        state.report("not_modelled", "PyTorch cannot compute this call on a CPU", aten=name)


def _has_private_format(call: AtenCall) -> bool:
    return any(torch_internals.memory_of(x) in state.device.in_private_format for x in call.originals.values())


def _computer(call: AtenCall, verdict: Verdict, mode: str) -> str:
    """The mode of `--compute` that serves this call, if its inputs have values."""
    if mode == "none" and shape_only.has_large_result(call, verdict):
        return "none"
    if mode == "opdispatch" and verdict.is_runnable and not verdict.is_refused:
        return "opdispatch"
    return "torch"


def _compute(call: AtenCall, known: KnownCall, session: Session | None) -> Any:
    """The results, as host tensors."""
    if known.kernel and not call.is_placeholder:
        try:
            return known.kernel(*call.args, **call.kwargs)
        except RuntimeError as error:
            return values.after_rejection(error, call, call.args, call.kwargs, known.verdict)
    if known.has_bad_overlap and not call.is_hollow:
        return values.by_torch_on_copies(call)
    if call.is_placeholder and call.route.reads_values:
        shape_only.note_deciding_input(call)
    computer = "none" if call.is_hollow else _computer(call, known.verdict, session.compute if session else "torch")
    if computer == "none":
        return shape_only.by_shape(call)
    if computer == "opdispatch":
        # Where ours declines, such as at an index out of range, PyTorch gives the error that scripts expect.
        with contextlib.suppress(DispatchError):
            return our_values.by_opdispatch(call)
    if overlap.has_unchecked_overlap(call):
        return values.by_torch_on_copies(call)
    return values.by_torch(call, call.args, call.kwargs, known.verdict)


def _update_written(call: AtenCall) -> None:
    """Give the device tensors that were written any new shape of their aliases."""
    for host in call.written():
        tensor = call.originals.get(id(host))
        if tensor is None:
            continue
        if call.is_placeholder:
            torch_internals.memory_of(tensor).is_placeholder = True
        if host.shape != tensor.shape or host.stride() != tensor.stride():
            reshape(tensor, host)
        origins.pass_on(call, tensor)


def _on_device(call: AtenCall, result: torch.Tensor) -> torch.Tensor:
    """A result as the caller gets it: its own argument, if that was written, or else a new tensor."""
    if call.aten.written:
        if call.is_on_device(result):
            return call.originals[id(result)]
        if any(result is x for x in call.written()):
            return result
    if result.is_conj() or result.is_neg() or not result.is_contiguous():
        result = torch_internals.plain_contiguous(result.resolve_conj().resolve_neg())
    elif call.aten.namespace != "aten":
        result = result.detach()  # a kernel of the script's may give a tensor that it goes on using
    return new_tensor(result, call.is_placeholder, call.is_hollow and call.route.usually_true, call.originals.values())


def new_tensor(
    host: torch.Tensor, is_placeholder: bool = False, truth: bool = False, inputs: Iterable[torch.Tensor] = ()
) -> torch.Tensor:
    """Put a new result on the device. `truth` is the value of booleans that have to be made up."""
    session = state.current_session()
    if host.is_meta or (session and session.compute == "none"):
        host = shape_only.kept(host, truth)
    if session and host.dtype not in session.dtypes_seen:
        session.dtypes_seen.add(host.dtype)
        session.run.origins[dtype_name(host.dtype)] = sites.place(state.site())
    tensor = torch_internals.adopt(host, is_placeholder)
    if session and host.dtype not in origins.UNFOLLOWED:
        torch_internals.memory_of(tensor).origin = origins.of_new(host.dtype, inputs, session)
    return tensor


def reshape(tensor: torch.Tensor, host: torch.Tensor) -> torch.Tensor:
    """Give a device tensor the layout of its alias, and new memory if that has grown."""
    memory, storage = torch_internals.memory_of(tensor), tensor.untyped_storage()
    memory.host = memory.layout = None  # that may be this alias
    if memory.storage.nbytes() != memory.nbytes:
        if state.keeps_shapes_only() and shape_only.is_large_float(host.shape, host.dtype):
            host = shape_only.as_meta(host)
        storage = torch_internals.device_storage(Memory(host.untyped_storage(), host.is_meta, memory.is_placeholder))
    return torch_internals.point(tensor, storage, host)
