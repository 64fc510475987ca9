"""A plan: the launches that the chip would make, and the work that gives the same result here. It holds no data."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opdispatch.core import layouts
from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import Core, Launch, Stake, TensorSpec
from opdispatch.registry.releases import Release

MAX_RANK = 8


@dataclass(frozen=True, eq=False)
class Buffer:
    """An argument's or an output's memory, found at `slot` when the plan runs, or else an intermediate."""

    spec: TensorSpec
    slot: int | None = None
    # Where known: the view's offset in its storage, and the storage's size, in elements.
    storage: tuple[int, int] | None = None


@dataclass(frozen=True)
class Value:
    """A view of a buffer. Making one launches nothing."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    dtype: str
    offset: int = 0

    @classmethod
    def of(cls, buffer: Buffer) -> "Value":
        return cls(buffer, buffer.spec.shape, buffer.spec.strides, buffer.spec.dtype)

    @property
    def spec(self) -> TensorSpec:
        return TensorSpec(self.shape, self.dtype, self.strides, self.buffer.spec.format)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * ITEMSIZE[self.dtype]

    @property
    def is_contiguous(self) -> bool:
        return layouts.is_contiguous(self.shape, self.strides)

    @property
    def is_intermediate(self) -> bool:
        return self.buffer.slot is None

    def view(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> "Value":
        return Value(self.buffer, tuple(shape), tuple(strides), self.dtype, self.offset + offset)

    def reshape(self, shape: Sequence[int]) -> "Value":
        assert self.is_contiguous and math.prod(shape) == self.size
        return self.view(shape, layouts.contiguous_strides(shape))

    def permute(self, order: Sequence[int]) -> "Value":
        return self.view([self.shape[axis] for axis in order], [self.strides[axis] for axis in order])

    def narrow(self, dim: int, start: int, length: int, step: int = 1) -> "Value":
        shape, strides = list(self.shape), list(self.strides)
        shape[dim], strides[dim] = length, strides[dim] * step
        return self.view(shape, strides, start * self.strides[dim])

    def expand(self, shape: Shape) -> "Value":
        return self.view(shape, layouts.broadcast_strides(self.shape, self.strides, shape))

    def reinterpret(self, dtype: str) -> "Value":
        assert ITEMSIZE[dtype] == ITEMSIZE[self.dtype]
        return replace(self, dtype=dtype)


@dataclass(frozen=True)
class Scalar:
    """A scalar argument. Plans are shared between its values, so a family asks `Planner.guard` about them."""

    dtype: str
    is_array: bool = False  # a 0-d array, whose own dtype can decide the result's
    slot: int = -1


@dataclass(frozen=True)
class Map:
    """Write a scalar function of the inputs, broadcast to its shape, into a view.

    `function` is the name of one under kernels/scalar/, such as "maximum", or a user's own function.
    """

    function: str | Callable[..., Any]
    inputs: tuple[Value, ...]
    outputs: tuple[Value]
    core: Core | None  # None where it stands for no launch
    launches: tuple[int, ...]


@dataclass(frozen=True)
class Compute:
    """Run a routine. One with no outputs is a check.

    `routine` is a name in kernels/catalogue.py, such as "softmax", or a user's own Routine. The name says what is
    computed, and the back end decides how.
    """

    routine: Any
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    core: Core | None
    launches: tuple[int, ...]
    params: dict[str, Any]


Guard = tuple[int, Callable[[Any], Any], Any]  # a scalar's slot, a question about its value, and the answer


@dataclass(frozen=True, eq=False)
class Plan:
    """At run time the slots hold the arguments, the members of tensor lists, the outputs, then the constants."""

    op: str
    arch: str
    release: Release
    launches: tuple[Launch, ...]
    caveats: tuple[str, ...]
    stakes: tuple[Stake, ...]  # one for each caveat
    narrowings: tuple[str, ...]  # where the chip silently computes in less precision than it was given
    workspace_size: int
    work: tuple[Map | Compute, ...]
    inputs: tuple[tuple[str, Buffer], ...]  # tensors, by name
    scalars: tuple[Scalar, ...]
    outputs: tuple[Buffer, ...]
    absent: frozenset[int]  # the positions of outputs that were not asked for, which come back as None
    constants: tuple[tuple[Any, str], ...]
    guards: tuple[Guard, ...]
    out_is_self: bool
    returns_self: bool  # the result is the first argument, untouched
    is_data_dependent: bool  # the outputs' shapes are upper bounds

    @functools.cached_property
    def is_runnable(self) -> bool:
        """Whether the work gives values to all that the caller sees. If not, only the launches are known."""
        written: set[Buffer] = set()
        unknown: set[Buffer] = set()  # computed from memory that nothing wrote
        for node in self.work:
            read = {x.buffer for x in node.inputs if x.is_intermediate and x.size}
            if not read <= written or read & unknown:
                if not node.outputs or not all(x.is_intermediate for x in node.outputs):
                    return False
                unknown.update(x.buffer for x in node.outputs)
            written.update(x.buffer for x in node.outputs)
        return True

    def fits(self, values: Sequence[Any]) -> bool:
        """Whether these scalars take the route that was planned."""
        for slot, question, answer in self.guards:
            value = values[slot]
            try:
                if question(value.item() if hasattr(value, "item") else value) != answer:
                    return False
            except OverflowError:  # binding then refuses the number
                return False
        return True
