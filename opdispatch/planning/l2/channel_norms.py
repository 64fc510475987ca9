"""The norms with a weight for each channel: BatchNorm, its gradient, and GroupNorm.

Here each is a reduction to statistics, then maps over an (outer, channels, inner) block.
"""

import math
from collections.abc import Sequence

from opdispatch.core.errors import MISSING_ARGUMENT, DispatchError, refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.norm_operands import (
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

SHORT_RUN = 32  # a channel in shorter runs than this is gathered before it is reduced


def _block(p: Planner, x: Value) -> list[int]:
    if x.rank < 2:
        raise refusal(f"input has the shape {list(x.shape)}, but needs a batch and a channel dimension")
    if x.rank == 5:
        p.caveat("5-D input has routes of its own, which may launch other kernels")
    note_if_empty(p, x)
    return [x.shape[0], x.shape[1], math.prod(x.shape[2:])]


def _in_runs(p: Planner, x: Value) -> Value:
    """A block with the same channels, in runs that are long enough for vectors."""
    outer, channels, inner = x.shape
    if outer == 1 or inner >= SHORT_RUN:
        return x
    gathered = p.assign(p.new([channels, outer, inner], x.dtype), x.permute([1, 0, 2]))
    return gathered.reshape([1, channels, outer * inner])


def _columns(*tensors: Value) -> list[Value]:
    return [x.reshape([x.size, 1]) for x in tensors]


def _moments(p: Planner, x: Value) -> list[Value]:
    """The mean and the biased variance of each channel of a block."""
    moments = [p.new(x.shape[1:2], "float32") for _ in range(2)]
    p.compute("channel_moments", [_in_runs(p, x)], moments)
    return moments


def _inverse_std(p: Planner, variance: Value, eps: float) -> Value:
    return p.map("inverse_std", [variance, p.constant(eps, "float32")], p.new(variance.shape, "float32"))


def _per_channel(p: Planner, x: Value | None, default: float, channels: int) -> Value:
    if x is None:
        return l0.filled(p, [channels], default, "float32")
    return l0.cast(p, l0.contiguous(p, x), "float32").reshape([channels])


def _launch_batch_norm(p: Planner, x: Value, vectors: Sequence[Value], training: bool, outputs: list[Value]) -> None:
    threshold = p.rule("fused_from_channels")
    is_wide = training and threshold is not None and x.shape[1] >= threshold
    if is_wide and x.rank != 4:
        p.caveat("BatchNormV3 runs instead if the chip treats this input as NCHW")
    if p.rule("always_fused") or (is_wide and x.rank == 4):
        p.launch("BatchNormV3", [x, *vectors], outputs)
    elif training:
        sums = [p.new(x.shape[1:2], "float32") for _ in range(2)]
        p.launch("BNTrainingReduce", [x], sums)
        p.launch("BNTrainingUpdate", [x, *sums, *vectors], outputs)
    else:
        p.launch("BNInfer", [x, *vectors], outputs)


def _update(p: Planner, name: str, running: Value, old: Value, new: Value, shares: tuple[float, float]) -> None:
    """Write a blend of the old and the new statistic back into the caller's tensor."""
    inputs = [old, new, *(p.constant(share, "float32") for share in shares)]
    blend = p.map("blend", inputs, p.new(old.shape, "float32"))
    l0.view_copy(p, l0.cast(p, blend, running.dtype).reshape(running.shape), running, name)


def batch_norm(
    p: Planner,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    running_mean: Value | None,
    running_var: Value | None,
    training: bool,
    momentum: float,
    eps: float,
) -> list[Value | None]:
    outer, channels, inner = block = _block(p, x)
    given = {"weight": weight, "bias": bias, "running_mean": running_mean, "running_var": running_var}
    require_size(channels, "channel", **given)
    x = l0.contiguous(p, x)
    vectors = [_per_channel(p, each, value, channels) for each, value in zip(given.values(), (1, 0, 0, 1), strict=True)]
    out = p.new(x.shape, x.dtype)
    _launch_batch_norm(p, x, vectors, training, [out, *(p.new([channels], "float32") for _ in range(2 * training))])
    scale, shift, old_mean, old_variance = vectors
    mean, variance = _moments(p, x.reshape(block)) if training else (old_mean, old_variance)
    invstd = _inverse_std(p, variance, eps)
    p.map("normalized", [x.reshape(block), *_columns(mean, invstd, scale, shift)], out.reshape(block))
    if not training:
        return [out, None, None]

    count = outer * inner
    if running_mean and count:
        _update(p, "running_mean", running_mean, old_mean, mean, (1 - momentum, momentum))
    if running_var and count:
        unbiasing = count / (count - 1) if count > 1 else math.nan
        _update(p, "running_var", running_var, old_variance, variance, (1 - momentum, momentum * unbiasing))
    for name, saved in present(save_mean=p.outs[1], save_invstd=p.outs[2]).items():
        p.require(name, saved.dtype)
    dtype = (weight or bias or running_mean or running_var or x).dtype
    return [out, cast_output(p, 1, mean, dtype), cast_output(p, 2, invstd, dtype)]


def _launch_gradients(
    p: Planner, inputs: Sequence[Value], training: bool, mask: Sequence[bool], grads: Sequence[Value]
) -> None:
    grad, x, scale, mean, spread = inputs
    if p.rule("always_fused"):
        p.launch("BatchNormGradV3", inputs, grads if training else grads[:1])
        if not training and any(mask[1:]):
            p.caveat("outside training, the weight and bias gradients also launch elementwise kernels, not shown")
            for total, is_wanted in zip(grads[1:], mask[1:], strict=True):
                p.launch("ReduceSum", [grad], [total] * is_wanted)
        return
    if not all(mask):
        p.caveat("the chip may leave out a kernel whose gradients output_mask turns off")
    p.launch("BNTrainingUpdateGrad", [grad, x, mean, spread], grads[1:])
    if training:
        p.launch("BNTrainingReduceGrad", [grad, x, *grads[1:], scale, mean, spread], grads[:1])
    else:
        p.launch("BNInferGrad", [grad, scale, spread], grads[:1])


def batch_norm_backward(
    p: Planner,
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
    outer, channels, inner = block = _block(p, x)
    p.require_same_dtype(input=x, grad_out=grad)
    require_shape(x.shape, "that of input", grad_out=grad)
    require_mask(mask)
    running = {"running_mean": running_mean, "running_var": running_var}
    saved = {"save_mean": save_mean, "save_invstd": save_invstd}
    used = {"weight": weight} | (saved if training else running)
    require_size(channels, "channel", **used)
    if training and not (save_mean and save_invstd):
        raise DispatchError("in training, the gradients need save_mean and save_invstd", MISSING_ARGUMENT)
    if p.rule("always_fused"):
        require_own_or_float32(x.dtype, weight=weight, **running, **saved)

    def prepared(each: Value | None, default: float) -> Value:
        if each is None:
            p.caveat("the chip may launch a Fill for each missing per-channel input")
            return l0.filled(p, [channels], default, "float32", is_launched=False)
        return l0.contiguous(p, each) if p.rule("always_fused") else _per_channel(p, each, default, channels)

    x, grad = l0.contiguous(p, x), l0.contiguous(p, grad)
    vectors = [prepared(each, default) for each, default in zip(used.values(), (1, 0, 1), strict=True)]
    grads = [p.new(x.shape, x.dtype), p.new([channels], "float32"), p.new([channels], "float32")]
    _launch_gradients(p, [grad, x, *vectors], training, mask, grads)

    scale, mean, spread = (in_float32(p, each.reshape([channels])) for each in vectors)
    invstd = spread if training else _inverse_std(p, spread, eps)
    grad, x, grad_input = grad.reshape(block), x.reshape(block), grads[0].reshape(block)
    p.compute("channel_affine_gradients", [_in_runs(p, grad), _in_runs(p, x), mean, invstd], grads[1:])
    if training:
        share = p.constant(1 / max(outer * inner, 1), "float32")
        p.map("batch_norm_input_gradient", [grad, x, *_columns(mean, invstd, scale, *grads[1:]), share], grad_input)
    else:
        factor = p.map("mul", [invstd, scale], p.new([channels], "float32"))
        p.map("mul", [grad, *_columns(factor)], grad_input)
    affine = [cast_output(p, at, grads[at], (weight or x).dtype, mask[at]) for at in (1, 2)]
    return [grads[0] if mask[0] else None, *affine]


def group_norm(
    p: Planner, x: Value, gamma: Value | None, beta: Value | None, n: int, c: int, hx_w: int, group: int, eps: float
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
    dtype, x = x.dtype, l0.contiguous(p, x)
    gamma = l0.contiguous(p, gamma) if gamma else l0.filled_like(p, p.new([c], dtype), 1)
    beta = l0.contiguous(p, beta) if beta else l0.filled_like(p, p.new([c], dtype), 0)
    if dtype in p.listed("in_float32"):
        x, gamma, beta = (l0.cast(p, each, "float32") for each in (x, gamma, beta))
    out, mean, spread = p.new(x.shape, x.dtype), p.new([n, group], x.dtype), p.new([n, group], x.dtype)
    p.launch("GroupNorm" if p.rule("is_split") else "GroupNormSilu", [x, gamma, beta], [out, mean, spread])

    width = c // group
    centre, variance = _moments(p, x.reshape([1, n * group, width * hx_w]))
    invstd, block = _inverse_std(p, variance, eps), [n, group, width, hx_w]
    statistics = [each.reshape([n, group, 1, 1]) for each in (centre, invstd)]
    affine = [each.reshape([group, width, 1]) for each in (gamma, beta)]
    p.map("normalized", [x.reshape(block), *statistics, *affine], out.reshape(block))
    p.assign(mean, centre.reshape(mean.shape))
    p.assign(spread, (variance if p.rule("is_split") else invstd).reshape(spread.shape))
    if p.rule("is_split"):
        spread = l0.pointwise(p, "Add", "add", [spread, p.constant(eps, x.dtype)])
        spread = l0.pointwise(p, "Rsqrt", "reciprocal_root", [spread])
    return [l0.cast(p, each, dtype) for each in (out, mean, spread)]
