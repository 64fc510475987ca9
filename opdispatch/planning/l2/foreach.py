"""Ops that take lists of tensors through one launch."""

from collections.abc import Sequence
from typing import Any

from opdispatch.core.errors import refusal
from opdispatch.planning import listed
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner


def require_matching(p: Planner, lists: dict[str, Sequence[Value]]) -> None:
    """Refuse lists that are empty or have gaps, or that differ from the first in a length, a shape or a dtype."""
    (first_name, first), *_ = lists.items()
    if not first:
        raise refusal(f"{first_name} is empty, but needs at least one tensor")
    for name, members in lists.items():
        if len(members) != len(first):
            raise refusal(f"{name} has the length {len(members)}, but must have that of {first_name}, {len(first)}")
        for position, (x, model) in enumerate(zip(members, first, strict=True)):
            label = f"{name}[{position}]"
            if x is None:
                raise refusal(f"{label} is None, but must be a tensor")
            if x.dtype != first[0].dtype:
                raise refusal(f"{label} is {x.dtype}, but must have the dtype of {first_name}[0], {first[0].dtype}")
            if x.shape != model.shape:
                wanted = f"that of {first_name}[{position}], {list(model.shape)}"
                raise refusal(f"{label} has the shape {list(x.shape)}, but must have {wanted}")


def _inputs(p: Planner, arguments: Sequence[Any]) -> tuple[Sequence[Value], list[Value]]:
    """The first list, and the kernel's inputs: the members of each list, then the scalars as one tensor."""
    named = list(zip(p.op.signature.parameters, arguments, strict=True))
    lists = {parameter.name: given for parameter, given in named if parameter.kind == "Tensor[]"}
    require_matching(p, lists)
    first, *_ = lists.values()
    inputs = [x for members in lists.values() for x in members]
    for parameter, given in named:
        if parameter.kind == "Scalar":
            inputs.append(p.constant(given, first[0].dtype))
        elif parameter.kind == "number[]":
            if len(given) != len(first):
                raise refusal(f"{parameter.name} has the length {len(given)}, but needs a number for each tensor")
            scalars = p.new([len(given)], first[0].dtype)
            p.outside_workspace.add(scalars.buffer)
            inputs.append(scalars)
    return first, inputs


def elementwise(p: Planner, *arguments: Any) -> list[Value]:
    first, inputs = _inputs(p, arguments)
    results = [p.new(x.shape, x.dtype) for x in first]
    listed.launch(p, inputs, results)
    return results


def copy(p: Planner, tensors: Sequence[Value]) -> list[Value]:
    """Unlike the others, it converts to the dtype of each out."""
    require_matching(p, {"x": tensors})
    results = [p.new(x.shape, p.out_dtype(x.dtype, position)) for position, x in enumerate(tensors)]
    listed.launch(p, tensors, results)
    return results


def norm(p: Planner, tensors: Sequence[Value], order: Scalar) -> list[Value]:
    _, inputs = _inputs(p, [tensors, order])
    results = [p.new((), x.dtype) for x in tensors]
    listed.launch(p, inputs, results)
    return results
