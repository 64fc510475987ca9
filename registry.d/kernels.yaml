# L0 kernels: the dtypes that run on AiCore. Any other goes to AiCpu, unless `otherwise` says something else.
kernels:
  Abs: {aicore: {all: int32 floats, older: +bfloat16, 910b: +int64, 950: +int8 int16 int64 complex32 complex64}}
  AdaptiveAvgPool2d: {aicore: any, otherwise: error}
  AdaptiveAvgPool2dAssistMatrix: none
  AdaptiveAvgPool3d: {aicore: any, otherwise: error}
  Add: {aicore: {all: bool int8 int32 int64 uint8 floats, newer: +complex64}}
  Addcdiv: floats
  Addcmul: {aicore: {all: int32 floats, older: +bfloat16}}
  AdjacentDifference: {aicore: any, otherwise: error}
  ArgMaxV2: {aicore: {all: floats, 910: +int64, newer: +int32 int64}}
  ArgMaxWithValue: {aicore: any, otherwise: error}
  ArgMin: {aicore: {all: floats, newer 910 310b: +int64}}
  ArgMinWithValue: {aicore: any, otherwise: error}
  AsStrided:
    aicore: {all: bool ints wide_uints floats complex32 complex64, 950: +float8}
    aicpu_kernel: ViewCopy
  Axpy: {aicore: {all: int32 floats, older: +bfloat16}}
  AxpyV2: {aicore: {newer: int32 floats, 950: +bool int8 int64 uint8}, otherwise: error}
  BNInfer: {aicore: any, otherwise: error}
  BNInferGrad: {aicore: any, otherwise: error}
  BNTrainingReduce: {aicore: any, otherwise: error}
  BNTrainingReduceGrad: {aicore: any, otherwise: error}
  BNTrainingUpdate: {aicore: any, otherwise: error}
  BNTrainingUpdateGrad: {aicore: any, otherwise: error}
  BatchMatMulV2: {aicore: any, otherwise: error}
  BatchMatMulV3: {aicore: any, otherwise: error}
  BatchNormGradV3: {aicore: any, otherwise: error}
  BatchNormV3: {aicore: any, otherwise: error}
  BitwiseAnd: {aicore: {all: int16 int32 uint16, newer: +int64}}
  BitwiseOr: {aicore: {all: int16 int32 uint16, 910b: +int64, 950: +int8 int64 uint8 uint32 uint64}}
  BitwiseXor: {aicore: {all: int16 int32 uint16, 910b: +int64, 950: +int8 int64 uint8 uint32 uint64}}
  BroadcastTo: {aicore: {all: bool int8 int32 int64 uint8 uint32 floats, 950: +float8}}
  Cast:
    aicpu: {all: standard wide_uints, older: +bfloat16}
    targets:
      bool: {all: int8 int32 int64 uint8 floats, 950: +int16}
      int8: {all: bool int32 floats, newer: +int16 int64 uint8 uint16 uint32}
      int16:
        newer 310p: float32
        910b: +int8 int32 int64 uint8 uint16 uint32 float16
        950: +bool int8 int32 int64 uint8 uint16 uint32 float16 bfloat16
      int32: {all: bool int8 int64 uint8 floats, newer: +int16 uint16 uint32}
      int64:
        all: bool int32 uint8 float16
        910b: +int8 int16 uint16 uint32 bfloat16 float32
        950: +int8 int16 uint16 uint32 bfloat16 float32 float64
      uint8: {all: int32 int64 floats, 910b: +int8 int16 uint16 uint32, 950: +bool int8 int16 uint16 uint32}
      uint16: {newer: ints uint32, 950: +bool floats}
      uint32: {newer: ints uint16, 950: +bool floats}
      float16:
        all: bool int8 int32 uint8 float32
        910b: +int16 int64 bfloat16
        950: +int16 int64 bfloat16 complex32 float8
      bfloat16: {newer: bool int8 int32 int64 uint8 float16 float32, 950: +int16 complex64 float8}
      float32:
        all: bool int32 float16
        310p: +int8 int16
        910b: +int8 int16 int64 uint8 bfloat16
        950: +int8 int16 int64 uint8 bfloat16 complex64 float8
      float64: {950: int32 int64 bfloat16 float32}
      complex32: {950: float16 complex64}
      complex64: {950: bfloat16 float32 complex32}
      float8_e4m3fn: {950: floats}
      float8_e5m2: {950: floats}
      hifloat8: {950: floats}
  Ceil: floats
  ClipByValueV2: {aicore: {all: int32 int64 floats, older: +bfloat16}}
  ComplexAbs: {aicore: {910b: complex32 complex64}, otherwise: error}
  ConcatD: {aicore: any, otherwise: error}
  ConcatDV2: {aicore: {910b: any}, otherwise: ConcatD}
  Conv2D: {aicore: any, otherwise: error}
  Conv2DBackpropFilter: {aicore: any, otherwise: error}
  Conv2DBackpropInput: {aicore: any, otherwise: error}
  Conv2DV2: {aicore: any, otherwise: error}
  Conv3DBackpropFilterV2: {aicore: any, otherwise: error}
  Conv3DBackpropInputV2: {aicore: any, otherwise: error}
  Cos: floats
  Cumsum: {aicore: {all: int32 floats, 950: +int8 int64 uint8}}
  CumsumCube: {aicore: any, otherwise: error}
  DSAGenBitMask: any  # runs on the random-number unit, which counts as AiCore
  DSARandomNormal: any  # runs on the random-number unit, which counts as AiCore
  DSARandomUniform: any  # runs on the random-number unit, which counts as AiCore
  Dot: {aicore: any, otherwise: error}
  DropOutDoMask: floats
  Embedding: {aicore: any, otherwise: error}
  EmbeddingDenseGrad: {aicore: any, otherwise: error}
  EmbeddingDenseGradV2: {aicore: {newer: any}, otherwise: EmbeddingDenseGrad}
  Equal: {aicore: {all: bool int8 int32 int64 uint8 floats, older: +uint32 uint64, 950: +uint64 float64}}
  Erf: {aicore: {all: floats, older: +bfloat16}}
  Exp: floats
  Expand: bool int8 int32 int64 uint8 floats
  Fill: {aicore: {all: bool int8 int32 int64 floats, newer: +wide_uints}}
  Floor: {aicore: {all: floats, older: +bfloat16}}
  FloorDiv: {aicore: {all: int8 int32 uint8 floats, older: +bfloat16, newer: +int64}}
  FloorMod: {aicore: {all: bool ints wide_uints floats complex32 complex float8, older: +bfloat16}, aicpu: float64}
  GatherElements: {aicore: {all: ints wide_uints floats, older: +bfloat16, 950: +bool float8_e4m3fn float8_e5m2}}
  GatherElementsV2: {aicore: {910b: int32 floats}, otherwise: GatherElements}
  GatherV2:
    aicore: {all: bool ints uint16 floats, older 910b: +uint32 uint64, 950: +float64 complex64 float8_e4m3fn float8_e5m2}
  GatherV3: {aicore: {910b: bool ints wide_uints floats}, otherwise: GatherV2}
  Gelu: {aicore: any, otherwise: error}
  GeluGrad: {aicore: {all: floats, older: +bfloat16}, otherwise: error}
  GeluGradV2: {aicore: floats, otherwise: error}
  GeluV2: {aicore: any, otherwise: error}
  GemmV3: {aicore: any, otherwise: error}
  Greater: {aicore: {all: int8 int32 int64 uint8 floats, 950: +bool uint64}}
  GreaterEqual: {aicore: {all: int8 int32 int64 uint8 floats, older: +bfloat16, 950: +bool uint64}}
  GroupNorm: {aicore: any, otherwise: error}
  GroupNormSilu: {aicore: any, otherwise: error}
  Histogram: none
  HistogramV2: {aicore: {newer 310p: ints float16 float32}, otherwise: Histogram}
  Index: {aicore: {all: bool int8 int32 int64 uint8 floats, 950: +complex64}}
  IndexCheck: {aicore: {newer: int32 int64}, otherwise: error}
  IndexPut: none
  IndexPutV2: {aicore: {all: bool int8 int32 int64 uint8 floats, 310p 310b: +bfloat16}, otherwise: IndexPut}
  IndexPutV3: none
  IndexPutWithSort: {aicore: any, otherwise: error}
  IndexPutWithSortV2: {aicore: any, otherwise: error}
  InplaceIndexAdd: {aicore: {all: floats, 910b: +int16 int32, 950: +bool ints}}
  InplaceIndexAddWithSorted: {aicore: any, otherwise: error}
  InplaceScatterAdd: {aicore: any, otherwise: error}
  Invert: {aicore: {all: int16 uint16, 950: +int8 int32 int64 uint8 uint32 uint64}}
  IsFinite: {aicore: {newer 310p: floats}}
  LayerNormBetaGammaBackpropV2: {aicore: any, otherwise: error}
  LayerNormGradV3: {aicore: any, otherwise: error}
  LayerNormV3: {aicore: any, otherwise: error}
  LayerNormV4: {aicore: any, otherwise: error}
  LayerNormXBackpropV3: {aicore: any, otherwise: error}
  Lerp: {aicore: any, otherwise: error}
  Less: {aicore: {all: bool int8 int32 int64 uint8 floats, older: +bfloat16, 950: +uint64 float64}}
  LessEqual: {aicore: {all: int8 int32 int64 uint8 floats, older: +bfloat16, 950: +bool uint64}}
  LinearIndex: {aicore: any, otherwise: error}
  LinearIndexV2: {aicore: {newer: int32 int64}, otherwise: error}
  Log: {aicore: {all: floats, older: +bfloat16}}
  LogSoftmaxGrad: {aicore: any, otherwise: error}
  LogSoftmaxV2: {aicore: {all: floats, older: +bfloat16}}
  LogicalAnd: bool
  LogicalNot: {aicore: any, otherwise: error}
  LogicalOr: {aicore: {all: bool, 950: +ints floats}}
  LpNormReduceV2: {aicore: any, otherwise: error}
  LpNormUpdateV3: {aicore: any, otherwise: error}
  LpNormV2: {aicore: any, otherwise: error}
  MaskedFill: {aicore: {all: bool int8 int32 floats, older: +bfloat16, 950: +int64}}
  MaskedSelect: none
  MaskedSelectV3: {aicore: {newer: bool reals, 950: +wide_uints}, otherwise: MaskedSelect}
  MatMulV2: {aicore: any, otherwise: error}
  MatMulV3: {aicore: any, otherwise: error}
  MaxPool3DWithArgmaxV2: {aicore: {newer: floats}, otherwise: error}
  MaxPoolGradWithArgmaxV1: {aicore: any, otherwise: error}
  MaxPoolWithArgmaxV1: {aicore: {910 310b 950: float16, 310p: float32, 910b: float16 float32}, otherwise: error}
  MaxPoolWithArgmaxV3: {aicore: {950: floats}, otherwise: error}
  Maximum: {aicore: {all: int8 int32 int64 floats, older: +bfloat16, 950: +uint8}}
  Minimum: {aicore: {all: int8 int32 int64 floats, older: +bfloat16, 950: +uint8}}
  Mul: {aicore: {all: bool int8 int32 int64 uint8 floats, 910b: +complex64, 950: +int16 float64 complex32 complex64}}
  Muls: {aicore: any, otherwise: error}
  MultinomialWithReplacement: none
  NLLLoss: {aicore: {all: float32, 910b: +bfloat16, 950: +float16 bfloat16}}
  NLLLossGrad: {aicore: {newer 910 310b: float32, 910b: +bfloat16, 950: +float16 bfloat16, 310p: any}}
  NLLLossGrad310p: {aicore: any, otherwise: error}
  Neg: {aicore: {all: int8 int32 floats, older: +bfloat16, newer: +int64}}
  NonZero: {aicore: {newer: bool int8 uint8 floats, 950: +int16 int32 int64 uint16 uint32}}
  NotEqual: {aicore: {all: bool int8 int32 int64 uint8 floats, older: +bfloat16, 950: +uint64}}
  OneHot: {aicore: {all: int32 int64, 950: +uint8}, otherwise: error}
  OnesLike: {aicore: {all: int8 int32 uint8 floats, newer: +bool}, aicpu: {all: standard uint16, older: +bfloat16}}
  Pack: {aicore: {all: bool reals wide_uints complex64, older: +bfloat16}}
  PadV3: {aicore: {all: int32 floats, 910b: +int8, 950: +bool int8 int16 int64 uint8 wide_uints float64 float8}}
  Pow: {aicore: {all: int8 int32 uint8 floats, 950: +int16}}
  Pows: {aicore: any, otherwise: error}
  RadixTopK: {aicore: any, otherwise: error}
  Range: {aicore: {all: int32 floats, newer 910 310p: +int64}}
  RealDiv: {aicore: {all: bool floats, older: +bfloat16, 910b: +int32, 950: +int32 int64}}
  Reciprocal: {aicore: {all: floats, older: +bfloat16}}
  ReduceAll: {aicore: any, otherwise: error}
  ReduceAny: {aicore: any, otherwise: error}
  ReduceMax: {aicore: {all: int32 uint8 floats, newer: +int8 int64}}
  ReduceMean: {aicore: {all: floats, older: +bfloat16}, aicpu: {all: reals uint16 complex, older: +bfloat16}}
  ReduceMin: {aicore: {all: int32 uint8 floats, newer: +int8 int64}}
  ReduceProd: {aicore: {all: int8 int64 uint8 floats, older: +bfloat16, 910b: +int32, 950: +bool int32}}
  ReduceStdV2Update: {aicore: any, otherwise: error}
  ReduceSum: {aicore: {all: floats, 910 310b: +int32, 310p: +int64, 910b: +int32 int64, 950: +bool int32 int64}}
  ReduceVar: {aicore: any, otherwise: error}
  Relu: {aicore: any, otherwise: error}
  ReluGrad: {aicore: any, otherwise: error}
  RepeatInterleave: {aicore: any, otherwise: error}
  RepeatInterleaveV2: {aicore: any, otherwise: error}
  ReverseV2:
    aicore: {all: int16 int32 int64 float16 float32, 950: +bool int8 uint8 wide_uints bfloat16 float64 complex64}
  RmsNorm: {aicore: {newer 910 310p: floats}, otherwise: error}
  Roll: {aicore: {newer 910 310p: any}}
  Round: int32 floats
  Rsqrt: {aicore: {all: floats, older: +bfloat16}}
  ScatterAdd: {aicore: {all: int32 float16 float32, 950: +int8 uint8 bfloat16}}
  ScatterAddWithSorted: {aicore: {newer: any}, otherwise: error}
  ScatterElements: {aicore: {910: int8 int32 uint8 floats}}
  ScatterElementsV2:
    aicore: {newer 310p: int8 int32 uint8 floats, 950: +bool int16 int64 float64}
    otherwise: ScatterElements
  ScatterUpdate:
    aicore: {all: int32 floats, 910b: +int64, 950: +int8 int64 uint8 uint32 uint64 float8_e4m3fn float8_e5m2}
  SelectV2: {aicore: {all: int8 int32 int64 uint8 floats, older: +bfloat16}}
  Sigmoid: {aicore: {all: floats, older: +bfloat16}}
  SigmoidGrad: {aicore: {all: floats, older: +bfloat16}}
  Sign: {aicore: {all: int32 floats, older: +bfloat16, 950: +int64}}
  SiluGrad: {aicore: any, otherwise: error}
  Sin: {aicore: {all: floats, older: +bfloat16}}
  Slice: {aicore: {all: bool ints wide_uints floats, 950: +float8}}
  SliceV2: {aicore: {910b: floats}, otherwise: Slice}
  SoftmaxGrad: {aicore: any, otherwise: error}
  SoftmaxV2: {aicore: {all: floats, older: +bfloat16}}
  Sort: {aicore: {older 910b: float16, 310p 310b 910b: +bfloat16 float32, 950: any}}
  Sqrt: floats
  Square: {aicore: {all: int32 floats, older: +bfloat16, newer: +int64}}
  StatelessBernoulli: {aicore: {950: bool ints wide_uints floats}}
  StatelessExponential: {aicore: any, otherwise: error}
  StatelessNormal: {aicore: any, otherwise: error}
  StatelessRandom: {aicore: any, otherwise: error}
  StatelessRandomNormalV2: {aicore: {950: floats}}
  StatelessRandomNormalV3: {aicore: any, otherwise: error}
  StatelessRandomUniformV2: {aicore: {950: any}}
  StatelessRandomUniformV3: {aicore: any, otherwise: error}
  StatelessSampleMultinomial: {aicore: any, otherwise: error}
  StatelessUniform: {aicore: any, otherwise: error}
  StridedSlice: {aicore: {all: bool ints wide_uints floats complex32 complex64, 950: +float8}}
  StridedSliceV3: {aicore: any, otherwise: error}
  Sub: {aicore: {all: bool int8 int32 int64 uint8 floats, newer: +complex64}}
  Swish: {aicore: any, otherwise: error}
  Tanh: {aicore: any, otherwise: error}
  TanhGrad: floats
  TensorMove: {aicore: {all: bool reals wide_uints, 950: +complex32 complex64 float8}, aicpu_kernel: Identity}
  ThresholdGradV2D: {aicore: any, otherwise: error}
  Tile:
    aicore: {all: bool int32 int64 floats, 910 310b: +bfloat16, 310p: +int8 int16 uint8 wide_uints bfloat16, 910b: +int8 int16 uint8 wide_uints complex64, 950: +int8 int16 uint8 wide_uints complex64 float8}
  TopK: none
  TopKV2:
    aicore: {all: float16, 310p: +float32, 310b 910b: +bfloat16 float32, 950: +ints wide_uints bfloat16 float32}
    otherwise: TopK
  TopKV3: {aicore: any, otherwise: error}
  TransData: {aicore: any, otherwise: error}
  Transpose: {aicore: {all: bool ints wide_uints floats float8, older: +bfloat16}}
  TransposeV2: {aicore: {910b: floats}, otherwise: Transpose}
  Tril: {aicore: any, otherwise: error}
  Triu: {aicore: any, otherwise: error}
  Trunc: {aicore: any, otherwise: error}
  TruncateDiv: {aicore: {all: ints floats, older: +bfloat16}}
  UniqueConsecutive: {aicore: {950: ints wide_uints floats}}
  UniqueWithCountsAndSorting: none
  ViewCopy: {aicore: {all: bool ints wide_uints floats, 950: +float8}, aicpu: {all: standard, older: +bfloat16}}
  ZerosLike: {aicore: {all: bool int8 int32 int64 uint8 floats, 950: +float8}}
