"""Tensors without their data, and the launches that take them."""

import math
import operator
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from opdispatch.core import layouts
from opdispatch.core.dtypes import ITEMSIZE, dtype_name
from opdispatch.core.errors import DispatchError

Core = Literal["AiCore", "AiCpu"]
Stake = Literal["refusal", "core", "values", "launches"]  # what a caveat could change, the weightiest first
Attribute = bool | int | float | str | tuple[int, ...]
MAX_RANK = 64  # NumPy's own limit
PLAIN_FORMAT = "ND"
MEMSET = "MemSet"  # the kernel that zeroes memory for the next one to add into

_SPEC = re.compile(r"(\w+)\s*\[([^\]]*)\]\s*(?:(\.T)|@\s*\[([^\]]*)\])?(?::(\w+))?")


def whole_numbers(values: Iterable[Any], name: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise DispatchError(f"{name} must be a sequence of whole numbers, not {values!r:.80}") from None


@dataclass(frozen=True, slots=True, init=False)
class TensorSpec:
    """A shape, a dtype's name, and strides in elements, which are contiguous by default.

    `format` is the chip's storage format. In any but ND, the shape is the physical one, with its padding.
    """

    shape: tuple[int, ...]
    dtype: str
    strides: tuple[int, ...]
    format: str = field(repr=False)

    def __init__(
        self, shape: Iterable[int], dtype: Any, strides: Iterable[int] | None = None, format: str = PLAIN_FORMAT
    ) -> None:
        sizes = whole_numbers(shape, "shape")
        steps = layouts.contiguous_strides(sizes[:MAX_RANK]) if strides is None else whole_numbers(strides, "strides")
        if len(sizes) > MAX_RANK or min(sizes, default=0) < 0:
            raise DispatchError(f"a shape has at most {MAX_RANK} sizes, none negative, unlike {list(sizes)!s:.80}")
        if len(steps) != len(sizes):
            raise DispatchError(f"the shape {list(sizes)} needs {len(sizes)} strides, not {len(steps)}")
        for name, value in (("shape", sizes), ("dtype", dtype_name(dtype)), ("strides", steps), ("format", format)):
            object.__setattr__(self, name, value)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * ITEMSIZE[self.dtype]

    def __str__(self) -> str:
        """The spelling that the command line takes."""
        return self._layout_text() if self.format == PLAIN_FORMAT else f"{self._layout_text()}:{self.format}"

    def _layout_text(self) -> str:
        if layouts.is_contiguous(self.shape, self.strides):
            return f"{self.dtype}{_listed(self.shape)}"
        if layouts.is_contiguous(self.shape[::-1], self.strides[::-1]):
            return f"{self.dtype}{_listed(self.shape[::-1])}.T"
        return f"{self.dtype}{_listed(self.shape)}@{_listed(self.strides)}"


def _listed(numbers: Iterable[int]) -> str:
    return f"[{','.join(map(str, numbers))}]"


def parse_spec(text: str) -> TensorSpec | None:
    """Read `float16[4,8]`, `float16[8,4].T` or `float16[4,8]@[16,2]`; None if the text has none of these forms."""
    if not (match := _SPEC.fullmatch(text.strip())):
        return None
    dtype, sizes, transposed, steps, format = match.groups()
    try:
        shape, strides = ([int(part) for part in (group or "").replace(",", " ").split()] for group in (sizes, steps))
    except ValueError:
        raise DispatchError(f"sizes and strides must be whole numbers, unlike those of {text!r:.80}") from None
    spec = TensorSpec(shape, dtype, None if steps is None else strides, format or PLAIN_FORMAT)
    return TensorSpec(spec.shape[::-1], dtype, spec.strides[::-1], spec.format) if transposed else spec


@dataclass(frozen=True, slots=True)
class Launch:
    """One kernel launch. Only those of a trace have `call`, `group` and times, and an imported one may have gaps."""

    op: str | None
    kernel: str | None
    core: Core | None
    inputs: tuple[TensorSpec, ...] = ()
    outputs: tuple[TensorSpec, ...] = ()
    reason: str = ""
    arch: str | None = None
    api: str = "aclnn"
    hidden: bool = False  # a copy or cast that the caller did not ask for
    call: int | None = None  # shared by the launches of one L2 call
    group: int | None = None  # shared by launches that ran together; the first of them has the times
    start_ns: int | None = None
    duration_ns: int | None = None
    attributes: tuple[tuple[str, Attribute], ...] = ()  # by name, what the shapes do not say: a convolution's groups
    device: int | None = None  # these three are a profile's: the device's number,
    step: int | None = None  # the step that the script had marked,
    blocks: int | None = None  # and how many blocks the kernel ran in
    estimate_ns: int | None = None  # the time model's, which never stands in duration_ns
    soc: str | None = None  # the chip's variant, once an estimate was asked for
    # In a check's own trace, the identities of the findings that are about it. No file keeps them.
    findings: tuple[Hashable, ...] = field(default=(), repr=False)

    @property
    def nbytes(self) -> int:
        """The bytes that it reads and writes."""
        return sum([math.prod(spec.shape) * ITEMSIZE[spec.dtype] for spec in self.inputs + self.outputs])


class Timing(NamedTuple):
    """One step of a run: the positions of the launches that it stood for, and when it ran."""

    launches: tuple[int, ...]
    start_ns: int
    duration_ns: int
