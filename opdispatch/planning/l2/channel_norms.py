"""The norms with a weight for each channel: BatchNorm, its gradient, and GroupNorm.

Here each is a reduction to statistics, then maps over an (outer, channels, inner) block.
"""

import math
from collections.abc import Sequence

from opdispatch.core.errors import MISSING_ARGUMENT, DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.norm_operands import (
    GRAD_BIAS,
    GRAD_INPUT,
    GRAD_WEIGHT,
    cast_output,
    in_float32,
    note_if_empty,
    present,
    require_mask,
    require_own_or_float32,
    require_shape,
    require_size,
)
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.norms import ChannelNormOptions

SAVE_MEAN, SAVE_INVSTD = 1, 2  # positions among BatchNorm's outputs


def _block(p: Planner[ChannelNormOptions], x: Value) -> list[int]:
    """x's shape as (outer, channels, inner)."""
    if x.rank < 2:
        raise refusal(f"input has the shape {list(x.shape)}, but needs a batch and a channel dimension")
    if x.rank == 5:
        p.caveat("5-D input has routes of its own, which may launch other kernels", "core")
    note_if_empty(p, x)
    return [x.shape[0], x.shape[1], math.prod(x.shape[2:])]


def _columns(*tensors: Value) -> list[Value]:
    """Vectors with a value for each channel, shaped to broadcast over a block."""
    return [x.reshape([x.size, 1]) for x in tensors]


def _moments(p: Planner[ChannelNormOptions], x: Value) -> list[Value]:
    """The mean and the biased variance of each channel of a block."""
    moments = [p.new(x.shape[1:2], "float32") for _ in range(2)]
    p.compute("channel_moments", [x], moments)
    return moments


def _inverse_std(p: Planner[ChannelNormOptions], variance: Value, eps: float) -> Value:
    return p.map("inverse_std", [variance, p.constant(eps, "float32")], p.new(variance.shape, "float32"))


def _per_channel(p: Planner[ChannelNormOptions], x: Value | None, default: float, channels: int) -> Value:
    """An optional input as a float32 vector. A Fill makes one that is missing."""
    if x is None:
        return l0.filled(p, [channels], default, "float32")
    return l0.cast(p, l0.contiguous(p, x), "float32").reshape([channels])


def _launch_batch_norm(
    p: Planner[ChannelNormOptions], x: Value, vectors: Sequence[Value], training: bool, outputs: list[Value]
) -> None:
    threshold = p.options.fused_from_channels
    has_many_channels = training and threshold is not None and x.shape[1] >= threshold
    if has_many_channels and x.rank != 4:
        p.caveat("BatchNormV3 runs instead if the chip treats this input as NCHW")
    if p.options.always_fused or (has_many_channels and x.rank == 4):
        p.launch("BatchNormV3", [x, *vectors], outputs, attributes={"training": training})
    elif training:
        sums = [p.new(x.shape[1:2], "float32") for _ in range(2)]
        p.launch("BNTrainingReduce", [x], sums)
        p.launch("BNTrainingUpdate", [x, *sums, *vectors], outputs)
    else:
        p.launch("BNInfer", [x, *vectors], outputs)


def _update_running(
    p: Planner[ChannelNormOptions],
    name: str,
    running: Value,
    old: Value,
    new: Value,
    old_share: float,
    new_share: float,
) -> None:
    """Write a blend of the old and the new statistic back into the caller's tensor."""
    inputs = [old, new, p.constant(old_share, "float32"), p.constant(new_share, "float32")]
    blend = p.map("blend", inputs, p.new(old.shape, "float32"))
    l0.view_copy(p, l0.cast(p, blend, running.dtype).reshape(running.shape), running, name)


def batch_norm(
    p: Planner[ChannelNormOptions],
    x: Value,
    weight: Value | None,
    bias: Value | None,
    running_mean: Value | None,
    running_var: Value | None,
    training: bool,
    momentum: float,
    eps: float,
) -> list[Value | None]:
    block = _block(p, x)
    outer, channels, inner = block
    require_size(channels, "channel", weight=weight, bias=bias, running_mean=running_mean, running_var=running_var)
    x = l0.contiguous(p, x)
    scale = _per_channel(p, weight, 1, channels)
    shift = _per_channel(p, bias, 0, channels)
    old_mean = _per_channel(p, running_mean, 0, channels)
    old_variance = _per_channel(p, running_var, 1, channels)
    out = p.new(x.shape, x.dtype)
    saved_statistics = [p.new([channels], "float32"), p.new([channels], "float32")] if training else []
    _launch_batch_norm(p, x, [scale, shift, old_mean, old_variance], training, [out, *saved_statistics])

    mean, variance = _moments(p, x.reshape(block)) if training else (old_mean, old_variance)
    invstd = _inverse_std(p, variance, eps)
    p.map("normalized", [x.reshape(block), *_columns(mean, invstd, scale, shift)], out.reshape(block))
    if not training:
        return [out, None, None]

    count = outer * inner
    if running_mean and count:
        _update_running(p, "running_mean", running_mean, old_mean, mean, 1 - momentum, momentum)
    if running_var and count:
        unbiasing = count / (count - 1) if count > 1 else math.nan
        _update_running(p, "running_var", running_var, old_variance, variance, 1 - momentum, momentum * unbiasing)
    for name, saved in present(save_mean=p.outs[SAVE_MEAN], save_invstd=p.outs[SAVE_INVSTD]).items():
        p.require(name, saved.dtype)
    dtype = (weight or bias or running_mean or running_var or x).dtype
    return [out, cast_output(p, SAVE_MEAN, mean, dtype), cast_output(p, SAVE_INVSTD, invstd, dtype)]


def _launch_gradients(
    p: Planner[ChannelNormOptions],
    inputs: Sequence[Value],
    training: bool,
    mask: Sequence[bool],
    grads: Sequence[Value],
) -> None:
    """The last input, `spread`, is the saved inverse deviation in training, and else the running variance."""
    grad, x, scale, mean, spread = inputs
    grad_input, grad_weight, grad_bias = grads
    if not p.options.always_fused:
        if not all(mask):
            p.caveat("the chip may leave out a kernel whose gradients output_mask turns off")
        p.launch("BNTrainingUpdateGrad", [grad, x, mean, spread], [grad_weight, grad_bias])
        if training:
            p.launch("BNTrainingReduceGrad", [grad, x, grad_weight, grad_bias, scale, mean, spread], [grad_input])
        else:
            p.launch("BNInferGrad", [grad, scale, spread], [grad_input])
        return
    p.launch("BatchNormGradV3", inputs, grads if training else [grad_input], attributes={"training": training})
    if training:
        return
    all_but_channels = (0, *range(2, grad.rank))
    for position in (GRAD_WEIGHT, GRAD_BIAS):
        if mask[position]:
            p.caveat("outside training, the weight and bias gradients also launch elementwise kernels, not shown")
            p.launch("ReduceSum", [grad], [grads[position]], attributes={"axes": all_but_channels})


def _gradient_operand(p: Planner[ChannelNormOptions], vector: Value | None, default: float, channels: int) -> Value:
    """An optional per-channel input as the gradient kernels take it."""
    if vector is None:
        p.caveat("the chip may launch a Fill for each missing per-channel input")
        return l0.filled(p, [channels], default, "float32", is_launched=False)
    if p.options.always_fused:
        return l0.contiguous(p, vector)
    return _per_channel(p, vector, default, channels)


def batch_norm_backward(
    p: Planner[ChannelNormOptions],
    grad: Value,
    x: Value,
    weight: Value | None,
    running_mean: Value | None,
    running_var: Value | None,
    save_mean: Value | None,
    save_invstd: Value | None,
    training: bool,
    eps: float,
    mask: tuple[bool, ...],
) -> list[Value | None]:
    block = _block(p, x)
    outer, channels, inner = block
    p.require_same_dtype(input=x, grad_out=grad)
    require_shape(x.shape, "that of input", grad_out=grad)
    require_mask(mask)
    running = {"running_mean": running_mean, "running_var": running_var}
    saved = {"save_mean": save_mean, "save_invstd": save_invstd}
    statistics = saved if training else running
    require_size(channels, "channel", weight=weight, **statistics)
    if training and not (save_mean and save_invstd):
        raise DispatchError("in training, the gradients need save_mean and save_invstd", MISSING_ARGUMENT)
    if p.options.always_fused:
        require_own_or_float32(x.dtype, weight=weight, **running, **saved)

    x, grad = l0.contiguous(p, x), l0.contiguous(p, grad)
    given_mean, given_spread = statistics.values()
    vectors = [
        _gradient_operand(p, weight, 1, channels),
        _gradient_operand(p, given_mean, 0, channels),
        _gradient_operand(p, given_spread, 1, channels),
    ]
    grad_input = p.new(x.shape, x.dtype)
    grad_weight = p.new([channels], "float32")
    grad_bias = p.new([channels], "float32")
    _launch_gradients(p, [grad, x, *vectors], training, mask, [grad_input, grad_weight, grad_bias])

    scale, mean, spread = (in_float32(p, each.reshape([channels])) for each in vectors)
    invstd = spread if training else _inverse_std(p, spread, eps)
    grad, x = grad.reshape(block), x.reshape(block)
    p.compute("channel_affine_gradients", [grad, x, mean, invstd], [grad_weight, grad_bias])
    if training:
        share = p.constant(1 / max(outer * inner, 1), "float32")
        columns = _columns(mean, invstd, scale, grad_weight, grad_bias)
        p.map("batch_norm_input_gradient", [grad, x, *columns, share], grad_input.reshape(block))
    else:
        factor = p.map("mul", [invstd, scale], p.new([channels], "float32"))
        p.map("mul", [grad, *_columns(factor)], grad_input.reshape(block))
    affine_dtype = (weight or x).dtype
    return [
        grad_input if mask[GRAD_INPUT] else None,
        cast_output(p, GRAD_WEIGHT, grad_weight, affine_dtype, mask[GRAD_WEIGHT]),
        cast_output(p, GRAD_BIAS, grad_bias, affine_dtype, mask[GRAD_BIAS]),
    ]


def group_norm(
    p: Planner[ChannelNormOptions],
    x: Value,
    gamma: Value | None,
    beta: Value | None,
    n: int,
    c: int,
    hx_w: int,
    group: int,
    eps: float,
) -> list[Value]:
    p.require_same_dtype(self=x, **present(gamma=gamma, beta=beta))
    if min(n, c, hx_w) < 0 or n * c * hx_w != x.size:
        raise refusal(
            f"n, c and hx_w are {n}, {c} and {hx_w}, which do not describe the shape of self, {list(x.shape)}"
        )
    if group < 1 or c % group:
        raise refusal(f"group is {group}, but must be a positive divisor of c, {c}")
    require_size(c, "channel", gamma=gamma, beta=beta)
    note_if_empty(p, x)
    dtype = x.dtype
    x = l0.contiguous(p, x)
    gamma = l0.contiguous(p, gamma) if gamma else l0.filled_like(p, p.new([c], dtype), 1)
    beta = l0.contiguous(p, beta) if beta else l0.filled_like(p, p.new([c], dtype), 0)
    if dtype in p.options.in_float32:
        x, gamma, beta = (l0.cast(p, each, "float32") for each in (x, gamma, beta))
    out = p.new(x.shape, x.dtype)
    mean = p.new([n, group], x.dtype)
    spread = p.new([n, group], x.dtype)  # the variance from GroupNorm, and rstd itself from GroupNormSilu
    kernel = "GroupNorm" if p.options.is_split else "GroupNormSilu"
    p.launch(kernel, [x, gamma, beta], [out, mean, spread], attributes={"groups": group})

    group_channels = c // group
    centre, variance = _moments(p, x.reshape([1, n * group, group_channels * hx_w]))
    invstd = _inverse_std(p, variance, eps)
    block = [n, group, group_channels, hx_w]
    statistics = [each.reshape([n, group, 1, 1]) for each in (centre, invstd)]
    affine = [each.reshape([group, group_channels, 1]) for each in (gamma, beta)]
    p.map("normalized", [x.reshape(block), *statistics, *affine], out.reshape(block))
    p.assign(mean, centre.reshape(mean.shape))
    p.assign(spread, (variance if p.options.is_split else invstd).reshape(spread.shape))
    if p.options.is_split:
        spread = l0.pointwise(p, "Add", "add", [spread, p.constant(eps, x.dtype)])
        spread = l0.pointwise(p, "Rsqrt", "reciprocal_root", [spread])
    return [l0.cast(p, each, dtype) for each in (out, mean, spread)]
