# Gathers, scatters, masks and repeats. Each list and rule is explained where it is set.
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
      scatter_add: {910b: int32 float32}  # along the first dimension with alpha 1: InplaceScatterAdd
      sorted: {910b: float16 bfloat16}  # with dim 0: Sort, then InplaceIndexAddWithSorted
      in_float32: {910b: bfloat16}  # otherwise cast to float32 and back
    rules: {sorts_indices_as: {910b: float32}}  # the dtype that picks Sort's core
    examples: ['T[2,3] 0 int64[2] T[2,3]']
    undocumented_on: older
  IndexCopy:
    args: 'self_ref: Tensor, dim: int, index: Tensor, source: Tensor -> out_ref'
    family: indexing.index_copy
    inplace: true
    accepts: {self_ref source out_ref: {all: standard, 950: +uint32 uint64}, index: indices}
    lists: {index_put: {950: bool reals uint32 uint64 complex64}}  # off the first dim: IndexPutV2, no Transposes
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
        transposes: {910 310b 910b: scatter_native}  # a dim other than the last is moved there and back
        linear_index: {910b: scatter_native}  # LinearIndex(index) comes first
        moves_self: {910b: scatter_native, 950: any}  # TensorMove(self), unless out is self
        row_kernels: {newer: scatter_native}  # an index expanded from a vector has kernels of its own
        aicpu_in_float32: bfloat16  # when reducing
        v2_replace: any  # what ScatterElementsV2 takes in each mode, within its own list
        v2_add: {all: any, 950: -float64}
        v2_mul: {all: any, 310p: none, 950: -bool -float64}
      rules: &scatter_rules
        v2_equal_middle: {910b: true}  # it needs equal sizes but for the first and last dimensions
        v2_row_limit: {310p: 48000}  # it needs a matrix with rows shorter than this
        sorts_rows: {910b: true}  # the row kernel is ScatterAddWithSorted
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
      strided: {950: bool ints wide_uints floats float8}  # no Contiguous
      may_cast_index: {310p: float16}  # an int64 index, in some large calls
    rules:
      last_dim_only: {all: true, 950: false}  # another dim is moved there and back
      slices_index: {all: true, 950: false}  # Slice cuts the vector out of an expanded index
      limits_size: {all: true, 950: false}  # large data takes GatherElements off AiCore
    examples: ['T[4,3] 1 int64[4,2]']
    undocumented_on: older 950
  Embedding:
    args: 'weight: Tensor, indices: Tensor'
    family: gather.embedding
    accepts: {weight out: standard, indices: indices}
    lists: {own_kernel: {950: bool reals complex64}}  # Embedding in place of GatherV2, for a matrix
    examples: ['T[4,3] int64[2]']
  EmbeddingDenseBackward:
    args: 'grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int = -1, scale_grad_by_freq: bool = False'
    family: gather.embedding_dense_backward
    accepts: {grad out: floats, indices: bool ints float16 float32 float64}
    lists:
      uncast: {950: floats}  # grad is not cast to float32
      uncast_if_large: {910b: float16 bfloat16}
      to_int64: {950: float64}  # indices; those of other dtypes but int64 become int32
    rules:
      v2_int32_indices: {910b: true}  # int64 ones too
      v2_unsorted_width: {910b: 512}  # up to this width, no Sort and no ZerosLike
      v2_by_size: {950: true}  # thresholds choose between the two kernels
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
      index_check: {910b: true}  # IndexCheck comes first
      any_layout: {950: true}  # AiCore takes skipped dimensions anywhere, and may take strided tensors
      max_element_positions: {older: 500000}  # for AiCore, when every dimension is indexed
    examples: ['T[4,3] [int64[2]]']
  IndexPutImpl:
    args: 'self_ref: Tensor, indices: Tensor[], values: Tensor, accumulate: bool = False, unsafe: bool = False -> self_ref'
    family: advanced_indexing.index_put
    accepts: {self_ref values: {all: bool reals, 310p 310b: +bfloat16}, indices: bool indices}
    deferred: indices
    lists:
      # What stays on AiCore with over 100 positions, or over 128 elements at each.
      large_replace: {310b 910b: bool int32 floats bfloat16, 910b: +int8, 950: any}
      large_add: {910 310p: float16 float32, 310b 910b: bool int32 floats bfloat16, 910b: +int8, 950: any}
      # Sizes that are not known can send these to AiCpu.
      size_limited: {910 310p: any, 310b 910b: int64 uint8, 310b: +int8}
      add_in_float32: float16 bfloat16
      add_in_int32: {all: bool, 950: uint8}
      may_add_in_int32: {950: int8}
      may_sort_add: {910b: floats}  # large calls take IndexPutWithSort
    rules:
      index_check: {910b: true}
      any_layout: {950: true}  # as for Index, and indices of unequal shapes too
      skips_leading: {310b newer: true}  # AiCore takes skipped leading dimensions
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
    rules: &repeats_rules {broadcasts_int: {all: true, 950: false}}  # BroadcastTo makes a tensor of repeats
    undocumented_on: older
  RepeatInterleaveWithDim:
    args: 'self: Tensor, repeats: Tensor, dim: int, output_size: int? = None'
    family: interleave.along_dim
    accepts: {self out: interleaved, repeats: indices}
    lists: &repeats_lists {v2: {910b: int16 int32 int64 floats}}  # RepeatInterleaveV2, from 256 rows of output on
    examples: ['T[2,3] int64[3] 1']
    undocumented_on: older
  RepeatInterleaveIntWithDim:
    args: 'self: Tensor, repeats: int, dim: int, output_size: int? = None'
    family: interleave.along_dim
    accepts: {self out: interleaved}
    lists: *repeats_lists
    rules: *repeats_rules
    examples: ['T[2,3] 2 1']
    undocumented_on: older
  RepeatInterleaveTensor:
    args: 'repeats: Tensor, output_size: int? = None'
    family: interleave.positions
    accepts: {repeats out: indices}
    examples: ['T[4]']
    undocumented_on: older
