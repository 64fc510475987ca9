"""How Numba compiles the scalar functions for a CPU: a table for the primitives, and inlining for all the rest."""

import functools
import importlib
import inspect
import math
import sys
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from opdispatch.kernels import catalogue
from opdispatch.kernels.cpu import approximations, intrinsics
from opdispatch.kernels.cpu.intrinsics import instruction
from opdispatch.kernels.cpu.jit import OPTIONS, inline, users_function
from opdispatch.kernels.scalar import FORMS_BY_KIND, PRIMITIVES, Forms, ScalarFunction, elementary, form_for


@inline
def _integer_power(x: Any, y: Any) -> Any:
    """By repeated squaring, one bit of the exponent at a time."""
    result = np.int64(1)
    square = np.int64(x)
    exponent = np.int64(y)
    while exponent > 0:
        result = elementary.where(exponent & 1, result * square, result)
        square = square * square
        exponent = exponent >> 1
    return result


def _unchanged(x: Any) -> Any:
    return x


# For a dtype that has no form here, Numba compiles the NumPy form. So float64 and complex numbers go to libm.
PRIMITIVE_FORMS: dict[ScalarFunction, Forms] = {
    elementary.like: {"any": intrinsics.like},
    elementary.where: {"any": intrinsics.select},
    elementary.fma: {"float": instruction("fma")},
    elementary.copysign: {"any": instruction("copysign")},
    elementary.sqrt: {"float": instruction("sqrt")},
    elementary.floor: {"float": instruction("floor")},
    elementary.ceil: {"float": instruction("ceil")},
    elementary.trunc: {"float": instruction("trunc")},
    elementary.rint: {"float": instruction("rint"), "int": _unchanged},
    elementary.exp: {"float32": approximations.exp},
    elementary.expm1: {"float32": approximations.expm1},
    elementary.log: {"float32": approximations.log},
    elementary.log1p: {"float32": approximations.log1p},
    elementary.sin: {"float32": approximations.sin},
    elementary.cos: {"float32": approximations.cos},
    elementary.tanh: {"float32": approximations.tanh},
    elementary.erf: {"float32": approximations.erf, "float64": math.erf},
    elementary.power: {"float32": approximations.power, "int": _integer_power},
    elementary.conj: {},
}


def _compile_as(function: ScalarFunction, forms: Forms) -> None:
    """Where a kernel calls the function, have Numba compile the form that fits the first argument."""

    @overload(function, jit_options={"forceinline": True, **OPTIONS}, strict=False)
    def _choose(*argument_types: Any) -> ScalarFunction:
        dtype = str(types.unliteral(argument_types[0]))
        form = form_for(dtype, forms) or function
        if isinstance(form, FunctionType):
            return form
        return lambda *arguments: form(*arguments)  # Numba wants a Python function, not a builtin or an intrinsic


@functools.cache
def _lower_module(name: str) -> None:
    for _, function in inspect.getmembers(importlib.import_module(name), inspect.isfunction):
        if function.__module__ != name:
            continue
        if function in PRIMITIVES:
            _compile_as(function, PRIMITIVE_FORMS[function])
        elif function in FORMS_BY_KIND:
            _compile_as(function, FORMS_BY_KIND[function])
        else:
            inline(function)


def lower_imported_modules() -> None:
    """Let kernels call each scalar function that has been imported so far."""
    for name in catalogue.scalar_modules():
        if name in sys.modules:
            _lower_module(name)


def compilable(function: str | ScalarFunction) -> ScalarFunction:
    """A named scalar function, or a user's own, ready for a kernel to call."""
    if not isinstance(function, str):
        return users_function(function)
    found = catalogue.scalar_function(function)
    lower_imported_modules()
    return found
