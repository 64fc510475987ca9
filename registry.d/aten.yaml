# How torch_npu reaches aclnn, with jit_compile off. Model-extracted from its public sources for torch 2.13 to 2.15.
# An aten op that is not named here acts as PyTorch decides: it is decomposed, or else it runs on the host.
# opdispatch/registry/aten/facts.py says what each rule and list means.

rules:
  # torch.npu
  soc_name: {910: Ascend910A, 310p: Ascend310P3, 310b: Ascend310B1, 910b: Ascend910B3, 950: Ascend950}
  soc_version: {910: 102, 310p: 202, 310b: 240, 910b: 223, 950: 260}
  reports_bfloat16: {310b newer: true}  # though most ops on 310b refuse it
  has_inf_nan: {newer: true}
  jit_compile: {910 310p: true}
  has_compatibility_switch: true
  can_forbid_fallback: true
  # The allocator
  request_padding: {all: 32, 950: 0}
  request_multiple: 512
  small_request: 1048576  # 1 MiB
  small_segment: 2097152
  large_request: 10485760
  medium_segment: 20971520
  segment_multiple: 2097152
  # Copies
  keeps_strides: true
  rounding_copies_integers: true
  # Attention
  fused_attention: {310b newer: true}
  attention_max_heads: 2048
  attention_max_head_size: 512
  attention_float32_head_multiple: 4
  attention_expands_masks: true
  attention_draws_dropout: {950: true}
  compatible_attention_max_head_size: 256
  causal_mask_size: 2048
  # Cube precision
  cube_mode: {all: 0, 910 310p: 2}
  cube_mode_with_hf32: {all: 3, 910 310p: 1}
  # Layers
  private_formats: {older: true}
  aclop_convolution_max_dims: 2
  int32_max_pool3d_indices: {newer: true}
  dropout_mask_alignment: 128
  # Indexing
  masked_scatter_masks: {910b: rows, 950: any}
  # Calls that do not reach aclnn
  antialias_max_shrink: 50
  # HCCL. opdispatch/registry/aten/hccl.py has the meanings, and the other rules, which are false.
  hccl_emulates_gather: true
  # Lists of tensors
  fused_foreach: {newer: true}
  # So 48 in place and 24 otherwise with one list, and 16 and 12 with three. With two, 24 and 16 are inferred.
  foreach_max_tensors: 48

dtypes:
  attention_dtypes: float16 bfloat16 float32
  masked_fill_dtypes: float32 float16 bfloat16 int8 int32 int64 bool
  foreach_integers: int32
  scatter_sum_dtypes: {older 910b: float32}
  absent_dtypes: {910 310p: bfloat16}
  adaptive_max_pool3d_host_dtypes: float64
  bilinear_refused_dtypes: float64
  svd_dtypes: float32
  recurrent_aclop_dtypes: bfloat16
  shifted_as_int64: complex64
  # HCCL
  hccl_reduced_dtypes: {all: int8 int16 int32 int64 float16 bfloat16 float32, 950: +float64 uint64}
  hccl_reduced_as_int32: bool uint8
  hccl_moved_dtypes: bool ints wide_uints float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2
  hccl_average_dtypes: {all: float16 bfloat16 float32 float64, 950: any}  # a sum, and then a division in place
  hccl_premul_sum_dtypes: float16 bfloat16 float32 float64
  hccl_bitwise_dtypes: none
  hccl_no_scattered_product: {910b: int16 bfloat16}  # by the manual

# torch_npu asks for these aclnn ops, and CANN's sources lack them. For `scalar >= x` it must have meant LeScalar.
absent: LessScalar

# By chip, the aclnn ops that are called in place of others.
instead:
  older:
    IndexFill: IndexFillTensor
    InplaceIndexFill: InplaceIndexFillTensor
  950:
    DropoutDoMask: DropoutV3
    FlashAttentionScore: FlashAttentionScoreV4
    FlashAttentionScoreGrad: FlashAttentionScoreGradV4
    FlashAttentionVarLenScore: FlashAttentionScoreV4
    FlashAttentionUnpaddingScoreGrad: FlashAttentionScoreGradV4
    Gelu: GeluV2
    GeluBackward: GeluBackwardV2
    MaxPool2dWithMask: MaxPool2dWithIndices
    MaxPool2dWithMaskBackward: MaxPool2dWithIndicesBackward

# Likewise, after TORCH_NPU_USE_COMPATIBLE_IMPL=1 or torch.npu.use_compatible_impl(True).
compatible:
  older 910b:
    Gelu: GeluV2
    GeluBackward: GeluBackwardV2
    LayerNorm: FastLayerNorm
    MaxPool2dWithMask: MaxPool2dWithIndices
    MaxPool2dWithMaskBackward: MaxPool2dWithIndicesBackward

# With a host scalar on the left, a comparison is turned round.
mirrored: {EqTensor: EqScalar, NeTensor: NeScalar, LtTensor: GtScalar, LeTensor: GeScalar, GtTensor: LtScalar, GeTensor: LessScalar}
# These have an op of their own for a host scalar on the left. The rest upload it.
scalar_first: {Add: AddV3, RemainderTensorTensor: RemainderScalarTensor}

# By aten op, the arguments that aclnn takes, where they are not its first ones in order.
arguments:
  sum mean: self dim keepdim dtype
  norm: self p dim keepdim
  sort: self stable dim descending
  arange: start end step dtype
  random_: self from to
  isnan: self self
  _foreach_copy_: src
  max_pool2d_with_indices_backward max_pool3d_with_indices_backward: grad_output self indices kernel_size stride padding
    dilation ceil_mode

# A member is one overload. With `.*` it is every overload of an op, and of its in-place form.
lists:
  uploads:
    all: index.* _index_put_impl_.*
    950: +maximum.* minimum.* eq.* ne.* lt.* le.* gt.* ge.*
  uploads_scalars: where.* maximum.* minimum.* atan2 atan2.out
  uploads_last_scalar: atan2_ logical_and.* logical_or logical_or_ masked_fill_.Tensor index_fill.int_Tensor
    index_fill_.int_Tensor bernoulli_.Tensor
  pytorch_errors: sum.* norm.* linalg_vector_norm.* addcmul.* addcdiv.* native_layer_norm.* histc.* index.*
    _index_put_impl_.*
  no_index_error: sum.* norm.* linalg_vector_norm.*
  checks_overlap: add_.* sub_.* mul_.* div_.* scatter_.* copy_.*
  checks_first_input: mul.out div.out div.out_mode
  refuses_private_formats: _foreach_norm.Scalar
  rejects_aliases: _index_put_impl_ index_copy_
  may_be_expanded: _index_put_impl_
  needs_momentum: _fused_sgd_
  ignores_loss_scale: _fused_adamw_
  exact_out: mm.out bmm.out matmul.out scatter.src_out scatter.value_out pow.Tensor_Scalar_out
  widened: addbmm.* addmm.* addmv.* baddbmm.* bmm.* convolution.* convolution_backward.* dot.* matmul.* mm.* mv.*
    native_layer_norm.* native_layer_norm_backward.* scaled_dot_product_attention.*
    scaled_dot_product_attention_backward.*
  exact_in_16_bits: _aminmax.* _chunk_cat.* _cummax_helper.* _cummin_helper.* _fft_c2r.* _fft_r2c.* _foreach_abs.*
    _foreach_addcdiv.* _foreach_addcmul.* _foreach_clamp_max.* _foreach_clamp_min.* _foreach_copy_.* _foreach_div.*
    _foreach_lerp.* _foreach_maximum.* _foreach_minimum.* _foreach_mul.* _foreach_neg.* _foreach_sqrt.* _foreach_zero_.*
    _index_put_impl_.* _unique.* _unique2.* _upsample_nearest_exact1d.* _upsample_nearest_exact2d.*
    _upsample_nearest_exact3d.* abs.* adaptive_max_pool2d.* adaptive_max_pool3d.* add.* addcdiv.* addcmul.* all.* amax.*
    amin.* aminmax.* any.* arange.* argmax.* argmin.* bucketize.* cat.* ceil.* channel_shuffle.* clamp.* clamp_max.*
    clamp_min.* complex.* constant_pad_nd.* copy.* cos.* count_nonzero.* div.* embedding.* embedding_renorm_.* eq.*
    equal.* exp.* eye.* fill.* fill_diagonal_.* flip.* floor.* gather.* ge.* gelu.* gelu_backward.* gt.* hardshrink.*
    hardshrink_backward.* hardtanh.* hardtanh_backward.* im2col.* index.* index_copy.* index_fill.* index_select.*
    isclose.* isfinite.* isin.* isnan.* isneginf.* isposinf.* kthvalue.* le.* lerp.* logical_and.* logical_not.*
    logical_or.* logical_xor.* lt.* masked_fill.* masked_scatter.* masked_select.* max.* max_pool2d_with_indices.*
    max_unpool2d.* max_unpool3d.* maximum.* mean.* median.* min.* minimum.* mul.* nan_to_num.* nanmedian.* ne.* neg.*
    nll_loss_backward.* nonzero.* ones.* ones_like.* put.* reflection_pad1d.* reflection_pad2d.* reflection_pad3d.*
    relu.* repeat.* repeat_interleave.* replication_pad1d.* replication_pad2d.* replication_pad3d.* roll.* scatter.*
    searchsorted.* sgn.* sigmoid.* sign.* signbit.* silu.* silu_backward.* sin.* sort.* split_with_sizes_copy.* sqrt.*
    stack.* sub.* take.* tanh.* threshold.* threshold_backward.* to.* topk.* tril.* triu.* trunc.*
    unique_consecutive.* unique_dim.* upsample_nearest1d.* upsample_nearest2d.* upsample_nearest3d.* where.*
    zero.*
  float16_by_steps: _foreach_addcdiv.ScalarList _foreach_addcdiv.Tensor _foreach_addcdiv_.ScalarList
    _foreach_addcdiv_.Tensor _foreach_sub.List _foreach_sub_.List
  int32_indices: index_copy.* index_fill.* max_pool3d_with_indices_backward.* max_unpool2d.* max_unpool3d.*
    multilabel_margin_loss_forward.* nll_loss2d_backward.* nll_loss2d_forward.* nll_loss_backward.* nll_loss_forward.*
    put.* take.* gather.* scatter.* scatter_add.* scatter_reduce.*
  no_target_gradient: binary_cross_entropy_with_logits
  float32_statistics: native_layer_norm.*
  usually_true: all.* isfinite.* isclose.* equal.*
  reads_values: _unique _unique2 bincount equal index.Tensor masked_select nonzero unique_consecutive unique_dim
  kept_whole: binary_cross_entropy_with_logits
    _weight_norm conv_tbc_backward fill_diagonal_ gru.input inverse inverse.out isclose isfinite kl_div
    l1_loss linalg_cholesky linalg_cholesky.out lstm.data lstm.input lstm_cell nanmean.out one_hot
    repeat_interleave.self_Tensor repeat_interleave.self_int slogdet stft
  decomposed_by_variable: matmul matmul.out
  convolves: convolution.* convolution_backward.*
  dtype_only: _masked_softmax _scaled_mm _scaled_mm_v2 _addmm_activation.out _nnpack_spatial_convolution _slow_conv2d_backward.output_mask
    _slow_conv2d_forward _slow_conv2d_forward.output _thnn_fused_gru_cell exponential_ slow_conv_dilated2d
    slow_conv_transpose2d slow_conv_transpose2d.out
  on_host:
    all: _embedding_bag_per_sample_weights_backward
    older: +logit.* logit_backward.* unfold_backward _upsample_bicubic2d_aa.* _upsample_bicubic2d_aa_backward.*
      _upsample_bilinear2d_aa.* _upsample_bilinear2d_aa_backward.*
  aclop:
    all: lstm_cell slow_conv3d_forward slow_conv3d_forward.output
    older: +max_pool3d_with_indices.* max_pool3d_with_indices_backward.*
  unknown: _fft_c2c _fft_c2c.out _fft_c2r _fft_c2r.out _fft_r2c _fft_r2c.out _fused_sdp_choice
    _native_multi_head_attention _weight_norm quantize_per_channel quantize_per_tensor tril_indices triu_indices

# torch_npu's own lists, which differ from CUDA's.
autocast:
  lower: _convolution _thnn_fused_gru_cell _thnn_fused_lstm_cell addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d
    conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d.input conv_transpose3d.input convolution einsum gru_cell
    linalg_multi_dot linear lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell scaled_dot_product_attention
  float32: acos asin binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss cosine_similarity dist erfinv exp
    expm1 frobenius_norm.dim group_norm hinge_embedding_loss huber_loss kl_div l1_loss layer_norm log log10 log1p log2
    logsumexp margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss native_layer_norm nll_loss
    nll_loss2d nuclear_norm nuclear_norm.dim pdist poisson_nll_loss pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor
    reciprocal renorm rsqrt sinh smooth_l1_loss soft_margin_loss softplus tan triplet_margin_loss
  float32_result: cumprod cumsum linalg_matrix_norm linalg_matrix_norm.str_ord linalg_vector_norm log_softmax.int
    norm.Scalar norm.ScalarOpt_dim prod prod.dim_int softmax.int sum sum.dim_IntList
  widest: addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot
  refused: binary_cross_entropy

# By aclnn op, the aten overloads that call it. A second name serves when an operand is a host scalar.
ops:
  Abs: abs abs.out abs_
  aclStft: stft
  Acos: acos acos.out
  Acosh: acosh acosh.out
  AdaptiveAvgPool2d: _adaptive_avg_pool2d adaptive_avg_pool2d.out
  AdaptiveAvgPool2dBackward: _adaptive_avg_pool2d_backward
  AdaptiveAvgPool3d: _adaptive_avg_pool3d adaptive_avg_pool3d.out
  AdaptiveAvgPool3dBackward: _adaptive_avg_pool3d_backward adaptive_avg_pool3d_backward.grad_input
  AdaptiveMaxPool2d: adaptive_max_pool2d adaptive_max_pool2d.out
  AdaptiveMaxPool2dBackward: adaptive_max_pool2d_backward adaptive_max_pool2d_backward.grad_input
  AdaptiveMaxPool3d: adaptive_max_pool3d adaptive_max_pool3d.out
  AdaptiveMaxPool3dBackward: adaptive_max_pool3d_backward adaptive_max_pool3d_backward.grad_input
  Add: _thnn_fused_gru_cell
  Add Adds: add.Tensor add.out
  Addbmm: addbmm addbmm.out addbmm_
  Addcdiv: addcdiv addcdiv.out
  Addcmul: addcmul addcmul.out
  Addmm: _addmm_activation.out addmm addmm.dtype addmm.dtype_out addmm.out
  Addmv: addmv addmv.out addmv_
  Addr: addr addr.out
  AddRelu: _add_relu.Tensor _add_relu.out
  Adds: add.Scalar
  AffineGrid: affine_grid_generator
  All: all all.all_out all.dim all.out
  Amax: amax amax.out
  Amin: amin amin.out
  Aminmax: aminmax aminmax.out
  AminmaxAll: _aminmax
  AminmaxDim: _aminmax.dim
  AmpUpdateScale: _amp_update_scale_
  AngleV2: angle angle.out
  Any: any any.all_out any.dim any.out
  ApplyAdamWV2: _fused_adamw_
  Arange: arange arange.out arange.start arange.start_out arange.start_step
  ArgMax: argmax.out
  ArgMin: argmin argmin.out
  Asin: asin asin.out
  Asinh: asinh asinh.out
  Atan: atan atan.out
  Atan2: atan2 atan2.out
  Atanh: atanh atanh.out
  AvgPool2d: avg_pool2d avg_pool2d.out
  AvgPool2dBackward: avg_pool2d_backward avg_pool2d_backward.grad_input
  AvgPool3d: avg_pool3d avg_pool3d.out
  AvgPool3dBackward: avg_pool3d_backward avg_pool3d_backward.grad_input
  Baddbmm: baddbmm baddbmm.dtype baddbmm.dtype_out baddbmm.out baddbmm_
  BatchMatMul: bmm bmm.dtype bmm.dtype_out bmm.out
  BatchNorm: _native_batch_norm_legit native_batch_norm native_batch_norm.out
  BatchNormBackward: native_batch_norm_backward
  BatchNormElemt: batch_norm_elemt batch_norm_elemt.out
  BatchNormElemtBackward: batch_norm_backward_elemt
  BatchNormGatherStatsWithCounts: batch_norm_gather_stats_with_counts
  BatchNormReduceBackward: batch_norm_backward_reduce
  BatchNormStats: batch_norm_stats
  BinaryCrossEntropy: binary_cross_entropy binary_cross_entropy.out
  BinaryCrossEntropyBackward: binary_cross_entropy_backward binary_cross_entropy_backward.grad_input
  BinaryCrossEntropyWithLogits: binary_cross_entropy_with_logits
  Bincount: bincount
  BitwiseAndScalar: bitwise_and.Scalar bitwise_and.Scalar_out
  BitwiseAndTensor BitwiseAndScalar: bitwise_and.Tensor bitwise_and.Tensor_out
  BitwiseNot: bitwise_not bitwise_not.out bitwise_not_
  BitwiseOrScalar: bitwise_or.Scalar bitwise_or.Scalar_out
  BitwiseOrTensor BitwiseOrScalar: bitwise_or.Tensor bitwise_or.Tensor_out
  BitwiseXorScalar: bitwise_xor.Scalar bitwise_xor.Scalar_out
  BitwiseXorTensor BitwiseXorScalar: bitwise_xor.Tensor bitwise_xor.Tensor_out
  Cat: cat cat.out
  Cdist: _cdist_forward
  CdistBackward: _cdist_backward
  Ceil: ceil ceil.out ceil_
  Celu: celu
  ChannelShuffle: channel_shuffle
  ChunkCat: _chunk_cat _chunk_cat.out
  Clamp: clamp clamp.out clamp_
  ClampMax: clamp_max clamp_max.out
  ClampMaxTensor: clamp_max.Tensor clamp_max.Tensor_out
  ClampMin: clamp_min clamp_min.out clamp_min_
  ClampMinTensor: clamp_min.Tensor clamp_min.Tensor_out
  ClampTensor: clamp.Tensor clamp.Tensor_out clamp_.Tensor
  Complex: complex complex.out
  ConstantPadNd: constant_pad_nd
  ConvDepthwise2d: _conv_depthwise2d _conv_depthwise2d.out
  Convolution: _convolution _nnpack_spatial_convolution _slow_conv2d_forward _slow_conv2d_forward.output convolution
    slow_conv_dilated2d slow_conv_transpose2d slow_conv_transpose2d.out
  ConvolutionBackward: _slow_conv2d_backward.output_mask convolution_backward
  ConvTbc: conv_tbc
  ConvTbcBackward: conv_tbc_backward
  Cos: cos cos.out
  Cosh: cosh cosh.out
  CtcLoss: _ctc_loss
  CtcLossBackward: _ctc_loss_backward
  Cummax: _cummax_helper
  Cummin: _cummin_helper
  Cumprod: cumprod.out
  Cumsum: cumsum cumsum.out
  Div Divs: div.Tensor div.out
  DivMod DivMods: div.Tensor_mode div.out_mode
  DivMods: div.Scalar_mode
  Divs: div.Scalar
  Dot: dot dot.out vdot vdot.out
  DropoutDoMask: native_dropout native_dropout_backward
  Elu: elu elu.out
  EluBackward: elu_backward elu_backward.grad_input
  Embedding: embedding
  EmbeddingBag: _embedding_bag _embedding_bag_forward_only
  EmbeddingDenseBackward: embedding_dense_backward
  EmbeddingRenorm: embedding_renorm_
  EqScalar: eq.Scalar eq.Scalar_out
  EqTensor: isin.Tensor_Tensor isin.Tensor_Tensor_out
  EqTensor EqScalar: eq.Tensor eq.Tensor_out
  Equal: equal
  Erf: erf erf.out
  Erfc: erfc erfc.out
  Erfinv: erfinv erfinv.out
  Exp: exp exp.out
  Exp2: exp2 exp2.out
  Expm1: expm1 expm1.out
  Eye: eye eye.m eye.m_out eye.out
  Flip: flip
  Floor: floor floor.out
  FloorDivide FloorDivides: floor_divide floor_divide.out
  FloorDivides: floor_divide.Scalar
  FmodScalar: fmod.Scalar fmod.Scalar_out
  FmodTensor FmodScalar: fmod.Tensor fmod.Tensor_out
  ForeachAbs: _foreach_abs _foreach_abs_
  ForeachAcos: _foreach_acos _foreach_acos_
  ForeachAddcdivScalarList: _foreach_addcdiv.Tensor _foreach_addcdiv_.Tensor
  ForeachAddcdivScalarV2: _foreach_addcdiv.Scalar _foreach_addcdiv_.Scalar
  ForeachAddcmulScalarList: _foreach_addcmul.Tensor _foreach_addcmul_.Tensor
  ForeachAddcmulScalarV2: _foreach_addcmul.Scalar _foreach_addcmul_.Scalar
  ForeachAddListV2: _foreach_add.List _foreach_add_.List
  ForeachAddScalarList: _foreach_add.ScalarList _foreach_add_.ScalarList
  ForeachAddScalarV2: _foreach_add.Scalar _foreach_add_.Scalar
  ForeachAsin: _foreach_asin _foreach_asin_
  ForeachAtan: _foreach_atan _foreach_atan_
  ForeachCopy: _foreach_copy_
  ForeachCos: _foreach_cos _foreach_cos_
  ForeachCosh: _foreach_cosh _foreach_cosh_
  ForeachDivList: _foreach_div.List _foreach_div_.List
  ForeachDivScalarList: _foreach_div.ScalarList _foreach_div_.ScalarList
  ForeachDivScalarV2: _foreach_div.Scalar _foreach_div_.Scalar
  ForeachErf: _foreach_erf _foreach_erf_
  ForeachErfc: _foreach_erfc _foreach_erfc_
  ForeachExp: _foreach_exp _foreach_exp_
  ForeachExpm1: _foreach_expm1 _foreach_expm1_
  ForeachLerpList: _foreach_lerp.List _foreach_lerp_.List
  ForeachLerpScalar: _foreach_lerp.Scalar _foreach_lerp_.Scalar
  ForeachLog: _foreach_log _foreach_log_
  ForeachLog10: _foreach_log10 _foreach_log10_
  ForeachLog1p: _foreach_log1p _foreach_log1p_
  ForeachLog2: _foreach_log2 _foreach_log2_
  ForeachMaximumList: _foreach_clamp_min.List _foreach_clamp_min_.List _foreach_maximum.List _foreach_maximum_.List
  ForeachMaximumScalarList: _foreach_clamp_min.ScalarList _foreach_clamp_min_.ScalarList _foreach_maximum.ScalarList
    _foreach_maximum_.ScalarList
  ForeachMaximumScalarV2: _foreach_clamp_min.Scalar _foreach_clamp_min_.Scalar _foreach_maximum.Scalar
    _foreach_maximum_.Scalar
  ForeachMinimumList: _foreach_clamp_max.List _foreach_clamp_max_.List _foreach_minimum.List _foreach_minimum_.List
  ForeachMinimumScalarList: _foreach_clamp_max.ScalarList _foreach_clamp_max_.ScalarList _foreach_minimum.ScalarList
    _foreach_minimum_.ScalarList
  ForeachMinimumScalarV2: _foreach_clamp_max.Scalar _foreach_clamp_max_.Scalar _foreach_minimum.Scalar
    _foreach_minimum_.Scalar
  ForeachMulList: _foreach_mul.List _foreach_mul_.List
  ForeachMulScalarList: _foreach_mul.ScalarList _foreach_mul_.ScalarList
  ForeachMulScalarV2: _foreach_mul.Scalar _foreach_mul_.Scalar
  ForeachNeg: _foreach_neg _foreach_neg_
  ForeachNonFiniteCheckAndUnscale: _amp_foreach_non_finite_check_and_unscale_
  ForeachNorm: _foreach_norm.Scalar
  ForeachPowList: _foreach_pow.List _foreach_pow_.List
  ForeachPowScalarAndTensor: _foreach_pow.ScalarAndTensor
  ForeachPowScalarList: _foreach_pow.ScalarList _foreach_pow_.ScalarList
  ForeachPowScalarV2: _foreach_pow.Scalar _foreach_pow_.Scalar
  ForeachReciprocal: _foreach_reciprocal _foreach_reciprocal_
  ForeachRoundOffNumberV2: _foreach_ceil _foreach_ceil_ _foreach_floor _foreach_floor_ _foreach_frac _foreach_frac_
    _foreach_round _foreach_round_ _foreach_trunc _foreach_trunc_
  ForeachSigmoid: _foreach_sigmoid _foreach_sigmoid_
  ForeachSign: _foreach_sign _foreach_sign_
  ForeachSin: _foreach_sin _foreach_sin_
  ForeachSinh: _foreach_sinh _foreach_sinh_
  ForeachSqrt: _foreach_sqrt _foreach_sqrt_
  ForeachSubListV2: _foreach_sub.List _foreach_sub_.List
  ForeachSubScalarList: _foreach_sub.ScalarList _foreach_sub_.ScalarList
  ForeachSubScalarV2: _foreach_sub.Scalar _foreach_sub_.Scalar
  ForeachTan: _foreach_tan _foreach_tan_
  ForeachTanh: _foreach_tanh _foreach_tanh_
  ForeachZeroInplace: _foreach_zero_
  Frac: frac frac.out
  FusedSgd: _fused_sgd_ _fused_sgd_.tensor_lr
  Gather: gather gather.out
  Gcd: gcd.out
  Gelu: gelu.out
  GeluBackward: gelu_backward
  GeScalar: ge.Scalar ge.Scalar_out
  GeTensor: ge.Tensor_out
  GeTensor GeScalar: ge.Tensor
  Glu: glu glu.out
  GluBackward: glu_backward glu_backward.grad_input
  GridSampler2D: grid_sampler_2d
  GridSampler2DBackward: grid_sampler_2d_backward
  GridSampler3D: grid_sampler_3d
  GridSampler3DBackward: grid_sampler_3d_backward
  GroupedMatmulV5: _scaled_grouped_mm _scaled_grouped_mm_v2
  GroupNorm: native_group_norm
  GroupNormBackward: native_group_norm_backward
  GRU: gru.input
  GtScalar: gt.Scalar gt.Scalar_out
  GtTensor GtScalar: gt.Tensor gt.Tensor_out
  Hardshrink: hardshrink hardshrink.out
  HardshrinkBackward: hardshrink_backward hardshrink_backward.grad_input
  Hardsigmoid: hardsigmoid hardsigmoid.out
  HardsigmoidBackward: hardsigmoid_backward
  Hardswish: hardswish hardswish.out
  HardswishBackwardV2: hardswish_backward
  Hardtanh: hardtanh hardtanh.out
  HardtanhBackward: hardtanh_backward hardtanh_backward.grad_input
  Histc: histc histc.out
  Im2col: im2col im2col.out
  Im2colBackward: col2im col2im.out
  Index: index.Tensor
  IndexAdd: index_add index_add.out
  IndexCopy: index_copy index_copy.out
  IndexFill: index_fill.int_Scalar index_fill.int_Tensor
  IndexPutImpl: _index_put_impl_
  IndexSelect: index_select index_select.out
  InplaceAcos: acos_
  InplaceAcosh: acosh_
  InplaceAdd InplaceAdds: add_.Tensor
  InplaceAddcdiv: addcdiv_
  InplaceAddcmul: addcmul_
  InplaceAddmm: addmm_
  InplaceAddr: addr_
  InplaceAddRelu: _add_relu_.Tensor
  InplaceAdds: add_.Scalar
  InplaceAsin: asin_
  InplaceAsinh: asinh_
  InplaceAtan: atan_
  InplaceAtan2: atan2_
  InplaceAtanh: atanh_
  InplaceBernoulli: bernoulli_.float
  InplaceBernoulliTensor: bernoulli bernoulli.out bernoulli_.Tensor
  InplaceBitwiseAndScalar: bitwise_and_.Scalar
  InplaceBitwiseAndTensor InplaceBitwiseAndScalar: bitwise_and_.Tensor
  InplaceBitwiseXorScalar: bitwise_xor_.Scalar
  InplaceBitwiseXorTensor: bitwise_xor_.Tensor
  InplaceCelu: celu_
  InplaceClampMax: clamp_max_
  InplaceClampMaxTensor: clamp_max_.Tensor
  InplaceClampMinTensor: clamp_min_.Tensor
  InplaceCos: cos_
  InplaceCosh: cosh_
  InplaceDiv InplaceDivs: div_.Tensor
  InplaceDivMod InplaceDivMods: div_.Tensor_mode
  InplaceDivMods: div_.Scalar_mode
  InplaceDivs: div_.Scalar
  InplaceElu: elu_
  InplaceEqScalar: eq_.Scalar
  InplaceEqTensor: eq_.Tensor
  InplaceErf: erf_
  InplaceErfc: erfc_
  InplaceErfinv: erfinv_
  InplaceExp: exp_
  InplaceExp2: exp2_
  InplaceExpm1: expm1_
  InplaceFillDiagonal: fill_diagonal_
  InplaceFillScalar: fill_.Scalar
  InplaceFillTensor InplaceFillScalar: fill_.Tensor
  InplaceFloor: floor_
  InplaceFloorDivide InplaceFloorDivides: floor_divide_.Tensor
  InplaceFloorDivides: floor_divide_.Scalar
  InplaceFmodScalar: fmod_.Scalar
  InplaceFmodTensor InplaceFmodScalar: fmod_.Tensor
  InplaceFrac: frac_
  InplaceGeScalar: ge_.Scalar
  InplaceGeTensor InplaceGeScalar: ge_.Tensor
  InplaceGtScalar: gt_.Scalar
  InplaceGtTensor InplaceGtScalar: gt_.Tensor
  InplaceHardsigmoid: hardsigmoid_
  InplaceHardswish: hardswish_
  InplaceHardtanh: hardtanh_
  InplaceIndexCopy: index_copy_
  InplaceIndexFill: index_fill_.int_Scalar index_fill_.int_Tensor
  InplaceLeakyRelu: leaky_relu_
  InplaceLerp InplaceLerps: lerp_.Tensor
  InplaceLerps: lerp_.Scalar
  InplaceLeScalar: le_.Scalar
  InplaceLeTensor InplaceLeScalar: le_.Tensor
  InplaceLog: log_
  InplaceLog10: log10_
  InplaceLog1p: log1p_
  InplaceLog2: log2_
  InplaceLogicalAnd: logical_and_
  InplaceLogicalNot: logical_not_
  InplaceLogicalOr: logical_or_
  InplaceLtScalar: lt_.Scalar
  InplaceLtTensor InplaceLtScalar: lt_.Tensor
  InplaceMaskedFillScalar: masked_fill_.Scalar
  InplaceMaskedFillTensor: masked_fill_.Tensor
  InplaceMaskedScatter: masked_scatter_
  InplaceMish: mish_
  InplaceMul InplaceMuls: mul_.Tensor
  InplaceMuls: mul_.Scalar
  InplaceNanToNum: nan_to_num_
  InplaceNeScalar: ne_.Scalar
  InplaceNeTensor InplaceNeScalar: ne_.Tensor
  InplaceNormal: normal_
  InplaceOne: ones ones.out ones_like
  InplacePowTensorScalar: pow_.Scalar
  InplacePowTensorTensor InplacePowTensorScalar: pow_.Tensor
  InplacePut: put_
  InplaceRandom: random_ random_.from random_.to
  InplaceReciprocal: reciprocal_
  InplaceRelu: relu_
  InplaceRemainderTensorScalar: remainder_.Scalar
  InplaceRemainderTensorTensor InplaceRemainderTensorScalar: remainder_.Tensor
  InplaceRenorm: renorm_
  InplaceRoundDecimals: round_.decimals
  InplaceRReluWithNoise: rrelu_with_noise_
  InplaceRsqrt: rsqrt_
  InplaceScatter: scatter_.src
  InplaceScatterReduce: scatter_reduce_.two
  InplaceScatterValue: scatter_.value
  InplaceSigmoid: sigmoid_
  InplaceSin: sin_
  InplaceSinc: sinc_
  InplaceSinh: sinh_
  InplaceSqrt: sqrt_
  InplaceSub InplaceSubs: sub_.Tensor
  InplaceSubs: sub_.Scalar
  InplaceTan: tan_
  InplaceTanh: tanh_
  InplaceThreshold: threshold_
  InplaceTril: tril_
  InplaceTriu: triu_
  InplaceUniform: exponential_ uniform_
  InplaceXLogYScalarOther: xlogy_.Scalar_Other
  InplaceZero: zero_
  Inverse: inverse inverse.out
  IsClose: isclose
  IsFinite: isfinite
  IsInScalarTensor: isin.Scalar_Tensor_out
  IsInTensorScalar: isin.Tensor_Scalar isin.Tensor_Scalar_out
  IsNegInf: isneginf.out
  IsPosInf: isposinf.out
  KlDiv: kl_div
  Kthvalue: kthvalue kthvalue.values
  L1Loss: l1_loss
  LayerNorm: native_layer_norm
  LayerNormBackward: native_layer_norm_backward
  LeakyRelu: leaky_relu leaky_relu.out
  LeakyReluBackward: leaky_relu_backward leaky_relu_backward.grad_input
  LeftShift: __ilshift__.Tensor __lshift__.Tensor bitwise_left_shift.Tensor_out
  LeftShifts: __ilshift__.Scalar __lshift__.Scalar
  Lerp Lerps: lerp.Tensor lerp.Tensor_out
  Lerps: lerp.Scalar lerp.Scalar_out
  LeScalar: le.Scalar le.Scalar_out
  LeTensor LeScalar: le.Tensor le.Tensor_out
  LinalgCholesky: linalg_cholesky linalg_cholesky.out
  LinalgCross: linalg_cross linalg_cross.out
  LinalgQr: linalg_qr linalg_qr.out
  LinalgVectorNorm: linalg_vector_norm linalg_vector_norm.out
  Linspace: linspace linspace.out
  Log: log log.out
  Log10: log10 log10.out
  Log1p: log1p log1p.out
  Log2: log2 log2.out
  LogAddExp: logaddexp logaddexp.out
  LogAddExp2: logaddexp2 logaddexp2.out
  LogicalAnd: logical_and logical_and.out
  LogicalNot: logical_not logical_not.out
  LogicalOr: logical_or logical_or.out
  LogicalXor: logical_xor logical_xor.out
  Logit: logit logit.out logit_
  LogitGrad: logit_backward logit_backward.grad_input
  LogSigmoidBackward: log_sigmoid_backward log_sigmoid_backward.grad_input
  LogSigmoidForward: log_sigmoid_forward log_sigmoid_forward.output
  LogSoftmax: _log_softmax _log_softmax.out
  LogSoftmaxBackward: _log_softmax_backward_data _log_softmax_backward_data.out
  LogSpace: logspace.out
  LogSumExp: logsumexp logsumexp.out
  LSTM: lstm.data lstm.input
  LtScalar: lt.Scalar lt.Scalar_out
  LtTensor LtScalar: lt.Tensor lt.Tensor_out
  MaskedScale: _masked_scale
  MaskedSelect: masked_select masked_select.out
  Matmul: matmul matmul.out
  Max: max
  MaxDim: max.dim max.dim_max
  Maximum: maximum maximum.out
  MaxPool2dWithMask: max_pool2d_with_indices max_pool2d_with_indices.out
  MaxPool2dWithMaskBackward: max_pool2d_with_indices_backward max_pool2d_with_indices_backward.grad_input
  MaxPool3dWithArgmax: max_pool3d_with_indices max_pool3d_with_indices.out
  MaxPool3dWithArgmaxBackward: max_pool3d_with_indices_backward max_pool3d_with_indices_backward.grad_input
  MaxUnpool2d: max_unpool2d max_unpool2d.out
  MaxUnpool3d: max_unpool3d max_unpool3d.out
  Mean: mean mean.dim mean.out
  Median: median
  MedianDim: median.dim median.dim_values
  Min: min
  MinDim: min.dim min.dim_min
  Minimum: minimum minimum.out
  Mish: mish mish.out
  MishBackward: mish_backward
  Mm: mm mm.dtype mm.dtype_out mm.out
  MseLoss: mse_loss mse_loss.out
  MseLossBackward: mse_loss_backward mse_loss_backward.grad_input
  Mul Muls: mul.Tensor mul.out
  Muls: mul.Scalar
  MultilabelMarginLoss: multilabel_margin_loss_forward multilabel_margin_loss_forward.output
  Multinomial: multinomial multinomial.out
  Mv: mv mv.out
  NanMedian: nanmedian
  NanMedianDim: nanmedian.dim
  NanToNum: nan_to_num nan_to_num.out
  Neg: neg neg.out neg_
  NeScalar: ne.Scalar ne.Scalar_out
  NeTensor: isnan
  NeTensor NeScalar: ne.Tensor ne.Tensor_out
  NLLLoss: nll_loss_forward nll_loss_forward.output
  NLLLoss2d: nll_loss2d_forward nll_loss2d_forward.output
  NLLLoss2dBackward: nll_loss2d_backward nll_loss2d_backward.grad_input
  NLLLossBackward: nll_loss_backward nll_loss_backward.grad_input
  Nonzero: nonzero nonzero.out
  Norm: norm.Scalar norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype norm.ScalarOpt_dtype norm.dtype_out norm.out
  NormalFloatFloat: normal.float_float normal.float_float_out
  NormalFloatTensor: normal.float_Tensor normal.float_Tensor_out
  NormalTensorFloat: normal.Tensor_float normal.Tensor_float_out
  NormalTensorTensor: normal.Tensor_Tensor normal.Tensor_Tensor_out
  OneHot: one_hot
  Pdist: _pdist_forward
  Polar: polar polar.out
  PowScalarTensor: pow.Scalar pow.Scalar_out
  PowTensorScalar: pow.Tensor_Scalar pow.Tensor_Scalar_out
  PowTensorTensor PowTensorScalar: pow.Tensor_Tensor pow.Tensor_Tensor_out
  Prelu: _prelu_kernel
  PreluBackward: _prelu_kernel_backward
  Prod: prod
  ProdDim: prod.dim_int prod.int_out
  QuantMatmulV5: _scaled_mm _scaled_mm_v2
  Randperm: randperm randperm.generator randperm.generator_out randperm.out
  Range: range range.out range.step
  Reciprocal: reciprocal reciprocal.out
  ReduceNansum: nanmean.out nansum nansum.out
  ReduceSum: count_nonzero count_nonzero.dim_IntList sum sum.IntList_out sum.dim_IntList
  ReflectionPad1d: reflection_pad1d reflection_pad1d.out
  ReflectionPad1dBackward: reflection_pad1d_backward reflection_pad1d_backward.grad_input
  ReflectionPad2d: reflection_pad2d reflection_pad2d.out
  ReflectionPad2dBackward: reflection_pad2d_backward reflection_pad2d_backward.grad_input
  ReflectionPad3d: reflection_pad3d reflection_pad3d.out
  ReflectionPad3dBackward: reflection_pad3d_backward reflection_pad3d_backward.grad_input
  Relu: relu
  RemainderScalarTensor: remainder.Scalar_Tensor
  RemainderTensorScalar: remainder.Scalar remainder.Scalar_out
  RemainderTensorTensor RemainderTensorScalar: remainder.Tensor remainder.Tensor_out
  Renorm: renorm renorm.out
  Repeat: repeat
  RepeatInterleaveIntWithDim: repeat_interleave.self_int
  RepeatInterleaveTensor: repeat_interleave.Tensor
  RepeatInterleaveWithDim: repeat_interleave.self_Tensor
  ReplicationPad1d: replication_pad1d replication_pad1d.out
  ReplicationPad1dBackward: replication_pad1d_backward replication_pad1d_backward.grad_input
  ReplicationPad2d: replication_pad2d replication_pad2d.out
  ReplicationPad2dBackward: replication_pad2d_backward replication_pad2d_backward.grad_input
  ReplicationPad3d: replication_pad3d replication_pad3d.out
  ReplicationPad3dBackward: replication_pad3d_backward replication_pad3d_backward.grad_input
  RightShift: __irshift__.Scalar __irshift__.Tensor __rshift__.Scalar __rshift__.Tensor
    bitwise_right_shift.Tensor_out
  Roll: roll
  Round: round round.out round_
  RoundDecimals: round.decimals round.decimals_out
  RReluWithNoise: rrelu_with_noise rrelu_with_noise.out
  Rsqrt: rsqrt rsqrt.out
  Rsub Rsubs: rsub.Tensor
  Rsubs: rsub.Scalar
  ScaledMaskedSoftmax: _masked_softmax
  Scatter: scatter.src_out
  ScatterAdd: scatter_add scatter_add_
  ScatterReduce: scatter_reduce.two scatter_reduce.two_out
  ScatterValue: scatter.value_out
  SearchSorted: bucketize.Tensor bucketize.Tensor_out searchsorted.Tensor searchsorted.Tensor_out
  SearchSorteds: bucketize.Scalar searchsorted.Scalar
  Sigmoid: sigmoid sigmoid.out
  SigmoidBackward: sigmoid_backward sigmoid_backward.grad_input
  Sign: sgn sgn.out sign sign.out sign_
  Signbit: signbit.out
  Silu: silu silu.out silu_
  SiluBackward: silu_backward silu_backward.grad_input
  Sin: sin sin.out
  Sinc: sinc sinc.out
  Sinh: sinh sinh.out
  Slogdet: slogdet
  SmoothL1Loss: smooth_l1_loss smooth_l1_loss.out
  SmoothL1LossBackward: smooth_l1_loss_backward smooth_l1_loss_backward.grad_input
  SoftMarginLoss: soft_margin_loss soft_margin_loss.out
  SoftMarginLossBackward: soft_margin_loss_backward soft_margin_loss_backward.grad_input
  Softmax: _softmax _softmax.out
  SoftmaxBackward: _softmax_backward_data _softmax_backward_data.out
  Softplus: softplus softplus.out
  SoftplusBackward: softplus_backward.grad_input
  Softshrink: softshrink softshrink.out
  SoftshrinkBackward: softshrink_backward softshrink_backward.grad_input
  Sort: sort sort.stable sort.values sort.values_stable
  SplitWithSize: split_with_sizes_copy.out
  Sqrt: sqrt sqrt.out
  Stack: stack stack.out
  Std: std.correction std.correction_out
  StdMeanCorrection: std_mean.correction
  Sub Subs: sub.Tensor sub.out
  Subs: sub.Scalar
  Svd: _linalg_svd _linalg_svd.U
  SWhere: where.self where.self_out
  Take: take take.out
  Tan: tan tan.out
  Tanh: tanh tanh.out
  TanhBackward: tanh_backward tanh_backward.grad_input
  ThnnFusedLstmCell: _thnn_fused_lstm_cell
  ThnnFusedLstmCellBackward: _thnn_fused_lstm_cell_backward_impl
  Threshold: threshold threshold.out
  ThresholdBackward: threshold_backward
  Topk: topk topk.values
  Trace: trace
  TransformBiasRescaleQkv: _transform_bias_rescale_qkv
  TriangularSolve: linalg_solve_triangular linalg_solve_triangular.out triangular_solve.X
  Tril: tril tril.out
  Triu: triu triu.out
  Trunc: trunc trunc.out trunc_
  UnfoldGrad: unfold_backward
  Unique: _unique
  Unique2: _unique2
  UniqueConsecutive: unique_consecutive
  UniqueDim: unique_dim
  UpsampleBicubic2d: upsample_bicubic2d upsample_bicubic2d.out
  UpsampleBicubic2dAA: _upsample_bicubic2d_aa _upsample_bicubic2d_aa.out
  UpsampleBicubic2dAAGrad: _upsample_bicubic2d_aa_backward _upsample_bicubic2d_aa_backward.grad_input
  UpsampleBicubic2dBackward: upsample_bicubic2d_backward upsample_bicubic2d_backward.grad_input
  UpsampleBilinear2d: upsample_bilinear2d upsample_bilinear2d.out
  UpsampleBilinear2dAA: _upsample_bilinear2d_aa _upsample_bilinear2d_aa.out
  UpsampleBilinear2dAABackward: _upsample_bilinear2d_aa_backward _upsample_bilinear2d_aa_backward.grad_input
  UpsampleBilinear2dBackwardV2: upsample_bilinear2d_backward upsample_bilinear2d_backward.grad_input
  UpsampleLinear1d: upsample_linear1d upsample_linear1d.out
  UpsampleLinear1dBackward: upsample_linear1d_backward
  UpsampleNearest1dBackward: upsample_nearest1d_backward upsample_nearest1d_backward.grad_input
  UpsampleNearest1dV2: upsample_nearest1d upsample_nearest1d.out
  UpsampleNearest2dBackward: upsample_nearest2d_backward upsample_nearest2d_backward.grad_input
  UpsampleNearest2dV2: upsample_nearest2d upsample_nearest2d.out
  UpsampleNearest3d: upsample_nearest3d upsample_nearest3d.out
  UpsampleNearest3dBackward: upsample_nearest3d_backward upsample_nearest3d_backward.grad_input
  UpsampleNearestExact1d: _upsample_nearest_exact1d _upsample_nearest_exact1d.out
  UpsampleNearestExact1dBackward: _upsample_nearest_exact1d_backward _upsample_nearest_exact1d_backward.grad_input
  UpsampleNearestExact2d: _upsample_nearest_exact2d _upsample_nearest_exact2d.out
  UpsampleNearestExact2dBackward: _upsample_nearest_exact2d_backward _upsample_nearest_exact2d_backward.grad_input
  UpsampleNearestExact3d: _upsample_nearest_exact3d _upsample_nearest_exact3d.out
  UpsampleNearestExact3dBackward: _upsample_nearest_exact3d_backward _upsample_nearest_exact3d_backward.grad_input
  UpsampleTrilinear3d: upsample_trilinear3d upsample_trilinear3d.out
  UpsampleTrilinear3dBackward: upsample_trilinear3d_backward upsample_trilinear3d_backward.grad_input
  VarCorrection: var.correction var.correction_out
  VarMean: var_mean.correction
  XLogYScalarOther: xlogy.OutScalar_Other xlogy.Scalar_Other
  XLogYScalarSelf: xlogy.OutScalar_Self xlogy.Scalar_Self
  XLogYTensor: xlogy.OutTensor xlogy.Tensor xlogy_.Tensor
