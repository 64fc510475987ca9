"""Running sums along the middle axis of an (outer, size, inner) block. Floats carry their total in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core.dtypes import FLOATING, kind, promote, widened
from opdispatch.kernels.cpu import rows
from opdispatch.kernels.cpu.folding import REAL_DTYPES, SCAN_LANES, scan_lanes
from opdispatch.kernels.cpu.jit import task
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import address_of, convert, pointer, prefetch, reader
from opdispatch.kernels.cpu.traffic import ahead_of
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import NUMPY_BLOCK, Job, Operand, Routine, ceil_div

TILE = 2048  # elements whose sums wait in the nearest cache, to be narrowed or streamed
COLUMN_UNITS = 4  # columns are cut into about this many units,
MIN_WIDTH, MAX_WIDTH = 256, 2048  # each of a width between these
TOTAL_BYTES = 8  # of the widest running total

SOURCE, TARGET = range(2)  # a job's data


def _carry_dtype(dtype: str) -> str:
    return promote(dtype, "float64") if kind(dtype) >= FLOATING else dtype


def _cumsum_generic(source: np.ndarray, out: np.ndarray) -> None:
    """A block at a time, so that no wide copy of the whole source is made."""
    outer, size, inner = source.shape
    carried = _carry_dtype(out.dtype.name)
    length = ceil_div(NUMPY_BLOCK, inner)
    height = ceil_div(length, size)
    for row in range(0, outer, height):
        carry = None
        for first in range(0, size, length):
            block = np.s_[row : row + height, first : first + length]
            terms = widen(source[block]).astype(carried)
            if carry is not None:
                terms[:, 0] += carry
            sums = np.cumsum(terms, 1, carried)
            carry = sums[:, -1]
            out[block] = cast(sums, out.dtype.name)


@task
def _rows_task(source_dtype: str, dtype: str, wide: str, carried: str) -> Callable[..., int]:
    widens_source = source_dtype != wide
    is_narrow = dtype != wide

    def scan_rows(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, is_streamed = params[0], params[1]
        tile = pointer(scratch, wide)
        for row in range(begin, end):
            carry = convert(0, carried)
            for first in range(row * size, (row + 1) * size, TILE):
                source = reader(data[SOURCE], source_dtype) + first
                target = pointer(data[TARGET], dtype) + first
                count = min(TILE, (row + 1) * size - first)
                whole = count & -SCAN_LANES  # rounded down to whole vectors
                if widens_source:
                    for at in range(whole):
                        tile[at] = source[at]
                terms = tile if widens_source else pointer(address_of(source), wide)
                sums = tile if is_narrow or is_streamed else pointer(address_of(target), wide)
                for at in range(0, whole, SCAN_LANES):
                    prefetch(ahead_of(source + at))
                    prefetch(ahead_of(sums + at))
                    carry = convert(carry + scan_lanes(terms + at, sums + at, carry), carried)
                for at in range(whole, count):
                    carry = convert(carry + convert(source[at], carried), carried)
                    sums[at] = carry
                if is_narrow or is_streamed:
                    rows.write(rows.element, (tile,), (source + count,), count, target, is_streamed)
        return 0

    return scan_rows


@task
def _columns_task(source_dtype: str, dtype: str, carried: str) -> Callable[..., int]:
    def scan_columns(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        use_wide_vectors()
        size, inner, width = params[0], params[1], params[2]
        totals = pointer(scratch, carried)
        blocks = (inner + width - 1) // width
        for unit in range(begin, end):
            outer = unit // blocks
            left = unit % blocks * width
            columns = min(width, inner - left)
            for column in range(columns):
                totals[column] = 0
            for row in range(outer * size, (outer + 1) * size):
                start = row * inner + left
                source = reader(data[SOURCE], source_dtype) + start
                target = pointer(data[TARGET], dtype) + start
                for column in range(columns):
                    total = totals[column] + convert(source[column], carried)
                    totals[column] = total
                    target[column] = total
        return 0

    return scan_columns


def _cumsum_native(source: Operand, out: Operand) -> list[Job] | None:
    if source.dtype not in REAL_DTYPES:
        return None
    outer, size, inner = source.shape
    dtype = out.dtype
    carried = _carry_dtype(dtype)
    cost = source.nbytes + out.nbytes
    if inner == 1:
        code = _rows_task(source.dtype, dtype, widened(dtype), carried)
        return [Job(code, outer, [size, rows.streams(out, size)], cost, scratch=TOTAL_BYTES * TILE)]
    width = min(max(ceil_div(outer * inner, COLUMN_UNITS), MIN_WIDTH), MAX_WIDTH)
    units = outer * ceil_div(inner, width)
    code = _columns_task(source.dtype, dtype, carried)
    return [Job(code, units, [size, inner, width], cost, scratch=TOTAL_BYTES * width)]


# The source may be narrower than the result.
cumsum = Routine(_cumsum_generic, _cumsum_native)
