"""Scalar functions of BatchNorm, GroupNorm and vector norms."""

from typing import Any

from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.scalar.elementary import like, power, sqrt


@inline
def reciprocal_root(x: Any) -> Any:
    return like(x, 1) / sqrt(x)


@inline
def inverse_std(variance: Any, eps: Any) -> Any:
    return reciprocal_root(variance + eps)


@inline
def normalized(x: Any, mean: Any, invstd: Any, weight: Any, bias: Any) -> Any:
    return (x - mean) * invstd * weight + bias


@inline
def blend(old: Any, new: Any, old_share: Any, new_share: Any) -> Any:
    return old * old_share + new * new_share


@inline
def batch_norm_input_gradient(
    grad: Any, x: Any, mean: Any, invstd: Any, weight: Any, of_weight: Any, of_bias: Any, share: Any
) -> Any:
    """In training. `share` is one over the number of elements in a channel."""
    return (grad - (of_bias + (x - mean) * invstd * of_weight) * share) * invstd * weight


@inline
def magnitude_to(x: Any, exponent: Any) -> Any:
    return power(abs(x), exponent)
