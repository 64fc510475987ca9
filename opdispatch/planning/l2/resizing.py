"""Ops that change the spatial sizes: upsampling, grid sampling and padding by the edges. They have launches only."""

from typing import Any

from opdispatch.core.errors import NO_KERNEL, refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.pools import outer_sizes
from opdispatch.planning.l2.windows import per_axis
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.spatial import SpatialOptions, UpsampleOptions

_BATCH_AND_CHANNELS = 2  # the dimensions before the spatial ones


def _require_batches(p: Planner[SpatialOptions], **shapes: Shape) -> None:
    rank = _BATCH_AND_CHANNELS + p.options.spatial_dims
    for name, shape in shapes.items():
        if len(shape) != rank or min(shape) < 0:
            raise refusal(f"{name} must have {rank} sizes, none of them negative, unlike {list(shape)}")


def _check_shrinking(p: Planner[UpsampleOptions], before: Shape, after: Shape) -> None:
    shrink = max(old / new for old, new in zip(before, after, strict=True))
    crashing, unguarded = p.options.crashing_shrink, p.options.unguarded_shrink
    if crashing and shrink >= crashing:
        cause = f"an axis shrinks {shrink:.0f}-fold, and the kernel was reported to crash at {crashing}-fold"
        raise refusal(cause, NO_KERNEL)
    if unguarded and shrink > unguarded:
        p.caveat(f"nothing guards the kernel against a shrink of over {unguarded}-fold, so it may crash", "refusal")


def upsample(p: Planner[UpsampleOptions], x: Value, output_size: Shape, *_: Any) -> Value:
    _require_batches(p, input=x.shape)
    sizes = per_axis("output_size", output_size, p.options.spatial_dims, least=1)
    _check_shrinking(p, x.shape[_BATCH_AND_CHANNELS:], sizes)
    return listed.launch_new(p, [x], (*x.shape[:_BATCH_AND_CHANNELS], *sizes), x.dtype)


def upsample_backward(p: Planner[SpatialOptions], grad: Value, output_size: Shape, input_size: Shape, *_: Any) -> Value:
    _require_batches(p, gradient=grad.shape, input_size=input_size)
    return listed.launch_new(p, [grad], input_size, grad.dtype)


def _sampled_shape(p: Planner[SpatialOptions], x: Value, grid: Value) -> Shape:
    _require_batches(p, input=x.shape, grid=grid.shape)
    batch, *sizes, coordinates = grid.shape
    if batch != x.shape[0] or coordinates != len(sizes):
        raise refusal(f"grid is {list(grid.shape)}, but must start with {x.shape[0]} and end with {len(sizes)}")
    return (*x.shape[:_BATCH_AND_CHANNELS], *sizes)


def grid_sample(p: Planner[SpatialOptions], x: Value, grid: Value, *_: Any) -> Value:
    return listed.launch_new(p, [x, grid], _sampled_shape(p, x, grid), x.dtype)


def grid_sample_backward(p: Planner[SpatialOptions], grad: Value, x: Value, grid: Value, *_: Any) -> list[Value]:
    """One kernel gives both gradients, whatever the mask asks for."""
    _sampled_shape(p, x, grid)
    results = listed.outputs_like(p, [x, grid])
    listed.launch(p, [grad, x, grid], results)
    return results


def affine_grid(p: Planner, theta: Value, size: Shape, align_corners: bool) -> Value:
    sizes = size[_BATCH_AND_CHANNELS:]
    if len(sizes) not in (2, 3) or min(size) < 0:
        raise refusal(f"size is {list(size)}, but must be [N, C, H, W] or [N, C, D, H, W]")
    return listed.launch_new(p, [theta], (size[0], *sizes, len(sizes)), theta.dtype)


def _margins(p: Planner[SpatialOptions], padding: Shape) -> list[tuple[int, int]]:
    """What goes before and after each spatial dimension. `padding` starts with the last of them."""
    if len(padding) != 2 * p.options.spatial_dims:
        raise refusal(f"padding is {list(padding)}, but must have {2 * p.options.spatial_dims} values")
    return list(zip(padding[::2], padding[1::2], strict=True))[::-1]


def replicate(p: Planner[SpatialOptions], x: Value, padding: Shape) -> Value:
    outer = outer_sizes(p, x)
    sizes = [size + sum(margin) for size, margin in zip(x.shape[len(outer) :], _margins(p, padding), strict=True)]
    if min(sizes) < 0:
        raise refusal(f"padding {list(padding)} cuts off more than all of self, {list(x.shape)}")
    return listed.launch_new(p, [x], (*outer, *sizes), x.dtype, attributes={"padding": padding})


def reflect(p: Planner[SpatialOptions], x: Value, padding: Shape) -> Value:
    sizes = x.shape[len(outer_sizes(p, x)) :]
    if any(max(margin) >= size for size, margin in zip(sizes, _margins(p, padding), strict=True)):
        raise refusal(f"padding {list(padding)} must be less than the sizes that it mirrors, {list(sizes)}")
    return replicate(p, x, padding)


def pad_backward(p: Planner, grad: Value, x: Value, padding: Shape) -> Value:
    return listed.launch_new(p, [grad], x.shape, grad.dtype, attributes={"padding": padding})
