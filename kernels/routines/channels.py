"""BatchNorm and GroupNorm: sums by channel over a contiguous (outer, channels, inner) block."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu import rows
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.pointers import pointer, reader
from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import Job, Operand, Routine

PIECE = 4096  # elements that stay in the first-level cache for a second pass


def mean_and_variance(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each channel. As in PyTorch, an empty one has the mean 0, and one with an infinity the mean NaN."""
    outer, _, inner = x.shape
    count = outer * inner
    x = widen(x)
    mean = x.sum(axis=(0, 2), dtype=np.float64) / max(count, 1)
    mean[np.isinf(mean)] = np.nan
    return mean, np.square(x - mean[:, None]).sum(axis=(0, 2)) / count


def _moments_generic(x: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    mean[...], variance[...] = mean_and_variance(x)


@task
def _moments_task(dtype: str) -> Callable[..., int]:
    def measure(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        outer, channels, inner = params[0], params[1], params[2]
        for channel in range(begin, end):
            count = 0
            mean = 0.0
            squares = 0.0
            for run in range(channel, outer * channels, channels):
                for start in range(0, inner, PIECE):
                    size = min(PIECE, inner - start)
                    piece = reader(data[0], dtype) + (run * inner + start)
                    piece_mean, piece_squares = rows.mean_and_squares(piece, size)
                    # Chan's formula joins the piece to those before it.
                    gap = piece_mean - mean
                    share = size / (count + size)
                    mean += gap * share
                    squares += piece_squares + gap * gap * count * share
                    count += size
            pointer(data[1], "float32")[channel] = mean
            pointer(data[2], "float32")[channel] = squares / count
        return 0

    return measure


def _moments_native(x: Operand, *outputs: Operand) -> list[Job]:
    return [Job(_moments_task(x.dtype), units=x.shape[1], params=x.shape, cost=8 * x.size)]


channel_moments = Routine(_moments_generic, _moments_native)


def _affine_generic(
    grad: np.ndarray,
    x: np.ndarray,
    mean: np.ndarray,
    invstd: np.ndarray,
    grad_weight: np.ndarray,
    grad_bias: np.ndarray,
) -> None:
    grad = widen(grad)
    grad_weight[...] = (grad * (widen(x) - mean[:, None])).sum(axis=(0, 2), dtype=np.float64) * invstd
    grad_bias[...] = grad.sum(axis=(0, 2), dtype=np.float64)


@inline
def _weighted_deviation(grad: Any, x: Any, mean: Any) -> Any:
    return grad * (x - mean)


@task
def _affine_task(dtype: str) -> Callable[..., int]:
    def add_up(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        outer, channels, inner = params[0], params[1], params[2]
        for channel in range(begin, end):
            mean = reader(data[2], "float32")[channel]
            grad_weight = 0.0
            grad_bias = 0.0
            for run in range(channel, outer * channels, channels):
                grad = reader(data[0], dtype) + run * inner
                x = reader(data[1], dtype) + run * inner
                grad_weight += rows.total(_weighted_deviation, (grad, x, mean), inner)
                grad_bias += rows.total(rows.element, (grad,), inner)
            pointer(data[4], "float32")[channel] = grad_weight * reader(data[3], "float32")[channel]
            pointer(data[5], "float32")[channel] = grad_bias
        return 0

    return add_up


def _affine_native(grad: Operand, *others: Operand) -> list[Job]:
    return [Job(_affine_task(grad.dtype), units=grad.shape[1], params=grad.shape, cost=8 * grad.size)]


channel_affine_gradients = Routine(_affine_generic, _affine_native)
