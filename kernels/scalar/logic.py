"""Scalar functions that compare, and those on truth values and bits."""

import math
from typing import Any

from opdispatch.kernels.scalar.elementary import like


def eq(x: Any, y: Any) -> Any:
    return x == y


def ne(x: Any, y: Any) -> Any:
    return x != y


def lt(x: Any, y: Any) -> Any:
    return x < y


def le(x: Any, y: Any) -> Any:
    return x <= y


def gt(x: Any, y: Any) -> Any:
    return x > y


def ge(x: Any, y: Any) -> Any:
    return x >= y


def both(x: Any, y: Any) -> Any:
    return x & y


def either(x: Any, y: Any) -> Any:
    return x | y


def either_nonzero(x: Any, y: Any) -> Any:
    return (x != like(x, 0)) | (y != like(y, 0))


def xor(x: Any, y: Any) -> Any:
    return x ^ y


def invert(x: Any) -> Any:
    return ~x


def is_finite(x: Any) -> Any:
    return abs(x) < like(x, math.inf)
