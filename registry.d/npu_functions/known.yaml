# Every npu_* function that some release of torch_npu has. docs/ascend-code.md explains the keys.
# A key that is left out means that nothing was found. `results` are model-labelled, and the rest is from the vendor's sources.
newer_than_manuals: 950
functions:
  npu_add_layer_norm: {results: [same, statistic, statistic, same]}
  npu_add_layer_norm_backward: {}
  npu_add_quant_gmm: {first: 26.0.0, results: [same]}
  npu_add_quant_gmm_: {first: 26.0.0}
  npu_add_quant_matmul: {first: 26.0.0, results: [same]}
  npu_add_quant_matmul_: {first: 26.0.0, chips: 950, dtypes: float32}
  npu_add_rms_norm: {chips: 310p 910b 950, dtypes: float16 bfloat16 float32}
  npu_add_rms_norm_cast: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16, results: [float32, same, statistic, same]}
  npu_add_rms_norm_dynamic_mx_quant: {first: 26.0.0}
  npu_add_rms_norm_dynamic_quant: {first: 7.2.0, chips: 910b, dtypes: float16 bfloat16}
  npu_add_rms_norm_quant: {first: 7.1.0, chips: 310p 910b, dtypes: float16 bfloat16}
  npu_add_rms_norm_v2: {first: 26.0.0}
  npu_add_rms_norm_v2_functional: {first: 26.0.0}
  npu_advance_step_flashattn: {chips: 910b, dtypes: int64, results: []}
  npu_all_gather_base_mm: {chips: 910b, dtypes: int8 float16 bfloat16}
  npu_all_gather_quant_mm: {first: 26.0.0}
  npu_all_to_all_matmul: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_all_to_all_quant_matmul: {first: 26.0.0}
  npu_alloc_float_status: {chips: 910 310p 910b}
  npu_alltoallv_gmm: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_alltoallv_quant_gmm: {first: 26.0.0, chips: 950, dtypes: hifloat8 float8_e4m3fn float8_e5m2 float4_e2m1}
  npu_anchor_response_flags: {chips: 910 310p 910b}
  npu_anti_mx_quant: {first: 26.1.0}
  npu_anti_quant: {chips: 310p 910b, dtypes: int8 int32}
  npu_apply_adam: {chips: 910 310p 910b}
  npu_apply_adam_w: {}
  npu_apply_rotary_pos_emb: {chips: 310p 910b 950, dtypes: float16 bfloat16 float32}
  npu_attention_to_ffn: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_attention_update: {first: 7.2.0, chips: 910b 950, dtypes: float32}
  npu_attention_worker_combine: {first: 7.2.0}
  npu_attn_softmax_: {}
  npu_attn_softmax_backward_: {}
  npu_batch_gather_matmul: {chips: 910b, dtypes: float16, results: [same]}
  npu_batch_gather_matmul_: {chips: 910b, dtypes: float16}
  npu_batch_nms: {chips: 910 310p, dtypes: float16}
  npu_bert_apply_adam: {chips: 910 910b}
  npu_binary_cross_entropy_with_logits_backward: {}
  npu_block_sparse_attention: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_block_sparse_attention_backward: {first: 26.0.0}
  npu_bmmV2: {chips: 910 310p 910b, dtypes: int32 float16 float32}
  npu_bmm_v2_mat1_backward: {}
  npu_bmm_v2_mat2_backward: {}
  npu_bounding_box_decode: {chips: 910 310p 910b, dtypes: float16 float32}
  npu_bounding_box_encode: {chips: 910 310p 910b, dtypes: float32}
  npu_broadcast: {chips: 910 310p 910b}
  npu_change_data_ptr: {}
  npu_chunk_gated_delta_rule: {first: 26.1.0, chips: 910b 950, dtypes: bfloat16}
  npu_ciou: {chips: 910 310p 910b 950}
  npu_ciou_backward: {}
  npu_clear_float_status: {chips: 910 310p 910b, dtypes: float32}
  npu_clipped_swiglu: {first: 7.3.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_confusion_transpose: {chips: 910 310p 910b, dtypes: int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32}
  npu_confusion_transpose_backward: {}
  npu_conv2d: {chips: 910 310p 910b}
  npu_conv2d_backward: {}
  npu_conv3d: {chips: 910 310p 910b}
  npu_conv3d_backward: {}
  npu_conv_transpose2d: {chips: 910 310p 910b}
  npu_conv_transpose2d_backward: {}
  npu_conv_transpose3d_backward: {}
  npu_convert_weight_to_int4pack: {chips: 910b, dtypes: int4 int32}
  npu_convolution: {chips: 910 310p 910b}
  npu_convolution_backward: {}
  npu_convolution_transpose: {chips: 910 310p 910b}
  npu_convolution_transpose_backward: {}
  npu_cross_entropy_loss: {chips: 910b 950, dtypes: float16 bfloat16 float32}
  npu_cross_entropy_loss_backward: {}
  npu_deep_norm: {results: [statistic, statistic, same]}
  npu_deep_norm_backward: {}
  npu_deformable_conv2d: {chips: 910 310p 910b}
  npu_deformable_conv2dbk: {}
  npu_dense_lightning_indexer_grad_kl_loss: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_dense_lightning_indexer_softmax_lse: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_dequant_bias: {}
  npu_dequant_rope_quant_kvcache: {}
  npu_dequant_swiglu_quant: {chips: 910b, dtypes: int32 float16 bfloat16}
  npu_diou: {chips: 910 310p 910b}
  npu_diou_backward: {}
  npu_dropout_backward: {results: [same]}
  npu_dropout_do_mask: {}
  npu_dropout_gen_mask: {}
  npu_dropout_with_add_softmax: {chips: 910 310p 910b}
  npu_dropout_with_add_softmax_backward: {}
  npu_dtype_cast: {chips: 910 310p 910b}
  npu_dtype_cast_: {}
  npu_dtype_cast_backward: {}
  npu_dual_level_quant_matmul: {first: 26.0.0}
  npu_dynamic_block_mx_quant: {first: 26.0.0}
  npu_dynamic_block_quant: {first: 7.2.0, chips: 910b, dtypes: float16 bfloat16}
  npu_dynamic_dual_level_mx_quant: {first: 26.0.0, chips: 950, dtypes: float16 bfloat16}
  npu_dynamic_mx_quant: {first: 26.0.0}
  npu_dynamic_mx_quant_with_dual_axis: {first: 26.0.0}
  npu_dynamic_quant: {chips: 910b, dtypes: float16 bfloat16}
  npu_dynamic_quant_asymmetric: {chips: 910b, dtypes: float16 bfloat16, results: [int8, row_scale, row_scale]}
  npu_fast_gelu: {chips: 910 310p 910b}
  npu_fast_gelu_backward: {results: [same]}
  npu_ffn: {chips: 910b, dtypes: int8 float16 bfloat16}
  npu_ffn_to_attention: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_ffn_worker_batching: {first: 7.2.0}
  npu_format_cast: {chips: 910 310p 910b 950}
  npu_format_cast_: {chips: 910 310p 910b 950}
  npu_fused_attention_layernorm_qkv_fwd: {}
  npu_fused_attention_qkv_grad: {}
  npu_fused_attention_score: {chips: 910 310p, dtypes: float16}
  npu_fused_attention_score_backward: {}
  npu_fused_attention_score_fwd: {}
  npu_fused_attention_score_grad: {}
  npu_fused_causal_conv1d: {first: 26.0.0, chips: 950, dtypes: float16 bfloat16}
  npu_fused_causal_conv1d_functional: {first: 26.0.0, last: 26.0.0}
  npu_fused_causal_conv1d_v2: {first: 26.1.0}
  npu_fused_cross_entropy_loss_with_max_sum: {first: 7.2.0, chips: 910b, dtypes: float32}
  npu_fused_floyd_attention: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_fused_floyd_attention_backward: {first: 26.0.0}
  npu_fused_infer_attention_score: {chips: 910b, dtypes: float16 bfloat16}
  npu_fused_infer_attention_score_v2: {first: 7.2.0, chips: 910b, dtypes: float16 bfloat16}
  npu_fused_linear_cross_entropy_loss_with_max_sum_backward: {first: latest, chips: 910b, dtypes: float32}
  npu_fused_linear_cross_entropy_loss_with_max_sum_grad: {first: 7.2.0, last: 7.2.0}
  npu_fused_linear_online_max_sum: {first: 7.2.0, chips: 910b, dtypes: float16 bfloat16}
  npu_fused_matmul: {first: 26.0.0}
  npu_fusion_attention: {chips: 910b 950, dtypes: float16 bfloat16 float32}
  npu_fusion_attention_grad: {}
  npu_fusion_attention_grad_v2: {first: 7.1.0}
  npu_fusion_attention_grad_v3: {first: 26.0.0}
  npu_fusion_attention_v2: {first: 7.1.0}
  npu_fusion_attention_v3: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_gather_backward: {}
  npu_gather_pa_kv_cache: {first: 26.0.0}
  npu_gather_pa_kv_cache_functional: {first: 26.0.0}
  npu_gather_sparse_index: {first: 7.1.0, chips: 910b 950}
  npu_gather_sparse_index_backward: {first: 7.2.0}
  npu_geglu: {dtypes: float16 bfloat16 float32}
  npu_geglu_grad: {}
  npu_gelu: {chips: 910 310p 910b, dtypes: float16 bfloat16 float32}
  npu_gelu_backward: {results: [same]}
  npu_gelu_mul: {first: 7.3.0, chips: 910 310p 910b 950, dtypes: float16 bfloat16 float32, results: [halved]}
  npu_gelu_quant: {first: 26.0.0}
  npu_gemma_rms_norm: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_get_float_status: {chips: 910 310p 910b, dtypes: float32}
  npu_giou: {chips: 910 310p 910b, dtypes: float16 float32}
  npu_giou_backward: {}
  npu_gmm_alltoallv: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_grid_assign_positive: {chips: 910 310p 910b, dtypes: float16 float32}
  npu_group_norm_silu: {chips: 310p 910b, dtypes: float16 bfloat16 float32}
  npu_group_norm_swish: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_group_norm_swish_grad: {}
  npu_group_quant: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_grouped_dynamic_block_quant: {first: 26.0.0, chips: 950, dtypes: float16 bfloat16}
  npu_grouped_dynamic_mx_quant: {first: 26.0.0}
  npu_grouped_matmul: {chips: 310p 910b, dtypes: int4 int8 float16 bfloat16 float32}
  npu_grouped_matmul_add: {first: 7.3.0, results: [same]}
  npu_grouped_matmul_add_: {first: 7.1.0}
  npu_grouped_matmul_finalize_routing: {chips: 910b}
  npu_grouped_matmul_swiglu_quant: {first: 7.1.0, dtypes: int8}
  npu_grouped_matmul_swiglu_quant_v2: {first: 7.3.0, chips: 910b 950, dtypes: int4 int8 int32 hifloat8 float8_e4m3fn float8_e5m2 float4_e2m1}
  npu_gru: {chips: 910 310p 910b, dtypes: float16}
  npu_gru_backward: {}
  npu_hans_decode: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_hans_encode: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_ifmr: {}
  npu_incre_flash_attention: {chips: 310p 910b, dtypes: float16 bfloat16}
  npu_indexing: {chips: 910 310p 910b}
  npu_interleave_rope: {chips: 910b, dtypes: float16 bfloat16, results: [same]}
  npu_iou: {chips: 910 310p 910b 950}
  npu_kronecker_quant: {chips: 910b, dtypes: float16 bfloat16}
  npu_kv_quant_sparse_flash_attention: {first: 7.3.0, chips: 910b 950, dtypes: float16 bfloat16}
  npu_kv_rmsnorm_rope_cache: {chips: 910b, dtypes: float16 bfloat16}
  npu_kv_rmsnorm_rope_cache_v2: {first: 7.2.0}
  npu_kv_rmsnorm_rope_cache_v2_functional: {first: 7.2.0}
  npu_layer_norm_eval: {chips: 910 310p 910b, results: [same]}
  npu_layernorm_grad: {}
  npu_lightning_indexer: {first: 7.3.0, chips: 910b 950, dtypes: float16 bfloat16}
  npu_lightning_indexer_grad: {first: 7.3.0}
  npu_linear: {chips: 910 310p 910b, dtypes: int8 int32 float16 float32}
  npu_linear_backward: {}
  npu_lstm: {chips: 910 310p 910b, dtypes: float16 float32}
  npu_lstm_backward: {}
  npu_lstm_cell: {}
  npu_lstm_cell_backward: {}
  npu_lstm_data: {}
  npu_lstm_data_backward: {}
  npu_masked_causal_conv1d: {first: 26.1.0, chips: 950, dtypes: float16 bfloat16}
  npu_masked_causal_conv1d_backward: {first: 26.1.0, chips: 950, dtypes: float16 bfloat16}
  npu_masked_fill_range: {results: [same]}
  npu_masked_softmax_with_rel_pos_bias: {results: [same]}
  npu_matmul_all_to_all: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16}
  npu_matmul_compress_dequant: {first: 26.0.0, dtypes: int8}
  npu_max: {chips: 910 310p 910b}
  npu_max_backward: {}
  npu_mhc_post: {first: 26.0.0, chips: 950, dtypes: float16 bfloat16}
  npu_mhc_post_backward: {first: 26.1.0, chips: 950, dtypes: float16 bfloat16}
  npu_mhc_pre: {first: 26.0.0, chips: 950, dtypes: float16 bfloat16}
  npu_mhc_pre_backward: {first: 26.1.0, chips: 950}
  npu_mhc_sinkhorn: {first: 26.0.0, chips: 950, dtypes: float32}
  npu_mhc_sinkhorn_backward: {first: 26.1.0, dtypes: float32}
  npu_min: {chips: 910 310p 910b}
  npu_min_backward: {}
  npu_mish: {chips: 910 310p 910b, results: [same]}
  npu_mish_backward: {results: [same]}
  npu_mla_prolog: {chips: 910b, dtypes: bfloat16}
  npu_mla_prolog_v2: {first: 7.1.0, chips: 910b, dtypes: int8 bfloat16}
  npu_mla_prolog_v3: {first: 7.3.0, chips: 910b 950, dtypes: int8 bfloat16 hifloat8 float8_e4m3fn}
  npu_mla_prolog_v3_functional: {first: 7.3.0, chips: 910b, dtypes: int8 bfloat16}
  npu_mm_all_reduce_base: {chips: 910b, dtypes: int8 float16 bfloat16}
  npu_mm_reduce_scatter_base: {chips: 910b, dtypes: int8 float16 bfloat16}
  npu_moe_compute_expert_tokens: {chips: 910b 950, dtypes: int32}
  npu_moe_distribute_combine: {chips: 910b, dtypes: float16 bfloat16}
  npu_moe_distribute_combine_add_rms_norm: {first: 7.1.0, chips: 910b, dtypes: bfloat16}
  npu_moe_distribute_combine_setup: {first: 26.0.0}
  npu_moe_distribute_combine_teardown: {first: 26.0.0}
  npu_moe_distribute_combine_v2: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_moe_distribute_dispatch: {chips: 910b, dtypes: float16 bfloat16}
  npu_moe_distribute_dispatch_setup: {first: 26.0.0}
  npu_moe_distribute_dispatch_teardown: {first: 26.0.0}
  npu_moe_distribute_dispatch_v2: {first: 7.1.0, chips: 910b, dtypes: int4 int32 float16 bfloat16}
  npu_moe_eplb_update_expert: {first: 7.1.0, last: 7.1.0}
  npu_moe_finalize_routing: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_moe_gating_top_k: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_moe_gating_top_k_backward: {first: 26.1.0, dtypes: float32}
  npu_moe_gating_top_k_softmax: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_moe_gating_top_k_softmax_v2: {first: 26.0.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_moe_init_routing: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_moe_init_routing_quant: {first: 7.2.0}
  npu_moe_init_routing_v2: {chips: 310p 910b, dtypes: int8 float16 bfloat16 float32}
  npu_moe_re_routing: {chips: 910b, dtypes: int8 float16 bfloat16}
  npu_moe_token_permute: {first: 7.1.0, chips: 910b, dtypes: bfloat16}
  npu_moe_token_permute_grad: {first: 7.2.0}
  npu_moe_token_permute_grad_v2: {first: 26.1.0}
  npu_moe_token_permute_with_routing_map: {first: 7.2.0}
  npu_moe_token_permute_with_routing_map_grad: {first: 7.2.0}
  npu_moe_token_unpermute: {first: 7.1.0, chips: 910b, dtypes: bfloat16}
  npu_moe_token_unpermute_grad: {first: 7.2.0}
  npu_moe_token_unpermute_grad_v2: {first: latest}
  npu_moe_token_unpermute_with_routing_map: {first: 7.2.0}
  npu_moe_token_unpermute_with_routing_map_grad: {first: 7.2.0}
  npu_moe_update_expert: {first: 7.2.0, chips: 910b, dtypes: int32 int64}
  npu_mrope: {chips: 910b, dtypes: int32 int64}
  npu_multi_head_attention: {chips: 910 310p 910b, dtypes: float16}
  npu_multi_head_attention_backward: {}
  npu_multi_head_attention_v2: {last: 7.1.0}
  npu_multi_head_attention_v2_grad: {last: 7.1.0}
  npu_nms_rotated: {chips: 910 310p 910b}
  npu_nms_v4: {chips: 910 310p 910b}
  npu_nms_with_mask: {chips: 910 310p 910b}
  npu_normalize_batch: {dtypes: float32, results: [same]}
  npu_nsa_compress: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_nsa_compress_attention: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_nsa_compress_attention_infer: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_nsa_compress_grad: {first: 7.1.0}
  npu_nsa_compress_infer: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_nsa_select_attention: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_nsa_select_attention_grad: {first: 7.1.0}
  npu_nsa_select_attention_infer: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16}
  npu_one_hot: {chips: 910 310p 910b}
  npu_pad: {chips: 910 310p 910b}
  npu_prefetch: {chips: 910b, results: []}
  npu_prompt_flash_attention: {chips: 310p 910b, dtypes: int8 float16 bfloat16}
  npu_ps_roi_pooling: {chips: 910 310p 910b}
  npu_ps_roi_pooling_backward: {}
  npu_ptiou: {chips: 910 310p 910b}
  npu_qkv_rms_norm_rope_cache: {first: 26.0.0}
  npu_qkv_rms_norm_rope_cache_functional: {first: 26.0.0}
  npu_quant_all_reduce: {first: 26.0.0, last: 26.0.0}
  npu_quant_conv2d: {}
  npu_quant_fusion_attention: {first: 26.0.0}
  npu_quant_fusion_attention_backward: {first: 26.0.0}
  npu_quant_gmm_alltoallv: {first: 26.0.0, dtypes: hifloat8}
  npu_quant_grouped_matmul_dequant: {}
  npu_quant_lightning_indexer: {first: 7.3.0, chips: 910b 950, dtypes: int8 hifloat8 float8_e4m3fn}
  npu_quant_matmul: {chips: 310p 910b, dtypes: int8 int32}
  npu_quant_matmul_all_to_all: {first: 26.0.0}
  npu_quant_matmul_dequant: {}
  npu_quant_matmul_gelu: {first: 26.0.0, chips: 910b, dtypes: int4 int8 int32}
  npu_quant_matmul_reduce_sum: {first: 7.2.0, chips: 910b, dtypes: int8}
  npu_quant_max: {first: 26.1.0}
  npu_quant_mm_reduce_scatter: {first: 26.0.0}
  npu_quant_reduce_scatter: {first: 26.0.0, last: 26.0.0}
  npu_quant_scatter: {chips: 310p 910b, dtypes: int8, results: [same]}
  npu_quant_scatter_: {chips: 310p 910b, dtypes: int8}
  npu_quantize: {chips: 310p 910b, dtypes: float16 bfloat16 float32}
  npu_random_choice_with_mask: {chips: 910 310p 910b, dtypes: bool}
  npu_recurrent_gated_delta_rule: {first: 7.3.0, chips: 910b, dtypes: bfloat16}
  npu_recurrent_gated_delta_rule_functional: {first: 7.3.0, chips: 910b}
  npu_renorm_backward: {first: 26.1.0}
  npu_reshape: {chips: 910 310p 910b}
  npu_ring_attention_update: {first: 26.1.0, chips: 910b 950, dtypes: float16 bfloat16 float32}
  npu_rms_norm: {chips: 910 310p 910b, dtypes: float16 bfloat16 float32}
  npu_rms_norm_backward: {}
  npu_rms_norm_dynamic_mx_quant: {first: 26.0.0}
  npu_rms_norm_quant: {first: 7.2.0, chips: 310p 310b 910b 950, dtypes: float16 bfloat16}
  npu_rms_norm_quant_v2: {first: 26.1.0}
  npu_roi_align: {chips: 910 310p 910b}
  npu_roi_alignbk: {}
  npu_rope_quant_kvcache: {}
  npu_rotary_mul: {chips: 910 310p 910b, dtypes: float16 bfloat16 float32}
  npu_rotary_mul_backward: {}
  npu_rotate_quant: {first: 26.1.0, chips: 910b 950, dtypes: float16 bfloat16}
  npu_rotated_box_decode: {}
  npu_rotated_box_encode: {}
  npu_rotated_iou: {chips: 910 310p 910b, dtypes: float32}
  npu_rotated_overlaps: {chips: 910 310p 910b, dtypes: float32}
  npu_scaled_masked_softmax: {chips: 910 310p 910b 950, dtypes: float16 bfloat16 float32}
  npu_scaled_masked_softmax_backward: {results: [same]}
  npu_scatter: {chips: 910, results: [same]}
  npu_scatter_list: {}
  npu_scatter_list_: {}
  npu_scatter_nd_update: {chips: 910 310p 910b, dtypes: bool int8 int64 float16 bfloat16 float32, results: [same]}
  npu_scatter_nd_update_: {chips: 910 310p 910b, dtypes: bool int8 int64 float16 bfloat16 float32}
  npu_scatter_pa_cache: {first: 26.0.0}
  npu_scatter_pa_kv_cache: {first: 7.2.0, chips: 910b, dtypes: int8 int16 int32 uint8 uint16 uint32 float16 bfloat16 float32 hifloat8 float8_e4m3fn float8_e5m2, results: []}
  npu_scatter_pa_kv_cache_functional: {first: 7.2.0}
  npu_sign_bits_pack: {chips: 910 310p 910b, dtypes: float16 float32}
  npu_sign_bits_unpack: {chips: 910 310p 910b}
  npu_silu: {chips: 910 310p 910b, dtypes: float16 float32, results: [same]}
  npu_silu_: {}
  npu_silu_backward: {results: [same]}
  npu_sim_exponential_: {first: 7.3.0, chips: 910b 950, dtypes: float16 bfloat16 float32}
  npu_slice: {chips: 910 310p 910b}
  npu_softmax_cross_entropy_with_logits: {chips: 910 310p 910b, dtypes: float16 bfloat16 float32}
  npu_softmax_cross_entropy_with_logits_backward: {}
  npu_sort_v2: {chips: 910 310p 910b}
  npu_sparse_flash_attention: {first: 7.3.0, chips: 910b 950, dtypes: float16 bfloat16}
  npu_sparse_flash_attention_grad: {first: 7.3.0}
  npu_sparse_lightning_indexer_grad_kl_loss: {first: 7.3.0, chips: 910b, dtypes: float16 bfloat16}
  npu_stride_add: {}
  npu_stride_copy: {}
  npu_sub_sample: {}
  npu_swiglu: {chips: 910b, dtypes: float16 bfloat16 float32}
  npu_swiglu_backward: {}
  npu_swiglu_group_quant: {first: latest}
  npu_swiglu_group_quant_backward: {first: latest}
  npu_swiglu_mx_quant: {first: 26.0.0}
  npu_swiglu_mx_quant_with_dual_axis: {first: 26.1.0}
  npu_swiglu_quant: {first: 7.2.0, chips: 910b 950, dtypes: int4 float16 bfloat16 float32}
  npu_top_k_top_p: {first: 7.1.0, chips: 910b 950, dtypes: float16 bfloat16 float32, results: [same]}
  npu_top_k_top_p_sample: {first: 7.2.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_trans_quant_param: {chips: 310p 910b, dtypes: float32}
  npu_transpose: {chips: 910 310p 910b}
  npu_transpose_batchmatmul: {first: 7.1.0, chips: 910b, dtypes: float16 bfloat16 float32}
  npu_transpose_quant_batchmatmul: {first: 26.0.0, chips: 950, dtypes: hifloat8 float8_e4m3fn float8_e5m2}
  npu_view_copy: {}
  npu_weight_quant_batchmatmul: {chips: 310p 910b, dtypes: float16 bfloat16}
  npu_weight_quant_preprocess: {first: latest}
  npu_yolo_boxes_encode: {chips: 910 310p 910b, dtypes: float16 float32}
