"""Backward ops whose results have the shapes of their arguments. They have launches only."""

from collections.abc import Sequence
from typing import Any

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner


def _tensors(arguments: Sequence[Any]) -> list[Value]:
    return [x for x in arguments if isinstance(x, Value)]


def _per_channel(p: Planner, channels: int, dtype: str, mask: Sequence[bool], first: int) -> list[Value | None]:
    """The outputs from the position `first` on, each with a value for every channel if the mask asks for it."""
    return [
        p.new([channels], p.out_dtype(dtype, position)) if is_wanted else None
        for position, is_wanted in enumerate(mask, first)
    ]


def of_input(p: Planner, grad: Value, x: Value, *others: Any) -> Value:
    """The gradient of the forward op's first argument."""
    return listed.launch_new(p, _tensors([grad, x, *others]), x.shape, x.dtype)


def of_each(p: Planner, grad: Value, *arguments: Any) -> list[Value]:
    """The gradient of each tensor that the forward op took."""
    tensors = _tensors(arguments)
    results = listed.outputs_like(p, tensors)
    listed.launch(p, [grad, *tensors], results)
    return results


def unfold(p: Planner, grad: Value, input_sizes: Shape, dim: int, size: int, step: int) -> Value:
    if any(length < 0 for length in input_sizes):
        raise refusal(f"input_sizes is {list(input_sizes)}, but none may be negative")
    return listed.launch_new(p, [grad], input_sizes, grad.dtype, attributes={"dim": dim, "size": size, "step": step})


def group_norm(
    p: Planner,
    grad: Value,
    x: Value,
    mean: Value,
    rstd: Value,
    gamma: Value | None,
    batch: int,
    channels: int,
    plane: int,
    groups: int,
    mask: Sequence[bool],
) -> list[Value | None]:
    if len(mask) != len(p.outs) or channels < 0:
        raise refusal(f"output_mask must have {len(p.outs)} values, and c may not be negative")
    wants_input, *wants_parameters = mask
    results = [p.new(x.shape, p.out_dtype(x.dtype)) if wants_input else None]
    results += _per_channel(p, channels, (gamma or x).dtype, wants_parameters, first=1)
    listed.launch(p, [grad, mean, rstd, x, gamma], results, by=grad.dtype, attributes={"groups": groups})
    return results


def batch_norm_sums(
    p: Planner,
    grad: Value,
    x: Value,
    mean: Value,
    invstd: Value,
    weight: Value | None,
    wants_input: bool,
    wants_weight: bool,
    wants_bias: bool,
) -> list[Value | None]:
    """The sums that the ranks of a synchronised batch norm exchange, and the gradients of its parameters."""
    sums = _per_channel(p, mean.size, mean.dtype, [wants_input, wants_input], first=0)
    results = sums + _per_channel(p, mean.size, (weight or mean).dtype, [wants_weight, wants_bias], first=len(sums))
    listed.launch(p, [grad, x, mean, invstd], results)
    return results
