"""Rows named by number: working the numbers out, and writing the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.kernels.cpu.jit import task
from opdispatch.kernels.cpu.lowering import compilable
from opdispatch.kernels.cpu.pointers import RAW, pointer, reader
from opdispatch.kernels.jobs import BadData, Job, Operand, Routine
from opdispatch.kernels.routines.indexing import within
from opdispatch.kernels.routines.scatters import UFUNCS, elements_job

PART_BYTES = 128  # of a row: moving this much pays for one more scan of the index
MAX_PARTS = 64
SHORT_RUN = 4  # repeats up to this count are written by a loop of fixed length
MAX_RESULT_BYTES = 1 << 56  # more than any address space


def _count_up(out: np.ndarray) -> None:
    out[...] = np.arange(len(out))


count_up = Routine(_count_up)


def _put_generic(index: np.ndarray, source: np.ndarray, target: np.ndarray, *, combine: str) -> None:
    key: Any = (slice(None), index)
    if combine == "replace":
        target[key] = source
    else:
        UFUNCS[combine].at(target, key, source)


@task
def _put_task(combine: Callable[..., Any], dtype: str, index_dtype: str) -> Callable[..., int]:
    # A unit owns a part of the target's rows and passes over the others, so updates keep their order.
    def put(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, count, width = params[0], params[1], params[2]
        parts, is_repeated = params[3], params[4]
        index = reader(data[0], index_dtype)
        source = reader(data[1], dtype)
        for block in range(begin // parts, (end + parts - 1) // parts):
            low = (begin - block * parts) * size // parts
            high = (end - block * parts) * size // parts
            for position in range(count):
                row = within(index[position], size)
                if not low <= row < high:
                    continue
                target = pointer(data[2], dtype) + (block * size + row) * width
                if is_repeated:
                    for column in range(width):
                        target[column] = combine(target[column], source[0])
                else:
                    items = source + (block * count + position) * width
                    for column in range(width):
                        target[column] = combine(target[column], items[column])
        return 0

    return put


def _put_native(index: Operand, source: Operand, target: Operand, *, combine: str) -> list[Job]:
    outer, size, width = target.shape
    if width == 1:
        expanded_index = Operand(source.shape, (0, 1, 0), index.dtype)
        return [elements_job(expanded_index, source, target, dim=1, combine=combine, is_gather=False)]
    parts = max(1, min(size, MAX_PARTS, width * target.itemsize // PART_BYTES))
    dtype = RAW[target.itemsize] if combine == "replace" else target.dtype
    is_repeated = not any(source.strides)
    params = [size, index.size, width, parts, is_repeated]
    return [Job(_put_task(compilable(combine), dtype, index.dtype), outer * parts, params, 2 * source.nbytes)]


# Updates the middle axis of a contiguous target of rank 3 in place, by a checked, contiguous, 1-D index.
# The source is contiguous, or all its strides are 0.
put_rows = Routine(_put_generic, _put_native)


def _total(repeats: np.ndarray, size: int) -> int:
    """How many rows `size` rows become. A single count serves them all."""
    least = repeats.min()
    if least < 0:
        raise BadData(f"repeats[{repeats.argmin()}] is {least}, but may not be negative")
    fits_int64 = int(repeats.max()) * len(repeats) <= np.iinfo(np.int64).max
    total = int(repeats.sum(dtype=np.int64)) if fits_int64 else sum(repeats.tolist())
    return total * (size // len(repeats))


def _check_repeats(repeats: np.ndarray, *, size: int, output_size: int) -> None:
    total = _total(repeats, size)
    if total != output_size:
        raise BadData(f"output_size is {output_size}, but repeats gives {total}")


check_repeats = Routine(_check_repeats)


def _repeat(source: np.ndarray, repeats: np.ndarray, out: np.ndarray, *, dim: int) -> list[np.ndarray]:
    row_bytes = max(source.nbytes // source.shape[dim], source.itemsize)
    if _total(repeats, source.shape[dim]) * row_bytes >= MAX_RESULT_BYTES:
        raise MemoryError
    return [np.repeat(source, repeats, dim)]


# For a result whose size only the counts tell.
repeat = Routine(_repeat)


def _spread_generic(repeats: np.ndarray, out: np.ndarray) -> None:
    out[...] = np.repeat(np.arange(len(repeats), dtype=out.dtype), repeats)


@task
def _spread_task(dtype: str, out_dtype: str) -> Callable[..., int]:
    def spread(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        repeats = reader(data[0], dtype)
        out = pointer(data[1], out_dtype)
        rows, left = params[0], params[1]
        for row in range(rows):
            count = within(repeats[row], left + 1)
            if count <= SHORT_RUN <= left:  # a fixed length is never mispredicted; later rows overwrite the excess
                for at in range(SHORT_RUN):
                    out[at] = row
            else:
                for at in range(count):
                    out[at] = row
            out = out + count
            left -= count
        return 0

    return spread


def _spread_native(repeats: Operand, out: Operand) -> list[Job]:
    return [Job(_spread_task(repeats.dtype, out.dtype), 1, [repeats.size, out.size], repeats.nbytes + out.nbytes)]


# Writes each position of the checked counts that many times.
repeat_positions = Routine(_spread_generic, _spread_native)
