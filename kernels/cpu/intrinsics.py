"""The single LLVM instructions behind the primitives of scalar functions, and those that reach a float's bits."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def instruction(name: str) -> Callable[..., Any]:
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
def like(typing: Any, x: Any, value: Any) -> Any:
    """The value in the type of x."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], value, x)

    return x(x, value), generate


@intrinsic
def select(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """A choice with no branch, so that loops vectorise."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    result = typing.unify_types(chosen, other)
    return result(types.boolean, result, result), generate


@intrinsic
def bits(typing: Any, x: Any) -> Any:
    """A float's bits as a signed integer."""
    result = types.Integer.from_bitwidth(x.bitwidth)
    return result(x), lambda context, builder, signature, args: builder.bitcast(args[0], ir.IntType(x.bitwidth))


@intrinsic
def single(typing: Any, code: Any) -> Any:
    """The float32 that has an integer's low 32 bits."""
    return types.float32(types.int32), lambda context, builder, _, args: builder.bitcast(args[0], ir.FloatType())


@intrinsic
def double(typing: Any, code: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, _, args: builder.bitcast(args[0], ir.DoubleType())
