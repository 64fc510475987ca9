# Gathers and scatters.
dtype_sets:
  indices: int32 int64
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
      in_float32: {910b: bfloat16}
    rules: {sorts_indices_as: {910b: float32}}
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
      lists:
        transposes: {910 310b 910b: scatter_native}  # a dim other than the last is moved there and back
        linear_index: {910b: scatter_native}
        moves_self: {910b: scatter_native, 950: any}  # TensorMove(self), unless out is self
        row_kernels: {newer: scatter_native}  # an index expanded from a vector has kernels of its own
        aicpu_in_float32: bfloat16  # when reducing
        v2_replace: any  # what ScatterElementsV2 takes in each mode, within its own list
        v2_add: {all: any, 950: -float64}
        v2_mul: {all: any, 310p: none, 950: -bool -float64}
      rules:
        v2_equal_middle: {910b: true}
        v2_row_limit: {310p: 48000}
        sorts_rows: {910b: true}
        sorts_indices_as: {910b: float32}
        rank_0_is_1: {950: true}
  ScatterValue:
    args: 'self: Tensor, dim: int, index: Tensor, value: Scalar, reduce: none|add|multiply = 0'
    accepts: {self out: standard, index: indices}
    examples: ['T[4,3] 1 int64[4,3] 2']
    <<: *scatter
