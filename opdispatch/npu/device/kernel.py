"""The kernel behind every op on the device: judge the call, compute its values on the host, and record both."""

import contextlib
import functools
import time
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from opdispatch.core.errors import DispatchError
from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import origins, our_values, overlap, pytorch_errors, shape_only, values
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.device.known_calls import KnownCall, computer, known_call
from opdispatch.npu.device.recording import OutOfMemory, record
from opdispatch.npu.mapping import private_formats
from opdispatch.npu.mapping.calls import AtenOp, dtype_name, mapped
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.npu.torch_internals import Memory
from opdispatch.reports import line_trace, sites
from opdispatch.reports.session import Session


def run(aten: AtenOp, /, *args: Any, **kwargs: Any) -> Any:
    return apply(aten, args, kwargs)


def apply(aten: AtenOp, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    with torch_internals.no_torch_function():
        if line_trace.tracer is None and not torch_internals.is_autocasting():
            return _run(aten, args, kwargs)
        with line_trace.paused(), torch_internals.no_autocast():
            return _run(aten, args, kwargs)


def _run(aten: AtenOp, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    session = state.device.sessions[-1] if state.device.sessions else None  # tensors outlast a check
    state.note_forward()
    call = AtenCall(aten, session.target if session else state.current_target(), args, kwargs)
    known = known_call(session, call)
    verdict = known.verdict
    if state.device.has_had_private_format and state.device.in_private_format and _has_private_format(call):
        verdict = private_formats.amended(verdict, aten.name, call.route.refuses_private_formats, call.target)
        known = KnownCall(verdict, has_bad_overlap=known.has_bad_overlap)

    start_ns = time.perf_counter_ns()
    if session and session.strict:
        _raise_if_refused(session, call, verdict, start_ns)
    try:
        results = _compute(call, known, session)
    except Exception as error:
        if aten.written:  # the kernel may have resized an alias before it failed
            for tensor in call.originals.values():
                torch_internals.memory_of(tensor).forget_host()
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
    if type(results) is not torch.Tensor:
        results = None if results is None else mapped(functools.partial(_on_device, call), results)
    elif aten.written or not session:
        results = _on_device(call, results)
    else:
        results = _by_mould(call, results, known, session)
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


def _report_lack_of_kernel(call: AtenCall, verdict: Verdict, error: Exception) -> None:
    name = call.aten.name
    if verdict.is_on_host and not call.route.is_registered:
        message = f"{name} falls back to the host, which raises too: {str(error).splitlines()[0]}"
        state.report("refused", message, "give it a dtype that the CPU takes, such as float32", name)
    else:
        state.report("not_modelled", "PyTorch cannot compute this call on a CPU", aten=name)


def _has_private_format(call: AtenCall) -> bool:
    return any(torch_internals.memory_of(x) in state.device.in_private_format for x in call.originals.values())


def _compute(call: AtenCall, known: KnownCall, session: Session | None) -> Any:
    """The results, as host tensors."""
    if known.kernel and not call.is_placeholder:
        try:
            return known.kernel(*call.args, **call.kwargs)
        except RuntimeError as error:
            return values.after_rejection(error, call, call.args, call.kwargs, known.verdict)
    if known.hollow_kernel and call.is_hollow:
        return known.hollow_kernel()
    if known.has_bad_overlap and not call.is_hollow:
        return values.by_torch_on_copies(call)
    if call.is_placeholder and call.route.reads_values:
        shape_only.note_deciding_input(call)
    mode = "none" if call.is_hollow else computer(call, known.verdict, session.compute if session else "torch")
    if mode == "none":
        results = shape_only.by_shape(call)
        known.hollow_kernel = shape_only.repeater(call)
        return results
    if mode == "opdispatch":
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


def _by_mould(call: AtenCall, result: torch.Tensor, known: KnownCall, session: Session) -> torch.Tensor:
    """`_on_device` for a call's one new result, without the questions that the last such result has answered."""
    mould, dtype = known.mould, result.dtype
    if mould and mould.fits(result) and dtype in session.dtypes_seen:
        tensor = torch_internals.adopt_as(mould, result, call.is_placeholder)
        if dtype not in origins.UNFOLLOWED:
            torch_internals.memory_of(tensor).origin = origins.of_new(dtype, call.originals.values(), session)
        return tensor
    tensor = _on_device(call, result)
    mould = torch_internals.mould_of(tensor, result)
    if mould and call.aten.keeps_layouts and not call.has_in_memory_of(result):
        known.mould = mould
    return tensor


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
    memory.forget_host()  # that may be this alias
    if memory.storage.nbytes() != memory.nbytes:
        if state.keeps_shapes_only() and shape_only.is_large_float(host.shape, host.dtype):
            host = shape_only.as_meta(host)
        storage = torch_internals.device_storage(Memory.over(host.untyped_storage(), memory.is_placeholder))
    return torch_internals.point(tensor, storage, host)
