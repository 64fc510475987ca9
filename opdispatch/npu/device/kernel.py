"""The kernel behind every op on the device: judge the call, compute its values on the host, and record both."""

import contextlib
import functools
import time
from collections.abc import Sequence
from typing import Any

import torch

from opdispatch.core.errors import DispatchError
from opdispatch.core.layouts import is_broadcast
from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import shape_only, values
from opdispatch.npu.device.host_arguments import Lowered, overlap
from opdispatch.npu.device.recording import record
from opdispatch.npu.mapping.adapters import steps_of
from opdispatch.npu.mapping.calls import Aten, Call, dtype_name, mapped, tensors_in
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.npu.torch_internals import Memory
from opdispatch.reports import sites
from opdispatch.reports.session import Note, Session

REMEMBERED_CALLS = 4096


def _verdict(session: Session, call: Lowered) -> Verdict:
    if (verdict := session.verdicts.get(call.key)) is None:
        verdict = judge(steps_of(call.aten, call.arguments(), session.arch), session.arch)
        if len(session.verdicts) >= REMEMBERED_CALLS:
            session.verdicts.clear()
        if verdict.is_reusable:
            session.verdicts[call.key] = verdict
    return verdict


def _by_torch(aten: Aten, args: Sequence[Any], kwargs: dict[str, Any], is_planned: bool = True) -> Any:
    if not aten.is_random:
        return values.by_torch(aten, args, kwargs, is_planned)
    with values.drawing_from(state.generator):
        return values.by_torch(aten, args, kwargs, is_planned)


def _on_copies(call: Lowered) -> Any:
    """Compute with nothing shared, so that the run goes on past an overlap."""
    aten = call.aten
    given = dict(zip(aten.defaults, call.args, strict=False)) | call.kwargs
    copies = {name: mapped(lambda x: x.clone(memory_format=torch.contiguous_format), given[name]) for name in given}
    args = list(copies.values())[: len(call.args)]
    results = _by_torch(aten, args, {name: copies[name] for name in call.kwargs})
    originals = dict(zip(tensors_in([copies[name] for name in aten.written]), call.written(), strict=True))
    for copy, x in originals.items():
        first = (
            tuple(slice(None if stride else 1) for stride in x.stride()) if is_broadcast(x.shape, x.stride()) else ...
        )
        (x if x.shape == copy.shape else x.resize_(copy.shape))[first].copy_(copy[first])
    return mapped(lambda x: originals.get(x, x), results)


def _compute(session: Session | None, call: Lowered, verdict: Verdict) -> Any:
    aten, is_planned = call.aten, verdict.coverage == "planned" and bool(verdict.launches or verdict.is_refused)
    mode = session.compute if session else "torch"
    if call.is_placeholder and aten.reads_values:
        _note_read(call)
    if call.is_hollow or (mode == "none" and (verdict.largest_float > shape_only.LARGE or _makes_large_float(call))):
        return shape_only.by_shape(aten, call.key, call.args, call.kwargs, functools.partial(_by_torch, aten))
    if session and mode == "opdispatch" and verdict.coverage != "not_modelled" and not verdict.is_refused:
        arguments = call.arguments()
        main = [step for step in steps_of(aten, arguments, session.arch) if isinstance(step, Call) and step.finish]
        if main and not any(x.is_conj() or x.is_neg() for x in call.written()):
            # Where ours declines, such as at an index out of range, PyTorch gives the error that scripts expect.
            with contextlib.suppress(DispatchError):
                return values.by_opdispatch(aten, main[0], arguments, session.arch)
    if aten.outs and _shares_out(call):
        return _on_copies(call)
    return _by_torch(aten, call.args, call.kwargs, is_planned)


def _shares_out(call: Lowered) -> bool:
    """Whether the CPU's kernel might reject an overlap that torch_npu does not look for."""
    if not call.aten.is_in("checks_first_input"):
        return False
    (out,) = call.written()
    return any(x is not out and x.untyped_storage() is out.untyped_storage() for x in call.aliases.values())


def _note_read(call: Lowered) -> None:
    """Say so if a placeholder decides the shape of a result, or a result that is no tensor."""
    read = list(call.aliases.values())
    if call.aten.base == "index":
        read = [x for x in tensors_in(call.args[1]) if x.dtype == torch.bool]
    if any(id(x) in call.originals and torch_internals.memory_of(call.originals[id(x)]).is_placeholder for x in read):
        shape_only.report_decision("a branch" if call.aten.base == "equal" else "a shape")


def _makes_large_float(call: Lowered) -> bool:
    size = call.aten.bind(call.args, call.kwargs).get("size") if "device" in call.kwargs else None
    return size is not None and shape_only.is_large_float(size, call.kwargs.get("dtype") or torch.get_default_dtype())


def new_tensor(host: torch.Tensor, is_placeholder: bool = False, truth: bool = False) -> torch.Tensor:
    """Put a new result on the device."""
    session = state.sessions[-1] if state.sessions else None
    if host.is_meta or (session and session.compute == "none"):
        host = shape_only.kept(host, truth)
    if session and host.dtype not in session.dtypes_seen:
        session.dtypes_seen.add(host.dtype)
        session.run.origins[dtype_name(host.dtype)] = sites.place(state.site())
    return torch_internals.adopt(host, is_placeholder)


def reshape(tensor: torch.Tensor, host: torch.Tensor) -> torch.Tensor:
    """Give a device tensor the layout of its alias, and new memory if that has grown."""
    memory, storage = torch_internals.memory_of(tensor), tensor.untyped_storage()
    if memory.storage.nbytes() != memory.nbytes:
        if state.keeps_shapes_only() and shape_only.is_large_float(host.shape, host.dtype):
            host = shape_only.as_meta(host)
        storage = torch_internals.device_storage(Memory(host.untyped_storage(), memory.is_placeholder))
    return torch_internals.point(tensor, storage, host)


def _raised(call: Lowered, results: Any) -> Any:
    """The results as device tensors. Written arguments take on any new shape."""
    for host in call.written() if call.aten.written else ():
        if (tensor := call.originals.get(id(host))) is not None:
            memory = torch_internals.memory_of(tensor)
            memory.is_placeholder |= call.is_placeholder
            if host.shape != tensor.shape or host.stride() != tensor.stride():
                reshape(tensor, host)

    def raised(host: torch.Tensor) -> torch.Tensor:
        if call.aten.written and (id(host) in call.originals or any(host is x for x in call.written())):
            return call.originals.get(id(host), host)
        packed = host.resolve_conj().resolve_neg().contiguous()
        return new_tensor(packed, call.is_placeholder, call.is_hollow and call.aten.is_in("usually_true"))

    return raised(results) if isinstance(results, torch.Tensor) else mapped(raised, results)


def run(aten: Aten, /, *args: Any, **kwargs: Any) -> Any:
    session = state.sessions[-1] if state.sessions else None
    with torch_internals.no_torch_function(), torch_internals.no_autocast():
        state.note_forward()
        call = Lowered(aten, args, kwargs)
        if problem := aten.checks_overlap and overlap(call):
            note = Note("refused", f"{aten.name}: {problem}", "clone the tensor first", next(iter(aten.calls), None))
            verdict = Verdict([note], is_refused=True)
        else:
            verdict = _verdict(session, call) if session else Verdict()
        start_ns = time.perf_counter_ns()
        if session and session.strict and verdict.is_refused:
            record(session, aten.name, verdict, start_ns)  # raises, with nothing written
        try:
            results = _on_copies(call) if problem and not call.is_hollow else _compute(session, call, verdict)
        except NotImplementedError:
            if session:
                record(session, aten.name, verdict, start_ns)
                state.report("not_modelled", "PyTorch cannot compute this call on a CPU", aten=aten.name)
            raise
        results = _raised(call, results)
        if session:
            record(session, aten.name, verdict, start_ns)
        return results
