# Elementwise ops and losses, with launches and no kernel of ours.
# `accepts` and `aicpu` are as in long_tail.yaml.
ops:
  Acos: {args: 'input: Tensor', launches: elementwise.floating, accepts: {input: bool reals}, aicpu: float64}
  Acosh: {launches: elementwise.floating, accepts: {self: standard}, aicpu: float64 complex}
  Asin: {launches: elementwise.floating, accepts: {self: bool reals}, aicpu: float64}
  Asinh: {args: 'input: Tensor', launches: elementwise.floating, accepts: {input: standard}, aicpu: float64 complex}
  Atan: {args: 'input: Tensor', launches: elementwise.floating, accepts: {input: bool reals}, aicpu: float64}
  Atanh: {args: 'input: Tensor', launches: elementwise.floating, accepts: {input: standard}, aicpu: float64 complex}
  Cosh: {launches: elementwise.floating, accepts: {self: standard}, aicpu: float64 complex}
  Erfc: {launches: elementwise.floating, accepts: {self: bool int64 floats float64}, aicpu: float64}
  Erfinv: {launches: elementwise.floating, accepts: {self: bool ints floats}, aicpu: none}
  Exp2: {launches: elementwise.floating, accepts: {self: bool reals}, kernel: Pow, aicpu: float64}
  Expm1: {launches: elementwise.floating, accepts: {self: bool int64 floats}, aicpu: none}
  Log10: {launches: elementwise.floating, accepts: {self: standard bfloat16}, kernel: Log,
    aicpu: bool ints float64 complex}
  Log1p: {launches: elementwise.floating, accepts: {self: bool reals}, aicpu: float64}
  Log2: {launches: elementwise.floating, accepts: {self: standard}, kernel: Log, aicpu: bool ints float64 complex}
  Sinc: {launches: elementwise.floating, accepts: {self: bool reals}, aicpu: float64, kernel: unknown}
  Sinh: {launches: elementwise.floating, accepts: {self: standard}, aicpu: float64 complex}
  Tan: {launches: elementwise.floating, accepts: {self: standard}, aicpu: float64 complex}
  InplaceAcos: {args: &in_place 'input_ref: Tensor -> input_ref', launches: elementwise.floating,
    accepts: {input_ref: floats float64}, kernel: Acos, aicpu: float64}
  InplaceAcosh: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64 complex}, kernel: Acosh, aicpu: float64 complex}
  InplaceAsin: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64}, kernel: Asin, aicpu: float64}
  InplaceAsinh: {args: *in_place, launches: elementwise.floating, accepts: {input_ref: floats float64 complex},
    kernel: Asinh, aicpu: float64 complex}
  InplaceAtan: {args: *in_place, launches: elementwise.floating, accepts: {input_ref: floats float64}, kernel: Atan,
    aicpu: float64}
  InplaceAtanh: {args: *in_place, launches: elementwise.floating, accepts: {input_ref: floats float64 complex},
    kernel: Atanh, aicpu: float64 complex}
  InplaceCosh: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64 complex}, kernel: Cosh, aicpu: float64 complex}
  InplaceErfc: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64}, kernel: Erfc, aicpu: float64}
  InplaceErfinv: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating, accepts: {self_ref: floats},
    kernel: Erfinv, aicpu: none}
  InplaceExp2: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64}, kernel: Pow, aicpu: float64}
  InplaceExpm1: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating, accepts: {self_ref: floats},
    kernel: Expm1, aicpu: none}
  InplaceLog10: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64 complex}, kernel: Log, aicpu: float64 complex}
  InplaceLog1p: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64}, kernel: Log1p, aicpu: float64}
  InplaceLog2: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64 complex}, kernel: Log, aicpu: float64 complex}
  InplaceSinc: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64}, aicpu: float64, kernel: unknown}
  InplaceSinh: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64 complex}, kernel: Sinh, aicpu: float64 complex}
  InplaceTan: {args: 'self_ref: Tensor -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats float64 complex}, kernel: Tan, aicpu: float64 complex}
  Logit: {args: 'input: Tensor, eps: Scalar? = None', launches: elementwise.floating, accepts: {input: {newer: floats}},
    aicpu: none}
  Atan2: {args: &binary 'self: Tensor, other: Tensor', launches: elementwise.floating, accepts: {self: bool reals},
    aicpu: float64, inplace: true, deferred: self}
  LogAddExp: {args: *binary, launches: elementwise.floating, accepts: {self: floats}, aicpu: none, deferred: self}
  LogAddExp2: {args: *binary, launches: elementwise.floating, accepts: {self: floats}, kernel: LogAddExp, aicpu: none,
    deferred: self}
  XLogYTensor: {args: *binary, launches: elementwise.floating, accepts: {self: bool ints floats}, kernel: Xlogy,
    aicpu: none, deferred: self}
  XLogYScalarOther: {args: &with_scalar 'self: Tensor, other: Scalar', launches: elementwise.floating,
    accepts: {self: bool ints floats}, kernel: Xlogy, aicpu: none}
  XLogYScalarSelf: {args: 'self: Scalar, other: Tensor', launches: elementwise.floating,
    accepts: {other: bool ints floats}, kernel: Xlogy, aicpu: none}
  InplaceXLogYScalarOther: {args: 'self_ref: Tensor, other: Scalar -> self_ref', launches: elementwise.floating,
    accepts: {self_ref: floats}, kernel: Xlogy, aicpu: none}
  Frac: {args: 'input: Tensor', launches: elementwise.promoted, accepts: {input: ints floats}, aicpu: int16,
    inplace: true, kernel: unknown}
  Trunc: {launches: elementwise.promoted, accepts: {self: {all: floats, 950: +int8 int32 uint8}}, aicpu: none}
  Hardsigmoid: {launches: elementwise.promoted, accepts: {self: int32 floats}, kernel: HardSigmoid, aicpu: none,
    inplace: true}
  Hardswish: {launches: elementwise.promoted, accepts: {self: floats}, kernel: HardSwish, aicpu: none, inplace: true}
  Mish: {launches: elementwise.promoted, accepts: {self: floats}, aicpu: none, inplace: true}
  RoundDecimals: {args: 'self: Tensor, decimals: int = 0', launches: elementwise.promoted,
    accepts: {self: {all: int32 int64 floats float64, 310p 310b: +bfloat16}}, kernel: Round,
    aicpu: {all: int64 float64, 310p 310b: +bfloat16}, inplace: true}
  NanToNum: {args: 'self: Tensor, nan: Scalar? = None, posinf: Scalar? = None, neginf: Scalar? = None',
    launches: elementwise.promoted, accepts: {self: {newer: bool ints floats}}, aicpu: none, inplace: true}
  Celu: {args: 'self: Tensor, alpha: Scalar = 1.0', launches: elementwise.promoted,
    accepts: {self: {all: floats, 310b: +bfloat16}}, kernel: CeluV2, aicpu: none, inplace: true}
  Elu: {args: 'self: Tensor, alpha: Scalar = 1, scale: Scalar = 1, input_scale: Scalar = 1',
    launches: elementwise.promoted, accepts: {self: floats bfloat16 float64}, aicpu: {all: float64, older: +bfloat16},
    inplace: true}
  Hardshrink: {args: 'self: Tensor, lambd: Scalar = 0.5', launches: elementwise.promoted,
    accepts: {self: {all: floats, 310b: +bfloat16}}, kernel: HardShrink, aicpu: none}
  Softshrink: {args: 'self: Tensor, lambd: Scalar = 0.5', launches: elementwise.promoted, accepts: {self: floats},
    kernel: SoftShrink, aicpu: none}
  Hardtanh: {args: 'self: Tensor, min_val: Scalar = -1, max_val: Scalar = 1', launches: elementwise.promoted,
    accepts: {self: reals}, kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, inplace: true}
  LeakyRelu: {args: 'self: Tensor, negative_slope: Scalar = 0.01', launches: elementwise.promoted,
    accepts: {self: floats float64}, aicpu: float64, inplace: true}
  Softplus: {args: 'self: Tensor, beta: Scalar = 1, threshold: Scalar = 20', launches: elementwise.promoted,
    accepts: {self: floats}, kernel: SoftplusV2, aicpu: none}
  Threshold: {args: 'self: Tensor, threshold: Scalar, value: Scalar', launches: elementwise.promoted,
    accepts: {self: ints floats}, kernel: ThresholdV2, aicpu: none, inplace: true}
  Prelu: {args: 'self: Tensor, weight: Tensor', launches: elementwise.promoted, accepts: {self: floats}, kernel: PRelu,
    aicpu: none, deferred: self}
  LogSigmoidForward: {args: 'self: Tensor -> out, buffer', launches: elementwise.log_sigmoid, accepts: {self: floats},
    kernel: LogSigmoid, aicpu: none}
  Glu: {args: 'self: Tensor, dim: int = -1', launches: elementwise.gated, accepts: {self: floats float64}, kernel: GLU,
    aicpu: float64}
  Lerp: {args: 'self: Tensor, end: Tensor, weight: Tensor', launches: elementwise.promoted, accepts: {self: floats},
    aicpu: none, inplace: true, deferred: self}
  ClampTensor: {args: 'self: Tensor, min: Tensor? = None, max: Tensor? = None', launches: elementwise.promoted,
    accepts: {self: reals}, kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, deferred: self}
  ClampMaxTensor: {args: 'self: Tensor, max: Tensor', launches: elementwise.promoted, accepts: {self: reals},
    kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, inplace: true, deferred: self}
  ClampMinTensor: {args: 'self: Tensor, min: Tensor', launches: elementwise.promoted, accepts: {self: reals},
    kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, inplace: true, deferred: self}
  FmodTensor: {args: *binary, launches: elementwise.promoted, accepts: {self: int8 int32 int64 uint8 floats float64},
    kernel: Mod, aicpu: {all: float64, older 910b: +int64}, inplace: true, deferred: self}
  FmodScalar: {args: *with_scalar, launches: elementwise.promoted,
    accepts: {self: int8 int32 int64 uint8 floats float64}, kernel: Mod, inplace: true}
  Gcd: {args: *binary, launches: elementwise.promoted,
    accepts: {self: {910: int32, 310p 310b 910b: int16 int32 int64, 950: ints}}, aicpu: none, deferred: self}
  BitwiseOrScalar: {args: *with_scalar, launches: elementwise.promoted,
    accepts: {self: {all: bool ints uint16, 950: +uint32 uint64}}, kernel: BitwiseOr, aicpu: {older: int64}}
  BitwiseXorScalar: {args: *with_scalar, launches: elementwise.promoted,
    accepts: {self: {all: bool ints, 950: +wide_uints}}, kernel: BitwiseXor, aicpu: {older: int64}, inplace: true}
  IsNegInf: {launches: elementwise.predicate, accepts: {self: {310p newer: bool ints floats}}, aicpu: none}
  IsPosInf: {launches: elementwise.predicate, accepts: {self: {310p newer: bool ints floats}}, aicpu: none}
  Signbit: {launches: elementwise.predicate, accepts: {self: bool reals wide_uints}, kernel: Less,
    aicpu: {all: int16 uint16 uint32, older 910b: +uint64 float64}}
  LogicalXor: {args: *binary, launches: elementwise.predicate, accepts: {self: standard}, kernel: NotEqual, aicpu: none,
    deferred: self}
  IsClose: {args: 'self: Tensor, other: Tensor, rtol: Scalar = 1e-5, atol: Scalar = 1e-8, equal_nan: bool = False',
    launches: elementwise.predicate, accepts: {self: bool reals}, aicpu: bool int8 int16 int64 uint8 float64,
    deferred: self}
  L1Loss: {args: &loss 'self: Tensor, target: Tensor, reduction: none|mean|sum = 1', launches: elementwise.loss,
    accepts: {self: int64 floats}, kernel: LpLoss, deferred: self}
  MseLoss: {args: *loss, launches: elementwise.loss, accepts: {self: floats}, kernel: MSELossV2, aicpu: none,
    deferred: self}
  SoftMarginLoss: {args: *loss, launches: elementwise.loss, accepts: {self: floats}, aicpu: none, deferred: self}
  SmoothL1Loss: {args: 'self: Tensor, target: Tensor, reduction: none|mean|sum = 1, beta: Scalar = 1.0',
    launches: elementwise.loss, accepts: {self: floats}, kernel: SmoothL1LossV2, aicpu: none, deferred: self}
  KlDiv: {args: 'self: Tensor, target: Tensor, reduction: none|mean|sum = 1, log_target: bool = False',
    launches: elementwise.loss, accepts: {self: floats}, kernel: KLDivV2, aicpu: none, deferred: self}
  BinaryCrossEntropy: {args: 'self: Tensor, target: Tensor, weight: Tensor? = None, reduction: none|mean|sum = 1',
    launches: elementwise.loss, accepts: {self: floats}, aicpu: none, deferred: self}
  BinaryCrossEntropyWithLogits: {args: 'self: Tensor, target: Tensor, weight: Tensor? = None,
    pos_weight: Tensor? = None, reduction: none|mean|sum = 1', launches: elementwise.loss, accepts: {self: floats},
    kernel: SigmoidCrossEntropyWithLogitsV2, aicpu: none, deferred: self}
  NLLLoss2d: {args: 'self: Tensor, target: Tensor, weight: Tensor, reduction: none|mean|sum = 1,
    ignore_index: int = -100 -> out, total_weight_out', launches: elementwise.nll_loss_2d, accepts: {self: floats},
    kernel: NLLLoss, aicpu: none}
