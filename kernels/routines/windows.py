"""A sliding window as slices, so that NumPy can visit all its positions at once for each of its taps.

A tap is one element of the window.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from opdispatch.kernels.jobs import ceil_div

Slide = tuple[int, int, int, int]  # along one dimension: the window's size, stride, padding and dilation
Slides = Sequence[Slide]
Box = tuple[slice, ...]


def _taps_along(slide: Slide, length: int, positions: slice) -> Iterator[tuple[int, slice, slice]]:
    """`taps` for one dimension."""
    size, stride, padding, dilation = slide
    count = positions.stop - positions.start
    first_origin = positions.start * stride - padding  # where the first window starts; below 0 is in the padding
    last_origin = first_origin + (count - 1) * stride
    first_tap = max(0, ceil_div(-last_origin, dilation))
    end_tap = min(size, ceil_div(length - first_origin, dilation))
    for tap in range(first_tap, end_tap):
        start = first_origin + tap * dilation
        low = max(0, ceil_div(-start, stride))
        high = min(count, ceil_div(length - start, stride))
        if low < high:
            yield tap, slice(low, high), slice(start + low * stride, start + (high - 1) * stride + 1, stride)


def taps(window: Slides, lengths: Sequence[int], box: Box) -> Iterator[tuple[Any, Box, Box]]:
    """For each tap, in order: its index in the window, the part of a box of positions where it is not on padding, and
    the elements that it lies on there.
    """
    for along in itertools.product(*map(_taps_along, window, lengths, box)):
        tap, positions, elements = zip(*along, strict=True)
        yield tap, positions, elements


def in_all_planes(*index: int | slice) -> tuple[int | slice, ...]:
    """An index that takes the whole first axis, and this of the others."""
    return (slice(None), *index)
