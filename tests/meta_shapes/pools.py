import torch

from meta_shapes import Row

aten = torch.ops.aten

ROWS = [
    Row("AdaptiveAvgPool3d", "T[2,3,5,6,7] [2,3,4]", aten._adaptive_avg_pool3d),
]
