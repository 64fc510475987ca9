# How torch_npu 26.0.0 differs from 26.1.0. Model-extracted from the release's tag, for torch 2.7.1.
aten:
  rules:
    attention_expands_masks: false
    keeps_strides: false
    rounding_copies_integers: false
  lists:
    kept_whole: -nanmean.out
    unknown: -_fused_sdp_choice
    # The v2 forms came with a later torch, and are inferred from the first ones.
    unserved: +_scaled_grouped_mm _scaled_grouped_mm_v2 _scaled_mm _scaled_mm_v2
    refuses_first_scalar: +gt.Tensor le.Tensor lt.Tensor
    uploads: {950: -eq.* -ne.* -lt.* -le.* -gt.* -ge.*}
  ops:
    # trunc_ calls InplaceTrunc, on which there are no facts, so Trunc still stands for it.
    InplaceCeil: ceil_
    InplaceRound: round_
    # These have no form for a host scalar.
    GtTensor: gt.Tensor_out
    InplaceLtTensor: lt_.Tensor
    InplaceRemainderTensorTensor: remainder_.Tensor
    LeTensor: le.Tensor_out
    LtTensor: lt.Tensor_out
    NeTensor: ne.Tensor_out
    RemainderTensorTensor: remainder.Tensor remainder.Tensor_out
    none: _log_softmax.out _scaled_grouped_mm _scaled_grouped_mm_v2 _scaled_mm _scaled_mm_v2 nanmean.out
