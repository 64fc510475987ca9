"""Options of the families of registry.d/products.yaml."""

from typing import Annotated, Literal

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from opdispatch.registry.options.base import Count, Dtypes, KernelName, Options, Positive, dtype_list, read_by, rule

CUBE_MODES = ("float32", "float16", "hf32", "refused", "unknown")


def _check_cube_modes(text: str) -> str:
    modes = text.split()
    if not modes or not set(modes).issubset(CUBE_MODES):
        raise PydanticCustomError("cube_modes", f"Input should be a list of modes, each one of {', '.join(CUBE_MODES)}")
    return text


CubeModes = Annotated[str, AfterValidator(_check_cube_modes)]


class CubeOptions(Options):
    """For all that runs on the cube unit."""

    cube_math_type: Count = rule(0, "the cube_math_type of a call that gives none")
    cube_modes: CubeModes = rule(
        "float32",
        "what cube_math_type 0, 1, 2 and so on do with float32, separated by spaces: "
        "float32, float16, hf32, refused or unknown",
    )
    private_format: bool = rule(False, "TransData goes round the kernel")
    lowered: Dtypes = dtype_list("the dtypes that a float16 mode casts to float16")


@read_by("matmul.matmul", "matmul.mm", "matmul.batch_matmul", "matmul.addmm", "matmul.baddbmm")
class MatmulOptions(CubeOptions):
    matrix_kernel: KernelName = rule(KernelName("MatMulV2"), "the kernel for two matrices")
    batch_kernel: KernelName = rule(KernelName("BatchMatMulV2"), "the kernel for batches of matrices")
    tile_side: Positive = rule(1, "matrices are aligned if each of their sizes is a multiple of this")
    tuned_by_shape: bool = rule(False, "the V3 kernel, or TransData for `tuned_format`, may be chosen by shape")
    longest_flipped_row: Count | None = rule(
        None, "a transposed first operand of `tuned_format`, stored in longer rows than this, gets TransData"
    )
    cleared_from: Count = rule(0, "the fewest multiplications for which `cleared` holds")
    unbatches: bool = rule(False, "a second operand with a batch of 1 may take the kernel for two matrices")
    skips_scaling: bool = rule(False, "a factor of 1 launches no Muls, and alpha 0 no product")
    gemm: bool = rule(False, "GemmV3 may replace the product and the sum")
    plain_if_aligned: Dtypes = dtype_list("two aligned matrices of one of these dtypes are spared `private_format`")
    tuned_format: Dtypes = dtype_list("with `tuned_by_shape`, some shapes of these dtypes get TransData")
    cleared: Dtypes = dtype_list("MemSet precedes a product of two matrices of these dtypes, if it has no bias")
    kernel_bias: Dtypes = dtype_list("the kernel itself adds a row of these dtypes, if the matrices have one too")

    @property
    def tuned_kernels(self) -> dict[str, str]:
        """For each kernel that plans show, the one that a tuning threshold may pick in its place."""
        planned = (self.matrix_kernel, self.batch_kernel) if self.tuned_by_shape else ()
        return {kernel: kernel.replace("V2", "V3") for kernel in planned}


@read_by("convolution.convolution", "convolution.convolution_backward")
class ConvolutionOptions(CubeOptions):
    forward_kernel: KernelName = rule(KernelName("Conv2D"), "the kernel for the result")
    input_kernel: KernelName = rule(KernelName("Conv2DBackpropInput"), "the kernel for the input's gradient")
    filter_kernel: KernelName = rule(KernelName("Conv2DBackpropFilter"), "the kernel for the weight's gradient")
    plain_2d_only: bool = rule(False, "anything but 2-D convolution with transposed false is refused")
    same_dtypes: bool = rule(False, "a gradient must have the dtype of its tensor")
    groups_may_narrow: bool = rule(False, "with several groups, a float32 gradient may pass through float16")
    clears_grouped_weight: bool = rule(False, "MemSet precedes the TransData that groups a weight")
    separate_gradients: bool = rule(False, "each gradient has its own TransData launches, and the bias's comes last")
    transposed_also: Dtypes = dtype_list("what transposed true adds to the accepted dtypes")
    keeps_bias_dtype: Dtypes = dtype_list("computing in one of these, the kernel takes the bias with no Cast")
    one_gradient: Dtypes = dtype_list("these give grad_input or grad_weight, not both, unless transposed")


@read_by("pooling.max_pool_with_mask", "pooling.max_pool_with_indices", "pooling.adaptive_avg_pool")
class PoolOptions(Options):
    pool_kernel: KernelName = rule(KernelName("MaxPool3DWithArgmaxV2"), "a max pool's kernel")
    unit_window_kernel: KernelName | None = rule(None, "the kernel for a 1x1 window and a mask, where that differs")
    private_format_kernel: KernelName | None = rule(
        None, "for a mask, TransData and the casts of `in_float16` and `in_float32` go round this kernel"
    )
    dilates: bool = rule(False, "a dilation other than 1 is accepted")
    int32_indices: bool = rule(False, "the kernel gives int32 indices, whatever was asked for")
    max_plane: Count | None = rule(None, "the most elements in one channel of a max pool's input")
    average_by: Literal["direct", "channels_last", "products"] = rule(
        "direct",
        "AdaptiveAvgPool2d's route: its own kernel, AdaptiveAvgPool3d between two Transposes, or two matrix products",
    )
    in_float16: Dtypes = dtype_list("cast to float16 for `private_format_kernel`, or for the matrix products")
    in_float32: Dtypes = dtype_list("cast to float32 for `private_format_kernel`, or for the matrix products")
