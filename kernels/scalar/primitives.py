"""The words of elementary.py that are single instructions, and the means to define a word."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from opdispatch.kernels.cpu.jit import OPTIONS

Word = Callable[..., Any]


def _form_for(dtype: str, forms: dict[str, Word]) -> Word | None:
    return forms.get(dtype) or forms.get(dtype.strip("u0123456789")) or forms.get("any")


def word(**forms: Word) -> Callable[[Word], Word]:
    """Let kernels call a NumPy function. They compile one of `forms` in its place, if one fits the first argument.

    A form is named for a dtype, for a kind (`bool`, `int`, `float` or `complex`), or `any`.
    """

    def register(function: Word) -> Word:
        @overload(function, jit_options={"forceinline": True, **OPTIONS}, strict=False)
        def _compiled(*arguments: Any) -> Word:
            form = _form_for(str(types.unliteral(arguments[0])), forms) or function
            return form if isinstance(form, FunctionType) else lambda *arguments: form(*arguments)

        return function

    return register


def by_kind(**forms: Word) -> Callable[[Word], Word]:
    """As `word`, with forms that serve arrays too."""

    def register(function: Word) -> Word:
        @functools.wraps(function)
        def choose(*arguments: Any) -> Any:
            return (_form_for(arguments[0].dtype.name, forms) or function)(*arguments)

        return word(**forms, any=function)(choose)

    return register


def _instruction(name: str) -> Word:
    """An LLVM intrinsic on floats, in the first one's precision."""

    @intrinsic
    def emit(typing: Any, operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, args[0]), operands, strict=True)
            values = [context.cast(builder, value, source, operands[0]) for value, source in given]
            function_type = ir.FunctionType(values[0].type, [value.type for value in values])
            function = builder.module.declare_intrinsic(f"llvm.{name}", [values[0].type], function_type)
            return builder.call(function, values)

        return operands[0](operands), generate

    return lambda *operands: emit(operands)


@intrinsic
def _like(typing: Any, x: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], value, x)

    return x(x, value), generate


@intrinsic
def _select(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    result = typing.unify_types(chosen, other)
    return result(types.boolean, result, result), generate


@intrinsic
def bits(typing: Any, x: Any) -> Any:
    """A float's bits as a signed integer. For kernels only, like `single` and `double`."""
    result = types.Integer.from_bitwidth(x.bitwidth)
    return result(x), lambda context, builder, signature, args: builder.bitcast(args[0], ir.IntType(x.bitwidth))


@intrinsic
def single(typing: Any, code: Any) -> Any:
    """The float32 that has an integer's low 32 bits."""
    return types.float32(types.int32), lambda context, builder, _, args: builder.bitcast(args[0], ir.FloatType())


@intrinsic
def double(typing: Any, code: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, _, args: builder.bitcast(args[0], ir.DoubleType())


@word(any=_like)
def like(x: Any, value: Any) -> Any:
    """The value in the dtype of x. In a kernel, float32 with a bare Python number would give float64."""
    return np.asarray(value).astype(x.dtype)


@word(any=_select)
def where(condition: Any, chosen: Any, other: Any) -> Any:
    return np.where(condition, chosen, other)


@word(float=_instruction("fma"))
def fma(x: Any, y: Any, z: Any) -> Any:
    """x * y + z in the dtype of x. Only kernels round it once."""
    return x * y + z


@word(any=_instruction("copysign"))
def copysign(x: Any, y: Any) -> Any:
    return np.copysign(x, y)


@word(float=_instruction("sqrt"))
def sqrt(x: Any) -> Any:
    return np.sqrt(x)


@word(float=_instruction("floor"))
def floor(x: Any) -> Any:
    return np.floor(x)


@word(float=_instruction("ceil"))
def ceil(x: Any) -> Any:
    return np.ceil(x)


@word(float=_instruction("trunc"))
def trunc(x: Any) -> Any:
    return np.trunc(x)


@word(float=_instruction("rint"), int=lambda x: x)
def rint(x: Any) -> Any:
    """The nearest integer, or the even one of two."""
    return np.round(x)
