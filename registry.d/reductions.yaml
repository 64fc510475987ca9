# Reductions, scans and sorting. opdispatch/registry/options/reductions.py explains each list and rule.
ops:
  ReduceSum:
    args: 'self: Tensor, dims: int[]? = [], keep_dims: bool = False, dtype: dtype? = None'
    family: reductions.reduce_sum
    accepts: {self dtype out: standard}
    lists: &strided {strided: {950: float32}}
    rules: {strided_rank: 4}
    undocumented_on: 310b
  Mean:
    args: 'self: Tensor, dim: int[]? = [], keep_dim: bool = False, dtype: dtype? = None'
    family: reductions.mean
    accepts: {self dtype out: reals complex}
    lists: *strided
    rules: {strided_rank: 4}
    undocumented_on: 310b
  Prod:
    args: 'self: Tensor, dtype: dtype? = None'
    family: reductions.prod
    accepts: {self: standard}
    lists: {in_float32: {older 910b: bool}, uncast: {950: float16 bfloat16}}
    undocumented_on: 310b
  Max:
    family: reductions.extreme
    kernel: ReduceMax
    accepts: &ordered {self out: bool reals}
    rules: {largest: true}
    undocumented_on: 310b
  Min:
    family: reductions.extreme
    kernel: ReduceMin
    accepts: *ordered
    undocumented_on: 310b
  Amax:
    args: &over_dims 'self: Tensor, dim: int[]? = [], keep_dim: bool = False'
    family: reductions.extreme_over
    kernel: ReduceMax
    accepts: *ordered
    rules: {largest: true}
    undocumented_on: 310b
  Amin:
    args: *over_dims
    family: reductions.extreme_over
    kernel: ReduceMin
    accepts: *ordered
    undocumented_on: 310b
  All:
    args: &truth_args 'self: Tensor, dim: int[]? = [], keepdim: bool = False'
    family: reductions.truth
    kernel: ReduceAll
    accepts: &truth {self: bool reals, out: bool uint8}
    lists: {uncast: {newer: floats}}
    rules: {keeps_dtype: {910b: true}}
  Any:
    args: *truth_args
    family: reductions.truth
    kernel: ReduceAny
    accepts: *truth
    lists: {uncast: {910b: floats}, strided: {950: float32}}
    rules: {largest: true, keeps_dtype: {910b: true}, strided_rank: 4}
  VarCorrection:
    args: 'self: Tensor, dim: int[]? = [], correction: int = 1, keepdim: bool = False'
    family: reductions.variance
    accepts: {self out: floats}
    rules: {one_kernel: {950: true}}
    undocumented_on: 310b
  LinalgVectorNorm:
    args: 'self: Tensor, ord: Scalar = 2, dims: int[]? = [], keep_dims: bool = False, dtype: dtype? = None'
    family: reductions.vector_norm
    accepts: {self dtype out: {all: floats bfloat16, older 910b: +bool ints wide_uints float64 float8}}
    lists: &norm_lists {uncast: {newer: floats}}
    rules: &norm_rules {one_kernel: {newer: true}, never_casts: {950: true}}
    undocumented_on: 310p
  Norm:
    args: 'self: Tensor, p_scalar: Scalar = 2, dim: int[]? = [], keepdim: bool = False'
    family: reductions.norm
    accepts: {self out: {older 910b: any, 950: floats}}
    lists: *norm_lists
    rules: *norm_rules
  Cumsum:
    args: 'self: Tensor, dim: int, dtype: dtype? = None'
    family: reductions.cumsum
    accepts: {self: any, dtype out: reals complex}
    lists: {cube: {910b: floats}}
    rules: {cube_rows: 12800, cube_length: 512}
    examples: ['T[2,3] 1', 'T[2,3] 1 float32']

  MaxDim:
    args: &with_index_args 'self: Tensor, dim: int, keepdim: bool = False -> out, indices'
    family: sorting.extreme_with_index
    kernel: ArgMaxWithValue
    accepts: &with_index {self out: {all: bool int64 floats, 950: +int32}}
    lists: &with_index_lists {in_float32: {all: bool, 310p 310b: +int64}}
    rules: {largest: true, int32_indices: {older 910b: true}}
    examples: &along ['T[2,3] 1']
    undocumented_on: 310b
  MinDim:
    args: *with_index_args
    family: sorting.extreme_with_index
    kernel: ArgMinWithValue
    accepts: *with_index
    lists: *with_index_lists
    rules: {int32_indices: {older 910b: true}}
    examples: *along
    undocumented_on: 310b
  ArgMax:
    args: &index_args 'self: Tensor, dim: int? = None, keepdim: bool = False'
    family: sorting.index_of_extreme
    kernel: ArgMaxV2
    accepts: {self: {all: reals, 310b: +bfloat16, 950: +uint16}}
    rules: {largest: true, int32_indices: {older 910b: true}}
    examples: *along
    undocumented_on: 310b
  ArgMin:
    args: *index_args
    family: sorting.index_of_extreme
    kernel: ArgMin
    accepts: {self: {all: reals, 310b: +bfloat16}, out: int32 int64}
    lists: {in_int64: ints}
    rules: {int32_indices: {310p: true}, fills_scalar: true}
    examples: *along
    undocumented_on: 310b
  Sort:
    args: 'self: Tensor, stable: bool = False, dim: int = -1, descending: bool = False -> values_out, indices_out'
    family: sorting.sort
    accepts:
      self: {all: bool ints floats bfloat16, 950: +wide_uints}
      values_out: {all: bool ints floats bfloat16, older 910b: +float64, 950: +wide_uints}
      indices_out: int64
    lists: {in_uint8: bool, in_float16: {910: float32 bfloat16}, in_float32: {310p 310b 910b: bfloat16}}
    rules:
      int32_indices: {older 910b: true}
      may_skip_transposes: {950: true}
      longest_row: &longest_row {310b: 100000}
      stable_ascending_on_aicpu: {310b: true}
    undocumented_on: 310b
  Argsort:
    args: 'self: Tensor, dim: int = -1, descending: bool = False'
    family: sorting.argsort
    accepts: {self: {all: ints floats, 950: +wide_uints}, out: int64}
    lists: {no_single_elements: {older 910b: bfloat16}}
    rules: {int32_indices: true, shortest_row: {910 310p 910b: 2}, longest_row: *longest_row}
    undocumented_on: 310b
  Topk:
    args: 'self: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True -> values_out, indices_out'
    family: sorting.topk
    accepts: {self values_out: {all: reals, 950: +wide_uints}, indices_out: int64}
    lists:
      in_float16: {910: float32}
      short_rows_on_aicpu: {950: int64}
      topk_v3: {310p: float16}
      radix: {910b: float16 bfloat16}
    rules:
      small_k: {all: 8, 950: 0}
      small_k_elements: {910: 32768}
      short_row: 22
      short_rows_above: 65000
      short_rows_below: 25000000
      topk_v3_below: 16
      radix_above: 1000
      int64_indices: {950: true}
      int64_sorted_k: 2000
      may_sort: {950: true}
      may_skip_transposes: {950: true}
    undocumented_on: 310b
  Unique2:
    args: >-
      self: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
      -> value_out, inverse_out, counts_out
    family: sorting.unique
    accepts: {self: bool reals wide_uints, inverse_out counts_out: int64}
    lists: {by_sorting: {950: ints wide_uints floats}}
    undocumented_on: older
  Histc:
    args: 'self: Tensor, bins: int = 100, min: Scalar = 0, max: Scalar = 0'
    family: sorting.histogram
    accepts: {self out: ints float16 float32}
    rules: {finds_range: {newer: true}}
    examples: ['T[2,3] 4 -4 4']
    undocumented_on: 310b
  IsInTensorScalar:
    args: 'element: Tensor, test_element: Scalar, assume_unique: bool = False, invert: bool = False'
    family: sorting.is_in
    accepts: {element test_element: reals, out: bool}
    undocumented_on: 310p 310b
