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
from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div

ROW_CHUNK, COLUMN_CHUNK = 16384, 256
RUN = 256  # a row is searched for its best run, and only that run for the position
WIDTH = 4096
SIZE, INNER, FLIP, CHUNKS = range(4)
SOURCE, VALUES, INDICES, FOUND = range(4)  # FOUND has a key and a position, two words, for each chunk and column


def _search_generic(source: np.ndarray, values: np.ndarray, indices: np.ndarray, *, largest: bool) -> None:
    positions = (np.argmax if largest else np.argmin)(widen(source), 1, keepdims=True)
    values[...], indices[...] = np.take_along_axis(source, positions, 1), positions


@task
def _rows_task(dtype: str, keys: str) -> Callable[..., int]:
    lowest = np.dtype(keys).type(np.iinfo(keys).min)

    def search_rows(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, flip, chunks, found = params[SIZE], params[FLIP], params[CHUNKS], pointer(data[FOUND], "int64")
        for unit in range(begin, end):
            row, first = reader(data[SOURCE], dtype) + unit // chunks * size, unit % chunks * ROW_CHUNK
            best, best_start = lowest, first
            for start in range(first, min(first + ROW_CHUNK, size), RUN):
                run, top = row + start, lowest
                for at in range(min(RUN, size - start)):
                    top = combine("maximum", top, order_key(run[at], flip, 0))
                best_start = start if top > best else best_start
                best = combine("maximum", best, top)
            run, count = row + best_start, min(RUN, size - best_start)
            last = place = np.int32(count - 1)
            for at in range(count):
                place = combine("minimum", place, np.int32(at) if order_key(run[at], flip, 0) == best else last)
            found[2 * unit], found[2 * unit + 1] = best, best_start + place
        return 0

    return search_rows


@task
def _columns_task(dtype: str, keys: str) -> Callable[..., int]:
    lowest = np.iinfo(keys).min

    def search_columns(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner, flip, chunks = params[SIZE], params[INNER], params[FLIP], params[CHUNKS]
        best, blocks = pointer(scratch, keys), (inner + WIDTH - 1) // WIDTH
        best_rows = best + WIDTH
        for unit in range(begin, end):
            slab, left = unit // blocks, unit % blocks * WIDTH
            outer, first, width = slab // chunks, slab % chunks * COLUMN_CHUNK, min(WIDTH, inner - left)
            for column in range(width):
                best[column], best_rows[column] = lowest, 0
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
                found[2 * column], found[2 * column + 1] = best[column], first + best_rows[column]
        return 0

    return search_columns


@task
def _pick_task(raw: str, index_dtype: str) -> Callable[..., int]:
    def pick(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, inner, chunks = params[SIZE], params[INNER], params[CHUNKS]
        source, values = reader(data[SOURCE], raw), pointer(data[VALUES], raw)
        outer, column = begin // inner, begin % inner
        for unit in range(begin, end):
            found = reader(data[FOUND], "int64") + 2 * (outer * chunks * inner + column)
            best = 0
            for chunk in range(1, chunks):
                best = 2 * chunk * inner if found[2 * chunk * inner] > found[best] else best
            pointer(data[INDICES], index_dtype)[unit] = found[best + 1]
            values[unit] = source[(outer * size + found[best + 1]) * inner + column]
            column += 1
            if column == inner:
                outer, column = outer + 1, 0
        return 0

    return pick


def _search_native(source: Operand, values: Operand, indices: Operand, *, largest: bool) -> list[Job] | None:
    if not {source.dtype, indices.dtype} <= REAL_DTYPES:
        return None
    outer, size, inner = source.shape
    chunks = ceil_div(size, ROW_CHUNK if inner == 1 else COLUMN_CHUNK)
    code = (_rows_task if inner == 1 else _columns_task)(source.dtype, key_dtype(source.dtype))
    params, shared = [size, inner, 0 if largest else -1, chunks], 16 * chunks * values.size
    return [
        Job(code, outer * chunks * ceil_div(inner, WIDTH), params, source.nbytes, 16 * WIDTH * (inner > 1), shared),
        Job(_pick_task(RAW[source.itemsize], indices.dtype), values.size, params, shared + 64 * values.size, 0, shared),
    ]


# The values and the indices have the shape (outer, 1, inner).
find_extreme = Routine(_search_generic, _search_native)
