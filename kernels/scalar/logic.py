"""Scalar functions that compare, and those on truth values and bits."""

import math
from typing import Any

from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.scalar.elementary import like


@inline
def eq(x: Any, y: Any) -> Any:
    return x == y


@inline
def ne(x: Any, y: Any) -> Any:
    return x != y


@inline
def lt(x: Any, y: Any) -> Any:
    return x < y


@inline
def le(x: Any, y: Any) -> Any:
    return x <= y


@inline
def gt(x: Any, y: Any) -> Any:
    return x > y


@inline
def ge(x: Any, y: Any) -> Any:
    return x >= y


@inline
def both(x: Any, y: Any) -> Any:
    return x & y


@inline
def either(x: Any, y: Any) -> Any:
    return x | y


@inline
def either_nonzero(x: Any, y: Any) -> Any:
    return (x != like(x, 0)) | (y != like(y, 0))


@inline
def xor(x: Any, y: Any) -> Any:
    return x ^ y


@inline
def invert(x: Any) -> Any:
    return ~x


@inline
def is_finite(x: Any) -> Any:
    return abs(x) < like(x, math.inf)
