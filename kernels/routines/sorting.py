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
from opdispatch.kernels.jobs import CACHE_LINE, Job, Operand, Routine, ceil_div

MAX_SELECTED = 512  # the kernel ranks the chosen elements by comparing every pair
BATCH = 1 << 16  # elements that NumPy sorts at a time, so that its temporaries stay in the cache
POSITION_BITS = 32  # the low half of an int64 whose high half is a key
GROUPS_PER_SELECTED = 4
COST_PER_SELECTED = 128  # ranking an element takes about as long as moving this many bytes

SOURCE, VALUES, INDICES = range(3)  # a job's data


def _keys(x: np.ndarray) -> np.ndarray:
    """`order_key` of a whole array."""
    dtype = key_dtype(x.dtype.name)
    x = widen(x)
    if x.dtype.name in ("uint32", "uint64"):
        return x.view(dtype) ^ np.iinfo(dtype).min
    if x.dtype.kind != "f":
        return x.astype(dtype)
    largest = np.iinfo(dtype).max
    bits = x.view(dtype)
    keys = (bits & largest) * np.sign(bits)
    keys[np.isnan(x)] = largest
    return keys


def stable_order(x: np.ndarray, count: int, descending: bool = False) -> np.ndarray:
    """The positions of the first `count` elements of each row in sorted order."""
    keys = ~_keys(x) if descending else _keys(x)
    size = x.shape[-1]
    if keys.dtype == np.int64 or size >= 1 << POSITION_BITS:  # a key and a position do not fit in one int64
        return np.argsort(keys, kind="stable")[..., :count]
    # A key with its position is unique, so NumPy's vectorised sort, which is not stable, will do.
    packed = (keys.astype(np.int64) << POSITION_BITS) | np.arange(size)
    if count < size:
        packed.partition(count)
    first = packed[..., :count]
    first.sort()
    return first & ((1 << POSITION_BITS) - 1)


def _sort_generic(source: np.ndarray, values: np.ndarray, indices: np.ndarray, *, descending: bool) -> None:
    step = ceil_div(BATCH, source.shape[1])
    for first in range(0, len(source), step):
        rows = slice(first, first + step)
        order = stable_order(source[rows], values.shape[1], descending)
        values[rows] = np.take_along_axis(source[rows], order, axis=1)
        indices[rows] = order


@inline
def _reaching(keys: Any, start: int, count: int, threshold: int) -> int:
    """A bit for each key from `start` on that reaches the threshold. Keys past `count` are read, and ignored."""
    hits = lanes_at_least(keys + start, threshold)
    last_lane = min(count - start - 1, MASK_LANES - 1)
    return hits & ~(-2 << last_lane)  # keeps bits 0 to last_lane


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
        bottom = combine("minimum", bottom, keys[at])
        top = combine("maximum", top, keys[at])
    low, high = np.int64(bottom), np.int64(top)
    reached = count
    while low < high and reached > most:
        middle = (low | high) - ((low ^ high) >> 1)  # rounds up, and cannot overflow
        reaching = _count_reaching(keys, count, middle)
        if reaching >= fewest:
            low = middle
            reached = reaching
        else:
            high = middle - 1
    return low


@task
def _select_task(dtype: str, keyed: str, index_dtype: str) -> Callable[..., int]:
    """The first k of each row: find a threshold that few more than k reach, keep exactly k, and rank those."""
    raw = RAW[ITEMSIZE[dtype]]
    lowest, highest = np.iinfo(keyed).min, np.iinfo(keyed).max
    per_line = CACHE_LINE // ITEMSIZE[dtype]

    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, k, groups, flip = params[0], params[1], params[2], params[3]
        tops = pointer(scratch, keyed)
        keys = tops + groups
        places = pointer(address_of(keys + (size + MASK_LANES)), "int64")
        for row in range(begin, end):
            source = reader(data[SOURCE], dtype) + row * size
            # Deal the row into groups. What k of the groups' maxima reach, k elements reach, and seldom many more.
            for group in range(groups):
                tops[group] = lowest
            for start in range(0, size, groups):
                values = source + start
                written = keys + start
                for group in range(min(groups, size - start)):
                    key = order_key(values[group], flip, flip)
                    written[group] = key
                    tops[group] = combine("maximum", tops[group], key)
            most = k + k // 8  # some slack ends the bisection early
            threshold = _threshold(tops, min(groups, size), k, most)
            count = 0
            for start in range(0, size, MASK_LANES):
                for ahead in range(0, MASK_LANES, per_line):
                    prefetch(source + (size + start + ahead))
                hits = _reaching(keys, start, size, threshold)
                while hits:
                    at = start + lowest_bit(hits)
                    keys[count] = keys[at]
                    places[count] = at
                    count += 1
                    hits &= hits - 1  # clears the lowest bit
            # Keep exactly k: all that are above the last one's key, and the first that equal it.
            threshold = _threshold(keys, count, k, k)
            kept = 0
            higher = _count_reaching(keys, count, threshold + 1) if threshold < highest else 0
            ties = k - higher
            for at in range(count):
                # Booleans are added, as a branch on the data would often be mispredicted.
                is_tie = keys[at] == threshold
                is_kept = (keys[at] > threshold) | (is_tie & (ties > 0))
                keys[kept], places[kept] = keys[at], places[at]
                kept += is_kept
                ties -= is_tie
            # An element's rank counts the earlier keys that reach its own, and the later ones that exceed it.
            for at in range(k):
                above = _count_reaching(keys + at, k - at, keys[at] + 1) if keys[at] < highest else 0
                slot = row * k + _count_reaching(keys, at, keys[at]) + above
                pointer(data[VALUES], raw)[slot] = reader(data[SOURCE], raw)[row * size + places[at]]
                pointer(data[INDICES], index_dtype)[slot] = places[at]
        return 0

    return select


def _sort_native(source: Operand, values: Operand, indices: Operand, *, descending: bool) -> list[Job] | None:
    rows, size = source.shape
    k = values.shape[1]
    if source.dtype not in REAL_DTYPES or k > MAX_SELECTED:
        return None
    keyed = key_dtype(source.dtype)
    groups = MASK_LANES * ceil_div(GROUPS_PER_SELECTED * k, MASK_LANES)
    scratch = (groups + size + MASK_LANES) * ITEMSIZE[keyed] + size * ITEMSIZE["int64"]  # tops, keys and places
    cost = 2 * source.nbytes + COST_PER_SELECTED * values.size
    flip = 0 if descending else -1
    code = _select_task(source.dtype, keyed, indices.dtype)
    return [Job(code, rows, [size, k, groups, flip], cost, scratch)]


# The values and the indices have k columns.
sort = Routine(_sort_generic, _sort_native)
