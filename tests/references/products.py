import numpy as np
import torch
import torch.nn.functional as F
from helpers import sample

from opdispatch.core.arrays import numpy_dtype
from references import Reference


def whole(*names):
    """Small whole numbers, whose sums of products are exact in the precision of every chip."""

    def maker(seed):
        return lambda shape, dtype: sample(shape, "int8", -2, 3, seed).astype("float32").astype(numpy_dtype(dtype))

    return {name: maker(seed) for seed, name in enumerate(names)}


def halves(shape, dtype):
    """Values that float16 holds, with ties, infinities and NaN among them."""
    values = [*np.arange(-9, 9) / 4, -np.inf, -np.inf, -np.inf, np.inf, np.nan]
    return np.random.default_rng(0).choice(values, shape).astype(numpy_dtype(dtype))


def in_double(function):
    """An op without its last argument, cube_math_type. Results get the first tensor's dtype."""

    def reference(*arguments):
        result = function(*(x.double() if isinstance(x, torch.Tensor) else x for x in arguments[:-1]))
        if isinstance(result, list):
            return [None if x is None else x.to(arguments[0].dtype) for x in result]
        return result.to(arguments[0].dtype)

    return reference


def convolution_backward(grad, x, weight, bias_sizes, stride, padding, dilation, transposed, extra, groups, mask):
    stride, padding, dilation, extra = (
        each * ((x.ndim - 2) // len(each)) for each in (stride, padding, dilation, extra)
    )
    gradients = torch.ops.aten.convolution_backward(
        grad, x, weight, [grad.shape[1]], stride, padding, dilation, transposed, extra, groups, [True] * 3
    )
    return [gradient if is_wanted else None for gradient, is_wanted in zip(gradients, mask, strict=True)]


def max_pool(x, kernel_size, stride, padding, dilation, ceil_mode):
    return F.max_pool2d_with_indices(x, kernel_size, stride, padding, dilation, ceil_mode)


def max_pool_with_mask(*arguments):
    values, indices = max_pool(*arguments)
    return values, indices.int().view(torch.int8)


MATRICES = (
    "T[19,35] T[35,21]",
    "T[35,19].T T[21,35].T",
    "T[16,32] T[32,16] 2",
    "T[5,7]@[0,1] T[7,3]@[1,0]",
    "T[5,7]@[9,1] T[7,3]@[1,8] 1",
    "T[5,1] T[1,3]",
    "T[0,3] T[3,2]",
    "T[2,0] T[0,3]",
)
BATCHES = ("T[3,5,19] T[3,19,7]", "T[3,5,4]@[20,1,5] T[3,4,7]@[4,1,12]", "T[2,3,0] T[2,0,2]", "T[0,2,3] T[0,3,2]")
POOLS = (
    "T[2,3,9,37] [3,3] [2,2] [1,1]",
    "T[3,7,8] [3,2] [2,3] [1,0] [1] true",
    "T[1,2,5,5] 2 2 1 1 true",
    "T[1,2,5,4] 1",
    "T[1,2,9,11] [3,2] 1 1 [2,3]",
    "T[1,1,2,2] 5 1 2",
    "T[0,2,4,4] 2",
)

REFERENCES = {
    "Matmul": Reference(
        in_double(torch.matmul),
        (
            *MATRICES,
            *BATCHES,
            *("T[19] T[19]", "T[0] T[0]", "T[5] T[5,3]", "T[3,5] T[5]", "T[5] T[2,5,3]", "T[2,3,5] T[5]"),
            *("T[2,3,4,5] T[6,5].T", "T[5,4].T T[3,5,2]", "T[2,1,4,5] T[3,5,2]", "T[2,3,0] T[0,4]"),
        ),
        whole("self", "mat2"),
        edges=False,
    ),
    "Mm": Reference(in_double(torch.mm), MATRICES, whole("self", "mat2"), edges=False),
    "BatchMatMul": Reference(in_double(torch.bmm), BATCHES, whole("self", "mat2"), edges=False),
    "Addmm": Reference(
        in_double(lambda x, a, b, beta, alpha: torch.addmm(x, a, b, beta=beta, alpha=alpha)),
        (
            *(f"T[5,19] T[5,7] T[19,7].T {factors}" for factors in ("0.5 2", "1 -2", "0 2", "2 0", "1 0", "0 0")),
            *(f"T[{shape}] T[5,7] T[7,19]" for shape in ("19", "1,19", "5,1", "")),
            *("T[3] T[2,4] T[4,3] 2 0", "T[1,3] T[1,4] T[4,3]", "T[3] T[2,0] T[0,3]", "T[0,3] T[0,2] T[2,3]"),
        ),
        whole("self", "mat1", "mat2"),
        edges=False,
    ),
    "Baddbmm": Reference(
        in_double(lambda x, a, b, beta, alpha: torch.baddbmm(x, a, b, beta=beta, alpha=alpha)),
        (
            *(f"T[3,5,19] T[3,5,7] T[3,7,19] {factors}" for factors in ("0.5 2", "0 2", "2 0")),
            *("T[3] T[2,4,5] T[2,5,3]", "T[] T[2,4,5] T[2,5,3] 2", "T[2,2,3] T[2,2,0] T[2,0,3] 2"),
        ),
        whole("self", "batch1", "batch2"),
        edges=False,
    ),
    "Convolution": Reference(
        in_double(torch.convolution),
        (
            "T[2,4,9,19] T[6,2,3,2] float32[6] [2,1] [1,2] [1,3] groups=2",
            "T[2,3,7,6] T[3,1,3,3] T[3] 1 1 groups=3",
            "T[2,3,8,8]@[64,0,8,1] T[5,3,4,4] none 4 cube_math_type=2",
            "T[2,3,37] T[4,3,5] T[4] 3 7 2",
            "T[1,2,5,6,7] T[3,2,2,3,2] T[3] [1,2,3] [1,0,1]",
            "T[2,4,5,4] T[4,3,3,2] T[6] [2,3] [1,0] [1,2] true [1,2] 2",
            "T[1,2,7] T[2,3,3] none 1 1 3 true 2",
            "T[1,2,3,2,3] T[2,1,2,2,2] T[1] 2 transposed=true",
            "T[0,2,5,5] T[3,2,3,3] T[3]",
        ),
        whole("input", "weight", "bias"),
        edges=False,
    ),
    "ConvolutionBackward": Reference(
        in_double(convolution_backward),
        (
            "T[2,6,5,20] T[2,4,9,19] T[6,2,3,2] [6] [2,1] [1,2] [1,3] groups=2",
            "T[2,4,15] T[2,3,37] T[4,3,5] none 3 7 2",
            "T[1,3,6,2,3] T[1,2,5,6,7] T[3,2,2,3,2] [3] [1,2,3] [1,0,1]",
            "T[2,6,10,14] T[2,4,5,4] T[4,3,3,2] [6] [2,3] [1,0] [1,2] true [1,2] 2",
            "T[1,3,13] T[1,2,7] T[2,3,3] none 1 1 3 true 2",
            "T[2,3,3,3]@[0,0,0,0] T[2,2,5,5] T[3,2,3,3] output_mask=[false,true,true]",
            "T[1,3,3,3] T[1,2,5,5] T[3,2,3,3] output_mask=[false,false,true]",
            "T[1,3,3,3] T[1,2,5,5] T[3,2,3,3] output_mask=[false,false,false]",
            "T[0,3,3,3] T[0,2,5,5] T[3,2,3,3]",
        ),
        whole("grad_output", "input", "weight"),
        edges=False,
    ),
    "MaxPool2dWithMask": Reference(max_pool_with_mask, POOLS, {"self": halves}),
    "MaxPool2dWithIndices": Reference(max_pool, POOLS),
    "AdaptiveAvgPool2d": Reference(
        lambda x, size: F.adaptive_avg_pool2d(x.double(), size).to(x.dtype),
        ("T[2,3,9,37] [4,5]", "T[3,7,19] [1,1]", "T[2,3,2] [7,5]", "T[1,2,5,3]@[15,0,3,1] [5,3]", "T[0,2,4,4] [2,2]"),
        {"self": lambda shape, dtype: sample(shape, "float16").astype("float32").astype(numpy_dtype(dtype))},
        ulps=1,
        edges=False,
    ),
}
