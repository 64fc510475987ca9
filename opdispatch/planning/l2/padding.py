"""Padding with a constant, where a negative pad crops."""

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.planner import Planner

Margins = list[tuple[int, int]]  # before and after each dimension


def _margins(p: Planner, x: Value, pad: Shape) -> Margins:
    if len(pad) % 2 or len(pad) > 2 * x.rank:
        raise refusal(f"pad is {list(pad)}, but must hold pairs, for at most the {x.rank} dimensions of self")
    if min(pad, default=0) < 0 and x.dtype in p.listed("pad_only"):
        raise refusal(f"pad is {list(pad)}, but {x.dtype} takes no negative pad")
    margins = [(0, 0)] * (x.rank - len(pad) // 2) + list(zip(pad[::2], pad[1::2], strict=True))[::-1]
    for axis, (before, after) in enumerate(margins):
        if x.shape[axis] + min(before, 0) + min(after, 0) < 0:
            raise refusal(f"pad {list(pad)} crops more than the {x.shape[axis]} elements of dimension {axis}")
    return margins


def _launch(p: Planner, x: Value, margins: Margins, value: Value, shape: list[int]) -> Value:
    if x.size == 0 and x.dtype not in p.listed("pad_only"):
        return p.launch_new("Fill", [value], shape, x.dtype)
    x = l0.contiguous(p, x)
    grown = [size + max(before, 0) + max(after, 0) for size, (before, after) in zip(x.shape, margins, strict=True)]
    if x.dtype == "bool" and grown != list(x.shape):
        as_bytes = [p.launch_new("Cast", [each], each.shape, "int8", hidden=True) for each in (x, value)]
        x = p.launch_new("Cast", [p.launch_new("PadV3", as_bytes, grown, "int8")], grown, "bool", hidden=True)
    elif grown != list(x.shape):
        x = p.launch_new("PadV3", [x, value], grown, x.dtype)
    for axis in reversed(range(x.rank) if grown != shape else ()):
        if any(margins[axis]):
            x = p.launch_new("StridedSlice", [x], [*grown[:axis], *shape[axis:]], x.dtype)
    return x


def constant_pad(p: Planner, x: Value, pad: Shape, value: Scalar) -> Value:
    margins = _margins(p, x, pad)
    if not any(pad):
        return l0.contiguous(p, x)
    shape = [size + sum(margin) for size, margin in zip(x.shape, margins, strict=True)]
    filler = p.constant(value, x.dtype)
    result = inner = _launch(p, x, margins, filler, shape)
    for axis, (before, after) in enumerate(margins):
        x = x.narrow(axis, max(-before, 0), x.shape[axis] + min(before, 0) + min(after, 0))
        start, length = max(before, 0), x.shape[axis]
        p.map("copy", [filler], inner.narrow(axis, 0, start))
        p.map("copy", [filler], inner.narrow(axis, start + length, max(after, 0)))
        inner = inner.narrow(axis, start, length)
    p.map("copy", [x], inner)
    return result
