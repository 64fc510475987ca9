"""Grouped and quantised matrix products: their limits, and the shapes of their results."""

import itertools
import math
from collections.abc import Sequence

from opdispatch.core.dtypes import is_floating
from opdispatch.core.errors import refusal
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.limits import at_most, require_broadcast, require_rank
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.fused import FusedProductOptions

INT4_PER_INT32 = 8
JOINED = (2, 3)  # the values of split_item that give one result
SPLITS_ROWS, SPLITS_DEPTH = 0, 2  # values of group_type


def _require_matrices(name: str, x: Value) -> None:
    if x.rank < 2:
        raise refusal(f"{name} has rank {x.rank}, but must have rank 2 or more")


def _as_stored(x: Value) -> Value:
    """These kernels read a transposed matrix where it lies."""
    is_transposed = x.rank >= 2 and x.spec.strides[-2] == 1 and x.spec.strides[-1] != 1
    return x.permute([*range(x.rank - 2), x.rank - 1, x.rank - 2]) if is_transposed else x


def _columns(x: Value, weight: Value) -> int:
    """Of their product. An int32 holds int4: x is packed along its last size, and a weight along either."""
    depth = x.shape[-1] * INT4_PER_INT32 if x.dtype == "int32" else x.shape[-1]
    rows, columns = weight.shape[-2:]
    is_packed = weight.dtype == "int32"
    if rows == depth:
        return columns * INT4_PER_INT32 if is_packed else columns
    if is_packed and rows * INT4_PER_INT32 == depth:
        return columns
    raise refusal(f"the left operand has {depth} columns and the right one {rows} rows, but they must have as many")


def _check_group(p: Planner[FusedProductOptions], x: Value, weight: Value) -> None:
    for name, operand in (("x", x), ("weight", weight)):
        _require_matrices(name, operand)
        at_most(f"the inner size of {name}", _as_stored(operand).shape[-1], p.options.max_size)
    if is_floating(weight.dtype) and "float8" not in x.dtype + weight.dtype:
        p.require_same_dtype(x=x, weight=weight)


def grouped(
    p: Planner[FusedProductOptions],
    xs: Sequence[Value],
    weights: Sequence[Value],
    biases: Sequence[Value] | None,
    group_list: Value | None,
    split_item: int,
    group_type: int | None,
    output_dtype: str | None,
) -> Value:
    """Where there are several results, the launch has them all, and the plan's output is the first."""
    if not (xs and weights):
        raise refusal("x and weight must each hold a tensor")
    at_most("the number of tensors in a list", max(len(xs), len(weights)), p.options.max_tensors)
    if len(xs) > 1 and len(weights) not in (1, len(xs)):
        raise refusal(f"x has {len(xs)} tensors and weight {len(weights)}, but they must have as many")
    if group_list and group_type is None and p.options.needs_group_type:
        raise refusal("a tensor group_list needs group_type: 0 splits the rows, 2 the inner size, and -1 nothing")
    matrices = sum(math.prod(weight.shape[:-2]) for weight in weights)
    if group_list and group_type == SPLITS_ROWS and group_list.size != matrices:
        raise refusal(f"group_list has {group_list.size} groups, but weight has {matrices} matrices")
    if xs[0].dtype in p.options.float32_bias and any(bias.dtype != "float32" for bias in biases or ()):
        raise refusal(f"x is {xs[0].dtype}, so bias must be float32")
    shapes = []
    for x, weight in zip(xs, itertools.cycle(weights)):
        _check_group(p, x, weight)
        shapes.append([*x.shape[:-1], _columns(x, weight)])
    if group_type == SPLITS_DEPTH and group_list:
        shapes = [[group_list.size, *shapes[0]]]
    elif split_item in JOINED:
        shapes = [[sum(shape[0] for shape in shapes), *shapes[0][1:]]]
    results = [p.new(shape, output_dtype or xs[0].dtype) for shape in shapes]
    listed.launch(p, [*map(_as_stored, [*xs, *weights]), *(biases or ()), group_list], results)
    return results[0]


def dynamic_quant(p: Planner, x: Value, smooth_scales: Value | None, group_index: Value | None) -> list[Value]:
    _require_matrices("input", x)
    if smooth_scales and smooth_scales.shape[-1:] != x.shape[-1:]:
        raise refusal(f"the last size of smooth_scales must be that of input, {x.shape[-1]}")
    results = [p.new(x.shape, "int8"), p.new(x.shape[:-1], "float32")]
    listed.launch(p, [x, smooth_scales, group_index], results)
    return results


def quantised(
    p: Planner[FusedProductOptions],
    x1: Value,
    x2: Value,
    scale: Value,
    offset: Value | None,
    pertoken_scale: Value | None,
    bias: Value | None,
    output_dtype: str,
) -> Value:
    for name, x in (("x1", x1), ("x2", x2)):
        _require_matrices(name, x)
        at_most(f"the rank of {name}", x.rank, p.options.max_rank)
        at_most(f"the last size of {name}", _as_stored(x).shape[-1], p.options.max_size)
    batches = itertools.zip_longest(reversed(x1.shape[:-2]), reversed(x2.shape[:-2]), fillvalue=1)
    shape = [*reversed([max(pair) for pair in batches]), x1.shape[-2], _columns(x1, x2)]
    for name, x in (("x1", x1), ("x2", x2)):
        require_broadcast(name, x, [*shape[:-2], *x.shape[-2:]])
    if scale.rank == 1 and scale.size not in (1, shape[-1]):
        raise refusal(f"scale has {scale.size} values, but must have one, or one for each of {shape[-1]} columns")
    if output_dtype == "int32":
        p.caveat("an int32 result is scaled and rounded here, but the chip may give the unscaled sums", "values")
    inputs = [_as_stored(x1), _as_stored(x2), scale, offset, pertoken_scale, bias]
    return listed.launch_new(p, inputs, shape, output_dtype)


def weight_quantised(
    p: Planner[FusedProductOptions],
    x: Value,
    weight: Value,
    scale: Value,
    offset: Value | None,
    quant_scale: Value | None,
    bias: Value | None,
) -> Value:
    require_rank("x", x, 2)
    require_rank("weight", weight, 2)
    rows, depth = x.shape
    columns = _columns(x, weight)
    at_most("K or N", max(depth, columns), p.options.max_size)
    inputs = [_as_stored(x), _as_stored(weight), _as_stored(scale), offset and _as_stored(offset), quant_scale, bias]
    return listed.launch_new(p, inputs, [rows, columns], "int8" if quant_scale else x.dtype)
