"""How threads find their elements, and how they keep several loads in flight."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opdispatch.core.layouts import by_stride, merge_axes
from opdispatch.kernels.cuda.primitives import advanced, quotient
from opdispatch.kernels.jobs import Operand

BATCH = 4  # the reads that a sweep starts before it waits for one


class Axis(NamedTuple):
    size: int
    strides: tuple[int, ...]  # of each operand, in bytes

    def in_steps_of(self, step: int) -> "Axis":
        return Axis(-(-self.size // step), tuple(stride * step for stride in self.strides))


def axes_of(shape: Sequence[int], operands: Sequence[Operand]) -> list[Axis]:
    """The fewest axes that walk this shape, at least one, from the last operand's innermost outwards."""
    order = by_stride(operands[-1].strides)
    strides = [[x.strides[axis] * x.itemsize for axis in order] for x in operands]
    sizes, merged = merge_axes([shape[axis] for axis in order], strides)
    axes = [Axis(size, tuple(steps)) for size, *steps in zip(sizes, *merged, strict=True)]
    return axes[::-1] or [Axis(1, (0,) * len(operands))]


def walk_of(axes: Sequence[Axis]) -> tuple[Any, ...]:
    """The params `sizes`, `strides` and `count` of a kernel."""
    sizes = tuple(axis.size for axis in axes)
    return sizes, tuple(axis.strides for axis in axes), math.prod(sizes)


def locate(addresses: Any, sizes: Any, strides: Any, position: int) -> Any:
    """Each operand's address at a position of a walk."""
    outermost = len(sizes) - 1
    for axis in range(outermost):
        outer = quotient(position, sizes[axis])
        addresses = advanced(addresses, strides[axis], position - outer * sizes[axis])
        position = outer
    return advanced(addresses, strides[outermost], position)


def sweeper(read: Callable[[Any, int], Any], write: Callable[[Any, Any], None]) -> Callable[..., None]:
    """A function that does `write(state, read(state, position))` for `range(position, count, step)`, in order.

    A compiler may not move a load above a store, so the reads of a batch are written out first. One that would fall
    past the end repeats the last position, and is dropped.
    """

    def sweep(state: Any, position: int, count: int, step: int) -> None:
        last = count - 1
        while position <= last:
            first = read(state, position)
            second = read(state, min(position + step, last))
            third = read(state, min(position + 2 * step, last))
            fourth = read(state, min(position + 3 * step, last))
            write(state, first)
            if position + step <= last:
                write(state, second)
            if position + 2 * step <= last:
                write(state, third)
            if position + 3 * step <= last:
                write(state, fourth)
            position += BATCH * step

    return sweep
