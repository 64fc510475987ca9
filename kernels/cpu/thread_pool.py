"""Running a job from Python: one builtin call, which shares large jobs with native worker threads.

Numba's own pools do not survive both a fork and callers on several threads, and a pool of Python threads wakes too
slowly for a job of microseconds. Here a caller always works on its own job, and never waits for a worker to wake.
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
    JOB,
    SEAT_ASLEEP,
    SEAT_AVOIDS,
    SEAT_BOARD,
    SEAT_LOCK,
    SEAT_NEXT_PIECE,
    SEAT_NUMBER,
    SEAT_THREAD,
    SEAT_WORDS,
    SEATS,
    THREADS,
    TICKET,
    WORKER_CODE,
    WORKERS,
)
from opdispatch.kernels.jobs import Job

MAX_OPERANDS = 32
OUT_OF_MEMORY = -1
BYTES_PER_THREAD = 192 << 10  # less work than this does not pay for another thread
BYTES_PER_PIECE = 2 << 20  # large jobs go in pieces, so that a slow thread takes fewer
SPINS_BEFORE_SLEEP = 4000
MASK_WORDS = 16  # in a cpu_set_t
ARRAY_DATA = object.__basicsize__  # an ndarray's first field is its data pointer

# A table describes a job: this header, a (slot, byte offset) pair for each operand, then the task's params.
TASK, UNITS, COST, SCRATCH, SHARE_CODE, BOARD, OPERANDS, PAIRS = range(8)
# A run is one execution of a table: this header, then the operands' addresses.
TABLE, HANDS, PIECES_EACH, NEXT_PIECE, STATUS, DATA = range(6)
RUN_WORDS = DATA + MAX_OPERANDS


@inline
def _drain(run: Any, number: int, next_pieces: Any) -> None:
    """Do this hand's own pieces, which its cache may hold from the last job, then those that others have left."""
    table = pointer(run[TABLE], "int64")
    params = address_of(table + (PAIRS + 2 * table[OPERANDS]))
    block = call_python("PyMem_RawMalloc", (table[SCRATCH] + 64,))
    if block == 0:
        run[STATUS] = OUT_OF_MEMORY
        return
    units, hands, each = table[UNITS], run[HANDS], run[PIECES_EACH]
    for turn in range(number, number + hands):
        owner = turn % hands
        for _ in range(each):
            taken = atomic_add(next_pieces, owner * SEAT_WORDS, 1)
            if taken >= each:
                break
            piece = owner * each + taken
            begin, end = units * piece // (hands * each), units * (piece + 1) // (hands * each)
            if call(table[TASK], (begin, end, address_of(run + DATA), params, (block + 63) & -64)):
                run[STATUS] = 1
    call_python("PyMem_RawFree", (block,))


@compiled(WORD)
def _worker() -> Callable[..., int]:
    def work(seat_address: int) -> int:
        seat = pointer(seat_address, "int64")
        board = pointer(seat[SEAT_BOARD], "int64")
        seen = spins = 0
        while board[THREADS] > 0:
            ticket = atomic_load(board, TICKET)
            if ticket != seen:
                seen = ticket
                atomic_add(board, ACTIVE, 1)
                run = pointer(atomic_load(board, JOB), "int64")
                if address_of(run) != 0 and seat[SEAT_NUMBER] < run[HANDS]:
                    _drain(run, seat[SEAT_NUMBER], board + (SEATS + SEAT_NEXT_PIECE))
                    spins = 0
                atomic_add(board, ACTIVE, -1)
            pause()
            spins += 1
            if spins > SPINS_BEFORE_SLEEP:
                atomic_swap(seat, SEAT_ASLEEP, 1)
                # A caller that cleared the flag releases the lock, and that release must be taken.
                if atomic_load(board, TICKET) == seen or atomic_swap(seat, SEAT_ASLEEP, 0) == 0:
                    call_python("PyThread_acquire_lock", (seat[SEAT_LOCK], 1))
                spins = 0
        return 0

    return work


@inline
def _keep_apart(seat: Any) -> None:
    """Bar a worker from the caller's core. Linux likes to wake it there, where it is of no use for milliseconds."""
    core = call_python("sched_getcpu", ()) & 0xFFFF
    if core + 1 != seat[SEAT_AVOIDS] and core < 64 * MASK_WORDS:
        seat[SEAT_AVOIDS] = core + 1
        mask = stack_words(MASK_WORDS)
        if call_python("sched_getaffinity", (0, 8 * MASK_WORDS, address_of(mask))) & 1 == 0:
            mask[core >> 6] &= ~(1 << (core & 63))
            call_python("pthread_setaffinity_np", (seat[SEAT_THREAD], 8 * MASK_WORDS, address_of(mask)))


@compiled(WORD, WORD)
def _share(is_linux: bool) -> Callable[..., int]:
    def share(run_address: int, board_address: int) -> int:
        run, board = pointer(run_address, "int64"), pointer(board_address, "int64")
        table = pointer(run[TABLE], "int64")
        hands = min(board[THREADS], table[UNITS], table[COST] // BYTES_PER_THREAD)
        if hands < 2 or atomic_swap(board, BUSY, 1):
            _drain(run, 0, run + NEXT_PIECE)
            return 0
        run[HANDS] = hands
        run[PIECES_EACH] = min(table[UNITS] // hands, 16, 1 + table[COST] // (hands * BYTES_PER_PIECE))
        for number in range(hands):
            board[SEATS + number * SEAT_WORDS + SEAT_NEXT_PIECE] = 0
        atomic_swap(board, JOB, run_address)
        atomic_add(board, TICKET, 1)
        for number in range(1, hands):
            seat = board + (SEATS + number * SEAT_WORDS)
            if number > board[WORKERS]:
                board[WORKERS] = seat[SEAT_NUMBER] = number
                seat[SEAT_BOARD] = board_address
                seat[SEAT_LOCK] = call_python("PyThread_allocate_lock", ())
                call_python("PyThread_acquire_lock", (seat[SEAT_LOCK], 1))
                seat[SEAT_THREAD] = call_python("PyThread_start_new_thread", (board[WORKER_CODE], address_of(seat)))
            if is_linux and seat[SEAT_THREAD] != -1:
                _keep_apart(seat)
            if atomic_swap(seat, SEAT_ASLEEP, 0):
                call_python("PyThread_release_lock", (seat[SEAT_LOCK],))
        _drain(run, 0, board + (SEATS + SEAT_NEXT_PIECE))
        atomic_swap(board, JOB, 0)
        while atomic_load(board, ACTIVE):
            pause()
        atomic_swap(board, BUSY, 0)
        return 0

    return share


@compiled(WORD, WORD)
def _start() -> Callable[..., int]:
    def start(table_object: int, slots: int) -> int:
        table = pointer(call_python("PyBytes_AsString", (table_object,)), "int64")
        run = stack_words(RUN_WORDS)
        run[TABLE], run[HANDS], run[PIECES_EACH], run[NEXT_PIECE], run[STATUS] = address_of(table), 1, 1, 0, 0
        for operand in range(table[OPERANDS]):
            held = call_python("PyList_GetItem", (slots, table[PAIRS + 2 * operand]))
            run[DATA + operand] = pointer(held + ARRAY_DATA, "int64")[0] + table[PAIRS + 2 * operand + 1]
        if table[SHARE_CODE]:
            state = call_python("PyEval_SaveThread", ())
            call(table[SHARE_CODE], (address_of(run), table[BOARD]))
            call_python("PyEval_RestoreThread", (state,))
        else:
            _drain(run, 0, run + NEXT_PIECE)
        return call_python("PyLong_FromLongLong", (run[STATUS],))

    return start


def starter(job: Job, places: Sequence[tuple[int, int]]) -> Callable[[list[Any]], int]:
    """A function that runs the job on a list of arrays and returns its status.

    `places` has, for each operand, its array's position in that list and a byte offset from the array's data.
    """
    if len(places) > MAX_OPERANDS:
        raise ValueError(f"a job takes at most {MAX_OPERANDS} operands")
    threads.get_num_threads()
    share_code = 0
    if job.cost >= 2 * BYTES_PER_THREAD:
        share_code, threads.board[WORKER_CODE] = _share(sys.platform == "linux"), _worker()
    header = [job.task, job.units, job.cost, job.scratch, share_code, ctypes.addressof(threads.board), len(places)]
    pairs = [word for place in places for word in place]
    return builtin_maker(_start())(array.array("q", [*header, *pairs, *job.params]).tobytes())
