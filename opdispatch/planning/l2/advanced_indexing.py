"""Index and IndexPutImpl, which read and write through a list of indices."""

import math
from collections.abc import Sequence

from opdispatch.core.errors import NO_KERNEL, refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.indexing import copy_of, new_result, put_rows, take_rows, unchanged
from opdispatch.planning.l2.selection import Selection, check_ranges, is_mask, row_numbers, select
from opdispatch.planning.planner import Planner
from opdispatch.planning.routing import Route
from opdispatch.registry.options.indexing import AdvancedIndexOptions, IndexOptions, IndexPutOptions

MILLION = 1_000_000


def _launch_index_check(p: Planner[AdvancedIndexOptions], indices: Sequence[Value]) -> None:
    integers = [index for index in indices if not is_mask(index)]
    share_a_dtype = len({index.dtype for index in integers}) == 1
    if p.options.index_check and share_a_dtype:
        p.launch("IndexCheck", integers, integers)  # it makes nothing, and passes them on


def _why_index_declines(p: Planner[IndexOptions], picked: Selection) -> str | None:
    if picked.has_mask or picked.has_unequal_shapes:
        return "Index needs integer indices of one shape for AiCore"
    skips_later_axis = not all(picked.is_given[picked.axes[0] :])
    if skips_later_axis and not p.options.any_layout:
        return f"Index cannot skip a dimension after an indexed one on AiCore on {p.arch.name}"
    limit = p.options.max_element_positions
    picks_single_elements = len(picked.axes) == len(picked.sizes)
    if limit and picks_single_elements and picked.position_count > limit:
        return f"Index takes at most {limit} single elements on AiCore on {p.arch.name}"
    return None


def _launch_index_transposed(
    p: Planner, route: Route, x: Value, indices: Sequence[Value], picked: Selection, result: Value
) -> None:
    """Move the indexed axes to the front, index there, and move the positions back."""
    skipped = [axis for axis in range(x.rank) if axis not in picked.axes]
    x = l0.launch_transpose(p, x, [*picked.axes, *skipped])
    start = picked.axes[0]
    stop = start + len(picked.positions)
    positions_first = [*range(start, stop), *range(start), *range(stop, result.rank)]
    moved = p.new(result.permute(positions_first).shape, x.dtype)
    p.launch(route, [x, *indices], [moved], attributes={"axes": tuple(range(len(picked.axes)))})
    moved_back = moved.permute([positions_first.index(axis) for axis in range(result.rank)])
    p.launch("Transpose", [moved_back], [result], hidden=True)


def _launch_index(p: Planner[IndexOptions], x: Value, picked: Selection, result: Value) -> None:
    route = p.route("Index", x.dtype, [x], _why_index_declines(p, picked))
    on_aicore = route.core == "AiCore"
    if not on_aicore and x.dtype in p.options.aicore_only:
        raise refusal(f"{route.reason}, and it has no AiCpu kernel for {x.dtype}", NO_KERNEL)
    indices = picked.indices
    reads_strided = on_aicore and p.options.any_layout and x.rank <= p.options.strided_rank and len(indices) > 1
    if not reads_strided:
        indices = [l0.contiguous(p, index) for index in indices]
        x = l0.contiguous(p, x)
    _launch_index_check(p, indices)
    has_short_inner_rows = picked.skips_leading and picked.row_length < p.options.transposes_below
    if on_aicore and has_short_inner_rows and not p.options.any_layout:
        _launch_index_transposed(p, route, x, indices, picked, result)
    else:
        p.launch(route, [x, *indices], [result], attributes={"axes": tuple(picked.axes)})


def _index_with_mask(p: Planner[IndexOptions], x: Value, picked: Selection) -> Value:
    # The bound is never empty, or the work that finds the true shape would be dropped.
    result = new_result(p, [max(size, 1) for size in picked.shape], x.dtype)
    if x.size:
        _launch_index(p, x, picked, result)
    p.is_data_dependent = True
    p.compute("index", [x, *picked.indices], [result], is_given=picked.is_given)
    return result


def index(p: Planner[IndexOptions], x: Value, indices: list[Value | None]) -> Value:
    picked = select(p, x, indices)
    if picked.has_mask:
        return _index_with_mask(p, x, picked)
    check_ranges(p, picked)
    result = new_result(p, picked.shape, x.dtype)
    if result.size == 0:
        return result
    numbers = row_numbers(p, picked)
    if x.size:
        _launch_index(p, x, picked, result)
    return take_rows(p, picked.table(l0.packed(p, x)), numbers, result)


def _why_put_declines(p: Planner[IndexPutOptions], x: Value, picked: Selection, values: Value, mode: str) -> str | None:
    options = p.options
    count = picked.position_count
    where = f"for AiCore on {p.arch.name}"
    if picked.has_mask or values.rank >= options.values_rank_below or count > options.max_positions:
        return (
            f"IndexPutV2 takes no mask, no values of rank {options.values_rank_below} "
            f"and at most {options.max_positions / MILLION:g} million positions"
        )
    if (picked.has_unequal_shapes or picked.has_gap) and not options.any_layout:
        return f"IndexPutV2 needs indices of one shape on neighbouring dimensions {where}"
    if picked.skips_leading and not options.skips_leading:
        return f"IndexPutV2 needs the first dimension to be indexed {where}"
    is_large = count > options.large_positions or math.prod(picked.shape) > options.large_slice * count
    large_dtypes = options.large_add if mode == "add" else options.large_replace
    if is_large and x.dtype not in large_dtypes:
        return (
            f"IndexPutV2 in mode {mode} needs at most {options.large_positions} positions "
            f"of {options.large_slice} elements of {x.dtype} {where}"
        )
    return None


def _put_caveats(p: Planner[IndexPutOptions], x: Value, picked: Selection, values: Value, accumulate: bool) -> None:
    """What sizes that are not known could change about a call that is shown on AiCore."""
    options = p.options
    has_many_positions = picked.position_count > options.large_positions
    has_many_axes = len(picked.axes) > options.size_limited_axes and not options.any_layout
    if x.dtype in options.size_limited or (has_many_axes and has_many_positions):
        p.caveat("further size limits can replace IndexPutV2 with IndexPut on AiCpu", "core")
    if accumulate and has_many_positions and x.dtype in options.may_sort_add and not picked.skips_leading:
        p.caveat("a large accumulating call launches LinearIndexV2, Sort and IndexPutWithSort, with no Casts")
    if accumulate and x.dtype in options.may_add_in_int32:
        p.caveat(f"for some shapes {x.dtype} is cast to int32 and back")
    if not options.any_layout:
        if picked.skips_leading:
            p.caveat("skipped leading dimensions can add Transposes round IndexPutV2")
        return
    if has_many_positions:
        p.caveat("some large calls sort the indices and launch IndexPutWithSortV2")
    has_strided_input = not all(each.is_contiguous for each in (x, values, *picked.indices))
    if has_strided_input and x.rank <= options.strided_rank:
        p.caveat("IndexPutV2 may take these strided tensors as they are, with no copy in or out")


def _check_values(picked: Selection, values: Value) -> None:
    """With a mask only the rank is known here, so the routine checks the sizes."""
    pairs = zip(reversed(values.shape), reversed(picked.shape), strict=False)
    sizes_fit = picked.has_mask or all(size in (1, full) for size, full in pairs)
    if values.rank > len(picked.shape) or not sizes_fit:
        raise refusal(f"values has the shape {list(values.shape)}, which does not broadcast to {list(picked.shape)}")


def _cast_to_accumulate(p: Planner[IndexPutOptions], x: Value, values: Value) -> tuple[Value, Value]:
    dtype = x.dtype
    if dtype in p.options.add_in_float32:
        x, values = l0.cast(p, x, "float32"), l0.cast(p, values, "float32")
    if dtype in p.options.add_in_int32:
        x, values = l0.cast(p, x, "int32"), l0.cast(p, values, "int32")
    return x, values


def _broadcast_if_needed(p: Planner, x: Value, shape: Shape) -> Value:
    return x if x.shape == shape else l0.broadcast_to(p, x, shape)


def index_put(
    p: Planner[IndexPutOptions], x: Value, indices: list[Value | None], values: Value, accumulate: bool, unsafe: bool
) -> Value:
    """`unsafe` changes nothing here: indices are always checked."""
    p.require_same_dtype(self_ref=x, values=values)
    picked = select(p, x, indices)
    if x.size == 0 or values.size == 0:
        return unchanged(p, x)
    _check_values(picked, values)
    if 0 in picked.shape:
        return unchanged(p, x)
    check_ranges(p, picked)
    dtype = x.dtype
    mode = "add" if accumulate else "replace"
    route = p.route("IndexPutV2", dtype, [x], _why_put_declines(p, x, picked, values, mode))
    if route.core == "AiCore":
        _put_caveats(p, x, picked, values, accumulate)

    x, values = l0.contiguous(p, x), l0.contiguous(p, values)
    tensors = [l0.contiguous(p, index) for index in picked.indices]
    _launch_index_check(p, tensors)
    if accumulate:
        x, values = _cast_to_accumulate(p, x, values)
    result = copy_of(p, x)
    numbers = None if picked.has_mask else row_numbers(p, picked)
    if route.core == "AiCore":
        operands = [_broadcast_if_needed(p, values, picked.shape)]
        operands += [_broadcast_if_needed(p, index, picked.positions) for index in tensors]
    else:
        operands = [values, *tensors]
    p.launch(route, [x, *operands], [result], attributes={"axes": tuple(picked.axes), "accumulate": accumulate})

    if numbers is None:
        p.compute("index_put", [values, *tensors], [result], is_given=picked.is_given, combine=mode)
    else:
        source = values.expand(picked.shape)
        if values.size > 1:
            source = l0.packed(p, source)
        put_rows(p, picked.table(result), numbers, source, mode)
    return l0.cast(p, result, dtype)
