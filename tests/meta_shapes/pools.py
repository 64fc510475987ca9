import torch

from meta_shapes import Row

aten = torch.ops.aten


def max_pool3d(*arguments):
    """The chip's indices are int32."""
    pooled, indices = aten.max_pool3d_with_indices(*arguments)
    return pooled, indices.int()


def indices_last(backward):
    return lambda grad, x, indices, *window: backward(grad, x, *window, indices)


ROWS = [
    Row("AvgPool2d", "T[2,3,7,8] [2]", aten.avg_pool2d),
    Row("AvgPool2d", "T[3,7,8] [3] [2] [1] true", aten.avg_pool2d),
    Row("AvgPool2dBackward", "T[2,3,3,4] T[2,3,7,8] [2]", aten.avg_pool2d_backward),
    Row(
        "MaxPool2dWithMaskBackward",
        "T[2,3,3,4] T[2,3,7,8] int64[2,3,3,4] [2]",
        indices_last(aten.max_pool2d_with_indices_backward),
    ),
    Row(
        "MaxPool2dWithMaskBackward",
        "T[2,3,7,8] T[2,3,7,8] int64[2,3,7,8] [1]",
        indices_last(aten.max_pool2d_with_indices_backward),
    ),
    Row(
        "MaxPool2dWithIndicesBackward",
        "T[2,3,3,4] T[2,3,7,8] int64[2,3,3,4] [2]",
        indices_last(aten.max_pool2d_with_indices_backward),
    ),
    Row("AdaptiveAvgPool2dBackward", "T[2,3,3,4] T[2,3,7,8]", aten._adaptive_avg_pool2d_backward),
    Row("AdaptiveAvgPool2dBackward", "T[2,3,1,1] T[2,3,7,8]", aten._adaptive_avg_pool2d_backward),
    Row("AdaptiveMaxPool2d", "T[2,3,7,8] [3,4]", aten.adaptive_max_pool2d),
    Row("AdaptiveMaxPool2dBackward", "T[2,3,3,4] T[2,3,7,8] int64[2,3,3,4]", aten.adaptive_max_pool2d_backward),
    Row("MaxUnpool2d", "T[2,3,3,4] int64[2,3,3,4] [7,8]", aten.max_unpool2d),
    Row("AvgPool3d", "T[2,3,7,8,9] [2]", aten.avg_pool3d),
    Row("AvgPool3d", "T[3,7,8,9] [3] [2] [1] true", aten.avg_pool3d),
    Row("AvgPool3dBackward", "T[2,3,3,4,4] T[2,3,7,8,9] [2]", aten.avg_pool3d_backward),
    Row("AdaptiveAvgPool3d", "T[2,3,7,8,9] [3,4,4]", aten._adaptive_avg_pool3d),
    Row("MaxPool3dWithArgmax", "T[2,3,7,8,9] [2]", max_pool3d),
    Row("MaxPool3dWithArgmax", "T[2,3,7,8,9] [3] [2] [1] [2] true", max_pool3d),
    Row(
        "MaxPool3dWithArgmaxBackward",
        "T[2,3,3,4,4] T[2,3,7,8,9] int64[2,3,3,4,4] [2]",
        indices_last(aten.max_pool3d_with_indices_backward),
    ),
    Row("AdaptiveAvgPool3dBackward", "T[2,3,3,4,4] T[2,3,7,8,9]", aten._adaptive_avg_pool3d_backward),
    Row("AdaptiveAvgPool3dBackward", "T[2,3,1,1,1] T[2,3,7,8,9]", aten._adaptive_avg_pool3d_backward),
    Row("AdaptiveMaxPool3d", "T[2,3,7,8,9] [3,4,4]", aten.adaptive_max_pool3d),
    Row("AdaptiveMaxPool3dBackward", "T[2,3,3,4,4] T[2,3,7,8,9] int64[2,3,3,4,4]", aten.adaptive_max_pool3d_backward),
    Row("MaxUnpool3d", "T[2,3,3,4,4] int64[2,3,3,4,4] [7,8,9] [2,2,2] [0,0,0]", aten.max_unpool3d),
]
