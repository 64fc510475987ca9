"""What kernels are given, and what they hand back to be run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opdispatch.core.dtypes import ITEMSIZE

CACHE_LINE = 64  # bytes
NUMPY_BLOCK = 1 << 17  # elements that a NumPy form widens at a time


class Operand(NamedTuple):
    """A tensor without its data. Strides count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return ITEMSIZE[self.dtype]

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def around(self, dim: int) -> tuple[int, int, int]:
        """How many elements lie before, along and after a dimension."""
        return math.prod(self.shape[:dim]), self.shape[dim], math.prod(self.shape[dim + 1 :])


@dataclass(frozen=True)
class Job:
    """A compiled task and how to share it out.

    Each thread calls `task(begin, end, data, params, scratch)` for ranges of the units. `data` holds the address of
    each input, then of each output, then of the shared bytes if there are any. `params` are 64-bit integers.
    """

    task: int
    units: int  # threads take ranges of these; a result must not depend on where the ranges fall
    params: Sequence[int]
    cost: int  # the bytes that it moves, or more if it computes much: this decides how many threads help
    scratch: int = 0  # bytes private to each thread
    shared: int = 0  # bytes that the jobs of one routine pass on to each other; their address ends `data`


@dataclass(frozen=True)
class Routine:
    """Work that is not pointwise, in its two forms. Both take the inputs, then the outputs, then keyword params.

    `generic` takes NumPy arrays of any dtype. It fills the outputs, or returns them if their shape depends on the
    data. `native` takes Operands and returns the jobs to run in order, or None to leave the call to `generic`.
    When a job reports bad data, `generic` is run to raise the BadData that explains it.
    """

    generic: Callable[..., Any]
    native: Callable[..., Sequence[Job] | None] | None = None


class BadData(Exception):
    """A tensor holds a value that the op cannot take, such as an index out of range."""


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)
