"""Which dtype a call returns, as in PyTorch, and which one the chip computes in."""

from collections.abc import Sequence

from opdispatch.core.dtypes import (
    BOOL,
    COMPLEX,
    DEFAULT_DTYPES,
    FLOATING,
    HALVES,
    ITEMSIZE,
    is_floating,
    kind,
    outrank,
    promote,
    rounded,
)
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.promotion import ScalarOptions, ScalarPolicy

FLOAT32_EPSILON = 2.0**-23
BITS_PER_BYTE = 8


def result_type(*operands: Value | Scalar) -> str:
    """As torch.result_type: tensors outrank 0-d tensors, which outrank numbers."""
    tensors, zero_d_tensors, numbers = [], [], []
    for x in operands:
        if isinstance(x, Scalar) and not x.is_array:
            numbers.append(DEFAULT_DTYPES[kind(x.dtype)])
        elif isinstance(x, Value) and x.rank > 0:
            tensors.append(x.dtype)
        else:
            zero_d_tensors.append(x.dtype)
    strongest_first = [promote(*tier) for tier in (tensors, zero_d_tensors, numbers) if tier]
    result = strongest_first.pop()
    for stronger in reversed(strongest_first):
        result = outrank(stronger, result)
    return result


def as_tensors(p: Planner, *operands: Value | Scalar) -> list[Value]:
    """The operands of a two-tensor op. A scalar among them is uploaded in the result's dtype."""
    return [p.constant(x, result_type(*operands)) if isinstance(x, Scalar) else x for x in operands]


def is_mixed_pair(x: Value, y: Value) -> bool:
    """A 16-bit float with float32, which some kernels take with no Cast."""
    return {x.dtype, y.dtype} in ({"float16", "float32"}, {"bfloat16", "float32"})


def narrows_scalars(p: Planner[ScalarOptions]) -> bool:
    """Whether a floating scalar counts as float32, and a complex one as complex64."""
    return p.traits.narrow_scalars if p.options.narrow_scalars is None else p.options.narrow_scalars


def narrowed(p: Planner[ScalarOptions], scalar: Scalar) -> str:
    """The dtype that a scalar counts as on this chip."""
    is_narrowed = narrows_scalars(p) and kind(scalar.dtype) >= FLOATING
    return DEFAULT_DTYPES[kind(scalar.dtype)] if is_narrowed else scalar.dtype


def with_scalar(p: Planner[ScalarOptions], dtype: str, scalar: Scalar, out_dtype: str) -> str:
    """The dtype in which arithmetic between a tensor and a scalar runs."""
    if narrows_scalars(p):
        counted = narrowed(p, scalar)
        return dtype if kind(counted) <= kind(dtype) else promote(dtype, counted)
    if COMPLEX in (kind(dtype), kind(scalar.dtype)):
        return promote(dtype, scalar.dtype)
    if kind(scalar.dtype) <= kind(dtype):
        return dtype
    is_bool_in_float32 = kind(dtype) == BOOL and p.options.bool_by_float64_in_float32
    if scalar.dtype == "float64" and (out_dtype == "float32" or is_bool_in_float32):
        return "float32"
    return promote(dtype, scalar.dtype)


def exact_for(p: Planner[ScalarOptions], dtype: str, scalars: Sequence[Scalar]) -> str:
    """float32 in place of a 16-bit float that cannot hold these scalars, on chips that care."""

    def needs_float32(value: complex) -> bool:
        return rounded(value.real, dtype) != rounded(value.real, "float32")

    if not narrows_scalars(p) or dtype not in HALVES:
        return dtype
    return "float32" if any(p.guard(scalar, needs_float32) for scalar in scalars) else dtype


def floating(dtype: str) -> str:
    """float32 in place of bool or an integer."""
    return dtype if kind(dtype) >= FLOATING else "float32"


def is_unsigned(dtype: str) -> bool:
    return dtype.startswith("uint")


def integer_range(dtype: str) -> range:
    """The values of bool or of an integer dtype."""
    if dtype == "bool":
        return range(2)
    count = 2 ** (BITS_PER_BYTE * ITEMSIZE[dtype])
    return range(count) if is_unsigned(dtype) else range(-count // 2, count // 2)


def by_policy(p: Planner[ScalarOptions], policy: ScalarPolicy, dtype: str, scalar: Scalar) -> str:
    """The dtype in which a tensor meets a scalar. ScalarOptions explains the policies."""

    def changes_when_rounded(value: float) -> bool:
        return abs(rounded(value, dtype) - value) > FLOAT32_EPSILON

    if narrows_scalars(p):
        return with_scalar(p, dtype, scalar, dtype)
    if dtype in p.options.unpaired:
        return promote(dtype, scalar.dtype)
    match policy:
        case "kind":
            keeps_dtype = kind(scalar.dtype) <= kind(dtype)
        case "complex":
            keeps_dtype = kind(scalar.dtype) <= kind(dtype) < COMPLEX
        case "floating":
            keeps_dtype = is_floating(dtype) or not is_floating(scalar.dtype)
        case "exact" if is_floating(dtype) and scalar.dtype == "float64":
            keeps_dtype = not p.guard(scalar, changes_when_rounded)
        case "single" if scalar.dtype == "float64":
            return floating(dtype)
        case "single":
            keeps_dtype = is_floating(dtype)
        case _:
            keeps_dtype = False
    return dtype if keeps_dtype else promote(dtype, scalar.dtype)
