import torch

from meta_shapes import Row

aten = torch.ops.aten


def gradient_of(upsample):
    """Not every release has a meta kernel for each backward op, so this goes by the forward one."""

    def gradient(grad, output_size, input_size, *settings):
        x = grad.new_empty(input_size)
        assert upsample(x, output_size, *settings).shape == grad.shape
        return x

    return gradient


ROWS = [
    Row("UpsampleNearest1dV2", "T[2,3,7] [3]", aten.upsample_nearest1d.default),
    Row("UpsampleNearest1dBackward", "T[2,3,3] [3] [2,3,7]", gradient_of(aten.upsample_nearest1d.default)),
    Row("UpsampleNearestExact1d", "T[2,3,7] [3]", aten._upsample_nearest_exact1d.default),
    Row("UpsampleNearestExact1dBackward", "T[2,3,3] [3] [2,3,7]", gradient_of(aten._upsample_nearest_exact1d.default)),
    Row("UpsampleLinear1d", "T[2,3,7] [3]", aten.upsample_linear1d.default),
    Row("UpsampleLinear1dBackward", "T[2,3,3] [3] [2,3,7]", gradient_of(aten.upsample_linear1d.default)),
    Row("UpsampleNearest2dV2", "T[2,3,7,8] [3,12]", aten.upsample_nearest2d.default),
    Row("UpsampleNearest2dBackward", "T[2,3,3,12] [3,12] [2,3,7,8]", gradient_of(aten.upsample_nearest2d.default)),
    Row("UpsampleNearestExact2d", "T[2,3,7,8] [3,12]", aten._upsample_nearest_exact2d.default),
    Row(
        "UpsampleNearestExact2dBackward",
        "T[2,3,3,12] [3,12] [2,3,7,8]",
        gradient_of(aten._upsample_nearest_exact2d.default),
    ),
    Row("UpsampleBilinear2d", "T[2,3,7,8] [3,12]", aten.upsample_bilinear2d.default),
    Row("UpsampleBilinear2dBackwardV2", "T[2,3,3,12] [3,12] [2,3,7,8]", gradient_of(aten.upsample_bilinear2d.default)),
    Row("UpsampleBilinear2dAA", "T[2,3,7,8] [3,12]", aten._upsample_bilinear2d_aa.default),
    Row(
        "UpsampleBilinear2dAABackward",
        "T[2,3,3,12] [3,12] [2,3,7,8]",
        gradient_of(aten._upsample_bilinear2d_aa.default),
    ),
    Row("UpsampleBicubic2d", "T[2,3,7,8] [3,12]", aten.upsample_bicubic2d.default),
    Row("UpsampleBicubic2dBackward", "T[2,3,3,12] [3,12] [2,3,7,8]", gradient_of(aten.upsample_bicubic2d.default)),
    Row("UpsampleBicubic2dAA", "T[2,3,7,8] [3,12]", aten._upsample_bicubic2d_aa.default),
    Row("UpsampleBicubic2dAAGrad", "T[2,3,3,12] [3,12] [2,3,7,8]", gradient_of(aten._upsample_bicubic2d_aa.default)),
    Row("UpsampleNearest3d", "T[2,3,7,8,9] [3,12,4]", aten.upsample_nearest3d.default),
    Row(
        "UpsampleNearest3dBackward", "T[2,3,3,12,4] [3,12,4] [2,3,7,8,9]", gradient_of(aten.upsample_nearest3d.default)
    ),
    Row("UpsampleNearestExact3d", "T[2,3,7,8,9] [3,12,4]", aten._upsample_nearest_exact3d.default),
    Row(
        "UpsampleNearestExact3dBackward",
        "T[2,3,3,12,4] [3,12,4] [2,3,7,8,9]",
        gradient_of(aten._upsample_nearest_exact3d.default),
    ),
    Row("UpsampleTrilinear3d", "T[2,3,7,8,9] [3,12,4]", aten.upsample_trilinear3d.default),
    Row(
        "UpsampleTrilinear3dBackward",
        "T[2,3,3,12,4] [3,12,4] [2,3,7,8,9]",
        gradient_of(aten.upsample_trilinear3d.default),
    ),
    Row("GridSampler2D", "T[2,3,7,8] T[2,3,5,2]", aten.grid_sampler_2d),
    Row("GridSampler2DBackward", "T[2,3,3,5] T[2,3,7,8] T[2,3,5,2]", aten.grid_sampler_2d_backward),
    Row("GridSampler3D", "T[2,3,7,8,9] T[2,3,5,4,3]", aten.grid_sampler_3d),
    Row("GridSampler3DBackward", "T[2,3,3,5,4] T[2,3,7,8,9] T[2,3,5,4,3]", aten.grid_sampler_3d_backward),
    Row("AffineGrid", "T[2,2,3] [2,3,4,5]", aten.affine_grid_generator),
    Row("AffineGrid", "T[2,3,4] [2,3,4,5,6]", aten.affine_grid_generator),
    Row("ReflectionPad1d", "T[3,7] [1,2]", aten.reflection_pad1d),
    Row("ReflectionPad1dBackward", "T[2,3,10] T[2,3,7] [1,2]", aten.reflection_pad1d_backward),
    Row("ReflectionPad2d", "T[3,7,8] [1,2,0,3]", aten.reflection_pad2d),
    Row("ReflectionPad2dBackward", "T[2,3,10,11] T[2,3,7,8] [1,2,0,3]", aten.reflection_pad2d_backward),
    Row("ReflectionPad3d", "T[3,7,8,9] [1,2,0,3,2,-1]", aten.reflection_pad3d),
    Row("ReflectionPad3dBackward", "T[2,3,8,11,12] T[2,3,7,8,9] [1,2,0,3,2,-1]", aten.reflection_pad3d_backward),
    Row("ReplicationPad1d", "T[3,7] [1,2]", aten.replication_pad1d),
    Row("ReplicationPad1dBackward", "T[2,3,10] T[2,3,7] [1,2]", aten.replication_pad1d_backward),
    Row("ReplicationPad2d", "T[3,7,8] [1,2,0,3]", aten.replication_pad2d),
    Row("ReplicationPad2dBackward", "T[2,3,10,11] T[2,3,7,8] [1,2,0,3]", aten.replication_pad2d_backward),
    Row("ReplicationPad3d", "T[3,7,8,9] [1,2,0,3,2,-1]", aten.replication_pad3d),
    Row("ReplicationPad3dBackward", "T[2,3,8,11,12] T[2,3,7,8,9] [1,2,0,3,2,-1]", aten.replication_pad3d_backward),
]
