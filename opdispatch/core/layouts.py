"""Arithmetic on shapes and strides, which count elements."""

import itertools
import math
from collections.abc import Sequence

from opdispatch.core.errors import refusal

Shape = tuple[int, ...]
MOST_PLACES_COMPARED = 1 << 20


def contiguous_strides(shape: Sequence[int]) -> Shape:
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(stride)
        stride *= max(size, 1)
    return tuple(reversed(strides))


def is_contiguous(shape: Sequence[int], strides: Sequence[int]) -> bool:
    pairs = zip(shape, strides, contiguous_strides(shape), strict=True)
    return 0 in shape or all(size == 1 or stride == wanted for size, stride, wanted in pairs)


def by_stride(strides: Sequence[int]) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def is_dense(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether this is a permutation of a contiguous block."""
    order = by_stride(strides)
    return is_contiguous([shape[axis] for axis in order], [strides[axis] for axis in order])


def is_broadcast(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return 0 not in shape and any(size > 1 and stride == 0 for size, stride in zip(shape, strides, strict=True))


def extent(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest offset that a view reaches; (0, -1) if it is empty."""
    if 0 in shape:
        return 0, -1
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(reach for reach in reaches if reach < 0), sum(reach for reach in reaches if reach > 0)


def check_view(size: Sequence[int], stride: Sequence[int], offset: int, storage_size: int) -> None:
    low, high = extent(size, stride)
    is_inside = 0 in size or (offset + low >= 0 and offset + high < storage_size)
    if offset < 0 or not is_inside:
        raise refusal(
            f"the view of size {list(size)}, stride {list(stride)} and offset {offset} reaches elements "
            f"{offset + low} to {offset + high}, outside a storage of {storage_size}"
        )


def overlaps_itself(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether two elements share a place. Large views whose axes interleave are taken to."""
    axes = sorted((abs(stride), size) for size, stride in zip(shape, strides, strict=True) if size > 1)
    reaches = itertools.accumulate(((size - 1) * stride for stride, size in axes), initial=0)
    steps_clear_inner_axes = all(stride > reach for (stride, _), reach in zip(axes, reaches, strict=False))
    if 0 in shape or steps_clear_inner_axes:
        return False
    if math.prod(shape) > MOST_PLACES_COMPARED or is_broadcast(shape, strides):
        return True
    places = itertools.product(*(range(0, size * stride, stride) for stride, size in axes))
    return len(set(map(sum, places))) < math.prod(shape)


def broadcast_shapes(*shapes: Shape) -> Shape:
    result = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        others = set(sizes) - {1}
        if len(others) > 1:
            raise refusal(f"the shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast")
        result.append(others.pop() if others else 1)
    return tuple(reversed(result))


def broadcast_strides(shape: Shape, strides: Shape, target: Shape) -> Shape:
    kept = (0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True))
    return (0,) * (len(target) - len(shape)) + tuple(kept)


def merge_axes(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> tuple[list[int], list[list[int]]]:
    """Drop the axes of size 1, and join neighbours that every operand walks as one."""
    sizes: list[int] = []
    merged: list[list[int]] = [[] for _ in strides]
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        pairs = list(zip(merged, strides, strict=True))
        if sizes and all(kept[-1] == given[axis] * size for kept, given in pairs):
            size *= sizes.pop()
            for kept in merged:
                kept.pop()
        sizes.append(size)
        for kept, given in pairs:
            kept.append(given[axis])
    return sizes, merged
