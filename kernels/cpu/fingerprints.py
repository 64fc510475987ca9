"""The layouts of a call's arrays as one key. Reading them in Python takes as long as all the rest of a small call."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.jit import WORD, compiled
from opdispatch.kernels.cpu.native import builtin_maker, call_python, stack_words
from opdispatch.kernels.cpu.pointers import address_of, pointer

MAX_WORDS = 256
# Words of an object: its type ends CPython's header, and these fields of NumPy's stable ABI follow.
TYPE, _, RANK, SHAPE, STRIDES, _, DTYPE = range(object.__basicsize__ // 8 - 1, object.__basicsize__ // 8 + 6)


@compiled(WORD, WORD)
def _fingerprint() -> Callable[..., int]:
    def fingerprint(array_type: int, values: int) -> int:
        words, used = stack_words(MAX_WORDS), 0
        for position in range(call_python("PyTuple_Size", (values,))):
            value = pointer(call_python("PyTuple_GetItem", (values, position)), "int64")
            is_array = value[TYPE] == array_type
            rank = pointer(address_of(value + RANK), "int32")[0] if is_array else 0
            if used + 2 + 2 * rank > MAX_WORDS:
                used = 0
                break
            words[used], words[used + 1] = value[DTYPE] if is_array else value[TYPE], rank
            for axis in range(rank):
                words[used + 2 + axis] = pointer(value[SHAPE], "int64")[axis]
                words[used + 2 + rank + axis] = pointer(value[STRIDES], "int64")[axis]
            used += 2 + 2 * rank
        return call_python("PyBytes_FromStringAndSize", (address_of(words), 8 * used))

    return fingerprint


@functools.cache
def fingerprinter() -> Callable[[tuple[Any, ...]], bytes]:
    """A function of a tuple: each array's dtype, shape and strides, and each other value's type. Empty if too long.

    Dtypes and types count by their addresses, so whoever keeps a fingerprint must keep those alive.
    """
    return builtin_maker(_fingerprint())(np.ndarray)
