"""The geometry of a window that slides over a tensor's last dimensions."""

from typing import NamedTuple

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import Attribute

INT32_MAX = (1 << 31) - 1


def per_axis(name: str, values: Shape, count: int, least: int) -> Shape:
    """An attribute with a value for each of so many dimensions, or one for all."""
    if len(values) not in (1, count):
        allowed = f"one value or {count}" if count > 1 else "one value"
        raise refusal(f"{name} is {list(values)}, but must have {allowed}")
    if not all(least <= value <= INT32_MAX for value in values):
        raise refusal(f"{name} is {list(values)}, but its values must lie in [{least}, {INT32_MAX}]")
    return values if len(values) == count else values * count


class Slide(NamedTuple):
    """How the window moves along one dimension."""

    size: int
    stride: int
    padding: int
    dilation: int

    @property
    def reach(self) -> int:
        """How many elements lie from the window's first to its last."""
        return (self.size - 1) * self.dilation + 1

    def positions(self, length: int, ceil_mode: bool = False) -> int:
        """With `ceil_mode` a last window may overhang the padding, if it does not start in it."""
        room = length + 2 * self.padding - self.reach
        if not ceil_mode:
            return room // self.stride + 1
        moves = (room + self.stride - 1) // self.stride
        last_starts_in_padding = moves * self.stride >= length + self.padding
        return moves if last_starts_in_padding else moves + 1

    def covered(self, positions: int) -> int:
        """The shortest length that has so many positions."""
        return (positions - 1) * self.stride + self.reach - 2 * self.padding


Window = tuple[Slide, ...]


def window_of(sizes: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Window:
    strides = per_axis("stride", stride, len(sizes), least=1)
    paddings = per_axis("padding", padding, len(sizes), least=0)
    dilations = per_axis("dilation", dilation, len(sizes), least=1)
    return tuple(map(Slide, sizes, strides, paddings, dilations))


def window_attributes(window: Window) -> dict[str, Attribute]:
    """A window as a launch records it."""
    sizes, strides, paddings, dilations = zip(*window, strict=True)
    return {"kernel_size": sizes, "stride": strides, "padding": paddings, "dilation": dilations}


def positions(window: Window, lengths: Shape, ceil_mode: bool = False) -> Shape:
    """How many places the window takes along each dimension."""
    counts = tuple(slide.positions(length, ceil_mode) for slide, length in zip(window, lengths, strict=True))
    if min(counts) < 1:
        reach = [slide.reach for slide in window]
        padding = [slide.padding for slide in window]
        raise refusal(f"a window that spans {reach} does not fit the sizes {list(lengths)} with the padding {padding}")
    return counts
