"""What a GPU kernel is told about its device and its operands, and the call that it hands back."""

import enum
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from opdispatch.kernels.jobs import ceil_div

VECTOR_BYTES = 16  # the widest access of one thread


class Limits(NamedTuple):
    """The defaults suit a real GPU. A simulator has tiny ones, so that small tensors reach every edge."""

    threads: int = 256  # in a block
    blocks: int = 1 << 20  # in a grid; a kernel loops over the work that remains
    busy_blocks: int = 128  # about as many as give every multiprocessor one
    shared_bytes: int = 48 << 10  # what any GPU grants a block without being asked
    tile: int = 64  # the edge of a transposed tile, in elements

    def blocks_for(self, count: int, per_thread: int = 1) -> int:
        return min(self.blocks, ceil_div(count, self.threads * per_thread))


class Placing(enum.IntEnum):
    """What is known of an operand only when it is run."""

    UNALIGNED = 0
    ALIGNED = 1  # to VECTOR_BYTES
    BY_VALUE = 2  # one element, whose bits stand in the place of its address


class KernelCall(NamedTuple):
    """`kernel(addresses, *params)`, where a param is a 64-bit integer or a tuple of params that are alike."""

    kernel: Callable[..., None]
    blocks: int
    params: tuple[Any, ...]
    shared_bytes: int = 0


# Gives the call for operands that are placed so, the inputs first.
CallMaker = Callable[[tuple[Placing, ...]], KernelCall]


def words_of(params: tuple[Any, ...]) -> Iterator[int]:
    """The integers in the order in which a compiled kernel takes them."""
    for param in params:
        if isinstance(param, tuple):
            yield from words_of(param)
        else:
            yield param
