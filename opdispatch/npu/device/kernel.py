"""The kernel behind every op on the device: judge the call, compute its values on the host, and record both."""

import contextlib
import time
from collections.abc import Iterable
from typing import Any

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


def run(aten: AtenOp, /, *args: Any, **kwargs: Any) -> Any:
    session = state.current_session()  # tensors outlast a check, so there may be none
    with line_trace.paused(), torch_internals.no_torch_function(), torch_internals.no_autocast():
        state.note_forward()
        call = AtenCall(aten, session.target if session else state.current_target(), args, kwargs)
        bad_overlap = overlap.refused_overlap(call)
        if bad_overlap:
            note = Note("refused", f"{aten.name}: {bad_overlap}", "clone the tensor first", call.route.op)
            verdict = Verdict([note], is_refused=True)
        else:
            verdict = _verdict(session, call) if session else Verdict()

        if state.device.in_private_format and _has_private_format(call):
            verdict = private_formats.amended(verdict, aten.name, call.route.refuses_private_formats, call.target)

        start_ns = time.perf_counter_ns()
        if session and session.strict:
            _raise_if_refused(session, call, verdict, start_ns)
        try:
            if bad_overlap and not call.is_hollow:
                results = values.by_torch_on_copies(call)
            else:
                results = _compute(call, verdict, session.compute if session else "torch")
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
        results = mapped(lambda host: _on_device(call, host), results)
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


def _verdict(session: Session, call: AtenCall) -> Verdict:
    key = (call.key, switches.key(), state.device.config.allow_internal_format, session.jit_compile)
    verdict = session.verdicts.get(key)
    if verdict is None:
        verdict = judge(steps_of(call.aten, call.for_adapters(), call.target), call.target, bool(session.jit_compile))
        if not (call.target.release.is_latest or session.jit_compile):  # the aclop path's outcome is not known
            add_upgrades(verdict, call.aten, call.for_adapters(), call.target)
        note_caveats(session, verdict)
        if verdict.is_reusable:
            session.verdicts.remember(key, verdict)
    return verdict


def _report_lack_of_kernel(call: AtenCall, verdict: Verdict, error: Exception) -> None:
    name = call.aten.name
    if verdict.is_on_host and not call.route.is_registered:
        message = f"{name} falls back to the host, which raises too: {str(error).splitlines()[0]}"
        state.report("refused", message, "give it a dtype that the CPU takes, such as float32", name)
    else:
        state.report("not_modelled", "PyTorch cannot compute this call on a CPU", aten=name)


def _has_private_format(call: AtenCall) -> bool:
    return any(torch_internals.memory_of(x) in state.device.in_private_format for x in call.originals.values())


def _compute(call: AtenCall, verdict: Verdict, mode: str) -> Any:
    """The results, as host tensors."""
    if call.is_placeholder and call.route.reads_values:
        shape_only.note_deciding_input(call)
    if call.is_hollow or (mode == "none" and shape_only.has_large_result(call, verdict)):
        return shape_only.by_shape(call)
    if mode == "opdispatch" and verdict.is_runnable and not verdict.is_refused:
        # Where ours declines, such as at an index out of range, PyTorch gives the error that scripts expect.
        with contextlib.suppress(DispatchError):
            return our_values.by_opdispatch(call)
    if overlap.has_unchecked_overlap(call):
        return values.by_torch_on_copies(call)
    return values.by_torch(call, call.args, call.kwargs, verdict)


def _update_written(call: AtenCall) -> None:
    """Give the device tensors that were written any new shape of their aliases."""
    for host in call.written():
        tensor = call.originals.get(id(host))
        if tensor is None:
            continue
        torch_internals.memory_of(tensor).is_placeholder |= call.is_placeholder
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
    packed = result.resolve_conj().resolve_neg().contiguous()
    return new_tensor(packed, call.is_placeholder, call.is_hollow and call.route.usually_true, call.originals.values())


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
    if memory.storage.nbytes() != memory.nbytes:
        if state.keeps_shapes_only() and shape_only.is_large_float(host.shape, host.dtype):
            host = shape_only.as_meta(host)
        storage = torch_internals.device_storage(Memory(host.untyped_storage(), memory.is_placeholder))
    return torch_internals.point(tensor, storage, host)
