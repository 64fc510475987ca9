# Fused attention, and dropout's masks. These have launches only.
# docs/options.md explains the rules and lists.
ops:
  FlashAttentionScore: &score
    args: >-
      query: Tensor, key: Tensor, value: Tensor, head_num: int, input_layout: str = 'BNSD', pse: Tensor? = None,
      drop_mask: Tensor? = None, atten_mask: Tensor? = None, keep_prob: number = 1.0, sparse_mode: int = 0
      -> softmax_max, softmax_sum, attention_out
    launches: attention.score
    kernel: FlashAttentionScore
    accepts: {query: {newer: floats}, atten_mask: bool uint8, drop_mask: uint8}
    aicpu: none
    rules: &limits {max_head_size: 768, documented_heads: 256, causal_mask_size: 2048, statistics_width: 8}
    examples: ['T[1,2,3,16] T[1,2,5,16] T[1,2,5,16] 2']
  FlashAttentionVarLenScore: *score
  FlashAttentionScoreV4:
    <<: *score
    accepts: &with_float8 {query: {newer: floats, 950: +float8}, atten_mask: bool uint8, drop_mask: uint8}
  FlashAttentionScoreGrad: &score_grad
    args: >-
      query: Tensor, key: Tensor, value: Tensor, dy: Tensor, softmax_max: Tensor, softmax_sum: Tensor,
      attention_in: Tensor, head_num: int, input_layout: str = 'BNSD', pse: Tensor? = None,
      drop_mask: Tensor? = None, atten_mask: Tensor? = None, keep_prob: number = 1.0, sparse_mode: int = 0
      -> dq, dk, dv
    launches: attention.score_grad
    kernel: FlashAttentionScoreGrad
    accepts: {query: {newer: floats}, atten_mask: bool uint8, drop_mask: uint8}
    aicpu: none
    rules: *limits
    examples: ['T[1,2,3,16] T[1,2,5,16] T[1,2,5,16] T[1,2,3,16] float32[1,2,3,8] float32[1,2,3,8] T[1,2,3,16] 2']
  FlashAttentionUnpaddingScoreGrad: *score_grad
  FlashAttentionScoreGradV4:
    <<: *score_grad
    accepts: *with_float8

  DropoutGenMaskV2:
    args: 'shape: int[], prob: number = 0.5'
    launches: dropout.gen_mask
    kernel: DSAGenBitMask
    accepts: {out: uint8}
    aicpu: {all: none, older: uint8}
    rules: {mask_bits_multiple: 128, mask_kernel: {older: StatelessDropOutGenMask}}
    examples: ['[2,3]']
  DropoutV3:
    args: 'input: Tensor, p: number = 0.5 -> out, mask_out'
    launches: dropout.fused
    kernel: DropOutV3
    accepts: {input: floats}
    aicpu: none
    rules: {mask_bits_multiple: 128}
