"""Gathers and scatters: an index names a place along one axis for each element."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.layouts import merge_axes
from opdispatch.kernels.cpu import traffic
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.lowering import compilable
from opdispatch.kernels.cpu.pointers import RAW, address_of, pointer, prefetch, reader
from opdispatch.kernels.cpu.traffic import FETCH_RUN, ahead_of, copy_bytes, fetch
from opdispatch.kernels.jobs import CACHE_LINE, Job, Operand, Routine, ceil_div
from opdispatch.kernels.routines.indexing import BLOCK, fetched_per_run, within

MAX_BLOCK_LINES = 1024
STEPS_AHEAD = 6  # along dim, where a block advances together
TABLE_BLOCK_BYTES = 256 << 10  # of the indexed tensor, which is hit at random and so must stay in the cache
MIN_FETCHED_LINE = 32  # elements
MAX_PACKED_BYTES = 2 << 20
UFUNCS = {"add": np.add, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}

# The params: this header, then an entry for `dim`, then one for each other axis, innermost first. A line is the
# elements along `dim` at one position of the other axes.
TABLE_SIZE, BLOCK_LINES, IS_PACKED, FETCHED, AXES, ALONG = range(6)
LENGTH, INDEX_STRIDE, ITEMS_STRIDE, TABLE_STRIDE, AXIS_ENTRY = range(5)
ACROSS = ALONG + AXIS_ENTRY
OUTER = ACROSS + AXIS_ENTRY


def _places(index: np.ndarray, dim: int) -> Any:
    places: Any = list(np.indices(index.shape, sparse=True))
    places[dim] = index
    return tuple(places)


def _scatter_generic(index: np.ndarray, source: np.ndarray, target: np.ndarray, *, dim: int, combine: str) -> None:
    flat = np.ravel_multi_index(_places(index, dim), target.shape, mode="clip").ravel()
    if combine == "replace":
        target.reshape(-1)[flat] = source.ravel()
    else:
        UFUNCS[combine].at(target.reshape(-1), flat, source.ravel())


def _gather_generic(index: np.ndarray, source: np.ndarray, out: np.ndarray, *, dim: int) -> None:
    out[...] = source[_places(index, dim)]


@inline
def _move(combine: Any, is_gather: bool, table: Any, place: int, items: Any, at: int) -> None:
    if is_gather:
        items[at] = table[place]
    else:
        table[place] = combine(table[place], items[at])


@inline
def _move_along(
    combine: Any, is_gather: bool, table: Any, index: Any, items: Any, steps: Any, size: int, start: int, stop: int
) -> None:
    table_step, index_step, items_step = steps
    for step in range(start, stop):
        _move(combine, is_gather, table, within(index[step * index_step], size) * table_step, items, step * items_step)


@inline
def _fetch_part(first: Any, count: int, stride: int) -> None:
    """Ask for a short row that may begin anywhere in a cache line, if its elements are neighbours."""
    if stride == 1:
        fetch(first, count)
        prefetch(first + (count - 1))


@inline
def _copy_rows(source: Any, source_stride: int, target: Any, target_stride: int, rows: int, columns: int) -> None:
    for _ in range(rows):
        _fetch_part(source + STEPS_AHEAD * source_stride, columns, 1)
        _fetch_part(target + STEPS_AHEAD * target_stride, columns, 1)
        copy_bytes(address_of(source), address_of(target), address_of(source + columns) - address_of(source))
        source = source + source_stride
        target = target + target_stride


@task
def _elements_task(
    combine: Callable[..., Any], dtype: str, index_dtype: str, is_blocked: bool, is_gather: bool
) -> Callable[..., int]:
    """Gathers and scatters walk alike. The index names places in `table`, and `items` has the index's shape."""
    # Their positions in `data`, where the one that is written comes last.
    items_at, table_at = (2, 1) if is_gather else (1, 2)

    # A unit is a block of lines along dim. No two lines meet, so the last write wins on any number of threads.
    def walk(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, width, axes = params[TABLE_SIZE], params[BLOCK_LINES], params[AXES]
        count = params[ALONG + LENGTH]
        index_step = params[ALONG + INDEX_STRIDE]
        items_step = params[ALONG + ITEMS_STRIDE]
        table_step = params[ALONG + TABLE_STRIDE]
        steps = (table_step, index_step, items_step)
        lines = params[ACROSS + LENGTH]
        index_next = params[ACROSS + INDEX_STRIDE]
        items_next = params[ACROSS + ITEMS_STRIDE]
        table_next = params[ACROSS + TABLE_STRIDE]
        blocks = (lines + width - 1) // width
        for unit in range(begin, end):
            rest = unit // blocks
            first = unit % blocks * width
            index = reader(data[0], index_dtype) + first * index_next
            items = pointer(data[items_at], dtype) + first * items_next
            table = pointer(data[table_at], dtype) + first * table_next
            for at in range(OUTER, ALONG + AXIS_ENTRY * axes, AXIS_ENTRY):
                position = rest % params[at + LENGTH]
                rest //= params[at + LENGTH]
                index = index + position * params[at + INDEX_STRIDE]
                items = items + position * params[at + ITEMS_STRIDE]
                table = table + position * params[at + TABLE_STRIDE]
            lines_here = min(width, lines - first)
            if not is_blocked:
                for _ in range(lines_here):
                    if params[FETCHED]:
                        for start in range(0, count, FETCH_RUN):
                            stop = min(start + FETCH_RUN, count)
                            fetch(table + (table_next + start // FETCH_RUN * params[FETCHED]), params[FETCHED])
                            _fetch_part(ahead_of(index + start), stop - start, index_step)
                            _fetch_part(ahead_of(items + start), stop - start, items_step)
                            _move_along(combine, is_gather, table, index, items, steps, size, start, stop)
                    else:
                        _move_along(combine, is_gather, table, index, items, steps, size, 0, count)
                    index = index + index_next
                    items = items + items_next
                    table = table + table_next
            elif index_next == 0 and items_next == 1 and table_next == 1:  # an expanded index names whole rows
                for step in range(count):
                    row = table + within(index[step * index_step], size) * table_step
                    for line in range(lines_here):
                        _move(combine, is_gather, row, line, items + step * items_step, line)
            else:
                block, block_step = table, table_step
                if params[IS_PACKED]:
                    block, block_step = pointer(scratch, dtype), width
                    _copy_rows(table, table_step, block, block_step, size, lines_here)
                for _ in range(count):
                    _fetch_part(index + STEPS_AHEAD * index_step, lines_here, index_next)
                    _fetch_part(items + STEPS_AHEAD * items_step, lines_here, items_next)
                    for line in range(lines_here):
                        place = within(index[line * index_next], size) * block_step + line * table_next
                        _move(combine, is_gather, block, place, items, line * items_next)
                    index = index + index_step
                    items = items + items_step
                if params[IS_PACKED] and not is_gather:
                    _copy_rows(block, block_step, table, table_step, size, lines_here)
        return 0

    return walk


class _Axis(NamedTuple):
    """An axis's entry in the params."""

    length: int
    index_stride: int
    items_stride: int
    table_stride: int


def _lines_per_block(across: _Axis, table_size: int, itemsize: int) -> int:
    """As many neighbouring lines as keep their part of the table in the cache."""
    if across.index_stride == 0:
        return MAX_BLOCK_LINES
    cache_lines = max(1, TABLE_BLOCK_BYTES // (table_size * CACHE_LINE))
    return min(MAX_BLOCK_LINES, cache_lines * (CACHE_LINE // itemsize))


def _repays_packing(along: _Axis, across: _Axis, table_size: int, width: int) -> bool:
    """A block's rows each lie on a page of their own. Where most are hit, it is cheaper to copy them together first."""
    has_rows_apart = across.table_stride == 1 and across.length > width
    return has_rows_apart and across.index_stride != 0 and 2 * along.length >= table_size


def elements_job(index: Operand, items: Operand, table: Operand, dim: int, combine: str, is_gather: bool) -> Job:
    """The job of a gather or a scatter."""
    operands = (index, items, table)
    size = table.shape[dim]
    others = [axis for axis in range(len(index.shape)) if axis != dim]
    shape, strides = merge_axes([index.shape[a] for a in others], [[x.strides[a] for a in others] for x in operands])
    axes = [_Axis(*entry) for entry in zip(shape, *strides, strict=True)] or [_Axis(1, 0, 0, 0)]
    across, *outer = reversed(axes)
    along = _Axis(index.shape[dim], index.strides[dim], items.strides[dim], table.strides[dim])
    # Where neighbouring lines lie closer in the table than a line's own elements, a block advances together.
    is_blocked = across.length > 1 and across.table_stride < along.table_stride
    width = _lines_per_block(across, size, table.itemsize) if is_blocked else ceil_div(BLOCK, along.length)
    dtype = RAW[table.itemsize] if combine == "replace" else table.dtype
    code = _elements_task(compilable(combine), dtype, index.dtype, is_blocked, is_gather)
    units = ceil_div(across.length, width) * math.prod(axis.length for axis in outer)
    entries = [along, across, *outer]
    is_large = table.nbytes >= traffic.FETCH_BYTES
    packed_bytes = size * width * table.itemsize
    fits_packed = is_blocked and packed_bytes <= MAX_PACKED_BYTES
    is_packed = is_large and fits_packed and _repays_packing(along, across, size, width)
    has_long_rows = along.table_stride == 1 and along.length >= MIN_FETCHED_LINE
    fetched = fetched_per_run(size, along.length, table.itemsize) if is_large and has_long_rows else 0
    params = [size, width, is_packed, fetched, len(entries), *(number for entry in entries for number in entry)]
    cost = index.size * (index.itemsize + 2 * table.itemsize)
    return Job(code, units, params, cost, scratch=packed_bytes if is_packed else 0)


def _scatter_native(index: Operand, source: Operand, target: Operand, *, dim: int, combine: str) -> list[Job]:
    return [elements_job(index, source, target, dim, combine, is_gather=False)]


def _gather_native(index: Operand, source: Operand, out: Operand, *, dim: int) -> list[Job]:
    return [elements_job(index, out, source, dim, "replace", is_gather=True)]


# Updates a contiguous target in place. The checked index and the source have one shape, and any strides.
scatter = Routine(_scatter_generic, _scatter_native)

# The checked index and the source have any strides.
gather = Routine(_gather_generic, _gather_native)
