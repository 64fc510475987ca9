"""Activations and their gradients, as scalar functions. A gradient takes the incoming one first."""

import math
from typing import Any

from opdispatch.kernels.scalar.elementary import conj, erf, exp, like, where

# The tanh form of GELU is x * sigmoid(SLOPE * x + CURVE * x**3).
SLOPE = 2 * math.sqrt(2 / math.pi)
CURVE = 0.044715 * SLOPE


def relu(x: Any) -> Any:
    return where(x < like(x, 0), like(x, 0), x)


def threshold_grad(grad: Any, x: Any, threshold: Any) -> Any:
    return where(x <= threshold, like(grad, 0), grad)


def relu_grad(grad: Any, x: Any) -> Any:
    return threshold_grad(grad, x, like(x, 0))


def _times_sigmoid(factor: Any, x: Any) -> Any:
    return factor / (like(x, 1) + exp(-x))


def sigmoid(x: Any) -> Any:
    return _times_sigmoid(like(x, 1), x)


def sigmoid_grad(grad: Any, y: Any) -> Any:
    return grad * conj(like(y, 1) - y) * conj(y)


def tanh_grad(grad: Any, y: Any) -> Any:
    return grad * (like(y, 1) - y * y)


def silu(x: Any) -> Any:
    return _times_sigmoid(x, x)


def _sigmoid_and_slope(x: Any) -> tuple[Any, Any]:
    """The slope is not found from 1 - sigmoid, which cancels for large x."""
    decay = exp(-abs(x))
    upper = like(x, 1) / (like(x, 1) + decay)  # sigmoid(|x|)
    lower = decay * upper  # sigmoid(-|x|)
    value = where(x < like(x, 0), lower, upper)
    return value, lower * upper


def silu_grad(grad: Any, x: Any) -> Any:
    gate, slope = _sigmoid_and_slope(x)
    return grad * (gate + x * slope)


def _normal_cdf(x: Any) -> Any:
    return like(x, 0.5) * (like(x, 1) + erf(x * like(x, math.sqrt(0.5))))


def gelu(x: Any) -> Any:
    return x * _normal_cdf(x)


def gelu_grad(grad: Any, x: Any) -> Any:
    density = exp(like(x, -0.5) * x * x) * like(x, 1 / math.sqrt(2 * math.pi))
    return grad * (_normal_cdf(x) + x * density)


def _gelu_logit(x: Any) -> Any:
    return x * (like(x, SLOPE) + like(x, CURVE) * x * x)


def gelu_tanh(x: Any) -> Any:
    return _times_sigmoid(x, _gelu_logit(x))


def gelu_tanh_grad(grad: Any, x: Any) -> Any:
    gate, slope = _sigmoid_and_slope(_gelu_logit(x))
    return grad * (gate + x * slope * like(x, SLOPE) + x * slope * x * x * like(x, 3 * CURVE))


def dropout(x: Any, is_kept: Any, scale: Any) -> Any:
    """Multiplied by the mask, so that a dropped NaN or infinity gives NaN, as in PyTorch."""
    return x * is_kept * scale
