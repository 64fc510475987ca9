# Ops that PyTorch reaches and that opdispatch cannot run. `accepts` has the main argument's dtypes, given inputs of
# one dtype. `aicpu` has those of them whose main kernel runs on AiCpu; without it, more than the dtype decides.
ops:
  AddRelu: {accepts: {self: ints floats}, aicpu: int16, inplace: true}
  AddV3: {accepts: {other: int8 int32 floats bfloat16}, kernel: Add, aicpu: none}
  Addbmm: {accepts: {self: floats}, aicpu: none, inplace: true}
  AddmmWeightNz: {accepts: {mat1: {newer: float16 bfloat16}}, aicpu: none}
  Addmv: {accepts: {self: bool reals}}
  Addr: {accepts: {self: bool reals}, aicpu: int16 float64, inplace: true}
  AngleV2: {accepts: {x: {910 newer: bool ints floats complex64}}, aicpu: none}
  BatchMatMulWeightNz: {accepts: {self: {newer: float16 bfloat16}}, aicpu: none}
  BatchNormElemt: {accepts: {input: floats}, kernel: BNInfer, aicpu: none}
  BatchNormGatherStatsWithCounts: {accepts: {input: floats}, kernel: SyncBatchNormGatherStatsWithCounts, aicpu: none}
  BatchNormStats: {accepts: {input: {all: float16 float32, 950: +bfloat16}}, kernel: ReduceStdWithMean, aicpu: none}
  BinaryCrossEntropyWithLogitsBackward: {accepts: {self: floats}, aicpu: none}  # taken to follow the forward op
  Bincount: {accepts: {self: ints}, aicpu: {older 910b: ints}}
  Bucketize: {accepts: {self: {950: ints floats}}, aicpu: none}
  Cdist: {accepts: {x1: {newer: floats}}, aicpu: none}
  CdistBackward: {accepts: {grad: floats}, kernel: CdistGrad, aicpu: none}
  ChannelShuffle: {accepts: {self: standard bfloat16}, kernel: Transpose, aicpu: float64 complex}
  ChunkCat: {accepts: {tensors: {newer: floats}}, aicpu: none}
  Complex: {accepts: {real: {all: float32 float64, newer: +float16}}, aicpu: {all: float64, older: +float32}}
  ConvDepthwise2d: {accepts: {self: {all: floats, 310b: +bfloat16, 950: +hifloat8}}, kernel: Conv2D, aicpu: none}
  ConvTbc: {accepts: {self: {910 310p newer: floats, 950: +hifloat8}}, kernel: Conv2D, aicpu: none}
  CtcLoss: {accepts: {log_probs: {older: float32 float64, newer: floats float64}}, kernel: CTCLossV3, aicpu: float64}
  CtcLossBackward:
    accepts: {grad_out: {older: float32 float64, newer: floats float64}}
    kernel: CTCLossV3Grad
    aicpu: float64
  Cummax: {accepts: {self: bool reals}, aicpu: bool reals}
  Cummin: {accepts: {self: bool reals bfloat16}, aicpu: int16 int64 float64}
  EmbeddingBag: {accepts: {weight: {all: floats, 310b: +bfloat16}}, aicpu: none}
  EmbeddingRenorm: {accepts: {self_ref: floats}, kernel: Renorm, aicpu: none}
  Equal:
    accepts: {self: bool reals wide_uints}
    kernel: TensorEqual
    aicpu: {all: float64, older 910b: +int16 int64 wide_uints}
  Eye: {accepts: {out: bool ints floats}, aicpu: none}
  GRU: {accepts: {input: {910b: float16 float32}}, kernel: Gru, aicpu: none}
  GroupedMatmulV5:
    accepts: {x: {all: none, 310p: +float16, 910b: +int8 int32 floats, 950: +int8 int32 floats float8}}
    kernel: GroupedMatmul
    aicpu: none
  GroupedMatmulWeightNz:
    accepts: {x: {310p newer: float16, 910b: +int8 int32 bfloat16, 950: +int8 int32 bfloat16 float8_e4m3fn}}
    kernel: GroupedMatmul
    aicpu: none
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
  InplaceBernoulliTensor:
    accepts: {self_ref: {910 newer: bool reals, 950: +wide_uints}}
    kernel: StatelessBernoulli
    aicpu: {all: none, 910 910b: +bool reals, 950: +float64}
  InplaceFillDiagonal: {accepts: {self_ref: bool reals}, kernel: FillDiagonal, aicpu: bool reals}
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
  InplaceUniformTensor:
    accepts: {self_ref: reals}
    kernel: DSARandomUniform
    aicpu: {older: reals, 910b: none, 950: float64}
  Inverse:
    accepts: {self: float16 float32 float64 complex}
    kernel: MatrixInverse
    aicpu: float16 float32 float64 complex
  IsInScalarTensor: {accepts: {test_elements: reals}}
  LSTM: {accepts: {input: {newer: float16 float32}}, kernel: DynamicRNN, aicpu: none}
  LeftShift: {accepts: {self: ints wide_uints}, aicpu: ints wide_uints}
  LeftShifts: {accepts: {self: ints}, kernel: LeftShift, aicpu: ints}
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
  LogSpace: {accepts: {result: floats bfloat16}, aicpu: {older: bfloat16}}
  MaskedScale: {accepts: {self: {950: floats}}, aicpu: none}
  MatmulWeightNz: {accepts: {self: {310p newer: float16, 910b: +bfloat16 float32, 950: +bfloat16}}, aicpu: none}
  MultilabelMarginLoss: {accepts: {self: floats}, aicpu: none}
  MultinomialTensor: {accepts: {self: floats float64}}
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
  QuantMatmulWeightNz:
    accepts: {x1: {310p newer: int8, 910b: +int32, 950: +float8_e4m3fn hifloat8}}
    kernel: QuantBatchMatmulV3
    aicpu: none
  RReluWithNoise: {accepts: {self: floats}, inplace: true}
  Randperm: {accepts: {out: reals}, kernel: StatelessRandperm, aicpu: {older 910b: reals, 950: float64}}
  Range: {accepts: {out: int32 int64 floats float64}, aicpu: {all: float64, 310b: +int64}}
  Renorm: {accepts: {self: {all: floats, 310p 310b: +bfloat16}}, aicpu: none, inplace: true}
  RightShift: {accepts: {input: ints wide_uints}, aicpu: {older 910b: ints wide_uints}}
  ScatterReduce: {accepts: {self: {older 950: standard, 910b: float32}}, kernel: ScatterElementsV2, inplace: true}
  SearchSorted: {accepts: {sorted_sequence: ints float16 float32 float64}, aicpu: ints float16 float32 float64}
  SearchSorteds:
    accepts: {sorted_sequence: ints float16 float32 float64}
    kernel: SearchSorted
    aicpu: ints float16 float32 float64
  SimThreadExponential: {accepts: {self_ref: {newer: floats}}, aicpu: none}
  Slogdet: {accepts: {self: float32 float64 complex}, kernel: LogMatrixDeterminant, aicpu: float32 float64 complex}
  SplitWithSize:
    accepts: {self: {all: standard bfloat16, 950: +wide_uints}}
    kernel: SplitV
    aicpu: {all: float64 complex, older: +bool int16 int32 bfloat16, 910b: +bool int16 int32}
  Svd: {accepts: {input: float32 float64 complex}, aicpu: float32 float64 complex}
  Take:
    accepts: {self: standard wide_uints}
    kernel: GatherV2
    aicpu: {older 910b: float64 complex, 950: uint32 uint64 complex128}
  ThnnFusedLstmCell: {accepts: {input_gates: float16 float32}, aicpu: none}
  ThnnFusedLstmCellBackward: {accepts: {grad_hy_optional: float16 float32}, kernel: ThnnFusedLstmCellGrad, aicpu: none}
  Trace: {accepts: {self: standard}, aicpu: bool ints float64 complex}
  TransQuantParamV2: {accepts: {scale: float32}, aicpu: none}
  TransQuantParamV3: {accepts: {scale: float32}, kernel: TransQuantParamV2, aicpu: none}
  TransformBiasRescaleQkv: {accepts: {qkv: {newer: floats}}, aicpu: none}
  TriangularSolve: {accepts: {self: float32 float64 complex}, aicpu: float32 float64 complex}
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
  aclStft: {accepts: {self: {newer: float32 float64 complex}}, kernel: STFT, aicpu: {newer: float64 complex}}
