"""Ops that order, find or count elements."""

import math
from collections.abc import Sequence

from opdispatch.core.dtypes import INTEGER, is_floating, kind, promote
from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.indexing import length_along
from opdispatch.planning.l2.promotion import narrowed
from opdispatch.planning.l2.reductions import reduction, require_elements, scalar_value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.reductions import (
    HistogramOptions,
    IsInOptions,
    OrderingOptions,
    RowOrderingOptions,
    SearchOptions,
    SortOptions,
    TopkOptions,
    UniqueOptions,
)

ROUNDING_CASTS = {("float32", "float16"), ("bfloat16", "float16"), ("int64", "float32")}  # from, to


def _compared_dtype(options: OrderingOptions, dtype: str) -> str:
    if dtype in options.in_float16:
        return "float16"
    if dtype in options.in_float32:
        return "float32"
    if dtype in options.in_int64:
        return "int64"
    if dtype in options.in_uint8:
        return "uint8"
    return dtype


def _cast_to_compare(p: Planner[OrderingOptions], x: Value) -> Value:
    dtype = _compared_dtype(p.options, x.dtype)
    if (x.dtype, dtype) in ROUNDING_CASTS:
        p.narrowing(f"{x.dtype} is compared in {dtype}, and the values come back rounded to it")
    return l0.cast(p, x, dtype)


def _search(
    p: Planner[SearchOptions], x: Value, dim: int | None, keep_dims: bool, index_dtype: str, with_values: bool
) -> tuple[Value, Value]:
    """The extremes along a dimension, or of all elements, and their indices. The kernel may write only the indices."""
    dims = None if dim is None else (dim,)
    over = reduction(p, x, dims, keep_dims)
    require_elements(x, over)
    x = _cast_to_compare(p, l0.contiguous(p, x))
    if dim is None:
        x = x.reshape([x.size])
        axis = 0
    else:
        axis = p.dim(dim, x.rank)
    values = p.new(over.shape, x.dtype)
    indices = p.new(over.shape, "int32" if p.options.int32_indices else index_dtype)
    kernel_outputs = [indices, values] if with_values else [indices]
    p.launch(str(p.op.kernel), [x], kernel_outputs, attributes={"axis": axis, "keep_dims": keep_dims})
    block = l0.around(x, axis)
    outer, _, inner = block.shape
    outputs = [each.reshape([outer, 1, inner]) for each in (values, indices)]
    p.compute("find_extreme", [block], outputs, largest=p.options.largest)
    return values, l0.cast(p, indices, index_dtype)


def extreme_with_index(p: Planner[SearchOptions], x: Value, dim: int, keep_dims: bool) -> tuple[Value, Value]:
    p.require_same_dtype(self=x, out=p.outs[0] or x)
    values, indices = _search(p, x, dim, keep_dims, p.out_dtype("int64", position=1), with_values=True)
    return l0.cast(p, values, x.dtype), indices


def index_of_extreme(p: Planner[SearchOptions], x: Value, dim: int | None, keep_dims: bool) -> Value:
    dtype = p.out_dtype("int64")
    if x.rank == 0 and p.options.fills_scalar:
        p.dim(dim or 0, x.rank)  # refuses a dim out of range
        return l0.filled(p, (), 0, dtype)
    _, indices = _search(p, x, dim, keep_dims, dtype, with_values=False)
    return indices


def _swap_last(p: Planner[RowOrderingOptions], x: Value, dim: int) -> Value:
    """The Transpose that brings a dimension to the end, or back from there."""
    if dim >= x.rank - 1:
        return x
    if p.options.may_skip_transposes:
        p.caveat("for some shapes the kernel works along this dimension itself, with no Transpose")
    order = l0.swapped(x.rank, dim, x.rank - 1)
    return p.map("copy", [x.permute(order)], l0.launch_transpose(p, x, order))


def _row_length(x: Value) -> int:
    return length_along(x, -1)


def _order_rows(p: Planner, x: Value, outputs: Sequence[Value], descending: bool) -> None:
    """The work of sorting each row. Outputs with shorter rows keep the first elements."""
    row_count = math.prod(x.shape[:-1])
    rows = x.reshape([row_count, _row_length(x)])
    results = [each.reshape([row_count, _row_length(each)]) for each in outputs]
    p.compute("sort", [rows], results, descending=descending)


def _sort_rows(p: Planner[SortOptions], x: Value, descending: bool, stable: bool) -> tuple[Value, Value]:
    """Sort along the last dimension. Returns the values and their indices."""
    length = _row_length(x)
    declined = None
    if not p.options.shortest_row <= length <= p.options.longest_row:
        declined = f"Sort takes no rows of length {length} on AiCore on {p.arch.name}"
    elif stable and not descending and p.options.stable_ascending_on_aicpu:
        declined = f"a stable ascending Sort does not run on AiCore on {p.arch.name}"
    values = p.new(x.shape, x.dtype)
    indices = p.new(x.shape, "int32" if p.options.int32_indices else "int64")
    p.launch("Sort", [x], [values, indices], declined=declined, attributes={"descending": descending, "stable": stable})
    _order_rows(p, x, [values, indices], descending)
    return values, indices


def sort(p: Planner[SortOptions], x: Value, stable: bool, dim: int, descending: bool) -> tuple[Value, Value]:
    dtype = p.out_dtype(x.dtype)
    dim = p.dim(dim, x.rank)
    x = l0.contiguous(p, x)
    if length_along(x, dim) == 1:
        return l0.cast(p, x, dtype), l0.filled(p, x.shape, 0, "int64")
    rows = _swap_last(p, _cast_to_compare(p, x), dim)
    values, indices = _sort_rows(p, rows, descending, stable)
    values, indices = _swap_last(p, values, dim), _swap_last(p, indices, dim)
    return l0.cast(p, values, dtype), l0.cast(p, indices, "int64")


def argsort(p: Planner[SortOptions], x: Value, dim: int, descending: bool) -> Value:
    dim = p.dim(dim, x.rank)
    if length_along(x, dim) == 1 and x.dtype in p.options.no_single_elements:
        raise refusal(f"self is {x.dtype}, which cannot be sorted along a dimension of length 1")
    rows = _swap_last(p, l0.contiguous(p, x), dim)
    _, indices = _sort_rows(p, rows, descending, stable=False)
    return l0.cast(p, _swap_last(p, indices, dim), "int64")


def _is_too_big_for_small_k(p: Planner[TopkOptions], x: Value, k: int) -> bool:
    return k < p.options.small_k and x.size > p.options.small_k_elements


def _topk_kernel(p: Planner[TopkOptions], x: Value, k: int) -> tuple[str, str | None]:
    """The kernel, and why it cannot take this call on AiCore."""
    options = p.options
    if _is_too_big_for_small_k(p, x, k):
        return "TopKV2", f"{x.size} elements are too many for k of {k} on AiCore on {p.arch.name}"
    if x.dtype in options.short_rows_on_aicpu and _row_length(x) < options.short_row:
        if options.short_rows_above < x.size < options.short_rows_below:
            return "TopKV2", f"{x.size} elements of {x.dtype} in rows this short do not run on AiCore on {p.arch.name}"
        return "TopKV2", None
    if x.dtype in options.topk_v3 and k < options.topk_v3_below:
        return "TopKV3", None
    return "TopKV2", None


def _launch_topk(p: Planner[TopkOptions], x: Value, k: int, largest: bool, is_sorted: bool) -> tuple[Value, Value]:
    kernel, declined = _topk_kernel(p, x, k)
    shape = (*x.shape[:-1], k) if x.rank else ()
    values = p.new(shape, x.dtype)
    sorts_many = is_sorted and k > p.options.int64_sorted_k
    indices = p.new(shape, "int64" if p.options.int64_indices and not sorts_many else "int32")
    attributes = {"k": k, "largest": largest, "sorted": is_sorted}
    p.launch(kernel, [x], [values, indices], declined=declined, attributes=attributes)
    return values, indices


def topk(p: Planner[TopkOptions], x: Value, k: int, dim: int, largest: bool, is_sorted: bool) -> tuple[Value, Value]:
    p.require_same_dtype(self=x, values_out=p.outs[0] or x)
    dtype = x.dtype
    dim = p.dim(dim, x.rank)
    length = length_along(x, dim)
    if not 0 <= k <= length:
        raise refusal(f"k is {k}, but must lie in [0, {length}]")
    if p.options.may_sort:
        p.caveat("a large k, or short integer rows, may launch Sort in place of TopKV2")
    if dtype in p.options.radix and k > p.options.radix_above:
        p.caveat("very long rows may launch RadixTopK in place of TopKV2")
    x = l0.contiguous(p, x)
    if not _is_too_big_for_small_k(p, x, k):
        x = _cast_to_compare(p, x)
    rows = _swap_last(p, x, dim)
    values, indices = _launch_topk(p, rows, k, largest, is_sorted)
    is_last_dim = dim >= x.rank - 1
    if is_last_dim and 0 < k < p.options.small_k:
        p.caveat("how many elements the first of the two top-k launches keeps is not known; k is shown")
        values, picks = _launch_topk(p, values, k, largest, is_sorted)
        indices = p.launch_new("GatherElements", [indices, picks], picks.shape, indices.dtype, attributes={"axis": dim})
    _order_rows(p, rows, [values, indices], descending=largest)
    values, indices = _swap_last(p, values, dim), _swap_last(p, indices, dim)
    return l0.cast(p, values, dtype), l0.cast(p, indices, "int64")


def _launch_unique(
    p: Planner[UniqueOptions], x: Value, values: Value, inverse: Value | None, counts: Value | None
) -> None:
    """An output that was not asked for is None."""
    if x.dtype not in p.options.by_sorting:
        outputs = [each for each in (values, inverse, counts) if each is not None]
        p.launch("UniqueWithCountsAndSorting", [x], outputs)
        return
    ordered = p.new([x.size], x.dtype)
    origins = p.new([x.size], "int64")
    p.launch("Sort", [x.reshape([x.size])], [ordered, origins])
    p.launch("UniqueConsecutive", [ordered], [values] if counts is None else [values, counts])
    if inverse is not None:
        steps = p.launch_new("AdjacentDifference", [ordered], [x.size], "int64")
        ranks = p.launch_new("Cumsum", [steps], [x.size], "int64", attributes={"axis": 0})
        p.launch("ScatterElementsV2", [ranks, origins], [inverse], attributes={"axis": 0, "reduction": "replace"})


def unique(p: Planner[UniqueOptions], x: Value, is_sorted: bool, with_inverse: bool, with_counts: bool) -> list[Value]:
    p.require_same_dtype(self=x, value_out=p.outs[0] or x)
    x = l0.contiguous(p, x)
    values = p.new([x.size], x.dtype)
    inverse = p.new(x.shape, "int64")
    counts = p.new([x.size], "int64")
    if x.size == 0:
        return [values, inverse if with_inverse else p.new([0], "int64"), counts]
    p.is_data_dependent = True
    _launch_unique(p, x, values, inverse if with_inverse else None, counts if with_counts else None)
    p.compute("unique", [x], [values, inverse, counts], with_inverse=with_inverse, with_counts=with_counts)
    return [values, inverse, counts]


def histogram(p: Planner[HistogramOptions], x: Value, bins: int, given_low: Scalar, given_high: Scalar) -> Value:
    """Equal bounds stand for the range of the data."""
    dtype = p.out_dtype(x.dtype)
    low = scalar_value(p, given_low, "min")
    high = scalar_value(p, given_high, "max")
    if bins < 1:
        raise refusal(f"bins is {bins}, but must be at least 1")
    is_finite_range = math.isfinite(low) and math.isfinite(high) and low < high
    if low != high and not is_finite_range:
        raise refusal(f"min is {low} and max is {high}, but both must be finite and min may not exceed max")
    if kind(x.dtype) == INTEGER and is_floating(dtype):
        raise refusal(f"out is {dtype}, but must be an integer dtype, as self is {x.dtype}")
    x = l0.contiguous(p, x)
    bounds = []
    if low == high and p.options.finds_range:
        bounds = [p.launch_new(kernel, [x], (), x.dtype) for kernel in ("ReduceMin", "ReduceMax")]
    counts = p.launch_new("HistogramV2", [x, *bounds], [bins], "int32")
    p.compute("histogram", [x], [counts], low=low, high=high)
    return l0.cast(p, counts, dtype)


def is_in(p: Planner[IsInOptions], x: Value, wanted: Scalar, assume_unique: bool, invert: bool) -> Value:
    is_promoted = kind(x.dtype) == INTEGER and is_floating(wanted.dtype)
    dtype = promote(x.dtype, narrowed(p, wanted)) if is_promoted else x.dtype
    inputs = [l0.cast(p, l0.contiguous(p, x), dtype), p.constant(wanted, dtype)]
    if invert:
        return l0.pointwise(p, "NotEqual", "ne", inputs, "bool")
    return l0.pointwise(p, "Equal", "eq", inputs, "bool")
