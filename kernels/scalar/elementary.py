"""The vocabulary in which scalar functions are written.

The body of a primitive is its NumPy form, and each compiling back end has a table of its own forms, such as
cpu/lowering.py. Compiled for float32, each is within 4 ulp.
"""

import math
from typing import Any

import numpy as np

from opdispatch.kernels.scalar import primitive


@primitive
def like(x: Any, value: Any) -> Any:
    """The value in the dtype of x. In a kernel, float32 with a bare Python number would give float64."""
    return np.asarray(value).astype(x.dtype)


@primitive
def where(condition: Any, chosen: Any, other: Any) -> Any:
    return np.where(condition, chosen, other)


@primitive
def fma(x: Any, y: Any, z: Any) -> Any:
    """x * y + z in the dtype of x. Only kernels round it once."""
    return x * y + z


@primitive
def copysign(x: Any, y: Any) -> Any:
    return np.copysign(x, y)


@primitive
def sqrt(x: Any) -> Any:
    return np.sqrt(x)


@primitive
def floor(x: Any) -> Any:
    return np.floor(x)


@primitive
def ceil(x: Any) -> Any:
    return np.ceil(x)


@primitive
def trunc(x: Any) -> Any:
    return np.trunc(x)


@primitive
def rint(x: Any) -> Any:
    """The nearest integer, or the even one of two."""
    return np.round(x)


@primitive
def exp(x: Any) -> Any:
    return np.exp(x)


@primitive
def expm1(x: Any) -> Any:
    return np.expm1(x)


@primitive
def log(x: Any) -> Any:
    return np.log(x)


@primitive
def log1p(x: Any) -> Any:
    return np.log1p(x)


@primitive
def sin(x: Any) -> Any:
    return np.sin(x)


@primitive
def cos(x: Any) -> Any:
    return np.cos(x)


@primitive
def tanh(x: Any) -> Any:
    return np.tanh(x)


@primitive
def erf(x: Any) -> Any:
    values = map(math.erf, np.ravel(x).tolist())  # NumPy has no erf
    return np.fromiter(values, x.dtype, x.size).reshape(x.shape)


@primitive
def power(x: Any, y: Any) -> Any:
    """For operands of one dtype. An integer exponent must not be negative."""
    return np.power(x, y)


@primitive
def conj(x: Any) -> Any:
    return x.conjugate()


def maximum(x: Any, y: Any) -> Any:
    """NaN if either is. Only NaN differs from itself."""
    return where((x > y) | (x != x), x, y)


def minimum(x: Any, y: Any) -> Any:
    """NaN if either is. Only NaN differs from itself."""
    return where((x < y) | (x != x), x, y)
