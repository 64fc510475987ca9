"""The kernel behind every op on the device: judge the call, compute its values on the host, and record both."""

import contextlib
import functools
import time
from collections.abc import Sequence
from typing import Any

import torch

from opdispatch.checking import sites
from opdispatch.checking.session import Note, Session
from opdispatch.errors import DispatchError
from opdispatch.npu import backend, facts, hollow, state, values
from opdispatch.npu.atens import Aten, Call, Host, dtype_name, mapped, tensors_in
from opdispatch.npu.backend import Memory
from opdispatch.npu.special import steps_of
from opdispatch.npu.verdicts import Verdict, judge
from opdispatch.scope import open_traces
from opdispatch.tables import size_text
from opdispatch.traces import Timing

REMEMBERED_CALLS = 4096

peak_bytes = 0  # since torch.npu.reset_peak_memory_stats


class _Lowered:
    """A call's arguments as host tensors, and a key that holds all that its verdict depends on."""

    def __init__(self, aten: Aten, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.aten = aten
        self.parts: list[Any] = [aten, *kwargs]
        self.originals: dict[int, torch.Tensor] = {}  # device tensors, by their alias's id
        self.aliases: dict[int, torch.Tensor] = {}
        self.is_placeholder = self.is_hollow = False
        self.args = [self._lower(value) for value in args]
        self.kwargs = {name: "cpu" if name == "device" else self._lower(value) for name, value in kwargs.items()}
        self.kwargs.pop("pin_memory", None)
        self.key = tuple(self.parts)

    def _lower(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            self.parts += value.dtype, value.shape, value.stride()
            if value.is_cpu or value.is_meta:
                self.parts.append(value.item() if value.is_cpu and not value.dim() else "host")
                return value
            if id(value) in self.aliases:
                self.parts.append(list(self.aliases).index(id(value)))
                return self.aliases[id(value)]
            memory = backend.memory_of(value)
            host = self.aliases[id(value)] = backend.alias(value, memory)
            self.originals[id(host)] = value
            if not value.is_contiguous():
                self.parts += value.storage_offset(), memory.nbytes
            if memory.is_placeholder:
                self.is_placeholder, self.is_hollow = True, self.is_hollow or host.is_meta
            return host
        if isinstance(value, list | tuple):
            self.parts.append(len(value))
            return [self._lower(member) for member in value]
        self.parts += type(value), None if isinstance(value, torch._C.Generator) else value
        return value

    def arguments(self) -> dict[str, Any]:
        """By name, with the tensors that came from the host marked."""
        return mapped(lambda x: x if id(x) in self.originals else Host(x), self.aten.bind(self.args, self.kwargs))

    def written(self) -> list[torch.Tensor]:
        arguments = self.aten.bind(self.args, self.kwargs)
        return list(tensors_in([arguments[name] for name in self.aten.written]))


def _span(x: torch.Tensor) -> range:
    start = x.storage_offset() * x.element_size()
    return range(start, start + x.numel() * x.element_size())


def _overlap(call: _Lowered) -> str | None:
    """Why torch_npu's overlap check fails, if it does."""
    for out in (x for x in call.written() if id(x) in call.originals and x.numel()):
        if any(stride == 0 and size > 1 for size, stride in zip(out.shape, out.stride(), strict=True)):
            return "several elements of the written tensor are one place in memory"
        for x in call.aliases.values():
            if (
                x is not out
                and x.untyped_storage() is out.untyped_storage()
                and x.is_contiguous()
                and out.is_contiguous()
            ):
                mine, theirs = _span(out), _span(x)
                if mine != theirs and max(mine.start, theirs.start) < min(mine.stop, theirs.stop):
                    return "the written tensor shares part, but not all, of its memory with an input"
    return None


def _verdict(session: Session, call: _Lowered) -> Verdict:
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


def _without_overlap(call: _Lowered) -> Any:
    """Compute on copies, so that the run goes on past a refused overlap."""
    copies = {x: x.clone(memory_format=torch.contiguous_format) for x in call.aliases.values()}
    args, kwargs = mapped(lambda x: copies.get(x, x), [call.args, call.kwargs])
    results = _by_torch(call.aten, args, kwargs)
    for x in call.written():
        first = tuple(slice(None if stride else 1) for stride in x.stride())
        x[first].copy_(copies[x][first])
    originals = {copy: x for x, copy in copies.items()}
    return mapped(lambda x: originals.get(x, x), results)


def _compute(session: Session | None, call: _Lowered, verdict: Verdict) -> Any:
    aten, is_planned = call.aten, verdict.coverage == "planned" and bool(verdict.launches or verdict.is_refused)
    mode = session.compute if session else "torch"
    if call.is_hollow or (mode == "none" and _makes_large_float(call)):
        return hollow.by_shape(aten, call.key, call.args, call.kwargs, functools.partial(_by_torch, aten))
    if session and mode == "opdispatch" and verdict.coverage != "not_modelled" and not verdict.is_refused:
        arguments = call.arguments()
        main = [step for step in steps_of(aten, arguments, session.arch) if isinstance(step, Call) and step.finish]
        if main and not any(x.is_conj() or x.is_neg() for x in call.written()):
            # Where ours declines, such as at an index out of range, PyTorch gives the error that scripts expect.
            with contextlib.suppress(DispatchError):
                return values.by_opdispatch(aten, main[0], arguments, session.arch)
    return _by_torch(aten, call.args, call.kwargs, is_planned)


def _makes_large_float(call: _Lowered) -> bool:
    size = call.aten.bind(call.args, call.kwargs).get("size") if "device" in call.kwargs else None
    return size is not None and hollow.is_large_float(size, call.kwargs.get("dtype") or torch.get_default_dtype())


def new_tensor(host: torch.Tensor, is_placeholder: bool = False, truth: bool = False) -> torch.Tensor:
    """Put a new result on the device."""
    session = state.sessions[-1] if state.sessions else None
    if host.is_meta or (session and session.compute == "none"):
        host = hollow.kept(host, truth)
    if session and host.dtype not in session.dtypes_seen:
        session.dtypes_seen.add(host.dtype)
        session.run.origins[dtype_name(host.dtype)] = sites.place(state.site())
    return backend.adopt(host, is_placeholder)


def _raised(call: _Lowered, results: Any) -> Any:
    """The results as device tensors. Written arguments take on any new shape."""
    for host in call.written() if call.aten.written else ():
        if (tensor := call.originals.get(id(host))) is not None:
            memory = backend.memory_of(tensor)
            memory.is_placeholder |= call.is_placeholder
            if host.shape != tensor.shape or host.stride() != tensor.stride():
                is_same = memory.storage.nbytes() == memory.nbytes
                storage = (
                    tensor.untyped_storage()
                    if is_same
                    else backend.device_storage(Memory(memory.storage, memory.is_placeholder))
                )
                backend.point(tensor, storage, host)

    def raised(host: torch.Tensor) -> torch.Tensor:
        if call.aten.written and (id(host) in call.originals or any(host is x for x in call.written())):
            return call.originals.get(id(host), host)
        packed = host.resolve_conj().resolve_neg().contiguous()
        return new_tensor(packed, call.is_placeholder, call.is_hollow and call.aten.is_in("usually_true"))

    return raised(results) if isinstance(results, torch.Tensor) else mapped(raised, results)


def note_memory(session: Session, workspace: int = 0) -> None:
    global peak_bytes
    used = Memory.live + workspace
    peak_bytes = max(peak_bytes, used)
    session.run.used_device = True
    if used > session.run.peak_bytes:
        was_within = session.memory is not None and session.run.peak_bytes <= session.memory < used
        session.run.peak_bytes, session.run.peak_at = used, sites.place(state.site())
        if was_within and session.memory is not None:
            message = (
                f"out of memory: {size_text(used)} or more are in use, and the device has {size_text(session.memory)}"
            )
            state.report("refused", message, "use a smaller batch, a 16-bit dtype or gradient checkpointing")


def record(session: Session, name: str, verdict: Verdict, start_ns: int) -> None:
    if session.jit_compile is not False and verdict.launches and not session.has_warned_of_jit:
        session.has_warned_of_jit = True
        if session.jit_compile or facts.holds("jit_compile", session.arch):
            cause = "jit_compile is on" + f" by default on {session.arch.name}" * (not session.jit_compile)
            message = f"{cause}, so most ops take the aclop path; this report assumes it off"
            state.report("porting", message, "call torch.npu.set_compile_mode(jit_compile=False) first")
    session.run.calls[verdict.coverage] += 1
    if verdict.notes:
        site = state.site()
        for note in verdict.notes:
            session.add(note, name, site)
    if session.trace or open_traces.get():
        duration_ns = time.perf_counter_ns() - start_ns
        for trace in (*open_traces.get(), *filter(None, [session.trace])):
            for position, launches in enumerate(verdict.launches):
                is_last = position == len(verdict.launches) - 1
                trace._record(launches, [Timing(tuple(range(len(launches))), start_ns, duration_ns)] * is_last)
    note_memory(session, verdict.workspace)
    if session.after_call:
        session.after_call()


def run(aten: Aten, /, *args: Any, **kwargs: Any) -> Any:
    session = state.sessions[-1] if state.sessions else None
    with backend.no_torch_function(), backend.no_autocast():
        state.note_forward()
        call = _Lowered(aten, args, kwargs)
        overlap = _overlap(call) if aten.checks_overlap else None
        if overlap:
            note = Note("refused", f"{aten.name}: {overlap}", "clone the tensor first", next(iter(aten.calls), None))
            verdict = Verdict([note], is_refused=True)
        else:
            verdict = _verdict(session, call) if session else Verdict()
        start_ns = time.perf_counter_ns()
        if session and session.strict and verdict.is_refused:
            record(session, aten.name, verdict, start_ns)  # raises, with nothing written
        results = _without_overlap(call) if overlap and not call.is_hollow else _compute(session, call, verdict)
        results = _raised(call, results)
        if session:
            record(session, aten.name, verdict, start_ns)
        return results
