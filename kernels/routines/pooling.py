"""Pooling of contiguous (planes, height, width) blocks. A unit of work is one row of the result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.pointers import pointer, reader
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div
from opdispatch.kernels.routines.windows import Slides, taps


@inline
def _first_inside(position: Any, stride: int, padding: int, dilation: int) -> Any:
    """Where a window's first element that is past the leading padding lies."""
    start = position * stride - padding
    return np.maximum(start, start % dilation)


def _max_generic(source: np.ndarray, out: np.ndarray, indices: np.ndarray, *, window: Slides) -> None:
    (_, height, width), (_, rows, columns) = source.shape, out.shape
    source, best = widen(source), np.full(out.shape, -np.inf, np.float32)
    places = np.arange(height * width, dtype=indices.dtype).reshape(height, width)
    tops, lefts = (
        _first_inside(np.arange(count), *slide[1:]) for count, slide in zip((rows, columns), window, strict=True)
    )
    indices[...] = tops[:, None] * width + lefts
    for _, positions, elements in taps(window, (height, width), (slice(0, rows), slice(0, columns))):
        values = source[:, *elements]
        wins = (values > best[:, *positions]) | np.isnan(values)
        np.copyto(best[:, *positions], values, where=wins)
        np.copyto(indices[:, *positions], places[elements], where=wins)
    out[...] = cast(best, out.dtype.name)


@task
def _max_task(dtype: str, index_dtype: str) -> Callable[..., int]:
    def pool(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        height, width, rows, columns = params[0], params[1], params[2], params[3]
        size_y, stride_y, padding_y, dilation_y = params[4], params[5], params[6], params[7]
        size_x, stride_x, padding_x, dilation_x = params[8], params[9], params[10], params[11]
        out, indices = pointer(data[1], dtype), pointer(data[2], index_dtype)
        for unit in range(begin, end):
            source, row = reader(data[0], dtype) + unit // rows * height * width, unit % rows
            top = _first_inside(row, stride_y, padding_y, dilation_y)
            bottom = min(row * stride_y - padding_y + size_y * dilation_y, height)
            for column in range(columns):
                left = column * stride_x - padding_x
                right = min(left + size_x * dilation_x, width)
                if left < 0:
                    left %= dilation_x
                best, place, y = np.float32(-np.inf), top * width + left, top
                while y < bottom:  # a range with a step would divide to find its length
                    at = y * width + left
                    while at < y * width + right:
                        value = source[at]
                        wins = (value > best) | (value != value)
                        best, place = value if wins else best, at if wins else place
                        at += dilation_x
                    y += dilation_y
                out[unit * columns + column], indices[unit * columns + column] = best, place
        return 0

    return pool


def _max_native(source: Operand, out: Operand, indices: Operand, *, window: Slides) -> list[Job]:
    params = [*source.shape[1:], *out.shape[1:], *window[0], *window[1]]
    cost = 4 * (source.nbytes + indices.nbytes)
    return [Job(_max_task(source.dtype, indices.dtype), out.shape[0] * out.shape[1], params, cost)]


max_pool = Routine(_max_generic, _max_native)


def _average_rows(x: np.ndarray, count: int) -> np.ndarray:
    """Pool the middle axis, and swap it with the last."""
    length = x.shape[1]
    spans = [slice(at * length // count, ceil_div((at + 1) * length, count)) for at in range(count)]
    return np.stack([x[:, span].mean(1, dtype=np.float64) for span in spans], axis=2)


def _average_generic(source: np.ndarray, out: np.ndarray) -> None:
    out[...] = cast(_average_rows(_average_rows(widen(source), out.shape[1]), out.shape[2]), out.dtype.name)


@task
def _average_task(dtype: str, out_dtype: str) -> Callable[..., int]:
    def pool(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        height, width, rows, columns = params[0], params[1], params[2], params[3]
        totals, out = pointer(scratch, "float64"), pointer(data[1], out_dtype)
        for unit in range(begin, end):
            plane, row = unit // rows, unit % rows
            top, bottom = row * height // rows, ((row + 1) * height + rows - 1) // rows
            for x in range(width):
                totals[x] = 0
            for y in range(top, bottom):
                source = reader(data[0], dtype) + (plane * height + y) * width
                for x in range(width):
                    totals[x] += source[x]
            for column in range(columns):
                left, right = column * width // columns, ((column + 1) * width + columns - 1) // columns
                total = 0.0
                for x in range(left, right):
                    total += totals[x]
                out[unit * columns + column] = total / ((bottom - top) * (right - left))
        return 0

    return pool


def _average_native(source: Operand, out: Operand) -> list[Job]:
    params, cost = [*source.shape[1:], *out.shape[1:]], 2 * source.nbytes + 8 * out.nbytes
    return [Job(_average_task(source.dtype, out.dtype), out.shape[0] * out.shape[1], params, cost, 8 * source.shape[2])]


adaptive_average_pool = Routine(_average_generic, _average_native)
