"""Counting the elements of a vector, by value or by bin."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opdispatch.core.dtypes import widened
from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import NUMPY_BLOCK, BadData, Routine
from opdispatch.kernels.routines.sorting import stable_order


def _unique(source: np.ndarray, *bounds: np.ndarray, with_inverse: bool, with_counts: bool) -> list[np.ndarray]:
    flat = widen(source).ravel()
    order = stable_order(flat, flat.size) if with_inverse else None
    ordered = np.sort(flat) if order is None else flat[order]
    is_first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    inverse = np.empty(source.shape if with_inverse else 0, np.int64)
    if with_inverse:
        inverse.reshape(-1)[order] = np.cumsum(is_first) - 1
    counts = np.diff(np.flatnonzero(is_first), append=flat.size) if with_counts else np.empty(0, np.int64)
    return [ordered[is_first].astype(source.dtype), inverse, counts]


# Returns the sorted values, each NaN on its own, then the inverse and the counts, which are empty unless asked for.
unique = Routine(_unique)


def _blocks(source: np.ndarray, length: int) -> Iterator[np.ndarray]:
    """The elements in the float dtype that they are binned in, a block at a time."""
    flat = source.ravel()
    for first in range(0, flat.size, length):
        block = flat[first : first + length]
        yield block.astype(np.float64) if source.dtype.kind in "iu" else widen(block)


def _histogram_range(source: np.ndarray, low: float, high: float) -> tuple[Any, Any]:
    if low == high and source.size:
        ends = np.array([(block.min(), block.max()) for block in _blocks(source, NUMPY_BLOCK)])
        left, right = ends.min(), ends.max()
    else:
        dtype = "float64" if source.dtype.kind in "iu" else widened(source.dtype.name)
        left, right = np.array([low, high], dtype)
    if left == right:  # widen by one, or by the least step where one is lost in rounding
        one, infinity = np.array([1, np.inf], left.dtype)
        left = min(left - one, np.nextafter(left, -infinity))
        right = max(right + one, np.nextafter(right, infinity))
    return left, right


def _histogram(source: np.ndarray, counts: np.ndarray, *, low: float, high: float) -> None:
    left, right = _histogram_range(source, low, high)
    if not np.isfinite([left, right]).all():
        raise BadData(f"the histogram's range is [{left}, {right}], but must be finite")
    counts[...] = 0
    for values in _blocks(source, max(NUMPY_BLOCK, counts.size)):
        inside = values[(values >= left) & (values <= right)]
        bins = ((inside - left) * counts.size / (right - left)).astype(np.int64)
        counts += np.bincount(np.clip(bins, 0, counts.size - 1), minlength=counts.size)


# Equal bounds stand for the range of the data.
histogram = Routine(_histogram)
