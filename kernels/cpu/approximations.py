"""Elementary functions of a float32 with no branch and no call, so that loops over them vectorise.

Each polynomial is a minimax fit of the function's relative error, with its highest coefficient first.
"""

import math
from fractions import Fraction
from typing import Any

from numpy import float32, float64, int32

from opdispatch.kernels.cpu.intrinsics import bits, double, single
from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.scalar.elementary import copysign, fma, like, rint, where

LOG2_E = 1 / math.log(2)
LN2_HIGH = float(float32(math.log(2)))
LN2_LOW = math.log(2) - LN2_HIGH
SQRT_HALF_BITS = 0x3F3504F3
SMALLEST_NORMAL = 2.0**-126

# Adding this rounds a small number to an integer, and leaves that plus two exponent biases in the low bits.
ROUNDER = 1.5 * 2**23 + 254
DOUBLE_ROUNDER = 1.5 * 2**52

INVERSE_PI = Fraction(0x517CC1B727220A94FE13ABE8FA9A6EE06DB14ACC9E21C820FF28B1D5, 1 << 224)


def _inverse_pi_for(exponent: int) -> tuple[float, float]:
    """1 / pi in two parts, less the leading bits that add only whole turns to any float32 from 2**exponent up."""
    rest = INVERSE_PI % Fraction(2) ** (24 - exponent)
    return float(rest), float(rest - Fraction(float(rest)))


INVERSE_PI_HIGHS, INVERSE_PI_LOWS = zip(*map(_inverse_pi_for, (0, 50, 76, 102)), strict=True)
ATANH_SERIES = tuple(2 / n for n in range(11, 0, -2))
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(8, -1, -1))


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
def _exp_near_zero(r: Any) -> Any:
    return polynomial(r, (0.008289549, 0.041898247, 0.1666765, 0.49999148, 0.9999997, 1.0))


@inline
def exp(x: Any) -> Any:
    r, code = _less_octaves(clipped(x, -104.0, 89.0))
    # 2**n in two factors, so that results overflow and turn subnormal as they should.
    half = bits(single(bits(code) << 22)) & 0x7F800000
    return _exp_near_zero(r) * single(half) * single((bits(code) << 23) - half)


@inline
def _expm1_near_zero(r: Any) -> Any:
    return fma(r * r, polynomial(r, (0.0013870696, 0.008366272, 0.041667435, 0.16666546, 0.49999997)), r)


@inline
def expm1(x: Any) -> Any:
    r, code = _less_octaves(clipped(x, -20.0, 89.0))
    half_scale = single((bits(code) - 128) << 23)
    result = float32(2) * fma(half_scale, _expm1_near_zero(r), half_scale - float32(0.5))
    return where(abs(x) < float32(2.0**-25), x, result)


@inline
def tanh(x: Any) -> Any:
    size = abs(x + x)
    r, code = _less_octaves(where(size > float32(20), float32(20), size))
    scale = single((bits(code) - 127) << 23)
    grown = fma(scale, _expm1_near_zero(r), scale - float32(1))
    return copysign(grown / (grown + float32(2)), x)


@inline
def erf(x: Any) -> Any:
    size = abs(x)
    near = polynomial(x * x, (-0.00059595896, 0.004987353, -0.026762966, 0.11281731, -0.3761249, 0.12837915))
    far = where(size > float32(4), float32(4), size)
    terms = (-1.1231892e-05, 0.00032281267, -0.003642506, 0.023762183, -0.10623704, -0.6351512, -1.1286485)
    r, code = _less_octaves(far * polynomial(far, terms))
    tail = _exp_near_zero(r) * single((bits(code) - 127) << 23)
    return copysign(where(size < float32(0.925), fma(size, near, size), float32(1) - tail), x)


@inline
def _split_octaves(x: Any) -> tuple[Any, Any]:
    """n and x / 2**n, which lies between the square roots of 1/2 and 2. n is log(x) where that is not finite."""
    is_tiny = x < float32(SMALLEST_NORMAL)
    code = bits(where(is_tiny, x * float32(2.0**23), x))
    octaves = int32(code - SQRT_HALF_BITS) >> 23
    n = float32(int32(octaves)) - where(is_tiny, float32(23), float32(0))
    n = where(x < float32(math.inf), n, x)
    n = where(x > float32(0), n, where(x == float32(0), float32(-math.inf), float32(math.nan)))
    return n, single(code - (octaves << 23))


@inline
def log(x: Any) -> Any:
    n, rest = _split_octaves(x)
    f = rest - float32(1)
    terms = (0.08740542, -0.1430991, 0.1491678, -0.16570027, 0.19962156, -0.25001785, 0.33333948, -0.4999999)
    return fma(n, math.log(2), fma(f * f, polynomial(f, terms), f))


@inline
def log1p(x: Any) -> Any:
    total = x + float32(1)
    lost = (x - (total - float32(1))) / total
    return copysign(log(total) + where(lost == lost, lost, float32(0)), x)


@inline
def power(x: Any, y: Any) -> Any:
    """exp(y log x) by Taylor series in float64, as the product magnifies the logarithm's error."""
    n, rest = _split_octaves(abs(x))
    ratio = (float64(rest) - 1) / (float64(rest) + 1)
    logarithm = fma(ratio, polynomial(ratio * ratio, ATANH_SERIES), n * math.log(2))
    exponent = clipped(logarithm * y, -110.0, 90.0)
    code = fma(exponent, LOG2_E, DOUBLE_ROUNDER)
    r = fma(code - DOUBLE_ROUNDER, -math.log(2), exponent)
    size = float32(polynomial(r, EXP_SERIES) * double((bits(code) + 1023) << 52))
    size = where((y == float32(0)) | (abs(x) == float32(1)), float32(1), size)
    is_whole, half = rint(y) == y, y * float32(0.5)
    result = where(is_whole & (rint(half) != half), copysign(size, x), size)
    return where((x < float32(0)) & (x > float32(-math.inf)) & ~is_whole, float32(math.nan), result)


@inline
def _by_size(size: Any, parts: tuple[float, ...]) -> Any:
    return where(size < 2.0**76, where(size < 2.0**50, parts[0], parts[1]), where(size < 2.0**102, parts[2], parts[3]))


@inline
def _sine(x: Any, shift: float) -> Any:
    """sin(x + shift * pi). x / pi is found to 106 bits, so that huge arguments lose nothing."""
    wide = float64(x)
    high, low = _by_size(abs(wide), INVERSE_PI_HIGHS), _by_size(abs(wide), INVERSE_PI_LOWS)
    half_turns = wide * high
    code = half_turns + shift + DOUBLE_ROUNDER
    r = half_turns - (code - DOUBLE_ROUNDER - shift) + fma(wide, low, fma(wide, high, -half_turns))
    terms = (-0.0068180375024, 0.0818928921461, -0.5992103132152, 2.5501587077976, -5.1677125843221, 3.1415926523880)
    return float32(double(bits(r * polynomial(r * r, terms)) ^ (bits(code) << 63)))


@inline
def sin(x: Any) -> Any:
    return where(x == float32(0), x, _sine(x, 0.0))


@inline
def cos(x: Any) -> Any:
    return _sine(x, 0.5)
