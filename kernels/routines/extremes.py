"""The first largest or smallest element along the middle axis of an (outer, size, inner) block. NaN beats both.

One job finds the best of each fixed chunk, and a second the best of those.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.folding import REAL_DTYPES, combine, key_dtype, order_key
from opdispatch.kernels.cpu.jit import task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import RAW, convert, pointer, reader
from opdispatch.kernels.cpu.traffic import far_ahead_of, fetch
from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import CACHE_LINE, Job, Operand, Routine, ceil_div

ROW_CHUNK = 16384  # elements in a chunk where the searched axis is the innermost
COLUMN_CHUNK = 256  # rows in a chunk elsewhere
RUN = 256  # a row is searched for its best run, and only that run for the position
WIDTH = 4096  # columns in a unit

# The params. FLIP is for `order_key`.
SIZE, INNER, FLIP, CHUNKS = range(4)
# The data. FOUND is shared, and has a pair of int64 for each chunk and column: the best key, then its position.
SOURCE, VALUES, INDICES, FOUND = range(4)
PAIR_BYTES = 16


def _search_generic(source: np.ndarray, values: np.ndarray, indices: np.ndarray, *, largest: bool) -> None:
    search = np.argmax if largest else np.argmin
    positions = search(widen(source), axis=1, keepdims=True)
    values[...] = np.take_along_axis(source, positions, axis=1)
    indices[...] = positions


@task
def _rows_task(dtype: str, keys: str) -> Callable[..., int]:
    lowest = np.dtype(keys).type(np.iinfo(keys).min)

    def search_rows(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, flip, chunks = params[SIZE], params[FLIP], params[CHUNKS]
        found = pointer(data[FOUND], "int64")
        for unit in range(begin, end):
            row = reader(data[SOURCE], dtype) + unit // chunks * size
            first = unit % chunks * ROW_CHUNK
            best = lowest
            best_start = first
            for start in range(first, min(first + ROW_CHUNK, size), RUN):
                run = row + start
                fetch(far_ahead_of(run), min(RUN, size - start))
                top = lowest
                for at in range(min(RUN, size - start)):
                    top = combine("maximum", top, order_key(run[at], flip, 0))
                best_start = start if top > best else best_start
                best = combine("maximum", best, top)
            # The first match is found as the least matching position, because a loop that breaks cannot vectorise.
            run = row + best_start
            count = min(RUN, size - best_start)
            last = np.int32(count - 1)
            place = last
            for at in range(count):
                place = combine("minimum", place, np.int32(at) if order_key(run[at], flip, 0) == best else last)
            found[2 * unit] = best
            found[2 * unit + 1] = best_start + place
        return 0

    return search_rows


@task
def _columns_task(dtype: str, keys: str) -> Callable[..., int]:
    lowest = np.iinfo(keys).min

    def search_columns(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner, flip, chunks = params[SIZE], params[INNER], params[FLIP], params[CHUNKS]
        best = pointer(scratch, keys)
        blocks = (inner + WIDTH - 1) // WIDTH
        best_rows = best + WIDTH
        for unit in range(begin, end):
            slab = unit // blocks  # one chunk of rows, across all columns
            left = unit % blocks * WIDTH
            outer = slab // chunks
            first = slab % chunks * COLUMN_CHUNK
            width = min(WIDTH, inner - left)
            for column in range(width):
                best[column] = lowest
                best_rows[column] = 0
            for row in range(min(COLUMN_CHUNK, size - first)):
                values = reader(data[SOURCE], dtype) + ((outer * size + first + row) * inner + left)
                for column in range(width):
                    key = order_key(values[column], flip, 0)
                    # Rows only grow, so a maximum keeps the latest that won. A choice would become a masked store.
                    winner = convert(row if key > best[column] else 0, keys)
                    best_rows[column] = combine("maximum", best_rows[column], winner)
                    best[column] = combine("maximum", best[column], key)
            found = pointer(data[FOUND], "int64") + 2 * (slab * inner + left)
            for column in range(width):
                found[2 * column] = best[column]
                found[2 * column + 1] = first + best_rows[column]
        return 0

    return search_columns


@task
def _pick_task(raw: str, index_dtype: str) -> Callable[..., int]:
    def pick(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, inner, chunks = params[SIZE], params[INNER], params[CHUNKS]
        source = reader(data[SOURCE], raw)
        values = pointer(data[VALUES], raw)
        outer, column = begin // inner, begin % inner
        for unit in range(begin, end):
            found = reader(data[FOUND], "int64") + 2 * (outer * chunks * inner + column)
            best = 0
            for chunk in range(1, chunks):
                pair = 2 * chunk * inner
                best = pair if found[pair] > found[best] else best
            pointer(data[INDICES], index_dtype)[unit] = found[best + 1]
            values[unit] = source[(outer * size + found[best + 1]) * inner + column]
            column += 1
            if column == inner:
                outer += 1
                column = 0
        return 0

    return pick


def _search_native(source: Operand, values: Operand, indices: Operand, *, largest: bool) -> list[Job] | None:
    if not {source.dtype, indices.dtype} <= REAL_DTYPES:
        return None
    outer, size, inner = source.shape
    keys = key_dtype(source.dtype)
    if inner == 1:
        chunks = ceil_div(size, ROW_CHUNK)
        search = _rows_task(source.dtype, keys)
        scratch = 0
    else:
        chunks = ceil_div(size, COLUMN_CHUNK)
        search = _columns_task(source.dtype, keys)
        scratch = PAIR_BYTES * WIDTH
    pick = _pick_task(RAW[source.itemsize], indices.dtype)
    flip = 0 if largest else -1
    params = [size, inner, flip, chunks]
    shared = PAIR_BYTES * chunks * values.size
    units = outer * chunks * ceil_div(inner, WIDTH)
    return [
        Job(search, units, params, cost=source.nbytes, scratch=scratch, shared=shared),
        Job(pick, values.size, params, cost=shared + CACHE_LINE * values.size, shared=shared),
    ]


# The values and the indices have the shape (outer, 1, inner).
find_extreme = Routine(_search_generic, _search_native)
