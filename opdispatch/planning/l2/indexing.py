"""Reading, writing and adding whole slices by index."""

from collections.abc import Sequence

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.planning.routing import Route

INDEX_DTYPES = ("int32", "int64")


def new_result(p: Planner, shape: Sequence[int], dtype: str) -> Value:
    if len(shape) > MAX_RANK:
        raise refusal(f"the result would have rank {len(shape)}, but the most is {MAX_RANK}")
    return p.new(shape, dtype)


def take_rows(p: Planner, table: Value, index: Value, result: Value) -> Value:
    """The work of reading along the middle of a table's three axes. All are contiguous, and the index is checked."""
    rows = result.reshape([table.shape[0], index.size, table.shape[2]])
    p.compute("index_select", [table, index.reshape([index.size])], [rows], dim=1)
    return result


def put_rows(p: Planner, table: Value, index: Value, source: Value, combine: str) -> None:
    """The reverse of `take_rows`. The source is contiguous, or one repeated element."""
    shape = [table.shape[0], index.size, table.shape[2]]
    rows = source.reshape(shape) if any(source.strides) else source.view(shape, [0, 0, 0])
    p.compute("put_rows", [index.reshape([index.size]), rows], [table], combine=combine)


def unchanged(p: Planner, x: Value) -> Value:
    """The result of an update that has nothing to write, and so launches nothing."""
    p.returns_self = p.op.is_inplace
    return x if p.returns_self else p.assign(p.new(x.shape, x.dtype), x)


def _along(p: Planner, x: Value, dim: int, index: Value) -> tuple[int, tuple[int, ...]]:
    """Check a 1-D index into x. Returns the dimension, and the shape of the slices that it names."""
    dim = p.dim(dim, x.rank)
    if index.rank > 1 or (x.rank == 0 and index.size != 1):
        wanted = "rank 0 or 1" if x.rank else "one element, as self has rank 0"
        raise refusal(f"index has the shape {list(index.shape)}, but must have {wanted}")
    p.check_range("index", index, 0, x.shape[dim] if x.rank else 1)
    return dim, (*x.shape[:dim], index.size, *x.shape[dim + 1 :]) if x.rank else ()


def index_select(p: Planner, x: Value, dim: int, index: Value) -> Value:
    dim, shape = _along(p, x, dim, index)
    x, index = l0.contiguous(p, x), l0.contiguous(p, index)
    return take_rows(p, l0.around(x, dim), index, p.launch_new("GatherV3", [x, index], shape, x.dtype))


def select(p: Planner, x: Value, index: Value, dim: int) -> Value:
    return index_select(p, x, dim, index)


def sort_index(p: Planner, index: Value) -> list[Value]:
    """Record the Sort that comes before a kernel that wants its indices in order."""
    if index.size == 1:
        return [index]
    outputs = [p.new(index.shape, index.dtype), p.new(index.shape, "int32")]
    p.launch("Sort", [index], outputs, by=p.rule("sorts_indices_as", index.dtype))
    return outputs


def index_add(p: Planner, x: Value, given_dim: int, index: Value, source: Value, alpha: Scalar) -> Value:
    p.require_same_dtype(self=x, source=source)
    dim, shape = _along(p, x, given_dim, index)
    if source.shape != shape:
        raise refusal(f"source has the shape {list(source.shape)}, but self and index need {list(shape)}")
    dtype, is_unscaled = x.dtype, p.guard(alpha, lambda value: value == 1)
    if source.size == 0:
        return unchanged(p, x)
    x, source, index = l0.contiguous(p, x), l0.contiguous(p, source), l0.contiguous(p, index)
    kernel, indices = "InplaceIndexAdd", [index]
    if dtype in p.listed("scatter_add") and dim == 0 and is_unscaled:
        kernel = "InplaceScatterAdd"
    elif dtype in p.listed("sorted") and given_dim == 0:
        kernel, indices = "InplaceIndexAddWithSorted", sort_index(p, l0.cast(p, index, "int32"))
    elif dtype in p.listed("in_float32"):
        x, source = l0.cast(p, x, "float32"), l0.cast(p, source, "float32")
    result = p.assign(p.new(x.shape, x.dtype), x)
    scaled = source if is_unscaled else p.map("mul", [source, p.constant(alpha, x.dtype)], p.new(shape, x.dtype))
    p.launch(kernel, [x, *indices, source], [result])
    put_rows(p, l0.around(result, dim), index, scaled, "add")
    return l0.cast(p, result, dtype)


def index_copy(p: Planner, x: Value, dim: int, index: Value, source: Value) -> Value:
    p.require_same_dtype(self_ref=x, source=source)
    dim, shape = _along(p, x, dim, index)
    if (source.shape or (1,)) != (shape or (1,)):
        raise refusal(f"source has the shape {list(source.shape)}, but self_ref and index need {list(shape)}")
    if source.size == 0:
        return unchanged(p, x)
    is_moved = x.is_contiguous and not p.op.is_inplace
    x, index, source = l0.contiguous(p, x), l0.contiguous(p, index), l0.contiguous(p, source)
    result = p.assign(p.new(x.shape, x.dtype), x)
    if dim == 0:
        if is_moved:
            l0.tensor_move(p, x, result)
        p.launch("ScatterUpdate", [x, index, source], [result])
    elif x.dtype in p.listed("index_put"):
        reason = f"IndexCopy gives {x.dtype} to IndexPutV2 on {p.arch.name} when dim is not the first"
        p.launch(Route("IndexPutV2", "AiCore", reason), [x, source, index], [result])
    else:
        order = l0.swapped(x.rank, 0, dim)
        moved = [l0.launch_transpose(p, x, order), index, l0.launch_transpose(p, source, order)]
        updated = p.launch_new("ScatterUpdate", moved, moved[0].shape, x.dtype)
        p.launch("Transpose", [updated.permute(order)], [result], hidden=True)
    put_rows(p, l0.around(result, dim), index, source, "replace")
    return result
