"""Sorting the rows of a matrix, or their first k. NaN is the largest value, and equal values keep their order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.cpu.folding import (
    MASK_LANES,
    REAL_DTYPES,
    bit_count,
    combine,
    key_dtype,
    lanes_at_least,
    lowest_bit,
    order_key,
)
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import RAW, address_of, pointer, prefetch, reader
from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div

MAX_SELECTED = 512  # the kernel ranks the chosen elements by comparing every pair
BATCH = 1 << 16  # elements that NumPy sorts at a time, so that its temporaries stay in the cache


def _keys(x: np.ndarray) -> np.ndarray:
    """`order_key` of a whole array."""
    x, dtype = widen(x), key_dtype(x.dtype.name)
    if x.dtype.kind != "f":
        return x.view(dtype) ^ np.iinfo(dtype).min if x.dtype.name in ("uint32", "uint64") else x.astype(dtype)
    largest, bits = np.iinfo(dtype).max, x.view(dtype)
    keys = (bits & largest) * np.sign(bits)
    keys[np.isnan(x)] = largest
    return keys


def stable_order(x: np.ndarray, count: int, descending: bool = False) -> np.ndarray:
    """The positions of the first `count` elements of each row in sorted order."""
    keys, size = ~_keys(x) if descending else _keys(x), x.shape[-1]
    if keys.itemsize == 8 or size >> 32:
        return np.argsort(keys, kind="stable")[..., :count]
    # A key with its position is unique, so NumPy's vectorised sort, which is not stable, will do.
    packed = keys.astype(np.int64) << 32 | np.arange(size)
    if count < size:
        packed.partition(count)
    first = packed[..., :count]
    first.sort()
    return first & 0xFFFFFFFF


def _sort_generic(source: np.ndarray, values: np.ndarray, indices: np.ndarray, *, descending: bool) -> None:
    step = ceil_div(BATCH, source.shape[1])
    for rows in (slice(first, first + step) for first in range(0, len(source), step)):
        order = stable_order(source[rows], values.shape[1], descending)
        values[rows], indices[rows] = np.take_along_axis(source[rows], order, 1), order


@inline
def _reaching(keys: Any, start: int, count: int, threshold: int) -> int:
    """A bit for each key from `start` on that reaches the threshold. Keys past `count` are read, and ignored."""
    return lanes_at_least(keys + start, threshold) & ~(-2 << min(count - start - 1, MASK_LANES - 1))


@inline
def _count_reaching(keys: Any, count: int, threshold: int) -> int:
    total = 0
    for start in range(0, count, MASK_LANES):
        total += bit_count(_reaching(keys, start, count, threshold))
    return total


@inline
def _threshold(keys: Any, count: int, fewest: int, most: int) -> Any:
    """By bisection, a value that from `fewest` to `most` keys reach, or else the highest that more do."""
    bottom = top = keys[0]
    for at in range(count):
        bottom, top = combine("minimum", bottom, keys[at]), combine("maximum", top, keys[at])
    low, high, reached = np.int64(bottom), np.int64(top), count
    while low < high and reached > most:
        middle = (low | high) - ((low ^ high) >> 1)  # rounds up, and cannot overflow
        reaching = _count_reaching(keys, count, middle)
        if reaching >= fewest:
            low, reached = middle, reaching
        else:
            high = middle - 1
    return low


@task
def _select_task(dtype: str, keyed: str, index_dtype: str) -> Callable[..., int]:
    raw, lowest, highest = RAW[ITEMSIZE[dtype]], np.iinfo(keyed).min, np.iinfo(keyed).max
    per_line = 64 // ITEMSIZE[dtype]

    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, k, groups, flip = params[0], params[1], params[2], params[3]
        tops = pointer(scratch, keyed)
        keys = tops + groups
        places = pointer(address_of(keys + (size + MASK_LANES)), "int64")
        for row in range(begin, end):
            source = reader(data[0], dtype) + row * size
            # Deal the row into groups. What k of the groups' maxima reach, k elements reach, and seldom many more.
            for group in range(groups):
                tops[group] = lowest
            for start in range(0, size, groups):
                values, written = source + start, keys + start
                for group in range(min(groups, size - start)):
                    written[group] = key = order_key(values[group], flip, flip)
                    tops[group] = combine("maximum", tops[group], key)
            threshold, count = _threshold(tops, min(groups, size), k, k + k // 8), 0
            for start in range(0, size, MASK_LANES):
                for ahead in range(0, MASK_LANES, per_line):
                    prefetch(source + (size + start + ahead))
                hits = _reaching(keys, start, size, threshold)
                while hits:
                    at = start + lowest_bit(hits)
                    keys[count], places[count] = keys[at], at
                    count, hits = count + 1, hits & (hits - 1)
            # Keep exactly k: all that are above the last one's key, and the first that equal it.
            threshold, kept = _threshold(keys, count, k, k), 0
            ties = k - (_count_reaching(keys, count, threshold + 1) if threshold < highest else 0)
            for at in range(count):
                is_tie = keys[at] == threshold
                is_kept = (keys[at] > threshold) | (is_tie & (ties > 0))
                keys[kept], places[kept] = keys[at], places[at]
                kept, ties = kept + is_kept, ties - is_tie
            for at in range(k):
                above = _count_reaching(keys + at, k - at, keys[at] + 1) if keys[at] < highest else 0
                slot = row * k + _count_reaching(keys, at, keys[at]) + above
                pointer(data[1], raw)[slot] = reader(data[0], raw)[row * size + places[at]]
                pointer(data[2], index_dtype)[slot] = places[at]
        return 0

    return select


def _sort_native(source: Operand, values: Operand, indices: Operand, *, descending: bool) -> list[Job] | None:
    (rows, size), k = source.shape, values.shape[1]
    if source.dtype not in REAL_DTYPES or k > MAX_SELECTED:
        return None
    keyed, groups = key_dtype(source.dtype), MASK_LANES * ceil_div(4 * k, MASK_LANES)
    scratch = (groups + size + MASK_LANES) * ITEMSIZE[keyed] + 8 * size
    cost = 2 * source.nbytes + 128 * values.size
    code = _select_task(source.dtype, keyed, indices.dtype)
    return [Job(code, rows, [size, k, groups, 0 if descending else -1], cost, scratch)]


# The values and the indices have k columns.
sort = Routine(_sort_generic, _sort_native)
