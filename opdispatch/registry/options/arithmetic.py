"""Options of the families of registry.d/arithmetic.yaml."""

from opdispatch.registry.options.base import Count, Dtypes, dtype_list, read_by, rule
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
