"""Pooling, unpooling and their gradients, in 2 and 3 dimensions. They have launches only."""

import math
from typing import Any

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import formats, l0, listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.windows import Window, per_axis, positions, window_attributes, window_of
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.spatial import PoolGradientOptions, SpatialOptions

_NO_DILATION = (1,)


def outer_sizes(p: Planner[SpatialOptions], x: Value) -> Shape:
    """The sizes before the spatial ones: the channels, and the batch if there is one."""
    dims = p.options.spatial_dims
    if x.rank not in (dims + 1, dims + 2):
        raise refusal(f"self has the shape {list(x.shape)}, but must have rank {dims + 1} or {dims + 2}")
    return x.shape[:-dims]


def _window(p: Planner[SpatialOptions], kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Window:
    sizes = per_axis("kernel_size", kernel_size, p.options.spatial_dims, least=1)
    return window_of(sizes, stride or kernel_size, padding, dilation)


def _pooled_shape(p: Planner[SpatialOptions], x: Value, window: Window, ceil_mode: bool) -> Shape:
    return (*outer_sizes(p, x), *positions(window, x.shape[-len(window) :], ceil_mode))


def _given_shape(p: Planner[SpatialOptions], x: Value, output_size: Shape) -> Shape:
    return (*outer_sizes(p, x), *per_axis("output_size", output_size, p.options.spatial_dims, least=0))


def _gradient_window(p: Planner[SpatialOptions], grad: Value, x: Value, window: Window, ceil_mode: bool) -> Window:
    """The window, once it is known to lead from x to the shape of grad."""
    shape = _pooled_shape(p, x, window, ceil_mode)
    if grad.shape != shape:
        raise refusal(f"grad_output has the shape {list(grad.shape)}, but the pool's result has {list(shape)}")
    return window


def average(
    p: Planner[SpatialOptions], x: Value, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool, *_: Any
) -> Value:
    window = _window(p, kernel_size, stride, padding, _NO_DILATION)
    shape = _pooled_shape(p, x, window, ceil_mode)
    return listed.launch_new(p, [x], shape, x.dtype, attributes=window_attributes(window))


def average_backward(
    p: Planner[SpatialOptions],
    grad: Value,
    x: Value,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    ceil_mode: bool,
    *_: Any,
) -> Value:
    window = _gradient_window(p, grad, x, _window(p, kernel_size, stride, padding, _NO_DILATION), ceil_mode)
    return listed.launch_new(p, [grad], x.shape, grad.dtype, attributes=window_attributes(window))


def maximum(
    p: Planner[SpatialOptions],
    x: Value,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    ceil_mode: bool,
) -> list[Value]:
    window = _window(p, kernel_size, stride, padding, dilation)
    shape = _pooled_shape(p, x, window, ceil_mode)
    results = listed.new_outputs(p, shape, [x.dtype, "int32"])
    listed.launch(p, [x], results, attributes=window_attributes(window))
    return results


def maximum_backward(
    p: Planner[PoolGradientOptions],
    grad: Value,
    x: Value,
    indices: Value,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    ceil_mode: bool,
) -> Value:
    window = _gradient_window(p, grad, x, _window(p, kernel_size, stride, padding, dilation), ceil_mode)
    attributes = window_attributes(window)
    is_unit_window = all(slide.size == 1 for slide in window)
    kernel = p.options.private_format_kernel
    if kernel is None or (p.options.only_for_unit_window and not is_unit_window):
        return listed.launch_new(p, [x, grad, indices], x.shape, grad.dtype, by=grad.dtype, attributes=attributes)
    p.caveat(f"the chip may cast round {kernel}, as it does in the forward pass")
    result, tiled = p.new(x.shape, grad.dtype), formats.pooled_images(p, x.shape, grad.dtype)
    grad, x = (
        formats.trans_data(p, l0.contiguous(p, each), formats.pooled_images(p, each.shape, each.dtype))
        for each in (grad, x)
    )
    listed.launch(p, [x, grad, indices], [tiled], by=grad.dtype, kernel=kernel, attributes=attributes)
    return l0.cast(p, formats.trans_data(p, tiled, result), p.out_dtype(grad.dtype))


def adaptive_average(p: Planner[SpatialOptions], x: Value, output_size: Shape) -> Value:
    return listed.launch_new(p, [x], _given_shape(p, x, output_size), x.dtype)


def adaptive_average_backward(p: Planner[PoolGradientOptions], grad: Value, x: Value) -> Value:
    planes, dims = math.prod(outer_sizes(p, x)), p.options.spatial_dims
    if grad.shape[:-dims] != x.shape[:-dims]:
        raise refusal(
            f"grad_output {list(grad.shape)} and self {list(x.shape)} must differ only in their spatial sizes"
        )
    is_global = set(grad.shape[-dims:]) == {1}
    if is_global:
        p.caveat("the gradient of a global average may take other kernels")
    if is_global or not p.options.channels_last:
        return listed.launch_new(p, [grad, x], x.shape, grad.dtype)
    spatial_axes = range(dims)
    by_plane = l0.contiguous(p, grad).reshape([planes, *grad.shape[-dims:]])
    planes_last = l0.launch_transpose(p, by_plane, [*(axis + 1 for axis in spatial_axes), 0])
    spread = p.new([*x.shape[-dims:], planes], grad.dtype)
    listed.launch(p, [planes_last, x], [spread])
    result = l0.launch_transpose(p, spread, [dims, *spatial_axes]).reshape(x.shape)
    return l0.cast(p, result, p.out_dtype(grad.dtype))


def adaptive_maximum(p: Planner[SpatialOptions], x: Value, output_size: Shape) -> list[Value]:
    results = listed.new_outputs(p, _given_shape(p, x, output_size), [x.dtype, "int64"])
    listed.launch(p, [x], results)
    return results


def unpool(p: Planner[SpatialOptions], x: Value, indices: Value, output_size: Shape, *_: Any) -> Value:
    p.caveat("the chip also fills the result with zeros, by a launch that is not shown")
    return listed.launch_new(p, [x, indices], _given_shape(p, x, output_size), x.dtype)
