"""What compiled code needs of the machine: calls by address, atomics and stack memory.

Every value is a machine word: a 64-bit integer, which may be an address.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from opdispatch.kernels.cpu.narrow_floats import has_feature
from opdispatch.kernels.cpu.pointers import BYTES, I64, Pointer
from opdispatch.kernels.cpu.threads import WORD_BYTES, allocate_forever

METH_O = 8  # CPython's flag for a builtin of one argument


def _word_function(count: int) -> Any:
    return ir.FunctionType(I64, [I64] * count)


def _words(arguments: Any) -> Any:
    return types.UniTuple(types.int64, len(arguments))


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """call(address, (word, ...)) calls a C function."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = builder.inttoptr(args[0], _word_function(len(arguments)).as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, args[1]))

    return types.int64(types.int64, _words(arguments)), generate


@intrinsic(prefer_literal=True)
def call_python(typing: Any, name: Any, arguments: Any) -> Any:
    """call_python(name, (word, ...)) calls libc or CPython's C API, whose threads and locks are portable."""
    if not isinstance(name, types.StringLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = cgutils.get_or_insert_function(builder.module, _word_function(len(arguments)), name.literal_value)
        return builder.call(function, cgutils.unpack_tuple(builder, args[1]))

    return types.int64(name, _words(arguments) if len(arguments) else arguments), generate


def _word_at(builder: Any, args: Any) -> Any:
    return builder.gep(builder.bitcast(args[0], I64.as_pointer()), [args[1]])


def _atomic(operation: str) -> Any:
    def update(typing: Any, words: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, _word_at(builder, args), args[2], "seq_cst")

        return types.int64(words, types.int64, types.int64), generate

    return intrinsic(update)


# Each takes (words, index, value) and returns the word's old value.
atomic_add = _atomic("add")
atomic_swap = _atomic("xchg")


@intrinsic
def atomic_load(typing: Any, words: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word_at(builder, args), "seq_cst", align=WORD_BYTES)

    return types.int64(words, types.int64), generate


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the CPU that this is a spin loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if has_feature(context, "sse2"):
            nothing = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, nothing, "llvm.x86.sse2.pause"), [])
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic(prefer_literal=True)
def stack_words(typing: Any, count: Any) -> Any:
    """A pointer to a constant number of words on the stack."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(I64, count.literal_value)), BYTES)

    return Pointer("int64", False)(count), generate


def _wide_vectors_with(feature: str) -> Any:
    def use(typing: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if has_feature(context, feature):
                # llvmlite admits only the attributes that it knows. Inlining would drop this one.
                set.update(builder.function.attributes, ['"prefer-vector-width"="512"', "noinline"])
            return context.get_dummy_value()

        return types.none(), generate

    return intrinsic(use)


# Each lets the calling kernel's loops use 512-bit registers, which LLVM avoids by default. The first CPUs to have
# them slow their clock for a while afterwards, which a short kernel does not repay.
use_wide_vectors = _wide_vectors_with("avx512bw")
use_wide_vectors_if_free = _wide_vectors_with("avx512vbmi")


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


@functools.cache
def builtin_maker(code: int) -> Callable[[Any], Any]:
    """Binds compiled `code(bound, argument)`, on objects' addresses, to a first argument.

    A builtin is entered in tens of nanoseconds, and takes arrays of any dtype and rank without compiling again.
    """
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    new_builtin = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    definition = _MethodDefinition.from_address(allocate_forever(ctypes.sizeof(_MethodDefinition)))
    definition.name = b"kernel"
    definition.code = code
    definition.flags = METH_O
    return lambda bound: new_builtin(ctypes.addressof(definition), bound, None)
