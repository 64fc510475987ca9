# Every trait, rule and list that an overlay of this format could amend.
architectures:
  ascend910b: {traits: {aclop: true, memory_copy_bytes: 400000, narrow_scalars: false, view_copy_any_layout: false}}
ops:
  Abs: {lists: {ComplexAbs: +float32, copied: +float32}, rules: {out: same, result: real}}
  AdaptiveAvgPool2d: {lists: {in_float16: +float32}, rules: {average_by: products}}
  Add: {lists: {always_scaled: +float32, axpy: +float32, axpy_v2: +float32}, rules: {mixed_inputs: true, strided: true}}
  Addcdiv: {rules: {scalars: coefficients}}
  Addcmul: {lists: {axpy_v2: +float32, checked: +float32}, rules: {scalars: coefficients}}
  Addmm: {lists: {kernel_bias: +float32, lowered: +float32}, rules: {batch_kernel: BatchMatMulV2, cube_math_type: 0, cube_modes: refused float16 float16 refused, gemm: true, matrix_kernel: MatMulV2, private_format: true, skips_scaling: true, tuned_by_shape: true, unbatches: true}}
  Adds: {lists: {always_scaled: +float32, axpy: +float32, axpy_v2: +float32}, rules: {strided: true}}
  All: {lists: {uncast: +float32}, rules: {keeps_dtype: true}}
  Amax: {rules: {largest: true}}
  Any: {lists: {strided: +float32, uncast: +float32}, rules: {keeps_dtype: true, largest: true, strided_rank: 4}}
  ArgMax: {rules: {int32_indices: true, largest: true}}
  ArgMin: {lists: {in_int64: +float32}, rules: {fills_scalar: true, int32_indices: true}}
  Argsort: {lists: {no_single_elements: +float32}, rules: {int32_indices: true, longest_row: 100000, shortest_row: 2}}
  AsStrided: {rules: {is_copy: true}}
  Baddbmm: {lists: {lowered: +float32}, rules: {batch_kernel: BatchMatMulV2, cube_math_type: 0, cube_modes: refused float16 float16 refused, gemm: true, matrix_kernel: MatMulV2, private_format: true, tuned_by_shape: true, unbatches: true}}
  BatchMatMul: {lists: {lowered: +float32}, rules: {batch_kernel: BatchMatMulV2, cube_math_type: 0, cube_modes: refused float16 float16 refused, matrix_kernel: MatMulV2, private_format: true, tuned_by_shape: true, unbatches: true}}
  BatchNorm: {rules: {always_fused: true, fused_from_channels: 64}}
  BatchNormBackward: {rules: {always_fused: true}}
  BitwiseAndScalar: {lists: {LogicalAnd: +float32}, rules: {scalars: full}}
  BitwiseAndTensor: {lists: {LogicalAnd: +float32}}
  BitwiseNot: {lists: {LogicalNot: +float32}, rules: {out: same}}
  BitwiseOrTensor: {lists: {LogicalOr: +float32}}
  BitwiseXorTensor: {lists: {NotEqual: +float32}}
  Cast: {rules: {is_copy: true}}
  Cat: {rules: {aligned_groups: 1536, group_size: 32, reads_strided: true}}
  Ceil: {rules: {out: same}}
  Clamp: {lists: {in_out: +float32}, rules: {out: first, scalars: kind}}
  ClampMax: {lists: {in_out: +float32}, rules: {out: first, scalars: kind}}
  ClampMin: {lists: {in_out: +float32}, rules: {out: first, scalars: kind}}
  ConstantPadNd: {lists: {pad_only: +float32}}
  Contiguous: {rules: {is_copy: true}}
  Convolution: {lists: {lowered: +float32, transposed_also: +float32}, rules: {cube_math_type: 0, cube_modes: float32 hf32 float16 hf32, forward_kernel: Conv2D, plain_2d_only: true, private_format: true}}
  ConvolutionBackward: {lists: {lowered: +float32, one_gradient: +float32}, rules: {cube_math_type: 0, cube_modes: float32 float16 float16 hf32, filter_kernel: Conv2DBackpropFilter, groups_may_narrow: true, input_kernel: Conv2DBackpropInput, private_format: true, same_dtypes: true}}
  Cos: {rules: {out: unchecked, result: floating}}
  Cumsum: {lists: {cube: +float32}, rules: {cube_length: 512, cube_rows: 12800}}
  Div: {lists: {in_int32: +float32, mixed: +float32, uncast: +float32}, rules: {out: promoted, result: floating, strided: true}}
  DivMod: {lists: {floor_in_float32: +float32, floor_in_int32: +float32, mixed: +float32, none_in_float32: +float32, none_uncast: +float32, trunc_in_float32: +float32, trunc_uncast: +float32, truncated_with_float32: +float32}, rules: {floor_out: promoted, none_out: promoted, trunc_out: promoted, truncate_div: true}}
  DivMods: {lists: {floor_in_float32: +float32, floor_in_int32: +float32, mixed: +float32, none_in_float32: +float32, none_uncast: +float32, trunc_in_float32: +float32, trunc_uncast: +float32, truncated_with_float32: +float32}, rules: {floor_out: first, none_out: first, scalars: full, trunc_out: first, truncate_div: true}}
  Divs: {lists: {in_float32: +float32, in_int32: +float32, muls_kernel: +float32, uncast: +float32}, rules: {out: first, result: floating, scalars: full, strided: true}}
  Embedding: {lists: {own_kernel: +float32}}
  EmbeddingDenseBackward: {lists: {to_int64: +float32, uncast: +float32, uncast_if_large: +float32}, rules: {sorts_indices_as: float32, v2_by_size: true, v2_int32_indices: true, v2_unsorted_width: 512}}
  EqScalar: {lists: {unpaired: +float32}, rules: {result: bool, scalars: kind}}
  EqTensor: {lists: {checked: +float32}, rules: {result: bool, weak_0d: true}}
  Erf: {rules: {result: floating}}
  Exp: {rules: {result: floating}}
  Floor: {lists: {copied: +float32}, rules: {out: same}}
  FloorDivide: {lists: {in_float32: +float32}, rules: {out: unchecked, result: numeric, scalars: full}}
  FloorDivides: {lists: {in_float32: +float32}, rules: {out: unchecked, result: numeric, scalars: full}}
  Gather: {lists: {may_cast_index: +float32, strided: +float32}, rules: {last_dim_only: true, limits_size: true, slices_index: true}}
  GeScalar: {lists: {checked: +float32, in_int8: +float32}, rules: {result: bool, scalars: exact}}
  GeTensor: {lists: {in_int8: +float32}, rules: {result: bool, strided: true, weak_0d: true}}
  Gelu: {rules: {out: same}}
  GeluBackward: {rules: {broadcasts: smaller, out: unchecked}}
  GeluBackwardV2: {rules: {broadcasts: smaller, out: same}}
  GeluV2: {rules: {out: same}}
  GroupNorm: {lists: {in_float32: +float32}, rules: {is_split: true}}
  GtScalar: {lists: {in_int8: +float32}, rules: {result: bool, scalars: exact, strided: true}}
  GtTensor: {lists: {checked: +float32, in_int8: +float32}, rules: {result: bool, weak_0d: true}}
  Histc: {rules: {finds_range: true}}
  Index: {lists: {aicore_only: +float32}, rules: {any_layout: true, index_check: true, max_element_positions: 500000}}
  IndexAdd: {lists: {in_float32: +float32, scatter_add: +float32, sorted: +float32}, rules: {sorts_indices_as: float32}}
  IndexCopy: {lists: {index_put: +float32}}
  IndexPutImpl: {lists: {add_in_float32: +float32, add_in_int32: +float32, large_add: +float32, large_replace: +float32, may_add_in_int32: +float32, may_sort_add: +float32, size_limited: +float32}, rules: {any_layout: true, index_check: true, skips_leading: true}}
  InplaceBernoulli: {lists: {aicore_probs: +float32, own_precision: +float32}, rules: {generator: StatelessBernoulli}}
  InplaceCopy: {rules: {is_copy: true}}
  InplaceDiv: {lists: {in_int32: +float32, mixed: +float32, uncast: +float32}, rules: {mixed_gives_self: true, out: promoted, result: floating, strided: true}}
  InplaceMul: {rules: {any_rank: true, checks_cast: true, mixed_inputs: false, strided_rank: 0}}
  InplaceNormal: {lists: {own_precision: +float32, scaled_apart: +float32}, rules: {generator: DSARandomNormal, pytorch_kernel: StatelessNormal}}
  InplaceOne: {rules: {value: 1}}
  InplaceRandom: {lists: {needs_no_cast: +float32, own_precision: +float32, scaled_apart: +float32}, rules: {generator: DSARandomUniform, pytorch_kernel: StatelessRandom}}
  InplaceRelu: {lists: {copied: +float32, untouched: +float32}, rules: {out: same}}
  InplaceUniform: {lists: {own_precision: +float32, scaled_apart: +float32}, rules: {generator: DSARandomUniform, pytorch_kernel: StatelessUniform}}
  InplaceZero: {rules: {any_rank: true, value: 0}}
  IsFinite: {lists: {always_true: +float32}, rules: {result: bool}}
  LayerNorm: {rules: {kernel: LayerNormV3, needs_affine: true, some_sizes_take: LayerNormV4}}
  LayerNormBackward: {rules: {is_split: true}}
  LeScalar: {lists: {in_float32: +float32}, rules: {result: bool, scalars: single}}
  LeTensor: {lists: {checked: +float32, in_float32: +float32}, rules: {result: bool, weak_0d: true}}
  Lerps: {rules: {same_dtype: true, scalars: coefficients}}
  LinalgVectorNorm: {lists: {uncast: +float32}, rules: {never_casts: true, one_kernel: true}}
  Log: {lists: {uncast: +float32}, rules: {result: floating}}
  LogicalAnd: {lists: {in_bool: +float32}, rules: {result: bool}}
  LogicalNot: {lists: {in_bool: +float32}, rules: {result: bool}}
  LogicalOr: {lists: {in_bool: +float32, uncast: +float32}, rules: {result: bool}}
  LtScalar: {lists: {checked: +float32, in_uint8: +float32, unpaired: +float32}, rules: {result: bool, scalars: single}}
  LtTensor: {lists: {in_uint8: +float32}, rules: {result: bool, weak_0d: true}}
  Matmul: {lists: {lowered: +float32}, rules: {batch_kernel: BatchMatMulV2, cube_math_type: 0, cube_modes: refused float16 float16 refused, matrix_kernel: MatMulV2, private_format: true, tuned_by_shape: true, unbatches: true}}
  Max: {rules: {largest: true}}
  MaxDim: {lists: {in_float32: +float32}, rules: {int32_indices: true, largest: true}}
  MaxPool2dWithIndices: {rules: {dilates: true, int32_indices: true, max_plane: 2147483647, pool_kernel: MaxPool3DWithArgmaxV2}}
  MaxPool2dWithMask: {lists: {in_float16: +float32, in_float32: +float32}, rules: {max_plane: 2147483647, pool_kernel: MaxPoolWithArgmaxV1, unit_window_kernel: MaxPoolWithArgmaxV1}}
  Maximum: {lists: {LogicalOr: +float32}, rules: {integers_as_out: true, weak_0d: true}}
  Mean: {lists: {strided: +float32}, rules: {strided_rank: 4}}
  MinDim: {lists: {in_float32: +float32}, rules: {int32_indices: true}}
  Minimum: {lists: {LogicalAnd: +float32}, rules: {integers_as_out: true, weak_0d: true}}
  Mm: {lists: {lowered: +float32}, rules: {batch_kernel: BatchMatMulV2, cube_math_type: 0, cube_modes: refused float16 float16 refused, matrix_kernel: MatMulV2, private_format: true, tuned_by_shape: true, unbatches: true}}
  Mul: {rules: {checks_cast: true, mixed_inputs: true, strided_rank: 4}}
  Muls: {lists: {in_float32: +float32, muls_kernel: +float32, muls_scalars: +float32}, rules: {any_rank: true, bool_by_float64_in_float32: true, checks_cast: true, strided_rank: 4}}
  Multinomial: {lists: {composed: +float32}, rules: {composed_above: 0, generator: DSARandomUniform}}
  NLLLoss: {lists: {in_float32: +float32, target_in_int32: +float32}}
  NLLLossBackward: {lists: {in_float32: +float32, target_in_int32: +float32}, rules: {kernel: NLLLossGrad}}
  NeScalar: {rules: {result: bool, scalars: kind}}
  NeTensor: {lists: {checked: +float32}, rules: {result: bool, weak_0d: true}}
  Nonzero: {rules: {rank_0_on_aicpu: true}}
  Norm: {lists: {uncast: +float32}, rules: {never_casts: true, one_kernel: true}}
  PowScalarTensor: {lists: {uncast_on_aicpu: +float32}, rules: {fills_ones: true, float32_by_out: true, scalars: complex}}
  PowTensorScalar: {lists: {pows: +float32, squared: +float32, squared_in_int32: +float32}, rules: {checks_exponent: true, float32_by_out: true, scalars: complex, skips_first_power: true}}
  Prod: {lists: {in_float32: +float32, uncast: +float32}}
  Reciprocal: {rules: {out: unchecked, result: floating}}
  ReduceSum: {lists: {strided: +float32}, rules: {strided_rank: 4}}
  Relu: {lists: {copied: +float32}, rules: {out: same}}
  RemainderTensorScalar: {lists: {expanded: +float32}, rules: {narrow_scalars: false, scalars: kind}}
  RemainderTensorTensor: {lists: {expanded: +float32}, rules: {narrow_scalars: false, scalars: kind}}
  RepeatInterleaveInt: {rules: {broadcasts_int: true}}
  RepeatInterleaveIntWithDim: {lists: {v2: +float32}, rules: {broadcasts_int: true}}
  RepeatInterleaveWithDim: {lists: {v2: +float32}}
  RmsNorm: {lists: {float32_gamma: +float32}}
  Roll: {rules: {single_launch: true}}
  Round: {rules: {out: same}}
  Rsqrt: {lists: {in_out: +float32}, rules: {out: unchecked, result: floating}}
  Rsub: {lists: {always_scaled: +float32, axpy: +float32, axpy_v2: +float32}, rules: {reversed: true}}
  Rsubs: {lists: {always_scaled: +float32, axpy: +float32, axpy_v2: +float32}, rules: {reversed: true, scalars: floating}}
  Scatter: {lists: {aicpu_in_float32: +float32, linear_index: +float32, moves_self: +float32, row_kernels: +float32, transposes: +float32, v2_add: +float32, v2_mul: +float32, v2_replace: +float32}, rules: {rank_0_is_1: true, sorts_indices_as: float32, sorts_rows: true, v2_equal_middle: true, v2_row_limit: 48000}}
  ScatterAdd: {lists: {aicpu_in_float32: +float32, linear_index: +float32, moves_self: +float32, row_kernels: +float32, transposes: +float32, v2_add: +float32, v2_mul: +float32, v2_replace: +float32}, rules: {rank_0_is_1: true, sorts_indices_as: float32, sorts_rows: true, v2_equal_middle: true, v2_row_limit: 48000}}
  ScatterValue: {lists: {aicpu_in_float32: +float32, linear_index: +float32, moves_self: +float32, row_kernels: +float32, transposes: +float32, v2_add: +float32, v2_mul: +float32, v2_replace: +float32}, rules: {rank_0_is_1: true, sorts_indices_as: float32, sorts_rows: true, v2_equal_middle: true, v2_row_limit: 48000}}
  SelectRange: {rules: {is_copy: true}}
  Sigmoid: {lists: {in_out: +float32}, rules: {out: unchecked, result: floating}}
  SigmoidBackward: {rules: {broadcasts: all}}
  Sign: {lists: {in_int32: +float32, unproven: +float32}, rules: {out: same}}
  Silu: {rules: {out: same}}
  SiluBackward: {lists: {mixed: +float32}, rules: {out: same, same_dtype: true, same_shape: true}}
  Sin: {rules: {out: unchecked, result: floating}}
  Sort: {lists: {in_float16: +float32, in_float32: +float32, in_uint8: +float32}, rules: {int32_indices: true, longest_row: 100000, may_skip_transposes: true, stable_ascending_on_aicpu: true}}
  Sqrt: {lists: {in_float64: +float32}, rules: {result: floating}}
  Stack: {rules: {group_size: 32}}
  Sub: {lists: {always_scaled: +float32, axpy: +float32, axpy_in_float32: +float32, axpy_v2: +float32}}
  Subs: {lists: {always_scaled: +float32, axpy: +float32, axpy_v2: +float32}}
  Tanh: {rules: {result: floating}}
  TanhBackward: {rules: {out: same, same_dtype: true}}
  ThresholdBackward: {lists: {only_at_zero: +float32}, rules: {out: same, same_dtype: true, scalars: coefficients}}
  Topk: {lists: {in_float16: +float32, radix: +float32, short_rows_on_aicpu: +float32, topk_v3: +float32}, rules: {may_skip_transposes: true, may_sort: true, radix_above: 1000, short_row: 22, short_rows_above: 65000, short_rows_below: 25000000, small_k: 8, small_k_elements: 32768, topk_v3_below: 16}}
  Triu: {rules: {empty_vector: true}}
  Unique2: {lists: {by_sorting: +float32}}
  VarCorrection: {rules: {one_kernel: true}}
  ViewCopy: {rules: {is_copy: true}}
