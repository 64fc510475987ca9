# Ops that are themselves a copy or a cast, so that none of their launches is a hidden one.
ops:
  Cast:
    args: 'self: Tensor, dtype: dtype'
    family: copies.cast
    accepts: {self dtype: {all: standard wide_uints, 950: +complex32 float8}}
    rules: {is_copy: true}
    examples: ['T[2,3] float32', 'T[2,3] float16']
    undocumented_on: 310b
  InplaceCopy:
    args: 'self_ref: Tensor, src: Tensor -> self_ref'
    family: copies.inplace_copy
    accepts: {self_ref src: standard wide_uints bfloat16 float8}
    rules: {is_copy: true}
    examples: ['T[1024,512] T[1024,512]']

  # These are not aclnn ops.
  AsStrided:
    args: 'x: Storage, size: int[], stride: int[], storage_offset: int = 0'
    family: copies.as_strided
    kernel: AsStrided
    rules: {is_copy: true}
    examples: ['T[2,3] [3,2] [1,3]']
  Contiguous: {args: 'x: Tensor', family: copies.contiguous, rules: {is_copy: true}, examples: ['T[2,3].T']}
  ViewCopy:
    args: 'src: Tensor, dst: Tensor -> dst'
    family: copies.view_copy
    rules: {is_copy: true}
    examples: ['T[2,3] T[2,3]@[5,1]']
  SelectRange:
    args: 'x: Tensor, dim: int, low: int, high: int'
    family: copies.select_range
    rules: {is_copy: true}
    examples: ['T[2,3] 1 0 2']
