"""The words of elementary.py that are single instructions, and the means to define a word."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from opdispatch.kernels.jit import OPTIONS

Word = Callable[..., Any]


def word(on_arrays: Word, on_scalars: Word | None = None, **special: Word) -> Word:
    """A function that is `on_arrays` in Python, and in a kernel `on_scalars` or else `on_arrays` compiled.

    `special` has forms for some types of the first argument: `float32`, `float`, `complex`, `int`, `uint` or `bool`.
    """

    def call(*arguments: Any) -> Any:
        return on_arrays(*arguments)

    @overload(call, jit_options={"forceinline": True, **OPTIONS}, strict=False)
    def _compiled(*arguments: Any) -> Word:
        name = str(types.unliteral(arguments[0]))
        form = special.get(name) or special.get(name.rstrip("0123456789")) or on_scalars or on_arrays
        return form if isinstance(form, FunctionType) else lambda *arguments: form(*arguments)

    return call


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


def _multiply_add(x: Any, y: Any, z: Any) -> Any:
    return x * y + z


# like(x, value) is the value in the dtype of x. In a kernel, float32 with a bare Python number gives float64.
like = word(lambda x, value: np.asarray(value).astype(x.dtype), _like)
where = word(np.where, _select)

# fma(x, y, z) is x * y + z in the dtype of x. Only kernels round it once.
fma = word(_multiply_add, float=_instruction("fma"))
copysign = word(np.copysign, _instruction("copysign"))
sqrt = word(np.sqrt, float=_instruction("sqrt"))
floor = word(np.floor, _instruction("floor"))
ceil = word(np.ceil, _instruction("ceil"))
trunc = word(np.trunc, _instruction("trunc"))
rint = word(np.rint, _instruction("rint"))
