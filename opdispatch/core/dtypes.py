"""Dtypes by name, and how they promote. This imports no NumPy."""

import functools
import math
import struct
from collections.abc import Iterable

from opdispatch.core.errors import refusal, unknown

ITEMSIZE = {
    "bool": 1,
    "int8": 1,
    "int16": 2,
    "int32": 4,
    "int64": 8,
    "uint8": 1,
    "uint16": 2,
    "uint32": 4,
    "uint64": 8,
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
    "complex32": 4,
    "complex64": 8,
    "complex128": 16,
    "float8_e4m3fn": 1,
    "float8_e5m2": 1,
    "hifloat8": 1,
}
DTYPES = tuple(ITEMSIZE)
FLOAT8 = ("float8_e4m3fn", "float8_e5m2", "hifloat8")
NOT_IN_NUMPY = ("bfloat16", "complex32", *FLOAT8)
HALVES = ("float16", "bfloat16")
COMPLEX_OF = {"float16": "complex32", "bfloat16": "complex64", "float32": "complex64", "float64": "complex128"}
REAL_OF = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
BOOL, INTEGER, FLOATING, COMPLEX = range(4)

# By kind: the dtype that a Python number gives a result, and the one in which it reaches aclnn.
DEFAULT_DTYPES = ("bool", "int64", "float32", "complex64")
SCALAR_DTYPES = ("bool", "int64", "float64", "complex128")

_NEVER_PROMOTED = ("uint16", "uint32", "uint64", *FLOAT8)
_CHIP_NAMES = {"float32": "FLOAT", "float64": "DOUBLE"}


def dtype_name(dtype: object) -> str:
    """The name of a NumPy dtype, a NumPy scalar type or a name."""
    if isinstance(dtype, str) and dtype in ITEMSIZE:
        return dtype
    import numpy as np

    try:
        name = "" if dtype is None else np.dtype(dtype).name  # type: ignore[call-overload]
    except (TypeError, ValueError, SyntaxError):
        name = ""
    if name not in ITEMSIZE:
        raise unknown("dtype", name or dtype, DTYPES)
    return name


@functools.cache
def kind(dtype: str) -> int:
    """BOOL, INTEGER, FLOATING or COMPLEX. Each kind can hold the values of those before it."""
    if dtype == "bool":
        return BOOL
    if "int" in dtype:
        return INTEGER
    return COMPLEX if dtype in REAL_OF else FLOATING


def is_floating(dtype: str) -> bool:
    return kind(dtype) == FLOATING


def is_complex(dtype: str) -> bool:
    return kind(dtype) == COMPLEX


def widened(dtype: str) -> str:
    """The dtype in which kernels compute on this one."""
    if dtype in HALVES or dtype in FLOAT8:
        return "float32"
    return "complex64" if dtype == "complex32" else dtype


def chip_name(dtype: str) -> str:
    return f"DT_{_CHIP_NAMES.get(dtype, dtype.upper())}"


def in_order(dtypes: Iterable[str]) -> list[str]:
    return sorted(dtypes, key=DTYPES.index)


def _promote_pair(first: str, second: str) -> str:
    if first == second:
        return first
    if first in _NEVER_PROMOTED or second in _NEVER_PROMOTED:
        raise refusal(f"{first} and {second} have no promoted type; cast one to the other first")
    low, high = sorted((first, second), key=lambda dtype: (kind(dtype), ITEMSIZE[dtype]))
    if kind(high) == COMPLEX and kind(low) == FLOATING:
        return _promote_pair(COMPLEX_OF[low], high)
    if (kind(low), ITEMSIZE[low]) == (kind(high), ITEMSIZE[high]):
        return "int16" if kind(low) == INTEGER else "float32"  # int8 with uint8, or float16 with bfloat16
    return high


def promote(*dtypes: str) -> str:
    """As torch.promote_types."""
    return functools.reduce(_promote_pair, dtypes)


def outrank(strong: str, weak: str) -> str:
    """Promote with a scalar or a 0-d tensor, whose dtype counts only if it is of a higher kind."""
    if kind(weak) <= kind(strong):
        return strong
    return COMPLEX_OF[strong] if strong in COMPLEX_OF else promote(strong, weak)


def can_cast(source: str, target: str) -> bool:
    return kind(source) <= kind(target)


def rounded(value: float, dtype: str) -> float:
    """A real number as a 16-, 32- or 64-bit float dtype holds it."""
    try:
        if dtype == "bfloat16" and math.isfinite(value):
            (bits,) = struct.unpack("<I", struct.pack("<f", value))
            last_kept_bit = bits >> 16 & 1  # adding it sends a tie to the even neighbour
            upper_half = (bits + 0x7FFF + last_kept_bit) & 0xFFFF0000
            return struct.unpack("<f", struct.pack("<I", upper_half))[0]
        code = {"float16": "<e", "float32": "<f"}.get(dtype, "<d")
        return struct.unpack(code, struct.pack(code, float(value)))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
