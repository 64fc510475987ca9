"""Padding with a constant, where a negative pad crops."""

from typing import NamedTuple

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.shapes import PadOptions


class _Margin(NamedTuple):
    """The elements that one dimension gains at each end, or loses if negative."""

    before: int
    after: int

    @property
    def added(self) -> int:
        return max(self.before, 0) + max(self.after, 0)

    @property
    def cropped(self) -> int:
        return max(-self.before, 0) + max(-self.after, 0)


def _margins(p: Planner[PadOptions], x: Value, pad: Shape) -> list[_Margin]:
    """A margin for each dimension. `pad` holds pairs, starting from the last dimension."""
    if len(pad) % 2 != 0 or len(pad) > 2 * x.rank:
        raise refusal(f"pad is {list(pad)}, but must hold pairs, for at most the {x.rank} dimensions of self")
    if min(pad, default=0) < 0 and x.dtype in p.options.pad_only:
        raise refusal(f"pad is {list(pad)}, but {x.dtype} takes no negative pad")
    given = [_Margin(before, after) for before, after in zip(pad[::2], pad[1::2], strict=True)]
    margins = [_Margin(0, 0)] * (x.rank - len(given)) + given[::-1]
    for axis, margin in enumerate(margins):
        if margin.cropped > x.shape[axis]:
            raise refusal(f"pad {list(pad)} crops more than the {x.shape[axis]} elements of dimension {axis}")
    return margins


def _launch_pad(p: Planner[PadOptions], x: Value, margins: list[_Margin], filler: Value) -> Value:
    """Record the launches that add the positive margins."""
    if not any(margin.added for margin in margins):
        return x
    shape = [size + margin.added for size, margin in zip(x.shape, margins, strict=True)]
    attributes = {"paddings": tuple(max(side, 0) for margin in margins for side in margin)}
    if x.dtype not in p.options.in_int8:
        return p.launch_new("PadV3", [x, filler], shape, x.dtype, attributes=attributes)
    inputs = [p.launch_new("Cast", [each], each.shape, "int8", hidden=True) for each in (x, filler)]
    padded = p.launch_new("PadV3", inputs, shape, "int8", attributes=attributes)
    return p.launch_new("Cast", [padded], shape, x.dtype, hidden=True)


def _launch_crops(p: Planner, x: Value, margins: list[_Margin]) -> Value:
    """If any margin is negative, record a slice of each dimension that has a margin, from the last."""
    if not any(margin.cropped for margin in margins):
        return x
    for axis in reversed(range(x.rank)):
        if margins[axis] != _Margin(0, 0):
            shape = list(x.shape)
            shape[axis] -= margins[axis].cropped
            x = p.launch_new("StridedSlice", [x], shape, x.dtype, attributes={"axes": (axis,)})
    return x


def _write_padded(p: Planner, x: Value, margins: list[_Margin], filler: Value, result: Value) -> None:
    """Fill the margins one dimension at a time, and copy what is left of x between them."""
    unwritten = result
    for axis, margin in enumerate(margins):
        length = x.shape[axis] - margin.cropped
        x = x.narrow(axis, max(-margin.before, 0), length)
        start = max(margin.before, 0)
        p.map("copy", [filler], unwritten.narrow(axis, 0, start))
        p.map("copy", [filler], unwritten.narrow(axis, start + length, max(margin.after, 0)))
        unwritten = unwritten.narrow(axis, start, length)
    p.map("copy", [x], unwritten)


def constant_pad(p: Planner[PadOptions], x: Value, pad: Shape, value: Scalar) -> Value:
    margins = _margins(p, x, pad)
    if not any(pad):
        return l0.contiguous(p, x)
    filler = p.constant(value, x.dtype)
    if x.size == 0 and x.dtype not in p.options.pad_only:
        shape = [size + margin.before + margin.after for size, margin in zip(x.shape, margins, strict=True)]
        result = p.launch_new("Fill", [filler], shape, x.dtype)
    else:
        padded = _launch_pad(p, l0.contiguous(p, x), margins, filler)
        result = _launch_crops(p, padded, margins)
    _write_padded(p, x, margins, filler, result)
    return result
