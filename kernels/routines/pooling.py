"""Pooling of contiguous (planes, height, width) blocks. A unit of work is one row of the result."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.pointers import pointer, reader
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div
from opdispatch.kernels.routines.windows import Slides, in_all_planes, taps

FLOAT64_BYTES = 8


@inline
def _first_inside(position: Any, stride: int, padding: int, dilation: int) -> Any:
    """Where a window's first element that is past the leading padding lies."""
    start = position * stride - padding
    return np.maximum(start, start % dilation)


def _max_generic(source: np.ndarray, out: np.ndarray, indices: np.ndarray, *, window: Slides) -> None:
    height, width = source.shape[1:]
    rows, columns = out.shape[1:]
    (_, *along_y), (_, *along_x) = window
    source = widen(source)
    places = np.arange(height * width, dtype=indices.dtype).reshape(height, width)
    best = np.full(out.shape, -np.inf, np.float32)
    # A window that holds only -inf keeps the index of its first element.
    tops = _first_inside(np.arange(rows), *along_y)
    lefts = _first_inside(np.arange(columns), *along_x)
    indices[...] = tops[:, None] * width + lefts
    for _, positions, elements in taps(window, (height, width), (slice(0, rows), slice(0, columns))):
        values = source[in_all_planes(*elements)]
        results = in_all_planes(*positions)
        wins = (values > best[results]) | np.isnan(values)
        np.copyto(best[results], values, where=wins)
        np.copyto(indices[results], places[elements], where=wins)
    out[...] = cast(best, out.dtype.name)


@task
def _max_task(dtype: str, index_dtype: str) -> Callable[..., int]:
    def pool(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        height, width, rows, columns = params[0], params[1], params[2], params[3]
        size_y, stride_y, padding_y, dilation_y = params[4], params[5], params[6], params[7]
        size_x, stride_x, padding_x, dilation_x = params[8], params[9], params[10], params[11]
        out, indices = pointer(data[1], dtype), pointer(data[2], index_dtype)
        for unit in range(begin, end):
            plane, row = unit // rows, unit % rows
            source = reader(data[0], dtype) + plane * height * width
            top = _first_inside(row, stride_y, padding_y, dilation_y)
            bottom = min(row * stride_y - padding_y + size_y * dilation_y, height)
            for column in range(columns):
                left = column * stride_x - padding_x
                right = min(left + size_x * dilation_x, width)
                if left < 0:
                    left %= dilation_x
                best = np.float32(-np.inf)
                place = top * width + left
                y = top
                while y < bottom:  # a range with a step would divide to find its length
                    at = y * width + left
                    while at < y * width + right:
                        value = source[at]
                        wins = (value > best) | (value != value)  # NaN wins; `or` would branch
                        best = value if wins else best
                        place = at if wins else place
                        at += dilation_x
                    y += dilation_y
                out[unit * columns + column] = best
                indices[unit * columns + column] = place
        return 0

    return pool


def _max_native(source: Operand, out: Operand, indices: Operand, *, window: Slides) -> list[Job]:
    planes, rows, columns = out.shape
    along_y, along_x = window
    params = [*source.shape[1:], rows, columns, *along_y, *along_x]
    cost = 4 * (source.nbytes + indices.nbytes)
    return [Job(_max_task(source.dtype, indices.dtype), planes * rows, params, cost)]


max_pool = Routine(_max_generic, _max_native)


def _average_rows(x: np.ndarray, count: int) -> np.ndarray:
    """Pool the middle axis, and swap it with the last."""
    length = x.shape[1]
    spans = [slice(at * length // count, ceil_div((at + 1) * length, count)) for at in range(count)]
    return np.stack([x[:, span].mean(1, dtype=np.float64) for span in spans], axis=2)


def _average_generic(source: np.ndarray, out: np.ndarray) -> None:
    rows, columns = out.shape[1:]
    pooled_in_height = _average_rows(widen(source), rows)
    out[...] = cast(_average_rows(pooled_in_height, columns), out.dtype.name)


@task
def _average_task(dtype: str, out_dtype: str) -> Callable[..., int]:
    def pool(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        height, width, rows, columns = params[0], params[1], params[2], params[3]
        totals = pointer(scratch, "float64")
        out = pointer(data[1], out_dtype)
        for unit in range(begin, end):
            plane, row = unit // rows, unit % rows
            top = row * height // rows
            bottom = ((row + 1) * height + rows - 1) // rows
            for x in range(width):
                totals[x] = 0
            for y in range(top, bottom):
                source = reader(data[0], dtype) + (plane * height + y) * width
                for x in range(width):
                    totals[x] += source[x]
            for column in range(columns):
                left = column * width // columns
                right = ((column + 1) * width + columns - 1) // columns
                total = 0.0
                for x in range(left, right):
                    total += totals[x]
                out[unit * columns + column] = total / ((bottom - top) * (right - left))
        return 0

    return pool


def _average_native(source: Operand, out: Operand) -> list[Job]:
    planes, rows, columns = out.shape
    height, width = source.shape[1:]
    params = [height, width, rows, columns]
    cost = 2 * source.nbytes + 8 * out.nbytes
    return [Job(_average_task(source.dtype, out.dtype), planes * rows, params, cost, scratch=FLOAT64_BYTES * width)]


adaptive_average_pool = Routine(_average_generic, _average_native)
