"""Reading and adding whole slices by index."""

from opdispatch import l0
from opdispatch.errors import refusal
from opdispatch.plan import Scalar, Value
from opdispatch.planner import Planner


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
    result = p.new(shape, x.dtype)
    p.launch("GatherV3", [x, index], [result])
    inputs = [x.reshape(x.shape or [1]), index.reshape([index.size])]
    p.compute("indexing.index_select", inputs, [result.reshape(shape or [1])], dim=dim)
    return result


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
    dtype, is_unscaled = x.dtype, p.test(alpha, lambda value: value == 1)
    x, source, index = l0.contiguous(p, x), l0.contiguous(p, source), l0.contiguous(p, index)
    if source.size == 0:
        return x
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
    spread = index.view(shape or [1], [int(axis == dim) for axis in range(len(shape) or 1)])
    target = result.reshape(x.shape or [1])
    p.compute("indexing.scatter", [spread, scaled.reshape(spread.shape)], [target], dim=dim, combine="add")
    return l0.cast(p, result, dtype)
