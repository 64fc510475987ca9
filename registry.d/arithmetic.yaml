# Products and sums. l2/arithmetic.py consults these:
#   checks_cast    the compute dtype must be castable to out
#   mixed_inputs   a 16-bit float with float32 goes to the kernel with no Cast
#   strided_rank   up to this rank, inputs of one AiCore dtype skip Contiguous (as do mixed pairs of any rank)
#   muls_kernel    these dtypes, with a scalar in muls_scalars, launch Muls
#   axpy, axpy_v2  these dtypes launch that kernel when alpha is not 1; the others launch Mul first
#   always_scaled  these launch Mul first whatever alpha is
ops:
  Mul:
    args: 'self: Tensor, other: Tensor'
    family: arithmetic.mul
    accepts: {self other out: standard}
    rules: {checks_cast: {all: true, 950: false}, mixed_inputs: true, strided_rank: {950: 4}}
    inplace: {rules: {mixed_inputs: {all: false, 950: true}, strided_rank: 0, any_rank: true}}
    scalar_form: Muls
    aclop: arithmetic.mul_aclop
    aclop_without: Mul Muls
    undocumented_on: 310b
  Muls:
    args: 'self: Tensor, other: Scalar'
    family: arithmetic.muls
    accepts: {self out: standard}
    lists:
      muls_kernel: {910b: bfloat16, 950: float16 bfloat16}
      muls_scalars: {910b: float64, 950: floats float64}
      in_float32: {older 910b: bfloat16}
    rules: {checks_cast: {950: true}, strided_rank: {950: 4}, bool_by_float64_in_float32: true, any_rank: true}
    inplace: {rules: {strided_rank: 0}}
    aclop: arithmetic.mul_aclop
    aclop_without: Mul Muls
    undocumented_on: 310b
  Add:
    args: 'self: Tensor, other: Tensor, alpha: Scalar = 1'
    family: arithmetic.add
    accepts: {self other: standard}
    lists:
      axpy: {all: int32 float16 float32, 950: floats}
      axpy_v2: {950: bool int8 int32 int64 uint8}
      always_scaled: {950: complex}
    rules: {strided: {950: true}}
    inplace: true
    undocumented_on: 310p 310b
