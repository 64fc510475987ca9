"""The thread pool's shared words, and how many threads a job may use. This imports no Numba."""

import ctypes
import operator
import os

from opdispatch.core.errors import DispatchError

MAX_THREADS = 256

# The board: a header, then a seat for each worker.
THREADS, WORKER_CODE, BUSY, WORKERS, JOB, TICKET, ACTIVE, SEATS = range(8)
SEAT_BOARD, SEAT_NUMBER, SEAT_LOCK, SEAT_ASLEEP, SEAT_THREAD, SEAT_AVOIDS, SEAT_NEXT_PIECE = range(7)
SEAT_WORDS = 8
_BOARD_WORDS = SEATS + MAX_THREADS * SEAT_WORDS


def allocate_forever(size: int) -> int:
    """Zeroed memory that is never freed, for what native code may touch while the interpreter shuts down."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    return prototype(("PyMem_RawCalloc", ctypes.pythonapi))(1, size)


board = (ctypes.c_int64 * _BOARD_WORDS).from_address(allocate_forever(8 * _BOARD_WORDS))


def set_num_threads(count: int) -> None:
    """Let kernels use this many threads. Results do not depend on it."""
    if not hasattr(count, "__index__") or not 1 <= operator.index(count) <= MAX_THREADS:
        raise DispatchError(f"the thread count must be a whole number from 1 to {MAX_THREADS}, not {count!r}")
    board[THREADS] = operator.index(count)


def get_num_threads() -> int:
    """The count last set, else OPDISPATCH_NUM_THREADS, else the cores that this process may use."""
    if not board[THREADS]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        wanted = os.environ.get("OPDISPATCH_NUM_THREADS", "").strip() or str(min(cores, MAX_THREADS))
        if not wanted.isdecimal() or not 1 <= int(wanted) <= MAX_THREADS:
            raise DispatchError(f"OPDISPATCH_NUM_THREADS must be from 1 to {MAX_THREADS}, not {wanted!r}")
        board[THREADS] = int(wanted)
    return board[THREADS]


def _forget_workers() -> None:
    board[BUSY:] = [0] * (_BOARD_WORDS - BUSY)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
