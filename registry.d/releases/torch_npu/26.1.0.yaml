# How torch_npu 26.1.0 differs from aten.yaml. Model-extracted from the release's tag, for torch 2.7.1.
# The overloads for named tensors are left out of every release: PyTorch turns them into the plain ones.
aten:
  rules:
    attention_float32_head_multiple: 1
    can_forbid_fallback: false
  dtypes:
    masked_fill_dtypes: none
  lists:
    aclop: +gru.input
  ops:
    HardswishBackward: hardswish_backward  # builds for torch 2.8 and later call its V2
    none: _fused_sgd_ _fused_sgd_.tensor_lr bitwise_left_shift.Tensor_out bitwise_right_shift.Tensor_out
      repeat_interleave.Tensor scatter_reduce.two scatter_reduce.two_out scatter_reduce_.two
