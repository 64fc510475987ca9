"""Running a job from Python: one builtin call, which shares large jobs with native worker threads.

Numba's own pools do not survive both a fork and callers on several threads, and a pool of Python threads wakes too
slowly for a job of microseconds. Here a caller always works on its own job, and never waits for a worker to wake.

How a job is handed over:

1. The caller takes the pool by setting BUSY. If another caller has it, this one does its whole job alone.
2. It cuts the job's units into equally many pieces for each thread, stores the run's address in CURRENT_RUN,
   adds one to RUNS_POSTED, and starts or wakes the workers that it wants.
3. Each thread claims its own pieces, then those that others have not claimed, each by an atomic add.
4. The caller clears CURRENT_RUN, waits until no worker is ACTIVE, and gives the pool back.

An idle worker spins for a while, watching RUNS_POSTED, and then sleeps on its lock.
"""

import array
import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import Any

from opdispatch.kernels.cpu import threads
from opdispatch.kernels.cpu.jit import WORD, compiled, inline
from opdispatch.kernels.cpu.native import (
    atomic_add,
    atomic_load,
    atomic_swap,
    builtin_maker,
    call,
    call_python,
    pause,
    stack_words,
)
from opdispatch.kernels.cpu.pointers import address_of, pointer
from opdispatch.kernels.cpu.threads import (
    ACTIVE,
    BUSY,
    CURRENT_RUN,
    RUNS_POSTED,
    SLOT_ASLEEP,
    SLOT_AVOIDS,
    SLOT_LOCK,
    SLOT_NEXT_PIECE,
    SLOT_NUMBER,
    SLOT_POOL,
    SLOT_THREAD,
    SLOT_WORDS,
    SLOTS,
    THREADS,
    WORD_BYTES,
    WORKER_CODE,
    WORKERS,
)
from opdispatch.kernels.jobs import CACHE_LINE, Job

MAX_OPERANDS = 32
OUT_OF_MEMORY = -1  # a run's status is this, BAD_DATA, or 0 for success
BAD_DATA = 1
BYTES_PER_THREAD = 192 << 10  # less work than this does not pay for another thread
BYTES_PER_PIECE = 2 << 20  # large jobs go in pieces, so that a slow thread takes fewer
MAX_PIECES_EACH = 16
STACK_SCRATCH_WORDS = 256  # a tiny job's scratch is not worth an allocation
SPINS_BEFORE_SLEEP = 4000
WORD_BITS = 64
MASK_WORDS = 16  # in a cpu_set_t
MASK_BYTES = MASK_WORDS * WORD_BYTES
CORE_BITS = 0xFFFF  # sched_getcpu returns a C int, so the top of its word is undefined
BLOCKING = 1  # PyThread_acquire_lock waits for the lock
NO_THREAD = -1  # PyThread_start_new_thread failed
ARRAY_DATA = object.__basicsize__  # an ndarray's first field is its data pointer

# A table describes a job, and never changes. It is this header, then a pair for each operand (its array's position
# in the caller's list, and a byte offset), then the task's params. SHARE_CODE is 0 for a job too small to share.
TASK, UNITS, COST, SCRATCH, SHARE_CODE, POOL, OPERANDS, PAIRS = range(8)
# A run is one execution of a table, on the caller's stack: this header, then the operands' addresses.
TABLE, RUN_THREADS, PIECES_EACH, STATUS, DATA = range(5)
RUN_WORDS = DATA + MAX_OPERANDS


@inline
def _do_units(run: Any, begin: int, end: int, block: int) -> None:
    table = pointer(run[TABLE], "int64")
    params = address_of(table + (PAIRS + 2 * table[OPERANDS]))
    scratch = (block + (CACHE_LINE - 1)) & -CACHE_LINE  # rounded up to a whole line
    if call(table[TASK], (begin, end, address_of(run + DATA), params, scratch)):
        run[STATUS] = BAD_DATA


@inline
def _work_alone(run: Any) -> None:
    table = pointer(run[TABLE], "int64")
    if table[SCRATCH] + CACHE_LINE <= STACK_SCRATCH_WORDS * WORD_BYTES:
        _do_units(run, 0, table[UNITS], address_of(stack_words(STACK_SCRATCH_WORDS)))
        return
    block = call_python("PyMem_RawMalloc", (table[SCRATCH] + CACHE_LINE,))
    if block == 0:
        run[STATUS] = OUT_OF_MEMORY
        return
    _do_units(run, 0, table[UNITS], block)
    call_python("PyMem_RawFree", (block,))


@inline
def _work_on(run: Any, number: int, next_pieces: Any) -> None:
    """Do this thread's own pieces, which its cache may hold from the last job, then those that others have left."""
    table = pointer(run[TABLE], "int64")
    block = call_python("PyMem_RawMalloc", (table[SCRATCH] + CACHE_LINE,))
    if block == 0:
        run[STATUS] = OUT_OF_MEMORY
        return
    units = table[UNITS]
    thread_count = run[RUN_THREADS]
    each = run[PIECES_EACH]
    for turn in range(number, number + thread_count):
        owner = turn % thread_count
        for _ in range(each):
            taken = atomic_add(next_pieces, owner * SLOT_WORDS, 1)
            if taken >= each:
                break
            piece = owner * each + taken
            begin = units * piece // (thread_count * each)
            end = units * (piece + 1) // (thread_count * each)
            _do_units(run, begin, end, block)
    call_python("PyMem_RawFree", (block,))


@compiled(WORD)
def _worker() -> Callable[..., int]:
    def work(slot_address: int) -> int:
        slot = pointer(slot_address, "int64")
        pool_state = pointer(slot[SLOT_POOL], "int64")
        seen = 0
        spins = 0
        while pool_state[THREADS] > 0:
            posted = atomic_load(pool_state, RUNS_POSTED)
            if posted != seen:
                seen = posted
                atomic_add(pool_state, ACTIVE, 1)
                run = pointer(atomic_load(pool_state, CURRENT_RUN), "int64")
                if address_of(run) != 0 and slot[SLOT_NUMBER] < run[RUN_THREADS]:
                    _work_on(run, slot[SLOT_NUMBER], pool_state + (SLOTS + SLOT_NEXT_PIECE))
                    spins = 0
                atomic_add(pool_state, ACTIVE, -1)
            pause()
            spins += 1
            if spins > SPINS_BEFORE_SLEEP:
                atomic_swap(slot, SLOT_ASLEEP, 1)
                # A caller that cleared the flag releases the lock, and that release must be taken.
                if atomic_load(pool_state, RUNS_POSTED) == seen or atomic_swap(slot, SLOT_ASLEEP, 0) == 0:
                    call_python("PyThread_acquire_lock", (slot[SLOT_LOCK], BLOCKING))
                spins = 0
        return 0

    return work


@inline
def _bar_from_callers_core(slot: Any) -> None:
    """Bar a worker from the caller's core. Linux likes to wake it there, where it is of no use for milliseconds."""
    core = call_python("sched_getcpu", ()) & CORE_BITS
    if core + 1 != slot[SLOT_AVOIDS] and core < WORD_BITS * MASK_WORDS:
        slot[SLOT_AVOIDS] = core + 1
        mask = stack_words(MASK_WORDS)
        failed = call_python("sched_getaffinity", (0, MASK_BYTES, address_of(mask))) & 1  # it returns 0 or -1
        if failed == 0:
            mask[core >> 6] &= ~(1 << (core & 63))  # clear bit core % 64 of word core // 64
            call_python("pthread_setaffinity_np", (slot[SLOT_THREAD], MASK_BYTES, address_of(mask)))


@compiled(WORD, WORD)
def _share(is_linux: bool) -> Callable[..., int]:
    def share(run_address: int, state_address: int) -> int:
        run = pointer(run_address, "int64")
        pool_state = pointer(state_address, "int64")
        table = pointer(run[TABLE], "int64")
        thread_count = min(pool_state[THREADS], table[UNITS], table[COST] // BYTES_PER_THREAD)
        if thread_count < 2 or atomic_swap(pool_state, BUSY, 1):  # too small to share, or another caller has the pool
            _work_alone(run)
            return 0
        run[RUN_THREADS] = thread_count
        pieces_by_cost = 1 + table[COST] // (thread_count * BYTES_PER_PIECE)
        run[PIECES_EACH] = min(table[UNITS] // thread_count, MAX_PIECES_EACH, pieces_by_cost)
        for number in range(thread_count):
            pool_state[SLOTS + number * SLOT_WORDS + SLOT_NEXT_PIECE] = 0
        atomic_swap(pool_state, CURRENT_RUN, run_address)
        atomic_add(pool_state, RUNS_POSTED, 1)
        for number in range(1, thread_count):
            slot = pool_state + (SLOTS + number * SLOT_WORDS)
            if number > pool_state[WORKERS]:
                pool_state[WORKERS] = number
                slot[SLOT_NUMBER] = number
                slot[SLOT_POOL] = state_address
                slot[SLOT_LOCK] = call_python("PyThread_allocate_lock", ())
                call_python("PyThread_acquire_lock", (slot[SLOT_LOCK], BLOCKING))
                code_and_argument = (pool_state[WORKER_CODE], address_of(slot))
                slot[SLOT_THREAD] = call_python("PyThread_start_new_thread", code_and_argument)
            if is_linux and slot[SLOT_THREAD] != NO_THREAD:
                _bar_from_callers_core(slot)
            if atomic_swap(slot, SLOT_ASLEEP, 0):
                call_python("PyThread_release_lock", (slot[SLOT_LOCK],))
        _work_on(run, 0, pool_state + (SLOTS + SLOT_NEXT_PIECE))
        atomic_swap(pool_state, CURRENT_RUN, 0)
        while atomic_load(pool_state, ACTIVE):
            pause()
        atomic_swap(pool_state, BUSY, 0)
        return 0

    return share


@compiled(WORD, WORD)
def _start() -> Callable[..., int]:
    def start(table_object: int, arrays: int) -> int:
        table = pointer(call_python("PyBytes_AsString", (table_object,)), "int64")
        run = stack_words(RUN_WORDS)
        run[TABLE] = address_of(table)
        run[STATUS] = 0
        for operand in range(table[OPERANDS]):
            pair = PAIRS + 2 * operand
            ndarray = call_python("PyList_GetItem", (arrays, table[pair]))
            first_byte = pointer(ndarray + ARRAY_DATA, "int64")[0]
            run[DATA + operand] = first_byte + table[pair + 1]
        if table[SHARE_CODE]:
            state = call_python("PyEval_SaveThread", ())
            call(table[SHARE_CODE], (address_of(run), table[POOL]))
            call_python("PyEval_RestoreThread", (state,))
        else:
            _work_alone(run)
        return call_python("PyLong_FromLongLong", (run[STATUS],))

    return start


def starter(job: Job, places: Sequence[tuple[int, int]]) -> Callable[[list[Any]], int]:
    """A function that runs the job on a list of arrays and returns its status.

    `places` has, for each operand, its array's position in that list and a byte offset from the array's data.
    """
    if len(places) > MAX_OPERANDS:
        raise ValueError(f"a job takes at most {MAX_OPERANDS} operands")
    threads.get_num_threads()  # settles the count, which compiled code reads
    share_code = 0
    if job.cost >= 2 * BYTES_PER_THREAD:
        share_code = _share(sys.platform == "linux")
        threads.pool_state[WORKER_CODE] = _worker()
    state_address = ctypes.addressof(threads.pool_state)
    header = [job.task, job.units, job.cost, job.scratch, share_code, state_address, len(places)]
    pairs = [number for place in places for number in place]
    table = array.array("q", [*header, *pairs, *job.params])
    return builtin_maker(_start())(table.tobytes())
