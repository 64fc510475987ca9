"""Elementary functions of a float32 with no branch and no call, so that loops over them vectorise.

Each polynomial is a minimax fit of the function's relative error, with its highest coefficient first.
"""

import math
from typing import Any

from numpy import float32, int32

from opdispatch.kernels.jit import inline
from opdispatch.kernels.primitives import bits, fma, like, single, where

LOG2_E = 1 / math.log(2)
LN2_HIGH = float(float32(math.log(2)))
LN2_LOW = math.log(2) - LN2_HIGH
SQRT_HALF_BITS = 0x3F3504F3
SMALLEST_NORMAL = 2.0**-126

# Adding this rounds a small number to an integer, and leaves that plus two exponent biases in the low bits.
ROUNDER = 1.5 * 2**23 + 254


@inline
def polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    total = like(x, coefficients[0])
    for position in range(1, len(coefficients)):
        total = fma(total, x, coefficients[position])
    return total


@inline
def clipped(x: Any, low: float, high: float) -> Any:
    x = where(x < like(x, low), like(x, low), x)
    return where(x > like(x, high), like(x, high), x)


@inline
def _less_octaves(x: Any) -> tuple[Any, Any]:
    """x - n ln 2 for the nearest integer n, and n + ROUNDER."""
    code = fma(x, LOG2_E, ROUNDER)
    n = code - float32(ROUNDER)
    return fma(n, -LN2_LOW, fma(n, -LN2_HIGH, x)), code


@inline
def exp(x: Any) -> Any:
    r, code = _less_octaves(clipped(x, -104.0, 89.0))
    power = polynomial(r, (0.008289549, 0.041898247, 0.1666765, 0.49999148, 0.9999997, 1.0))
    # 2**n in two factors, so that results overflow and turn subnormal as they should.
    half = bits(single(bits(code) << 22)) & 0x7F800000
    return power * single(half) * single((bits(code) << 23) - half)


@inline
def _log_near_one(f: Any) -> Any:
    """log(1 + f), for 1 + f between the square roots of 1/2 and 2."""
    terms = (0.08740542, -0.1430991, 0.1491678, -0.16570027, 0.19962156, -0.25001785, 0.33333948, -0.4999999)
    return fma(f * f, polynomial(f, terms), f)


@inline
def _octaves(x: Any) -> tuple[Any, Any]:
    """n and log(x / 2**n), with n chosen to make the second small. n carries the results for 0, inf and x < 0."""
    is_tiny = x < float32(SMALLEST_NORMAL)
    code = bits(where(is_tiny, x * float32(2.0**23), x))
    octaves = int32(code - SQRT_HALF_BITS) >> 23
    n = float32(int32(octaves)) - where(is_tiny, float32(23), float32(0))
    n = where(x < float32(math.inf), n, x)
    n = where(x > float32(0), n, where(x == float32(0), float32(-math.inf), float32(math.nan)))
    return n, _log_near_one(single(code - (octaves << 23)) - float32(1))


@inline
def log(x: Any) -> Any:
    n, rest = _octaves(x)
    return fma(n, math.log(2), rest)
