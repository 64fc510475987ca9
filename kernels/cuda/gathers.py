"""Index checks and gathers. A line is the elements along `dim` at one position of the other axes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import cuda, types

from opdispatch.kernels.cuda.calls import VECTOR_BYTES, CallMaker, KernelCall, Limits, Placing
from opdispatch.kernels.cuda.primitives import CODES, Load, Store
from opdispatch.kernels.cuda.walking import BATCH, Axis, axes_of, locate, sweeper, walk_of
from opdispatch.kernels.jobs import Operand

FLAG_BYTES = 4
STAGING_SPARSITY = 4  # a line is staged if at least one of this many elements is read


def within(index: int, size: int) -> int:
    """A checked index, clamped all the same: another stream may have changed it since."""
    return max(0, min(index, size - 1))


def lines_of(operands: Sequence[Operand], dim: int) -> tuple[list[Axis], Axis]:
    """The axes that lead from line to line, and the one along a line. The first operand gives the shape."""
    shape = list(operands[0].shape)
    along = Axis(shape[dim], tuple(x.strides[dim] * x.itemsize if x.shape[dim] > 1 else 0 for x in operands))
    shape[dim] = 1
    return axes_of(shape, operands), along


@functools.cache
def _check_kernel(index_bytes: int) -> Callable[..., None]:
    load_index, store_flag = Load(index_bytes), Store(FLAG_BYTES)

    def read(state: Any, position: int) -> Any:
        addresses, sizes, strides, _, _ = state
        return load_index(locate(addresses, sizes, strides, position)[0])

    def judge(state: Any, index: int) -> None:
        addresses, _, _, low, high = state
        if index < low or index >= high:
            store_flag(addresses[1], 1)

    sweep = sweeper(read, judge)

    def check(addresses: Any, sizes: Any, strides: Any, count: int, low: int, high: int) -> None:
        sweep((addresses, sizes, strides, low, high), cuda.grid(1), count, cuda.gridsize(1))

    return check


def check_range(index: Operand, *, limits: Limits, name: str, low: int, high: int) -> CallMaker:
    """Its kernel takes one more address, that of a flag which it sets if an index is out of range."""
    distinct = [size if stride else 1 for size, stride in zip(index.shape, index.strides, strict=True)]
    axes = [Axis(axis.size, (*axis.strides, 0)) for axis in axes_of(distinct, [index])]
    sizes, strides, count = walk_of(axes)
    params = (sizes, strides, count, low, high)
    return lambda placings: KernelCall(_check_kernel(index.itemsize), limits.blocks_for(count, BATCH), params)


@functools.cache
def _direct_kernel(itemsize: int, index_bytes: int) -> Callable[..., None]:
    load_index, load, store = Load(index_bytes), Load(itemsize), Store(itemsize)

    def read(state: Any, position: int) -> Any:
        addresses, sizes, strides, size, step = state
        index, table, out = locate(addresses, sizes, strides, position)
        return out, load(table + within(load_index(index), size) * step)

    def write(state: Any, item: Any) -> None:
        store(item[0], item[1])

    sweep = sweeper(read, write)

    def gather_elements(addresses: Any, sizes: Any, strides: Any, count: int, size: int, step: int) -> None:
        sweep((addresses, sizes, strides, size, step), cuda.grid(1), count, cuda.gridsize(1))

    return gather_elements


@functools.cache
def _staged_kernel(itemsize: int, index_bytes: int, threads: int) -> Callable[..., None]:
    """A block copies a line of the table to shared memory, where the random reads are cheap."""
    load_index, load, store = Load(index_bytes), Load(itemsize), Store(itemsize)
    code_type = getattr(types, CODES[itemsize])

    def read_table(state: Any, place: int) -> Any:
        _, starts, _, _ = state
        return place, load(starts[1] + place * itemsize)

    def stage(state: Any, item: Any) -> None:
        state[0][item[0]] = item[1]

    def read_index(state: Any, position: int) -> Any:
        _, starts, along, _ = state
        return starts[2] + position * along[2], load_index(starts[0] + position * along[0])

    def write(state: Any, item: Any) -> None:
        line, _, _, size = state
        store(item[0], line[within(item[1], size)])

    fill, drain = sweeper(read_table, stage), sweeper(read_index, write)

    def gather_lines(addresses: Any, sizes: Any, strides: Any, lines: int, along: Any, length: int, size: int) -> None:
        line = cuda.shared.array(0, code_type)
        thread = np.int64(cuda.threadIdx.x)
        for number in range(np.int64(cuda.blockIdx.x), lines, cuda.gridDim.x):
            state = (line, locate(addresses, sizes, strides, number), along, size)
            fill(state, thread, size, threads)
            cuda.syncthreads()
            drain(state, thread, length, threads)
            cuda.syncthreads()

    return gather_lines


def _gather_call(index: Operand, table: Operand, out: Operand, dim: int, limits: Limits) -> KernelCall:
    size = table.shape[dim]
    across, along = lines_of([index, table, out], dim)
    sizes, strides, lines = walk_of(across)
    step = along.strides[1]
    line_bytes = size * table.itemsize
    fits = step == table.itemsize and table.itemsize < VECTOR_BYTES and line_bytes <= limits.shared_bytes
    is_worth_staging = lines >= limits.busy_blocks and along.size >= max(limits.threads, size // STAGING_SPARSITY)
    if fits and is_worth_staging:
        kernel = _staged_kernel(table.itemsize, index.itemsize, limits.threads)
        params = (sizes, strides, lines, along.strides, along.size, size)
        return KernelCall(kernel, min(lines, limits.blocks), params, line_bytes)
    line_starts = table._replace(strides=tuple(0 if axis == dim else x for axis, x in enumerate(table.strides)))
    sizes, strides, count = walk_of(axes_of(index.shape, [index, line_starts, out]))
    kernel = _direct_kernel(table.itemsize, index.itemsize)
    return KernelCall(kernel, limits.blocks_for(count, BATCH), (sizes, strides, count, size, step))


def gather(index: Operand, source: Operand, out: Operand, *, limits: Limits, dim: int) -> CallMaker:
    return lambda placings: _gather_call(index, source, out, dim, limits)


def index_select(index: Operand, source: Operand, out: Operand, *, limits: Limits, dim: int) -> CallMaker:
    """A gather with one index for all lines. Aligned rows move in the widest items that divide them."""
    outer, size, inner = source.around(dim)
    row_bytes = inner * source.itemsize

    def call(placings: tuple[Placing, ...]) -> KernelCall:
        itemsize = source.itemsize
        if Placing.UNALIGNED not in placings[1:]:
            itemsize = max(candidate for candidate in CODES if row_bytes % candidate == 0)
        width = row_bytes // itemsize
        table = Operand((outer, size, width), (size * width, width, 1), CODES[itemsize])
        rows = Operand((outer, index.size, width), (index.size * width, width, 1), CODES[itemsize])
        return _gather_call(Operand(rows.shape, (0, 1, 0), index.dtype), table, rows, 1, limits)

    return call
