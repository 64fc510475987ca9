"""Scalar functions of BatchNorm, GroupNorm and vector norms."""

from typing import Any

from opdispatch.kernels.scalar.elementary import like, power, sqrt


def reciprocal_root(x: Any) -> Any:
    return like(x, 1) / sqrt(x)


def inverse_std(variance: Any, eps: Any) -> Any:
    return reciprocal_root(variance + eps)


def normalized(x: Any, mean: Any, invstd: Any, weight: Any, bias: Any) -> Any:
    return (x - mean) * invstd * weight + bias


def blend(old: Any, new: Any, old_share: Any, new_share: Any) -> Any:
    """The next value of a running statistic."""
    return old * old_share + new * new_share


def batch_norm_input_gradient(
    grad: Any, x: Any, mean: Any, invstd: Any, weight: Any, weight_grad: Any, bias_grad: Any, share: Any
) -> Any:
    """In training. `share` is one over the number of elements in a channel."""
    standardized = (x - mean) * invstd
    through_statistics = (bias_grad + standardized * weight_grad) * share
    return (grad - through_statistics) * invstd * weight


def magnitude_to(x: Any, exponent: Any) -> Any:
    return power(abs(x), exponent)
