"""The chip's private storage formats, and the TransData launches to and from them.

A value in such a format has the physical shape, with its padding, and holds no data here.
"""

import math
from collections.abc import Sequence

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import TensorSpec
from opdispatch.planning.ir import Buffer, Value
from opdispatch.planning.planner import Planner

TILE = 16  # the rows of a tile, and by default its width
BYTE_TILE_WIDTH = 32


def _tiles(size: int, side: int) -> int:
    return (size + side - 1) // side


def _tile_width(p: Planner, dtype: str) -> int:
    if dtype == "float32":
        return p.traits.float32_tile_width
    return BYTE_TILE_WIDTH if ITEMSIZE[dtype] == 1 else TILE


def _new(shape: Sequence[int], dtype: str, format: str) -> Value:
    return Value.of(Buffer(TensorSpec(shape, dtype, format=format)))


def images(p: Planner, shape: Shape, dtype: str, width: int | None = None) -> Value:
    """[N, C, ...] over 1, 2 or 3 spatial dimensions, with the channels in tiles."""
    width = width or _tile_width(p, dtype)
    batch, channels, *sizes = shape
    if len(sizes) == 3:
        depth, *plane = sizes
        return _new([batch, depth, _tiles(channels, width), *plane, width], dtype, "NDC1HWC0")
    plane = [1, *sizes][-2:]
    return _new([batch, _tiles(channels, width), *plane, width], dtype, "NC1HWC0")


def pooled_images(p: Planner, shape: Shape, dtype: str) -> Value:
    """A pool's [N, C, H, W] or [C, H, W], whose tiles have one width for every dtype."""
    return images(p, (1, *shape)[-4:], dtype, TILE)


def filters(p: Planner, shape: Shape, dtype: str, groups: int = 1) -> Value:
    """A convolution's weight. Groups too small to fill their tiles are merged."""
    width = _tile_width(p, dtype)
    all_outputs, inputs, *window = shape
    outputs = all_outputs // groups
    merged = min(groups, math.lcm(width // math.gcd(inputs, width), TILE // math.gcd(outputs, TILE)))
    blocks = _tiles(groups, merged) * _tiles(merged * inputs, width) * math.prod(window)
    format = "FRACTAL_Z_3D" if len(window) == 3 else "FRACTAL_Z"
    return _new([blocks, _tiles(merged * outputs, TILE), TILE, width], dtype, format)


def matrices(p: Planner, shape: Shape, dtype: str) -> Value:
    """The last two dimensions in tiles. A vector counts as a row."""
    width = _tile_width(p, dtype)
    rows, columns = (1, 1, *shape)[-2:]
    return _new([*shape[:-2], _tiles(columns, width), _tiles(rows, TILE), TILE, width], dtype, "FRACTAL_NZ")


def trans_data(p: Planner, source: Value, target: Value, *, is_cleared: bool = False) -> Value:
    """Record a change of format. No work is added."""
    p.launch("TransData", [source], [target], hidden=True, is_cleared=is_cleared)
    return target
