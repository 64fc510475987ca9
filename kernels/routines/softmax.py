"""Softmax, its logarithm and their gradients, along the middle axis of a contiguous (outer, size, inner) block.

Nothing tests for NaN or infinity: x - max(x) is NaN for just the lines that PyTorch fills with NaN.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu import rows
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import pointer, reader
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div
from opdispatch.kernels.scalar.elementary import exp, log

WIDTH = 256  # the lines that one unit works on side by side, where they are not rows
COST = 16  # of an element, as the bytes that could be moved in its time


def _jobs(
    row_task: Callable[..., int], column_task: Callable[..., int], out: Operand, is_log: bool, kept: int
) -> list[Job]:
    """`kept` is the bytes of scratch that a row needs for each element."""
    outer, size, inner = out.shape
    if inner == 1:
        params, scratch = [size, rows.streams(out, size)], rows.STAGE_BYTES + kept * size
        return [Job(row_task(out.dtype, is_log), outer, params, COST * out.size, scratch)]
    units = outer * ceil_div(inner, WIDTH)
    return [Job(column_task(out.dtype, is_log), units, [size, inner], COST * out.size, 16 * WIDTH)]


@inline
def _columns_of(unit: int, size: int, inner: int) -> tuple[int, int]:
    """A unit's first element, and how many lines it has."""
    blocks = (inner + WIDTH - 1) // WIDTH
    first = unit % blocks * WIDTH
    return unit // blocks * size * inner + first, min(WIDTH, inner - first)


def _forward_generic(x: np.ndarray, out: np.ndarray, *, is_log: bool) -> None:
    x = widen(x)
    shifted = x - x.max(1, keepdims=True)
    powers = np.exp(shifted)
    total = powers.sum(1, np.float64, keepdims=True).astype(x.dtype)
    out[...] = cast(shifted - np.log(total) if is_log else powers / total, out.dtype.name)


@inline
def _ordered(bits: Any) -> Any:
    """Turns a float's bits into an integer of the same order, and back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@rows.sweep
def _largest(x: Any, size: int) -> Any:
    # LLVM vectorises a maximum of floats only if it may assume that none is NaN.
    use_wide_vectors()
    peak = np.int32(-(1 << 31))
    for position in range(size):
        peak = max(peak, _ordered(np.float32(x[position]).view(np.int32)))
    return np.int32(_ordered(peak)).view(np.float32)


@inline
def _power(position: int, x: Any, peak: Any) -> Any:
    return exp(x[position] - peak)


@inline
def _kept_power(position: int, x: Any, peak: Any, powers: Any) -> Any:
    power = powers[position] = exp(x[position] - peak)
    return power


@inline
def _scaled(position: int, powers: Any, scale: Any) -> Any:
    return powers[position] * scale


@inline
def _lowered(position: int, x: Any, peak: Any, log_total: Any) -> Any:
    return x[position] - peak - log_total


@task
def _forward_rows(dtype: str, is_log: bool) -> Callable[..., int]:
    def normalize(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed = params[0], params[1]
        stage, powers = pointer(scratch, dtype), pointer(scratch + rows.STAGE_BYTES, "float32")
        for row in range(begin, end):
            x, out = reader(data[0], dtype) + row * size, pointer(data[1], dtype) + row * size
            peak = _largest(x, size)
            if is_log:
                log_total = np.float32(np.log(rows.total(_power, (x, peak), size)))
                rows.write(_lowered, (x, peak, log_total), size, out, stage, is_streamed, x + size)
            else:
                scale = np.float32(1 / rows.total(_kept_power, (x, peak, powers), size))
                rows.write(_scaled, (powers, scale), size, out, stage, is_streamed, x + size)
        return 0

    return normalize


@task
def _forward_columns(dtype: str, is_log: bool) -> Callable[..., int]:
    def normalize(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner = params[0], params[1]
        totals, peaks = pointer(scratch, "float64"), pointer(scratch + 8 * WIDTH, "float32")
        terms = peaks + WIDTH
        for unit in range(begin, end):
            first, width = _columns_of(unit, size, inner)
            for column in range(width):
                totals[column], peaks[column] = 0, -np.inf
            for start in range(first, first + size * inner, inner):
                x = reader(data[0], dtype) + start
                for column in range(width):
                    peaks[column] = x[column] if x[column] > peaks[column] else peaks[column]
            for start in range(first, first + size * inner, inner):
                x = reader(data[0], dtype) + start
                for column in range(width):
                    totals[column] += exp(x[column] - peaks[column])
            for column in range(width):
                terms[column] = log(np.float32(totals[column])) if is_log else 1 / totals[column]
            for start in range(first, first + size * inner, inner):
                x, out = reader(data[0], dtype) + start, pointer(data[1], dtype) + start
                for column in range(width):
                    shifted = x[column] - peaks[column]
                    out[column] = shifted - terms[column] if is_log else exp(shifted) * terms[column]
        return 0

    return normalize


def _forward_native(x: Operand, out: Operand, *, is_log: bool) -> list[Job]:
    return _jobs(_forward_rows, _forward_columns, out, is_log, kept=0 if is_log else 4)


softmax = Routine(_forward_generic, _forward_native)


def _backward_generic(grad: np.ndarray, y: np.ndarray, out: np.ndarray, *, is_log: bool) -> None:
    grad, y = widen(grad), widen(y)
    total = (grad if is_log else grad * y).sum(1, np.float64, keepdims=True).astype(y.dtype)
    out[...] = cast(grad - np.exp(y) * total if is_log else (grad - total) * y, out.dtype.name)


@inline
def _gradient(position: int, grad: Any, y: Any, total: Any) -> Any:
    return (grad[position] - total) * y[position]


@inline
def _log_gradient(position: int, grad: Any, y: Any, total: Any) -> Any:
    return grad[position] - exp(y[position]) * total


@task
def _backward_rows(dtype: str, is_log: bool) -> Callable[..., int]:
    gradient = _log_gradient if is_log else _gradient

    def differentiate(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed, stage = params[0], params[1], pointer(scratch, dtype)
        for row in range(begin, end):
            grad, y = reader(data[0], dtype) + row * size, reader(data[1], dtype) + row * size
            total = rows.total(rows.element, (grad,), size) if is_log else rows.total(rows.product, (grad, y), size)
            out = pointer(data[2], dtype) + row * size
            rows.write(gradient, (grad, y, np.float32(total)), size, out, stage, is_streamed, grad + size)
        return 0

    return differentiate


@task
def _backward_columns(dtype: str, is_log: bool) -> Callable[..., int]:
    gradient = _log_gradient if is_log else _gradient

    def differentiate(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner, totals = params[0], params[1], pointer(scratch, "float64")
        for unit in range(begin, end):
            first, width = _columns_of(unit, size, inner)
            for column in range(width):
                totals[column] = 0
            for start in range(first, first + size * inner, inner):
                grad, y = reader(data[0], dtype) + start, reader(data[1], dtype) + start
                for column in range(width):
                    totals[column] += grad[column] if is_log else grad[column] * y[column]
            for start in range(first, first + size * inner, inner):
                grad, y = reader(data[0], dtype) + start, reader(data[1], dtype) + start
                out = pointer(data[2], dtype) + start
                for column in range(width):
                    out[column] = gradient(column, grad, y, np.float32(totals[column]))
        return 0

    return differentiate


def _backward_native(grad: Operand, y: Operand, out: Operand, *, is_log: bool) -> list[Job]:
    return _jobs(_backward_rows, _backward_columns, out, is_log, kept=0)


softmax_gradient = Routine(_backward_generic, _backward_native)
