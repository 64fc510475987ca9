"""Index checks, gathers and scatters."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.layouts import merge_axes
from opdispatch.kernels.cpu.copies import copy_bytes, stream_bytes
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.lowering import compilable
from opdispatch.kernels.cpu.pointers import RAW, pointer, prefetch, reader
from opdispatch.kernels.cpu.tiles import STREAM_BYTES
from opdispatch.kernels.jobs import BadData, Job, Operand, Routine, ceil_div

BLOCK = 4096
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
        count, low, last = params[0], params[1], params[2] - 1
        index = reader(data[0], dtype)
        signs = 0
        for position in range(begin * BLOCK, min(end * BLOCK, count)):
            signs |= (index[position] - low) | (last - index[position])
        return signs < 0

    return check


def _check_native(index: Operand, *, name: str, low: int, high: int) -> list[Job] | None:
    strides = sorted((stride, size) for stride, size in zip(index.strides, index.shape, strict=True) if stride)
    shape, (merged,) = merge_axes([size for _, size in strides[::-1]], [[stride for stride, _ in strides[::-1]]])
    if merged not in ([], [1]):
        return None
    count = math.prod(shape)
    return [Job(_check_task(index.dtype), ceil_div(count, BLOCK), [count, low, high], count * index.itemsize)]


check_range = Routine(_check_generic, _check_native)


def _select_generic(source: np.ndarray, index: np.ndarray, out: np.ndarray, *, dim: int) -> None:
    np.take(source, index, dim, out, mode="clip")


@task
def _select_items(raw: str, index_dtype: str) -> Callable[..., int]:
    per_line = 64 // ITEMSIZE[raw]

    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, count = params[0], params[1]
        index, blocks = reader(data[1], index_dtype), (count + BLOCK - 1) // BLOCK
        for unit in range(begin, end):
            row, first = unit // blocks, unit % blocks * BLOCK
            source, target = reader(data[0], raw) + row * size, pointer(data[2], raw) + row * count
            if first == 0 and size <= 4 * count:  # random reads defeat the hardware's prefetcher
                for ahead in range(size, size + min(size, 512 * per_line), per_line):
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
                block, position = block + 1, 0
        return 0

    return select


@inline
def _copy_row(source: int, target: int, count: int) -> None:
    copy_bytes(source, target, count)


def _select_native(source: Operand, index: Operand, out: Operand, *, dim: int) -> list[Job]:
    outer, size, inner = source.around(dim)
    row_bytes, cost = inner * source.itemsize, 2 * out.nbytes
    if row_bytes in RAW:
        units = outer * ceil_div(index.size, BLOCK)
        return [Job(_select_items(RAW[row_bytes], index.dtype), units, [size, index.size], 2 * cost)]
    move = stream_bytes if out.nbytes >= STREAM_BYTES and row_bytes >= 1024 else _copy_row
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
    index_per_line, items_per_line = 64 // ITEMSIZE[index_dtype], 64 // ITEMSIZE[dtype]
    items_at, table_at = (2, 1) if is_gather else (1, 2)

    # A unit is a block of lines along dim. No two lines meet, so the last write wins on any number of threads.
    def walk(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, width, axes = params[0], params[1], params[2]
        count, index_step, items_step, table_step = params[3], params[4], params[5], params[6]
        lines, index_next, items_next, table_next = params[7], params[8], params[9], params[10]
        blocks = (lines + width - 1) // width
        for unit in range(begin, end):
            rest, first = unit // blocks, unit % blocks * width
            index = reader(data[0], index_dtype) + first * index_next
            items = pointer(data[items_at], dtype) + first * items_next
            table = pointer(data[table_at], dtype) + first * table_next
            for at in range(11, 3 + 4 * axes, 4):
                rest, position = rest // params[at], rest % params[at]
                index, items = index + position * params[at + 1], items + position * params[at + 2]
                table = table + position * params[at + 3]
            here = min(width, lines - first)
            if not is_blocked:
                for _ in range(here):
                    if size <= 4 * count:
                        for ahead in range(0, min(size, 512 * items_per_line), items_per_line):
                            prefetch(table + (table_next + ahead))
                    for step in range(count):
                        place = within(index[step * index_step], size) * table_step
                        _move(combine, is_gather, table, place, items, step * items_step)
                    index, items, table = index + index_next, items + items_next, table + table_next
            elif index_next == 0 and items_next == 1 and table_next == 1:  # an expanded index names whole rows
                for step in range(count):
                    row = table + within(index[step * index_step], size) * table_step
                    for line in range(here):
                        _move(combine, is_gather, row, line, items + step * items_step, line)
            else:
                for _ in range(count):
                    for line in range(0, here, index_per_line):
                        prefetch(index + (4 * index_step + line * index_next))
                    for line in range(0, here, items_per_line):
                        prefetch(items + (4 * items_step + line * items_next))
                    for line in range(here):
                        place = within(index[line * index_next], size) * table_step + line * table_next
                        _move(combine, is_gather, table, place, items, line * items_next)
                    index, items = index + index_step, items + items_step
        return 0

    return walk


def elements_job(index: Operand, items: Operand, table: Operand, dim: int, combine: str, is_gather: bool) -> Job:
    operands, size = (index, items, table), table.shape[dim]
    others = [axis for axis in range(len(index.shape)) if axis != dim]
    shape, strides = merge_axes([index.shape[a] for a in others], [[x.strides[a] for a in others] for x in operands])
    across = list(zip(shape, *strides, strict=True))[::-1] or [(1, 0, 0, 0)]
    along = (index.shape[dim], *(x.strides[dim] for x in operands))
    is_blocked = across[0][0] > 1 and across[0][3] < along[3]
    if is_blocked:
        line = 64 // min(64, table.itemsize)
        width = 1024 if across[0][1] == 0 else min(1024, max(line, TABLE_BLOCK_BYTES // (size * 64) * line))
    else:
        width = ceil_div(BLOCK, along[0])
    dtype = RAW[table.itemsize] if combine == "replace" else table.dtype
    code = _elements_task(compilable(combine), dtype, index.dtype, is_blocked, is_gather)
    units = ceil_div(across[0][0], width) * math.prod(axis[0] for axis in across[1:])
    params = [size, width, 1 + len(across), *along, *(word for axis in across for word in axis)]
    return Job(code, units, params, index.size * (index.itemsize + 2 * table.itemsize))


def _scatter_native(index: Operand, source: Operand, target: Operand, *, dim: int, combine: str) -> list[Job]:
    return [elements_job(index, source, target, dim, combine, is_gather=False)]


def _gather_native(index: Operand, source: Operand, out: Operand, *, dim: int) -> list[Job]:
    return [elements_job(index, out, source, dim, "replace", is_gather=True)]


# Updates a contiguous target in place. The checked index and the source have one shape, and any strides.
scatter = Routine(_scatter_generic, _scatter_native)

# The checked index and the source have any strides.
gather = Routine(_gather_generic, _gather_native)
