"""Matrix products and convolution in float32, by NumPy's BLAS. The back end widens narrower operands first.

A convolution unfolds its windows into columns, a box of positions at a time. The batch counts as one more dimension
of positions, so that small images still make one large product for each group.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from opdispatch.kernels.jobs import Routine, ceil_div
from opdispatch.kernels.routines.windows import Box, Slides, in_all_planes, taps

BOX_BYTES = 16 << 20  # of columns and their products
OVER_BATCH = (1, 1, 0, 1)  # a slide that visits each image once


def _matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    np.matmul(a, b, out=out)


def _boxes(shape: tuple[int, ...], limit: int) -> Iterator[Box]:
    """Cut a shape into even boxes of at most `limit` elements."""
    cuts: list[list[slice]] = []
    for size in reversed(shape):
        pieces = ceil_div(size, max(limit, 1))
        step = ceil_div(size, pieces)
        cuts.insert(0, [slice(start, min(start + step, size)) for start in range(0, size, step)])
        limit //= size
    return itertools.product(*cuts)


class _Unfolding:
    """The windows of `images`, one for each position of `features`. Both are [batch, channels, *sizes]."""

    def __init__(self, images: np.ndarray, features: np.ndarray, window: Slides, groups: int) -> None:
        self.images = images.swapaxes(0, 1)
        self.features = features.swapaxes(0, 1)
        self.window = [OVER_BATCH, *window]
        self.groups = groups
        self.column_shape = (len(self.images), *(size for size, *_ in self.window))

    def boxes(self) -> Iterator[Box]:
        if not (self.images.size and self.features.size):
            return iter(())
        position_bytes = (math.prod(self.column_shape) + len(self.features)) * self.images.itemsize
        return _boxes(self.features.shape[1:], BOX_BYTES // position_bytes)

    def by_group(self, weight: np.ndarray) -> np.ndarray:
        """[groups, channels, all other dimensions]"""
        return weight.reshape(self.groups, len(weight) // self.groups, -1)

    def features_in(self, box: Box) -> np.ndarray:
        """[groups, channels, positions]"""
        return self.by_group(self.features[in_all_planes(*box)])

    def columns_in(self, box: Box) -> np.ndarray:
        """[groups, channels and window, positions]"""
        sizes = [cut.stop - cut.start for cut in box]
        columns = np.zeros((*self.column_shape, *sizes), self.images.dtype)
        for tap, positions, elements in taps(self.window, self.images.shape[1:], box):
            columns[in_all_planes(*tap, *positions)] = self.images[in_all_planes(*elements)]
        return columns.reshape(self.groups, -1, math.prod(sizes))

    def add_columns(self, box: Box, columns: np.ndarray) -> None:
        """The adjoint of `columns_in`: add each window back into the images."""
        columns = columns.reshape(*self.column_shape, *(cut.stop - cut.start for cut in box))
        for tap, positions, elements in taps(self.window, self.images.shape[1:], box):
            self.images[in_all_planes(*elements)] += columns[in_all_planes(*tap, *positions)]


def _correlate(images: np.ndarray, weight: np.ndarray, out: np.ndarray, *, window: Slides, groups: int) -> None:
    unfolding = _Unfolding(images, out, window, groups)
    if not images.size:
        out.fill(0)
    for box in unfolding.boxes():
        target = unfolding.features[in_all_planes(*box)]
        target[...] = (unfolding.by_group(weight) @ unfolding.columns_in(box)).reshape(target.shape)


def _correlate_transposed(
    features: np.ndarray, weight: np.ndarray, out: np.ndarray, *, window: Slides, groups: int
) -> None:
    unfolding = _Unfolding(out, features, window, groups)
    out.fill(0)
    for box in unfolding.boxes():
        unfolding.add_columns(box, unfolding.by_group(weight).swapaxes(1, 2) @ unfolding.features_in(box))


def _weight_gradient(images: np.ndarray, features: np.ndarray, out: np.ndarray, *, window: Slides, groups: int) -> None:
    unfolding = _Unfolding(images, features, window, groups)
    out.fill(0)
    for box in unfolding.boxes():
        out += (unfolding.features_in(box) @ unfolding.columns_in(box).swapaxes(1, 2)).reshape(out.shape)


def _sum_channels(features: np.ndarray, out: np.ndarray) -> None:
    by_image = features.sum(axis=tuple(range(2, features.ndim)))
    out[...] = by_image.sum(axis=0, dtype=np.float64)


matmul = Routine(_matmul)
correlate = Routine(_correlate)
correlate_transposed = Routine(_correlate_transposed)  # the adjoint of correlate
convolution_weight_gradient = Routine(_weight_gradient)
sum_channels = Routine(_sum_channels)
