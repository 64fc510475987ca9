"""The LLVM instructions behind primitives.py: accesses to global memory, and from codes to values and back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.cpu.narrow_floats import F32
from opdispatch.kernels.cpu.pointers import I16, I32, I64, narrow, stored_type, widen
from opdispatch.kernels.cuda.primitives import Access, Load, LoadLanes, Store

GLOBAL_MEMORY = 1  # NVVM's address space
PAIR_BYTES = 16  # of the one code that is not a word


class Lowered(NamedTuple):
    """A call for some types of arguments: its result's type, and `emit(context, builder, arguments)`."""

    result: Any
    emit: Callable[[Any, Any, Sequence[Any]], Any]


def code_type(itemsize: int) -> Any:
    return types.complex128 if itemsize == PAIR_BYTES else types.int64


def _pointer(builder: Any, address: Any, pointee: Any) -> Any:
    return builder.inttoptr(address, pointee.as_pointer(GLOBAL_MEMORY))


def _load_vector(builder: Any, address: Any, element: Any, count: int, size: int) -> list[Any]:
    if count == 1:
        return [builder.load(_pointer(builder, address, element), align=size)]
    vector = builder.load(_pointer(builder, address, ir.VectorType(element, count)), align=size)
    return [builder.extract_element(vector, I32(lane)) for lane in range(count)]


def load_codes(builder: Any, address: Any, itemsize: int, lanes: int = 1) -> list[Any]:
    if itemsize == PAIR_BYTES:
        return [cgutils.pack_struct(builder, _load_vector(builder, address, ir.DoubleType(), 2, PAIR_BYTES))]
    loaded = _load_vector(builder, address, ir.IntType(8 * itemsize), lanes, itemsize * lanes)
    return [builder.sext(bits, I64) for bits in loaded]


def store_codes(builder: Any, address: Any, itemsize: int, codes: Sequence[Any]) -> None:
    if itemsize == PAIR_BYTES:
        elements = [builder.extract_value(codes[0], part) for part in (0, 1)]
    else:
        elements = [builder.trunc(code, ir.IntType(8 * itemsize)) for code in codes]
    stored = elements[0]
    if len(elements) > 1:
        stored = ir.VectorType(stored.type, len(elements))(ir.Undefined)
        for lane, element in enumerate(elements):
            stored = builder.insert_element(stored, element, I32(lane))
    builder.store(stored, _pointer(builder, address, stored.type), align=itemsize * len(codes))


def decoded(context: Any, builder: Any, code: Any, dtype: str) -> Any:
    """A code's value, in the dtype that it is computed in."""
    if dtype == "complex128":
        return code
    if dtype == "complex64":
        halves = (builder.trunc(part, I32) for part in (code, builder.lshr(code, I64(32))))
        return cgutils.pack_struct(builder, [builder.bitcast(half, F32) for half in halves])
    bits = builder.trunc(code, ir.IntType(8 * ITEMSIZE[dtype]))
    if dtype == "float16":
        return builder.asm(ir.FunctionType(F32, [I16]), "cvt.f32.f16 $0, $1;", "=f,h", [bits], side_effect=False)
    return widen(context, builder, builder.bitcast(bits, stored_type(context, dtype)), dtype)


def encoded(context: Any, builder: Any, value: Any, source: Any, dtype: str) -> Any:
    """The code of a value of the type `source`, cast as on the CPU."""
    if dtype == "float16":
        single = narrow(context, builder, value, source, "float32")
        bits = builder.asm(ir.FunctionType(I16, [F32]), "cvt.rn.f16.f32 $0, $1;", "=h,f", [single], side_effect=False)
        return builder.sext(bits, I64)
    stored = narrow(context, builder, value, source, dtype)
    if dtype == "complex128":
        return stored
    if dtype == "complex64":
        real, imaginary = (builder.zext(builder.bitcast(builder.extract_value(stored, at), I32), I64) for at in (0, 1))
        return builder.or_(real, builder.shl(imaginary, I64(32)))
    return builder.sext(builder.bitcast(stored, ir.IntType(8 * ITEMSIZE[dtype])), I64)


def quotient(count: Any, size: Any) -> Lowered:
    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        given = zip(arguments, (count, size), strict=True)
        return builder.udiv(*(context.cast(builder, value, source, types.int64) for value, source in given))

    return Lowered(types.int64, emit)


def advanced(addresses: Any, strides: Any, steps: Any) -> Lowered:
    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        starts, steps_apart = (cgutils.unpack_tuple(builder, argument) for argument in arguments[:2])
        count = context.cast(builder, arguments[2], steps, types.int64)
        moved = [builder.add(start, builder.mul(step, count)) for start, step in zip(starts, steps_apart, strict=True)]
        return context.make_tuple(builder, addresses, moved)

    return Lowered(addresses, emit)


def load(primitive: Load, address: Any) -> Lowered:
    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        return load_codes(builder, arguments[0], primitive.itemsize)[0]

    return Lowered(code_type(primitive.itemsize), emit)


def store(primitive: Store, address: Any, code: Any) -> Lowered:
    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        value = context.cast(builder, arguments[1], code, code_type(primitive.itemsize))
        store_codes(builder, arguments[0], primitive.itemsize, [value])
        return context.get_dummy_value()

    return Lowered(types.none, emit)


def _lane_codes(builder: Any, itemsize: int, access: Access, lanes: int, address: Any, stride: Any) -> list[Any]:
    if access == "vector":
        return load_codes(builder, address, itemsize, lanes)
    if access == "strided":
        addresses = [builder.add(address, builder.mul(stride, I64(lane))) for lane in range(lanes)]
        return [load_codes(builder, each, itemsize)[0] for each in addresses]
    return ([address] if access == "by_value" else load_codes(builder, address, itemsize)) * lanes


def load_lanes(primitive: LoadLanes, addresses: Any, strides: Any) -> Lowered:
    itemsizes = [ITEMSIZE[dtype] for dtype in primitive.dtypes]
    result = types.Tuple([types.UniTuple(code_type(itemsize), primitive.lanes) for itemsize in itemsizes])

    def emit(context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
        starts, steps = (cgutils.unpack_tuple(builder, argument) for argument in arguments)
        inputs = []
        for at, access in enumerate(primitive.accesses):
            codes = _lane_codes(builder, itemsizes[at], access, primitive.lanes, starts[at], steps[at])
            inputs.append(context.make_tuple(builder, result[at], codes))
        return context.make_tuple(builder, result, inputs)

    return Lowered(result, emit)
