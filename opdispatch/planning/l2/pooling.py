"""Pooling over the last two dimensions."""

import math
from dataclasses import replace

from opdispatch.core.errors import NO_KERNEL, DispatchError, refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import formats, l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.windows import INT32_MAX, Window, per_axis, positions, window_attributes, window_of
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.products import PoolOptions

INDEX_BYTES = 4  # of each index in a mask


def _check_images(x: Value) -> None:
    if x.rank not in (3, 4) or 0 in x.shape[-2:]:
        raise refusal(f"self has the shape {list(x.shape)}, but must be [C, H, W] or [N, C, H, W] with H and W above 0")


def _planes(x: Value) -> Value:
    """Each channel of each image, along one axis."""
    return x.reshape([math.prod(x.shape[:-2]), *x.shape[-2:]])


def _cast_for_kernel(p: Planner[PoolOptions], x: Value) -> Value:
    if x.dtype in p.options.in_float16:
        p.narrowing(f"{x.dtype} is pooled in float16 on {p.arch.name}")
        return l0.cast(p, x, "float16")
    return l0.cast(p, x, "float32") if x.dtype in p.options.in_float32 else x


def _max_window(p: Planner[PoolOptions], kernel_size: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Window:
    sizes = per_axis("kernel_size", kernel_size, count=2, least=1)
    window = window_of(sizes, stride or kernel_size, padding, dilation)
    if any(slide.padding > slide.size // 2 for slide in window):
        raise refusal(f"padding is {list(padding)}, but must be at most half of kernel_size, {list(kernel_size)}")
    if set(dilation) != {1} and not p.options.dilates:
        raise refusal(f"dilation is {list(dilation)}, but must be 1")
    return window


def _max_shape(p: Planner[PoolOptions], x: Value, window: Window, ceil_mode: bool, index_dtype: str) -> Shape:
    _check_images(x)
    plane = math.prod(x.shape[-2:])
    if p.options.max_plane is not None and plane > p.options.max_plane:
        raise refusal(f"self has {plane} elements in each channel, but the most is {p.options.max_plane}")
    if plane > INT32_MAX and index_dtype == "int32":
        raise DispatchError(f"self has {plane} elements in each channel, too many for 32-bit indices", NO_KERNEL)
    return (*x.shape[:-2], *positions(window, x.shape[-2:], ceil_mode))


def max_pool_with_indices(
    p: Planner[PoolOptions],
    x: Value,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    ceil_mode: bool,
) -> tuple[Value, Value]:
    window = _max_window(p, kernel_size, stride, padding, dilation)
    index_dtype = p.out_dtype("int64", position=1)
    shape = _max_shape(p, x, window, ceil_mode, index_dtype)
    x = l0.contiguous(p, x)
    result = p.new(shape, x.dtype)
    indices = p.new(shape, "int32" if p.options.int32_indices else index_dtype)
    p.launch(p.options.pool_kernel, [x], [result, indices], attributes=window_attributes(window))
    p.compute("max_pool", [_planes(x)], [_planes(result), _planes(indices)], window=window)
    return result, l0.cast(p, indices, index_dtype)


def max_pool_with_mask(
    p: Planner[PoolOptions],
    x: Value,
    kernel_size: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    ceil_mode: bool,
) -> tuple[Value, Value]:
    """The mask holds the bytes of PyTorch's indices as int32, so `mask.view("int32")` gives those."""
    window = _max_window(p, kernel_size, stride, padding, dilation)
    dtype = x.dtype
    shape = _max_shape(p, x, window, ceil_mode, "int32")
    p.caveat("the chip's mask has a shape and a layout that are not known; this one holds int32 indices as bytes")
    kernel = p.options.pool_kernel
    if p.options.unit_window_kernel and all(slide.size == 1 for slide in window):
        kernel = p.options.unit_window_kernel
    x = l0.contiguous(p, x)
    mask = p.new([*shape[:-1], shape[-1] * INDEX_BYTES], "int8")
    if kernel == p.options.private_format_kernel:
        x = _cast_for_kernel(p, x)
        source = formats.trans_data(p, x, formats.pooled_images(p, x.shape, x.dtype))
        tiled = formats.pooled_images(p, shape, x.dtype)
        p.launch(kernel, [source], [tiled, mask], attributes=window_attributes(window))
        result = formats.trans_data(p, tiled, p.new(shape, x.dtype))
    else:
        result = p.new(shape, dtype)
        p.launch(kernel, [x], [result, mask], attributes=window_attributes(window))
    indices = replace(_planes(result), buffer=mask.buffer, dtype="int32")
    p.compute("max_pool", [_planes(x)], [_planes(result), indices], window=window)
    return l0.cast(p, result, dtype), mask


def _launch_products(p: Planner[PoolOptions], x: Value, shape: Shape) -> tuple[Value, Value]:
    """Record the route that sums each window by two matrix products. Returns x as they take it, and the result."""
    p.caveat("the matrix products may add TransData and further casts; here only their input is rounded")
    height, width = x.shape[-2:]
    rows, columns = shape[-2:]
    dtype = x.dtype
    x = _cast_for_kernel(p, x)
    left = p.new([rows, height], x.dtype)
    right = p.new([width, columns], x.dtype)
    scales = p.new([rows, columns], dtype)
    p.launch("AdaptiveAvgPool2dAssistMatrix", [], [left, right, scales])
    sums = p.launch_new("BatchMatMulV2", [left, x], [*shape[:-1], width], x.dtype)
    sums = p.launch_new("BatchMatMulV2", [sums, right], shape, x.dtype)
    if sums.dtype != dtype:
        sums = p.launch_new("Cast", [sums], shape, dtype, hidden=True)
    return x, p.launch_new("Mul", [sums, scales], shape, dtype)


def _launch_channels_last(p: Planner[PoolOptions], x: Value, shape: Shape) -> Value:
    *batch, channels, rows, columns = range(x.rank)
    order = [*batch, rows, columns, channels]
    channels_last = l0.launch_transpose(p, x, order)
    pooled = p.launch_new("AdaptiveAvgPool3d", [channels_last], [shape[axis] for axis in order], x.dtype)
    return l0.launch_transpose(p, pooled, [order.index(axis) for axis in range(x.rank)])


def adaptive_avg_pool(p: Planner[PoolOptions], x: Value, output_size: Shape) -> Value:
    _check_images(x)
    shape = (*x.shape[:-2], *per_axis("output_size", output_size, count=2, least=0))
    x = l0.contiguous(p, x)
    if shape[-2:] == (1, 1):
        result = p.launch_new("ReduceMean", [x], shape, x.dtype, attributes={"axes": (x.rank - 2, x.rank - 1)})
    elif p.options.average_by == "products":
        x, result = _launch_products(p, x, shape)
    elif p.options.average_by == "channels_last":
        result = _launch_channels_last(p, x, shape)
    else:
        result = p.launch_new("AdaptiveAvgPool2d", [x], shape, x.dtype)
    p.compute("adaptive_average_pool", [_planes(x)], [_planes(result)])
    return result
