# Ops that PyTorch reaches and that opdispatch cannot run. `accepts` has the main argument's dtypes, given inputs of
# one dtype. `aicpu` has those of them whose main kernel runs on AiCpu; without it, more than the dtype decides.
ops:
  Acos: {accepts: {input: bool reals}, aicpu: float64}
  Acosh: {accepts: {self: standard}, aicpu: float64 complex}
  AdaptiveAvgPool2dBackward: {accepts: {grad_output: floats}, kernel: AdaptiveAvgPool3dGrad, aicpu: none}
  AdaptiveAvgPool3dBackward: {accepts: {grad_output: floats float64}, kernel: AdaptiveAvgPool3dGrad}
  AdaptiveMaxPool2d: {accepts: {self: floats float64}, aicpu: {all: float64, older: +floats}}
  AdaptiveMaxPool2dBackward: {accepts: {grad_output: {newer: floats}}, aicpu: none}
  AdaptiveMaxPool3d: {accepts: {self: {newer: floats}}, aicpu: none}
  AdaptiveMaxPool3dBackward: {accepts: {grad_output: {newer: floats}}, aicpu: none}
  AddRelu: {accepts: {self: ints floats}, aicpu: int16, inplace: true}
  AddV3: {accepts: {other: int8 int32 floats bfloat16}, kernel: Add, aicpu: none}
  Addbmm: {accepts: {self: floats}, aicpu: none, inplace: true}
  AddmmWeightNz: {accepts: {mat1: {newer: float16 bfloat16}}, aicpu: none}
  Addmv: {accepts: {self: bool reals}}
  Addr: {accepts: {self: bool reals}, aicpu: int16 float64, inplace: true}
  AffineGrid: {accepts: {theta: floats}, aicpu: floats}
  Aminmax: {accepts: {self: bool reals}, aicpu: {all: int16 float64, older: +int8 int64}}
  AminmaxAll: {accepts: {self: bool reals}, aicpu: {all: int16 float64, older: +int8 int64}}
  AminmaxDim: {accepts: {self: bool reals}, aicpu: {all: int16 float64, older: +int8 int64}}
  AngleV2: {accepts: {x: {910 newer: bool ints floats complex64}}, aicpu: none}
  Asin: {accepts: {self: bool reals}, aicpu: float64}
  Asinh: {accepts: {input: standard}, aicpu: float64 complex}
  Atan: {accepts: {input: bool reals}, aicpu: float64}
  Atan2: {accepts: {self: bool reals}, aicpu: float64, inplace: true}
  Atanh: {accepts: {input: standard}, aicpu: float64 complex}
  AvgPool2d: {accepts: {self: {all: floats, 310b: +bfloat16, 950: +hifloat8}}, aicpu: {950: hifloat8}}
  AvgPool2dBackward: {accepts: {grad_output: floats}, aicpu: none}
  AvgPool3d: {accepts: {self: {310p newer: floats}}, kernel: AvgPool3D, aicpu: none}
  AvgPool3dBackward: {accepts: {grad_output: {newer: floats}}, kernel: AvgPool3DGrad, aicpu: none}
  BatchMatMulWeightNz: {accepts: {self: {newer: float16 bfloat16}}, aicpu: none}
  BatchNormElemt: {accepts: {input: floats}, kernel: BNInfer, aicpu: none}
  BatchNormElemtBackward: {accepts: {grad_out: floats}, kernel: SyncBatchNormBackwardElemt, aicpu: none}
  BatchNormGatherStatsWithCounts: {accepts: {input: floats}, kernel: SyncBatchNormGatherStatsWithCounts, aicpu: none}
  BatchNormReduceBackward: {accepts: {grad_out: floats}, kernel: SyncBatchNormBackwardReduce, aicpu: none}
  BatchNormStats: {accepts: {input: {all: float16 float32, 950: +bfloat16}}, kernel: ReduceStdWithMean, aicpu: none}
  BinaryCrossEntropy: {accepts: {self: floats}, aicpu: none}
  BinaryCrossEntropyBackward: {accepts: {grad_output: floats}, kernel: BinaryCrossEntropyGrad, aicpu: none}
  BinaryCrossEntropyWithLogits: {accepts: {self: floats}, kernel: SigmoidCrossEntropyWithLogitsV2, aicpu: none}
  Bincount: {accepts: {self: ints}, aicpu: {older 910b: ints}}
  BitwiseOrScalar:
    accepts: {self: {all: bool ints uint16, 950: +uint32 uint64}}
    kernel: BitwiseOr
    aicpu: {older: int64}
  BitwiseXorScalar:
    accepts: {self: {all: bool ints, 950: +wide_uints}}
    kernel: BitwiseXor
    aicpu: {older: int64}
    inplace: true
  Bucketize: {accepts: {self: {950: ints floats}}, aicpu: none}
  Cdist: {accepts: {x1: {newer: floats}}, aicpu: none}
  CdistBackward: {accepts: {grad: floats}, kernel: CdistGrad, aicpu: none}
  Celu: {accepts: {self: {all: floats, 310b: +bfloat16}}, kernel: CeluV2, aicpu: none, inplace: true}
  ChannelShuffle: {accepts: {self: standard bfloat16}, kernel: Transpose, aicpu: float64 complex}
  ChunkCat: {accepts: {tensors: {newer: floats}}, aicpu: none}
  ClampMaxTensor: {accepts: {self: reals}, kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, inplace: true}
  ClampMinTensor: {accepts: {self: reals}, kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, inplace: true}
  ClampTensor: {accepts: {self: reals}, kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64}
  Complex: {accepts: {real: {all: float32 float64, newer: +float16}}, aicpu: {all: float64, older: +float32}}
  ConvDepthwise2d: {accepts: {self: {all: floats, 310b: +bfloat16, 950: +hifloat8}}, kernel: Conv2D, aicpu: none}
  ConvTbc: {accepts: {self: {910 310p newer: floats, 950: +hifloat8}}, kernel: Conv2D, aicpu: none}
  ConvTbcBackward: {accepts: {self: {all: floats, 310b: +bfloat16}}, aicpu: none}
  Cosh: {accepts: {self: standard}, aicpu: float64 complex}
  CtcLoss: {accepts: {log_probs: {older: float32 float64, newer: floats float64}}, kernel: CTCLossV3, aicpu: float64}
  CtcLossBackward:
    accepts: {grad_out: {older: float32 float64, newer: floats float64}}
    kernel: CTCLossV3Grad
    aicpu: float64
  Cummax: {accepts: {self: bool reals}, aicpu: bool reals}
  Cummin: {accepts: {self: bool reals bfloat16}, aicpu: int16 int64 float64}
  Cumprod: {accepts: {input: reals wide_uints bfloat16}, aicpu: reals wide_uints bfloat16}
  Dot: {accepts: {self: int8 int32 uint8 floats}, aicpu: none}
  DropoutV3: {accepts: {input: floats}, kernel: DropOutV3, aicpu: none}
  Elu: {accepts: {self: floats bfloat16 float64}, aicpu: {all: float64, older: +bfloat16}, inplace: true}
  EluBackward: {accepts: {grad_output: floats}, kernel: EluGradV2, aicpu: none}
  EmbeddingBag: {accepts: {weight: {all: floats, 310b: +bfloat16}}, aicpu: none}
  EmbeddingRenorm: {accepts: {self_ref: floats}, kernel: Renorm, aicpu: none}
  Equal:
    accepts: {self: bool reals wide_uints}
    kernel: TensorEqual
    aicpu: {all: float64, older 910b: +int16 int64 wide_uints}
  Erfc: {accepts: {self: bool int64 floats float64}, aicpu: float64}
  Erfinv: {accepts: {self: bool ints floats}, aicpu: none}
  Exp2: {accepts: {self: bool reals}, kernel: Pow, aicpu: float64}
  Expm1: {accepts: {self: bool int64 floats}, aicpu: none}
  Eye: {accepts: {out: bool ints floats}, aicpu: none}
  FastLayerNorm: {accepts: {input: floats bfloat16}, kernel: LayerNormV4, aicpu: none}
  FlashAttentionScore: {accepts: {query: {newer: floats}}, aicpu: none}
  FlashAttentionScoreGrad: {accepts: {query: {newer: floats}}, aicpu: none}
  FlashAttentionScoreGradV4:
    accepts: {query: {newer: floats, 950: +float8}}
    kernel: FlashAttentionScoreGrad
    aicpu: none
  FlashAttentionScoreV4: {accepts: {query: {newer: floats, 950: +float8}}, kernel: FlashAttentionScore, aicpu: none}
  FmodScalar: {accepts: {self: int8 int32 int64 uint8 floats float64}, kernel: Mod, inplace: true}
  FmodTensor:
    accepts: {self: int8 int32 int64 uint8 floats float64}
    kernel: Mod
    aicpu: {all: float64, older 910b: +int64}
    inplace: true
  Frac: {accepts: {input: ints floats}, aicpu: int16, inplace: true}
  GRU: {accepts: {input: {910b: float16 float32}}, kernel: Gru, aicpu: none}
  Gcd: {accepts: {self: {910: int32, 310p 310b 910b: int16 int32 int64, 950: ints}}, aicpu: none}
  Glu: {accepts: {self: floats float64}, kernel: GLU, aicpu: float64}
  GluBackward: {accepts: {grad_out: floats float64}, aicpu: float64}
  GridSampler2D: {accepts: {input: {all: floats float64, 910 310b: +bfloat16}}, kernel: GridSample}
  GridSampler2DBackward:
    accepts: {grad_output: floats float64}
    kernel: GridSampler2DGrad
    aicpu: {all: float64, 910: +floats}
  GridSampler3D: {accepts: {input: floats float64}, kernel: GridSample, aicpu: {all: float64, older: +floats}}
  GridSampler3DBackward:
    accepts: {grad_output: floats bfloat16 float64}
    kernel: GridSampler3DGrad
    aicpu: {all: float64, older: +floats bfloat16}
  GroupNormBackward: {accepts: {grad_out: floats}, kernel: GroupNormGrad, aicpu: none}
  GroupedMatmul: {accepts: {x: {newer: float16 bfloat16, 910b: +int8, 950: +float32}}, aicpu: none}
  GroupedMatmulV4:
    accepts: {x: {all: none, 310p: +float16, 910b: +int8 int32 floats, 950: +int8 int32 floats float8}}
    kernel: GroupedMatmul
    aicpu: none
  GroupedMatmulV5:
    accepts: {x: {all: none, 310p: +float16, 910b: +int8 int32 floats, 950: +int8 int32 floats float8}}
    kernel: GroupedMatmul
    aicpu: none
  GroupedMatmulWeightNz:
    accepts: {x: {310p newer: float16, 910b: +int8 int32 bfloat16, 950: +int8 int32 bfloat16 float8_e4m3fn}}
    kernel: GroupedMatmul
    aicpu: none
  Hardshrink: {accepts: {self: {all: floats, 310b: +bfloat16}}, kernel: HardShrink, aicpu: none}
  HardshrinkBackward: {accepts: {grad_output: floats}, kernel: HardShrinkGrad, aicpu: none}
  Hardsigmoid: {accepts: {self: int32 floats}, kernel: HardSigmoid, aicpu: none, inplace: true}
  HardsigmoidBackward: {accepts: {grad_output: floats}, kernel: HardSigmoidGrad, aicpu: none}
  Hardswish: {accepts: {self: floats}, kernel: HardSwish, aicpu: none, inplace: true}
  HardswishBackward: {accepts: {grad_output: floats}, kernel: HardSwishGrad, aicpu: none}
  HardswishBackwardV2: {accepts: {grad_output: floats}, kernel: HardSwishGradV2, aicpu: none}
  Hardtanh: {accepts: {self: reals}, kernel: ClipByValueV2, aicpu: int8 int16 uint8 float64, inplace: true}
  HardtanhBackward: {accepts: {grad_output: floats}, kernel: HardtanhGrad, aicpu: none}
  Im2col: {accepts: {self: {all: floats bfloat16, 950: +bool ints wide_uints float64 complex32 complex64}}, aicpu: none}
  Im2colBackward: {accepts: {grad_output: floats}, kernel: Col2im, aicpu: none}
  IndexFill:
    accepts: {self: {all: none, 910b: +bool int32 int64 floats, 950: +bool reals}}
    aicpu: none
    inplace: true
  IndexFillTensor:
    accepts: {self: {older 910b: bool int32 int64 floats, 950: bool reals}}
    kernel: IndexFillD
    aicpu: none
    inplace: true
  InplaceAcos: {accepts: {input_ref: floats float64}, kernel: Acos, aicpu: float64}
  InplaceAcosh: {accepts: {self_ref: floats float64 complex}, kernel: Acosh, aicpu: float64 complex}
  InplaceAsin: {accepts: {self_ref: floats float64}, kernel: Asin, aicpu: float64}
  InplaceAsinh: {accepts: {input_ref: floats float64 complex}, kernel: Asinh, aicpu: float64 complex}
  InplaceAtan: {accepts: {input_ref: floats float64}, kernel: Atan, aicpu: float64}
  InplaceAtanh: {accepts: {input_ref: floats float64 complex}, kernel: Atanh, aicpu: float64 complex}
  InplaceBernoulliTensor:
    accepts: {self_ref: {910 newer: bool reals, 950: +wide_uints}}
    kernel: StatelessBernoulli
    aicpu: {all: none, 910 910b: +bool reals, 950: +float64}
  InplaceCosh: {accepts: {self_ref: floats float64 complex}, kernel: Cosh, aicpu: float64 complex}
  InplaceErfc: {accepts: {self_ref: floats float64}, kernel: Erfc, aicpu: float64}
  InplaceErfinv: {accepts: {self_ref: floats}, kernel: Erfinv, aicpu: none}
  InplaceExp2: {accepts: {self_ref: floats float64}, kernel: Pow, aicpu: float64}
  InplaceExpm1: {accepts: {self_ref: floats}, kernel: Expm1, aicpu: none}
  InplaceFillDiagonal: {accepts: {self_ref: bool reals}, kernel: FillDiagonal, aicpu: bool reals}
  InplaceLog10: {accepts: {self_ref: floats float64 complex}, kernel: Log, aicpu: float64 complex}
  InplaceLog1p: {accepts: {self_ref: floats float64}, kernel: Log1p, aicpu: float64}
  InplaceLog2: {accepts: {self_ref: floats float64 complex}, kernel: Log, aicpu: float64 complex}
  InplaceMaskedScatter: {accepts: {self_ref: bool reals}, kernel: MaskedScatter, aicpu: {older 910b: bool float64}}
  InplaceNormalTensor:
    accepts: {self_ref: bool reals}
    kernel: DSARandomNormal
    aicpu: {older: bool reals, 910b: none, 950: float64}
  InplacePut:
    accepts: {self_ref: standard}
    kernel: ScatterNdUpdate
    aicpu: {all: float64 complex, older: +ints, 910b: +uint8, 950: +int16 int32}
  InplaceRandomTensor:
    accepts: {self_ref: {all: bool reals bfloat16, older 910b: +complex}}
    kernel: DSARandomUniform
    aicpu: {older: standard bfloat16, 910b: none, 950: float64}
  InplaceRandomWithoutFromTo:
    accepts: {self_ref: {all: bool reals bfloat16, older 910b: +complex}}
    kernel: StatelessRandom
    aicpu: none
  InplaceRandomWithoutFromToTensor:
    accepts: {self_ref: {all: bool reals bfloat16, older 910b: +complex}}
    kernel: StatelessRandom
    aicpu: none
  InplaceSinc: {accepts: {self_ref: floats float64}, aicpu: float64}
  InplaceSinh: {accepts: {self_ref: floats float64 complex}, kernel: Sinh, aicpu: float64 complex}
  InplaceTan: {accepts: {self_ref: floats float64 complex}, kernel: Tan, aicpu: float64 complex}
  InplaceUniformTensor:
    accepts: {self_ref: reals}
    kernel: DSARandomUniform
    aicpu: {older: reals, 910b: none, 950: float64}
  InplaceXLogYScalarOther: {accepts: {self_ref: floats}, kernel: Xlogy, aicpu: none}
  Inverse:
    accepts: {self: float16 float32 float64 complex}
    kernel: MatrixInverse
    aicpu: float16 float32 float64 complex
  IsClose: {accepts: {self: bool reals}, aicpu: bool int8 int16 int64 uint8 float64}
  IsInScalarTensor: {accepts: {test_elements: reals}}
  IsNegInf: {accepts: {self: {310p newer: bool ints floats}}, aicpu: none}
  IsPosInf: {accepts: {self: {310p newer: bool ints floats}}, aicpu: none}
  KlDiv: {accepts: {self: floats}, kernel: KLDivV2, aicpu: none}
  Kthvalue:
    accepts: {self: {all: ints floats, 950: +wide_uints}}
    kernel: Sort
    aicpu: {older 910b: ints, 910: +float32, 310b: +floats}
  L1Loss: {accepts: {self: int64 floats}, kernel: LpLoss}
  LSTM: {accepts: {input: {newer: float16 float32}}, kernel: DynamicRNN, aicpu: none}
  LeakyRelu: {accepts: {self: floats float64}, aicpu: float64, inplace: true}
  LeakyReluBackward: {accepts: {grad_output: floats float64}, kernel: LeakyReluGrad, aicpu: float64}
  LeftShift: {accepts: {self: ints wide_uints}, aicpu: ints wide_uints}
  LeftShifts: {accepts: {self: ints}, kernel: LeftShift, aicpu: ints}
  Lerp: {accepts: {self: floats}, aicpu: none, inplace: true}
  LinalgCholesky: {accepts: {self: {newer: floats}}, kernel: Cholesky, aicpu: none}
  LinalgCross:
    accepts: {self: reals complex}
    kernel: CrossV2
    aicpu: {all: int64 float64 complex, 950: +int8 int16 int32 uint8}
  LinalgQr: {accepts: {self: float16 float32 float64 complex}, kernel: Qr, aicpu: float16 float32 float64 complex}
  Linspace:
    accepts: {out: {910 310p: int8 int32 uint8 floats float64, 310b: none, newer: reals}}
    kernel: LinSpace
    aicpu: {910 310p newer: float64}
  Log10: {accepts: {self: standard bfloat16}, kernel: Log, aicpu: bool ints float64 complex}
  Log1p: {accepts: {self: bool reals}, aicpu: float64}
  Log2: {accepts: {self: standard}, kernel: Log, aicpu: bool ints float64 complex}
  LogAddExp: {accepts: {self: floats}, aicpu: none}
  LogAddExp2: {accepts: {self: floats}, kernel: LogAddExp, aicpu: none}
  LogSigmoidBackward: {accepts: {grad_output: floats}, kernel: LogSigmoidGrad, aicpu: none}
  LogSigmoidForward: {accepts: {self: floats}, kernel: LogSigmoid, aicpu: none}
  LogSpace: {accepts: {result: floats bfloat16}, aicpu: {older: bfloat16}}
  LogSumExp: {accepts: {self: bool ints floats}, kernel: ReduceLogSumExp, aicpu: none}
  LogicalXor: {accepts: {self: standard}, kernel: NotEqual, aicpu: none}
  Logit: {accepts: {input: {newer: floats}}, aicpu: none}
  LogitGrad: {accepts: {x: {newer: floats}}, aicpu: none}
  MaskedScale: {accepts: {self: {950: floats}}, aicpu: none}
  MatmulWeightNz: {accepts: {self: {310p newer: float16, 910b: +bfloat16 float32, 950: +bfloat16}}, aicpu: none}
  MaxPool2dWithIndicesBackward:
    accepts: {grad_output: {newer: float32, 950: +float16 bfloat16}}
    kernel: MaxPool3DGradWithArgmax
    aicpu: none
  MaxPool2dWithMaskBackward: {accepts: {grad_output: {910 910b: floats}}, kernel: MaxPool3DGradWithArgmax, aicpu: none}
  MaxPool3dWithArgmax: {accepts: {self: {newer: floats}}, kernel: MaxPool3DWithArgmaxV2, aicpu: none}
  MaxPool3dWithArgmaxBackward: {accepts: {grad_output: {newer: floats}}, kernel: MaxPool3DGradWithArgmax, aicpu: none}
  MaxUnpool2d:
    accepts: {self: ints float16 float32 float64}
    kernel: ScatterElementsV2
    aicpu: {910 910b: int16 int64 float64, 310p 310b: reals, 950: none}
  MaxUnpool3d:
    accepts: {self: ints float16 float32 float64}
    kernel: ScatterElementsV2
    aicpu: {910 910b: int16 int64 float64, 310p 310b: reals, 950: none}
  Median: {accepts: {self: ints floats}, kernel: Sort, aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  MedianDim: {accepts: {self: ints floats}, kernel: Sort, aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  Mish: {accepts: {self: floats}, aicpu: none, inplace: true}
  MishBackward: {accepts: {grad_output: floats}, kernel: MishGrad, aicpu: none}
  MseLoss: {accepts: {self: floats}, kernel: MSELossV2, aicpu: none}
  MseLossBackward: {accepts: {grad_output: floats}, kernel: MseLossGrad, aicpu: none}
  MultilabelMarginLoss: {accepts: {self: floats}, aicpu: none}
  MultinomialTensor: {accepts: {self: floats float64}}
  Mv: {accepts: {self: floats}, aicpu: none}
  NLLLoss2d: {accepts: {self: floats}, kernel: NLLLoss, aicpu: none}
  NLLLoss2dBackward: {accepts: {grad_output: floats}, kernel: NLLLossGrad, aicpu: none}
  NanMedian: {accepts: {self: ints floats}, kernel: Sort, aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  NanMedianDim: {accepts: {self: ints floats}, kernel: Sort, aicpu: {older 910b: ints, 910: +float32, 310b: +floats}}
  NanToNum: {accepts: {self: {newer: bool ints floats}}, aicpu: none, inplace: true}
  NonzeroV2:
    accepts: {self: bool reals wide_uints}
    kernel: NonZero
    aicpu: {older: bool reals wide_uints, 910b: int16 int32 int64 wide_uints float64, 950: uint64 float64}
  NormalFloatFloat:
    accepts: {out: floats bfloat16 float64}
    kernel: StatelessRandomNormalV2
    aicpu: {all: float64, older: +floats bfloat16, 910b: +floats}
  NormalFloatTensor:
    accepts: {std: floats bfloat16 float64}
    kernel: StatelessRandomNormalV2
    aicpu: {all: float64, older: +floats bfloat16, 910b: +floats}
  NormalTensorFloat:
    accepts: {mean: floats bfloat16 float64}
    kernel: StatelessRandomNormalV2
    aicpu: {all: float64, older: +floats bfloat16, 910b: +floats}
  NormalTensorTensor:
    accepts: {mean: floats bfloat16 float64}
    kernel: StatelessRandomNormalV2
    aicpu: {all: float64, older: +floats bfloat16, 910b: +floats}
  Pdist: {accepts: {self: float16 float32}, aicpu: none}
  Polar: {accepts: {input: float32}, aicpu: {older: float32}}
  Prelu: {accepts: {self: floats}, kernel: PRelu, aicpu: none}
  PreluBackward: {accepts: {grad_output: floats}, kernel: PReluGradUpdate, aicpu: none}
  ProdDim: {accepts: {self: standard}, kernel: ReduceProd, aicpu: float64 complex}
  QuantMatmulV5:
    accepts: {x1: {310p newer: int8, 910b: +int32, 950: +int32 float8}}
    kernel: QuantBatchMatmulV3
    aicpu: none
  QuantMatmulWeightNz:
    accepts: {x1: {310p newer: int8, 910b: +int32, 950: +float8_e4m3fn hifloat8}}
    kernel: QuantBatchMatmulV3
    aicpu: none
  RReluWithNoise: {accepts: {self: floats}, inplace: true}
  Randperm: {accepts: {out: reals}, kernel: StatelessRandperm, aicpu: {older 910b: reals, 950: float64}}
  Range: {accepts: {out: int32 int64 floats float64}, aicpu: {all: float64, 310b: +int64}}
  ReduceNansum: {accepts: {self: {newer: floats, 910b: +bool ints}}, aicpu: none}
  ReflectionPad1d:
    accepts: {self: {all: bool reals, 910b: +complex, 950: +wide_uints complex float8}}
    kernel: MirrorPad
    aicpu: {older: bool int8 uint8 float64, 910b: bool int8 uint8 float64 complex, 950: complex}
  ReflectionPad1dBackward: {accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV4Grad}
  ReflectionPad2d:
    accepts: {self: {all: bool reals, 910b: +complex, 950: +wide_uints complex float8}}
    kernel: MirrorPad
    aicpu: {older: bool int8 uint8 float64, 910b: bool int8 uint8 float64 complex, 950: complex}
  ReflectionPad2dBackward: {accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV4Grad}
  ReflectionPad3d:
    accepts: {self: {all: bool reals, 910b: +complex, 950: +wide_uints complex float8}}
    kernel: MirrorPad
    aicpu: {older: bool int8 uint8 float64, 910b: bool int8 uint8 float64 complex, 950: complex}
  ReflectionPad3dBackward: {accepts: {grad_output: floats bfloat16 float64 complex}, kernel: ReflectionPad3dGrad}
  Renorm: {accepts: {self: {all: floats, 310p 310b: +bfloat16}}, aicpu: none, inplace: true}
  ReplicationPad1d:
    accepts: {self: {all: reals bfloat16 complex, 950: +bool wide_uints float8}}
    kernel: PadV3
    aicpu: {all: complex, older: +ints bfloat16 float64, 910b: +ints float64}
  ReplicationPad1dBackward: {accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV3GradReplicate}
  ReplicationPad2d:
    accepts: {self: {all: reals bfloat16 complex, 950: +bool wide_uints float8}}
    kernel: PadV3
    aicpu: {all: complex, older: +ints bfloat16 float64, 910b: +ints float64}
  ReplicationPad2dBackward: {accepts: {grad_output: floats bfloat16 float64 complex}, kernel: PadV3GradReplicate}
  ReplicationPad3d:
    accepts: {self: {all: reals bfloat16 complex, 950: +bool wide_uints float8}}
    kernel: PadV3
    aicpu: {all: complex, older: +ints bfloat16 float64, 910b: +ints float64}
  ReplicationPad3dBackward:
    accepts: {grad_output: floats bfloat16 float64 complex}
    kernel: PadV3GradReplication
    aicpu: {all: float64 complex, older: +floats bfloat16}
  RightShift: {accepts: {input: ints wide_uints}, aicpu: {older 910b: ints wide_uints}}
  RoundDecimals:
    accepts: {self: {all: int32 int64 floats float64, 310p 310b: +bfloat16}}
    kernel: Round
    aicpu: {all: int64 float64, 310p 310b: +bfloat16}
    inplace: true
  ScaledMaskedSoftmax: {accepts: {x: floats bfloat16}, kernel: ScaledMaskedSoftmaxV2, aicpu: none}
  ScatterReduce: {accepts: {self: {older 950: standard, 910b: float32}}, kernel: ScatterElementsV2, inplace: true}
  SearchSorted: {accepts: {sorted_sequence: ints float16 float32 float64}, aicpu: ints float16 float32 float64}
  SearchSorteds:
    accepts: {sorted_sequence: ints float16 float32 float64}
    kernel: SearchSorted
    aicpu: ints float16 float32 float64
  Signbit:
    accepts: {self: bool reals wide_uints}
    kernel: Less
    aicpu: {all: int16 uint16 uint32, older 910b: +uint64 float64}
  SimThreadExponential: {accepts: {self_ref: {newer: floats}}, aicpu: none}
  Sinc: {accepts: {self: bool reals}, aicpu: float64}
  Sinh: {accepts: {self: standard}, aicpu: float64 complex}
  Slogdet: {accepts: {self: float32 float64 complex}, kernel: LogMatrixDeterminant, aicpu: float32 float64 complex}
  SmoothL1Loss: {accepts: {self: floats}, kernel: SmoothL1LossV2, aicpu: none}
  SmoothL1LossBackward: {accepts: {grad_out: floats}, kernel: SmoothL1LossGradV2, aicpu: none}
  SoftMarginLoss: {accepts: {self: floats}, aicpu: none}
  SoftMarginLossBackward: {accepts: {grad_output: floats}, kernel: SoftMarginLossGrad, aicpu: none}
  Softplus: {accepts: {self: floats}, kernel: SoftplusV2, aicpu: none}
  SoftplusBackward: {accepts: {grad_output: floats float64}, kernel: SoftplusV2Grad, aicpu: none}
  Softshrink: {accepts: {self: floats}, kernel: SoftShrink, aicpu: none}
  SoftshrinkBackward: {accepts: {grad_output: {all: floats, 310b: +bfloat16}}, kernel: SoftShrinkGrad, aicpu: none}
  SplitWithSize:
    accepts: {self: {all: standard bfloat16, 950: +wide_uints}}
    kernel: SplitV
    aicpu: {all: float64 complex, older: +bool int16 int32 bfloat16, 910b: +bool int16 int32}
  Std: {accepts: {self: floats}, kernel: ReduceStdWithMean, aicpu: none}
  StdMeanCorrection: {accepts: {self: floats}, kernel: ReduceStdWithMean, aicpu: none}
  Svd: {accepts: {input: float32 float64 complex}, aicpu: float32 float64 complex}
  Take:
    accepts: {self: standard wide_uints}
    kernel: GatherV2
    aicpu: {older 910b: float64 complex, 950: uint32 uint64 complex128}
  Tan: {accepts: {self: standard}, aicpu: float64 complex}
  ThnnFusedLstmCell: {accepts: {input_gates: float16 float32}, aicpu: none}
  ThnnFusedLstmCellBackward: {accepts: {grad_hy_optional: float16 float32}, kernel: ThnnFusedLstmCellGrad, aicpu: none}
  Threshold: {accepts: {self: ints floats}, kernel: ThresholdV2, aicpu: none, inplace: true}
  Trace: {accepts: {self: standard}, aicpu: bool ints float64 complex}
  TransQuantParamV2: {accepts: {scale: float32}, aicpu: none}
  TransQuantParamV3: {accepts: {scale: float32}, kernel: TransQuantParamV2, aicpu: none}
  TransformBiasRescaleQkv: {accepts: {qkv: {newer: floats}}, aicpu: none}
  TriangularSolve: {accepts: {self: float32 float64 complex}, aicpu: float32 float64 complex}
  Trunc: {accepts: {self: {all: floats, 950: +int8 int32 uint8}}, aicpu: none}
  UnfoldGrad: {accepts: {grad_out: floats bfloat16}}
  Unique:
    accepts: {self: bool reals wide_uints}
    kernel: UniqueWithCountsAndSorting
    aicpu: {older 910b: bool reals wide_uints, 950: bool float64}
  UniqueConsecutive:
    accepts: {self: standard wide_uints}
    aicpu: {older 910b: standard wide_uints, 950: bool float64 complex}
  UniqueDim:
    accepts: {self: bool reals wide_uints}
    kernel: UniqueWithCountsExt2
    aicpu: {older 910b: bool reals wide_uints}
  UpsampleBicubic2d: {accepts: {self: floats}, aicpu: none}
  UpsampleBicubic2dAA: {accepts: {x: {newer: floats}}, aicpu: none}
  UpsampleBicubic2dAAGrad: {accepts: {grad_output: {newer: floats}}, aicpu: none}
  UpsampleBicubic2dBackward: {accepts: {grad_out: floats}, kernel: UpsampleBicubic2dGrad, aicpu: none}
  UpsampleBilinear2d: {accepts: {self: floats bfloat16 float64}, aicpu: float64}
  UpsampleBilinear2dAA: {accepts: {input: {newer: floats}}, aicpu: none}
  UpsampleBilinear2dAABackward: {accepts: {grad_output: {newer: floats}}, aicpu: none}
  UpsampleBilinear2dBackwardV2:
    accepts: {grad_out: {910 310p newer: floats}}
    kernel: UpsampleBilinear2dGrad
    aicpu: none
  UpsampleLinear1d: {accepts: {self: floats bfloat16}, aicpu: none}
  UpsampleLinear1dBackward:
    accepts: {grad_out: {all: none, 910 910b: +any, 950: +floats}}
    kernel: UpsampleBilinear2dGrad
    aicpu: none
  UpsampleNearest1dBackward: {accepts: {grad_out: floats bfloat16 float64}}
  UpsampleNearest1dV2: {accepts: {self: uint8 floats float64}, kernel: UpsampleNearest3d, aicpu: uint8 float64}
  UpsampleNearest2dBackward: {accepts: {grad_out: floats}, aicpu: none}
  UpsampleNearest2dV2: {accepts: {self: uint8 floats float64}, aicpu: uint8 float64}
  UpsampleNearest3d:
    accepts: {self: {all: floats, 910 310b: +bfloat16 float64, 910b: +float64, 950: +uint8 float64}}
    aicpu: {910 310b 910b: float64, 910 310b: +floats bfloat16}
  UpsampleNearest3dBackward:
    accepts: {grad_out: floats bfloat16 float64}
    kernel: UpsampleNearest3dGrad
    aicpu: {all: float64, older: +floats bfloat16}
  UpsampleNearestExact1d: {accepts: {self: {310p newer: floats, 910b: +uint8}}, kernel: UpsampleNearest, aicpu: none}
  UpsampleNearestExact1dBackward:
    accepts: {grad_output: {newer: floats}}
    kernel: UpsampleNearestExact2dGrad
    aicpu: none
  UpsampleNearestExact2d: {accepts: {self: {310p newer: floats, 910b: +uint8}}, kernel: UpsampleNearest, aicpu: none}
  UpsampleNearestExact2dBackward:
    accepts: {grad_output: {newer: floats}}
    kernel: UpsampleNearestExact2dGrad
    aicpu: none
  UpsampleNearestExact3d: {accepts: {self: {310p newer: floats}}, aicpu: none}
  UpsampleNearestExact3dBackward:
    accepts: {grad_out: {newer: floats}}
    kernel: UpsampleNearestExact3dGrad
    aicpu: none
  UpsampleTrilinear3d:
    accepts: {self: {all: floats, 910: +bfloat16 float64, 910b: +float64}}
    kernel: ResizeUpsampleTrilinear
    aicpu: {all: none, 910: +floats bfloat16 float64, 310b: +floats, 910b: +float64}
  UpsampleTrilinear3dBackward:
    accepts: {grad_out: floats bfloat16 float64}
    aicpu: {all: float64, older: +floats bfloat16, 950: +floats}
  VarMean: {accepts: {self: {all: float16 float32, 950: +bfloat16}}, kernel: ReduceStdV2Update, aicpu: none}
  XLogYScalarOther: {accepts: {self: bool ints floats}, kernel: Xlogy, aicpu: none}
  XLogYScalarSelf: {accepts: {other: bool ints floats}, kernel: Xlogy, aicpu: none}
  XLogYTensor: {accepts: {self: bool ints floats}, kernel: Xlogy, aicpu: none}
  aclStft: {accepts: {self: {newer: float32 float64 complex}}, kernel: STFT, aicpu: {newer: float64 complex}}
