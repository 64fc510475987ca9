"""Scalar functions. Each is compiled for AiCore launches, and called on whole NumPy arrays for AiCpu ones.

Narrow floats arrive as float32, and the result is rounded once, to the launch's output dtype.
They are written with operators and the words of elementary.py, and nothing else.
"""

from typing import Any

from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.scalar.elementary import by_kind, like, maximum, minimum, power, sqrt, trunc, where


@inline
def copy(x: Any) -> Any:
    return x


@inline
def replace(old: Any, new: Any) -> Any:
    return new


@inline
def mul(x: Any, y: Any) -> Any:
    return x * y


@inline
def add(x: Any, y: Any) -> Any:
    return x + y


@inline
def axpy(x: Any, y: Any, alpha: Any) -> Any:
    return x + alpha * y


@by_kind(bool=lambda x, y: x != y)
def sub(x: Any, y: Any) -> Any:
    return x - y


@inline
def sub_scaled(x: Any, y: Any, alpha: Any) -> Any:
    return x - alpha * y


@inline
def div(x: Any, y: Any) -> Any:
    return x / y


@inline
def mul_by_inverse(x: Any, y: Any) -> Any:
    return x * reciprocal(y)


@inline
def _integer_floor_div(x: Any, y: Any) -> Any:
    """Dividing by 0 gives 0, and the lowest integer over -1 wraps."""
    return where(y == -1, -x, x // y)


@by_kind(int=_integer_floor_div)
def floor_div(x: Any, y: Any) -> Any:
    return x // y


@inline
def _integer_trunc_div(x: Any, y: Any) -> Any:
    return floor_div(x, y) + ((x % y != 0) & ((x < 0) != (y < 0)))


@by_kind(int=_integer_trunc_div)
def trunc_div(x: Any, y: Any) -> Any:
    return trunc(x / y)


@inline
def remainder(x: Any, y: Any) -> Any:
    return x % y


@inline
def reciprocal(x: Any) -> Any:
    return like(x, 1) / x


@inline
def rsqrt(x: Any) -> Any:
    return reciprocal(sqrt(x))


@inline
def square(x: Any) -> Any:
    return x * x


@inline
def cube(x: Any) -> Any:
    return x * x * x


@inline
def inverse_square(x: Any) -> Any:
    return reciprocal(x * x)


@inline
def _integer_pow(x: Any, y: Any) -> Any:
    """A negative exponent leaves nothing of any base but 1 and -1."""
    result = power(x, where(y < 0, y & like(y, 1), y))
    return where((y < 0) & (x != 1) & (x != -1), like(result, 0), result)


@by_kind(int=_integer_pow)
def pow(x: Any, y: Any) -> Any:
    return power(x, y)


@inline
def neg(x: Any) -> Any:
    return -x


@inline
def absolute(x: Any) -> Any:
    return abs(x)


@by_kind(complex=lambda x: where(x == 0, x, x / abs(x)))
def sign(x: Any) -> Any:
    return like(x, x > like(x, 0)) - like(x, x < like(x, 0))


@inline
def clamp(x: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(x, low), high)


@inline
def addcmul(x: Any, y: Any, z: Any, value: Any) -> Any:
    return x + value * y * z


@by_kind(int=lambda x, y, z, value: x + trunc_div(value * y, z))
def addcdiv(x: Any, y: Any, z: Any, value: Any) -> Any:
    return x + value * y / z


@inline
def lerp(start: Any, end: Any, weight: Any) -> Any:
    """Measured from the nearer end, so that weights 0 and 1 give the ends exactly."""
    is_near_start = abs(weight) < like(weight, 0.5)
    return where(is_near_start, start, end) + where(is_near_start, weight, weight - like(weight, 1)) * (end - start)
