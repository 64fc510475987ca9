# Ops that rearrange, join, mask or fill, and compute nothing. docs/options.md explains the lists and rules.
dtype_sets:
  sliceable: bool int8 int32 int64 uint8 floats
  maskable: bool int8 int32 int64 floats

ops:
  Slice:
    args: 'self: Tensor, dim: int = 0, start: int? = None, end: int? = None, step: int = 1'
    family: rearranging.slice_one
    accepts: {self out: sliceable}
    examples: ['T[2,3] 1 0 2']
    undocumented_on: 310p 310b
  SliceV2:
    args: 'self: Tensor, starts: int[], ends: int[], axes: int[], steps: int[]? = None'
    family: rearranging.slice_many
    accepts: {self out: sliceable}
    examples: ['T[2,3] [0] [2] [1] [1]']
    undocumented_on: 310p 310b
  Permute:
    args: 'self: Tensor, dims: int[]'
    family: rearranging.permute
    accepts: {self out: standard wide_uints float8}
    examples: ['T[2,3] [1,0]']
    undocumented_on: 310p 310b
  Expand:
    args: 'self: Tensor, size: int[]'
    family: rearranging.expand
    accepts: {self out: sliceable}
    examples: ['T[1,3] [2,3]']
    undocumented_on: 310b
  Repeat:
    args: 'self: Tensor, repeats: int[]'
    family: rearranging.repeat
    accepts: {self out: {all: standard uint32 uint64 bfloat16, 310p newer: +uint16, 950: +float8}}
    examples: ['T[2,3] [2,2]']
    undocumented_on: 310b
  Flip:
    args: 'self: Tensor, dims: int[]'
    family: rearranging.flip
    accepts: {self out: {all: standard, 950: +wide_uints}}
    examples: ['T[2,3] [1]']
    undocumented_on: older
  Roll:
    args: 'x: Tensor, shifts: int[], dims: int[] = []'
    family: rearranging.roll
    accepts: {x out: {all: sliceable uint32, newer: +int16, 950: +complex64}}
    lists: {in_int8: bool}
    rules: {single_launch: {950: true}}
    examples: ['T[2,3] [1] [0]']
    undocumented_on: 310b
  ConstantPadNd:
    args: 'self: Tensor, pad: int[], value: Scalar = 0'
    family: padding.constant_pad
    accepts: {self out: {all: standard wide_uints, 950: +float8}}
    lists: {pad_only: float8, in_int8: bool}
    examples: ['T[2,3] [1,2]']
    undocumented_on: 310b

  Cat:
    args: 'tensors: Tensor[], dim: int = 0'
    family: joining.cat
    accepts: {tensors out: {all: bool reals complex64, 310b: +bfloat16, 950: +wide_uints float8}}
    rules:
      group_size: {all: 32, 950: 1536}
      aligned_groups: {910b: 1536}
      row_alignment: 32
      reads_strided: {950: true}
      strided_inputs: 32
    examples: ['[T[2,3],T[2,3]]']
    undocumented_on: 310b
  Stack:
    args: 'tensors: Tensor[], dim: int = 0'
    family: joining.stack
    accepts: {tensors out: standard wide_uints}
    rules: {group_size: 32, row_alignment: 32}
    examples: ['[T[2,3],T[2,3]]']
    undocumented_on: 310b

  SWhere:
    args: 'condition: Tensor, self: Operand, other: Operand'
    family: masking.where
    accepts: {self other out: {all: standard wide_uints, 310p 310b: +bfloat16}, condition: bool uint8}
    examples: ['bool[2,3] T[2,3] T[2,3]']
    undocumented_on: 310b
  InplaceMaskedFillScalar:
    args: 'self_ref: Tensor, mask: Tensor, value: Scalar -> self_ref'
    family: masking.masked_fill
    accepts: {self_ref: maskable, mask: bool}
    examples: ['T[2,3] bool[2,3] 2']
    undocumented_on: 310b
  InplaceMaskedFillTensor:
    args: 'self_ref: Tensor, mask: Tensor, value: Operand -> self_ref'
    family: masking.masked_fill
    accepts: {self_ref: maskable, mask: bool, value: maskable bfloat16}
    examples: ['T[2,3] bool[2,3] T[]']
    undocumented_on: 310p 310b
  Tril:
    args: 'self: Tensor, diagonal: int = 0'
    family: masking.tril
    accepts: &triangle {self out: {all: bool reals wide_uints, 950: +complex32 complex64}}
    inplace: true
    undocumented_on: 310p 310b
  Triu:
    args: 'self: Tensor, diagonal: int = 0'
    family: masking.triu
    accepts: *triangle
    rules: {empty_vector: true}
    inplace: true
    undocumented_on: 310b

  InplaceFillScalar:
    args: 'self_ref: Tensor, value: Scalar -> self_ref'
    family: filling.fill
    accepts: {self_ref: {all: standard, newer: +wide_uints}}
    undocumented_on: 310b
  InplaceFillTensor:
    args: 'self_ref: Tensor, value: Operand -> self_ref'
    family: filling.fill
    accepts: {self_ref: standard, value: any}
    examples: ['T[2,3] T[]']
    undocumented_on: 310b
  InplaceZero:
    args: 'self_ref: Tensor -> self_ref'
    family: filling.fill_like
    kernel: ZerosLike
    accepts: {self_ref: {all: standard uint16 bfloat16, 950: +float8}}
    rules: {value: 0, any_rank: true}
    undocumented_on: 310b
  InplaceOne:
    args: 'self_ref: Tensor -> self_ref'
    family: filling.fill_like
    kernel: OnesLike
    accepts: {self_ref: bool reals}
    rules: {value: 1}
    undocumented_on: 310b
  Arange:
    args: 'start: Scalar = 0, end: Scalar, step: Scalar = 1, dtype: dtype? = None'
    family: filling.arange
    accepts: {dtype out: int32 int64 floats float64, start end step: bool reals}
    examples: ['0 6 1 T']
    undocumented_on: 310b
