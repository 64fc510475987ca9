# Pooling, with launches and no kernel of ours.
# `accepts` and `aicpu` are as in long_tail.yaml.
ops:
  AvgPool2d: {args: &average 'self: Tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0],
    ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int? = None', launches: pools.average,
    accepts: {self: {all: floats, 310b: +bfloat16, 950: +hifloat8}}, aicpu: {950: hifloat8}, kernel: unknown}
  AvgPool2dBackward: {args: &average_backward 'grad_output: Tensor, self: Tensor, kernel_size: int[],
    stride: int[] = [], padding: int[] = [0], ceil_mode: bool = False, count_include_pad: bool = True,
    divisor_override: int? = None', launches: pools.average_backward, accepts: {grad_output: floats}, aicpu: none,
    kernel: unknown}
  MaxPool2dWithMaskBackward: {args: &max_backward 'grad_output: Tensor, self: Tensor, indices: Tensor,
    kernel_size: int[], stride: int[] = [], padding: int[] = [0], dilation: int[] = [1], ceil_mode: bool = False',
    launches: pools.maximum_backward, accepts: {grad_output: {910 910b: floats}}, kernel: MaxPool3DGradWithArgmax,
    aicpu: none, rules: {private_format_kernel: MaxPoolGradWithArgmaxV1, only_for_unit_window: {910b: true}}}
  MaxPool2dWithIndicesBackward: {args: *max_backward, launches: pools.maximum_backward,
    accepts: {grad_output: {newer: float32, 950: +float16 bfloat16}}, kernel: MaxPool3DGradWithArgmax, aicpu: none}
  AdaptiveAvgPool2dBackward: {args: 'grad_output: Tensor, self: Tensor', launches: pools.adaptive_average_backward,
    accepts: {grad_output: floats}, kernel: AdaptiveAvgPool3dGrad, aicpu: none, rules: {channels_last: {910b: true}}}
  AdaptiveMaxPool2d: {args: 'self: Tensor, output_size: int[] -> out, indices', launches: pools.adaptive_maximum,
    accepts: {self: floats float64}, aicpu: {all: float64, older: +floats}, kernel: unknown}
  AdaptiveMaxPool2dBackward: {args: 'grad_output: Tensor, self: Tensor, indices: Tensor', launches: gradients.of_input,
    accepts: {grad_output: {newer: floats}}, aicpu: none, kernel: unknown}
  MaxUnpool2d: {args: 'self: Tensor, indices: Tensor, output_size: int[]', launches: pools.unpool,
    accepts: {self: ints float16 float32 float64}, kernel: ScatterElementsV2,
    aicpu: {910 910b: int16 int64 float64, 310p 310b: reals, 950: none}}
  AvgPool3d: {args: *average, launches: pools.average, accepts: {self: {310p newer: floats}}, kernel: AvgPool3D,
    aicpu: none, rules: {spatial_dims: 3}}
  AvgPool3dBackward: {args: *average_backward, launches: pools.average_backward,
    accepts: {grad_output: {newer: floats}}, kernel: AvgPool3DGrad, aicpu: none, rules: {spatial_dims: 3}}
  AdaptiveAvgPool3d: {args: 'self: Tensor, output_size: int[]', launches: pools.adaptive_average,
    accepts: {self: floats}, aicpu: none, rules: {spatial_dims: 3}}
  MaxPool3dWithArgmax: {args: 'self: Tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0],
    dilation: int[] = [1], ceil_mode: bool = False -> out, indices', launches: pools.maximum,
    accepts: {self: {newer: floats}}, kernel: MaxPool3DWithArgmaxV2, aicpu: none, rules: {spatial_dims: 3}}
  MaxPool3dWithArgmaxBackward: {args: *max_backward, launches: pools.maximum_backward,
    accepts: {grad_output: {newer: floats}}, kernel: MaxPool3DGradWithArgmax, aicpu: none, rules: {spatial_dims: 3}}
  AdaptiveAvgPool3dBackward: {args: 'grad_output: Tensor, self: Tensor', launches: pools.adaptive_average_backward,
    accepts: {grad_output: floats float64}, kernel: AdaptiveAvgPool3dGrad, rules: {spatial_dims: 3}}
  AdaptiveMaxPool3d: {args: 'self: Tensor, output_size: int[] -> out, indices', launches: pools.adaptive_maximum,
    accepts: {self: {newer: floats}}, aicpu: none, kernel: unknown, rules: {spatial_dims: 3}}
  AdaptiveMaxPool3dBackward: {args: 'grad_output: Tensor, self: Tensor, indices: Tensor', launches: gradients.of_input,
    accepts: {grad_output: {newer: floats}}, aicpu: none, kernel: unknown}
  MaxUnpool3d: {args: 'self: Tensor, indices: Tensor, output_size: int[], stride: int[], padding: int[]',
    launches: pools.unpool, accepts: {self: ints float16 float32 float64}, kernel: ScatterElementsV2,
    aicpu: {910 910b: int16 int64 float64, 310p 310b: reals, 950: none}, rules: {spatial_dims: 3}}
