# How long a launch takes. docs/estimates.md gives the formula, its error and the sources.
# `opdispatch trace calibrate --from-scratch` wrote `constants` and the figures under `classes`.
default_socs: {910b: 910B3}

socs:
  910B1: {arch: 910b, cube_tflops: 364, memory_gb_s: 1600, cache_mb: 192}
  910B2: {arch: 910b, cube_tflops: 354, memory_gb_s: 1600, cache_mb: 192, aliases: [910B2C]}
  910B3: {arch: 910b, cube_tflops: 295, memory_gb_s: 1600, cache_mb: 192}
  910B4: {arch: 910b, cube_tflops: 246, memory_gb_s: 800, cache_mb: 96, aliases: [910B4-1]}
  # One die. Its cache is taken to be a 910B2's.
  A3: {arch: 910b, cube_tflops: 354, memory_gb_s: 1600, cache_mb: 192, aliases: [910C, 910_93*]}

# Assumed, not measured: PCIe 4.0 x16, and a wait for the stream.
host_link: {floor_us: 20, gb_s: 20}

constants: {ramp_kb: 217.0, cache_share: 0.382, cache_speedup: 2.49}

classes:
  elementwise: {work: stream, floor_us: 1.5, ramp_us: 6.6, passes: 1.25}
  transcendental: {work: stream, floor_us: 1.86, ramp_us: 7.03, passes: 1.23, item_ns: 0.00919}
  fill: {work: write, floor_us: 1.47, ramp_us: 7.39, passes: 0.969}
  memset: {work: clear, floor_us: 5.41, ramp_us: 7.21, passes: 1.24}
  optimiser: {work: update, floor_us: 2.66, ramp_us: 8.08, passes: 1.38}
  slice: {work: gather, floor_us: 1.8, ramp_us: 6.71, passes: 1.61}
  index: {work: index, floor_us: 2.25, ramp_us: 8.7, passes: 1.24, item_ns: 11.7}
  scatter: {work: scatter, floor_us: 1.51, ramp_us: 7.36, passes: 1.42, item_ns: 9.71}
  layout: {work: permute, floor_us: 2.06, ramp_us: 7.7, passes: 1.07}
  reduction: {work: stream, floor_us: 3.47, ramp_us: 17.7, passes: 1.12}
  norm: {work: rows, floor_us: 1.71, ramp_us: 12.6, passes: 1.19}
  norm_gradient: {work: rows, floor_us: 1.55, ramp_us: 8.36, passes: 2.82}
  sort: {work: stream, floor_us: 1.67, ramp_us: 7.83, passes: 1.24, item_ns: 0.218}
  window: {work: window, floor_us: 1.55, ramp_us: 8.25, passes: 1.18, item_ns: 0.0268}
  random: {work: write, floor_us: 1.25, ramp_us: 6.52, passes: 1.24, item_ns: 0.0586}
  matmul: {work: matmul, floor_us: 1.44, ramp_us: 6.01, passes: 2.59, efficiency: 0.835}
  convolution: {work: convolution, floor_us: 1.5, ramp_us: 7.1, efficiency: 0.554}
  attention: {work: attention, floor_us: 1.51, ramp_us: 7.21, efficiency: 0.307}
  aicpu: {work: stream, floor_us: 62.8, ramp_us: 7.21, passes: 1.24, item_ns: 7.61}

# By class. A name counts without its version, so Gelu covers GeluV2 and GeluD. A full name wins over a pattern, and a
# longer pattern over a shorter. Every launch on AiCpu takes the constants of `aicpu`.
kernels:
  elementwise: >-
    Abs Add AddN Addcdiv Addcmul Adds AdjacentDifference Assign* Axpy BiasAdd Bitwise* BroadcastTo Cast Ceil ClipBy*
    ComplexAbs Cross Div Divs DivNoNan DropOutDoMask* DropOut Dropout Elu* Equal Exp Expand Floor* Foreach* FusedMul*
    Greater* Hard* Identity IndexCheck Invert IsClose IsFinite IsInf IsNan IsNegInf IsPosInf LeakyRelu* LeftShift Lerp
    Less* LinearIndex Log Logical* MaskedFill MaskedScale Maximum* Minimum* Mod Mul Muls NanToNum Neg NotEqual PRelu*
    RealDiv Reciprocal Relu* RightShift Round Rsqrt* Select Sigmoid SigmoidGrad Sign SoftShrink* Sqrt* Square
    SquaredDifference Sub Subs TensorMove Threshold* Tile Tril Triu Trunc* BNInfer* *Rotary* *Rope* *Quant *Dequant* TransQuantParam
    *FloatStatus* Swish* Silu* *Glu *GluGrad GLU* FastGelu* Gelu* TanhGrad Celu Selu* Softsign
    AbsGrad AccumulateN AddCustom Bias Clamp* Complex Conj DropoutDoMask FakeQuant* Fmod Imag InplaceAdd Log2 Log10
    MaskedFillRange MemcpyAsync Modulate* MulAdd* MulNoNan Quantize Real ReciprocalGrad Rint RingAttentionUpdate Rsub Scale
    Signbit Swiglu* TileWithAxis AutomaticBufferFusionOp triton_*
  transcendental: >-
    Acos* Asin* Atan* Cos Cosh Digamma Erf* Expm1 Lgamma Log1p LogAddExp LogSigmoid* Logit* Mish* Pow Power Pows Sin
    Sinc Sinh Softplus* Tan Tanh Xlog* BinaryCrossEntropy* SigmoidCrossEntropy* KLDiv* KlDiv* Angle Exp2 Polar
  fill: Eye Fill Fills FillDiagonal LinSpace OneHot OnesLike Range ZerosLike ForeachZero*
  memset: MemSet* *AtomicAddrClean
  optimiser: Apply* *AdamW* Adam* Lamb* SGD FusedSgd
  slice: >-
    AsStrided Concat* Diag* Embedding Gather MirrorPad* Pack Pad* Reflection* Replication* Repeat* Reverse Roll Slice
    Split* StridedSlice* Unpack Moe* Unfold*
  index: Index GatherElements GatherNd IndexByTensor Bucketize SearchSorted EmbeddingBag NLLLoss NLLLossGrad
  scatter: >-
    Bincount EmbeddingDenseGrad IndexAdd IndexFill IndexPut* InplaceIndexAdd* *Scatter* UnsortedSegment* ViewCopy
  layout: TransData* *Transpose DepthToSpace SpaceToDepth Im2col Col2im
  reduction: >-
    AdaptiveAvgPool* ArgMax* ArgMin* BiasAddGrad BNTraining* BatchNorm* SyncB* Cum* Dot GroupNorm* Histogram
    InstanceNorm* *Loss *LossGrad* LpNorm* MaskedSelect NonZero Reduce* Renorm SquareSum* TensorEqual ForeachNorm
    *NonFinite* L2Normalize* SegmentSum SilentCheck
  norm: '*LayerNorm* *RmsNorm* *Softmax* DeepNorm CrossEntropy* FusedCrossEntropy*'
  norm_gradient: '*LayerNorm*Grad* *LayerNorm*Backprop* *RmsNormGrad* DeepNormGrad'
  sort: '*Sort *TopK* KthValue Median Unique* Multinomial* StatelessSampleMultinomial StatelessRandperm'
  window: '*MaxPool* AvgPool* Pooling GridSample* Resize* Upsample* Dilation ROIAlign* RoiAlign*'
  random: Bernoulli DSA* Stateless* Random* DropOutGenMask
  matmul: '*MatMul* *Matmul* *MatmulReduceScatter* Gemm Gemv'
  convolution: Conv2D* Conv3D* Conv2DTranspose Conv3DTranspose DepthwiseConv* Deconvolution ExtendConv2D
  attention: '*FlashAttention* *AttentionScore*'
