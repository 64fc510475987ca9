# Ops that are one scalar function. With no lists or rules, `pointwise.promoted` promotes its inputs, launches `kernel`
# on them and casts the result to out, which must be of no lower kind. `function` names a scalar function under
# kernels/scalar/. A name in `deferred` has its list checked against the promoted type.
# docs/options.md explains the lists and rules.
ops:
  Neg:
    family: pointwise.promoted
    kernel: Neg
    function: neg
    accepts: {self: int8 int32 int64 floats float64 complex}
    inplace: true
    undocumented_on: 310p
  Abs:
    family: pointwise.unary
    kernel: Abs
    function: absolute
    accepts: {self: {all: bool reals, 910b: +complex64, 950: +complex32 complex64}}
    lists: {copied: bool uint8, ComplexAbs: {910b: complex64}}
    rules: {result: real, out: same}
    undocumented_on: 310b
  Sign:
    args: 'self: Tensor -> result'
    family: pointwise.promoted
    kernel: Sign
    function: sign
    accepts: {self: {910 newer: bool int32 int64 floats float64 complex, 310p 310b: any}}
    lists: {in_int32: bool, unproven: {310p 310b: int8 int16 uint8 wide_uints complex32 float8}}
    rules: &same {out: same}
    undocumented_on: older
  Floor:
    <<: &rounding {family: pointwise.unary, rules: *same, inplace: true}
    kernel: Floor
    function: floor
    accepts: {self out: reals wide_uints}
    lists: {copied: ints wide_uints}
    undocumented_on: 310p 310b
  Ceil:
    {<<: *rounding, kernel: Ceil, function: ceil, accepts: {self out: floats float64}, undocumented_on: 310b}
  Round:
    <<: *rounding
    kernel: Round
    function: rint
    accepts: {self out: {all: int32 int64 floats float64, 310p 310b: +bfloat16}}
    undocumented_on: 310p 310b
  IsFinite:
    family: pointwise.unary
    kernel: IsFinite
    function: is_finite
    accepts: {self: bool reals, out: bool}
    lists: {always_true: bool ints}
    rules: &truth {result: bool}
    undocumented_on: 310p 310b

  Exp:
    <<: &floating
      family: pointwise.promoted
      rules: {result: floating}
      inplace: {accepts: {self: floats float64 complex}}
    kernel: Exp
    function: exp
    accepts: {self: bool int64 floats float64 complex}
    undocumented_on: older
  Log:
    <<: *floating
    kernel: Log
    function: log
    accepts: &to_floats {self: standard, out: floats float64 complex}
    lists: {uncast: bool ints}
    undocumented_on: older
  Sqrt:
    <<: *floating
    kernel: Sqrt
    function: sqrt
    accepts: {self: {all: standard, 310p 310b: +bfloat16}}
    lists: {in_float64: int64}
    undocumented_on: 310p 310b
  Erf:
    <<: *floating
    kernel: Erf
    function: erf
    accepts: {self: bool int64 floats float64}
    inplace: {accepts: {self: floats float64}}
    undocumented_on: 310p 310b
  Tanh:
    <<: *floating
    kernel: Tanh
    function: tanh
    accepts: {self: bool ints floats, out: floats}
    inplace: {accepts: {self: floats}}
    undocumented_on: 310p 310b
  Rsqrt:
    <<: &any_out {<<: *floating, rules: {result: floating, out: unchecked}}
    kernel: Rsqrt
    function: rsqrt
    accepts: &to_any_float {self: standard, out: floats bfloat16 float64 complex}
    lists: {in_out: bool ints}
  Reciprocal: {<<: *any_out, kernel: Reciprocal, function: reciprocal, accepts: *to_floats, undocumented_on: 310b}
  Sin: {<<: *any_out, kernel: Sin, function: sin, accepts: *to_any_float}
  Cos:
    <<: *any_out
    args: 'input: Tensor'
    kernel: Cos
    function: cos
    accepts: {input: standard, out: floats float64 complex}
    inplace: {accepts: {input: floats float64 complex}}
    undocumented_on: 950

  Sigmoid:
    <<: *any_out
    kernel: Sigmoid
    function: sigmoid
    accepts: *to_any_float
    lists: {in_out: bool ints}
    undocumented_on: 310b
  Relu:
    family: pointwise.unary
    kernel: Relu
    function: relu
    accepts: {self out: int8 int32 int64 uint8 floats}
    lists: {copied: uint8}
    rules: *same
    inplace: {lists: {untouched: uint8}}
    undocumented_on: 310p 310b
  Gelu:
    <<: &activation {family: pointwise.promoted, accepts: {self out: floats}, rules: *same, undocumented_on: 310b}
    kernel: Gelu
    function: gelu
  GeluV2:
    <<: *activation
    args: 'x: Tensor, approximate: none|tanh = 0 -> y'
    family: activations.gelu
    kernel: GeluV2
    function: gelu
    accepts: {x y: floats}
  Silu: {<<: *activation, kernel: Swish, function: silu}

  TanhBackward:
    args: &from_output 'grad_output: Tensor, output: Tensor -> grad_input'
    family: pointwise.promoted
    kernel: TanhGrad
    function: tanh_grad
    accepts: {grad_output output grad_input: floats float64}
    rules: {same_dtype: true, out: same}
    undocumented_on: 310b
  SigmoidBackward:
    args: *from_output
    family: pointwise.promoted
    kernel: SigmoidGrad
    function: sigmoid_grad
    accepts: {grad_output: floats float64 complex, output grad_input: floats bfloat16 float64 complex}
    rules: {broadcasts: all}
    undocumented_on: 310b
  ThresholdBackward:
    args: 'grad_output: Tensor, self: Tensor, threshold: Scalar'
    family: activations.threshold_backward
    kernel: ThresholdGradV2D
    function: threshold_grad
    accepts: {grad_output self out: {all: int8 int32 uint8 floats, 950: +int64}}
    lists: {only_at_zero: int64}
    rules: {same_dtype: true, out: same, scalars: coefficients}
    examples: ['T[2,3] T[2,3] 0']
    undocumented_on: 310b
  GeluBackward:
    args: &from_input 'grad_output: Tensor, self: Tensor -> grad_input'
    family: activations.gelu_backward
    kernel: GeluGrad
    function: gelu_grad
    accepts: {grad_output self: floats}
    deferred: grad_output self
    rules: {out: unchecked, broadcasts: {older 910b: smaller}}
    undocumented_on: 310b
  GeluBackwardV2:
    args: "grad_output: Tensor, self: Tensor, approximate: str = 'none' -> grad_input"
    family: activations.gelu_backward_v2
    kernel: GeluGradV2
    function: gelu_grad
    accepts: {grad_output self grad_input: floats}
    deferred: grad_output self
    rules: {out: same, broadcasts: smaller}
    undocumented_on: 310b
  SiluBackward:
    args: *from_input
    family: pointwise.promoted
    kernel: SiluGrad
    function: silu_grad
    accepts: {grad_output self grad_input: floats}
    lists: {mixed: {950: floats}}
    rules: {out: same, same_dtype: {older 910b: true}, same_shape: {older 910b: true}}
    undocumented_on: 310p 310b

  Maximum:
    <<: &extremum
      args: &tensors 'self: Tensor, other: Tensor'
      family: comparison.extremum
      accepts: {self other out: bool reals}
      rules: {weak_0d: {950: true}, integers_as_out: {950: true}}
      undocumented_on: 310b
    kernel: Maximum
    function: maximum
    lists: {LogicalOr: bool}
  Minimum: {<<: *extremum, kernel: Minimum, function: minimum, lists: {LogicalAnd: bool}}
  Clamp:
    <<: &clamp
      family: pointwise.promoted
      kernel: ClipByValueV2
      accepts: {self out: reals}
      lists: {in_out: {older 910b: any}}
      rules: {scalars: kind, out: {all: first, 950: result}}
      undocumented_on: 310b
    args: 'self: Tensor, clip_value_min: Scalar? = None, clip_value_max: Scalar? = None'
    family: pointwise.clamp
    function: clamp
    examples: ['T[2,3] 1 2']
  ClampMin: {<<: *clamp, args: 'self: Tensor, clip_value_min: Scalar', function: maximum}
  ClampMax: {<<: *clamp, args: 'self: Tensor, clip_value_max: Scalar', function: minimum, inplace: true}
  Addcmul:
    <<: &addc
      args: 'self: Tensor, tensor1: Tensor, tensor2: Tensor, value: Scalar = 1'
      rules: {scalars: coefficients}
      inplace: true
      undocumented_on: 310p 310b
    family: pointwise.addcmul
    kernel: Addcmul
    function: addcmul
    accepts: {self tensor1 tensor2: int8 int32 int64 uint8 floats float64}
    deferred: self
    lists: {checked: any, axpy_v2: {910b: int32 floats}}
  Addcdiv:
    <<: *addc
    family: pointwise.promoted
    kernel: Addcdiv
    function: addcdiv
    accepts: {self tensor1 tensor2: int64 floats float64}
  Lerps:
    args: 'self: Tensor, end: Tensor, weight: Scalar'
    family: pointwise.promoted
    kernel: Lerp
    function: lerp
    accepts: {self end: floats, out: floats float64}
    rules: {same_dtype: true, scalars: coefficients}
    inplace: true
    undocumented_on: 310p 310b

  EqTensor:
    <<: &compare {args: *tensors, family: pointwise.promoted, rules: {result: bool, weak_0d: {950: true}}, inplace: true}
    kernel: Equal
    function: eq
    accepts:
      self other: {all: standard, older: +uint32 uint64, 950: +uint64}
      out: {all: standard, older: +uint32 uint64, 950: +wide_uints}
    deferred: self other
    lists: {checked: {910: bfloat16, 950: any}}
    scalar_form: EqScalar
    undocumented_on: 310p 310b
  EqScalar:
    <<: &with_scalar {args: &scalar 'self: Tensor, other: Scalar', family: pointwise.promoted, inplace: true}
    kernel: Equal
    function: eq
    accepts:
      self other: {all: standard, 910: +uint32 uint64, 310p 310b: +bfloat16, 950: +uint64}
      out: {all: standard, 910: +uint32 uint64, 310p 310b: +bfloat16, 950: +wide_uints}
    lists: {unpaired: uint32 uint64}
    rules: {result: bool, scalars: kind}
    undocumented_on: 310p 310b
  NeTensor:
    <<: &unless_empty {<<: *compare, family: comparison.unless_empty, deferred: self other out}
    kernel: NotEqual
    function: ne
    accepts: &ne {self other: {all: standard, 950: +uint64}, out: {all: standard, 950: +wide_uints}}
    lists: {checked: any}
    scalar_form: NeScalar
    undocumented_on: 310p 310b
  NeScalar:
    <<: *with_scalar
    kernel: NotEqual
    function: ne
    accepts: *ne
    rules: {result: bool, scalars: kind}
    undocumented_on: 310p 310b
  LtTensor:
    <<:
      - *compare
      - &lt
        kernel: Less
        function: lt
        accepts: {self other: bool reals wide_uints, out: {all: bool reals wide_uints, 950: +complex}}
        undocumented_on: 310p
    lists: {in_uint8: bool}
    scalar_form: LtScalar
  LtScalar:
    <<: [*with_scalar, *lt]
    deferred: other
    lists: {in_uint8: bool, unpaired: wide_uints, checked: {950: any}}
    rules: {result: bool, scalars: single}
  LeTensor:
    <<:
      - *unless_empty
      - &le
        kernel: LessEqual
        function: le
        accepts:
          self other: {all: bool reals uint16, 950: +uint64}
          out: {all: bool reals uint16, 950: +uint32 uint64 complex}
        undocumented_on: 310b
    lists: {in_float32: bool, checked: any}
    scalar_form: LeScalar
  LeScalar:
    <<: [*with_scalar, *le]
    lists: {in_float32: {older 910b: bool}}
    rules: {result: bool, scalars: single}
    examples: ['T[2,3] 2', 'T[2,3] 2.5']
  GtTensor:
    <<:
      - *compare
      - &gt
        kernel: Greater
        function: gt
        accepts: {self other: bool reals wide_uints, out: standard wide_uints}
        undocumented_on: 310b
    deferred: self other
    lists: {in_int8: bool, checked: {910: bfloat16}}
    scalar_form: GtScalar
  GtScalar:
    {<<: [*with_scalar, *gt], lists: {in_int8: bool}, rules: {result: bool, scalars: exact, strided: {950: true}}}
  GeTensor:
    <<: [*compare, &ge {kernel: GreaterEqual, function: ge, undocumented_on: 310b}]
    accepts: {self other: bool reals wide_uints, out: standard wide_uints bfloat16}
    deferred: self other
    lists: {in_int8: bool}
    rules: {result: bool, weak_0d: {950: true}, strided: {950: true}}
    scalar_form: GeScalar
  GeScalar:
    <<: [*with_scalar, *ge]
    accepts: {self: bool reals wide_uints, out: standard wide_uints bfloat16}
    deferred: self
    lists: {in_int8: bool, checked: {950: any}}
    rules: {result: bool, scalars: exact}

  LogicalAnd:
    <<: &logical {family: pointwise.promoted, lists: {in_bool: any}, rules: *truth, inplace: true, undocumented_on: 310b}
    args: *tensors
    kernel: LogicalAnd
    function: both
    accepts: {self other: standard bfloat16}
  LogicalOr:
    <<: *logical
    args: *tensors
    kernel: LogicalOr
    function: either_nonzero
    accepts: {self other: standard, out: {all: standard, 950: +wide_uints}}
    lists: {in_bool: any, uncast: {950: ints floats}}
  LogicalNot: {<<: *logical, kernel: LogicalNot, function: invert, accepts: {self out: bool reals bfloat16}}
  BitwiseAndTensor:
    <<: &bitwise_and
      <<: &bitwise {args: *tensors, family: pointwise.promoted, inplace: true, undocumented_on: 310b}
      kernel: BitwiseAnd
      function: both
      accepts: {self other: bool ints uint16}
      lists: {LogicalAnd: bool}
      inplace: {undocumented_on: 310p}
    scalar_form: BitwiseAndScalar
  BitwiseAndScalar: {<<: *bitwise_and, args: *scalar, rules: {scalars: full}}
  BitwiseOrTensor:
    <<: *bitwise
    kernel: BitwiseOr
    function: either
    accepts: {self other: bool ints wide_uints}
    lists: {LogicalOr: bool}
  BitwiseXorTensor:
    <<: *bitwise
    kernel: BitwiseXor
    function: xor
    accepts: {self other: {all: bool ints, 950: +wide_uints}}
    lists: {NotEqual: bool}
  BitwiseNot:
    family: pointwise.promoted
    kernel: Invert
    function: invert
    accepts: {self out: {all: bool ints, 950: +wide_uints}}
    lists: {LogicalNot: bool}
    rules: *same
    undocumented_on: 310b
