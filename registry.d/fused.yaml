# The ops behind the torch_npu.npu_* functions. These have launches only, and their arguments have the functions' names.
# The limits are those of the vendor's manuals, unless a comment says otherwise. docs/options.md explains the rules and lists.
ops:
  PromptFlashAttentionV3: &inference
    args: >-
      query: Tensor, key: Tensor, value: Tensor, num_heads: int = 1, input_layout: str = 'BSH', num_key_value_heads: int = 0,
      atten_mask: Tensor? = None, sparse_mode: int = 0, block_table: Tensor? = None, actual_seq_lengths: int[]? = None,
      actual_seq_lengths_kv: int[]? = None
    launches: inference_attention.score
    kernel: PromptFlashAttention
    accepts: {query key value: &prefill {all: float16, newer: +bfloat16 int8}, atten_mask: bool int8 uint8 float16}
    aicpu: none
    rules: {max_head_size: 512, max_heads: 256, causal_mask_size: 2048, max_batch: {310p: 128}, max_length: {310p: 65535}}
    examples: ['T[1,1,32] T[1,5,32] T[1,5,32] 2']
  IncreFlashAttentionV4:
    <<: *inference
    kernel: IncreFlashAttention
    accepts: {query: &half {all: float16, newer: +bfloat16}, key value: {all: float16 int8, newer: +bfloat16}, block_table: int32}
    rules: {max_head_size: 512, max_heads: 256, decodes_only: true, max_length: {all: 262144, 310p: 65536}}
  FusedInferAttentionScoreV3: &fused_inference
    <<: *inference
    kernel: FusedInferAttentionScore
    accepts: {query: *prefill, atten_mask: bool int8 uint8, block_table: int32}
    rules:
      max_head_size: 512
      max_heads: 256
      max_head_ratio: 64
      causal_mask_size: 2048
      exact_mask: true
      packed_head_sizes: 64 128 192 192/128  # from the tiling
      packed_head_size_in_doubt: 512
  FusedInferAttentionScoreV5: *fused_inference

  AddRmsNorm:
    args: 'x1: Tensor, x2: Tensor, gamma: Tensor -> y, rstd, x'
    launches: fused_layers.add_rms_norm
    accepts: {x1: floats}
    aicpu: none
    examples: ['T[2,3] T[2,3] T[3]']
  GemmaRmsNorm:
    args: 'x: Tensor, gamma: Tensor -> y, rstd'
    launches: fused_layers.rms_norm
    accepts: {x gamma: floats}
    aicpu: none
    examples: ['T[2,3] T[3]']
  RotaryPositionEmbedding:
    args: "x: Tensor, r1: Tensor, r2: Tensor, rotary_mode: str = 'half'"
    launches: fused_layers.rotary
    accepts: {x r1 r2: floats}
    aicpu: none
    rules:
      takes_aclop: {910 310p: true}
      head_sizes: {910 310p: '128'}
      max_head_size: 895
      max_repeats: 999
      any_mode: {950: true}
      # From the tiling. A 910B has 40 or 48 vector cores.
      repeats_per_position: {910b: 8}
      unaligned_head_size: {910b: 80}
      vector_cores: {910b: 40}
    examples: ['T[1,2,3,128] T[1,1,3,128] T[1,1,3,128]']
  ApplyRotaryPosEmb:
    args: "query: Tensor, key: Tensor, cos: Tensor, sin: Tensor, layout: str = 'BSND' -> query_out, key_out"
    launches: fused_layers.rotary_pair
    accepts: {query: floats}
    aicpu: none
    rules: {head_sizes: {older 910b: 64 128}, layouts: {older 910b: BSND TND}}
    examples: ['T[1,3,2,64] T[1,3,1,64] T[1,3,1,64] T[1,3,1,64]']
  SwiGlu: &gated
    args: 'x: Tensor, dim: int = -1'
    launches: fused_layers.gated
    accepts: {x: floats}
    aicpu: none
    examples: ['T[3,4]']
  GeGluV3: {<<: *gated, args: 'x: Tensor, dim: int = -1 -> out, out_gelu'}
  FastGelu: {args: 'x: Tensor', launches: fused_layers.activation, accepts: {x: floats}, aicpu: none}
  ScaledMaskedSoftmax:
    args: 'x: Tensor, mask: Tensor, fixed_triu_mask: bool = False'
    launches: fused_layers.masked_softmax
    kernel: ScaledMaskedSoftmaxV2
    accepts: {x: floats bfloat16, mask: bool}
    aicpu: none
    rules: {takes_aclop: {older 910b: true}, size_multiple: 32, max_size: 4096}
    examples: ['T[1,2,32,32] bool[1,1,32,32]']
  CrossEntropyLoss:
    args: "input: Tensor, target: Tensor, weight: Tensor? = None, reduction: str = 'mean' -> loss, log_prob"
    launches: fused_layers.cross_entropy
    accepts: {input: floats, target: int64, weight: float32}
    aicpu: none
    rules: {max_size: 200000}
    examples: ['T[2,3] int64[2]']
  ApplyAdamW:
    args: 'grad: Tensor, out: Tensor[]? = None, max_grad_norm: Tensor? = None, amsgrad: bool = False -> var, m, v'
    launches: fused_layers.adam_w
    accepts: {grad: floats}
    aicpu: none
    rules: {takes_aclop: {older 910b: true}}
    examples: ['T[2] [T[2],T[2],T[2]]']

  GroupedMatmul: &grouped
    args: >-
      x: Tensor[], weight: Tensor[], bias: Tensor[]? = None, group_list: Tensor? = None, split_item: int = 0,
      group_type: int? = None, output_dtype: dtype? = None
    launches: fused_products.grouped
    kernel: GroupedMatmul
    accepts: {x: {newer: float16 bfloat16, 910b: +int8, 950: +float32}}
    lists: {float32_bias: bfloat16}
    aicpu: none
    rules: &group_limits {max_tensors: 128, max_size: 65535}
    examples: ['[T[2,3]] [T[3,4]]']
  GroupedMatmulV4:
    <<: *grouped
    accepts:
      x: {all: none, 310p: +float16, 910b: +int8 int32 floats, 950: +int8 int32 floats float8}
      group_list: int64
    rules: {<<: *group_limits, needs_group_type: true}
  DynamicQuant:
    args: 'input: Tensor, smooth_scales: Tensor? = None, group_index: Tensor? = None -> y, scale'
    launches: fused_products.dynamic_quant
    accepts: {input: *half}
    aicpu: none
  QuantMatmulV5:
    args: >-
      x1: Tensor, x2: Tensor, scale: Tensor, offset: Tensor? = None, pertoken_scale: Tensor? = None, bias: Tensor? = None,
      output_dtype: dtype = 'int8'
    launches: fused_products.quantised
    kernel: QuantBatchMatmulV3
    accepts:
      x1 x2: {310p newer: int8, 910b: +int32, 950: +int32 float8}
      output_dtype: {all: int8 int32 float16, newer: +bfloat16, 950: +float32}
    aicpu: none
    rules: {max_size: 65535, max_rank: 6}
    examples: ['T[2,8] T[8,4] float32[1]']
  WeightQuantBatchMatmulV2:
    args: >-
      x: Tensor, weight: Tensor, antiquant_scale: Tensor, antiquant_offset: Tensor? = None, quant_scale: Tensor? = None,
      bias: Tensor? = None
    launches: fused_products.weight_quantised
    accepts: {x: *half, weight: {all: int8 int32, 950: +float8 float32 uint8}}
    aicpu: none
    rules: {max_size: 65535}
    examples: ['T[2,8] int8[8,4] T[4]']

  MoeTokenPermute:
    args: 'tokens: Tensor, indices: Tensor, num_out_tokens: int = 0, padded_mode: bool = False -> permuted, sorted_indices'
    launches: experts.permute
    accepts: {tokens: floats, indices: int32 int64}
    lists: &documented {documented: bfloat16}
    aicpu: none
    rules: {max_chosen: 512}
    examples: ['T[2,3] int32[2,2]']
  MoeTokenUnpermute:
    args: 'permuted_tokens: Tensor, sorted_indices: Tensor, probs: Tensor? = None, padded_mode: bool = False'
    launches: experts.unpermute
    accepts: {permuted_tokens probs: floats, sorted_indices: int32}
    lists: *documented
    aicpu: none
    examples: ['T[4,3] int32[4] T[2,2]']
  MoeGatingTopKSoftmax:
    args: 'x: Tensor, finished: Tensor? = None, k: int = 1 -> y, expert_idx, row_idx'
    launches: experts.gate
    accepts: {x: floats, finished: bool}
    aicpu: none
    rules: {max_chosen: 1024}
  MoeInitRouting:
    args: 'x: Tensor, row_idx: Tensor, expert_idx: Tensor, active_num: int -> expanded_x, expanded_row_idx, expanded_expert_idx'
    launches: experts.init_routing
    accepts: {x: floats, row_idx expert_idx: int32}
    aicpu: none
    examples: ['T[2,3] int32[2,2] int32[2,2] 2']
  MoeFinalizeRoutingV2:
    args: >-
      expanded_permuted_rows: Tensor, expanded_src_to_dst_row: Tensor, skip1: Tensor? = None, skip2: Tensor? = None,
      bias: Tensor? = None, scales: Tensor? = None, export_for_source_row: Tensor? = None
    launches: experts.finalize_routing
    accepts: {expanded_permuted_rows: floats, expanded_src_to_dst_row export_for_source_row: int32}
    aicpu: none
    examples: ['T[4,3] int32[4]']

  RmsNormGrad: &gradient
    args: 'inputs: Tensor[], grad: Tensor -> out[]'
    launches: fused_layers.gradients
    accepts: {grad: floats}
    aicpu: none
  RotaryPositionEmbeddingGrad: *gradient
  SwiGluGrad: *gradient
  GeGluV3Backward: *gradient
  FastGeluBackward: *gradient
  ScaledMaskedSoftmaxBackward: *gradient
  CrossEntropyLossGrad: *gradient
  MoeTokenPermuteGrad: *gradient
  MoeTokenUnpermuteGrad: *gradient
