"""Matrix products, alone or added to a scaled tensor."""

from opdispatch.core import layouts
from opdispatch.core.dtypes import HALVES, promote
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import cube
from opdispatch.planning.planner import Planner

BLOCK = 16  # the side of the cube unit's tiles


def _result_shape(rank: int | None, /, **operands: Value) -> Shape:
    """As torch.matmul. Both operands must have `rank`, if that is given."""
    for name, x in operands.items():
        if x.rank == 0 or rank not in (None, x.rank):
            raise refusal(f"{name} has the shape {list(x.shape)}, but must have rank {rank or '1 or more'}")
    (left, a), (right, b) = operands.items()
    inner = b.shape[-min(b.rank, 2)]
    if a.shape[-1] != inner:
        raise refusal(
            f"{left} {list(a.shape)} and {right} {list(b.shape)} cannot be multiplied: "
            f"their inner sizes are {a.shape[-1]} and {inner}"
        )
    columns = b.shape[-1:] if b.rank > 1 else ()
    return (*layouts.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns)


def _flipped(x: Value) -> Value:
    return x.permute(l0.swapped(x.rank, x.rank - 2, x.rank - 1))


def _contiguous_or_flipped(p: Planner, x: Value) -> Value:
    """Contiguous, which the kernel does without if only the last two dimensions are swapped."""
    return x if x.rank > 1 and _flipped(x).is_contiguous else l0.contiguous(p, x)


def _cast(p: Planner, x: Value, dtype: str) -> Value:
    return l0.cast(p, x, dtype) if x.is_contiguous else _flipped(l0.cast(p, _flipped(x), dtype))


def _for_blas(p: Planner, given: Value, taken: Value) -> Value:
    """An operand in float32: the caller's own view if BLAS can read that, else the copy that the kernel takes."""
    if given.dtype == taken.dtype == "float32" and given.rank > 1:
        (rows, columns), (row_step, column_step) = given.shape[-2:], given.strides[-2:]
        if (column_step == 1 and row_step >= columns) or (row_step == 1 and column_step >= rows):
            return given
    return cube.widen(p, taken)


def _note_other_routes(p: Planner, kernel: str, a: Value, b: Value) -> None:
    cube.note_empty(p, [a, b])
    if p.rule("tuned_by_shape"):
        p.caveat(f"some shapes launch {kernel.replace('V2', 'V3')} in place of {kernel}")
        if a.dtype in HALVES and b.rank < 3:
            p.caveat(f"some {a.dtype} shapes add TransData round the kernel")
    if a.shape[-1] == 1:
        p.caveat(f"an inner size of 1 may launch Mul in place of {kernel}")
    if p.rule("unbatches") and set(b.shape[:-2]) == {1}:
        p.caveat(f"a second operand with a batch of 1 may launch {p.rule('matrix_kernel')} in place of {kernel}")


def _launch(p: Planner, a: Value, b: Value, bias: Value | None, result: Value, was_float16: bool) -> None:
    if a.rank == b.rank == 1:
        p.launch("Dot", [a, b], [result])
        return
    kernel, biases = p.rule("batch_kernel" if b.rank > 2 else "matrix_kernel"), [bias] if bias else []
    _note_other_routes(p, kernel, a, b)
    is_aligned = min(a.rank, b.rank) > 1 and all(size % BLOCK == 0 for size in (*a.shape[-2:], b.shape[-1]))
    if p.rule("private_format") and not (was_float16 and is_aligned):
        tiled = p.launch_new(
            kernel, [cube.trans_data(p, a), cube.trans_data(p, b), *biases], result.shape, result.dtype
        )
        p.launch("TransData", [tiled], [result], hidden=True)
    else:
        p.launch(kernel, [a, b, *biases], [result])


def _product(p: Planner, a: Value, b: Value, shape: Shape, dtype: str, bias: Value | None = None) -> Value:
    """The product in the cube unit's dtype, with the copies and casts of its operands."""
    left = l0.contiguous(p, a) if (a.rank > 2) != (b.rank > 2) else _contiguous_or_flipped(p, a)
    if b.rank > 2:
        right = _contiguous_or_flipped(p, b)
        left = _cast(p, left, dtype)
    else:
        left = _cast(p, left, dtype)
        right = _contiguous_or_flipped(p, b)
    right = _cast(p, right, dtype)
    result = p.new(shape, dtype)
    _launch(p, left, right, bias, result, was_float16=a.dtype == b.dtype == "float16")

    target = sums = cube.accumulator(p, result)
    if a.rank > 2 >= b.rank and a.size:
        # One tall product is faster than a batch of short ones.
        rows = a.size // a.shape[-1]
        a = left = left.reshape([rows, a.shape[-1]])
        target = sums.reshape([rows, *b.shape[1:]])
    p.compute("matmul", [_for_blas(p, a, left), _for_blas(p, b, right)], [target])
    return cube.finish(p, sums, result, bias)


def _plain_product(p: Planner, a: Value, b: Value, cube_math_type: int | None, rank: int | None) -> Value:
    shape, dtype = _result_shape(rank, self=a, mat2=b), cube.common_dtype(a, b)
    return l0.cast(p, _product(p, a, b, shape, cube.compute_dtype(p, dtype, cube_math_type)), p.out_dtype(dtype))


def matmul(p: Planner, a: Value, b: Value, cube_math_type: int | None) -> Value:
    return _plain_product(p, a, b, cube_math_type, rank=None)


def mm(p: Planner, a: Value, b: Value, cube_math_type: int | None) -> Value:
    return _plain_product(p, a, b, cube_math_type, rank=2)


def batch_matmul(p: Planner, a: Value, b: Value, cube_math_type: int | None) -> Value:
    return _plain_product(p, a, b, cube_math_type, rank=3)


def _known_factor(p: Planner, factor: Scalar) -> int | None:
    """0 or 1, which have routes of their own, else None."""
    return p.guard(factor, lambda value: int(value.real) if value in (0, 1) else None)


def _scaled(p: Planner, x: Value, factor: Scalar) -> Value:
    if p.rule("skips_scaling") and _known_factor(p, factor) == 1:
        return x
    return l0.pointwise(p, "Muls", "mul", [x, p.constant(factor, "float32")])


def _scaled_sum(
    p: Planner, x: Value, a: Value, b: Value, shape: Shape, dtype: str, beta: Scalar, alpha: Scalar
) -> Value:
    """beta * x + alpha * (a @ b), with the product in `dtype`."""
    factors = known_beta, known_alpha = _known_factor(p, beta), _known_factor(p, alpha)
    if p.rule("skips_scaling") and 0 in factors:
        p.caveat("with alpha or beta 0 the chip takes a shorter route, whose launches are a guess")
        if factors == (0, 0):
            return l0.filled(p, shape, 0, x.dtype)
        if known_alpha == 0:
            x = _scaled(p, l0.contiguous(p, x), beta)
            return x if x.shape == shape else l0.broadcast_to(p, x, shape)
    if known_beta == 0:
        return _scaled(p, _product(p, a, b, shape, dtype), alpha)
    x = _scaled(p, l0.contiguous(p, x), beta)
    is_row = x.shape in (shape[-1:], (1, shape[-1]))
    if factors == (1, 1) and is_row and {x.dtype, a.dtype, b.dtype} <= p.listed("kernel_bias"):
        p.caveat("self is shown as the kernel's bias, but a few calls launch Add for it")
        return _product(p, a, b, shape, dtype, bias=x)
    terms = [l0.cast(p, term, promote(x.dtype, dtype)) for term in (x, _product(p, a, b, shape, dtype))]
    if known_alpha == 1:
        return l0.pointwise(p, "Add", "add", terms)
    return l0.pointwise(p, "Axpy", "axpy", [*terms, p.constant(alpha, "float32")])


def _added_product(
    p: Planner, x: Value, a: Value, b: Value, shape: Shape, beta: Scalar, alpha: Scalar, cube_math_type: int | None
) -> Value:
    if layouts.broadcast_shapes(x.shape, shape) != shape:
        raise refusal(f"self has the shape {list(x.shape)}, which does not broadcast to the product's, {list(shape)}")
    out_dtype = p.out_dtype(cube.common_dtype(x, a, b))
    p.require_castable(beta.dtype, out_dtype, "beta")
    p.require_castable(alpha.dtype, out_dtype, "alpha")
    if p.rule("gemm"):
        p.caveat("some calls launch one GemmV3 for the product and the sum")
    dtype = cube.compute_dtype(p, cube.common_dtype(a, b), cube_math_type)
    return l0.cast(p, _scaled_sum(p, x, a, b, shape, dtype, beta, alpha), out_dtype)


def addmm(p: Planner, x: Value, a: Value, b: Value, beta: Scalar, alpha: Scalar, cube_math_type: int | None) -> Value:
    return _added_product(p, x, a, b, _result_shape(2, mat1=a, mat2=b), beta, alpha, cube_math_type)


def baddbmm(p: Planner, x: Value, a: Value, b: Value, beta: Scalar, alpha: Scalar, cube_math_type: int | None) -> Value:
    return _added_product(p, x, a, b, _result_shape(3, batch1=a, batch2=b), beta, alpha, cube_math_type)
