"""Counting the elements of a vector, by value or by bin."""

import numpy as np

from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import BadData, Routine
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


def _histogram(source: np.ndarray, counts: np.ndarray, *, low: float, high: float) -> None:
    values = widen(source).ravel() if source.dtype.kind not in "iu" else source.ravel().astype(np.float64)
    left, right = (values.min(), values.max()) if low == high and values.size else np.array([low, high], values.dtype)
    if left == right:
        left, right = min(left - 1, np.nextafter(left, -np.inf)), max(right + 1, np.nextafter(right, np.inf))
    if not np.isfinite([left, right]).all():
        raise BadData(f"the histogram's range is [{left}, {right}], but must be finite")
    inside = values[(values >= left) & (values <= right)]
    bins = ((inside - left) * counts.size / (right - left)).astype(np.int64)
    counts[...] = np.bincount(np.clip(bins, 0, counts.size - 1), minlength=counts.size)


# Equal bounds stand for the range of the data.
histogram = Routine(_histogram)
