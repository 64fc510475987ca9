"""Scatters with the CPU's results: of two writes to one place the later wins, and sums keep their order."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda, types

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.cuda.calls import CallMaker, KernelCall, Limits
from opdispatch.kernels.cuda.gathers import lines_of, within
from opdispatch.kernels.cuda.passes import can_compute
from opdispatch.kernels.cuda.primitives import CODES, Load, Store, StoreFormula, quotient
from opdispatch.kernels.cuda.walking import locate, sweeper, walk_of
from opdispatch.kernels.formulas import Formula
from opdispatch.kernels.jobs import Operand, ceil_div

WINNER_BYTES = 4
LONGEST_CONTEST = (1 << 31) - 1  # a winner is an int32
NO_WINNER = -1
CONTEST_SPARSITY = 16  # a line with fewer updates than one for this many places is cheaper to walk in order


@functools.cache
def _ordered_kernel(combine: str, dtype: str, index_bytes: int) -> Callable[..., None]:
    """A thread walks a line from end to end. No two lines meet, so it needs no atomics."""
    load_index, load = Load(index_bytes), Load(ITEMSIZE[dtype])
    store = StoreFormula(Formula(combine, dtype, (0, 1)), (dtype, dtype))

    def read(state: Any, position: int) -> Any:
        starts, along, size = state
        place = within(load_index(starts[0] + position * along[0]), size)
        return starts[2] + place * along[2], load(starts[1] + position * along[1])

    def update(state: Any, item: Any) -> None:
        address, new = item
        store(address, ((load(address),), (new,)))

    sweep = sweeper(read, update)

    def scatter_in_order(
        addresses: Any, sizes: Any, strides: Any, lines: int, along: Any, length: int, size: int
    ) -> None:
        for number in range(cuda.grid(1), lines, cuda.gridsize(1)):
            sweep((locate(addresses, sizes, strides, number), along, size), 0, length, 1)

    return scatter_in_order


@functools.cache
def _contest_kernel(itemsize: int, index_bytes: int, threads: int) -> Callable[..., None]:
    """A block owns a part of a line. It finds each place's last writer in shared memory, then writes in order."""
    load_index, load, store = Load(index_bytes), Load(itemsize), Store(itemsize)

    def read_index(state: Any, position: int) -> Any:
        _, starts, along, _, _ = state
        return position, load_index(starts[0] + position * along[0])

    def claim(state: Any, item: Any) -> None:
        winners, _, _, low, places = state
        position, index = item
        if low <= index < low + places:
            cuda.atomic.max(winners, index - low, np.int32(position))

    def read_winner(state: Any, place: int) -> Any:
        winners, starts, along, low, _ = state
        winner = np.int64(winners[place])
        return winner != NO_WINNER, starts[2] + (low + place) * along[2], load(starts[1] + max(winner, 0) * along[1])

    def write(state: Any, item: Any) -> None:
        is_claimed, address, code = item
        if is_claimed:
            store(address, code)

    contest, award = sweeper(read_index, claim), sweeper(read_winner, write)

    def scatter_last(
        addresses: Any, sizes: Any, strides: Any, lines: int, along: Any, length: int, size: int, part: int
    ) -> None:
        winners = cuda.shared.array(0, types.int32)
        thread = np.int64(cuda.threadIdx.x)
        parts = quotient(size + part - 1, part)
        for number in range(np.int64(cuda.blockIdx.x), lines * parts, cuda.gridDim.x):
            line = quotient(number, parts)
            low = (number - line * parts) * part
            places = min(part, size - low)
            state = (winners, locate(addresses, sizes, strides, line), along, low, places)
            for place in range(thread, places, threads):
                winners[place] = NO_WINNER
            cuda.syncthreads()
            contest(state, thread, length, threads)
            cuda.syncthreads()
            award(state, thread, places, threads)
            cuda.syncthreads()

    return scatter_last


def scatter(
    index: Operand, source: Operand, target: Operand, *, limits: Limits, dim: int, combine: str
) -> CallMaker | None:
    dtype = CODES[target.itemsize] if combine == "replace" else target.dtype
    if not can_compute(Formula(combine, dtype, (0, 1)), (dtype, dtype)) and combine != "replace":
        return None
    size = target.shape[dim]
    across, along = lines_of([index, source, target], dim)
    sizes, strides, lines = walk_of(across)
    params = (sizes, strides, lines, along.strides, along.size, size)
    is_long = max(limits.threads, size // CONTEST_SPARSITY) <= along.size <= LONGEST_CONTEST
    if combine == "replace" and is_long:
        part = min(size, limits.shared_bytes // WINNER_BYTES)
        kernel = _contest_kernel(target.itemsize, index.itemsize, limits.threads)
        blocks = min(limits.blocks, lines * ceil_div(size, part))
        call = KernelCall(kernel, blocks, (*params, part), part * WINNER_BYTES)
    else:
        call = KernelCall(_ordered_kernel(combine, dtype, index.itemsize), limits.blocks_for(lines), params)
    return lambda placings: call


def put_rows(index: Operand, source: Operand, target: Operand, *, limits: Limits, combine: str) -> CallMaker | None:
    expanded_index = Operand(source.shape, (0, 1, 0), index.dtype)
    return scatter(expanded_index, source, target, limits=limits, dim=1, combine=combine)
