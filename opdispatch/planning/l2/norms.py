"""The norms over a tensor's last dimensions: LayerNorm, its gradient, and RmsNorm."""

import math
from typing import NamedTuple

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0, listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.norm_operands import (
    GRAD_BIAS,
    GRAD_INPUT,
    GRAD_WEIGHT,
    cast_output,
    in_float32,
    note_if_empty,
    require_mask,
    require_own_or_float32,
    require_shape,
    require_size,
)
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.norms import RowNormOptions


class _Rows(NamedTuple):
    """A tensor seen as a matrix, each of whose rows is normalized."""

    number: int
    length: int
    statistic_shape: Shape  # of a tensor with one value for each row
    axis: int  # the first normalized dimension

    def matrix(self, x: Value) -> Value:
        return x.reshape([self.number, self.length])

    def column(self, statistic: Value) -> Value:
        return statistic.reshape([self.number, 1])

    def row(self, weight: Value) -> Value:
        return weight.reshape([self.length])


def _rows(p: Planner[RowNormOptions], x: Value, shape: Shape, source: str) -> _Rows:
    """`shape` is that of the normalized dimensions, and `source` tells the user where it comes from."""
    leading = x.shape[: max(x.rank - len(shape), 0)]
    if leading + shape != x.shape:
        raise refusal(f"{source} is {list(shape)}, but the input's shape, {list(x.shape)}, does not end in it")
    note_if_empty(p, x)
    return _Rows(math.prod(leading), math.prod(shape), leading + (1,) * len(shape), axis=len(leading))


def _layer_rows(p: Planner[RowNormOptions], x: Value, shape: Shape, weight: Value | None, bias: Value | None) -> _Rows:
    if not shape:
        raise refusal("normalized_shape is empty, but needs at least one size")
    rows = _rows(p, x, shape, "normalized_shape")
    require_shape(shape, "normalized_shape", weight=weight, bias=bias)
    return rows


def layer_norm(
    p: Planner[RowNormOptions], x: Value, shape: Shape, weight: Value | None, bias: Value | None, eps: float
) -> list[Value | None]:
    rows = _layer_rows(p, x, shape, weight, bias)
    require_own_or_float32(x.dtype, weight=weight, bias=bias)
    if weight and bias:
        p.require_same_dtype(weight=weight, bias=bias)
    x = l0.contiguous(p, x)
    weight = l0.contiguous(p, weight) if weight else None
    bias = l0.contiguous(p, bias) if bias else None
    affine_dtype = (weight or bias or x).dtype
    scale = weight or l0.filled(p, shape, 1, affine_dtype, is_launched=p.options.needs_affine)
    shift = bias or l0.filled(p, shape, 0, affine_dtype, is_launched=p.options.needs_affine)
    affine = [scale, shift] if p.options.needs_affine else [each for each in (weight, bias) if each]
    out = p.new(x.shape, x.dtype)
    mean = p.new(rows.statistic_shape, "float32")
    rstd = p.new(rows.statistic_shape, "float32")
    kernel = p.options.kernel or "LayerNormV3"
    p.launch(kernel, [x, *affine], [out, mean, rstd], attributes={"axis": rows.axis})
    if p.options.some_sizes_take:
        p.caveat(f"a few normalized sizes launch {p.options.some_sizes_take} in place of {kernel}")

    inputs = [rows.matrix(x), rows.row(scale), rows.row(shift)]
    outputs = [rows.matrix(out), rows.column(mean), rows.column(rstd)]
    p.compute("layer_norm", inputs, outputs, eps=eps)
    return [cast_output(p, position, result, result.dtype) for position, result in enumerate((out, mean, rstd))]


def fast_layer_norm(
    p: Planner[RowNormOptions], x: Value, shape: Shape, weight: Value | None, bias: Value | None, eps: float
) -> list[Value]:
    rows = _layer_rows(p, x, shape, weight, bias)
    statistics = rows.statistic_shape
    results = [p.new(x.shape, x.dtype), p.new(statistics, "float32"), p.new(statistics, "float32")]
    listed.launch(p, [x, weight, bias], results, attributes={"axis": rows.axis})
    return results


def layer_norm_backward(
    p: Planner[RowNormOptions],
    grad: Value,
    x: Value,
    shape: Shape,
    mean: Value,
    rstd: Value,
    weight: Value | None,
    bias: Value | None,
    mask: tuple[bool, ...],
) -> list[Value | None]:
    rows = _layer_rows(p, x, shape, weight, bias)
    p.require_same_dtype(input=x, grad_out=grad)
    require_own_or_float32(x.dtype, weight=weight)
    require_shape(x.shape, "that of input", grad_out=grad)
    require_size(rows.number, "normalized row", mean=mean, rstd=rstd)
    require_mask(mask)
    grad, x, mean, rstd = (l0.contiguous(p, each) for each in (grad, x, mean, rstd))
    weight = l0.contiguous(p, weight) if weight else l0.filled(p, shape, 1, x.dtype)
    grad_input = p.new(x.shape, x.dtype)
    grad_weight = p.new(shape, weight.dtype)
    grad_bias = p.new(shape, weight.dtype)
    attributes = {"axis": rows.axis}
    if p.options.is_split:
        partial = p.new(x.shape, "float32")  # what the first kernel passes to the second
        p.launch("LayerNormXBackpropV3", [grad, x, rstd, mean, weight], [grad_input, partial], attributes=attributes)
        if mask[GRAD_WEIGHT] or mask[GRAD_BIAS]:
            p.launch("LayerNormBetaGammaBackpropV2", [grad, partial], [grad_weight, grad_bias], attributes=attributes)
    else:
        rstd, mean = l0.cast(p, rstd, "float32"), l0.cast(p, mean, "float32")
        kernel = p.options.kernel or "LayerNormGradV3"
        p.launch(kernel, [grad, x, rstd, mean, weight], [grad_input, grad_weight, grad_bias], attributes=attributes)

    inputs = [rows.matrix(grad), rows.matrix(x), rows.column(in_float32(p, mean)), rows.column(in_float32(p, rstd))]
    p.compute("layer_norm_input_gradient", [*inputs, rows.row(weight)], [rows.matrix(grad_input)])
    p.compute("layer_norm_affine_gradients", inputs, [rows.row(grad_weight), rows.row(grad_bias)])
    return [
        cast_output(p, GRAD_INPUT, grad_input, x.dtype, mask[GRAD_INPUT]),
        cast_output(p, GRAD_WEIGHT, grad_weight, weight.dtype, mask[GRAD_WEIGHT]),
        cast_output(p, GRAD_BIAS, grad_bias, (bias or weight).dtype, mask[GRAD_BIAS]),
    ]


def rms_norm(p: Planner[RowNormOptions], x: Value, gamma: Value, epsilon: float) -> list[Value]:
    rows = _rows(p, x, gamma.shape, "the shape of gamma")
    may_differ = gamma.dtype == "float32" and x.dtype in p.options.float32_gamma
    if not may_differ:
        p.require_same_dtype(x=x, gamma=gamma)
    x, gamma = l0.contiguous(p, x), l0.contiguous(p, gamma)
    out = p.new(x.shape, x.dtype)
    rstd = p.new(rows.statistic_shape, "float32")
    p.launch(p.options.kernel or "RmsNorm", [x, gamma], [out, rstd], attributes={"axis": rows.axis})
    p.compute("rms_norm", [rows.matrix(x), rows.row(gamma)], [rows.matrix(out), rows.column(rstd)], eps=epsilon)
    return [out, rstd]
