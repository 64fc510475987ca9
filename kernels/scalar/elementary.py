"""The vocabulary of scalar functions. Each word takes whole NumPy arrays in Python, and scalars in a kernel.

In a kernel, float32 has no branch, vectorises and is within 4 ulp; float64 and complex numbers go to libm.
Operators and `abs` work too, but combine conditions with `&`, `|` and `~`, and wrap constants in `like`.
"""

import math
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.scalar import approximations
from opdispatch.kernels.scalar.primitives import (
    by_kind,
    ceil,
    copysign,
    floor,
    fma,
    like,
    rint,
    sqrt,
    trunc,
    where,
    word,
)

__all__ = ["by_kind", "ceil", "copysign", "floor", "fma", "like", "rint", "sqrt", "trunc", "where"]


@word(float32=approximations.exp)
def exp(x: Any) -> Any:
    return np.exp(x)


@word(float32=approximations.expm1)
def expm1(x: Any) -> Any:
    return np.expm1(x)


@word(float32=approximations.log)
def log(x: Any) -> Any:
    return np.log(x)


@word(float32=approximations.log1p)
def log1p(x: Any) -> Any:
    return np.log1p(x)


@word(float32=approximations.sin)
def sin(x: Any) -> Any:
    return np.sin(x)


@word(float32=approximations.cos)
def cos(x: Any) -> Any:
    return np.cos(x)


@word(float32=approximations.tanh)
def tanh(x: Any) -> Any:
    return np.tanh(x)


@word(float32=approximations.erf, float64=math.erf)
def erf(x: Any) -> Any:
    return np.fromiter(map(math.erf, np.ravel(x).tolist()), x.dtype, x.size).reshape(x.shape)  # NumPy has none


@inline
def _integer_power(x: Any, y: Any) -> Any:
    result, square, rest = np.int64(1), np.int64(x), np.int64(y)
    while rest > 0:
        result, square, rest = where(rest & 1, result * square, result), square * square, rest >> 1
    return result


@word(float32=approximations.power, int=_integer_power)
def power(x: Any, y: Any) -> Any:
    """For operands of one dtype. An integer exponent must not be negative."""
    return np.power(x, y)


@inline
def maximum(x: Any, y: Any) -> Any:
    """NaN if either is, as for `minimum`."""
    return where((x > y) | (x != x), x, y)


@inline
def minimum(x: Any, y: Any) -> Any:
    return where((x < y) | (x != x), x, y)


@word()
def conj(x: Any) -> Any:
    return x.conjugate()
