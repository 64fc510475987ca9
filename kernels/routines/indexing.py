"""Checking an index, and selecting by one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core.layouts import merge_axes
from opdispatch.kernels.cpu import rows, traffic
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.pointers import RAW, address_of, pointer, reader
from opdispatch.kernels.cpu.traffic import (
    AHEAD_BYTES,
    FETCH_RUN,
    LONG_ROW_BYTES,
    ahead_of,
    copy_bytes,
    far_ahead_of,
    fetch,
)
from opdispatch.kernels.jobs import BadData, Job, Operand, Routine, ceil_div

BLOCK = 4096  # indices in a unit
MIN_FETCHED_ROW_BYTES = 256
FETCH_SPARSITY = 4  # a row is fetched if at least one of this many elements is read
MAX_FETCHED_ROW_BYTES = 32 << 10


@inline
def within(index: Any, size: int) -> Any:
    """A checked index, clamped all the same: another thread may have changed it since."""
    return np.int64(min(np.uint64(np.int64(index)), np.uint64(size - 1)))


def fetched_per_run(size: int, count: int, itemsize: int) -> int:
    """How many elements of the next row to ask for with each FETCH_RUN of the `count` that are hit in this one.

    Hits at random defeat the hardware's prefetcher.
    """
    if size > FETCH_SPARSITY * count:
        return 0
    return ceil_div(min(size, MAX_FETCHED_ROW_BYTES // itemsize), ceil_div(count, FETCH_RUN))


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
        for start in range(begin * BLOCK, min(end * BLOCK, count), FETCH_RUN):
            fetch(far_ahead_of(index + start), FETCH_RUN)
            for position in range(start, min(start + FETCH_RUN, count)):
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
    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, count, fetched = params[0], params[1], params[2]
        index = reader(data[1], index_dtype)
        blocks = (count + BLOCK - 1) // BLOCK
        for unit in range(begin, end):
            row = unit // blocks
            first = unit % blocks * BLOCK
            source = reader(data[0], raw) + row * size
            target = pointer(data[2], raw) + row * count
            for start in range(first, min(first + BLOCK, count), FETCH_RUN):
                stop = min(start + FETCH_RUN, count)
                fetch(source + (size + start // FETCH_RUN * fetched), fetched)
                fetch(ahead_of(target + start), stop - start)
                for position in range(start, stop):
                    target[position] = source[within(index[position], size)]
        return 0

    return select


@task
def _select_rows(index_dtype: str, is_fetched: bool) -> Callable[..., int]:
    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, count, row_bytes, is_streamed = params[0], params[1], params[2], params[3]
        rows_ahead = (AHEAD_BYTES + row_bytes - 1) // row_bytes
        index = reader(data[1], index_dtype)
        block, position = begin // count, begin % count
        for unit in range(begin, end):
            table = reader(data[0], "uint8") + block * size * row_bytes
            source = table + within(index[position], size) * row_bytes
            target = pointer(data[2], "uint8") + unit * row_bytes
            if is_fetched:
                later = table + within(index[min(position + rows_ahead, count - 1)], size) * row_bytes
                upcoming = later if row_bytes <= LONG_ROW_BYTES else ahead_of(source)
                rows.write(rows.element, (source,), (upcoming,), row_bytes, target, is_streamed)
            else:
                copy_bytes(address_of(source), address_of(target), row_bytes)
            position += 1
            if position == count:
                block += 1
                position = 0
        return 0

    return select


def _select_native(source: Operand, index: Operand, out: Operand, *, dim: int) -> list[Job]:
    outer, size, inner = source.around(dim)
    row_bytes = inner * source.itemsize
    cost = 2 * out.nbytes
    if row_bytes in RAW:
        units = outer * ceil_div(index.size, BLOCK)
        params = [size, index.size, fetched_per_run(size, index.size, row_bytes)]
        return [Job(_select_items(RAW[row_bytes], index.dtype), units, params, 2 * cost)]
    code = _select_rows(index.dtype, cost >= traffic.FETCH_BYTES and row_bytes >= MIN_FETCHED_ROW_BYTES)
    return [Job(code, outer * index.size, [size, index.size, row_bytes, rows.streams(out, inner)], cost)]


# Takes a contiguous source and a checked, contiguous, 1-D index.
index_select = Routine(_select_generic, _select_native)
