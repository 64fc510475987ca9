"""Typed pointers for kernels: `x[i]` widens a narrow float to float32, and `x[i] = v` casts as PyTorch does.

Nothing is bounds-checked, and nothing need be aligned.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from opdispatch.core.dtypes import ITEMSIZE, widened
from opdispatch.kernels.cpu.narrow_floats import FORMATS, decode, encode

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
BYTES = I8.as_pointer()
PREFETCH_TO_READ, KEEP_IN_ALL_CACHES, DATA_CACHE = I32(0), I32(3), I32(1)  # llvm.prefetch's arguments

# For each item size, a dtype that moves those bits unchanged.
RAW = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64", 16: "complex128"}


class Pointer(types.Type):
    def __init__(self, element: str, is_reader: bool) -> None:
        self.element = element
        self.is_reader = is_reader
        super().__init__(f"{'reader' if is_reader else 'pointer'}({element})")


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer_type: Pointer) -> None:
        super().__init__(manager, pointer_type, BYTES)


def value_type(dtype: str) -> Any:
    return types.boolean if dtype == "bool" else getattr(types, widened(dtype))


def stored_type(context: Any, dtype: str) -> Any:
    if dtype in FORMATS or dtype in ("bool", "complex32"):
        return ir.IntType(8 * ITEMSIZE[dtype])
    return context.get_value_type(value_type(dtype))


def widen(context: Any, builder: Any, stored: Any, dtype: str) -> Any:
    if dtype in FORMATS:
        return decode(context, builder, stored, dtype)
    if dtype == "complex32":
        halves = (builder.trunc(part, I16) for part in (stored, builder.lshr(stored, I32(16))))
        return cgutils.pack_struct(builder, [decode(context, builder, half, "float16") for half in halves])
    return builder.icmp_unsigned("!=", stored, I8(0)) if dtype == "bool" else stored


def narrow(context: Any, builder: Any, value: Any, source: Any, dtype: str) -> Any:
    target = value_type(dtype)
    if isinstance(source, types.Complex) and not isinstance(target, types.Complex | types.Boolean):
        value = builder.extract_value(value, 0)  # the real part
        source = source.underlying_float
    if isinstance(source, types.Float) and isinstance(target, types.Integer) and dtype != "uint64":
        # Through a signed integer, so that small negative values wrap as they do in NumPy and PyTorch.
        signed = types.int64 if dtype in ("int64", "uint32") else types.int32
        value = context.cast(builder, value, source, signed)
        source = signed
    value = context.cast(builder, value, source, target)
    if dtype in FORMATS:
        return encode(context, builder, value, dtype)
    if dtype == "complex32":
        halves = (encode(context, builder, builder.extract_value(value, part), "float16") for part in (0, 1))
        real, imaginary = (builder.zext(half, I32) for half in halves)
        return builder.or_(real, builder.shl(imaginary, I32(16)))
    return builder.zext(value, I8) if dtype == "bool" else value


def _element(context: Any, builder: Any, base: Any, index: Any, dtype: str) -> Any:
    return builder.gep(builder.bitcast(base, stored_type(context, dtype).as_pointer()), [index], inbounds=True)


def _stores_scope(module: Any) -> Any:
    """The alias scope that every store belongs to, and that a reader's loads are declared not to overlap."""
    domain = module.add_metadata([ir.MetaDataString(module, "opdispatch")])
    return module.add_metadata([module.add_metadata([ir.MetaDataString(module, "stores"), domain])])


def load(context: Any, builder: Any, base: Any, index: Any, pointer_type: Pointer) -> Any:
    stored = builder.load(_element(context, builder, base, index, pointer_type.element), align=1)
    if pointer_type.is_reader:
        stored.set_metadata("noalias", _stores_scope(builder.module))
    return widen(context, builder, stored, pointer_type.element)


def store(context: Any, builder: Any, base: Any, index: Any, value: Any, source: Any, pointer_type: Pointer) -> None:
    stored = narrow(context, builder, value, types.unliteral(source), pointer_type.element)
    instruction = builder.store(stored, _element(context, builder, base, index, pointer_type.element), align=1)
    instruction.set_metadata("alias.scope", _stores_scope(builder.module))


def _pointer_maker(is_reader: bool) -> Any:
    def make(typing: Any, address: Any, dtype: Any) -> Any:
        if not isinstance(dtype, types.StringLiteral):
            return None
        signature = Pointer(dtype.literal_value, is_reader)(types.int64, dtype)
        return signature, lambda context, builder, signature, args: builder.inttoptr(args[0], BYTES)

    return intrinsic(prefer_literal=True)(make)


# pointer(address, dtype) reads and writes. `pointer + n` is n elements further on.
pointer = _pointer_maker(is_reader=False)

# reader(address, dtype) promises that the kernel never reads through it an element that it has written.
# Loops then vectorise with no overlap test, in place too.
reader = _pointer_maker(is_reader=True)


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda base, index: value_type(base.element) if isinstance(base, Pointer) else None


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    return lambda base, index, value: types.none if isinstance(base, Pointer) and not base.is_reader else None


@type_callable(operator.add)
def _type_add(context: Any) -> Any:
    return lambda base, count: base if isinstance(base, Pointer) else None


def _index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[1], signature.args[1], types.int64)


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return load(context, builder, args[0], _index(context, builder, signature, args), signature.args[0])


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer_type, _, source = signature.args
    store(context, builder, args[0], _index(context, builder, signature, args), args[2], source, pointer_type)
    return context.get_dummy_value()


@lower_builtin(operator.add, Pointer, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = _index(context, builder, signature, args)
    return builder.bitcast(_element(context, builder, args[0], index, signature.args[0].element), BYTES)


@intrinsic(prefer_literal=True)
def convert(typing: Any, value: Any, dtype: Any) -> Any:
    """convert(value, dtype) is what storing the value as that dtype and reading it back would give."""
    if not isinstance(dtype, types.StringLiteral):
        return None
    name = dtype.literal_value
    source = types.unliteral(value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return widen(context, builder, narrow(context, builder, args[0], source, name), name)

    return value_type(name)(source, dtype), generate


@intrinsic
def address_of(typing: Any, base: Any) -> Any:
    return types.int64(base), lambda context, builder, signature, args: builder.ptrtoint(args[0], I64)


@intrinsic
def pointer_like(typing: Any, address: Any, model: Any) -> Any:
    return model(types.int64, model), lambda context, builder, signature, args: builder.inttoptr(args[0], BYTES)


@intrinsic
def as_bits(typing: Any, base: Any) -> Any:
    """The same pointer, for moving its elements unchanged."""
    return Pointer(RAW[ITEMSIZE[base.element]], base.is_reader)(base), lambda context, builder, signature, args: args[0]


def emit_prefetch(builder: Any, place: Any) -> None:
    function_type = ir.FunctionType(ir.VoidType(), [BYTES, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [place, PREFETCH_TO_READ, KEEP_IN_ALL_CACHES, DATA_CACHE])


@intrinsic
def prefetch(typing: Any, base: Any) -> Any:
    """Ask for the cache line that a pointer points at. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_prefetch(builder, args[0])
        return context.get_dummy_value()

    return types.none(base), generate
