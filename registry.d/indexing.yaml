# Gathers, scatters, masks and repeats. opdispatch/registry/options/indexing.py explains each list and rule.
# Deterministic mode is taken to be off.
dtype_sets:
  indices: int32 int64
  interleaved: {all: bool ints floats, 950: +wide_uints}
  scatter_native: int8 int32 uint8 floats

ops:
  IndexSelect:
    args: 'self: Tensor, dim: int, index: Index'
    family: indexing.index_select
    accepts: &index_select {self out: standard wide_uints, index: indices}
    examples: ['T[2,3] 0 int64[2]']
    undocumented_on: 310b
  Select:
    args: 'self: Tensor, index: Index, dim: int'
    family: indexing.select
    runs_as: IndexSelect
    accepts: *index_select
    examples: ['T[2,3] int64[2] 0']
    undocumented_on: 310b
  IndexAdd:
    args: 'self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Scalar = 1'
    family: indexing.index_add
    accepts: {self source out: bool reals, index: indices}
    lists:
      scatter_add: {910b: int32 float32}
      sorted: {910b: float16 bfloat16}
      in_float32: {910b: bfloat16}
    rules: {sorts_indices_as: {910b: float32}}
    examples: ['T[2,3] 0 int64[2] T[2,3]']
    undocumented_on: older
  IndexCopy:
    args: 'self_ref: Tensor, dim: int, index: Tensor, source: Tensor -> out_ref'
    family: indexing.index_copy
    inplace: true
    accepts: {self_ref source out_ref: {all: standard, 950: +uint32 uint64}, index: indices}
    lists: {index_put: {950: bool reals uint32 uint64 complex64}}
    examples: ['T[2,3] 0 int64[2] T[2,3]']
    undocumented_on: older

  Scatter:
    args: 'self: Tensor, dim: int, index: Tensor, src: Tensor, reduce: none|add|multiply = 0'
    accepts: {self src out: standard, index: indices}
    scalar_form: ScatterValue
    examples: ['T[4,3] 1 int64[4,3] T[4,3]']
    <<: &scatter
      family: scatter.scatter
      aclop: scatter.scatter_aclop
      deferred: index src
      inplace: true
      undocumented_on: older
      lists: &scatter_lists
        transposes: {910 310b 910b: scatter_native}
        linear_index: {910b: scatter_native}
        moves_self: {910b: scatter_native, 950: any}
        row_kernels: {newer: scatter_native}
        adds_unsorted: ints wide_uints
        sorted_in_int32: uint8
        aicpu_in_float32: bfloat16
        aclop_value_in_float32: int32 int64 float64 complex128
        v2_replace: any
        v2_add: {all: any, 950: -float64}
        v2_mul: {all: any, 310p: none, 950: -bool -float64}
      rules: &scatter_rules
        v2_equal_middle: {910b: true}
        v2_row_limit: {310p: 48000}
        v2_min_rows: 3
        sorts_rows: {910b: true}
        sorted_max_rank: 3
        sorted_rows_below: 16777216  # 2^24
        sorts_indices_as: {910b: float32}
        rank_0_is_1: {950: true}
  ScatterValue:
    args: 'self: Tensor, dim: int, index: Tensor, value: Scalar, reduce: none|add|multiply = 0'
    accepts: {self out: standard, index: indices}
    examples: ['T[4,3] 1 int64[4,3] 2']
    <<: *scatter
  ScatterAdd:
    args: 'self: Tensor, dim: int, index: Tensor, src: Tensor'
    family: scatter.scatter
    accepts: {self src out: standard, index: indices}
    deferred: index src
    lists: *scatter_lists
    rules: *scatter_rules
    examples: ['T[4,3] 1 int64[4,3] T[4,3]']
    undocumented_on: older

  Gather:
    args: 'self: Tensor, dim: int, index: Tensor'
    family: gather.gather
    accepts: {self out: {all: bool reals wide_uints, 950: +float8_e4m3fn float8_e5m2}, index: indices}
    deferred: index
    lists:
      strided: {950: bool ints wide_uints floats float8}
      may_cast_index: {310p: float16}
    rules:
      last_dim_only: {all: true, 950: false}
      slices_index: {all: true, 950: false}
      limits_size: {all: true, 950: false}
      bytes_below: 2147483648  # 2^31
      length_below: 1073741824  # 2^30
      large_bytes: 3072000
      large_index: 2000
    examples: ['T[4,3] 1 int64[4,2]']
    undocumented_on: older 950
  Embedding:
    args: 'weight: Tensor, indices: Tensor'
    family: gather.embedding
    accepts: {weight out: standard, indices: indices}
    lists: {own_kernel: {950: bool reals complex64}}
    rules: {many_rows: 32, long_row_bytes: 2048}
    examples: ['T[4,3] int64[2]']
  EmbeddingDenseBackward:
    args: 'grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int = -1, scale_grad_by_freq: bool = False'
    family: gather.embedding_dense_backward
    accepts: {grad out: floats, indices: bool ints float16 float32 float64}
    lists:
      uncast: {950: floats}
      uncast_if_large: {910b: float16 bfloat16}
      to_int64: {950: float64}
    rules:
      v2_int32_indices: {910b: true}
      v2_unsorted_width: {910b: 512}
      v2_unsorted_weights: 16777216  # 2^24
      v2_by_size: {950: true}
      large_grad: 1048576  # 2^20
      sorts_indices_as: {910b: float32}
    examples: ['T[2,3] int64[2] 4']
    undocumented_on: 310p 310b
  OneHot:
    args: 'self: Tensor, num_classes: int, on_value: Operand = 1, off_value: Operand = 0, axis: int = -1'
    family: gather.one_hot
    accepts:
      self: {all: indices, 950: +uint8}
      on_value off_value out: {all: int32 int64 float16 float32, 950: +int8 uint8}
    examples: ['T[2,3] 4']
    undocumented_on: 310b

  Index:
    args: 'self: Tensor, indices: Tensor[]'
    family: advanced_indexing.index
    accepts: {self out: {all: bool reals, 310p 310b: +bfloat16, 950: +complex64}, indices: bool indices}
    deferred: indices
    lists: {aicore_only: complex64}
    rules:
      index_check: {910b: true}
      any_layout: {950: true}
      max_element_positions: {older: 500000}
      strided_rank: 4
      transposes_below: 32
    examples: ['T[4,3] [int64[2]]']
  IndexPutImpl:
    args: 'self_ref: Tensor, indices: Tensor[], values: Tensor, accumulate: bool = False, unsafe: bool = False -> self_ref'
    family: advanced_indexing.index_put
    accepts: {self_ref values: {all: bool reals, 310p 310b: +bfloat16}, indices: bool indices}
    deferred: indices
    lists:
      large_replace: {310b 910b: bool int32 floats bfloat16, 910b: +int8, 950: any}
      large_add: {910 310p: float16 float32, 310b 910b: bool int32 floats bfloat16, 910b: +int8, 950: any}
      size_limited: {910 310p: any, 310b 910b: int64 uint8, 310b: +int8}
      add_in_float32: float16 bfloat16
      add_in_int32: {all: bool, 950: uint8}
      may_add_in_int32: {950: int8}
      may_sort_add: {910b: floats}
    rules:
      index_check: {910b: true}
      any_layout: {950: true}
      skips_leading: {310b newer: true}
      strided_rank: 4
      max_positions: 60000000
      values_rank_below: 8
      large_positions: 100
      large_slice: 128
      size_limited_axes: 4
    examples: ['T[4,3] [int64[2]] T[2,3]']
    undocumented_on: 310p 310b

  MaskedSelect:
    args: 'self: Tensor, mask: Tensor'
    family: compaction.masked_select
    accepts: {self out: {all: bool reals, 950: +wide_uints}, mask: bool uint8}
    examples: ['T[2,3] bool[2,3]']
    undocumented_on: 310b
  Nonzero:
    args: 'self: Tensor'
    family: compaction.nonzero
    accepts: {self: {all: bool reals, 950: +wide_uints}, out: int64}
    rules: {rank_0_on_aicpu: {910b: true}}
    undocumented_on: 310b

  RepeatInterleave:
    args: 'self: Tensor, repeats: Tensor, output_size: int? = None'
    family: interleave.flattened
    accepts: {self out: interleaved, repeats: indices}
    examples: ['T[2,3] int64[6]']
    undocumented_on: older
  RepeatInterleaveInt:
    args: 'self: Tensor, repeats: int, output_size: int? = None'
    family: interleave.flattened
    accepts: {self out: interleaved}
    rules: {broadcasts_int: {all: true, 950: false}}
    undocumented_on: older
  RepeatInterleaveWithDim:
    args: 'self: Tensor, repeats: Tensor, dim: int, output_size: int? = None'
    family: interleave.along_dim
    accepts: {self out: interleaved, repeats: indices}
    lists: &repeats_lists {v2: {910b: int16 int32 int64 floats}, v2_vectors: int64}
    rules: {v2_min_rows: 256}
    examples: ['T[2,3] int64[3] 1']
    undocumented_on: older
  RepeatInterleaveIntWithDim:
    args: 'self: Tensor, repeats: int, dim: int, output_size: int? = None'
    family: interleave.along_dim
    accepts: {self out: interleaved}
    lists: *repeats_lists
    rules: {broadcasts_int: {all: true, 950: false}, v2_min_rows: 256}
    examples: ['T[2,3] 2 1']
    undocumented_on: older
  RepeatInterleaveTensor:
    args: 'repeats: Tensor, output_size: int? = None'
    family: interleave.positions
    accepts: {repeats out: indices}
    examples: ['T[4]']
    undocumented_on: older
