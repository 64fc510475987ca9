"""Gather, and the look-ups of a model's input layer: embeddings, their gradient, and one-hot codes."""

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.indexing import INDEX_DTYPES, new_result, put_rows, sort_index, take_rows
from opdispatch.planning.l2.promotion import result_type
from opdispatch.planning.planner import Planner


def _gather_kernel(p: Planner, x: Value, dim: int, index: Value) -> tuple[str, str | None]:
    """The kernel, and why it cannot take this call on AiCore."""
    if p.on_aicore("GatherElementsV2", x.dtype):
        is_even = all(size == x.shape[axis] for axis, size in enumerate(index.shape) if axis != dim)
        if dim < x.rank - 1:
            p.caveat("for some sizes GatherElementsV2 takes this dim as it is, with no Transposes")
        if is_even:
            return "GatherElementsV2", None
    if x.dtype in p.listed("may_cast_index") and index.dtype == "int64":
        p.caveat("some large float16 gathers cast an int64 index to int32 first")
    if p.rule("limits_size") and (x.nbytes >= 1 << 31 or x.shape[dim] >= 1 << 30):
        return "GatherElements", f"self is too large for GatherElements on AiCore on {p.arch.name}"
    if p.rule("limits_size") and x.nbytes > 3_072_000 and index.size > 2000:
        p.caveat("at this size GatherElements goes to AiCpu unless the rows are short and aligned")
    return "GatherElements", None


def _launch_gather(p: Planner, x: Value, dim: int, index: Value, result: Value) -> None:
    if (x.rank, dim) == (2, 0) and index.strides[1] == 0 and index.shape[1] == x.shape[1] > 1:
        x, rows = l0.contiguous(p, x), index.view(index.shape[:1], index.strides[:1])
        if p.rule("slices_index"):
            rows = p.launch_new("Slice", [index], rows.shape, index.dtype, hidden=True)
        p.launch("GatherV2", [x, rows], [result])
        return
    if x.dtype not in p.listed("strided"):
        x, index = l0.contiguous(p, x), l0.contiguous(p, index)
    kernel, declined = _gather_kernel(p, x, dim, index)
    if kernel == "GatherElementsV2":
        index = l0.cast(p, index, "int32")
    if dim == x.rank - 1 or not p.rule("last_dim_only"):
        p.launch(kernel, [x, index], [result], declined=declined)
        return
    order = l0.swapped(x.rank, dim, x.rank - 1)
    x, index = l0.launch_transpose(p, x, order), l0.launch_transpose(p, index, order)
    gathered = p.launch_new(kernel, [x, index], index.shape, x.dtype, declined=declined)
    p.launch("Transpose", [gathered.permute(order)], [result], hidden=True)


def gather(p: Planner, x: Value, dim: int, index: Value) -> Value:
    dim, result = p.dim(dim, x.rank), p.new(index.shape, x.dtype)
    if index.size == 0:
        return result
    p.require("index", index.dtype)
    if (x.rank or 1) != (index.rank or 1):
        raise refusal(f"index has rank {index.rank}, but must have that of self, {x.rank}")
    x, index, out = (each if each.rank else each.reshape([1]) for each in (x, index, result))
    for axis, (size, limit) in enumerate(zip(index.shape, x.shape, strict=True)):
        if size > limit and axis != dim:
            raise refusal(f"index {list(index.shape)} exceeds self {list(x.shape)} in dimension {axis}")
    p.check_range("index", index, 0, x.shape[dim])
    if x.size:
        _launch_gather(p, x, dim, index, out)
    if x.rank == 1:  # one line, which only this routine shares between threads
        return take_rows(p, l0.around(l0.packed(p, x), 0), l0.packed(p, index), result)
    p.compute("gather", [index, x], [out], dim=dim)
    return result


def embedding(p: Planner, weight: Value, indices: Value) -> Value:
    if weight.rank == 0:
        raise refusal("weight has rank 0, but must have rows")
    result = new_result(p, indices.shape + weight.shape[1:], weight.dtype)
    p.check_range("indices", indices, 0, weight.shape[0])
    kernel = "GatherV2"
    if weight.rank == 2 and weight.dtype in p.listed("own_kernel"):
        has_long_rows = indices.size >= 32 and result.nbytes >= 2048 * indices.size
        if not has_long_rows and max(weight.size, result.size) < 1 << 31:
            kernel = "Embedding"
        if not (weight.is_contiguous and indices.is_contiguous):
            p.caveat("for some sizes and strides, Embedding reads a strided weight or indices with no copy")
    weight, indices = l0.contiguous(p, weight), l0.contiguous(p, indices)
    p.launch(kernel, [weight, indices], [result])
    return take_rows(p, l0.around(weight, 0), indices, result)


def _launch_dense_grad(p: Planner, grad: Value, indices: Value, result: Value) -> None:
    is_v2 = p.on_aicore("EmbeddingDenseGradV2", grad.dtype) and max(indices.size, result.shape[0]) < 1 << 31
    indices = l0.contiguous(p, indices)
    if indices.dtype != "int64" or (is_v2 and p.rule("v2_int32_indices")):
        indices = l0.cast(p, indices, "int64" if indices.dtype in p.listed("to_int64") else "int32")
    if p.rule("v2_by_size"):
        p.caveat("with few rows of grad, EmbeddingDenseGrad may run in place of Sort, ZerosLike and its V2")
    operands = [indices]
    if is_v2 and (result.shape[1] > p.rule("v2_unsorted_width", 0) or result.shape[0] > 1 << 24):
        operands = sort_index(p, indices.reshape([indices.size]))
        p.launch("ZerosLike", [result], [result])
    p.launch("EmbeddingDenseGradV2" if is_v2 else "EmbeddingDenseGrad", [grad, *operands], [result])


def _by_frequency(p: Planner, grad: Value, rows: Value, num_weights: int) -> Value:
    """Each row of grad, divided by how often its index occurs."""
    counts = p.assign(p.new([1, num_weights, 1], "int64"), p.constant(0, "int64"))
    put_rows(p, counts, rows, p.constant(1, "int64"), "add")
    each = p.assign(p.new([rows.size, 1], "float32"), take_rows(p, counts, rows, p.new([rows.size, 1], "int64")))
    return p.map("div", [grad, each], p.new(grad.shape, "float32"))


def embedding_dense_backward(
    p: Planner, grad: Value, indices: Value, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Value:
    if num_weights < 0:
        raise refusal(f"num_weights is {num_weights}, but may not be negative")
    if grad.rank == 0 or grad.size != indices.size * grad.shape[-1]:
        raise refusal(f"grad has the shape {list(grad.shape)}, but needs a row for each of {indices.size} indices")
    shape, dtype = (num_weights, grad.shape[-1]), grad.dtype
    if grad.size == 0 or num_weights == 0:
        zeros = p.new(shape, dtype)
        p.launch("ZerosLike", [zeros], [zeros])
        return p.map("copy", [p.constant(0, dtype)], zeros)
    rows = l0.packed(p, indices) if indices.dtype in INDEX_DTYPES else p.assign(p.new(indices.shape, "int64"), indices)
    p.check_range("indices", rows, 0, num_weights)
    if dtype in p.listed("uncast_if_large") and not scale_grad_by_freq and grad.size > 1 << 20:
        p.caveat("a very large grad is not cast to float32, nor the result back")
    grad = l0.cast(p, l0.contiguous(p, grad), dtype if dtype in p.listed("uncast") else "float32")
    addends = grad.reshape([rows.size, shape[1]])
    if scale_grad_by_freq:
        addends = _by_frequency(p, addends, rows, num_weights)
    elif grad.dtype != "float32":
        addends = p.assign(p.new(addends.shape, "float32"), addends)
    sums = p.assign(p.new(shape, "float32"), p.constant(0, "float32"))
    result = sums if grad.dtype == "float32" else p.new(shape, dtype)
    _launch_dense_grad(p, grad, indices, result)
    put_rows(p, l0.around(sums, 0), rows, addends, "add")
    if 0 <= padding_idx < num_weights:
        p.assign(sums.narrow(0, padding_idx, 1), p.constant(0, "float32"))
    return l0.cast(p, sums, dtype) if result is sums else p.assign(result, sums)


def one_hot(p: Planner, x: Value, num_classes: int, on: Value | Scalar, off: Value | Scalar, axis: int) -> Value:
    if num_classes < 0 or (num_classes == 0 and x.size == 0):
        raise refusal(f"num_classes is {num_classes}, but may be neither negative, nor 0 when self is empty")
    if not -1 <= axis <= x.rank:
        raise refusal(f"axis is {axis}, but must lie in [-1, {x.rank}]")
    tensors = {name: each for name, each in (("on_value", on), ("off_value", off)) if isinstance(each, Value)}
    for name, each in tensors.items():
        if each.size != 1:
            raise refusal(f"{name} has the shape {list(each.shape)}, but must have one element")
    if tensors:
        p.require_same_dtype(**tensors)
    dtype = next(iter(tensors.values())).dtype if tensors else p.out_dtype(result_type(on, off))
    axis %= x.rank + 1
    result = new_result(p, [*x.shape[:axis], num_classes, *x.shape[axis:]], dtype)
    if result.size == 0:
        return result
    p.check_range("self", x, 0, num_classes)
    x = l0.contiguous(p, x)
    on, off = (p.constant(each, dtype) if isinstance(each, Scalar) else each.reshape([]) for each in (on, off))
    table = l0.around(p.assign(result, off), axis)
    index = x.reshape([table.shape[0], 1, table.shape[2]])
    p.launch("OneHot", [x, on, off], [result])
    p.compute("scatter", [index, on.expand(index.shape)], [table], dim=1, combine="replace")
    return result
