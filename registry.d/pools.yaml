# Pooling that has launches and no kernel of ours. `accepts` and `aicpu` are as in long_tail.yaml.
ops:
  AdaptiveAvgPool3d: {args: 'self: Tensor, output_size: int[]', launches: pools.adaptive_average_3d,
    accepts: {self: floats}, aicpu: none}
