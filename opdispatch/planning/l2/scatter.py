"""Scatter: one step here, though the chip wraps its kernel in Transposes and index launches."""

import math

from opdispatch.core.dtypes import is_complex, rounded
from opdispatch.core.errors import NO_KERNEL, DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.indexing import at_least_1d, launch_index_sort, length_along
from opdispatch.planning.planner import Planner
from opdispatch.planning.routing import Route
from opdispatch.registry.options.indexing import ScatterOptions

MODES = {0: "replace", 1: "add", 2: "mul"}
UNDOCUMENTED_MODES = {3: "max", 4: "min", 5: "mean"}


def _mode(reduce: int) -> str:
    """What the argument `reduce` asks for. A number with no meaning replaces."""
    if reduce in UNDOCUMENTED_MODES:
        mode = UNDOCUMENTED_MODES[reduce]
        raise DispatchError(
            f"reduce {reduce} ({mode}) is undocumented, and has no kernel here; use 0, 1 or 2", NO_KERNEL
        )
    return MODES.get(reduce, "replace")


def _check_operands(p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value | Scalar) -> None:
    p.require("index", index.dtype)
    tensors = {"self": x, "index": index}
    if isinstance(src, Value):
        tensors["src"] = src
    elif is_complex(src.dtype) and not is_complex(x.dtype):
        raise refusal(f"value is complex, but self is {x.dtype}")
    lowest_rank = 1 if p.options.rank_0_is_1 else 0
    if len({max(each.rank, lowest_rank) for each in tensors.values()}) > 1:
        ranks = ", ".join(f"{name} has {each.rank}" for name, each in tensors.items())
        raise refusal(f"the tensors must share one rank, but {ranks}")
    for name, other in tensors.items():
        for axis in range(max(index.rank, 1)):
            may_exceed = name == "self" and axis == dim
            if length_along(index, axis) > length_along(other, axis) and not may_exceed:
                raise refusal(f"index {list(index.shape)} exceeds {name} {list(other.shape)} in dimension {axis}")
    p.check_range("index", index, 0, length_along(x, dim))


def _compute(p: Planner, x: Value, dim: int, index: Value, src: Value, mode: str, result: Value) -> Value:
    """The work. It reads index and src through any strides."""
    p.assign(result, x)
    index = at_least_1d(index)
    src_strides = src.strides if src.rank else [0] * index.rank
    src = src.view(index.shape, src_strides)
    p.compute("scatter", [index, src], [at_least_1d(result)], dim=dim, combine=mode)
    return result


def _why_v2_declines(p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value, mode: str) -> str | None:
    options = p.options
    where = f"on {p.arch.name}"
    dtypes_by_mode = {"replace": options.v2_replace, "add": options.v2_add, "mul": options.v2_mul}
    if x.dtype not in dtypes_by_mode[mode]:
        return f"ScatterElementsV2 does not take {x.dtype} in mode {mode} {where}"
    has_equal_middle = x.shape[1:-1] == index.shape[1:-1] == src.shape[1:-1]
    if options.v2_equal_middle and not has_equal_middle:
        return f"ScatterElementsV2 needs equal sizes in all but the first and last dimensions {where}"
    if not options.v2_row_limit:
        return None
    is_along_matrix_rows = x.rank == 2 and dim == 1
    if is_along_matrix_rows and x.shape[dim] < options.v2_row_limit and index.shape[0] >= options.v2_min_rows:
        return None
    return (
        f"ScatterElementsV2 needs the last axis of 2, shorter than {options.v2_row_limit}, "
        f"and {options.v2_min_rows} or more index rows {where}"
    )


def _v2_route(p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value, mode: str) -> Route:
    """ScatterElementsV2 or its fallback, for operands whose dim has been moved last where the chip does that."""
    route = p.route("ScatterElementsV2", x.dtype, [x, index, src], _why_v2_declines(p, x, dim, index, src, mode))
    if route.kernel == "ScatterElementsV2":
        return route
    fallback = _elements_route(p, x, index, src)
    return route if fallback.core == route.core else fallback


def _elements_route(p: Planner, x: Value, index: Value, src: Value) -> Route:
    declined = None if index.shape == src.shape else "ScatterElements needs an index no smaller than src for AiCore"
    route = p.route("ScatterElements", x.dtype, [x, index, src], declined)
    if route.core == "AiCore":
        p.caveat("large or badly aligned rows can send ScatterElements to AiCpu", "core")
    return route


def _row_kernel(p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value, mode: str) -> str | None:
    """The kernel for an index that names whole rows, as one expanded from a vector does."""
    options = p.options
    is_expanded = index.rank > 1 and index.strides[-1] == 0 and index.shape[-1] > 1
    if not is_expanded or x.dtype not in options.row_kernels or dim == x.rank - 1:
        return None
    if options.sorts_rows:
        varying_axes = [axis for axis in range(index.rank) if index.strides[axis] != 0 and index.shape[axis] > 1]
        is_within_limits = x.rank <= options.sorted_max_rank and index.shape[0] < options.sorted_rows_below
        return "ScatterAddWithSorted" if len(varying_axes) <= 1 and is_within_limits else None
    names_first_axis = dim == 0 and not any(index.strides[1:])
    covers_whole_rows = index.shape == src.shape and index.shape[1:] == x.shape[1:]
    if not (names_first_axis and covers_whole_rows):
        return None
    if mode == "replace":
        return "ScatterUpdate"
    if mode == "add" and x.rank == 2:
        return "ScatterAdd"
    return None


def _launch_sorted_rows(
    p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value, mode: str, result: Value
) -> None:
    kernel = "ScatterAddWithSorted"
    rows = index.view(index.shape[:-1], index.strides[:-1])
    if rows.rank > 1:
        rows = p.launch_new("Slice", [rows], rows.shape, index.dtype, hidden=True)
    rows = p.launch_new("LinearIndex", [rows], rows.shape, "int32")
    skips_sort = mode == "add" and x.dtype in p.options.adds_unsorted
    index_operands = [rows] if skips_sort else launch_index_sort(p, rows)
    _launch_self_copy(p, x, result)
    attributes = _attributes(dim, mode)
    if x.dtype not in p.options.sorted_in_int32:
        p.launch(kernel, [x, src, *index_operands], [result], attributes=attributes)
        return
    widened = [p.launch_new("Cast", [each], each.shape, "int32", hidden=True) for each in (x, src)]
    scattered = p.launch_new(kernel, [*widened, *index_operands], x.shape, "int32", attributes=attributes)
    p.launch("Cast", [scattered], [result], hidden=True)


def _launch_self_copy(p: Planner[ScatterOptions], x: Value, target: Value) -> None:
    if x.dtype in p.options.moves_self and not p.out_is_self:
        l0.tensor_move(p, x, target)


def _attributes(axis: int, mode: str) -> dict[str, int | str]:
    return {"axis": axis, "reduction": mode}


def _scatter_elements(
    p: Planner[ScatterOptions], x: Value, dim: int, given_index: Value, src: Value, given_src: Value, mode: str
) -> Value:
    """The general route. The launches read the contiguous x and src, and the work reads the given operands."""
    dtype = x.dtype
    index = l0.contiguous(p, given_index)
    last = x.rank - 1
    is_transposed = dim < last and dtype in p.options.transposes
    axis = last if is_transposed else dim
    order = l0.swapped(x.rank, dim, last) if is_transposed else list(range(x.rank))
    if is_transposed:
        route = _v2_route(p, x.permute(order), axis, index.permute(order), src.permute(order), mode)
    else:
        route = _v2_route(p, x, axis, index, src, mode)
    if route.core == "AiCpu" and mode != "replace" and dtype in p.options.aicpu_in_float32:
        x, src = l0.cast(p, x, "float32"), l0.cast(p, src, "float32")
        given_src = src

    result = p.new(x.shape, x.dtype)
    kernel_x = x
    scattered = result
    if is_transposed:
        kernel_x, index, src = (l0.launch_transpose(p, each, order) for each in (x, index, src))
        scattered = p.new(kernel_x.shape, x.dtype)
    if dtype in p.options.linear_index:
        index = p.launch_new("LinearIndex", [index], index.shape, "int32")
    _launch_self_copy(p, kernel_x, scattered)
    p.launch(route, [kernel_x, index, src], [scattered], attributes=_attributes(axis, mode))
    if is_transposed:
        p.launch("Transpose", [scattered.permute(order)], [result], hidden=True)
    _compute(p, x, dim, given_index, given_src, mode, result)
    return l0.cast(p, result, dtype)


def scatter(
    p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value | Scalar, reduce: int = 1
) -> Value:
    """ScatterAdd has no argument `reduce`, so the default adds."""
    dim = p.dim(dim, x.rank)
    mode = _mode(reduce)
    if isinstance(src, Value):
        p.require_same_dtype(self=x, src=src)
    if index.size == 0:
        return l0.contiguous(p, x)
    _check_operands(p, x, dim, index, src)
    if isinstance(src, Scalar):
        given_src = p.constant(src, x.dtype)
        src = l0.broadcast_to(p, given_src, index.shape) if x.rank else given_src
    else:
        given_src = src
    x, src = l0.contiguous(p, x), l0.contiguous(p, src)

    row_kernel = _row_kernel(p, x, dim, index, src, mode)
    if row_kernel is None:
        return _scatter_elements(p, x, dim, index, src, given_src, mode)
    result = p.new(x.shape, x.dtype)
    if p.options.sorts_rows:
        _launch_sorted_rows(p, x, dim, index, src, mode, result)
    else:
        rows = index.view(index.shape[:1], [1])
        p.launch(row_kernel, [x, rows, src], [result])
    return _compute(p, x, dim, index, given_src, mode, result)


def _changes_in_float32(value: complex) -> bool:
    is_nan = isinstance(value.real, float) and math.isnan(value.real)
    return not is_nan and rounded(value.real, "float32") != value.real


def scatter_aclop(
    p: Planner[ScatterOptions], x: Value, dim: int, index: Value, src: Value | Scalar, reduce: int
) -> Value:
    dim = p.dim(dim, x.rank)
    mode = _mode(reduce)
    dtype = x.dtype
    if index.size == 0:
        return l0.contiguous(p, x)
    _check_operands(p, x, dim, index, src)
    x = l0.cast(p, l0.contiguous(p, x), "float32" if dtype == "float16" else dtype)
    if isinstance(src, Scalar):
        passes_through_float32 = dtype in p.options.aclop_value_in_float32 and not p.op.is_inplace
        if passes_through_float32 and p.guard(src, _changes_in_float32):
            doubt = "the chip's out= form passes value through float32, which would change it; it is exact here"
            p.caveat(doubt, "values")
        src = l0.broadcast_to(p, p.constant(src, x.dtype), index.shape)
    src = l0.cast(p, l0.contiguous(p, src), x.dtype)
    index = l0.contiguous(p, index)
    result = p.new(x.shape, x.dtype)
    p.launch(_elements_route(p, x, index, src), [x, index, src], [result], attributes=_attributes(dim, mode))
    _compute(p, x, dim, index, src, mode, result)
    return l0.cast(p, result, dtype)
