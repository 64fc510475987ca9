"""Scatter: one step here, though the chip wraps its kernel in Transposes and index launches."""

from opdispatch.core.dtypes import is_complex, rounded
from opdispatch.core.errors import NO_KERNEL, DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.indexing import sort_index
from opdispatch.planning.planner import Planner
from opdispatch.planning.routing import Route

MODES = ("replace", "add", "mul", "max", "min", "mean")


def _mode(reduce: int) -> str:
    mode = MODES[reduce] if 0 <= reduce < len(MODES) else "replace"
    if mode not in MODES[:3]:
        raise DispatchError(
            f"reduce {reduce} ({mode}) is undocumented, and has no kernel here; use 0, 1 or 2", NO_KERNEL
        )
    return mode


def _check(p: Planner, x: Value, dim: int, index: Value, src: Value | Scalar) -> None:
    p.require("index", index.dtype)
    if isinstance(src, Scalar) and is_complex(src.dtype) and not is_complex(x.dtype):
        raise refusal(f"value is complex, but self is {x.dtype}")
    tensors = {"self": x, "index": index} | ({"src": src} if isinstance(src, Value) else {})
    lowest = 1 if p.rule("rank_0_is_1") else 0
    if len({max(each.rank, lowest) for each in tensors.values()}) > 1:
        ranks = ", ".join(f"{name} has {each.rank}" for name, each in tensors.items())
        raise refusal(f"the tensors must share one rank, but {ranks}")
    for name, other in tensors.items():
        for axis, (size, limit) in enumerate(zip(index.shape or [1], other.shape or [1], strict=True)):
            if size > limit and (name, axis) != ("self", dim):
                raise refusal(f"index {list(index.shape)} exceeds {name} {list(other.shape)} in dimension {axis}")
    p.check_range("index", index, 0, x.shape[dim] if x.rank else 1)


def _run(p: Planner, x: Value, dim: int, index: Value, src: Value, mode: str, result: Value) -> Value:
    """The work. It reads index and src through any strides."""
    p.assign(result, x)
    index = index if index.rank else index.reshape([1])
    src = src.view(index.shape, src.strides if src.rank else [0] * index.rank)
    p.compute("scatter", [index, src], [result.reshape(x.shape or [1])], dim=dim, combine=mode)
    return result


def _route(p: Planner, x: Value, dim: int, index: Value, src: Value, mode: str) -> Route:
    """ScatterElementsV2 or its fallback, for operands whose dim has been moved last where the chip does that."""
    on = f"on {p.arch.name}"
    declined = None
    if x.dtype not in p.listed(f"v2_{mode}"):
        declined = f"ScatterElementsV2 does not take {x.dtype} in mode {mode} {on}"
    elif p.rule("v2_equal_middle") and not x.shape[1:-1] == index.shape[1:-1] == src.shape[1:-1]:
        declined = f"ScatterElementsV2 needs equal sizes in all but the first and last dimensions {on}"
    elif (limit := p.rule("v2_row_limit")) and not (
        x.rank == 2 and dim == 1 and x.shape[1] < limit and index.shape[0] >= 3
    ):
        declined = f"ScatterElementsV2 needs the last axis of 2, shorter than {limit}, and 3 or more index rows {on}"
    route = p.route("ScatterElementsV2", x.dtype, [x, index, src], declined)
    if route.kernel == "ScatterElementsV2":
        return route
    fallback = _elements_route(p, x, index, src)
    return route if fallback.core == route.core else fallback


def _elements_route(p: Planner, x: Value, index: Value, src: Value) -> Route:
    declined = None if index.shape == src.shape else "ScatterElements needs an index no smaller than src for AiCore"
    route = p.route("ScatterElements", x.dtype, [x, index, src], declined)
    if route.core == "AiCore":
        p.caveat("large or badly aligned rows can send ScatterElements to AiCpu")
    return route


def _row_kernel(p: Planner, x: Value, dim: int, index: Value, src: Value, mode: str) -> str | None:
    """The kernel for an index that names whole rows, as one expanded from a vector does."""
    is_expanded = index.rank > 1 and index.strides[-1] == 0 and index.shape[-1] > 1
    if not is_expanded or x.dtype not in p.listed("row_kernels") or dim == x.rank - 1:
        return None
    if p.rule("sorts_rows"):
        is_vector = sum(stride != 0 and size > 1 for size, stride in zip(index.shape, index.strides, strict=True)) <= 1
        return "ScatterAddWithSorted" if x.rank <= 3 and is_vector and index.shape[0] < 1 << 24 else None
    if dim != 0 or any(index.strides[1:]) or index.shape != src.shape or index.shape[1:] != x.shape[1:]:
        return None
    return "ScatterUpdate" if mode == "replace" else "ScatterAdd" if (mode, x.rank) == ("add", 2) else None


def _launch_rows(p: Planner, kernel: str, x: Value, index: Value, src: Value, mode: str, result: Value) -> None:
    rows = [
        index.view(index.shape[:-1], index.strides[:-1]) if p.rule("sorts_rows") else index.view(index.shape[:1], [1])
    ]
    if kernel != "ScatterAddWithSorted":
        p.launch(kernel, [x, *rows, src], [result])
        return
    if x.rank == 3:
        rows = [p.launch_new("Slice", rows, rows[0].shape, index.dtype, hidden=True)]
    rows = [p.launch_new("LinearIndex", rows, rows[0].shape, "int32")]
    if not (mode == "add" and "int" in x.dtype):
        rows = sort_index(p, rows[0])
    _move_self(p, x, result)
    if x.dtype != "uint8":
        p.launch(kernel, [x, src, *rows], [result])
        return
    wide = [p.launch_new("Cast", [each], each.shape, "int32", hidden=True) for each in (x, src)]
    p.launch("Cast", [p.launch_new(kernel, [*wide, *rows], x.shape, "int32")], [result], hidden=True)


def _move_self(p: Planner, x: Value, target: Value) -> None:
    if x.dtype in p.listed("moves_self") and not p.out_is_self:
        l0.tensor_move(p, x, target)


def scatter(p: Planner, x: Value, dim: int, index: Value, src: Value | Scalar, reduce: int = 1) -> Value:
    dim, mode, dtype = p.dim(dim, x.rank), _mode(reduce), x.dtype
    if isinstance(src, Value):
        p.require_same_dtype(self=x, src=src)
    if index.size == 0:
        return l0.contiguous(p, x)
    _check(p, x, dim, index, src)
    given_index, given_src = index, p.constant(src, dtype) if isinstance(src, Scalar) else src
    src = l0.broadcast_to(p, given_src, index.shape) if isinstance(src, Scalar) and x.rank else given_src
    x, src = l0.contiguous(p, x), l0.contiguous(p, src)
    if kernel := _row_kernel(p, x, dim, index, src, mode):
        result = p.new(x.shape, dtype)
        _launch_rows(p, kernel, x, index, src, mode, result)
        return _run(p, x, dim, index, given_src, mode, result)

    index = l0.contiguous(p, index)
    is_moved = dim < x.rank - 1 and dtype in p.listed("transposes")
    order = l0.swapped(x.rank, dim, x.rank - 1)
    operands = [each.permute(order) if is_moved else each for each in (x, index, src)]
    route = _route(p, operands[0], x.rank - 1 if is_moved else dim, operands[1], operands[2], mode)
    if route.core == "AiCpu" and mode != "replace" and dtype in p.listed("aicpu_in_float32"):
        x, src = l0.cast(p, x, "float32"), l0.cast(p, src, "float32")
        given_src = src
    result = p.new(x.shape, x.dtype)
    operands = [l0.launch_transpose(p, each, order) if is_moved else each for each in (x, index, src)]
    scattered = p.new(operands[0].shape, x.dtype) if is_moved else result
    if dtype in p.listed("linear_index"):
        operands[1] = p.launch_new("LinearIndex", [operands[1]], operands[1].shape, "int32")
    _move_self(p, operands[0], scattered)
    p.launch(route, operands, [scattered])
    if is_moved:
        p.launch("Transpose", [scattered.permute(order)], [result], hidden=True)
    return l0.cast(p, _run(p, x, dim, given_index, given_src, mode, result), dtype)


def scatter_aclop(p: Planner, x: Value, dim: int, index: Value, src: Value | Scalar, reduce: int) -> Value:
    dim, mode, dtype = p.dim(dim, x.rank), _mode(reduce), x.dtype
    if index.size == 0:
        return l0.contiguous(p, x)
    _check(p, x, dim, index, src)
    x = l0.cast(p, l0.contiguous(p, x), "float32" if dtype == "float16" else dtype)
    if isinstance(src, Scalar):
        is_exposed = dtype in ("int32", "int64", "float64", "complex128") and not p.op.is_inplace
        if is_exposed and p.guard(src, lambda value: rounded(value.real, "float32") != value.real == value.real):
            p.caveat("the chip's out= form passes value through float32, which would change it; it is exact here")
        src = l0.broadcast_to(p, p.constant(src, x.dtype), index.shape)
    src, index = l0.cast(p, l0.contiguous(p, src), x.dtype), l0.contiguous(p, index)
    result = p.new(x.shape, x.dtype)
    p.launch(_elements_route(p, x, index, src), [x, index, src], [result])
    return l0.cast(p, _run(p, x, dim, index, src, mode, result), dtype)
