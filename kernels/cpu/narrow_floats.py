"""Narrow floats as integer codes: LLVM IR that widens them to float32 and rounds them back, to nearest even."""

import platform
from typing import Any, NamedTuple

from llvmlite import ir

I32, F32 = ir.IntType(32), ir.FloatType()
# The parts of a float32.
SIGN = 1 << 31
MAGNITUDE = SIGN - 1
INFINITY = 0x7F800000
MANTISSA_BITS = 23
BIAS = 127

BFLOAT16_QUIET_BIT = 0x40


class Format(NamedTuple):
    exponent_bits: int
    mantissa_bits: int
    first_special: int  # the lowest code that is infinite or NaN
    overflow: int  # the code for a value that is too large
    nan: int

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1


FORMATS = {
    "float16": Format(5, 10, 0x7C00, 0x7C00, 0x7E00),
    "bfloat16": Format(8, 7, 0x7F80, 0x7F80, 0x7FC0),
    "float8_e5m2": Format(5, 2, 0x7C, 0x7C, 0x7E),
    "float8_e4m3fn": Format(4, 3, 0x7F, 0x7E, 0x7F),  # has no infinity, and saturates as in PyTorch
}


def has_feature(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _converts_half(context: Any) -> bool:
    # Elsewhere LLVM would call a runtime library that the JIT does not link.
    return has_feature(context, "f16c") or platform.machine().lower() in ("aarch64", "arm64")


def decode(context: Any, builder: Any, code: Any, dtype: str) -> Any:
    if dtype == "float16" and _converts_half(context):
        return builder.fpext(builder.bitcast(code, ir.HalfType()), F32)
    form = FORMATS[dtype]
    code = builder.zext(code, I32)
    if dtype == "bfloat16":
        return builder.bitcast(builder.shl(code, I32(16)), F32)
    magnitude = builder.and_(code, I32((1 << (form.bits - 1)) - 1))
    shifted = builder.shl(magnitude, I32(MANTISSA_BITS - form.mantissa_bits))
    normal = builder.add(shifted, I32((BIAS - form.bias) << MANTISSA_BITS))
    # A subnormal's code counts multiples of the smallest one.
    tiny = builder.fmul(builder.sitofp(magnitude, F32), F32(2.0 ** (1 - form.bias - form.mantissa_bits)))
    is_tiny = builder.icmp_signed("<", magnitude, I32(1 << form.mantissa_bits))
    bits = builder.select(is_tiny, builder.bitcast(tiny, I32), normal)
    is_special = builder.icmp_signed(">=", magnitude, I32(form.first_special))
    bits = builder.select(is_special, builder.or_(shifted, I32(INFINITY)), bits)
    sign = builder.and_(builder.shl(code, I32(32 - form.bits)), I32(SIGN))
    return builder.bitcast(builder.or_(bits, sign), F32)


def encode(context: Any, builder: Any, value: Any, dtype: str) -> Any:
    form = FORMATS[dtype]
    code_type = ir.IntType(form.bits)
    if dtype == "float16" and _converts_half(context):
        return builder.bitcast(builder.fptrunc(value, ir.HalfType()), code_type)
    dropped = MANTISSA_BITS - form.mantissa_bits
    rebias = (BIAS - form.bias) << MANTISSA_BITS
    smallest_normal = rebias + (1 << MANTISSA_BITS)
    bits = builder.bitcast(value, I32)

    def rounded(source: Any) -> Any:
        """Adding just under half a place, and one more if the kept part is odd, sends ties to even."""
        odd = builder.and_(builder.lshr(source, I32(dropped)), I32(1))
        just_under_half = (1 << (dropped - 1)) - 1
        half_less_rebias = I32(just_under_half - rebias)
        return builder.lshr(builder.add(builder.add(source, half_less_rebias), odd), I32(dropped))

    is_nan = builder.fcmp_unordered("uno", value, value)
    if dtype == "bfloat16":
        quiet = builder.or_(builder.lshr(bits, I32(16)), I32(BFLOAT16_QUIET_BIT))
        return builder.trunc(builder.select(is_nan, quiet, rounded(bits)), code_type)
    magnitude = builder.and_(bits, I32(MAGNITUDE))
    code = rounded(magnitude)
    code = builder.select(builder.icmp_signed("<", code, I32(form.overflow)), code, I32(form.overflow))
    # Adding a power of two whose last place is the smallest subnormal lets the FPU do the rounding.
    anchor = I32(smallest_normal + (dropped << MANTISSA_BITS))
    anchored = builder.fadd(builder.bitcast(magnitude, F32), builder.bitcast(anchor, F32))
    is_tiny = builder.icmp_signed("<", magnitude, I32(smallest_normal))
    code = builder.select(is_tiny, builder.sub(builder.bitcast(anchored, I32), anchor), code)
    code = builder.select(is_nan, I32(form.nan), code)
    sign = builder.lshr(builder.and_(bits, I32(SIGN)), I32(32 - form.bits))
    return builder.trunc(builder.or_(code, sign), code_type)
