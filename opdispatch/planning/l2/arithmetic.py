"""Products and sums, whose routes depend on the chip, the scalar and alpha."""

from collections.abc import Sequence

from opdispatch.core.dtypes import BOOL, INTEGER, is_complex, kind, promote, widened
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.pointwise import Operands, is_one, pack_and_cast, shape_of, tensors_of
from opdispatch.planning.l2.promotion import as_tensors, by_policy, exact_for, is_mixed_pair, result_type, with_scalar
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.arithmetic import AddOptions, MulOptions

# For the scalar function of a sum, the one that also multiplies its second input by alpha.
_WITH_ALPHA = {"add": "axpy", "sub": "sub_scaled"}


def _mul_reads_strided(p: Planner[MulOptions], tensors: Sequence[Value], dtype: str) -> bool:
    max_rank = p.options.strided_rank
    if max_rank == 0 or not p.on_aicore("Mul", dtype):
        return False
    return all(x.dtype == dtype and x.rank <= max_rank for x in tensors)


def mul(p: Planner[MulOptions], first: Value | Scalar, second: Value | Scalar) -> Value:
    out_dtype = p.out_dtype(result_type(first, second))
    x, y = as_tensors(p, first, second)
    dtype = promote(x.dtype, y.dtype)
    if p.options.checks_cast:
        p.require_castable(dtype, out_dtype)
    is_mixed = p.options.mixed_inputs and is_mixed_pair(x, y)
    strided = p.options.strided_rank > 0 if is_mixed else _mul_reads_strided(p, [x, y], dtype)
    shape = shape_of([x, y])
    if strided and any(not each.is_contiguous and each.shape != shape for each in (x, y)):
        p.caveat("an input that is widely strided and broadcast many times over gets Contiguous after all")
    inputs = pack_and_cast(p, [x, y], None if is_mixed else dtype, strided=strided)
    product = l0.pointwise(p, "Mul", "mul", inputs, dtype, by=dtype)
    return l0.cast(p, product, out_dtype)


def muls(p: Planner[MulOptions], x: Value, scalar: Scalar) -> Value:
    """A tensor times a scalar."""
    out_dtype = p.out_dtype(result_type(x, scalar))
    dtype = with_scalar(p, x.dtype, scalar, out_dtype)
    if p.options.checks_cast:
        p.require("self", dtype, "the compute dtype")
        p.require_castable(dtype, out_dtype)
    if x.dtype in p.options.muls_kernel and scalar.dtype in p.options.muls_scalars:
        inputs = [l0.contiguous(p, x), p.constant(scalar, "float32")]
        return l0.cast(p, l0.pointwise(p, "Muls", "mul", inputs), out_dtype)
    dtype = "float32" if dtype in p.options.in_float32 else exact_for(p, dtype, [scalar])
    inputs = pack_and_cast(p, [x, scalar], dtype, strided=_mul_reads_strided(p, [x], dtype))
    return l0.cast(p, l0.pointwise(p, "Mul", "mul", inputs), out_dtype)


def mul_aclop(p: Planner, x: Value | Scalar, y: Value | Scalar) -> Value:
    """A product on the older path, which promotes as PyTorch does and always packs its inputs."""
    dtype = result_type(x, y)
    out_dtype = p.out_dtype(dtype)
    p.require_castable(dtype, out_dtype)
    inputs = pack_and_cast(p, [x, y], dtype)
    return l0.cast(p, l0.pointwise(p, "Mul", "mul", inputs), out_dtype)


def _in_kernel_order(p: Planner[AddOptions], inputs: list[Value]) -> list[Value]:
    return inputs[::-1] if p.options.reversed else inputs


def _plain_sum(p: Planner[AddOptions], operands: Operands, dtype: str) -> Value:
    """One launch of the op's own kernel, for an alpha of 1."""
    kernel = str(p.op.kernel)
    tensors = tensors_of(operands)
    is_mixed = p.options.mixed_inputs and len(tensors) == 2 and is_mixed_pair(*tensors)
    is_uncast_on_aicore = p.on_aicore(kernel, dtype) and all(x.dtype == dtype for x in tensors)
    strided = p.options.strided and (is_mixed or is_uncast_on_aicore)
    inputs = pack_and_cast(p, operands, None if is_mixed else dtype, strided=strided)
    return l0.pointwise(p, kernel, p.op.function, _in_kernel_order(p, inputs), dtype, by=dtype)


def _axpy_kernel(p: Planner[AddOptions], dtype: str) -> str | None:
    """The kernel that scales and adds in one launch, if this dtype has one."""
    if dtype in p.options.axpy:
        return "Axpy"
    if dtype in p.options.axpy_v2:
        return "AxpyV2"
    return None


def _scaled_sum(p: Planner[AddOptions], operands: Operands, alpha: Scalar, dtype: str) -> Value:
    if dtype in p.options.axpy_in_float32:
        dtype = "float32"
    x, y = _in_kernel_order(p, pack_and_cast(p, operands, dtype))
    if axpy := _axpy_kernel(p, dtype):
        return l0.pointwise(p, axpy, _WITH_ALPHA[p.op.function], [x, y, p.constant(alpha, widened(dtype))])
    scaled = l0.pointwise(p, "Mul", "mul", [y, p.constant(alpha, dtype)])
    return l0.pointwise(p, str(p.op.kernel), p.op.function, [x, scaled])


def _sum(p: Planner[AddOptions], operands: Operands, alpha: Scalar, dtype: str, out_dtype: str) -> Value:
    """One operand plus or minus alpha times the other."""
    scales_bool_by_integer = kind(dtype) == BOOL and kind(alpha.dtype) == INTEGER
    if not scales_bool_by_integer:
        p.require_castable(alpha.dtype, dtype, "alpha")
    p.require_castable(dtype, out_dtype)
    if p.guard(alpha, is_one) and dtype not in p.options.always_scaled:
        result = _plain_sum(p, operands, dtype)
    else:
        result = _scaled_sum(p, operands, alpha, dtype)
    return l0.cast(p, result, out_dtype)


def add(p: Planner[AddOptions], first: Value | Scalar, second: Value | Scalar, alpha: Scalar) -> Value:
    """The sum or difference of two tensors."""
    out_dtype = p.out_dtype(result_type(first, second))
    x, y = as_tensors(p, first, second)
    return _sum(p, [x, y], alpha, promote(x.dtype, y.dtype), out_dtype)


def adds(p: Planner[AddOptions], x: Value, scalar: Scalar, alpha: Scalar) -> Value:
    """The sum or difference of a tensor and a scalar."""
    out_dtype = p.out_dtype(result_type(x, scalar))
    policy = p.options.scalars
    dtype = by_policy(p, policy, x.dtype, scalar) if policy else with_scalar(p, x.dtype, scalar, out_dtype)
    if is_complex(scalar.dtype) and not is_complex(dtype):
        p.narrowing(f"the chip computes in {dtype}, and drops the imaginary part of the scalar")
    return _sum(p, [x, scalar], alpha, exact_for(p, dtype, [scalar, alpha]), out_dtype)
