"""Ops that order, find or count elements."""

import math
from collections.abc import Sequence

from opdispatch.core.dtypes import INTEGER, is_floating, kind, promote
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.promotion import narrowed
from opdispatch.planning.l2.reductions import reduction, require_elements, scalar_value
from opdispatch.planning.planner import Planner


def _cast_to_compare(p: Planner, x: Value) -> Value:
    """Cast to the dtype whose list, `in_float32` or the like, names this one."""
    targets = ("float16", "float32", "int64", "uint8")
    dtype = next((target for target in targets if x.dtype in p.listed(f"in_{target}")), x.dtype)
    if (dtype, x.dtype) in (("float16", "float32"), ("float16", "bfloat16"), ("float32", "int64")):
        p.narrowing(f"{x.dtype} is compared in {dtype}, and the values come back rounded to it")
    return l0.cast(p, x, dtype)


def _search(p: Planner, x: Value, dim: int | None, keep: bool, index_dtype: str, with_values: bool) -> list[Value]:
    over = reduction(p, x, None if dim is None else (dim,), keep)
    require_elements(x, over)
    x = _cast_to_compare(p, l0.contiguous(p, x))
    x, dim = (x.reshape([x.size]), 0) if dim is None else (x, p.dim(dim, x.rank))
    values = p.new(over.shape, x.dtype)
    indices = p.new(over.shape, "int32" if p.rule("int32_indices") else index_dtype)
    p.launch(str(p.op.kernel), [x], [indices, values] if with_values else [indices])
    block = l0.around(x, dim)
    outputs = [each.reshape([block.shape[0], 1, block.shape[2]]) for each in (values, indices)]
    p.compute("find_extreme", [block], outputs, largest=p.rule("largest"))
    return [values, l0.cast(p, indices, index_dtype)]


def extreme_with_index(p: Planner, x: Value, dim: int, keep: bool) -> tuple[Value, Value]:
    p.require_same_dtype(self=x, out=p.outs[0] or x)
    values, indices = _search(p, x, dim, keep, p.out_dtype("int64", 1), with_values=True)
    return l0.cast(p, values, x.dtype), indices


def index_of_extreme(p: Planner, x: Value, dim: int | None, keep: bool) -> Value:
    dtype = p.out_dtype("int64")
    if x.rank == 0 and p.rule("fills_scalar"):
        p.dim(dim or 0, 0)
        return l0.filled(p, (), 0, dtype)
    return _search(p, x, dim, keep, dtype, with_values=False)[1]


def _swap_last(p: Planner, x: Value, dim: int) -> Value:
    """The Transpose that brings a dimension to the end, or back from there."""
    if dim >= x.rank - 1:
        return x
    if p.rule("may_skip_transposes"):
        p.caveat("for some shapes the kernel works along this dimension itself, with no Transpose")
    order = l0.swapped(x.rank, dim, x.rank - 1)
    return p.map("copy", [x.permute(order)], l0.launch_transpose(p, x, order))


def _length(x: Value, dim: int = -1) -> int:
    return x.shape[dim] if x.rank else 1


def _order_rows(p: Planner, x: Value, outputs: Sequence[Value], descending: bool) -> None:
    source, *results = (each.reshape([math.prod(x.shape[:-1]), _length(each)]) for each in (x, *outputs))
    p.compute("sort", [source], results, descending=descending)


def _sorted(p: Planner, x: Value, descending: bool, stable: bool) -> list[Value]:
    """Launch Sort along the last dimension."""
    declined = None
    if _length(x) < p.rule("shortest_row", 0) or _length(x) > p.rule("longest_row", math.inf):
        declined = f"Sort takes no rows of length {_length(x)} on AiCore on {p.arch.name}"
    elif stable and not descending and p.rule("stable_ascending_on_aicpu"):
        declined = f"a stable ascending Sort does not run on AiCore on {p.arch.name}"
    outputs = [p.new(x.shape, x.dtype), p.new(x.shape, "int32" if p.rule("int32_indices") else "int64")]
    p.launch("Sort", [x], outputs, declined=declined)
    _order_rows(p, x, outputs, descending)
    return outputs


def sort(p: Planner, x: Value, stable: bool, dim: int, descending: bool) -> tuple[Value, Value]:
    dtype, dim = p.out_dtype(x.dtype), p.dim(dim, x.rank)
    x = l0.contiguous(p, x)
    if _length(x, dim) == 1:
        return l0.cast(p, x, dtype), l0.filled(p, x.shape, 0, "int64")
    outputs = _sorted(p, _swap_last(p, _cast_to_compare(p, x), dim), descending, stable)
    values, indices = (_swap_last(p, each, dim) for each in outputs)
    return l0.cast(p, values, dtype), l0.cast(p, indices, "int64")


def argsort(p: Planner, x: Value, dim: int, descending: bool) -> Value:
    dim = p.dim(dim, x.rank)
    if _length(x, dim) == 1 and x.dtype in p.listed("no_single_elements"):
        raise refusal(f"self is {x.dtype}, which cannot be sorted along a dimension of length 1")
    _, indices = _sorted(p, _swap_last(p, l0.contiguous(p, x), dim), descending, stable=False)
    return l0.cast(p, _swap_last(p, indices, dim), "int64")


def _is_big_for_small_k(p: Planner, x: Value, k: int) -> bool:
    return k < p.rule("small_k") and x.size > p.rule("small_k_elements", math.inf)


def _launch_topk(p: Planner, x: Value, k: int) -> list[Value]:
    kernel, declined = "TopKV2", None
    if _is_big_for_small_k(p, x, k):
        declined = f"{x.size} elements are too many for k of {k} on AiCore on {p.arch.name}"
    elif x.dtype in p.listed("short_rows_on_aicpu") and _length(x) < p.rule("short_row"):
        if p.rule("short_rows_above") < x.size < p.rule("short_rows_below"):
            declined = f"{x.size} elements of {x.dtype} in rows this short do not run on AiCore on {p.arch.name}"
    elif x.dtype in p.listed("topk_v3") and k < p.rule("topk_v3_below"):
        kernel = "TopKV3"
    shape = (*x.shape[:-1], k) if x.rank else ()
    outputs = [p.new(shape, x.dtype), p.new(shape, "int32")]
    p.launch(kernel, [x], outputs, declined=declined)
    return outputs


def topk(p: Planner, x: Value, k: int, dim: int, largest: bool, is_sorted: bool) -> tuple[Value, Value]:
    p.require_same_dtype(self=x, values_out=p.outs[0] or x)
    dtype, dim = x.dtype, p.dim(dim, x.rank)
    if not 0 <= k <= _length(x, dim):
        raise refusal(f"k is {k}, but must lie in [0, {_length(x, dim)}]")
    if p.rule("may_sort"):
        p.caveat("a large k, or short integer rows, may launch Sort in place of TopKV2")
    if dtype in p.listed("radix") and k > p.rule("radix_above"):
        p.caveat("very long rows may launch RadixTopK in place of TopKV2")
    x = l0.contiguous(p, x)
    x = _swap_last(p, x if _is_big_for_small_k(p, x, k) else _cast_to_compare(p, x), dim)
    values, indices = _launch_topk(p, x, k)
    if 0 < k < p.rule("small_k") and dim >= x.rank - 1:
        p.caveat("how many elements the first of the two top-k launches keeps is not known; k is shown")
        values, picks = _launch_topk(p, values, k)
        indices = p.launch_new("GatherElements", [indices, picks], picks.shape, "int32")
    _order_rows(p, x, [values, indices], descending=largest)
    values, indices = (_swap_last(p, each, dim) for each in (values, indices))
    return l0.cast(p, values, dtype), l0.cast(p, indices, "int64")


def unique(p: Planner, x: Value, is_sorted: bool, with_inverse: bool, with_counts: bool) -> list[Value]:
    p.require_same_dtype(self=x, value_out=p.outs[0] or x)
    x = l0.contiguous(p, x)
    values, inverse, counts = p.new([x.size], x.dtype), p.new(x.shape, "int64"), p.new([x.size], "int64")
    if x.size == 0:
        return [values, inverse if with_inverse else p.new([0], "int64"), counts]
    p.is_data_dependent = True
    if x.dtype in p.listed("by_sorting"):
        ordered, order = p.new([x.size], x.dtype), p.new([x.size], "int64")
        p.launch("Sort", [x.reshape([x.size])], [ordered, order])
        p.launch("UniqueConsecutive", [ordered], [values, *[counts] * with_counts])
        if with_inverse:
            steps = p.launch_new("AdjacentDifference", [ordered], [x.size], "int64")
            ranks = p.launch_new("Cumsum", [steps], [x.size], "int64")
            p.launch("ScatterElementsV2", [ranks, order], [inverse])
    else:
        p.launch("UniqueWithCountsAndSorting", [x], [values, *[inverse] * with_inverse, *[counts] * with_counts])
    p.compute("unique", [x], [values, inverse, counts], with_inverse=with_inverse, with_counts=with_counts)
    return [values, inverse, counts]


def histogram(p: Planner, x: Value, bins: int, given_low: Scalar, given_high: Scalar) -> Value:
    dtype, low, high = p.out_dtype(x.dtype), scalar_value(p, given_low, "min"), scalar_value(p, given_high, "max")
    if bins < 1:
        raise refusal(f"bins is {bins}, but must be at least 1")
    if low != high and not -math.inf < low < high < math.inf:
        raise refusal(f"min is {low} and max is {high}, but both must be finite and min may not exceed max")
    if kind(x.dtype) == INTEGER and is_floating(dtype):
        raise refusal(f"out is {dtype}, but must be an integer dtype, as self is {x.dtype}")
    x = l0.contiguous(p, x)
    finds_range = low == high and p.rule("finds_range")
    bounds = [p.launch_new(kernel, [x], (), x.dtype) for kernel in ("ReduceMin", "ReduceMax") if finds_range]
    counts = p.launch_new("HistogramV2", [x, *bounds], [bins], "int32")
    p.compute("histogram", [x], [counts], low=low, high=high)
    return l0.cast(p, counts, dtype)


def is_in(p: Planner, x: Value, wanted: Scalar, assume_unique: bool, invert: bool) -> Value:
    is_promoted = kind(x.dtype) == INTEGER and is_floating(wanted.dtype)
    dtype = promote(x.dtype, narrowed(p, wanted)) if is_promoted else x.dtype
    inputs = [l0.cast(p, l0.contiguous(p, x), dtype), p.constant(wanted, dtype)]
    return l0.pointwise(p, *(("NotEqual", "ne") if invert else ("Equal", "eq")), inputs, "bool")
