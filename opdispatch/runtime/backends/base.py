"""The interface between a Runner and a kind of machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from opdispatch.core.specs import TensorSpec
from opdispatch.planning.ir import Buffer, Plan
from opdispatch.runtime.fusion import Step

# An array in a back end's memory. Its type is the back end's choice. A Runner reads only `flags.writeable` and
# `flags.c_contiguous`, which mean what they do in NumPy, and asks the back end for all else.
Array = Any
# Where each buffer's array is found in the list that a run holds.
Slots = Mapping[Buffer, int]
# Does a step, or a part of one, on that list. It returns 0 or None, or else a status for `Backend.raise_failure`.
Action = Callable[[list[Array]], int | None]


class Backend(ABC):
    """Memory and kernels on one kind of machine.

    A plan says what to compute, in names and views that mean the same everywhere. A Runner orders and fuses that work
    into steps, and decides when to allocate and what may overlap. The back end does whatever touches an array.

    A Runner calls `adapt`, `allocator` and `actions` once, when it is built, so they may be slow. What the last two
    return is called on every run, from any thread, and must keep no array. `upload` and `may_overlap` are on that path
    too. A back end is part of the key under which Runners are cached, so there is one instance for each device.
    """

    def adapt(self, plan: Plan) -> Plan:
        """The plan, plus the copies that bring operands into a dtype and layout that these kernels can read.

        This comes before fusion, so such a copy merges with the pointwise work that feeds it.
        """
        return plan

    @abstractmethod
    def actions(self, step: Step, slots: Slots) -> list[Action]:
        """Compile a step into functions to call in order.

        `step.core` is the core that the chip would use, and what follows from it here is the back end's choice. Where
        a result's shape depends on the data, the action puts a new array into that result's slot.
        """

    def raise_failure(self, status: int, step: Step, slots: Slots, held: list[Array]) -> None:
        """Raise the MemoryError or BadData behind a status. Actions that raise their own errors need no override."""
        raise RuntimeError(f"a kernel failed with status {status}")

    @abstractmethod
    def allocator(self, spec: TensorSpec) -> Callable[[], Array]:
        """A function that returns a new contiguous array, with any contents, or raises MemoryError."""

    @abstractmethod
    def upload(self, value: Any, dtype: np.dtype, /) -> Array:
        """A scalar argument or a plan's constant as an array. Raises OverflowError if an integer does not fit."""

    @abstractmethod
    def may_overlap(self, first: Array, second: Array, /) -> bool:
        """A quick test, which may be true of arrays that only interleave, and is never false of ones that overlap."""

    @abstractmethod
    def overlaps(self, first: Array, second: Array, /) -> bool:
        """Whether the arrays really have an element in common. A call is refused on this, so it must be exact."""

    @abstractmethod
    def is_same_view(self, first: Array, second: Array, /) -> bool:
        """Whether the arrays have the same address, shape, strides and dtype."""

    @abstractmethod
    def byte_bounds(self, array: Array, /) -> tuple[int, int]:
        """The address of an array's lowest byte, and the one past its highest."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait until all actions so far have finished. A traced run calls this round each step, to time it."""
