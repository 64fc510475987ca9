# Products, sums, quotients and powers. docs/options.md explains the lists and rules.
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
    args: &tensor_alpha 'self: Tensor, other: Tensor, alpha: Scalar = 1'
    family: arithmetic.add
    kernel: Add
    function: add
    accepts: {self other: standard}
    lists: &add_lists
      axpy: {all: int32 float16 float32, 950: floats}
      axpy_v2: {950: bool int8 int32 int64 uint8}
      always_scaled: {950: complex}
    rules: {mixed_inputs: true, strided: {950: true}}
    inplace: true
    scalar_form: Adds
    undocumented_on: 310p 310b
  Adds:
    args: &scalar_alpha 'self: Tensor, other: Scalar, alpha: Scalar = 1'
    family: arithmetic.adds
    kernel: Add
    function: add
    accepts: {self: standard}
    lists: *add_lists
    rules: {strided: {950: true}}
    inplace: {undocumented_on: 310p}
    undocumented_on: 310b
  Sub:
    <<: &sub {kernel: Sub, function: sub}
    args: *tensor_alpha
    family: arithmetic.add
    accepts: {self other: standard}
    lists:
      <<: &sub_lists {axpy: floats, axpy_v2: {950: int8 int32 int64}, always_scaled: {950: complex}}
      axpy_in_float32: {older 910b: floats}
    inplace: true
    scalar_form: Subs
    undocumented_on: 310p
  Subs:
    <<: *sub
    args: *scalar_alpha
    family: arithmetic.adds
    accepts: {self: standard}
    lists: *sub_lists
    inplace: true
    undocumented_on: 310b
  Rsub:
    <<: *sub
    args: *tensor_alpha
    family: arithmetic.add
    accepts: {self other: reals complex}
    lists: &rsub_lists {<<: *sub_lists, axpy: {950: floats}}
    rules: {reversed: true}
    scalar_form: Rsubs
    undocumented_on: 310p 310b
  Rsubs:
    <<: *sub
    args: *scalar_alpha
    family: arithmetic.adds
    accepts: {self other: reals complex}
    lists: *rsub_lists
    rules: {reversed: true, scalars: floating}
    undocumented_on: 310b

  Div:
    <<: &div {kernel: RealDiv, function: div, accepts: {self other: standard}}
    args: &tensors 'self: Tensor, other: Tensor'
    family: pointwise.promoted
    lists: {uncast: &undivided {all: bool, 910b: +int32}, in_int32: {950: int32}, mixed: {910b: floats}}
    rules: {result: floating, out: &promoted_or_result {all: promoted, 950: result}, strided: {950: true}}
    inplace: {rules: {mixed_gives_self: true}}
    scalar_form: Divs
    undocumented_on: 310p
  Divs:
    <<: *div
    args: &scalar 'self: Tensor, other: Scalar'
    family: division.divs
    lists: {uncast: *undivided, in_int32: {950: int32}, in_float32: {950: floats}, muls_kernel: {950: floats}}
    rules: {result: floating, scalars: full, out: &first_or_result {all: first, 950: result}, strided: {950: true}}
    inplace: true
    undocumented_on: 310p 310b
  DivMod:
    <<: &div_mod {family: division.rounding, accepts: {self other: standard}, inplace: true, undocumented_on: 310p 310b}
    args: 'self: Tensor, other: Tensor, mode: none|trunc|floor = 0'
    lists: &div_mod_lists
      mixed: {910b: floats}
      none_uncast: *undivided
      none_in_float32: {all: ints float64, 950: -int32 -float64}
      trunc_uncast: {<<: *undivided, 950: none}
      trunc_in_float32: {all: ints float64, 950: bool}
      truncated_with_float32: {950: int32 float16}
      floor_in_float32: bool
      floor_in_int32: {950: int16}
    rules:
      none_out: *promoted_or_result
      trunc_out: {all: promoted, 950: unchecked}
      floor_out: promoted
      truncate_div: {950: true}
    scalar_form: DivMods
  DivMods:
    <<: *div_mod
    args: 'self: Tensor, other: Scalar, mode: none|trunc|floor = 0'
    lists:
      <<: *div_mod_lists
      none_in_float32 trunc_in_float32 floor_in_float32: {950: +floats}
    rules:
      scalars: full
      none_out: *first_or_result
      trunc_out: {all: first, 950: unchecked}
      floor_out: *first_or_result
      truncate_div: {950: true}
  FloorDivide:
    <<: &floor_divide
      family: pointwise.promoted
      kernel: FloorDiv
      function: floor_div
      accepts: {self other: bool reals}
      rules: {result: numeric, scalars: full, out: {all: unchecked, 950: result}}
      inplace: true
    args: *tensors
    lists: {in_float32: bool}
    scalar_form: FloorDivides
    undocumented_on: 310b
  FloorDivides:
    {<<: *floor_divide, args: *scalar, lists: {in_float32: {all: bool, 950: +floats}}, undocumented_on: 310p 310b}
  RemainderTensorTensor:
    <<: &remainder
      family: division.remainder
      kernel: FloorMod
      function: remainder
      lists: {expanded: {all: any, 950: float64}}
      rules: {scalars: kind, narrow_scalars: false}
      inplace: true
    args: *tensors
    accepts: {self other: &remainders {910 310p newer: int32 int64 floats float64}}
    deferred: self other
    scalar_form: RemainderTensorScalar
  RemainderTensorScalar:
    {<<: *remainder, args: *scalar, accepts: {self: *remainders}, deferred: self, undocumented_on: 310p 310b}
  RemainderScalarTensor:
    args: 'self: Scalar, other: Tensor'
    family: division.remainder_of_scalar
    kernel: FloorMod
    function: remainder
    accepts: {out: int32 int64 floats float64}
    lists: {expanded: {all: any, 950: none}}

  PowTensorTensor:
    <<: &pow {kernel: Pow, function: pow, accepts: {self exponent: standard}}
    args: 'self: Tensor, exponent: Tensor'
    family: powers.tensor_tensor
    inplace: true
    scalar_form: PowTensorScalar
  PowTensorScalar:
    <<: *pow
    args: 'self: Tensor, exponent: Scalar'
    family: powers.tensor_scalar
    lists:
      pows: {310p 910b: floats}
      squared: {all: any, 950: int64 floats complex}
      squared_in_int32: int8 int16 uint8
    rules:
      <<: &scalar_pow {scalars: complex, float32_by_out: {older 910b: true}}
      skips_first_power: {older 910b: true}
      checks_exponent: {950: true}
    inplace: true
    examples: ['T[2,3] 5']
  PowScalarTensor:
    <<: *pow
    args: 'self: Scalar, exponent: Tensor'
    family: powers.scalar_tensor
    lists: {uncast_on_aicpu: {910b: any -bool -bfloat16}}
    rules: {<<: *scalar_pow, fills_ones: {950: true}}
