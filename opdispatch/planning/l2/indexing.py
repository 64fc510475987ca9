"""Reading, writing and adding whole slices by index."""

from collections.abc import Sequence

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.planning.routing import Route
from opdispatch.registry.options.indexing import IndexAddOptions, IndexCopyOptions, SortedIndexOptions

INDEX_DTYPES = ("int32", "int64")
BEYOND_INT32 = 1 << 31  # the first count that an int32 cannot hold


def at_least_1d(x: Value) -> Value:
    return x if x.rank else x.reshape([1])


def length_along(x: Value, dim: int) -> int:
    """The size of a dimension. A 0-d tensor has one, of size 1."""
    return x.shape[dim] if x.rank else 1


def new_result(p: Planner, shape: Sequence[int], dtype: str) -> Value:
    """An intermediate whose rank may exceed that of every argument, and so needs a check."""
    if len(shape) > MAX_RANK:
        raise refusal(f"the result would have rank {len(shape)}, but the most is {MAX_RANK}")
    return p.new(shape, dtype)


def copy_of(p: Planner, x: Value) -> Value:
    """A copy for later work to update. It stands for no launch."""
    return p.assign(p.new(x.shape, x.dtype), x)


def take_rows(p: Planner, table: Value, index: Value, result: Value) -> Value:
    """The work of reading along the middle of a table's three axes. All are contiguous, and the index is checked."""
    outer, _, inner = table.shape
    rows = result.reshape([outer, index.size, inner])
    p.compute("index_select", [table, index.reshape([index.size])], [rows], dim=1)
    return result


def put_rows(p: Planner, table: Value, index: Value, source: Value, combine: str) -> None:
    """The reverse of `take_rows`. The source is contiguous, or one repeated element."""
    outer, _, inner = table.shape
    shape = [outer, index.size, inner]
    is_one_element = not any(source.strides)
    rows = source.view(shape, [0, 0, 0]) if is_one_element else source.reshape(shape)
    p.compute("put_rows", [index.reshape([index.size]), rows], [table], combine=combine)


def unchanged(p: Planner, x: Value) -> Value:
    """The result of an update that has nothing to write, and so launches nothing."""
    p.returns_self = p.op.is_inplace
    return x if p.returns_self else copy_of(p, x)


def launch_index_sort(p: Planner[SortedIndexOptions], index: Value) -> list[Value]:
    """Record the Sort that comes before a kernel that wants its indices in order. Returns that kernel's operands."""
    if index.size == 1:
        return [index]
    ordered = p.new(index.shape, index.dtype)
    origins = p.new(index.shape, "int32")
    p.launch("Sort", [index], [ordered, origins], by=p.options.sorts_indices_as)
    return [ordered, origins]


def _slices_shape(p: Planner, x: Value, dim: int, index: Value) -> Shape:
    """Check a 1-D index into x, and return the shape of the slices that it names."""
    if index.rank > 1 or (x.rank == 0 and index.size != 1):
        wanted = "rank 0 or 1" if x.rank else "one element, as self has rank 0"
        raise refusal(f"index has the shape {list(index.shape)}, but must have {wanted}")
    p.check_range("index", index, 0, length_along(x, dim))
    if x.rank == 0:
        return ()
    return (*x.shape[:dim], index.size, *x.shape[dim + 1 :])


def index_select(p: Planner, x: Value, dim: int, index: Value) -> Value:
    dim = p.dim(dim, x.rank)
    shape = _slices_shape(p, x, dim, index)
    x, index = l0.contiguous(p, x), l0.contiguous(p, index)
    result = p.launch_new("GatherV3", [x, index], shape, x.dtype, attributes={"axis": dim})
    return take_rows(p, l0.around(x, dim), index, result)


def select(p: Planner, x: Value, index: Value, dim: int) -> Value:
    """`index_select`, with its arguments in another order."""
    return index_select(p, x, dim, index)


def _is_one(value: complex) -> bool:
    return value == 1


def index_add(
    p: Planner[IndexAddOptions], x: Value, given_dim: int, index: Value, source: Value, alpha: Scalar
) -> Value:
    p.require_same_dtype(self=x, source=source)
    dim = p.dim(given_dim, x.rank)
    shape = _slices_shape(p, x, dim, index)
    if source.shape != shape:
        raise refusal(f"source has the shape {list(source.shape)}, but self and index need {list(shape)}")
    dtype = x.dtype
    is_unscaled = p.guard(alpha, _is_one)
    if source.size == 0:
        return unchanged(p, x)
    x, source, index = l0.contiguous(p, x), l0.contiguous(p, source), l0.contiguous(p, index)
    index_operands = [index]
    if dtype in p.options.scatter_add and dim == 0 and is_unscaled:
        kernel = "InplaceScatterAdd"
    elif dtype in p.options.sorted and given_dim == 0:
        kernel = "InplaceIndexAddWithSorted"
        index_operands = launch_index_sort(p, l0.cast(p, index, "int32"))
    else:
        kernel = "InplaceIndexAdd"
        if dtype in p.options.in_float32:
            x, source = l0.cast(p, x, "float32"), l0.cast(p, source, "float32")
    result = copy_of(p, x)
    addends = source
    if not is_unscaled:
        addends = p.map("mul", [source, p.constant(alpha, x.dtype)], p.new(shape, x.dtype))
    p.launch(kernel, [x, *index_operands, source], [result], attributes={"axis": dim})
    put_rows(p, l0.around(result, dim), index, addends, "add")
    return l0.cast(p, result, dtype)


def index_copy(p: Planner[IndexCopyOptions], x: Value, dim: int, index: Value, source: Value) -> Value:
    p.require_same_dtype(self_ref=x, source=source)
    dim = p.dim(dim, x.rank)
    shape = _slices_shape(p, x, dim, index)
    if at_least_1d(source).shape != (shape or (1,)):
        raise refusal(f"source has the shape {list(source.shape)}, but self_ref and index need {list(shape)}")
    if source.size == 0:
        return unchanged(p, x)
    needs_copy = x.is_contiguous and not p.op.is_inplace  # Contiguous copies a strided self anyway
    x, index, source = l0.contiguous(p, x), l0.contiguous(p, index), l0.contiguous(p, source)
    result = copy_of(p, x)
    if dim == 0:
        if needs_copy:
            l0.tensor_move(p, x, result)
        p.launch("ScatterUpdate", [x, index, source], [result])
    elif x.dtype in p.options.index_put:
        reason = f"IndexCopy gives {x.dtype} to IndexPutV2 on {p.arch.name} when dim is not the first"
        route = Route("IndexPutV2", "AiCore", reason)
        p.launch(route, [x, source, index], [result], attributes={"axes": (dim,), "accumulate": False})
    else:
        order = l0.swapped(x.rank, 0, dim)
        moved_x = l0.launch_transpose(p, x, order)
        moved_source = l0.launch_transpose(p, source, order)
        updated = p.launch_new("ScatterUpdate", [moved_x, index, moved_source], moved_x.shape, x.dtype)
        p.launch("Transpose", [updated.permute(order)], [result], hidden=True)
    put_rows(p, l0.around(result, dim), index, source, "replace")
    return result
