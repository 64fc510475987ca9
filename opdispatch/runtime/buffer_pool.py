"""Memory for large results. A block that its user has dropped is kept for the next result of its size.

The system clears fresh memory a page at a time, which costs as much as most kernels do.
"""

import collections
import functools
import math
import weakref
from collections.abc import Callable

import numpy as np

LARGE = 16 << 20  # malloc reuses smaller blocks by itself
KEPT_BLOCKS = 3
KEPT_BLOCK_BYTES = 128 << 20
ALIGNMENT = 64


class _Receipt(weakref.ref["_Lease"]):
    """Holds a block, and joins the idle ones when its lease is gone."""

    block: np.ndarray


_idle: collections.deque[_Receipt] = collections.deque(maxlen=KEPT_BLOCKS)


class _Lease:
    """The base of a result and all its views. The block is idle once the last of them is gone."""

    def __init__(self, block: np.ndarray) -> None:
        # The callback is a builtin. Python would discard a Ctrl-C that arrived in a finaliser written in Python.
        self._receipt = _Receipt(self, _idle.append)
        self._receipt.block = block
        self.__array_interface__ = block.__array_interface__


def _take(nbytes: int) -> np.ndarray:
    # Each deque operation is atomic, so no two threads get one block, and a finaliser may run at any point.
    for _ in range(len(_idle)):
        try:
            receipt = _idle.popleft()
        except IndexError:
            break
        if len(receipt.block) == nbytes:
            return receipt.block
        _idle.append(receipt)
    padded = np.empty(nbytes + ALIGNMENT, np.uint8)
    start = -padded.ctypes.data % ALIGNMENT
    return padded[start : start + nbytes]


def _recycled(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array on an idle block, or else on a new one. Its base is a lease, which gives the block back."""
    block = _take(math.prod(shape) * dtype.itemsize)
    return np.asarray(_Lease(block)).view(dtype).reshape(shape)


def allocator(shape: tuple[int, ...], dtype: np.dtype) -> Callable[[], np.ndarray]:
    """A function that returns a new contiguous array, with any contents."""
    is_recycled = LARGE <= math.prod(shape) * dtype.itemsize <= KEPT_BLOCK_BYTES
    return functools.partial(_recycled if is_recycled else np.empty, shape, dtype)
