"""The norms over a tensor's last dimensions: LayerNorm, its gradient, and RmsNorm."""

import math

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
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


def _rows(p: Planner, x: Value, shape: Shape, source: str) -> tuple[list[int], Shape]:
    """x's shape as rows of the normalized dimensions, and the shape of a statistic of each row."""
    leading = x.shape[: max(x.rank - len(shape), 0)]
    if leading + shape != x.shape:
        raise refusal(f"{source} is {list(shape)}, but the input's shape, {list(x.shape)}, does not end in it")
    note_if_empty(p, x)
    return [math.prod(leading), math.prod(shape)], leading + (1,) * len(shape)


def _layer_rows(
    p: Planner, x: Value, shape: Shape, weight: Value | None, bias: Value | None
) -> tuple[list[int], Shape]:
    if not shape:
        raise refusal("normalized_shape is empty, but needs at least one size")
    rows = _rows(p, x, shape, "normalized_shape")
    require_shape(shape, "normalized_shape", weight=weight, bias=bias)
    return rows


def layer_norm(
    p: Planner, x: Value, shape: Shape, weight: Value | None, bias: Value | None, eps: float
) -> list[Value | None]:
    block, statistic_shape = _layer_rows(p, x, shape, weight, bias)
    require_own_or_float32(x.dtype, weight=weight, bias=bias)
    if weight and bias:
        p.require_same_dtype(weight=weight, bias=bias)
    x, weight, bias = l0.contiguous(p, x), weight and l0.contiguous(p, weight), bias and l0.contiguous(p, bias)
    fills, dtype = bool(p.rule("needs_affine")), (weight or bias or x).dtype
    affine = [
        weight or l0.filled(p, shape, 1, dtype, is_launched=fills),
        bias or l0.filled(p, shape, 0, dtype, is_launched=fills),
    ]
    out, mean, rstd = p.new(x.shape, x.dtype), p.new(statistic_shape, "float32"), p.new(statistic_shape, "float32")
    p.launch(
        p.rule("kernel"), [x, *(affine if fills else present(weight=weight, bias=bias).values())], [out, mean, rstd]
    )
    if other := p.rule("some_sizes_take"):
        p.caveat(f"a few normalized sizes launch {other} in place of {p.rule('kernel')}")
    inputs = [x.reshape(block), *(each.reshape(block[1:]) for each in affine)]
    outputs = [out.reshape(block), mean.reshape([block[0], 1]), rstd.reshape([block[0], 1])]
    p.compute("layer_norm", inputs, outputs, eps=eps)
    return [cast_output(p, at, result, result.dtype) for at, result in enumerate((out, mean, rstd))]


def layer_norm_backward(
    p: Planner,
    grad: Value,
    x: Value,
    shape: Shape,
    mean: Value,
    rstd: Value,
    weight: Value | None,
    bias: Value | None,
    mask: tuple[bool, ...],
) -> list[Value | None]:
    block, _ = _layer_rows(p, x, shape, weight, bias)
    p.require_same_dtype(input=x, grad_out=grad)
    require_own_or_float32(x.dtype, weight=weight)
    require_shape(x.shape, "that of input", grad_out=grad)
    require_size(block[0], "normalized row", mean=mean, rstd=rstd)
    require_mask(mask)
    grad, x, mean, rstd = (l0.contiguous(p, each) for each in (grad, x, mean, rstd))
    weight = l0.contiguous(p, weight) if weight else l0.filled(p, shape, 1, x.dtype)
    grads = [p.new(x.shape, x.dtype), p.new(shape, weight.dtype), p.new(shape, weight.dtype)]
    if p.rule("is_split"):
        partial = p.new(x.shape, "float32")  # what the first kernel hands to the second
        p.launch("LayerNormXBackpropV3", [grad, x, rstd, mean, weight], [grads[0], partial])
        if any(mask[1:]):
            p.launch("LayerNormBetaGammaBackpropV2", [grad, partial], grads[1:])
    else:
        rstd, mean = l0.cast(p, rstd, "float32"), l0.cast(p, mean, "float32")
        p.launch("LayerNormGradV3", [grad, x, rstd, mean, weight], grads)
    inputs = [grad.reshape(block), x.reshape(block), *(in_float32(p, y).reshape([block[0], 1]) for y in (mean, rstd))]
    p.compute("layer_norm_input_gradient", [*inputs, weight.reshape(block[1:])], [grads[0].reshape(block)])
    p.compute("layer_norm_affine_gradients", inputs, [each.reshape(block[1:]) for each in grads[1:]])
    return [cast_output(p, at, grads[at], like.dtype, mask[at]) for at, like in enumerate((x, weight, bias or weight))]


def rms_norm(p: Planner, x: Value, gamma: Value, epsilon: float) -> list[Value]:
    block, statistic_shape = _rows(p, x, gamma.shape, "the shape of gamma")
    if gamma.dtype != "float32" or x.dtype not in p.listed("float32_gamma"):
        p.require_same_dtype(x=x, gamma=gamma)
    x, gamma = l0.contiguous(p, x), l0.contiguous(p, gamma)
    out, rstd = p.new(x.shape, x.dtype), p.new(statistic_shape, "float32")
    p.launch("RmsNorm", [x, gamma], [out, rstd])
    outputs = [out.reshape(block), rstd.reshape([block[0], 1])]
    p.compute("rms_norm", [x.reshape(block), gamma.reshape(block[1:])], outputs, eps=epsilon)
    return [out, rstd]
