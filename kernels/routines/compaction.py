"""Work that a mask steers. A result of unknown length fills the front of a full-sized array, which `trim` then cuts.

Three jobs do it: one counts the set elements in each block of the mask, one adds the counts up into where each
block's results start, and one writes the results.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.cpu.jit import inline, task
from opdispatch.kernels.cpu.pointers import RAW, pointer, reader
from opdispatch.kernels.jobs import BadData, Job, Operand, Routine, ceil_div

BLOCK = 4096
MAX_SLACK = 4  # a result that is smaller than its array by more than this factor is copied, to free the array

# A job's data. STARTS is shared: where each block's part of the result starts.
MASK, SOURCE, COUNT, OUT, STARTS = range(5)
# The params of the jobs that read the mask. Only nonzero has the last two.
MASK_SIZE, RANK, SHAPE = range(3)


@task
def _count_task() -> Callable[..., int]:
    def count(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        for block in range(begin, end):
            mask = reader(data[MASK], "bool") + block * BLOCK
            found = np.uint16(0)
            for at in range(min(BLOCK, params[MASK_SIZE] - block * BLOCK)):
                found = np.uint16(found + mask[at])
            pointer(data[STARTS], "int64")[block + 1] = found
        return 0

    return count


@task
def _starts_task() -> Callable[..., int]:
    def add_up(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        starts = pointer(data[STARTS], "int64")
        blocks = params[0]  # this job's only param
        starts[0] = 0
        for block in range(blocks):
            starts[block + 1] += starts[block]
        pointer(data[COUNT], "int64")[0] = starts[blocks]
        return 0

    return add_up


def _jobs(fill: int, mask: Operand, params: Sequence[int], cost: int) -> list[Job]:
    blocks = ceil_div(mask.size, BLOCK)
    return [
        Job(_count_task(), units=blocks, params=[mask.size], cost=mask.size, shared=(blocks + 1) * ITEMSIZE["int64"]),
        Job(_starts_task(), units=1, params=[blocks], cost=0),
        Job(fill, units=blocks, params=[mask.size, *params], cost=cost, scratch=BLOCK * ITEMSIZE["uint16"]),
    ]


@inline
def _find(block: int, data: Any, params: Any, places: Any) -> Any:
    """List a block's set places, with no branch on the mask. Returns where its results start, and their number."""
    starts = reader(data[STARTS], "int64")
    mask = reader(data[MASK], "bool") + block * BLOCK
    wanted = starts[block + 1] - starts[block]
    found = 0
    if wanted:
        for at in range(min(BLOCK, params[MASK_SIZE] - block * BLOCK)):
            places[found] = at
            found += mask[at]  # an unset place is overwritten by the next
    return starts[block], min(wanted, found)  # they differ only if another thread has changed the mask


def _select_generic(mask: np.ndarray, source: np.ndarray, count: np.ndarray, out: np.ndarray) -> None:
    places = np.flatnonzero(mask)
    count[...] = len(places)
    np.take(source, places, out=out[: len(places)], mode="clip")


@task
def _select_task(raw: str) -> Callable[..., int]:
    def select(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        places = pointer(scratch, "uint16")
        for block in range(begin, end):
            start, found = _find(block, data, params, places)
            source = reader(data[SOURCE], raw) + block * BLOCK
            out = pointer(data[OUT], raw) + start
            for at in range(found):
                out[at] = source[places[at]]
        return 0

    return select


def _select_native(mask: Operand, source: Operand, count: Operand, out: Operand) -> list[Job]:
    return _jobs(_select_task(RAW[source.itemsize]), mask, [], 8 * mask.size + source.nbytes)


# Takes a contiguous mask and source of one shape.
masked_select = Routine(_select_generic, _select_native)


def _nonzero_generic(mask: np.ndarray, source: np.ndarray, count: np.ndarray, out: np.ndarray) -> None:
    places = np.flatnonzero(mask)
    count[...] = len(places)
    for axis, coordinates in enumerate(np.unravel_index(places, source.shape)):
        out[: len(places), axis] = coordinates


@task
def _nonzero_task() -> Callable[..., int]:
    def locate(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        places = pointer(scratch, "uint16")
        last = params[RANK] - 1
        width = params[SHAPE + last]
        for block in range(begin, end):
            start, found = _find(block, data, params, places)
            out = pointer(data[OUT], "int64") + start * (last + 1)
            row_start = -width  # so that the block's first place counts as a new row
            for at in range(found):
                place = block * BLOCK + places[at]
                if place - row_start < width:  # still in the last one's row, so no division is needed
                    for axis in range(last):
                        out[axis] = out[axis - last - 1]
                else:
                    rest = place // width
                    row_start = rest * width
                    for axis in range(last - 1, -1, -1):
                        rest, out[axis] = divmod(rest, params[SHAPE + axis])
                out[last] = place - row_start
                out = out + (last + 1)
        return 0

    return locate


def _nonzero_native(mask: Operand, source: Operand, count: Operand, out: Operand) -> list[Job]:
    return _jobs(_nonzero_task(), mask, [len(source.shape), *source.shape], 8 * mask.size + out.nbytes // 2)


# Takes a contiguous mask, and reads only the shape of the source.
nonzero = Routine(_nonzero_generic, _nonzero_native)


def _trim(count: np.ndarray, out: np.ndarray, *, rank: int | None = None) -> list[np.ndarray]:
    kept = out[: int(count)] if rank is None else out[: int(count), :rank]
    return [kept if MAX_SLACK * kept.size >= out.size else kept.copy()]


trim = Routine(_trim)


def _key(indices: Sequence[np.ndarray], is_given: Sequence[bool]) -> Any:
    remaining = iter(indices)
    return tuple(next(remaining) if given else slice(None) for given in is_given)


def _index(source: np.ndarray, *rest: np.ndarray, is_given: Sequence[bool]) -> list[np.ndarray]:
    try:
        return [np.ascontiguousarray(source[_key(rest, is_given)])]
    except IndexError as error:
        raise BadData(f"the indices do not fit: {error}") from None


def _index_put(values: np.ndarray, *rest: np.ndarray, is_given: Sequence[bool], combine: str) -> None:
    target = rest[-1]
    key = _key(rest, is_given)
    try:  # NumPy checks every index and shape before it writes
        if combine == "add":
            np.add.at(target, key, values)
        else:
            target[(*key, ...)] = values  # with a bare mask as its key, NumPy takes values of rank 0 or 1 only
    except (IndexError, ValueError) as error:
        raise BadData(f"the indices and values do not fit: {error}") from None


# Advanced indexing with masks among the indices, which no chip runs on AiCore.
index = Routine(_index)
index_put = Routine(_index_put)
