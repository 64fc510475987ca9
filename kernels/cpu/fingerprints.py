"""The layouts of a call's arrays as one key. Reading them in Python takes as long as all the rest of a small call."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.jit import WORD, compiled
from opdispatch.kernels.cpu.native import builtin_maker, call_python, stack_words
from opdispatch.kernels.cpu.pointers import address_of, pointer
from opdispatch.kernels.cpu.threads import WORD_BYTES

MAX_WORDS = 256
# Positions in an object, in 64-bit words. Its type ends CPython's header, and fields of NumPy's stable ABI follow.
HEADER_WORDS = object.__basicsize__ // WORD_BYTES
TYPE = HEADER_WORDS - 1
_DATA, RANK, SHAPE, STRIDES, _BASE, DTYPE = range(HEADER_WORDS, HEADER_WORDS + 6)
# A value's entry in the key is its dtype (or type) and its rank, then its shape and its strides.
ENTRY_HEADER = 2


@compiled(WORD, WORD)
def _fingerprint() -> Callable[..., int]:
    def fingerprint(array_type: int, values: int) -> int:
        key = stack_words(MAX_WORDS)
        used = 0
        for position in range(call_python("PyTuple_Size", (values,))):
            value = pointer(call_python("PyTuple_GetItem", (values, position)), "int64")
            is_array = value[TYPE] == array_type
            rank = pointer(address_of(value + RANK), "int32")[0] if is_array else 0
            if used + ENTRY_HEADER + 2 * rank > MAX_WORDS:
                used = 0
                break
            key[used] = value[DTYPE] if is_array else value[TYPE]
            key[used + 1] = rank
            for axis in range(rank):
                key[used + ENTRY_HEADER + axis] = pointer(value[SHAPE], "int64")[axis]
                key[used + ENTRY_HEADER + rank + axis] = pointer(value[STRIDES], "int64")[axis]
            used += ENTRY_HEADER + 2 * rank
        return call_python("PyBytes_FromStringAndSize", (address_of(key), WORD_BYTES * used))

    return fingerprint


@functools.cache
def fingerprinter() -> Callable[[tuple[Any, ...]], bytes]:
    """A function of a tuple: each array's dtype, shape and strides, and each other value's type. Empty if too long.

    Dtypes and types count by their addresses, so whoever keeps a fingerprint must keep those alive.
    """
    return builtin_maker(_fingerprint())(np.ndarray)
