"""Which dtype a call returns, as in PyTorch, and which one the chip computes in."""

from collections.abc import Sequence

from opdispatch.core.dtypes import (
    BOOL,
    COMPLEX,
    DEFAULT_DTYPES,
    FLOATING,
    HALVES,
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


def result_type(*operands: Value | Scalar) -> str:
    """As torch.result_type: tensors outrank 0-d tensors, which outrank numbers."""
    tiers: list[list[str]] = [[], [], []]
    for x in operands:
        if isinstance(x, Scalar) and not x.is_array:
            tiers[2].append(DEFAULT_DTYPES[kind(x.dtype)])
        else:
            tiers[0 if isinstance(x, Value) and x.rank else 1].append(x.dtype)
    *stronger, result = (promote(*tier) for tier in tiers if tier)
    for dtype in reversed(stronger):
        result = outrank(dtype, result)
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
    is_single = out_dtype == "float32" or (kind(dtype) == BOOL and p.options.bool_by_float64_in_float32)
    return "float32" if scalar.dtype == "float64" and is_single else promote(dtype, scalar.dtype)


def exact_for(p: Planner[ScalarOptions], dtype: str, scalars: Sequence[Scalar]) -> str:
    """float32 in place of a 16-bit float that cannot hold these scalars, on chips that care."""
    if narrows_scalars(p) and dtype in HALVES:
        for scalar in scalars:
            if p.guard(scalar, lambda value: rounded(value.real, dtype) != rounded(value.real, "float32")):
                return "float32"
    return dtype


def floating(dtype: str) -> str:
    return dtype if kind(dtype) >= FLOATING else "float32"


def by_policy(p: Planner[ScalarOptions], policy: ScalarPolicy, dtype: str, scalar: Scalar) -> str:
    """The dtype in which a tensor meets a scalar. ScalarOptions explains the policies."""
    if narrows_scalars(p):
        return with_scalar(p, dtype, scalar, dtype)
    kinds = kind(dtype), kind(scalar.dtype)
    if dtype in p.options.unpaired:
        return promote(dtype, scalar.dtype)
    match policy:
        case "kind":
            is_kept = kinds[1] <= kinds[0]
        case "complex":
            is_kept = kinds[1] <= kinds[0] < COMPLEX
        case "floating":
            is_kept = is_floating(dtype) or not is_floating(scalar.dtype)
        case "exact" if is_floating(dtype) and scalar.dtype == "float64":
            is_kept = not p.guard(scalar, lambda value: abs(rounded(value, dtype) - value) > FLOAT32_EPSILON)
        case "single" if scalar.dtype == "float64":
            return floating(dtype)
        case "single":
            is_kept = is_floating(dtype)
        case _:
            is_kept = False
    return dtype if is_kept else promote(dtype, scalar.dtype)
