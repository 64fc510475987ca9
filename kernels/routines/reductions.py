"""Sums, products and extremes of a term of each element, over any axes of a contiguous tensor.

A pass reduces fixed chunks of the middle axis of an (outer, size, inner) block, and further passes reduce its
results. So the order of a sum depends on the shape alone, and its error grows with the logarithm of its length.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opdispatch.core.dtypes import FLOATING, INTEGER, is_floating, kind, promote
from opdispatch.kernels.cpu.folding import REAL_DTYPES, combine
from opdispatch.kernels.cpu.jit import task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import convert, pointer, reader
from opdispatch.kernels.formulas import widen
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div
from opdispatch.kernels.scalar.terms import TERMS

ROW_CHUNK = 4096  # elements that go into one result where the reduced axis is the innermost
COLUMN_CHUNK = 128  # rows that go into one elsewhere
WIDTH = 4096  # columns in a unit, whose totals stay in the nearest cache

# A pass's params. The source and the target are each a position in `data` and a byte offset.
SOURCE, SOURCE_OFFSET, TARGET, TARGET_OFFSET, SIZE, INNER, DIVISOR = range(7)


def _identity(operation: str, dtype: str) -> Any:
    if operation in ("add", "multiply") or dtype == "bool":
        return np.dtype(dtype).type(operation in ("multiply", "minimum"))
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if kind(dtype) == INTEGER else (-math.inf, math.inf)
    return np.dtype(dtype).type(low if operation == "maximum" else high)


def _reduce_generic(*operands: np.ndarray, axes: Sequence[int], operation: str, term: str, divisor: int) -> None:
    source, *centre, out = operands
    terms, dtype = TERMS[term](widen(source), centre[0] if centre else None), out.dtype.name
    if operation == "add" and kind(dtype) >= FLOATING:
        dtype = promote(dtype, "float64")  # NumPy sums pairwise only along the innermost axis
    elif divisor != 1:
        dtype = "int64"
    totals = getattr(np, operation).reduce(
        terms, tuple(axes), dtype, keepdims=True, initial=_identity(operation, dtype)
    )
    if divisor != 1:
        totals = totals / divisor if kind(dtype) >= FLOATING else np.sign(totals) * (abs(totals) // divisor)
    out[...] = totals


@task
def _rows_task(operation: str, term: Callable[..., Any], dtype: str, wide: str) -> Callable[..., int]:
    identity, is_centred, divides = _identity(operation, wide), term is TERMS["squared_deviation"], is_floating(wide)

    def reduce_rows(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        source = reader(data[params[SOURCE]] + params[SOURCE_OFFSET], dtype)
        target = pointer(data[params[TARGET]] + params[TARGET_OFFSET], wide)
        size, divisor, centres = params[SIZE], convert(params[DIVISOR], wide), reader(data[1], wide)
        chunks = (size + ROW_CHUNK - 1) // ROW_CHUNK
        row, first = begin // chunks, begin % chunks * ROW_CHUNK
        for unit in range(begin, end):
            values, centre = source + (row * size + first), centres[row] if is_centred else identity
            total = identity
            for position in range(min(ROW_CHUNK, size - first)):
                total = combine(operation, total, term(values[position], centre))
            target[unit] = convert(total / divisor, wide) if divides else total
            first += ROW_CHUNK
            if first >= size:
                row, first = row + 1, 0
        return 0

    return reduce_rows


@task
def _columns_task(operation: str, term: Callable[..., Any], dtype: str, wide: str) -> Callable[..., int]:
    identity, is_centred, divides = _identity(operation, wide), term is TERMS["squared_deviation"], is_floating(wide)

    def reduce_columns(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        source = reader(data[params[SOURCE]] + params[SOURCE_OFFSET], dtype)
        target = pointer(data[params[TARGET]] + params[TARGET_OFFSET], wide)
        size, inner, divisor = params[SIZE], params[INNER], convert(params[DIVISOR], wide)
        chunks, blocks = (size + COLUMN_CHUNK - 1) // COLUMN_CHUNK, (inner + WIDTH - 1) // WIDTH
        totals = pointer(scratch, wide)
        for unit in range(begin, end):
            slab, left = unit // blocks, unit % blocks * WIDTH
            outer, first = slab // chunks, slab % chunks * COLUMN_CHUNK
            rows, width = min(COLUMN_CHUNK, size - first), min(WIDTH, inner - left)
            corner, centres = source + ((outer * size + first) * inner + left), reader(data[1], wide)
            centres = centres + (outer * inner + left)
            for column in range(width):
                totals[column] = identity
            # Four rows share a visit to the totals. A quarter of the chunk apart, each is part of one long stream.
            quarter = rows // 4
            for row in range(quarter):
                a, b = corner + row * inner, corner + (row + quarter) * inner
                c, d = a + 2 * quarter * inner, b + 2 * quarter * inner
                for column in range(width):
                    centre = centres[column] if is_centred else identity
                    total = combine(operation, convert(term(a[column], centre), wide), term(b[column], centre))
                    total = combine(operation, total, term(c[column], centre))
                    total = combine(operation, total, term(d[column], centre))
                    totals[column] = combine(operation, total, totals[column])
            for row in range(4 * quarter, rows):
                a = corner + row * inner
                for column in range(width):
                    centre = centres[column] if is_centred else identity
                    totals[column] = combine(operation, totals[column], term(a[column], centre))
            out = target + (slab * inner + left)
            for column in range(width):
                out[column] = convert(totals[column] / divisor, wide) if divides else totals[column]
        return 0

    return reduce_columns


def _passes(shape: Sequence[int], axes: Sequence[int]) -> Iterator[tuple[int, int, int, int]]:
    """(outer, size, inner, chunks) for each pass. The longest run of reduced axes goes first."""
    marked = [(axis in axes, size) for axis, size in enumerate(shape) if size > 1]
    runs = [(mark, math.prod(size for _, size in run)) for mark, run in itertools.groupby(marked, lambda x: x[0])]
    sizes = [size for _, size in runs]
    for at in sorted((at for at, (is_reduced, _) in enumerate(runs) if is_reduced), key=lambda at: -sizes[at]):
        outer, inner = math.prod(sizes[:at]), math.prod(sizes[at + 1 :])
        while sizes[at] > 1:
            size, sizes[at] = sizes[at], ceil_div(sizes[at], ROW_CHUNK if inner == 1 else COLUMN_CHUNK)
            yield outer, size, inner, sizes[at]


def _reduce_native(
    *operands: Operand, axes: Sequence[int], operation: str, term: str, divisor: int
) -> list[Job] | None:
    source, out = operands[0], operands[-1]
    if source.dtype not in REAL_DTYPES or (divisor != 1 and not is_floating(out.dtype)):
        return None
    passes = list(_passes(source.shape, axes)) or [(source.size, 1, 1, 1)]
    partial_bytes = [outer * chunks * inner * out.itemsize for outer, _, inner, chunks in passes[:-1]]
    *offsets, shared = itertools.accumulate(partial_bytes, initial=0)
    places = [(0, 0), *((len(operands), offset) for offset in offsets), (len(operands) - 1, 0)]
    jobs: list[Job] = []
    for number, (outer, size, inner, chunks) in enumerate(passes):
        function, read = (TERMS["same"], out) if number else (TERMS[term], source)
        code = (_rows_task if inner == 1 else _columns_task)(operation, function, read.dtype, out.dtype)
        params = [*places[number], *places[number + 1], size, inner, divisor if number == len(passes) - 1 else 1]
        units, cost = outer * chunks * ceil_div(inner, WIDTH), outer * size * inner * read.itemsize
        jobs.append(Job(code, units, params, cost, min(inner, WIDTH) * out.itemsize, shared))
    return jobs


# Takes the source, a centre if the term has one, and the result, which keeps every axis and is no narrow float.
# A centre has the result's shape and dtype, and needs the reduced axes to be neighbours.
reduce = Routine(_reduce_generic, _reduce_native)
