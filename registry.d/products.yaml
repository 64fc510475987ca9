# Matrix products, convolution and pooling.
# docs/options.md explains the rules and lists.
ops:
  Matmul:
    args: &two_matrices 'self: Tensor, mat2: Tensor, cube_math_type: int? = None'
    family: matmul.matmul
    <<: &product
      accepts: {self mat2 out: floats}
      lists: &product_lists
        {lowered: float32, plain_if_aligned: float16, tuned_format: float16 bfloat16, cleared: {910b: float32}}
      rules: &product_rules
        cube_math_type: &default_mode {all: 0, older: 1}
        cube_modes:
          910 310p: refused float16 float16 refused unknown
          310b: float16 float16 float16 float16 unknown
          newer: float32 hf32 float16 hf32 unknown
        private_format: {older: true}
        matrix_kernel: {all: MatMulV2, 950: MatMulV3}
        batch_kernel: {all: BatchMatMulV2, 950: BatchMatMulV3}
        tile_side: 16
        tuned_by_shape: {910b: true}
        longest_flipped_row: {910b: 65535}  # a guess: profiles show TransData for 151,936, and none for 6,144
        cleared_from: 100000000  # no profile has a smaller product of this kind
        unbatches: {950: true}
      examples: ['T[2,3] T[3,4]']
      undocumented_on: 310b
  Mm:
    args: *two_matrices
    family: matmul.mm
    <<: *product
  BatchMatMul:
    args: *two_matrices
    family: matmul.batch_matmul
    examples: ['T[2,2,3] T[2,3,4]']
    <<: *product
  Addmm:
    args: 'self: Tensor, mat1: Tensor, mat2: Tensor, beta: Scalar = 1, alpha: Scalar = 1, cube_math_type: int? = None'
    family: matmul.addmm
    accepts: {self mat1 mat2 out: floats}
    lists: {<<: *product_lists, kernel_bias: {older: float16, newer: any}}
    rules: {<<: *product_rules, skips_scaling: true, gemm: true}
    inplace: true
    examples: ['T[2,4] T[2,3] T[3,4]']
    undocumented_on: 310b
  Baddbmm:
    args: 'self: Tensor, batch1: Tensor, batch2: Tensor, beta: Scalar = 1, alpha: Scalar = 1, cube_math_type: int? = None'
    family: matmul.baddbmm
    accepts: {self batch1 batch2 out: floats}
    lists: *product_lists
    rules: {<<: *product_rules, gemm: {910b: true}}
    inplace: true
    examples: ['T[2,2,4] T[2,2,3] T[2,3,4]']
    undocumented_on: 310b

  Convolution:
    args: >-
      input: Tensor, weight: Tensor, bias: Tensor? = None, stride: int[] = [1], padding: int[] = [0],
      dilation: int[] = [1], transposed: bool = False, output_padding: int[] = [0], groups: int = 1,
      cube_math_type: int? = None -> output
    family: convolution.convolution
    accepts: {input weight output: {all: floats, 310b: +bfloat16, 950: +hifloat8}, bias: floats bfloat16}
    deferred: input weight output
    lists: {lowered: float32 bfloat16, transposed_also: {950: float8_e4m3fn}, keeps_bias_dtype: float8}
    rules:
      cube_math_type: *default_mode
      cube_modes: {all: float32 hf32 float16 hf32 unknown, 910 310p: refused float16 float16 refused unknown}
      private_format: {older 910b: true}
      forward_kernel: {all: Conv2D, 950: Conv2DV2}
      plain_2d_only: {310b: true}
      clears_grouped_weight: {910b: true}
    examples: ['T[1,2,5,5] T[3,2,3,3]']
    undocumented_on: '910'
  ConvolutionBackward:
    args: >-
      grad_output: Tensor, input: Tensor, weight: Tensor, bias_sizes: int[]? = None, stride: int[] = [1],
      padding: int[] = [0], dilation: int[] = [1], transposed: bool = False, output_padding: int[] = [0],
      groups: int = 1, output_mask: bool[] = [True, True, True], cube_math_type: int? = None
      -> grad_input, grad_weight, grad_bias
    family: convolution.convolution_backward
    accepts:
      grad_output input weight grad_input grad_weight grad_bias:
        {all: floats, 310b: +bfloat16, 950: +float8_e4m3fn hifloat8}
    lists: {lowered: float32, one_gradient: float8}
    rules:
      cube_math_type: *default_mode
      cube_modes:
        910 310p: refused float16 float16 refused unknown
        310b: float32 float16 float16 hf32 unknown
        newer: float32 hf32 float16 hf32 unknown
      private_format: {older 910b: true}
      input_kernel: {all: Conv2DBackpropInput, 950: Conv3DBackpropInputV2}
      filter_kernel: {all: Conv2DBackpropFilter, 950: Conv3DBackpropFilterV2}
      clears_grouped_weight: {910b: true}
      separate_gradients: {910b: true}
      same_dtypes: {950: true}
      groups_may_narrow: {older 910b: true}
    examples:
      - 'T[1,3,3,3] T[1,2,5,5] T[3,2,3,3] output_mask=[true,false,false]'
      - 'T[1,3,3,3] T[1,2,5,5] T[3,2,3,3]'
    undocumented_on: 310b

  MaxPool2dWithMask:
    args: &max_pool >-
      self: Tensor, kernel_size: int[], stride: int[] = [], padding: int[] = [0], dilation: int[] = [1],
      ceil_mode: bool = False -> out, indices
    family: pooling.max_pool_with_mask
    accepts: {self out: {all: none, 910 910b: +floats, 310p: +float32}, indices: {910 310p 910b: int8}}
    lists: {in_float16: {910: float32}, in_float32: bfloat16}
    rules:
      pool_kernel: {all: MaxPoolWithArgmaxV1, 910b: MaxPool3DWithArgmaxV2}
      unit_window_kernel: {910b: MaxPoolWithArgmaxV1}
      private_format_kernel: MaxPoolWithArgmaxV1
      max_plane: &max_plane {910b: 2147483647}
    examples: ['T[1,2,4,6] [2,2]']
    undocumented_on: 310b 950
  MaxPool2dWithIndices:
    args: *max_pool
    family: pooling.max_pool_with_indices
    accepts: {self out: {newer: floats}, indices: {newer: int32 int64}}
    rules:
      pool_kernel: {all: MaxPool3DWithArgmaxV2, 950: MaxPoolWithArgmaxV3}
      dilates: {950: true}
      int32_indices: {910b: true}
      max_plane: *max_plane
    examples: ['T[1,2,4,6] [2,2]']
    undocumented_on: older
  AdaptiveAvgPool2d:
    args: 'self: Tensor, output_size: int[]'
    family: pooling.adaptive_avg_pool
    accepts: {self out: floats}
    lists: {in_float16: {910 310b: float32}}
    rules: {average_by: {910 310b: products, 310p 910b: channels_last, 950: direct}}
    examples: ['T[1,2,4,6] [2,2]']
    undocumented_on: 310b
