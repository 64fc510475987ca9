"""The geometry of a window that slides over a tensor's last dimensions."""

from typing import NamedTuple

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape

LARGEST = (1 << 31) - 1


def per_axis(name: str, values: Shape, count: int, least: int) -> Shape:
    """An attribute with a value for each of so many dimensions, or one for all."""
    if len(values) not in (1, count):
        raise refusal(f"{name} is {list(values)}, but must have one value{f' or {count}' * (count > 1)}")
    if not all(least <= value <= LARGEST for value in values):
        raise refusal(f"{name} is {list(values)}, but its values must lie in [{least}, {LARGEST}]")
    return values * (count // len(values))


class Slide(NamedTuple):
    """How the window moves along one dimension."""

    size: int
    stride: int
    padding: int
    dilation: int

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def positions(self, length: int, ceil_mode: bool = False) -> int:
        """With `ceil_mode` a last window may overhang the padding, if it does not start in it."""
        count = (length + 2 * self.padding - self.reach + ceil_mode * (self.stride - 1)) // self.stride + 1
        return count - (ceil_mode and (count - 1) * self.stride >= length + self.padding)

    def covered(self, positions: int) -> int:
        """The shortest length that has so many positions."""
        return (positions - 1) * self.stride + self.reach - 2 * self.padding


Window = tuple[Slide, ...]


def window_of(sizes: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Window:
    attributes = (("stride", stride, 1), ("padding", padding, 0), ("dilation", dilation, 1))
    return tuple(map(Slide, sizes, *(per_axis(name, values, len(sizes), least) for name, values, least in attributes)))


def positions(window: Window, lengths: Shape, ceil_mode: bool = False) -> Shape:
    counts = tuple(slide.positions(length, ceil_mode) for slide, length in zip(window, lengths, strict=True))
    if min(counts) < 1:
        reach, padding = [slide.reach for slide in window], [slide.padding for slide in window]
        raise refusal(f"a window that spans {reach} does not fit the sizes {list(lengths)} with the padding {padding}")
    return counts
