"""Matrix products, alone or added to a scaled tensor."""

from opdispatch.core import layouts
from opdispatch.core.dtypes import promote
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import formats, l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import cube
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.products import MatmulOptions


def _result_shape(rank: int | None, /, **operands: Value) -> Shape:
    """As torch.matmul. Both operands must have `rank`, if that is given."""
    for name, x in operands.items():
        has_wrong_rank = x.rank == 0 if rank is None else x.rank != rank
        if has_wrong_rank:
            raise refusal(f"{name} has the shape {list(x.shape)}, but must have rank {rank or '1 or more'}")
    (a_name, a), (b_name, b) = operands.items()
    inner = b.shape[-2] if b.rank > 1 else b.shape[0]
    if a.shape[-1] != inner:
        raise refusal(
            f"{a_name} {list(a.shape)} and {b_name} {list(b.shape)} cannot be multiplied: "
            f"their inner sizes are {a.shape[-1]} and {inner}"
        )
    batch = layouts.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    rows = a.shape[-2:-1]  # none for a vector
    columns = b.shape[-1:] if b.rank > 1 else ()
    return (*batch, *rows, *columns)


def _is_batch(x: Value) -> bool:
    return x.rank > 2


def _flipped(x: Value) -> Value:
    """The view with the last two dimensions swapped."""
    return x.permute(l0.swapped(x.rank, x.rank - 2, x.rank - 1))


def _contiguous_or_flipped(p: Planner[MatmulOptions], x: Value) -> Value:
    """Contiguous, which the kernel does without if only the last two dimensions are swapped."""
    return x if x.rank > 1 and _flipped(x).is_contiguous else l0.contiguous(p, x)


def _cast(p: Planner[MatmulOptions], x: Value, dtype: str) -> Value:
    """A Cast that leaves a flipped operand flipped."""
    return l0.cast(p, x, dtype) if x.is_contiguous else _flipped(l0.cast(p, _flipped(x), dtype))


def _note_other_routes(p: Planner[MatmulOptions], kernel: str, a: Value, b: Value) -> None:
    cube.note_empty(p, [a, b])
    if p.options.tuned_by_shape:
        p.caveat(f"some shapes launch {p.options.tuned_kernels[kernel]} in place of {kernel}")
        if a.dtype in p.options.tuned_format and not _is_batch(b):
            p.caveat(f"some {a.dtype} shapes add TransData round the kernel")
    if a.shape[-1] == 1:
        p.caveat(f"an inner size of 1 may launch Mul in place of {kernel}")
    if p.options.unbatches and set(b.shape[:-2]) == {1}:
        p.caveat(f"a second operand with a batch of 1 may launch {p.options.matrix_kernel} in place of {kernel}")


def _is_spared_private_format(p: Planner[MatmulOptions], a: Value, b: Value) -> bool:
    """For the operands as the caller gave them."""
    if a.dtype != b.dtype or a.dtype not in p.options.plain_if_aligned:
        return False
    if a.rank == 1 or b.rank == 1:
        return False
    return all(size % p.options.tile_side == 0 for size in (*a.shape[-2:], b.shape[-1]))


def _has_long_rows(p: Planner[MatmulOptions], a: Value, b: Value) -> bool:
    """Whether the first operand is flipped, and too wide to be read so, as for a vocabulary's weight gradient."""
    limit = p.options.longest_flipped_row
    if limit is None or a.dtype not in p.options.tuned_format or a.is_contiguous or _is_batch(b):
        return False
    return a.shape[-2] > limit


def _is_cleared(p: Planner[MatmulOptions], a: Value, b: Value, bias: Value | None) -> bool:
    if bias or b.rank != 2 or a.dtype not in p.options.cleared:
        return False
    return a.size * b.shape[-1] >= p.options.cleared_from


def _tiled(p: Planner[MatmulOptions], x: Value) -> Value:
    """A flipped operand is tiled as it is stored."""
    stored = x if x.is_contiguous else _flipped(x)
    return formats.trans_data(p, stored, formats.matrices(p, stored.shape, x.dtype))


def _launch(
    p: Planner[MatmulOptions], a: Value, b: Value, bias: Value | None, result: Value, in_private_format: bool
) -> None:
    if a.rank == b.rank == 1:
        p.launch("Dot", [a, b], [result])
        return
    kernel = p.options.batch_kernel if _is_batch(b) else p.options.matrix_kernel
    _note_other_routes(p, kernel, a, b)
    biases = [bias] if bias else []
    attributes = {"transpose_a": not a.is_contiguous, "transpose_b": not b.is_contiguous}
    if in_private_format or _has_long_rows(p, a, b):
        tiled = formats.matrices(p, result.shape, result.dtype)
        p.launch(kernel, [_tiled(p, a), _tiled(p, b), *biases], [tiled], attributes=attributes)
        formats.trans_data(p, tiled, result)
        return
    is_cleared = _is_cleared(p, a, b, bias)
    if is_cleared:
        p.caveat(f"tuning decides whether a MemSet precedes {kernel}; it did for most large {a.dtype} products")
    p.launch(kernel, [a, b, *biases], [result], attributes=attributes, is_cleared=is_cleared)


def _product(
    p: Planner[MatmulOptions], a: Value, b: Value, shape: Shape, dtype: str, bias: Value | None = None
) -> Value:
    """The product in the cube unit's dtype, with the copies and casts of its operands."""
    left = _contiguous_or_flipped(p, a) if _is_batch(a) == _is_batch(b) else l0.contiguous(p, a)
    # The two routes differ only in the order of their launches.
    if _is_batch(b):
        right = _contiguous_or_flipped(p, b)
        left = _cast(p, left, dtype)
    else:
        left = _cast(p, left, dtype)
        right = _contiguous_or_flipped(p, b)
    right = _cast(p, right, dtype)
    result = p.new(shape, dtype)
    in_private_format = p.options.private_format and not _is_spared_private_format(p, a, b)
    _launch(p, left, right, bias, result, in_private_format)

    sums = cube.accumulator(p, result)
    p.compute("matmul", [left, right], [sums])
    return cube.finish(p, sums, result, bias)


def _plain_product(
    p: Planner[MatmulOptions], a: Value, b: Value, cube_math_type: int | None, rank: int | None
) -> Value:
    shape = _result_shape(rank, self=a, mat2=b)
    dtype = cube.common_dtype(a, b)
    product = _product(p, a, b, shape, cube.compute_dtype(p, dtype, cube_math_type))
    return l0.cast(p, product, p.out_dtype(dtype))


def matmul(p: Planner[MatmulOptions], a: Value, b: Value, cube_math_type: int | None) -> Value:
    return _plain_product(p, a, b, cube_math_type, rank=None)


def mm(p: Planner[MatmulOptions], a: Value, b: Value, cube_math_type: int | None) -> Value:
    return _plain_product(p, a, b, cube_math_type, rank=2)


def batch_matmul(p: Planner[MatmulOptions], a: Value, b: Value, cube_math_type: int | None) -> Value:
    return _plain_product(p, a, b, cube_math_type, rank=3)


def _zero_or_one(value: complex) -> int | None:
    """The factors that have routes of their own. Any other gives None."""
    return int(value.real) if value in (0, 1) else None


def _scaled(p: Planner[MatmulOptions], x: Value, factor: Scalar) -> Value:
    if p.options.skips_scaling and p.guard(factor, _zero_or_one) == 1:
        return x
    return l0.pointwise(p, "Muls", "mul", [x, p.constant(factor, "float32")])


def _scaled_sum(
    p: Planner[MatmulOptions], x: Value, a: Value, b: Value, shape: Shape, dtype: str, beta: Scalar, alpha: Scalar
) -> Value:
    """beta * x + alpha * (a @ b), with the product in `dtype`."""
    known_beta = p.guard(beta, _zero_or_one)
    known_alpha = p.guard(alpha, _zero_or_one)
    if p.options.skips_scaling and (known_beta == 0 or known_alpha == 0):
        p.caveat("with alpha or beta 0 the chip takes a shorter route, whose launches are a guess")
        if known_beta == 0 and known_alpha == 0:
            return l0.filled(p, shape, 0, x.dtype)
        if known_alpha == 0:
            x = _scaled(p, l0.contiguous(p, x), beta)
            return x if x.shape == shape else l0.broadcast_to(p, x, shape)
    if known_beta == 0:
        return _scaled(p, _product(p, a, b, shape, dtype), alpha)
    x = _scaled(p, l0.contiguous(p, x), beta)
    is_row = x.shape in (shape[-1:], (1, shape[-1]))
    is_unscaled = known_beta == 1 and known_alpha == 1
    if is_row and is_unscaled and p.options.kernel_bias.issuperset([x.dtype, a.dtype, b.dtype]):
        p.caveat("self is shown as the kernel's bias, but a few calls launch Add for it")
        return _product(p, a, b, shape, dtype, bias=x)
    product = _product(p, a, b, shape, dtype)
    terms = [l0.cast(p, term, promote(x.dtype, dtype)) for term in (x, product)]
    if known_alpha == 1:
        return l0.pointwise(p, "Add", "add", terms)
    return l0.pointwise(p, "Axpy", "axpy", [*terms, p.constant(alpha, "float32")])


def _added_product(
    p: Planner[MatmulOptions],
    x: Value,
    a: Value,
    b: Value,
    shape: Shape,
    beta: Scalar,
    alpha: Scalar,
    cube_math_type: int | None,
) -> Value:
    if layouts.broadcast_shapes(x.shape, shape) != shape:
        raise refusal(f"self has the shape {list(x.shape)}, which does not broadcast to the product's, {list(shape)}")
    out_dtype = p.out_dtype(cube.common_dtype(x, a, b))
    p.require_castable(beta.dtype, out_dtype, "beta")
    p.require_castable(alpha.dtype, out_dtype, "alpha")
    if p.options.gemm:
        p.caveat("some calls launch one GemmV3 for the product and the sum")
    dtype = cube.compute_dtype(p, cube.common_dtype(a, b), cube_math_type)
    return l0.cast(p, _scaled_sum(p, x, a, b, shape, dtype, beta, alpha), out_dtype)


def addmm(
    p: Planner[MatmulOptions], x: Value, a: Value, b: Value, beta: Scalar, alpha: Scalar, cube_math_type: int | None
) -> Value:
    return _added_product(p, x, a, b, _result_shape(2, mat1=a, mat2=b), beta, alpha, cube_math_type)


def baddbmm(
    p: Planner[MatmulOptions], x: Value, a: Value, b: Value, beta: Scalar, alpha: Scalar, cube_math_type: int | None
) -> Value:
    return _added_product(p, x, a, b, _result_shape(3, batch1=a, batch2=b), beta, alpha, cube_math_type)
