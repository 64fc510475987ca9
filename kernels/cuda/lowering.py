"""The GPU's forms of the primitives of scalar functions. The library functions are those of NVIDIA's libdevice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from opdispatch.kernels.cuda.instructions import Lowered
from opdispatch.kernels.scalar import Forms, ScalarFunction, arithmetic, elementary
from opdispatch.kernels.scalar.elementary import copysign, floor, like, where


@dataclass(frozen=True)
class Instruction:
    """A form that is no Python function. Called with the types of the arguments, it gives their Lowered."""

    lower: Callable[..., Lowered]

    def __call__(self, *argument_types: Any) -> Lowered:
        return self.lower(*argument_types)


def _libdevice(name: str) -> Instruction:
    """A function on floats, in the first one's precision. Integers are taken as float64, as on the CPU."""

    def lower(*operands: Any) -> Lowered:
        is_single = operands[0] == types.float32
        result = types.float32 if is_single else types.float64

        def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
            values = [context.cast(builder, *given, result) for given in zip(arguments, operands, strict=True)]
            signature = ir.FunctionType(values[0].type, [value.type for value in values])
            symbol = f"__nv_{name}f" if is_single else f"__nv_{name}"
            return builder.call(cgutils.get_or_insert_function(builder.module, signature, symbol), values)

        return Lowered(result, emit)

    return Instruction(lower)


@Instruction
def _like(x: Any, value: Any) -> Lowered:
    return Lowered(x, lambda context, builder, arguments: context.cast(builder, arguments[1], value, x))


@Instruction
def _select(condition: Any, chosen: Any, other: Any) -> Lowered:
    from numba.cuda.descriptor import cuda_target

    result = cuda_target.typing_context.unify_types(chosen, other)

    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        casts = zip(arguments, (condition, chosen, other), (types.boolean, result, result), strict=True)
        return builder.select(*(context.cast(builder, *cast) for cast in casts))

    return Lowered(result, emit)


_fmod: Any = _libdevice("fmod")


def _unchanged(x: Any) -> Any:
    return x


def _conjugate(x: Any) -> Any:
    return x.conjugate()


def _integer_power(x: Any, y: Any) -> Any:
    result, square, exponent = np.int64(1), np.int64(x), np.int64(y)
    while exponent > 0:
        if exponent & 1:
            result *= square
        square *= square
        exponent >>= 1
    return result


def _float_remainder(x: Any, y: Any) -> Any:
    """It has the sign of y."""
    zero = like(x, 0)
    rest = _fmod(x, y)
    moved = where((rest < zero) != (y < zero), rest + y, rest)
    return where(rest == zero, copysign(zero, y), moved)


def _float_floor_div(x: Any, y: Any) -> Any:
    """As in Python and NumPy: from the exact remainder, and then snapped to the nearest whole number."""
    zero, one = like(x, 0), like(x, 1)
    rest = _fmod(x, y)
    near = (x - rest) / y
    near = where((rest != zero) & ((rest < zero) != (y < zero)), near - one, near)
    whole = floor(near)
    whole = where(near - whole > like(x, 0.5), whole + one, whole)
    whole = where(near == zero, copysign(zero, x / y), whole)
    return where(y == zero, x / y, whole)


_LIBRARY = ("fma", "copysign", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf")
_ROUNDINGS = ("floor", "ceil", "trunc", "rint")

# These come before a function's own forms.
GPU_FORMS: dict[ScalarFunction, Forms] = {
    elementary.like: {"any": _like},
    elementary.where: {"any": _select},
    **{getattr(elementary, name): {"any": _libdevice(name)} for name in _LIBRARY},
    **{getattr(elementary, name): {"float": _libdevice(name), "any": _unchanged} for name in _ROUNDINGS},
    elementary.power: {"float": _libdevice("pow"), "any": _integer_power},
    elementary.conj: {"complex": _conjugate, "any": _unchanged},
    # The operators would become LLVM's `frem`, which PTX has no exact instruction for.
    arithmetic.remainder: {"float": _float_remainder},
    arithmetic.floor_div: {"float": _float_floor_div},
}
