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
FLOAT32_BYTES = 4
FLOAT64_BYTES = 8
COLUMN_SCRATCH = WIDTH * (FLOAT64_BYTES + 2 * FLOAT32_BYTES)  # for each line: its total, peak and normalizer
LOWEST_INT32 = -(1 << 31)


def _jobs(
    row_task: Callable[..., int], column_task: Callable[..., int], out: Operand, is_log: bool, scratch_per_element: int
) -> list[Job]:
    """Rows, where the axis is the last, have a task of their own. Only they need `scratch_per_element` bytes."""
    outer, size, inner = out.shape
    if inner == 1:
        params = [size, rows.streams(out, size)]
        scratch = scratch_per_element * size
        return [Job(row_task(out.dtype, is_log), outer, params, COST * out.size, scratch)]
    units = outer * ceil_div(inner, WIDTH)
    return [Job(column_task(out.dtype, is_log), units, [size, inner], COST * out.size, COLUMN_SCRATCH)]


@inline
def _columns_of(unit: int, size: int, inner: int) -> tuple[int, int]:
    """A unit's first element, and how many lines it has."""
    blocks = (inner + WIDTH - 1) // WIDTH
    first = unit % blocks * WIDTH
    outer_index = unit // blocks
    return outer_index * size * inner + first, min(WIDTH, inner - first)


def _forward_generic(x: np.ndarray, out: np.ndarray, *, is_log: bool) -> None:
    x = widen(x)
    shifted = x - x.max(1, keepdims=True)
    powers = np.exp(shifted)
    total = powers.sum(axis=1, dtype=np.float64, keepdims=True).astype(x.dtype)
    result = shifted - np.log(total) if is_log else powers / total
    out[...] = cast(result, out.dtype.name)


@inline
def _ordered(bits: Any) -> Any:
    """Turns a float's bits into an integer of the same order, and back."""
    # The bits below the sign are flipped if it is set, with no branch.
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@rows.sweep
def _largest(x: Any, size: int) -> Any:
    # LLVM vectorises a maximum of floats only if it may assume that none is NaN.
    use_wide_vectors()
    peak = np.int32(LOWEST_INT32)
    for position in range(size):
        peak = max(peak, _ordered(np.float32(x[position]).view(np.int32)))
    return np.int32(_ordered(peak)).view(np.float32)


@inline
def _power(x: Any, peak: Any) -> Any:
    return exp(x - peak)


@inline
def _scaled(power: Any, scale: Any) -> Any:
    return power * scale


@inline
def _log_probability(x: Any, peak: Any, log_total: Any) -> Any:
    return x - peak - log_total


@task
def _forward_rows(dtype: str, is_log: bool) -> Callable[..., int]:
    def normalize(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed = params[0], params[1]
        powers = pointer(scratch, "float32")
        for row in range(begin, end):
            x = reader(data[0], dtype) + row * size
            out = pointer(data[1], dtype) + row * size
            peak = _largest(x, size)
            if is_log:
                log_total = np.float32(np.log(rows.total(_power, (x, peak), size)))
                rows.write(_log_probability, (x, peak, log_total), (x + size,), size, out, is_streamed)
            else:
                rows.write(_power, (x, peak), (x + size,), size, powers, False)
                scale = np.float32(1 / rows.total(rows.element, (powers,), size))
                rows.write(_scaled, (powers, scale), (), size, out, is_streamed)
        return 0

    return normalize


@task
def _forward_columns(dtype: str, is_log: bool) -> Callable[..., int]:
    def normalize(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner = params[0], params[1]
        totals = pointer(scratch, "float64")
        peaks = pointer(scratch + FLOAT64_BYTES * WIDTH, "float32")
        normalizers = peaks + WIDTH
        for unit in range(begin, end):
            first, width = _columns_of(unit, size, inner)
            for column in range(width):
                totals[column] = 0
                peaks[column] = -np.inf
            for start in range(first, first + size * inner, inner):
                x = reader(data[0], dtype) + start
                for column in range(width):
                    peaks[column] = x[column] if x[column] > peaks[column] else peaks[column]
            for start in range(first, first + size * inner, inner):
                x = reader(data[0], dtype) + start
                for column in range(width):
                    totals[column] += exp(x[column] - peaks[column])
            for column in range(width):
                normalizers[column] = log(np.float32(totals[column])) if is_log else 1 / totals[column]
            for start in range(first, first + size * inner, inner):
                x = reader(data[0], dtype) + start
                out = pointer(data[1], dtype) + start
                for column in range(width):
                    shifted = x[column] - peaks[column]
                    out[column] = shifted - normalizers[column] if is_log else exp(shifted) * normalizers[column]
        return 0

    return normalize


def _forward_native(x: Operand, out: Operand, *, is_log: bool) -> list[Job]:
    return _jobs(_forward_rows, _forward_columns, out, is_log, scratch_per_element=0 if is_log else FLOAT32_BYTES)


softmax = Routine(_forward_generic, _forward_native)


def _backward_generic(grad: np.ndarray, y: np.ndarray, out: np.ndarray, *, is_log: bool) -> None:
    grad, y = widen(grad), widen(y)
    terms = grad if is_log else grad * y
    total = terms.sum(axis=1, dtype=np.float64, keepdims=True).astype(y.dtype)
    result = grad - np.exp(y) * total if is_log else (grad - total) * y
    out[...] = cast(result, out.dtype.name)


@inline
def _gradient(grad: Any, y: Any, total: Any) -> Any:
    return (grad - total) * y


@inline
def _log_gradient(grad: Any, y: Any, total: Any) -> Any:
    return grad - exp(y) * total


@task
def _backward_rows(dtype: str, is_log: bool) -> Callable[..., int]:
    gradient = _log_gradient if is_log else _gradient

    def differentiate(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed = params[0], params[1]
        for row in range(begin, end):
            grad = reader(data[0], dtype) + row * size
            y = reader(data[1], dtype) + row * size
            total = rows.total(rows.element, (grad,), size) if is_log else rows.total(rows.product, (grad, y), size)
            out = pointer(data[2], dtype) + row * size
            rows.write(gradient, (grad, y, np.float32(total)), (grad + size, y + size), size, out, is_streamed)
        return 0

    return differentiate


@task
def _backward_columns(dtype: str, is_log: bool) -> Callable[..., int]:
    gradient = _log_gradient if is_log else _gradient

    def differentiate(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner = params[0], params[1]
        totals = pointer(scratch, "float64")
        for unit in range(begin, end):
            first, width = _columns_of(unit, size, inner)
            for column in range(width):
                totals[column] = 0
            for start in range(first, first + size * inner, inner):
                grad = reader(data[0], dtype) + start
                y = reader(data[1], dtype) + start
                for column in range(width):
                    totals[column] += grad[column] if is_log else grad[column] * y[column]
            for start in range(first, first + size * inner, inner):
                grad = reader(data[0], dtype) + start
                y = reader(data[1], dtype) + start
                out = pointer(data[2], dtype) + start
                for column in range(width):
                    out[column] = gradient(grad[column], y[column], np.float32(totals[column]))
        return 0

    return differentiate


def _backward_native(grad: Operand, y: Operand, out: Operand, *, is_log: bool) -> list[Job]:
    return _jobs(_backward_rows, _backward_columns, out, is_log, scratch_per_element=0)


softmax_gradient = Routine(_backward_generic, _backward_native)
