"""LayerNorm, its gradients, and RmsNorm, on contiguous rows. Statistics are float32 columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu import rows
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import pointer, reader
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div
from opdispatch.kernels.routines.channels import mean_and_variance

WIDTH = 256  # the columns that one unit sums
FLOAT64_BYTES = 8


def _row_job(code: int, out: Operand, cost: int, eps: float = 0) -> list[Job]:
    """A unit is a row. The params are its size, whether it is streamed, and the bits of eps."""
    count, size = out.shape
    return [Job(code, count, [size, rows.streams(out, size), rows.as_word(eps)], cost)]


def _row_mean(x: np.ndarray) -> np.ndarray:
    return (x.sum(axis=1, dtype=np.float64, keepdims=True) / x.shape[1]).astype(np.float32)


def _layer_generic(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
    mean: np.ndarray,
    rstd: np.ndarray,
    *,
    eps: float,
) -> None:
    row_means, variance = mean_and_variance(x[None])  # each row as a channel
    mean[:, 0] = row_means
    rstd[:, 0] = 1 / np.sqrt(variance + eps)
    out[...] = cast((widen(x) - mean) * rstd * widen(weight) + widen(bias), out.dtype.name)


@inline
def _layer_value(x: Any, weight: Any, bias: Any, mean: Any, rstd: Any) -> Any:
    return (x - mean) * rstd * weight + bias


@task
def _layer_task(dtype: str, weight_dtype: str) -> Callable[..., int]:
    def normalize(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed = params[0], params[1]
        eps = np.int64(params[2]).view(np.float64)
        weight = reader(data[1], weight_dtype)
        bias = reader(data[2], weight_dtype)
        for row in range(begin, end):
            x = reader(data[0], dtype) + row * size
            out = pointer(data[3], dtype) + row * size
            centre, squares = rows.mean_and_squares(x, size)
            mean = np.float32(centre)
            rstd = np.float32(1 / np.sqrt(squares / size + eps))
            rows.write(_layer_value, (x, weight, bias, mean, rstd), (x + size,), size, out, is_streamed)
            pointer(data[4], "float32")[row] = mean
            pointer(data[5], "float32")[row] = rstd
        return 0

    return normalize


def _layer_native(x: Operand, weight: Operand, *others: Operand, eps: float) -> list[Job]:
    return _row_job(_layer_task(x.dtype, weight.dtype), x, cost=12 * x.size, eps=eps)


layer_norm = Routine(_layer_generic, _layer_native)


def _rms_generic(x: np.ndarray, gamma: np.ndarray, out: np.ndarray, rstd: np.ndarray, *, eps: float) -> None:
    x = widen(x)
    rstd[...] = 1 / np.sqrt(_row_mean(x * x) + eps)
    out[...] = cast(x * rstd * widen(gamma), out.dtype.name)


@inline
def _square(x: Any) -> Any:
    return x * x


@inline
def _rms_value(x: Any, gamma: Any, rstd: Any) -> Any:
    return x * rstd * gamma


@task
def _rms_task(dtype: str, gamma_dtype: str) -> Callable[..., int]:
    def normalize(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed = params[0], params[1]
        eps = np.int64(params[2]).view(np.float64)
        gamma = reader(data[1], gamma_dtype)
        for row in range(begin, end):
            x = reader(data[0], dtype) + row * size
            out = pointer(data[2], dtype) + row * size
            rstd = np.float32(1 / np.sqrt(rows.total(_square, (x,), size) / size + eps))
            rows.write(_rms_value, (x, gamma, rstd), (x + size,), size, out, is_streamed)
            pointer(data[3], "float32")[row] = rstd
        return 0

    return normalize


def _rms_native(x: Operand, gamma: Operand, *others: Operand, eps: float) -> list[Job]:
    return _row_job(_rms_task(x.dtype, gamma.dtype), x, cost=8 * x.size, eps=eps)


rms_norm = Routine(_rms_generic, _rms_native)


def _input_generic(
    grad: np.ndarray, x: np.ndarray, mean: np.ndarray, rstd: np.ndarray, weight: np.ndarray, out: np.ndarray
) -> None:
    scaled = widen(grad) * widen(weight)
    standard = (widen(x) - mean) * rstd
    shift = _row_mean(scaled)
    slope = _row_mean(scaled * standard)
    out[...] = cast((scaled - shift - standard * slope) * rstd, out.dtype.name)


@inline
def _projection(grad: Any, weight: Any, x: Any, mean: Any, rstd: Any) -> Any:
    return grad * weight * ((x - mean) * rstd)


@inline
def _input_value(grad: Any, weight: Any, x: Any, mean: Any, rstd: Any, shift: Any, slope: Any) -> Any:
    return (grad * weight - shift - (x - mean) * rstd * slope) * rstd


@task
def _input_task(dtype: str, weight_dtype: str) -> Callable[..., int]:
    def differentiate(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, is_streamed = params[0], params[1]
        weight = reader(data[4], weight_dtype)
        for row in range(begin, end):
            grad = reader(data[0], dtype) + row * size
            x = reader(data[1], dtype) + row * size
            mean = reader(data[2], "float32")[row]
            rstd = reader(data[3], "float32")[row]
            shift = np.float32(rows.total(rows.product, (grad, weight), size) / size)
            slope = np.float32(rows.total(_projection, (grad, weight, x, mean, rstd), size) / size)
            operands = (grad, weight, x, mean, rstd, shift, slope)
            out = pointer(data[5], dtype) + row * size
            rows.write(_input_value, operands, (grad + size, x + size), size, out, is_streamed)
        return 0

    return differentiate


def _input_native(grad: Operand, x: Operand, mean: Operand, rstd: Operand, weight: Operand, out: Operand) -> list[Job]:
    return _row_job(_input_task(x.dtype, weight.dtype), out, cost=16 * x.size)


layer_norm_input_gradient = Routine(_input_generic, _input_native)


def _affine_generic(
    grad: np.ndarray, x: np.ndarray, mean: np.ndarray, rstd: np.ndarray, grad_weight: np.ndarray, grad_bias: np.ndarray
) -> None:
    grad = widen(grad)
    grad_weight[...] = cast((grad * ((widen(x) - mean) * rstd)).sum(axis=0, dtype=np.float64), grad_weight.dtype.name)
    grad_bias[...] = cast(grad.sum(axis=0, dtype=np.float64), grad_bias.dtype.name)


@task
def _affine_task(dtype: str, weight_dtype: str) -> Callable[..., int]:
    def add_up(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        count, size = params[0], params[1]
        grad_weight = pointer(scratch, "float64")
        grad_bias = pointer(scratch, "float64") + WIDTH
        for first in range(begin * WIDTH, end * WIDTH, WIDTH):
            width = min(WIDTH, size - first)
            for column in range(width):
                grad_weight[column] = grad_bias[column] = 0
            for row in range(count):
                grad = reader(data[0], dtype) + (row * size + first)
                x = reader(data[1], dtype) + (row * size + first)
                mean = reader(data[2], "float32")[row]
                rstd = reader(data[3], "float32")[row]
                for column in range(width):
                    grad_weight[column] += grad[column] * ((x[column] - mean) * rstd)
                    grad_bias[column] += grad[column]
            for column in range(width):
                pointer(data[4], weight_dtype)[first + column] = grad_weight[column]
                pointer(data[5], weight_dtype)[first + column] = grad_bias[column]
        return 0

    return add_up


def _affine_native(
    grad: Operand, x: Operand, mean: Operand, rstd: Operand, grad_weight: Operand, grad_bias: Operand
) -> list[Job]:
    count, size = grad.shape
    code = _affine_task(grad.dtype, grad_bias.dtype)
    return [Job(code, ceil_div(size, WIDTH), [count, size], cost=8 * grad.size, scratch=2 * WIDTH * FLOAT64_BYTES)]


layer_norm_affine_gradients = Routine(_affine_generic, _affine_native)
