"""A sliding window as slices, so that NumPy can visit all its positions at once for each of its elements."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from opdispatch.kernels.jobs import ceil_div

Slides = Sequence[tuple[int, int, int, int]]  # for each dimension: the window's size, stride, padding and dilation
Box = tuple[slice, ...]


def _taps_along(slide: tuple[int, int, int, int], length: int, positions: slice) -> Iterator[tuple[int, slice, slice]]:
    size, stride, padding, dilation = slide
    count, origin = positions.stop - positions.start, positions.start * stride - padding
    first_tap = max(0, ceil_div(-origin - (count - 1) * stride, dilation))
    for tap in range(first_tap, min(size, ceil_div(length - origin, dilation))):
        start = origin + tap * dilation
        low, high = max(0, ceil_div(-start, stride)), min(count, ceil_div(length - start, stride))
        if low < high:
            yield tap, slice(low, high), slice(start + low * stride, start + (high - 1) * stride + 1, stride)


def taps(window: Slides, lengths: Sequence[int], box: Box) -> Iterator[tuple[Any, Box, Box]]:
    """For each element of the window, in order: its index, the part of a box of positions where it is not on padding,
    and the elements that it lies on there.
    """
    for along in itertools.product(*map(_taps_along, window, lengths, box)):
        tap, positions, elements = zip(*along, strict=True)
        yield tap, positions, elements
