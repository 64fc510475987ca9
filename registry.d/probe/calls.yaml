# The PyTorch calls of `opdispatch probe script`, where they do not follow from aten.yaml and the op's examples.
# A key may hold several ops. An in-place twin shares its op's entry.

# PyTorch loops over a list that a Foreach op does not take, so success shows nothing.
# The rest need inputs that tensors of ones cannot be, or reach their op only in some calls.
left_out: Foreach* ApplyAdamWV2 FusedSgd AmpUpdateScale CtcLoss* EmbeddingBag GRU LSTM GroupedMatmulV5 QuantMatmulV5
  ThnnFusedLstmCell* TransformBiasRescaleQkv ScaledMaskedSoftmax SplitWithSize aclStft Dropout* *ScatterReduce
  AdaptiveMaxPool3dBackward MaxPool2dWithMaskBackward

# Where the function of torch.ops.aten that is named most like the op will not do.
functions:
  Convolution: convolution
  Sign: sgn

# Dtypes in which a call may succeed without reaching the op in that dtype. Success then changes no list.
bypassing:
  Ceil Round RoundDecimals Trunc: bool ints wide_uints  # torch_npu copies integers

# The function's arguments, written as an op's `examples` are.
arguments:
  # Elementwise
  AddRelu Complex Equal LeftShift RightShift LinalgCross Polar RReluWithNoise: T[2,3] T[2,3]
  LeftShifts InplaceFillDiagonal: T[2,3] 1
  ClampTensor LogSigmoidBackward: T[2,3] T[2,3] T[2,3]
  DivMod: T[2,3] T[2,3] rounding_mode=none
  DivMods: T[2,3] 2 rounding_mode=none
  RoundDecimals: T[2,3] decimals=1
  IsInScalarTensor: 1 T[2,3]
  MaskedScale: T[2,3] uint8[2,3] 2.0
  Glu: T[2,4]
  GluBackward: T[2,2] T[2,4] 1
  HardshrinkBackward SoftshrinkBackward: T[2,3] T[2,3] 0.5
  Hardtanh: T[2,3] 0 2
  HardtanhBackward: T[2,3] T[2,3] 0 2
  LeakyReluBackward: T[2,3] T[2,3] 0.5 false
  SoftplusBackward: T[2,3] T[2,3] 1 20

  # Creation and random numbers
  Arange Range: 0 6 1 dtype=T device=npu
  Eye Randperm: 3 dtype=T device=npu
  Linspace LogSpace: 0 2 3 dtype=T device=npu
  InplaceOne: '[2,3] dtype=T device=npu'
  InplaceBernoulli: T[2,3] 0.5
  InplaceNormal InplaceUniform: T[2,3]
  InplaceRandom: T[2,3] 0 2
  Multinomial: T[2,3] 2
  NormalFloatFloat: 0.0 1.0 [2,3] dtype=T device=npu
  NormalFloatTensor: 0.0 T[2,3]
  NormalTensorTensor: T[2,3] T[2,3]

  # Reductions and searches
  AminmaxDim Cumprod MedianDim NanMedianDim ProdDim UniqueDim: T[2,3] 1
  Cummax Cummin: T[2,3] T[2,3] int64[2,3] 1
  LogSumExp: T[2,3] [1]
  Bincount: T[4]
  Renorm: T[2,3] 2 0 1
  SearchSorted: T[4] T[2]
  SearchSorteds: T[4] 1

  # Indexing and shapes
  ChannelShuffle: T[1,4,2,2] 2
  ChunkCat: '[T[2,3],T[2,3]] 0 2'
  EmbeddingDenseBackward: T[2,3] int64[2] 4 -1 false
  EmbeddingRenorm: T[4,3] int64[2] 1.0 2.0
  IndexFill IndexFillTensor: T[2,3] 0 int64[1] 1
  InplaceMaskedScatter: T[2,3] bool[2,3] T[2,3]
  InplacePut: T[2,3] int64[1] T[1]
  Take: T[2,3] int64[2]
  UnfoldGrad: T[2,2] [4] 0 2 2
  Im2col: T[1,1,4,4] [2,2] [1,1] [0,0] [2,2]
  Im2colBackward: T[1,4,4] [4,4] [2,2] [1,1] [0,0] [2,2]
  ReflectionPad1d ReplicationPad1d: T[1,2,3] [1,1]
  ReflectionPad2d ReplicationPad2d: T[1,2,3,3] [1,1,1,1]
  ReflectionPad3d ReplicationPad3d: T[1,2,3,3,3] [1,1,1,1,1,1]
  ReflectionPad1dBackward ReplicationPad1dBackward: T[1,2,5] T[1,2,3] [1,1]
  ReflectionPad2dBackward ReplicationPad2dBackward: T[1,2,5,5] T[1,2,3,3] [1,1,1,1]
  ReflectionPad3dBackward ReplicationPad3dBackward: T[1,2,5,5,5] T[1,2,3,3,3] [1,1,1,1,1,1]

  # Products and linear algebra
  Addbmm: T[2,4] T[2,2,3] T[2,3,4]
  Addmv: T[2] T[2,3] T[3]
  Addr: T[2,3] T[2] T[3]
  Dot: T[3] T[3]
  Mv: T[2,3] T[3]
  Cdist: T[2,3] T[2,3] 2.0 none
  CdistBackward: T[2,2] T[2,3] T[2,3] 2.0 T[2,2]
  Inverse LinalgCholesky Slogdet: T[1,1]
  TriangularSolve: T[2,2] T[2,2]
  Convolution: T[1,2,5,5] T[3,2,3,3] none [1,1] [0,0] [1,1] false [0,0] 1
  ConvolutionBackward: T[1,3,3,3] T[1,2,5,5] T[3,2,3,3] none [1,1] [0,0] [1,1] false [0,0] 1 [true,false,false]
  ConvDepthwise2d: T[1,2,5,5] T[2,1,3,3] [3,3] none [1,1] [0,0] [1,1]
  ConvTbc: T[4,1,2] T[2,2,3] T[3]
  ConvTbcBackward: T[3,1,3] T[4,1,2] T[2,2,3] T[3] 0

  # Norms and losses
  Softmax LogSoftmax: T[2,3] 1 false
  SoftmaxBackward LogSoftmaxBackward: T[2,3] T[2,3] 1 T
  LayerNorm: T[2,3] [3] T[3] T[3] 1e-5
  LayerNormBackward: T[2,3] T[2,3] [3] float32[2,1] float32[2,1] T[3] T[3] [true,true,true]
  GroupNorm: T[2,4,3] T[4] T[4] 2 4 3 2 1e-5
  GroupNormBackward: T[2,4,3] T[2,4,3] T[2,2] T[2,2] T[4] 2 4 3 2 [true,true,true]
  BatchNorm: T[2,3,4,5] T[3] T[3] T[3] T[3] true 0.1 1e-5
  BatchNormBackward: T[2,3,4,5] T[2,3,4,5] T[3] T[3] T[3] T[3] T[3] true 1e-5 [true,true,true]
  BatchNormStats: T[2,3] 1e-5
  BatchNormElemt: T[2,3] T[3] T[3] T[3] T[3] 1e-5
  BatchNormElemtBackward: T[2,3] T[2,3] T[3] T[3] T[3] T[3] T[3] int32[1]
  BatchNormGatherStatsWithCounts: T[2,3] T[2,3] T[2,3] T[3] T[3] 0.1 1e-5 T[2]
  BatchNormReduceBackward: T[2,3] T[2,3] T[3] T[3] T[3] true true true
  MseLossBackward SoftMarginLossBackward: T[2,3] T[2,3] T[2,3] 0
  SmoothL1LossBackward: T[2,3] T[2,3] T[2,3] 0 1.0
  MultilabelMarginLoss: T[2,3] int64[2,3] 1
  NLLLoss: T[2,3] int64[2] T[3] 1 -100
  NLLLoss2d: T[2,3,2,2] int64[2,2,2] T[3] 1 -100
  NLLLoss2dBackward: T[] T[2,3,2,2] int64[2,2,2] T[3] 1 -100 T[]

  # Pools
  AdaptiveMaxPool2d AvgPool2d: T[1,2,4,4] [2,2]
  AdaptiveAvgPool3d AdaptiveMaxPool3d AvgPool3d MaxPool3dWithArgmax: T[1,2,4,4,4] [2,2,2]
  AdaptiveAvgPool2dBackward: T[1,2,2,2] T[1,2,4,4]
  AdaptiveAvgPool3dBackward: T[1,2,2,2,2] T[1,2,4,4,4]
  AdaptiveMaxPool2dBackward: T[1,2,2,2] T[1,2,4,4] int64[1,2,2,2]
  AvgPool2dBackward: T[1,2,2,2] T[1,2,4,4] [2,2] [2,2] [0,0] false true none
  AvgPool3dBackward: T[1,2,2,2,2] T[1,2,4,4,4] [2,2,2] [2,2,2] [0,0,0] false true none
  MaxPool2dWithIndicesBackward: T[1,2,2,2] T[1,2,4,4] [2,2] [2,2] [0,0] [1,1] false int32[1,2,2,2]
  MaxPool3dWithArgmaxBackward: T[1,2,2,2,2] T[1,2,4,4,4] [2,2,2] [2,2,2] [0,0,0] [1,1,1] false int32[1,2,2,2,2]
  MaxUnpool2d: T[1,2,2,2] int64[1,2,2,2] [4,4]
  MaxUnpool3d: T[1,2,2,2,2] int64[1,2,2,2,2] [4,4,4] [2,2,2] [0,0,0]

  # Resizing
  AffineGrid: T[1,2,3] [1,1,2,2] false
  GridSampler2D: T[1,1,2,2] T[1,2,2,2] 0 0 false
  GridSampler3D: T[1,1,2,2,2] T[1,2,2,2,3] 0 0 false
  GridSampler2DBackward: T[1,1,2,2] T[1,1,2,2] T[1,2,2,2] 0 0 false [true,true]
  GridSampler3DBackward: T[1,1,2,2,2] T[1,1,2,2,2] T[1,2,2,2,3] 0 0 false [true,true]
  UpsampleNearest1dV2 UpsampleNearestExact1d: T[1,1,2] [4]
  UpsampleNearest2dV2 UpsampleNearestExact2d: T[1,1,2,2] [4,4]
  UpsampleNearest3d UpsampleNearestExact3d: T[1,1,2,2,2] [4,4,4]
  UpsampleNearest1dBackward UpsampleNearestExact1dBackward: T[1,1,4] [4] [1,1,2]
  UpsampleNearest2dBackward UpsampleNearestExact2dBackward: T[1,1,4,4] [4,4] [1,1,2,2]
  UpsampleNearest3dBackward UpsampleNearestExact3dBackward: T[1,1,4,4,4] [4,4,4] [1,1,2,2,2]
  UpsampleLinear1d: T[1,1,2] [4] false
  UpsampleLinear1dBackward: T[1,1,4] [4] [1,1,2] false
  UpsampleBicubic2d UpsampleBicubic2dAA UpsampleBilinear2d UpsampleBilinear2dAA: T[1,1,2,2] [4,4] false
  UpsampleBicubic2dBackward UpsampleBicubic2dAAGrad: T[1,1,4,4] [4,4] [1,1,2,2] false
  UpsampleBilinear2dBackwardV2 UpsampleBilinear2dAABackward: T[1,1,4,4] [4,4] [1,1,2,2] false
  UpsampleTrilinear3d: T[1,1,2,2,2] [4,4,4] false
  UpsampleTrilinear3dBackward: T[1,1,4,4,4] [4,4,4] [1,1,2,2,2] false
