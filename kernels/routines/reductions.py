"""Sums, products and extremes of a term of each element, over any axes of a contiguous tensor.

A pass reduces fixed chunks of the middle axis of an (outer, size, inner) block, and further passes reduce its
results. So the order of a sum depends on the shape alone, and its error grows with the logarithm of its length.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opdispatch.core.dtypes import FLOATING, INTEGER, is_floating, kind, promote, widened
from opdispatch.kernels.cpu import traffic
from opdispatch.kernels.cpu.folding import REAL_DTYPES, combine
from opdispatch.kernels.cpu.jit import task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import convert, pointer, reader
from opdispatch.kernels.cpu.traffic import far_ahead_of, fetch
from opdispatch.kernels.jobs import NUMPY_BLOCK, Job, Operand, Routine, ceil_div
from opdispatch.kernels.scalar.terms import TERMS

ROW_CHUNK = 4096  # elements that go into one result where the reduced axis is the innermost
ROW_RUN = 512  # of those, how many are taken between two fetches
MIN_FETCHED_ROW = 32
COLUMN_CHUNK = 128  # rows that go into one elsewhere
WIDTH = 4096  # columns in a unit, whose totals stay in the nearest cache

# A pass's params. The source and the target are each a position in `data` and a byte offset.
SOURCE, SOURCE_OFFSET, TARGET, TARGET_OFFSET, SIZE, INNER, DIVISOR = range(7)
CENTRES = 1  # their position in `data`, for a term that has them


def _identity(operation: str, dtype: str) -> Any:
    """The total of no terms."""
    number = np.dtype(dtype).type
    if operation == "add":
        return number(0)
    if operation == "multiply":
        return number(1)
    if dtype == "bool":
        return number(operation == "minimum")
    if kind(dtype) == INTEGER:
        return number(np.iinfo(dtype).min if operation == "maximum" else np.iinfo(dtype).max)
    return number(-math.inf if operation == "maximum" else math.inf)


def _term_dtype(source: str, totals: str) -> str:
    """The dtype in which a term is computed. Integers that add up in a float would overflow in their own."""
    return totals if is_floating(totals) and kind(source) < FLOATING else widened(source)


def _totals(
    source: np.ndarray,
    centre: np.ndarray | None,
    axes: Sequence[int],
    operation: str,
    term: Callable[..., Any],
    dtype: str,
) -> np.ndarray:
    """Reduce a large source in halves, so that its terms never exist all at once."""
    ufunc = getattr(np, operation)
    if source.size <= NUMPY_BLOCK:
        terms = term(source, centre)
        return ufunc.reduce(terms, tuple(axes), dtype, keepdims=True, initial=_identity(operation, dtype))
    axis = next(axis for axis, size in enumerate(source.shape) if size > 1)
    halves = np.array_split(source, 2, axis)
    centres = [centre, centre] if centre is None or axis in axes else np.array_split(centre, 2, axis)
    parts = [_totals(half, own, axes, operation, term, dtype) for half, own in zip(halves, centres, strict=True)]
    return ufunc(*parts) if axis in axes else np.concatenate(parts, axis)


def _reduce_generic(*operands: np.ndarray, axes: Sequence[int], operation: str, term: str, divisor: int) -> None:
    source, *centre, out = operands
    dtype = out.dtype.name
    term_dtype = _term_dtype(source.dtype.name, dtype)

    def terms_of(block: np.ndarray, centres: np.ndarray | None) -> np.ndarray:
        return TERMS[term](block.astype(term_dtype, copy=False), centres)

    if operation == "add" and kind(dtype) >= FLOATING:
        dtype = promote(dtype, "float64")  # NumPy sums pairwise only along the innermost axis
    elif divisor != 1:
        dtype = "int64"
    totals = _totals(source, centre[0] if centre else None, axes, operation, terms_of, dtype)
    if divisor != 1:
        totals = totals / divisor if kind(dtype) >= FLOATING else np.sign(totals) * (abs(totals) // divisor)
    out[...] = totals


@task
def _rows_task(operation: str, term: Callable[..., Any], dtype: str, wide: str, is_fetched: bool) -> Callable[..., int]:
    identity = _identity(operation, wide)
    is_centred = term is TERMS["squared_deviation"]
    divides = is_floating(wide)
    term_dtype = _term_dtype(dtype, wide)

    def reduce_rows(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        source = reader(data[params[SOURCE]] + params[SOURCE_OFFSET], dtype)
        target = pointer(data[params[TARGET]] + params[TARGET_OFFSET], wide)
        size = params[SIZE]
        divisor = convert(params[DIVISOR], wide)
        centres = reader(data[CENTRES], wide)
        chunks = (size + ROW_CHUNK - 1) // ROW_CHUNK
        row = begin // chunks
        first = begin % chunks * ROW_CHUNK
        for unit in range(begin, end):
            values = source + (row * size + first)
            centre = centres[row] if is_centred else identity
            total = identity
            count = min(ROW_CHUNK, size - first)
            if is_fetched:
                for start in range(0, count, ROW_RUN):
                    length = min(ROW_RUN, count - start)
                    fetch(far_ahead_of(values + start), length)
                    for at in range(start, start + length):
                        total = combine(operation, total, term(convert(values[at], term_dtype), centre))
            else:
                for at in range(count):
                    total = combine(operation, total, term(convert(values[at], term_dtype), centre))
            target[unit] = convert(total / divisor, wide) if divides else total
            first += ROW_CHUNK
            if first >= size:
                row += 1
                first = 0
        return 0

    return reduce_rows


@task
def _columns_task(operation: str, term: Callable[..., Any], dtype: str, wide: str) -> Callable[..., int]:
    identity = _identity(operation, wide)
    is_centred = term is TERMS["squared_deviation"]
    divides = is_floating(wide)
    term_dtype = _term_dtype(dtype, wide)

    def reduce_columns(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        source = reader(data[params[SOURCE]] + params[SOURCE_OFFSET], dtype)
        target = pointer(data[params[TARGET]] + params[TARGET_OFFSET], wide)
        size, inner = params[SIZE], params[INNER]
        divisor = convert(params[DIVISOR], wide)
        chunks = (size + COLUMN_CHUNK - 1) // COLUMN_CHUNK
        blocks = (inner + WIDTH - 1) // WIDTH
        totals = pointer(scratch, wide)
        for unit in range(begin, end):
            slab = unit // blocks  # one chunk of rows, across all columns
            left = unit % blocks * WIDTH
            outer = slab // chunks
            first = slab % chunks * COLUMN_CHUNK
            rows = min(COLUMN_CHUNK, size - first)
            width = min(WIDTH, inner - left)
            corner = source + ((outer * size + first) * inner + left)
            centres = reader(data[CENTRES], wide) + (outer * inner + left)
            for column in range(width):
                totals[column] = identity
            # Four rows share a visit to the totals. A quarter of the chunk apart, each is part of one long stream.
            quarter = rows // 4
            for row in range(quarter):
                a = corner + row * inner
                b = corner + (row + quarter) * inner
                c = a + 2 * quarter * inner
                d = b + 2 * quarter * inner
                for column in range(width):
                    centre = centres[column] if is_centred else identity
                    total = convert(term(convert(a[column], term_dtype), centre), wide)
                    total = combine(operation, total, term(convert(b[column], term_dtype), centre))
                    total = combine(operation, total, term(convert(c[column], term_dtype), centre))
                    total = combine(operation, total, term(convert(d[column], term_dtype), centre))
                    totals[column] = combine(operation, total, totals[column])
            for row in range(4 * quarter, rows):
                a = corner + row * inner
                for column in range(width):
                    centre = centres[column] if is_centred else identity
                    totals[column] = combine(operation, totals[column], term(convert(a[column], term_dtype), centre))
            out = target + (slab * inner + left)
            for column in range(width):
                out[column] = convert(totals[column] / divisor, wide) if divides else totals[column]
        return 0

    return reduce_columns


def _passes(shape: Sequence[int], axes: Sequence[int]) -> Iterator[tuple[int, int, int, int]]:
    """(outer, size, inner, chunks) for each pass. The longest run of reduced axes goes first."""
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    sizes: list[int] = []  # of each run of neighbouring axes that are all reduced or all kept
    reduced_runs = []
    for is_reduced, run in itertools.groupby(long_axes, lambda axis: axis in axes):
        if is_reduced:
            reduced_runs.append(len(sizes))
        sizes.append(math.prod(shape[axis] for axis in run))
    for at in sorted(reduced_runs, key=lambda at: -sizes[at]):
        outer = math.prod(sizes[:at])
        inner = math.prod(sizes[at + 1 :])
        while sizes[at] > 1:
            chunks = ceil_div(sizes[at], ROW_CHUNK if inner == 1 else COLUMN_CHUNK)
            yield outer, sizes[at], inner, chunks
            sizes[at] = chunks


def _reduce_native(
    *operands: Operand, axes: Sequence[int], operation: str, term: str, divisor: int
) -> list[Job] | None:
    source, out = operands[0], operands[-1]
    if source.dtype not in REAL_DTYPES or (divisor != 1 and not is_floating(out.dtype)):
        return None
    passes = list(_passes(source.shape, axes)) or [(source.size, 1, 1, 1)]
    partial_bytes = [outer * chunks * inner * out.itemsize for outer, _, inner, chunks in passes[:-1]]
    *offsets, shared = itertools.accumulate(partial_bytes, initial=0)
    # Each pass reads one place and writes the next: the source, partial results in the shared bytes, the result.
    out_at = len(operands) - 1
    shared_at = len(operands)
    places = [(0, 0), *((shared_at, offset) for offset in offsets), (out_at, 0)]
    jobs: list[Job] = []
    for number, (outer, size, inner, chunks) in enumerate(passes):
        is_first = number == 0
        is_last = number == len(passes) - 1
        function = TERMS[term] if is_first else TERMS["same"]
        read = source if is_first else out
        cost = outer * size * inner * read.itemsize
        if inner == 1:
            is_fetched = cost >= traffic.FOLD_FETCH_BYTES and size >= MIN_FETCHED_ROW
            code = _rows_task(operation, function, read.dtype, out.dtype, is_fetched)
        else:
            code = _columns_task(operation, function, read.dtype, out.dtype)
        params = [*places[number], *places[number + 1], size, inner, divisor if is_last else 1]
        units = outer * chunks * ceil_div(inner, WIDTH)
        jobs.append(Job(code, units, params, cost, scratch=min(inner, WIDTH) * out.itemsize, shared=shared))
    return jobs


# Takes the source, a centre if the term has one, and the result, which keeps every axis and is no narrow float.
# The source may be narrower than the result.
# A centre has the result's shape and dtype, and needs the reduced axes to be neighbours.
reduce = Routine(_reduce_generic, _reduce_native)
