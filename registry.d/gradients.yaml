# The backward ops of activations, losses and norms, with launches and no kernel of ours.
# `accepts` and `aicpu` are as in long_tail.yaml.
ops:
  HardsigmoidBackward: {args: &from_input 'grad_output: Tensor, self: Tensor', launches: elementwise.promoted,
    accepts: {grad_output: floats}, kernel: HardSigmoidGrad, aicpu: none, deferred: grad_output}
  HardswishBackward: {args: *from_input, launches: elementwise.promoted, accepts: {grad_output: floats},
    kernel: HardSwishGrad, aicpu: none, deferred: grad_output}
  MishBackward: {args: *from_input, launches: elementwise.promoted, accepts: {grad_output: floats}, kernel: MishGrad,
    aicpu: none, deferred: grad_output}
  HardswishBackwardV2: {args: *from_input, launches: elementwise.promoted, accepts: {grad_output: floats},
    kernel: HardSwishGradV2, aicpu: none, deferred: grad_output}
  HardshrinkBackward: {args: &shrink 'grad_output: Tensor, self: Tensor, lambd: Scalar = 0.5',
    launches: elementwise.promoted, accepts: {grad_output: floats}, kernel: HardShrinkGrad, aicpu: none,
    deferred: grad_output}
  SoftshrinkBackward: {args: *shrink, launches: elementwise.promoted,
    accepts: {grad_output: {all: floats, 310b: +bfloat16}}, kernel: SoftShrinkGrad, aicpu: none, deferred: grad_output}
  HardtanhBackward: {args: 'grad_output: Tensor, self: Tensor, min_val: Scalar = -1, max_val: Scalar = 1',
    launches: elementwise.promoted, accepts: {grad_output: floats}, kernel: HardtanhGrad, aicpu: none,
    deferred: grad_output}
  EluBackward: {args: 'grad_output: Tensor, alpha: Scalar, scale: Scalar, input_scale: Scalar, is_result: bool,
    self_or_result: Tensor', launches: elementwise.promoted, accepts: {grad_output: floats}, kernel: EluGradV2,
    aicpu: none, deferred: grad_output}
  LeakyReluBackward: {args: 'grad_output: Tensor, self: Tensor, negative_slope: Scalar = 0.01,
    self_is_result: bool = False', launches: elementwise.promoted, accepts: {grad_output: floats float64},
    kernel: LeakyReluGrad, aicpu: float64, deferred: grad_output}
  SoftplusBackward: {args: 'grad_output: Tensor, self: Tensor, beta: Scalar = 1, threshold: Scalar = 20',
    launches: elementwise.promoted, accepts: {grad_output: floats float64}, kernel: SoftplusV2Grad, aicpu: none,
    deferred: grad_output}
  LogitGrad: {args: 'grad_output: Tensor, x: Tensor, eps: Scalar? = None', launches: elementwise.promoted,
    accepts: {x: {newer: floats}}, aicpu: none, deferred: x}
  LogSigmoidBackward: {args: 'grad_output: Tensor, self: Tensor, buffer: Tensor? = None', launches: gradients.of_input,
    accepts: {grad_output: floats}, kernel: LogSigmoidGrad, aicpu: none}
  GluBackward: {args: 'grad_out: Tensor, self: Tensor, dim: int = -1', launches: gradients.of_input,
    accepts: {grad_out: floats float64}, aicpu: float64, kernel: unknown}
  PreluBackward: {args: 'grad_output: Tensor, self: Tensor, weight: Tensor -> grad_input, grad_weight',
    launches: gradients.of_each, accepts: {grad_output: floats}, kernel: PReluGradUpdate, aicpu: none}
  ConvTbcBackward: {args: 'self: Tensor, input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0
    -> grad_input, grad_weight, grad_bias', launches: gradients.of_each,
    accepts: {self: {all: floats, 310b: +bfloat16}}, aicpu: none, kernel: unknown}
  MseLossBackward: {args: &loss 'grad_output: Tensor, self: Tensor, target: Tensor, reduction: none|mean|sum = 1',
    launches: elementwise.promoted, accepts: {grad_output: floats}, kernel: MseLossGrad, aicpu: none,
    deferred: grad_output}
  SoftMarginLossBackward: {args: *loss, launches: elementwise.promoted, accepts: {grad_output: floats},
    kernel: SoftMarginLossGrad, aicpu: none, deferred: grad_output}
  SmoothL1LossBackward: {args: 'grad_out: Tensor, self: Tensor, target: Tensor, reduction: none|mean|sum = 1,
    beta: Scalar = 1.0', launches: elementwise.promoted, accepts: {grad_out: floats}, kernel: SmoothL1LossGradV2,
    aicpu: none, deferred: grad_out}
  BinaryCrossEntropyBackward: {args: 'grad_output: Tensor, self: Tensor, target: Tensor, weight: Tensor? = None,
    reduction: none|mean|sum = 1', launches: gradients.of_input, accepts: {grad_output: floats},
    kernel: BinaryCrossEntropyGrad, aicpu: none}
  NLLLoss2dBackward: {args: 'grad_output: Tensor, self: Tensor, target: Tensor, weight: Tensor,
    reduction: none|mean|sum = 1, ignore_index: int = -100, total_weight: Tensor', launches: gradients.of_input,
    accepts: {grad_output: floats}, kernel: NLLLossGrad, aicpu: none}
  UnfoldGrad: {args: 'grad_out: Tensor, input_sizes: int[], dim: int, size: int, step: int', launches: gradients.unfold,
    accepts: {grad_out: floats bfloat16}}
  GroupNormBackward: {args: 'grad_out: Tensor, input: Tensor, mean: Tensor, rstd: Tensor, gamma: Tensor? = None, n: int,
    c: int, hxw: int, group: int, output_mask: bool[] = [True, True, True] -> grad_input, grad_gamma, grad_beta',
    launches: gradients.group_norm, accepts: {grad_out: floats}, kernel: GroupNormGrad, aicpu: none}
  BatchNormElemtBackward: {args: 'grad_out: Tensor, input: Tensor, mean: Tensor, invstd: Tensor, weight: Tensor? = None,
    sum_dy: Tensor, sum_dy_xmu: Tensor, counter: Tensor', launches: gradients.of_input, accepts: {grad_out: floats},
    kernel: SyncBatchNormBackwardElemt, aicpu: none}
  BatchNormReduceBackward: {args: 'grad_out: Tensor, input: Tensor, mean: Tensor, invstd: Tensor,
    weight: Tensor? = None, input_g: bool, weight_g: bool, bias_g: bool
    -> sum_dy, sum_dy_xmu, grad_weight, grad_bias',
    launches: gradients.batch_norm_sums, accepts: {grad_out: floats}, kernel: SyncBatchNormBackwardReduce, aicpu: none}
