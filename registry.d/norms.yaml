# Softmax, the norms and the NLL loss. An output that the chip does not write comes back as None.
# docs/options.md explains the rules and lists.
ops:
  Softmax:
    args: 'self: Tensor, dim: int'
    family: softmax.softmax
    accepts: &softmax {self out: floats float64}
    examples: ['T[2,3] 1', 'T[2,3] 0']
  LogSoftmax:
    args: 'self: Tensor, dim: int'
    family: softmax.log_softmax
    accepts: *softmax
    examples: ['T[2,3] 1', 'T[2,3] 0']
    undocumented_on: 310b
  SoftmaxBackward:
    family: softmax.softmax_backward
    <<: &softmax_backward
      args: 'grad_output: Tensor, output: Tensor, dim: int'
      accepts: {grad_output output: floats}
      examples: ['T[2,3] T[2,3] 1', 'T[2,3] T[2,3] 0']
      undocumented_on: 310b
  LogSoftmaxBackward:
    family: softmax.log_softmax_backward
    <<: *softmax_backward

  LayerNorm:
    args: &layer_norm >-
      input: Tensor, normalized_shape: int[], weight_optional: Tensor? = None, bias_optional: Tensor? = None,
      eps: number = 1e-5 -> out, mean_out_optional, rstd_out_optional
    family: norms.layer_norm
    accepts: {input weight_optional bias_optional out mean_out_optional rstd_out_optional: floats}
    rules:
      kernel: {all: LayerNormV3, 950: LayerNormV4}
      needs_affine: {older 910b: true}
      some_sizes_take: {310p 910b: LayerNormV4}
    examples: ['T[2,3] [3] T[3] T[3]']
    undocumented_on: 310p
  FastLayerNorm:
    args: *layer_norm
    launches: norms.fast_layer_norm
    kernel: LayerNormV4
    accepts: {input: floats bfloat16}
    aicpu: none
    examples: ['T[2,3] [3] T[3] T[3]']
  LayerNormBackward:
    args: >-
      grad_out: Tensor, input: Tensor, normalized_shape: int[], mean: Tensor, rstd: Tensor,
      weight_optional: Tensor? = None, bias_optional: Tensor? = None, output_mask: bool[] = (True, True, True)
      -> grad_input_out, grad_weight_out, grad_bias_out
    family: norms.layer_norm_backward
    accepts:
      grad_out input mean rstd weight_optional bias_optional grad_input_out grad_weight_out grad_bias_out: floats bfloat16
    rules: {is_split: {older: true}}
    examples: ['T[2,3] T[2,3] [3] float32[2,1] float32[2,1] T[3] T[3]']
    undocumented_on: 310b
  RmsNorm:
    args: 'x: Tensor, gamma: Tensor, epsilon: number = 1e-6 -> y_out, rstd_out'
    family: norms.rms_norm
    accepts: {x gamma y_out: {910 310p newer: floats}, rstd_out: {910 310p newer: float32}}
    lists: {float32_gamma: {newer: floats}}
    examples: ['T[2,3] T[3]']
    undocumented_on: 910 310b
  GroupNorm:
    args: >-
      self: Tensor, gamma: Tensor? = None, beta: Tensor? = None, n: int, c: int, hx_w: int, group: int,
      eps: number = 1e-5 -> out, mean_out, rstd_out
    family: channel_norms.group_norm
    accepts: {self gamma beta out mean_out rstd_out: floats}
    lists: {in_float32: {910: float16}}
    rules: {is_split: {910 310b: true}}
    examples: ['T[2,4,3] T[4] T[4] 2 4 3 2']
    undocumented_on: 310b
  BatchNorm:
    args: >-
      input: Tensor, weight: Tensor? = None, bias: Tensor? = None, running_mean: Tensor? = None,
      running_var: Tensor? = None, training: bool = False, momentum: number = 0.1, eps: number = 1e-5
      -> output, save_mean, save_invstd
    family: channel_norms.batch_norm
    accepts: {input weight bias running_mean running_var output save_mean save_invstd: {910 310p newer: floats}}
    deferred: save_mean save_invstd
    rules: {always_fused: {950: true}, fused_from_channels: {910b: 64}}
    examples: ['T[2,3,4,5] T[3] T[3] T[3] T[3] true', 'T[2,3,4,5] T[3] T[3] T[3] T[3] false']
    undocumented_on: 310b
  BatchNormBackward:
    args: >-
      grad_out: Tensor, input: Tensor, weight: Tensor? = None, running_mean: Tensor? = None,
      running_var: Tensor? = None, save_mean: Tensor? = None, save_invstd: Tensor? = None, training: bool = False,
      eps: number = 1e-5, output_mask: bool[] = (True, True, True) -> grad_input, grad_weight, grad_bias
    family: channel_norms.batch_norm_backward
    accepts:
      grad_out input weight running_mean running_var save_mean save_invstd grad_input grad_weight grad_bias: floats
    rules: {always_fused: {950: true}}
    examples: ['T[2,3,4,5] T[2,3,4,5] T[3] T[3] T[3] T[3] T[3] true']
    undocumented_on: 310p 310b

  NLLLoss:
    args: >-
      self: Tensor, target: Tensor, weight: Tensor, reduction: none|mean|sum = 1, ignore_index: int = -100
      -> out, total_weight_out
    family: losses.nll_loss
    accepts: {self weight: floats, target: int32 int64 uint8}
    lists: {in_float32: {older 910b: float16}, target_in_int32: {older 910b: uint8}}
    examples: ['T[2,3] int64[2] T[3]']
    undocumented_on: 310b
  NLLLossBackward:
    args: >-
      grad_output: Tensor, self: Tensor, target: Tensor, weight: Tensor, reduction: none|mean|sum = 1,
      ignore_index: int = -100, total_weight: Tensor
    family: losses.nll_loss_backward
    accepts: {grad_output self weight total_weight: floats, target: int32 int64 uint8}
    lists: {in_float32: {older 910b: float16}, target_in_int32: {older 910b: int64 uint8}}
    rules: {kernel: {all: NLLLossGrad, 310p: NLLLossGrad310p}}
    examples: ['T[] T[2,3] int64[2] T[3] 1 -100 T[]']
    undocumented_on: 310p 310b
