"""Arithmetic, as scalar functions."""

from typing import Any

from opdispatch.kernels.scalar import by_kind
from opdispatch.kernels.scalar.elementary import like, maximum, minimum, power, sqrt, trunc, where


def copy(x: Any) -> Any:
    return x


def replace(old: Any, new: Any) -> Any:
    """How a scatter combines values when it does not add or multiply them."""
    return new


def mul(x: Any, y: Any) -> Any:
    return x * y


def add(x: Any, y: Any) -> Any:
    return x + y


def axpy(x: Any, y: Any, alpha: Any) -> Any:
    """Add with a scale, under its name in BLAS and on the chip."""
    return x + alpha * y


def _bool_sub(x: Any, y: Any) -> Any:
    return x != y


@by_kind(bool=_bool_sub)
def sub(x: Any, y: Any) -> Any:
    return x - y


def sub_scaled(x: Any, y: Any, alpha: Any) -> Any:
    return x - alpha * y


def div(x: Any, y: Any) -> Any:
    return x / y


def mul_by_inverse(x: Any, y: Any) -> Any:
    return x * reciprocal(y)


def _integer_floor_div(x: Any, y: Any) -> Any:
    """Dividing by 0 gives 0, and the lowest integer over -1 wraps."""
    return where(y == -1, -x, x // y)


@by_kind(int=_integer_floor_div)
def floor_div(x: Any, y: Any) -> Any:
    return x // y


def _integer_trunc_div(x: Any, y: Any) -> Any:
    """An inexact negative quotient is one above its floor."""
    floored = floor_div(x, y)
    is_inexact = x % y != 0
    is_negative = (x < 0) != (y < 0)
    return floored + like(floored, is_inexact & is_negative)


@by_kind(int=_integer_trunc_div)
def trunc_div(x: Any, y: Any) -> Any:
    return trunc(x / y)


def remainder(x: Any, y: Any) -> Any:
    return x % y


def reciprocal(x: Any) -> Any:
    return like(x, 1) / x


def rsqrt(x: Any) -> Any:
    return reciprocal(sqrt(x))


def square(x: Any) -> Any:
    return x * x


def cube(x: Any) -> Any:
    return x * x * x


def inverse_square(x: Any) -> Any:
    return reciprocal(x * x)


def _integer_pow(x: Any, y: Any) -> Any:
    """A negative exponent leaves nothing of any base but 1 and -1."""
    parity = y & like(y, 1)  # all that matters of the exponent for those two bases
    result = power(x, where(y < 0, parity, y))
    vanishes = (y < 0) & (x != 1) & (x != -1)
    return where(vanishes, like(result, 0), result)


@by_kind(int=_integer_pow)
def pow(x: Any, y: Any) -> Any:
    return power(x, y)


def neg(x: Any) -> Any:
    return -x


def absolute(x: Any) -> Any:
    return abs(x)


def _complex_sign(x: Any) -> Any:
    return where(x == 0, x, x / abs(x))


@by_kind(complex=_complex_sign)
def sign(x: Any) -> Any:
    one_if_positive = like(x, x > like(x, 0))
    one_if_negative = like(x, x < like(x, 0))
    return one_if_positive - one_if_negative


def clamp(x: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(x, low), high)


def addcmul(x: Any, y: Any, z: Any, value: Any) -> Any:
    return x + value * y * z


def _integer_addcdiv(x: Any, y: Any, z: Any, value: Any) -> Any:
    return x + trunc_div(value * y, z)


@by_kind(int=_integer_addcdiv)
def addcdiv(x: Any, y: Any, z: Any, value: Any) -> Any:
    return x + value * y / z


def lerp(start: Any, end: Any, weight: Any) -> Any:
    """Measured from the nearer end, so that weights 0 and 1 give the ends exactly."""
    is_near_start = abs(weight) < like(weight, 0.5)
    nearer_end = where(is_near_start, start, end)
    weight_from_there = where(is_near_start, weight, weight - like(weight, 1))
    return nearer_end + weight_from_there * (end - start)
