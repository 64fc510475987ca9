"""Products and sums, whose routes depend on the chip, the scalar and alpha."""

from collections.abc import Sequence

from opdispatch.core import layouts
from opdispatch.core.dtypes import BOOL, INTEGER, is_complex, kind, promote, widened
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.promotion import as_tensors, by_policy, exact_for, is_mixed_pair, result_type, with_scalar
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.arithmetic import AddOptions, MulOptions

_SCALED = {"add": "axpy", "sub": "sub_scaled"}


def ready(p: Planner, operands: Sequence[Value | Scalar], dtype: str | None, strided: bool = False) -> list[Value]:
    """Operands as a kernel takes them: contiguous unless `strided`, then cast unless `dtype` is None."""
    tensors = [x for x in operands if isinstance(x, Value)]
    layouts.broadcast_shapes(*(x.shape for x in tensors))
    packed = [x if strided or isinstance(x, Scalar) else l0.contiguous(p, x) for x in operands]
    return [
        p.constant(x, dtype or x.dtype) if isinstance(x, Scalar) else l0.cast(p, x, dtype or x.dtype) for x in packed
    ]


def _mul_reads_strided(p: Planner[MulOptions], tensors: Sequence[Value], dtype: str) -> bool:
    limit = p.options.strided_rank
    return bool(limit) and p.on_aicore("Mul", dtype) and all(x.dtype == dtype and x.rank <= limit for x in tensors)


def mul(p: Planner[MulOptions], first: Value | Scalar, second: Value | Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(first, second))
    x, y = as_tensors(p, first, second)
    dtype = promote(x.dtype, y.dtype)
    if p.options.checks_cast:
        p.require_castable(dtype, out_dtype)
    is_mixed = is_mixed_pair(x, y) and p.options.mixed_inputs
    strided = (is_mixed and p.options.strided_rank > 0) or _mul_reads_strided(p, [x, y], dtype)
    shape = layouts.broadcast_shapes(x.shape, y.shape)
    if strided and any(not each.is_contiguous and each.shape != shape for each in (x, y)):
        p.caveat("an input that is widely strided and broadcast many times over gets Contiguous after all")
    inputs = ready(p, [x, y], None if is_mixed else dtype, strided)
    return l0.cast(p, l0.pointwise(p, "Mul", "mul", inputs, dtype, by=dtype), out_dtype)


def muls(p: Planner[MulOptions], x: Value, scalar: Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(x, scalar))
    dtype = with_scalar(p, x.dtype, scalar, out_dtype)
    if p.options.checks_cast:
        p.require("self", dtype, "the compute dtype")
        p.require_castable(dtype, out_dtype)
    if x.dtype in p.options.muls_kernel and scalar.dtype in p.options.muls_scalars:
        return l0.cast(
            p, l0.pointwise(p, "Muls", "mul", [l0.contiguous(p, x), p.constant(scalar, "float32")]), out_dtype
        )
    dtype = "float32" if dtype in p.options.in_float32 else exact_for(p, dtype, [scalar])
    inputs = ready(p, [x, scalar], dtype, _mul_reads_strided(p, [x], dtype))
    return l0.cast(p, l0.pointwise(p, "Mul", "mul", inputs), out_dtype)


def mul_aclop(p: Planner, x: Value | Scalar, y: Value | Scalar) -> Value:
    dtype = result_type(x, y)
    out_dtype = p.out_dtype(dtype)
    p.require_castable(dtype, out_dtype)
    return l0.cast(p, l0.pointwise(p, "Mul", "mul", ready(p, [x, y], dtype)), out_dtype)


def _sum(
    p: Planner[AddOptions], operands: Sequence[Value | Scalar], alpha: Scalar, dtype: str, out_dtype: str
) -> Value:
    """One operand plus or minus alpha times the other."""
    kernel, function = str(p.op.kernel), p.op.function
    if (kind(dtype), kind(alpha.dtype)) != (BOOL, INTEGER):
        p.require_castable(alpha.dtype, dtype, "alpha")
    p.require_castable(dtype, out_dtype)
    order = slice(None, None, -1 if p.options.reversed else 1)
    if p.guard(alpha, lambda value: value == 1) and dtype not in p.options.always_scaled:
        tensors = [x for x in operands if isinstance(x, Value)]
        is_mixed = p.options.mixed_inputs and is_mixed_pair(*tensors)
        is_native = p.on_aicore(kernel, dtype) and all(x.dtype == dtype for x in tensors)
        inputs = ready(p, operands, None if is_mixed else dtype, p.options.strided and (is_mixed or is_native))
        return l0.cast(p, l0.pointwise(p, kernel, function, inputs[order], dtype, by=dtype), out_dtype)
    dtype = "float32" if dtype in p.options.axpy_in_float32 else dtype
    x, y = ready(p, operands, dtype)[order]
    if fused := "Axpy" if dtype in p.options.axpy else "AxpyV2" if dtype in p.options.axpy_v2 else None:
        result = l0.pointwise(p, fused, _SCALED[function], [x, y, p.constant(alpha, widened(dtype))])
    else:
        result = l0.pointwise(p, kernel, function, [x, l0.pointwise(p, "Mul", "mul", [y, p.constant(alpha, dtype)])])
    return l0.cast(p, result, out_dtype)


def add(p: Planner[AddOptions], first: Value | Scalar, second: Value | Scalar, alpha: Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(first, second))
    x, y = as_tensors(p, first, second)
    return _sum(p, [x, y], alpha, promote(x.dtype, y.dtype), out_dtype)


def adds(p: Planner[AddOptions], x: Value, scalar: Scalar, alpha: Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(x, scalar))
    policy = p.options.scalars
    dtype = by_policy(p, policy, x.dtype, scalar) if policy else with_scalar(p, x.dtype, scalar, out_dtype)
    if is_complex(scalar.dtype) and not is_complex(dtype):
        p.narrowing(f"the chip computes in {dtype}, and drops the imaginary part of the scalar")
    return _sum(p, [x, scalar], alpha, exact_for(p, dtype, [scalar, alpha]), out_dtype)
