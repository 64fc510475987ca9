"""Options of the families of registry.d/arithmetic.yaml."""

from opdispatch.registry.options.base import Count, Dtypes, dtype_list, read_by, rule
from opdispatch.registry.options.pointwise import CastCheck, PointwiseOptions
from opdispatch.registry.options.promotion import ScalarOptions


@read_by("arithmetic.mul", "arithmetic.muls")
class MulOptions(ScalarOptions):
    checks_cast: bool = rule(False, "the compute dtype must be castable to out")
    mixed_inputs: bool = rule(False, "a 16-bit float with float32 goes to the kernel with no Cast")
    strided_rank: Count = rule(
        0, "up to this rank, inputs of one AiCore dtype skip Contiguous; above 0, so do mixed pairs of any rank"
    )
    muls_kernel: Dtypes = dtype_list("these launch Muls, with a scalar in `muls_scalars`")
    muls_scalars: Dtypes = dtype_list("the scalars that Muls takes")
    in_float32: Dtypes = dtype_list("with a scalar, these run in float32")


@read_by("arithmetic.add", "arithmetic.adds")
class AddOptions(ScalarOptions):
    mixed_inputs: bool = rule(False, "a 16-bit float with float32 goes to the kernel with no Cast")
    strided: bool = rule(False, "inputs of one AiCore dtype, and mixed pairs, skip Contiguous when alpha is 1")
    reversed: bool = rule(False, "the result is other - alpha * self")
    axpy: Dtypes = dtype_list("these launch Axpy when alpha is not 1; dtypes in neither list launch Mul first")
    axpy_v2: Dtypes = dtype_list("these launch AxpyV2 when alpha is not 1")
    always_scaled: Dtypes = dtype_list("these launch Mul first, whatever alpha is")
    axpy_in_float32: Dtypes = dtype_list("these are cast to float32 for Axpy")


@read_by("division.divs", "division.rounding", "division.remainder", "division.remainder_of_scalar")
class DivisionOptions(PointwiseOptions):
    """DivMod and DivMods have an `out`, an `uncast` and `in_` lists for each rounding mode, and read only those."""

    none_out: CastCheck = rule("result", "as `out`, with no rounding")
    none_uncast: Dtypes = dtype_list("as `uncast`, with no rounding")
    none_in_int32: Dtypes = dtype_list("with no rounding, these run in int32")
    none_in_float32: Dtypes = dtype_list("with no rounding, these run in float32")

    trunc_out: CastCheck = rule("result", "as `out`, in the mode trunc")
    trunc_uncast: Dtypes = dtype_list("as `uncast`, in the mode trunc")
    trunc_in_int32: Dtypes = dtype_list("in the mode trunc, these run in int32")
    trunc_in_float32: Dtypes = dtype_list("in the mode trunc, these run in float32")

    floor_out: CastCheck = rule("result", "as `out`, in the mode floor")
    floor_uncast: Dtypes = dtype_list("as `uncast`, in the mode floor")
    floor_in_int32: Dtypes = dtype_list("in the mode floor, these run in int32")
    floor_in_float32: Dtypes = dtype_list("in the mode floor, these run in float32")

    truncate_div: bool = rule(False, "TruncateDiv replaces RealDiv and Trunc")
    truncated_with_float32: Dtypes = dtype_list("TruncateDiv takes these beside float32 with no Cast")
    muls_kernel: Dtypes = dtype_list("for Divs, these launch Muls with the inverse of a floating scalar")
    expanded: Dtypes = dtype_list(
        "for a remainder in these dtypes, an input that is 0-d or smaller than the result gets BroadcastTo"
    )


@read_by("powers.tensor_tensor", "powers.tensor_scalar", "powers.scalar_tensor")
class PowerOptions(PointwiseOptions):
    float32_by_out: bool = rule(False, "a float64 exponent with a float32 out runs in float32")
    checks_exponent: bool = rule(
        False, "a scalar exponent must fit the compute dtype, and for an integer one not be negative"
    )
    skips_first_power: bool = rule(False, "a scalar exponent of 1 launches no power")
    fills_ones: bool = rule(False, "a scalar base of 1 launches only Fill")
    pows: Dtypes = dtype_list("these launch Pows for the scalar exponents 2, 3, 0.5, -0.5, -1 and -2")
    squared: Dtypes = dtype_list("these launch Square for the scalar exponent 2, unless they are in `pows`")
    squared_in_int32: Dtypes = dtype_list("these are cast to int32 for Square")
    uncast_on_aicpu: Dtypes = dtype_list(
        "with a scalar base, the exponent is not cast for Pow on AiCpu if both have one of these dtypes"
    )
