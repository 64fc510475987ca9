"""What the chip makes of an aten call: its plans, and the findings in them with their fixes."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from opdispatch import registry
from opdispatch.api import dispatch
from opdispatch.api.binding import bind
from opdispatch.core import arrays, dtypes
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.npu.mapping.calls import Call, Host, dtype_name, mapped, tensors_in
from opdispatch.planning import pipeline
from opdispatch.planning.dtype_support import supported_dtypes
from opdispatch.planning.ir import Plan
from opdispatch.planning.planner import dtype_refusal
from opdispatch.registry.facts import Architecture
from opdispatch.registry.target import Target
from opdispatch.reports.model import Coverage
from opdispatch.reports.session import Note

# By kind, the dtypes to suggest, the least lossy first. Only floats hold integers on some kernels.
_SUBSTITUTES = {
    dtypes.BOOL: ("int32", "float32"),
    dtypes.INTEGER: ("int32", "int64", "float32"),
    dtypes.FLOATING: ("float32", "float16", "bfloat16"),
    dtypes.COMPLEX: ("complex64",),
}
_HIDDEN_FIXES = {
    "Cast": "give the operands one dtype beforehand",
    "ViewCopy": "write to a contiguous tensor",
    "Transpose": "keep the tensor in the layout that this op reads, or copy it once with .contiguous()",
}

_supported = functools.lru_cache(1024)(lambda op, arch: supported_dtypes(op, arch.name))
_fixes: dict[tuple[Any, ...], tuple[str | None, str | None]] = {}
registry.on_change(_fixes.clear)
registry.on_change(_supported.cache_clear)


@dataclass
class Verdict:
    notes: list[Note] = field(default_factory=list)
    launches: list[Sequence[Launch]] = field(default_factory=list)  # by aclnn call
    coverage: Coverage = "planned"
    workspace: int = 0
    largest_float: int = 0  # elements in the largest floating result
    is_refused: bool = False
    is_reusable: bool = True  # no shape in it came from the data


def spec_of(tensor: torch.Tensor, dtype: str | None = None) -> TensorSpec:
    # PyTorch leaves any stride on an axis of size 1.
    return TensorSpec(tensor.shape, dtype or dtype_name(tensor.dtype), tensor.stride())


def aclnn_arguments(call: Call, tensor: Callable[[torch.Tensor], Any], swap: dict[str, str]) -> dict[str, Any]:
    """The call's arguments by name, as `execute` takes them."""

    def converted(value: Any) -> Any:
        if isinstance(value, Host):
            return np.array(value.tensor.item(), arrays.numpy_dtype(dtype_name(value.tensor.dtype)))
        if isinstance(value, torch.dtype):
            return swap.get(dtype_name(value), dtype_name(value))
        return mapped(tensor, value)

    names = registry.current().op(call.op).signature.names
    return {name: converted(value) for name, value in zip(names, call.args, strict=False) if value is not None}


def plan_of(call: Call, arch: Architecture, swap: dict[str, str] | None = None) -> Plan:
    """Plan a call, with some dtypes swapped for others."""
    swap = swap or {}

    @functools.cache
    def described(tensor: torch.Tensor) -> Any:
        spec = spec_of(tensor, swap.get(dtype_name(tensor.dtype)))
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        return spec if tensor.is_contiguous() else pipeline.Stored(spec, tensor.storage_offset(), size)

    def planned(out: Any) -> Plan:
        bound = bind(
            call.op, (), aclnn_arguments(call, described, swap), out, Target(registry.current(), arch), "aclnn"
        )
        return dispatch.plan_for(bound.request, bound.values)

    try:
        return planned(call.out and mapped(described, call.out))
    except DispatchError:
        if not call.out or call.out[0] is call.args[0]:
            raise
        # torch_npu resizes an out of the wrong shape.
        shapes = [buffer.spec.shape for buffer in planned(None).outputs]
        if shapes == [tuple(out.shape) for out in call.out]:
            raise
        pairs = zip(shapes, call.out, strict=True)
        return planned([TensorSpec(shape, spec_of(out, swap.get(dtype_name(out.dtype))).dtype) for shape, out in pairs])


def _core(call: Call, arch: Architecture, swap: dict[str, str]) -> str | None:
    """Where a call ends on a chip, or None if it is refused."""
    if call.by_dtype:
        names = [swap.get(dtype_name(x.dtype), dtype_name(x.dtype)) for x in call.args]
        promoted = dtype_name(functools.reduce(torch.promote_types, (getattr(torch, name) for name in names)))
        return _supported(call.op, arch).get(names[0]) or _supported(call.op, arch).get(promoted)
    try:
        return "AiCpu" if any(launch.core == "AiCpu" for launch in plan_of(call, arch, swap).launches) else "AiCore"
    except DispatchError:
        return None


def _fix(call: Call, arch: Architecture, is_refused: bool) -> tuple[str | None, str | None]:
    """The dtype to blame, if one is, and what would mend the call."""
    given = [x.dtype for x in tensors_in([call.args, call.out])] + [x for x in call.args if isinstance(x, torch.dtype)]
    names = list(dict.fromkeys(map(dtype_name, given)))
    key = (call.op, arch, is_refused, *names, *((x.dim(), x.is_contiguous()) for x in tensors_in(call.args[:3])))
    if key not in _fixes:
        goals = [("AiCore", "accepted"), ("AiCpu",)][: 1 + is_refused]
        trials = (
            (old, new, goal)
            for goal in goals
            for old in sorted(names, key=lambda name: name in ("float32", "int64", "bool"))
            for new in sorted(_SUBSTITUTES[dtypes.kind(old)], key=lambda new: old != "bfloat16" or new != "float16")
        )
        old, new, goal = next((each for each in trials if _core(call, arch, {each[0]: each[1]}) in each[2]), [None] * 3)
        others = registry.current().architectures.values()
        wanted = ("AiCore", "accepted", "AiCpu") if is_refused else ("AiCore",)
        chips = [other.name for other in others if other is not arch and _core(call, other, {}) in wanted]
        ways = [f"use {new} in place of {old}{' (on AiCpu)' * (goal == ('AiCpu',))}"] * bool(old)
        ways += [f"run on {' or '.join(chips)}"] * bool(chips)
        if old is None and (complexes := [name for name in names if dtypes.is_complex(name)]):
            old, ways = complexes[0], ["compute on the real and imaginary parts (torch.view_as_real)", *ways]
        _fixes[key] = old, ", or ".join(ways) or None
    return _fixes[key]


def _refused(call: Call, arch: Architecture, error: DispatchError) -> Note:
    dtype, fix = _fix(call, arch, is_refused=True)
    message = re.sub(r"\. (It is \w+, and |Accepted on |No architecture ).*", "", str(error))
    return Note("refused", message, fix, call.op, dtype=dtype, status=error.status)


def _launch_notes(call: Call, arch: Architecture, launches: Iterable[Launch]) -> Iterator[Note]:
    for launch in launches:
        op, kernel = launch.op, launch.kernel
        if launch.core == "AiCpu":
            dtype, fix = _fix(call, arch, is_refused=False)
            fix = fix or _HIDDEN_FIXES.get(kernel or "")
            yield Note("aicpu", f"{op} runs {kernel} on AiCpu: {launch.reason}", fix, op, kernel, dtype)
        if launch.hidden:
            source, target = launch.inputs[0] if launch.inputs else "a constant", launch.outputs[0]
            fix = _HIDDEN_FIXES.get(kernel or "", "if the view is read often, copy it once with .contiguous()")
            message = f"{op} launches {kernel}, from {source} to {target}"
            yield Note("hidden_copy", message, fix, op, kernel, nbytes=target.nbytes)


def _checked_by_dtype(call: Call, arch: Architecture) -> list[Launch]:
    op, x = registry.current().op(call.op), call.args[0]
    core = _core(call, arch, {})
    if core is None:
        error = dtype_refusal(next(iter(op.accepts), "self"), dtype_name(x.dtype), _supported(op.name, arch), arch)
        raise DispatchError(f"{op.name} on {arch.name}: {error}", chip_refuses=True)
    reason = "its core is not known" if core == "accepted" else f"{dtype_name(x.dtype)} ends on {core} on {arch.name}"
    known: Any = core if core in ("AiCore", "AiCpu") else None
    return [Launch(op.name, op.kernel or op.name, known, (spec_of(x),), (), reason, arch.name)]


def _add(verdict: Verdict, call: Call, arch: Architecture) -> None:
    if call.op.lower() not in registry.current().ops:
        raise DispatchError(f"opdispatch has no facts on aclnn{call.op}")
    for tensor in tensors_in(call.args):
        if dtype_name(tensor.dtype) not in dtypes.ITEMSIZE:
            raise DispatchError(f"opdispatch has no facts on {tensor.dtype}")
    if call.by_dtype:
        verdict.coverage = "dtype_only" if verdict.coverage == "planned" else verdict.coverage
        verdict.is_reusable &= call.op != "NonzeroV2"
        launches: Sequence[Launch] = _checked_by_dtype(call, arch)
    else:
        plan = plan_of(call, arch)
        launches = [replace(launch, hidden=True) for launch in plan.launches] if call.is_hidden else plan.launches
        verdict.workspace = max(verdict.workspace, 0 if plan.is_data_dependent else plan.workspace_size)
        floats = [out.spec for out in plan.outputs if dtypes.is_floating(out.spec.dtype)]
        verdict.largest_float = max([verdict.largest_float, *(math.prod(spec.shape) for spec in floats)])
        verdict.notes += [Note("precision", f"{plan.op}: {text}", op=plan.op) for text in plan.narrowings]
    verdict.launches.append(launches)
    verdict.notes += _launch_notes(call, arch, launches)


def judge(steps: Iterable[Call | Note], arch: Architecture) -> Verdict:
    verdict = Verdict()
    for step in steps:
        try:
            verdict.notes.append(step) if isinstance(step, Note) else _add(verdict, step, arch)
        except DispatchError as error:
            assert isinstance(step, Call)
            note = _refused(step, arch, error) if error.chip_refuses else Note("not_modelled", str(error), op=step.op)
            verdict.notes.append(note)
    kinds = {note.kind for note in verdict.notes}
    verdict.is_refused = "refused" in kinds
    if "not_modelled" in kinds and not verdict.launches:
        verdict.coverage = "not_modelled"
    return verdict
