"""Planning an aclnn call on torch tensors, as it is or with some dtypes swapped for others."""

import functools
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import torch

from opdispatch.api import dispatch
from opdispatch.api.binding import bind
from opdispatch.core import arrays
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Core, TensorSpec
from opdispatch.npu.mapping.calls import AclnnCall, FromHost, dtype_name, mapped
from opdispatch.planning import pipeline
from opdispatch.planning.dtype_support import support_on
from opdispatch.planning.ir import Plan
from opdispatch.registry.target import Target

Swaps = Mapping[str, str]  # from a dtype's name to that of the one to try in its place
NO_SWAPS: Swaps = MappingProxyType({})


class Outcome(NamedTuple):
    is_accepted: bool
    core: Core | None = None  # None if the call is refused or its core is not known


REFUSED = Outcome(is_accepted=False)


def _swapped(dtype: torch.dtype, swaps: Swaps) -> str:
    name = dtype_name(dtype)
    return swaps.get(name, name)


def spec_of(tensor: torch.Tensor, swaps: Swaps = NO_SWAPS) -> TensorSpec:
    return TensorSpec(tensor.shape, _swapped(tensor.dtype, swaps), tensor.stride())


def aclnn_arguments(
    call: AclnnCall, target: Target, convert_tensor: Callable[[torch.Tensor], Any], swaps: Swaps = NO_SWAPS
) -> dict[str, Any]:
    """The call's arguments by name, as `execute` takes them."""

    def converted(value: Any) -> Any:
        if isinstance(value, FromHost):
            return np.array(value.tensor.item(), arrays.numpy_dtype(dtype_name(value.tensor.dtype)))
        if isinstance(value, torch.dtype):
            return _swapped(value, swaps)
        return mapped(convert_tensor, value)

    names = target.registry.op(call.op).signature.names
    return {name: converted(value) for name, value in zip(names, call.args, strict=False) if value is not None}


def plan_of(call: AclnnCall, target: Target, swaps: Swaps = NO_SWAPS) -> Plan:
    @functools.cache  # a tensor that is given twice must be one object, by which the planner knows it
    def described(tensor: torch.Tensor) -> Any:
        spec = spec_of(tensor, swaps)
        if tensor.is_contiguous():
            return spec
        stored_elements = tensor.untyped_storage().nbytes() // tensor.element_size()
        return pipeline.Stored(spec, tensor.storage_offset(), stored_elements)

    def planned(out: Any) -> Plan:
        bound = bind(call.op, (), aclnn_arguments(call, target, described, swaps), out, target, "aclnn")
        return dispatch.plan_for(bound.request, bound.values)

    if not call.out:
        return planned(None)
    try:
        return planned(mapped(described, call.out))
    except DispatchError:
        if call.out[0] is call.args[0]:
            raise
        # torch_npu resizes an out of the wrong shape.
        shapes = [buffer.spec.shape for buffer in planned(None).outputs]
        if shapes == [tuple(out.shape) for out in call.out]:
            raise
        dtypes = [_swapped(out.dtype, swaps) for out in call.out]
        return planned([TensorSpec(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)])


@functools.lru_cache(1024)
def outcomes_by_dtype(op: str, target: Target) -> dict[str, Outcome]:
    """For each dtype that a plain call of the op accepts."""
    outcomes = {}
    for dtype, support in support_on(target, target.registry.op(op)).items():
        if support == "AiCore" or support == "AiCpu":
            outcomes[dtype] = Outcome(is_accepted=True, core=support)
        else:
            outcomes[dtype] = Outcome(is_accepted=True)
    return outcomes


def outcome_of(call: AclnnCall, target: Target, swaps: Swaps = NO_SWAPS) -> Outcome:
    if call.by_dtype:
        outcomes = outcomes_by_dtype(call.op, target)
        names = [_swapped(x.dtype, swaps) for x in call.args]
        if names[0] in outcomes:
            return outcomes[names[0]]
        promoted = functools.reduce(torch.promote_types, (getattr(torch, name) for name in names))
        return outcomes.get(dtype_name(promoted), REFUSED)
    try:
        launches = plan_of(call, target, swaps).launches
    except DispatchError:
        return REFUSED
    is_slow = any(launch.core == "AiCpu" for launch in launches)
    return Outcome(is_accepted=True, core="AiCpu" if is_slow else "AiCore")
