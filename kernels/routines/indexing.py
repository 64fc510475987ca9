"""Index checks, gathers and scatters."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.layouts import merge_axes
from opdispatch.kernels.cpu.copies import copy_bytes, stream_bytes
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.lowering import compilable
from opdispatch.kernels.cpu.pointers import RAW, pointer, prefetch, reader
from opdispatch.kernels.cpu.tiles import STREAM_BYTES
from opdispatch.kernels.jobs import CACHE_LINE, BadData, Job, Operand, Routine, ceil_div

BLOCK = 4096  # indices in a unit
MAX_BLOCK_LINES = 1024
MIN_STREAMED_ROW_BYTES = 1024
PREFETCH_SPARSITY = 4  # a row is prefetched if at least one of this many elements is read
MAX_PREFETCHED_LINES = 512  # cache lines
PREFETCH_STEPS = 4  # how far ahead along dim

# The params of a gather or scatter: this header, then an entry for `dim`, then one for each other axis, innermost
# first. A line is the elements along `dim` at one position of the other axes.
TABLE_SIZE, BLOCK_LINES, AXES, ALONG = range(4)
LENGTH, INDEX_STRIDE, ITEMS_STRIDE, TABLE_STRIDE, AXIS_ENTRY = range(5)
ACROSS = ALONG + AXIS_ENTRY
OUTER = ACROSS + AXIS_ENTRY

TABLE_BLOCK_BYTES = 256 << 10  # of the indexed tensor, which is hit at random and so must stay in the cache
UFUNCS = {"add": np.add, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


@inline
def within(index: Any, size: int) -> Any:
    """A checked index, clamped all the same: another thread may have changed it since."""
    return np.int64(min(np.uint64(np.int64(index)), np.uint64(size - 1)))


def _check_generic(index: np.ndarray, *, name: str, low: int, high: int) -> None:
    is_bad = (index < low) | (index >= high)
    if is_bad.any():
        place = np.unravel_index(is_bad.argmax(), index.shape)
        where = f"[{', '.join(map(str, place))}]" if place else ""
        raise BadData(f"{name}{where} is {index[place]}, which is out of range: it must lie in [{low}, {high})")


@task
def _check_task(dtype: str) -> Callable[..., int]:
    def check(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        count, low, high = params[0], params[1], params[2]
        last = high - 1
        index = reader(data[0], dtype)
        signs = 0  # a difference is negative for an index out of range; gathering sign bits needs no branch
        for position in range(begin * BLOCK, min(end * BLOCK, count)):
            signs |= (index[position] - low) | (last - index[position])
        return signs < 0

    return check


def _check_native(index: Operand, *, name: str, low: int, high: int) -> list[Job] | None:
    strides = sorted((stride, size) for stride, size in zip(index.strides, index.shape, strict=True) if stride)
    strides.reverse()
    shape, (merged,) = merge_axes([size for _, size in strides], [[stride for stride, _ in strides]])
    if merged not in ([], [1]):
        return None
    count = math.prod(shape)
    return [Job(_check_task(index.dtype), ceil_div(count, BLOCK), [count, low, high], count * index.itemsize)]


check_range = Routine(_check_generic, _check_native)


def _select_generic(source: np.ndarray, index: np.ndarray, out: np.ndarray, *, dim: int) -> None:
    np.take(source, index, dim, out, mode="clip")


@task
def _select_items(raw: str, index_dtype: str) -> Callable[..., int]:
    per_line = CACHE_LINE // ITEMSIZE[raw]

    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, count = params[0], params[1]
        index = reader(data[1], index_dtype)
        blocks = (count + BLOCK - 1) // BLOCK
        for unit in range(begin, end):
            row = unit // blocks
            first = unit % blocks * BLOCK
            source = reader(data[0], raw) + row * size
            target = pointer(data[2], raw) + row * count
            # Random reads defeat the hardware's prefetcher, so fetch the next row.
            if first == 0 and size <= PREFETCH_SPARSITY * count:
                for ahead in range(size, size + min(size, MAX_PREFETCHED_LINES * per_line), per_line):
                    prefetch(source + ahead)
            for position in range(first, min(first + BLOCK, count)):
                target[position] = source[within(index[position], size)]
        return 0

    return select


@task
def _select_rows(index_dtype: str, move: Callable[..., None]) -> Callable[..., int]:
    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, count, row_bytes = params[0], params[1], params[2]
        index = reader(data[1], index_dtype)
        block, position = begin // count, begin % count
        for unit in range(begin, end):
            row = block * size + within(index[position], size)
            move(data[0] + row * row_bytes, data[2] + unit * row_bytes, row_bytes)
            position += 1
            if position == count:
                block += 1
                position = 0
        return 0

    return select


@inline
def _copy_row(source: int, target: int, count: int) -> None:
    copy_bytes(source, target, count)


def _select_native(source: Operand, index: Operand, out: Operand, *, dim: int) -> list[Job]:
    outer, size, inner = source.around(dim)
    row_bytes = inner * source.itemsize
    cost = 2 * out.nbytes
    if row_bytes in RAW:
        units = outer * ceil_div(index.size, BLOCK)
        return [Job(_select_items(RAW[row_bytes], index.dtype), units, [size, index.size], 2 * cost)]
    is_streamed = out.nbytes >= STREAM_BYTES and row_bytes >= MIN_STREAMED_ROW_BYTES
    move = stream_bytes if is_streamed else _copy_row
    return [Job(_select_rows(index.dtype, move), outer * index.size, [size, index.size, row_bytes], cost)]


# Takes a contiguous source and a checked, contiguous, 1-D index.
index_select = Routine(_select_generic, _select_native)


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


@task
def _elements_task(
    combine: Callable[..., Any], dtype: str, index_dtype: str, is_blocked: bool, is_gather: bool
) -> Callable[..., int]:
    """Gathers and scatters walk alike. The index names places in `table`, and `items` has the index's shape."""
    index_per_line = CACHE_LINE // ITEMSIZE[index_dtype]
    items_per_line = CACHE_LINE // ITEMSIZE[dtype]
    # Their positions in `data`, where the one that is written comes last.
    items_at, table_at = (2, 1) if is_gather else (1, 2)

    # A unit is a block of lines along dim. No two lines meet, so the last write wins on any number of threads.
    def walk(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, width, axes = params[TABLE_SIZE], params[BLOCK_LINES], params[AXES]
        count = params[ALONG + LENGTH]
        index_step = params[ALONG + INDEX_STRIDE]
        items_step = params[ALONG + ITEMS_STRIDE]
        table_step = params[ALONG + TABLE_STRIDE]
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
                    if size <= PREFETCH_SPARSITY * count:
                        for ahead in range(0, min(size, MAX_PREFETCHED_LINES * items_per_line), items_per_line):
                            prefetch(table + (table_next + ahead))
                    for step in range(count):
                        place = within(index[step * index_step], size) * table_step
                        _move(combine, is_gather, table, place, items, step * items_step)
                    index = index + index_next
                    items = items + items_next
                    table = table + table_next
            elif index_next == 0 and items_next == 1 and table_next == 1:  # an expanded index names whole rows
                for step in range(count):
                    row = table + within(index[step * index_step], size) * table_step
                    for line in range(lines_here):
                        _move(combine, is_gather, row, line, items + step * items_step, line)
            else:
                for _ in range(count):
                    for line in range(0, lines_here, index_per_line):
                        prefetch(index + (PREFETCH_STEPS * index_step + line * index_next))
                    for line in range(0, lines_here, items_per_line):
                        prefetch(items + (PREFETCH_STEPS * items_step + line * items_next))
                    for line in range(lines_here):
                        place = within(index[line * index_next], size) * table_step + line * table_next
                        _move(combine, is_gather, table, place, items, line * items_next)
                    index = index + index_step
                    items = items + items_step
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
    params = [size, width, len(entries), *(number for entry in entries for number in entry)]
    return Job(code, units, params, index.size * (index.itemsize + 2 * table.itemsize))


def _scatter_native(index: Operand, source: Operand, target: Operand, *, dim: int, combine: str) -> list[Job]:
    return [elements_job(index, source, target, dim, combine, is_gather=False)]


def _gather_native(index: Operand, source: Operand, out: Operand, *, dim: int) -> list[Job]:
    return [elements_job(index, out, source, dim, "replace", is_gather=True)]


# Updates a contiguous target in place. The checked index and the source have one shape, and any strides.
scatter = Routine(_scatter_generic, _scatter_native)

# The checked index and the source have any strides.
gather = Routine(_gather_generic, _gather_native)
