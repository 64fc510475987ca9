# The npu_* functions that are computed: their schemas, and the aclnn ops that they call. docs/ascend-code.md explains the keys.
# Optional arguments for quantisation are model-labelled. One without `backward` has no gradient on the chip.
operators:
  npu_fusion_attention:
    schema: >-
      (Tensor query, Tensor key, Tensor value, int head_num, str input_layout, Tensor? pse=None, Tensor? padding_mask=None,
      Tensor? atten_mask=None, float scale=1., float keep_prob=1., int pre_tockens=2147483647, int next_tockens=2147483647,
      int inner_precise=0, int[]? prefix=None, int[]? actual_seq_qlen=None, int[]? actual_seq_kvlen=None, int sparse_mode=0,
      bool gen_mask_parallel=True, bool sync=False, str softmax_layout="", Tensor? sink=None, Tensor? dropout_mask=None,
      int seed=0, int offset=0) -> (Tensor, Tensor, Tensor, Tensor, int, int, int)
    calls: FlashAttentionScore
    backward: FlashAttentionScoreGrad
  npu_prompt_flash_attention:
    schema: >-
      (Tensor query, Tensor key, Tensor value, *, Tensor? padding_mask=None, Tensor? atten_mask=None, Tensor? pse_shift=None,
      int[]? actual_seq_lengths=None, Tensor? deq_scale1=None, Tensor? quant_scale1=None, Tensor? deq_scale2=None,
      Tensor? quant_scale2=None, Tensor? quant_offset2=None, int num_heads=1, float scale_value=1.0, int pre_tokens=2147483647,
      int next_tokens=0, str input_layout="BSH", int num_key_value_heads=0, int[]? actual_seq_lengths_kv=None,
      int sparse_mode=0) -> Tensor
    calls: PromptFlashAttentionV3
  npu_incre_flash_attention:
    schema: >-
      (Tensor query, Tensor key, Tensor value, *, Tensor? padding_mask=None, Tensor? atten_mask=None, Tensor? pse_shift=None,
      int[]? actual_seq_lengths=None, Tensor? antiquant_scale=None, Tensor? antiquant_offset=None, Tensor? block_table=None,
      Tensor? dequant_scale1=None, Tensor? quant_scale1=None, Tensor? dequant_scale2=None, Tensor? quant_scale2=None,
      Tensor? quant_offset2=None, Tensor? kv_padding_size=None, int num_heads=1, float scale_value=1.0, str input_layout="BSH",
      int num_key_value_heads=0, int block_size=0, int inner_precise=1) -> Tensor
    calls: IncreFlashAttentionV4
  npu_fused_infer_attention_score:
    schema: >-
      (Tensor query, Tensor key, Tensor value, *, Tensor? pse_shift=None, Tensor? atten_mask=None, int[]? actual_seq_lengths=None,
      int[]? actual_seq_lengths_kv=None, Tensor? dequant_scale1=None, Tensor? quant_scale1=None, Tensor? dequant_scale2=None,
      Tensor? quant_scale2=None, Tensor? quant_offset2=None, Tensor? antiquant_scale=None, Tensor? antiquant_offset=None,
      Tensor? key_antiquant_scale=None, Tensor? key_antiquant_offset=None, Tensor? value_antiquant_scale=None,
      Tensor? value_antiquant_offset=None, Tensor? block_table=None, Tensor? query_padding_size=None, Tensor? kv_padding_size=None,
      Tensor? key_shared_prefix=None, Tensor? value_shared_prefix=None, int[]? actual_shared_prefix_len=None,
      Tensor? query_rope=None, Tensor? key_rope=None, Tensor? key_rope_antiquant_scale=None, int num_heads=1, float scale=1.0,
      int pre_tokens=2147483647, int next_tokens=2147483647, str input_layout="BSH", int num_key_value_heads=0, int sparse_mode=0,
      int inner_precise=0, int block_size=0, int antiquant_mode=0, int key_antiquant_mode=0, int value_antiquant_mode=0,
      bool softmax_lse_flag=False) -> (Tensor, Tensor)
    calls: {all: FusedInferAttentionScoreV3, 950: FusedInferAttentionScoreV5}

  npu_rms_norm:
    schema: (Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)
    calls: RmsNorm
    backward: RmsNormGrad
    float32_gradients: [gamma]
  npu_add_rms_norm:
    schema: (Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor, Tensor)
    calls: AddRmsNorm
  npu_gemma_rms_norm:
    schema: (Tensor self, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)
    calls: GemmaRmsNorm
  npu_rotary_mul:
    schema: (Tensor self, Tensor r1, Tensor r2, str rotary_mode="half", Tensor? rotate=None) -> Tensor
    calls: RotaryPositionEmbedding
    backward: RotaryPositionEmbeddingGrad
    arguments_from: {rotate: 26.0.0}
  npu_apply_rotary_pos_emb:
    schema: >-
      (Tensor(a!) query, Tensor(b!) key, Tensor cos, Tensor sin, str layout="BSND", str rotary_mode="half") -> (Tensor, Tensor)
    calls: ApplyRotaryPosEmb
  npu_swiglu:
    schema: (Tensor self, int dim=-1) -> Tensor
    calls: SwiGlu
    backward: SwiGluGrad
  npu_geglu:
    schema: (Tensor self, int dim=-1, int approximate=1, bool activate_left=False) -> (Tensor, Tensor)
    calls: GeGluV3
    backward: GeGluV3Backward
  npu_gelu:
    schema: (Tensor self, *, str approximate="none") -> Tensor
    calls: GeluV2
    backward: GeluBackwardV2
  npu_fast_gelu:
    schema: (Tensor self) -> Tensor
    calls: FastGelu
    backward: FastGeluBackward
  npu_scaled_masked_softmax:
    schema: (Tensor x, Tensor mask, Scalar scale=1, bool fixed_triu_mask=False) -> Tensor
    calls: ScaledMaskedSoftmax
    backward: ScaledMaskedSoftmaxBackward

  npu_grouped_matmul:
    schema: >-
      (Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None, Tensor[]? scale=None, Tensor[]? offset=None,
      Tensor[]? antiquant_scale=None, Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None, Tensor? group_list=None,
      Tensor[]? activation_input=None, Tensor[]? activation_quant_scale=None, Tensor[]? activation_quant_offset=None,
      int? split_item=0, int? group_type=None, int? group_list_type=0, int? act_type=0, int[]? tuning_config=None,
      ScalarType? output_dtype=None) -> Tensor[]
    calls: GroupedMatmulV4
  npu_grouped_matmul.List:
    schema: >-
      (Tensor[] x, Tensor[] weight, *, Tensor[]? bias=None, Tensor[]? scale=None, Tensor[]? offset=None,
      Tensor[]? antiquant_scale=None, Tensor[]? antiquant_offset=None, Tensor[]? per_token_scale=None, int[]? group_list=None,
      Tensor[]? activation_input=None, Tensor[]? activation_quant_scale=None, Tensor[]? activation_quant_offset=None,
      int? split_item=0, int? group_type=None, int? group_list_type=0, int? act_type=0, ScalarType? output_dtype=None) -> Tensor[]
    calls: GroupedMatmul
  npu_moe_token_permute:
    schema: (Tensor tokens, Tensor indices, int? num_out_tokens=None, bool padded_mode=False) -> (Tensor, Tensor)
    calls: MoeTokenPermute
    backward: MoeTokenPermuteGrad
  npu_moe_token_unpermute:
    schema: >-
      (Tensor permuted_tokens, Tensor sorted_indices, Tensor? probs=None, bool padded_mode=False, int[]? restore_shape=None)
      -> Tensor
    calls: MoeTokenUnpermute
    backward: MoeTokenUnpermuteGrad
  npu_moe_gating_top_k_softmax:
    schema: (Tensor x, Tensor? finished=None, int k=1) -> (Tensor, Tensor, Tensor)
    calls: MoeGatingTopKSoftmax
  npu_moe_init_routing:
    schema: (Tensor x, Tensor row_idx, Tensor expert_idx, int active_num) -> (Tensor, Tensor, Tensor)
    calls: MoeInitRouting
  npu_moe_finalize_routing:
    schema: >-
      (Tensor expanded_permuted_rows, Tensor? skip1, Tensor? skip2, Tensor? bias, Tensor? scales, Tensor expanded_src_to_dst_row,
      Tensor? export_for_source_row, int? drop_pad_mode=0) -> Tensor
    calls: MoeFinalizeRoutingV2

  npu_cross_entropy_loss:
    schema: >-
      (Tensor input, Tensor target, Tensor? weight=None, str reduction="mean", int ignore_index=-100, float label_smoothing=0.0,
      float lse_square_scale_for_zloss=0.0, bool return_zloss=False) -> (Tensor, Tensor, Tensor, Tensor)
    calls: CrossEntropyLoss
    backward: CrossEntropyLossGrad
  npu_apply_adam_w:
    schema: >-
      (Scalar beta1_power, Scalar beta2_power, Scalar lr, Scalar weight_decay, Scalar beta1, Scalar beta2, Scalar epsilon,
      Tensor grad, Tensor(b!)? max_grad_norm, bool? amsgrad, bool? maximize, Tensor(a!)[]? out=None) -> (Tensor, Tensor, Tensor)
    calls: ApplyAdamW

  npu_dynamic_quant:
    schema: >-
      (Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None, ScalarType? dst_type=None, str quant_mode="pertoken")
      -> (Tensor, Tensor)
    calls: DynamicQuant
  npu_quant_matmul:
    schema: >-
      (Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None, Tensor? pertoken_scale=None, Tensor? bias=None,
      ScalarType? output_dtype=None, int[]? group_sizes=None) -> Tensor
    calls: QuantMatmulV5
  npu_weight_quant_batchmatmul:
    schema: >-
      (Tensor x, Tensor weight, Tensor antiquant_scale, Tensor? antiquant_offset=None, Tensor? quant_scale=None,
      Tensor? quant_offset=None, Tensor? bias=None, int antiquant_group_size=0, int inner_precise=0) -> Tensor
    calls: WeightQuantBatchMatmulV2
  npu_dtype_cast:
    schema: (Tensor self, ScalarType dtype) -> Tensor
    calls: Cast
    backward: Cast
