# Upsampling, grid sampling and padding by the edges, with launches and no kernel of ours.
# `accepts` and `aicpu` are as in long_tail.yaml.
ops:
  UpsampleNearest1dV2: {args: &nearest_1d 'self: Tensor, output_size: int[], scales: number? = None',
    launches: resizing.upsample, accepts: {self: uint8 floats float64}, kernel: UpsampleNearest3d, aicpu: uint8 float64,
    rules: {spatial_dims: 1}}
  UpsampleNearest1dBackward: {args: 'grad_out: Tensor, output_size: int[], input_size: int[], scales: number? = None',
    launches: resizing.upsample_backward, accepts: {grad_out: floats bfloat16 float64}, kernel: unknown,
    rules: {spatial_dims: 1}}
  UpsampleNearestExact1d: {args: *nearest_1d, launches: resizing.upsample,
    accepts: {self: {310p newer: floats, 910b: +uint8}}, kernel: UpsampleNearest, aicpu: none, rules: {spatial_dims: 1}}
  UpsampleNearestExact1dBackward: {args: 'grad_output: Tensor, output_size: int[], input_size: int[],
    scales: number? = None', launches: resizing.upsample_backward, accepts: {grad_output: {newer: floats}},
    kernel: UpsampleNearestExact2dGrad, aicpu: none, rules: {spatial_dims: 1}}
  UpsampleLinear1d: {args: 'self: Tensor, output_size: int[], align_corners: bool = False, scales: number? = None',
    launches: resizing.upsample, accepts: {self: floats bfloat16}, aicpu: none, rules: {spatial_dims: 1}}
  UpsampleLinear1dBackward: {args: 'grad_out: Tensor, output_size: int[], input_size: int[],
    align_corners: bool = False, scales: number? = None', launches: resizing.upsample_backward,
    accepts: {grad_out: {all: none, 910 910b: +any, 950: +floats}}, kernel: UpsampleBilinear2dGrad, aicpu: none,
    rules: {spatial_dims: 1}}
  UpsampleNearest2dV2: {args: &nearest_2d 'self: Tensor, output_size: int[], scales_h: number? = None,
    scales_w: number? = None', launches: resizing.upsample, accepts: {self: uint8 floats float64}, aicpu: uint8 float64,
    kernel: unknown}
  UpsampleNearest2dBackward: {args: 'grad_out: Tensor, output_size: int[], input_size: int[], scales_h: number? = None,
    scales_w: number? = None', launches: resizing.upsample_backward, accepts: {grad_out: floats}, aicpu: none,
    kernel: unknown}
  UpsampleNearestExact2d: {args: *nearest_2d, launches: resizing.upsample,
    accepts: {self: {310p newer: floats, 910b: +uint8}}, kernel: UpsampleNearest, aicpu: none}
  UpsampleNearestExact2dBackward: {args: 'grad_output: Tensor, output_size: int[], input_size: int[],
    scales_h: number? = None, scales_w: number? = None', launches: resizing.upsample_backward,
    accepts: {grad_output: {newer: floats}}, kernel: UpsampleNearestExact2dGrad, aicpu: none}
  UpsampleBilinear2d: {args: &linear_2d 'self: Tensor, output_size: int[], align_corners: bool = False,
    scales_h: number? = None, scales_w: number? = None', launches: resizing.upsample,
    accepts: {self: floats bfloat16 float64}, aicpu: float64, kernel: unknown}
  UpsampleBilinear2dBackwardV2: {args: &linear_2d_backward 'grad_out: Tensor, output_size: int[], input_size: int[],
    align_corners: bool = False, scales_h: number? = None, scales_w: number? = None',
    launches: resizing.upsample_backward, accepts: {grad_out: {910 310p newer: floats}}, kernel: UpsampleBilinear2dGrad,
    aicpu: none}
  UpsampleBilinear2dAA: {args: 'input: Tensor, output_size: int[], align_corners: bool = False,
    scales_h: number? = None, scales_w: number? = None', launches: resizing.upsample, accepts: {input: {newer: floats}},
    aicpu: none}
  UpsampleBilinear2dAABackward: {args: 'grad_output: Tensor, output_size: int[], input_size: int[],
    align_corners: bool = False, scales_h: number? = None, scales_w: number? = None',
    launches: resizing.upsample_backward, accepts: {grad_output: {newer: floats}}, aicpu: none}
  UpsampleBicubic2d: {args: *linear_2d, launches: resizing.upsample, accepts: {self: floats}, aicpu: none}
  UpsampleBicubic2dBackward: {args: *linear_2d_backward, launches: resizing.upsample_backward,
    accepts: {grad_out: floats}, kernel: UpsampleBicubic2dGrad, aicpu: none}
  UpsampleBicubic2dAA: {args: 'x: Tensor, output_size: int[], align_corners: bool = False, scales_h: number? = None,
    scales_w: number? = None', launches: resizing.upsample, accepts: {x: {newer: floats}}, aicpu: none}
  UpsampleBicubic2dAAGrad: {args: 'grad_output: Tensor, output_size: int[], input_size: int[],
    align_corners: bool = False, scales_h: number? = None, scales_w: number? = None',
    launches: resizing.upsample_backward, accepts: {grad_output: {newer: floats}}, aicpu: none}
  UpsampleNearest3d: {args: &nearest_3d 'self: Tensor, output_size: int[], scales_d: number? = None,
    scales_h: number? = None, scales_w: number? = None', launches: resizing.upsample,
    accepts: {self: {all: floats, 910 310b: +bfloat16 float64, 910b: +float64, 950: +uint8 float64}},
    aicpu: {910 310b 910b: float64, 910 310b: +floats bfloat16}, rules: {spatial_dims: 3}}
  UpsampleNearest3dBackward: {args: &nearest_3d_backward 'grad_out: Tensor, output_size: int[], input_size: int[],
    scales_d: number? = None, scales_h: number? = None, scales_w: number? = None', launches: resizing.upsample_backward,
    accepts: {grad_out: floats bfloat16 float64}, kernel: UpsampleNearest3dGrad,
    aicpu: {all: float64, older: +floats bfloat16}, rules: {spatial_dims: 3}}
  UpsampleNearestExact3d: {args: *nearest_3d, launches: resizing.upsample, accepts: {self: {310p newer: floats}},
    aicpu: none, rules: {spatial_dims: 3}}
  UpsampleNearestExact3dBackward: {args: *nearest_3d_backward, launches: resizing.upsample_backward,
    accepts: {grad_out: {newer: floats}}, kernel: UpsampleNearestExact3dGrad, aicpu: none, rules: {spatial_dims: 3}}
  UpsampleTrilinear3d: {args: 'self: Tensor, output_size: int[], align_corners: bool = False, scales_d: number? = None,
    scales_h: number? = None, scales_w: number? = None', launches: resizing.upsample,
    accepts: {self: {all: floats, 910: +bfloat16 float64, 910b: +float64}}, kernel: ResizeUpsampleTrilinear,
    aicpu: {all: none, 910: +floats bfloat16 float64, 310b: +floats, 910b: +float64}, rules: {spatial_dims: 3}}
  UpsampleTrilinear3dBackward: {args: 'grad_out: Tensor, output_size: int[], input_size: int[],
    align_corners: bool = False, scales_d: number? = None, scales_h: number? = None, scales_w: number? = None',
    launches: resizing.upsample_backward, accepts: {grad_out: floats bfloat16 float64},
    aicpu: {all: float64, older: +floats bfloat16, 950: +floats}, rules: {spatial_dims: 3}}
  GridSampler2D: {args: &grid 'input: Tensor, grid: Tensor, interpolation_mode: int = 0, padding_mode: int = 0,
    align_corners: bool = False', launches: resizing.grid_sample,
    accepts: {input: {all: floats float64, 910 310b: +bfloat16}}, kernel: GridSample}
  GridSampler2DBackward: {args: &grid_backward 'grad_output: Tensor, input: Tensor, grid: Tensor,
    interpolation_mode: int = 0, padding_mode: int = 0, align_corners: bool = False, output_mask: bool[] = [True, True]
    -> input_grad, grid_grad', launches: resizing.grid_sample_backward, accepts: {grad_output: floats float64},
    kernel: GridSampler2DGrad, aicpu: {all: float64, 910: +floats}}
  GridSampler3D: {args: *grid, launches: resizing.grid_sample, accepts: {input: floats float64}, kernel: GridSample,
    aicpu: {all: float64, older: +floats}, rules: {spatial_dims: 3}}
  GridSampler3DBackward: {args: *grid_backward, launches: resizing.grid_sample_backward,
    accepts: {grad_output: floats bfloat16 float64}, kernel: GridSampler3DGrad,
    aicpu: {all: float64, older: +floats bfloat16}, rules: {spatial_dims: 3}}
  AffineGrid: {args: 'theta: Tensor, size: int[], align_corners: bool = False', launches: resizing.affine_grid,
    accepts: {theta: floats}, aicpu: floats}
  ReflectionPad1d: {args: &pad 'self: Tensor, padding: int[]', launches: resizing.reflect,
    accepts: {self: {all: bool reals, 910b: +complex, 950: +wide_uints complex float8}}, kernel: MirrorPad,
    aicpu: {older: bool int8 uint8 float64, 910b: bool int8 uint8 float64 complex, 950: complex},
    rules: {spatial_dims: 1}}
  ReflectionPad1dBackward: {args: &pad_backward 'grad_output: Tensor, self: Tensor, padding: int[]',
    launches: resizing.pad_backward, accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV4Grad}
  ReflectionPad2d: {args: *pad, launches: resizing.reflect,
    accepts: {self: {all: bool reals, 910b: +complex, 950: +wide_uints complex float8}}, kernel: MirrorPad,
    aicpu: {older: bool int8 uint8 float64, 910b: bool int8 uint8 float64 complex, 950: complex}}
  ReflectionPad2dBackward: {args: *pad_backward, launches: resizing.pad_backward,
    accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV4Grad}
  ReflectionPad3d: {args: *pad, launches: resizing.reflect,
    accepts: {self: {all: bool reals, 910b: +complex, 950: +wide_uints complex float8}}, kernel: MirrorPad,
    aicpu: {older: bool int8 uint8 float64, 910b: bool int8 uint8 float64 complex, 950: complex},
    rules: {spatial_dims: 3}}
  ReflectionPad3dBackward: {args: *pad_backward, launches: resizing.pad_backward,
    accepts: {grad_output: floats bfloat16 float64 complex}, kernel: ReflectionPad3dGrad}
  ReplicationPad1d: {args: *pad, launches: resizing.replicate,
    accepts: {self: {all: reals bfloat16 complex, 950: +bool wide_uints float8}}, kernel: PadV3,
    aicpu: {all: complex, older: +ints bfloat16 float64, 910b: +ints float64}, rules: {spatial_dims: 1}}
  ReplicationPad1dBackward: {args: *pad_backward, launches: resizing.pad_backward,
    accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV3GradReplicate}
  ReplicationPad2d: {args: *pad, launches: resizing.replicate,
    accepts: {self: {all: reals bfloat16 complex, 950: +bool wide_uints float8}}, kernel: PadV3,
    aicpu: {all: complex, older: +ints bfloat16 float64, 910b: +ints float64}}
  ReplicationPad2dBackward: {args: *pad_backward, launches: resizing.pad_backward,
    accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV3GradReplicate}
  ReplicationPad3d: {args: *pad, launches: resizing.replicate,
    accepts: {self: {all: reals bfloat16 complex, 950: +bool wide_uints float8}}, kernel: PadV3,
    aicpu: {all: complex, older: +ints bfloat16 float64, 910b: +ints float64}, rules: {spatial_dims: 3}}
  ReplicationPad3dBackward: {args: *pad_backward, launches: resizing.pad_backward,
    accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV3GradReplication,
    aicpu: {all: float64 complex, older: +floats bfloat16}}
