"""Gather, and the look-ups of a model's input layer: embeddings, their gradient, and one-hot codes."""

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.indexing import (
    BEYOND_INT32,
    INDEX_DTYPES,
    at_least_1d,
    launch_index_sort,
    new_result,
    put_rows,
    take_rows,
)
from opdispatch.planning.l2.promotion import result_type
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.indexing import EmbeddingGradOptions, EmbeddingOptions, GatherOptions


def _gather_kernel(p: Planner[GatherOptions], x: Value, dim: int, index: Value) -> tuple[str, str | None]:
    """The kernel, and why it cannot take this call on AiCore."""
    options = p.options
    if p.on_aicore("GatherElementsV2", x.dtype):
        if dim < x.rank - 1:
            p.caveat("for some sizes GatherElementsV2 takes this dim as it is, with no Transposes")
        other_sizes_match = all(size == x.shape[axis] for axis, size in enumerate(index.shape) if axis != dim)
        if other_sizes_match:
            return "GatherElementsV2", None
    if x.dtype in options.may_cast_index and index.dtype == "int64":
        p.caveat("some large float16 gathers cast an int64 index to int32 first")
    if options.limits_size:
        if x.nbytes >= options.bytes_below or x.shape[dim] >= options.length_below:
            return "GatherElements", f"self is too large for GatherElements on AiCore on {p.arch.name}"
        if x.nbytes > options.large_bytes and index.size > options.large_index:
            p.caveat("at this size GatherElements goes to AiCpu unless the rows are short and aligned", "core")
    return "GatherElements", None


def _names_whole_rows(x: Value, dim: int, index: Value) -> bool:
    """Whether the index is a vector of row numbers, expanded to the width of a matrix."""
    if x.rank != 2 or dim != 0:
        return False
    width = x.shape[-1]
    return width > 1 and index.shape[-1] == width and index.strides[-1] == 0


def _launch_gather(p: Planner[GatherOptions], x: Value, dim: int, index: Value, result: Value) -> None:
    if _names_whole_rows(x, dim, index):
        x = l0.contiguous(p, x)
        rows = index.view(index.shape[:1], index.strides[:1])
        if p.options.slices_index:
            rows = p.launch_new("Slice", [index], rows.shape, index.dtype, hidden=True)
        p.launch("GatherV2", [x, rows], [result], attributes={"axis": dim})
        return
    if x.dtype not in p.options.strided:
        x, index = l0.contiguous(p, x), l0.contiguous(p, index)
    kernel, declined = _gather_kernel(p, x, dim, index)
    if kernel == "GatherElementsV2":
        index = l0.cast(p, index, "int32")
    last = x.rank - 1
    if dim == last or not p.options.last_dim_only:
        p.launch(kernel, [x, index], [result], declined=declined, attributes={"axis": dim})
        return
    order = l0.swapped(x.rank, dim, last)
    x, index = l0.launch_transpose(p, x, order), l0.launch_transpose(p, index, order)
    gathered = p.launch_new(kernel, [x, index], index.shape, x.dtype, declined=declined, attributes={"axis": last})
    p.launch("Transpose", [gathered.permute(order)], [result], hidden=True)


def gather(p: Planner[GatherOptions], x: Value, dim: int, index: Value) -> Value:
    dim = p.dim(dim, x.rank)
    result = p.new(index.shape, x.dtype)
    if index.size == 0:
        return result
    p.require("index", index.dtype)
    if max(x.rank, 1) != max(index.rank, 1):
        raise refusal(f"index has rank {index.rank}, but must have that of self, {x.rank}")
    x, index, target = at_least_1d(x), at_least_1d(index), at_least_1d(result)
    for axis, (size, limit) in enumerate(zip(index.shape, x.shape, strict=True)):
        if size > limit and axis != dim:
            raise refusal(f"index {list(index.shape)} exceeds self {list(x.shape)} in dimension {axis}")
    p.check_range("index", index, 0, x.shape[dim])
    if x.size:
        _launch_gather(p, x, dim, index, target)
    if x.rank == 1:  # one line, which only this routine shares between threads
        return take_rows(p, l0.around(l0.packed(p, x), 0), l0.packed(p, index), result)
    p.compute("gather", [index, x], [target], dim=dim)
    return result


def _embedding_kernel(p: Planner[EmbeddingOptions], weight: Value, indices: Value, result: Value) -> str:
    if weight.rank != 2 or weight.dtype not in p.options.own_kernel:
        return "GatherV2"
    if not (weight.is_contiguous and indices.is_contiguous):
        p.caveat("for some sizes and strides, Embedding reads a strided weight or indices with no copy")
    has_many_rows = indices.size >= p.options.many_rows
    has_long_rows = result.nbytes >= p.options.long_row_bytes * indices.size
    is_huge = max(weight.size, result.size) >= BEYOND_INT32
    if is_huge or (has_many_rows and has_long_rows):
        return "GatherV2"
    return "Embedding"


def embedding(p: Planner[EmbeddingOptions], weight: Value, indices: Value) -> Value:
    if weight.rank == 0:
        raise refusal("weight has rank 0, but must have rows")
    result = new_result(p, indices.shape + weight.shape[1:], weight.dtype)
    p.check_range("indices", indices, 0, weight.shape[0])
    kernel = _embedding_kernel(p, weight, indices, result)
    weight, indices = l0.contiguous(p, weight), l0.contiguous(p, indices)
    p.launch(kernel, [weight, indices], [result], attributes={"axis": 0})
    return take_rows(p, l0.around(weight, 0), indices, result)


def _launch_dense_grad(
    p: Planner[EmbeddingGradOptions], grad: Value, indices: Value, result: Value, padding_idx: int, by_frequency: bool
) -> None:
    options = p.options
    num_weights, width = result.shape
    is_v2 = p.on_aicore("EmbeddingDenseGradV2", grad.dtype) and max(indices.size, num_weights) < BEYOND_INT32
    indices = l0.contiguous(p, indices)
    if indices.dtype != "int64" or (is_v2 and options.v2_int32_indices):
        indices = l0.cast(p, indices, "int64" if indices.dtype in options.to_int64 else "int32")
    if options.v2_by_size:
        p.caveat("with few rows of grad, EmbeddingDenseGrad may run in place of Sort, ZerosLike and its V2")
    index_operands = [indices]
    is_large = width > options.v2_unsorted_width or num_weights > options.v2_unsorted_weights
    if is_v2 and is_large:
        index_operands = launch_index_sort(p, indices.reshape([indices.size]))
        if options.v2_zeros_like:
            p.launch("ZerosLike", [result], [result])
    kernel = "EmbeddingDenseGradV2" if is_v2 else "EmbeddingDenseGrad"
    attributes = {"padding_idx": padding_idx, "scale_grad_by_freq": by_frequency}
    p.launch(kernel, [grad, *index_operands], [result], attributes=attributes)


def _by_frequency(p: Planner, grad: Value, rows: Value, num_weights: int) -> Value:
    """Each row of grad, divided by how often its index occurs."""
    counts = l0.filled(p, [1, num_weights, 1], 0, "int64", is_launched=False)
    put_rows(p, counts, rows, p.constant(1, "int64"), "add")
    count_of_row = take_rows(p, counts, rows, p.new([rows.size, 1], "int64"))
    divisors = p.assign(p.new([rows.size, 1], "float32"), count_of_row)
    return p.map("div", [grad, divisors], p.new(grad.shape, "float32"))


def embedding_dense_backward(
    p: Planner[EmbeddingGradOptions],
    grad: Value,
    indices: Value,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
) -> Value:
    if num_weights < 0:
        raise refusal(f"num_weights is {num_weights}, but may not be negative")
    if grad.rank == 0 or grad.size != indices.size * grad.shape[-1]:
        raise refusal(f"grad has the shape {list(grad.shape)}, but needs a row for each of {indices.size} indices")
    width = grad.shape[-1]
    shape = (num_weights, width)
    dtype = grad.dtype
    if grad.size == 0 or num_weights == 0:
        zeros = p.new(shape, dtype)
        p.launch("ZerosLike", [zeros], [zeros])
        return p.map("copy", [p.constant(0, dtype)], zeros)

    rows = l0.packed(p, indices) if indices.dtype in INDEX_DTYPES else p.assign(p.new(indices.shape, "int64"), indices)
    p.check_range("indices", rows, 0, num_weights)
    if dtype in p.options.uncast_if_large and grad.size > p.options.large_grad and not scale_grad_by_freq:
        p.caveat("a very large grad is not cast to float32, nor the result back")
    kernel_dtype = dtype if dtype in p.options.uncast else "float32"
    grad = l0.cast(p, l0.contiguous(p, grad), kernel_dtype)

    # The sums are taken in float32 here, whatever the kernel's dtype.
    addends = grad.reshape([rows.size, width])
    if scale_grad_by_freq:
        addends = _by_frequency(p, addends, rows, num_weights)
    elif kernel_dtype != "float32":
        addends = p.assign(p.new(addends.shape, "float32"), addends)
    sums = l0.filled(p, shape, 0, "float32", is_launched=False)
    result = sums if kernel_dtype == "float32" else p.new(shape, dtype)
    _launch_dense_grad(p, grad, indices, result, padding_idx, scale_grad_by_freq)
    put_rows(p, l0.around(sums, 0), rows, addends, "add")
    if 0 <= padding_idx < num_weights:
        p.assign(sums.narrow(0, padding_idx, 1), p.constant(0, "float32"))
    if kernel_dtype == "float32":
        return l0.cast(p, sums, dtype)
    return p.assign(result, sums)


def _one_hot_dtype(p: Planner, on: Value | Scalar, off: Value | Scalar) -> str:
    """Check the two values. A tensor among them sets the result's dtype."""
    named = {"on_value": on, "off_value": off}
    tensors = {name: each for name, each in named.items() if isinstance(each, Value)}
    if not tensors:
        return p.out_dtype(result_type(on, off))
    for name, each in tensors.items():
        if each.size != 1:
            raise refusal(f"{name} has the shape {list(each.shape)}, but must have one element")
    p.require_same_dtype(**tensors)
    return on.dtype if isinstance(on, Value) else off.dtype


def _as_0d(p: Planner, value: Value | Scalar, dtype: str) -> Value:
    return p.constant(value, dtype) if isinstance(value, Scalar) else value.reshape([])


def one_hot(p: Planner, x: Value, num_classes: int, on: Value | Scalar, off: Value | Scalar, axis: int) -> Value:
    if num_classes < 0 or (num_classes == 0 and x.size == 0):
        raise refusal(f"num_classes is {num_classes}, but may be neither negative, nor 0 when self is empty")
    if not -1 <= axis <= x.rank:
        raise refusal(f"axis is {axis}, but must lie in [-1, {x.rank}]")
    dtype = _one_hot_dtype(p, on, off)
    if axis == -1:
        axis = x.rank
    result = new_result(p, [*x.shape[:axis], num_classes, *x.shape[axis:]], dtype)
    if result.size == 0:
        return result
    p.check_range("self", x, 0, num_classes)
    x = l0.contiguous(p, x)
    on, off = _as_0d(p, on, dtype), _as_0d(p, off, dtype)
    p.assign(result, off)
    table = l0.around(result, axis)
    outer, _, inner = table.shape
    index = x.reshape([outer, 1, inner])
    p.launch("OneHot", [x, on, off], [result], attributes={"axis": axis})
    p.compute("scatter", [index, on.expand(index.shape)], [table], dim=1, combine="replace")
    return result
