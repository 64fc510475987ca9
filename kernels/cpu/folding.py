"""The operations that let reductions, scans and searches run a vector at a time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from opdispatch.core.dtypes import DTYPES, FLOAT8, ITEMSIZE, is_complex, widened
from opdispatch.kernels.cpu.pointers import I32, I64, value_type

# The dtypes that these operations take, once loaded.
REAL_DTYPES = frozenset(dtype for dtype in DTYPES if not is_complex(dtype) and dtype not in FLOAT8)
SCAN_LANES = 16
MASK_LANES = 64


_INTEGER_EXTREMES = {"maximum": ("llvm.smax", "llvm.umax"), "minimum": ("llvm.smin", "llvm.umin")}


def _call(builder: Any, name: str, *args: Any) -> Any:
    function_type = ir.FunctionType(args[0].type, [each.type for each in args])
    return builder.call(builder.module.declare_intrinsic(name, [args[0].type], function_type), args)


@intrinsic(prefer_literal=True)
def combine(typing: Any, operation: Any, total: Any, term: Any) -> Any:
    """combine("add" | "multiply" | "maximum" | "minimum", total, term), in total's type. NaN spreads.

    A loop may keep one total for each lane. Nothing else about its arithmetic is relaxed.
    """
    if not isinstance(operation, types.StringLiteral):
        return None
    name = operation.literal_value
    number = types.unliteral(total)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = args[1:]
        if isinstance(number, types.Boolean):
            return builder.or_(*pair) if name in ("add", "maximum") else builder.and_(*pair)
        if isinstance(number, types.Float):
            if name == "add":
                return builder.fadd(*pair, flags=["reassoc"])
            if name == "multiply":
                return builder.fmul(*pair, flags=["reassoc"])
            return _call(builder, f"llvm.{name}", *pair)
        if name == "add":
            return builder.add(*pair)
        if name == "multiply":
            return builder.mul(*pair)
        signed, unsigned = _INTEGER_EXTREMES[name]
        return _call(builder, signed if number.signed else unsigned, *pair)

    return number(operation, number, number), generate


def key_dtype(dtype: str) -> str:
    """The dtype of `order_key` for elements of this one."""
    return "int64" if ITEMSIZE[widened(dtype)] == 8 else "int32"


@intrinsic
def order_key(typing: Any, value: Any, flip: Any, nan_flip: Any) -> Any:
    """A signed integer that orders as the value does, with the two zeros equal and every NaN the largest.

    A flip of -1 in place of 0 reverses the order: `flip` for numbers, and `nan_flip` for NaN.
    """
    key_type = value_type(key_dtype(str(value)))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(key_type.bitwidth)
        if not isinstance(value, types.Float):
            key = context.cast(builder, args[0], value, key_type)
            # An unsigned value that fills the key orders as a signed one once its top bit is inverted.
            top_bit = key_type.minval if value in (types.uint32, types.uint64) else 0
            return builder.xor(builder.xor(key, word(top_bit)), args[1])
        bits = builder.bitcast(args[0], word)
        largest = word(key_type.maxval)
        magnitude = builder.and_(bits, largest)
        key = builder.select(builder.icmp_signed("<", bits, word(0)), builder.neg(magnitude), magnitude)
        is_nan = builder.fcmp_unordered("uno", args[0], args[0])
        return builder.select(is_nan, builder.xor(largest, args[2]), builder.xor(key, args[1]))

    return key_type(value, key_type, key_type), generate


def _vector_at(context: Any, builder: Any, address: Any, dtype: str, lanes: int) -> Any:
    return builder.bitcast(address, ir.VectorType(context.get_value_type(value_type(dtype)), lanes).as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, I32(0))
    return _shuffle(builder, single, single, [0] * lanes)


@intrinsic
def scan_lanes(typing: Any, source: Any, target: Any, carry: Any) -> Any:
    """Write carry plus the running sums of SCAN_LANES elements, of no narrow float. Returns their own sum."""
    number = value_type(source.element)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        read, written = (_vector_at(context, builder, place, source.element, SCAN_LANES) for place in args[:2])
        add = builder.fadd if isinstance(number, types.Float) else builder.add
        sums = builder.load(read, align=1)
        for step in range(SCAN_LANES.bit_length() - 1):
            shift = 1 << step
            # A shift that brings in zeros would compile to `vexpand`, which some CPUs run slowly.
            rotated = _shuffle(builder, sums, sums, [(lane - shift) % SCAN_LANES for lane in range(SCAN_LANES)])
            is_reached = [lane >= shift for lane in range(SCAN_LANES)]
            mask = ir.Constant(ir.VectorType(ir.IntType(1), SCAN_LANES), is_reached)
            sums = builder.select(mask, add(sums, rotated), sums)
        builder.store(add(sums, _splat(builder, args[2], SCAN_LANES)), written, align=1)
        return builder.extract_element(sums, I32(SCAN_LANES - 1))

    return number(source, target, number), generate


@intrinsic
def lanes_at_least(typing: Any, keys: Any, threshold: Any) -> Any:
    """A word with a bit set for each of MASK_LANES keys that reaches the threshold."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.load(_vector_at(context, builder, args[0], keys.element, MASK_LANES), align=1)
        return builder.bitcast(builder.icmp_signed(">=", vector, _splat(builder, args[1], MASK_LANES)), I64)

    return types.int64(keys, value_type(keys.element)), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def bit_count(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])
