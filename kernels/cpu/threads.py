"""The thread pool's shared state, and how many threads a job may use. This imports no Numba."""

import ctypes
import operator
import os

from opdispatch.core.errors import DispatchError

MAX_THREADS = 256

WORD_BYTES = 8

# The shared state is an array of 64-bit words: this header, then a slot for each thread.
THREADS = 0  # how many threads a job may use, or 0 until that is decided
WORKER_CODE = 1  # the address of the function that workers run
BUSY = 2  # 1 while a caller has the pool
WORKERS = 3  # how many workers have been started
CURRENT_RUN = 4  # the address of the run that workers may join, or 0
RUNS_POSTED = 5  # goes up with each run, which is how workers notice one
ACTIVE = 6  # how many workers may be reading the run
SLOTS = 7

# A thread's slot. Slot 0 is the caller's.
SLOT_POOL = 0  # the address of the shared state
SLOT_NUMBER = 1
SLOT_LOCK = 2  # the worker sleeps by waiting for this lock
SLOT_ASLEEP = 3
SLOT_THREAD = 4  # the system's id for the thread
SLOT_AVOIDS = 5  # 1 + the core that the worker is barred from, or 0
SLOT_NEXT_PIECE = 6  # how many of this thread's pieces have been claimed
SLOT_WORDS = 8
_STATE_WORDS = SLOTS + MAX_THREADS * SLOT_WORDS


def allocate_forever(size: int) -> int:
    """Zeroed memory that is never freed, for what native code may touch while the interpreter shuts down."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    return prototype(("PyMem_RawCalloc", ctypes.pythonapi))(1, size)


pool_state = (ctypes.c_int64 * _STATE_WORDS).from_address(allocate_forever(WORD_BYTES * _STATE_WORDS))


def set_num_threads(count: int) -> None:
    """Let kernels use this many threads. Results do not depend on it."""
    if not hasattr(count, "__index__") or not 1 <= operator.index(count) <= MAX_THREADS:
        raise DispatchError(f"the thread count must be a whole number from 1 to {MAX_THREADS}, not {count!r}")
    pool_state[THREADS] = operator.index(count)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def get_num_threads() -> int:
    """The count last set, else OPDISPATCH_NUM_THREADS, else the cores that this process may use."""
    if not pool_state[THREADS]:
        wanted = os.environ.get("OPDISPATCH_NUM_THREADS", "").strip() or str(min(_usable_cores(), MAX_THREADS))
        if not wanted.isdecimal() or not 1 <= int(wanted) <= MAX_THREADS:
            raise DispatchError(f"OPDISPATCH_NUM_THREADS must be from 1 to {MAX_THREADS}, not {wanted!r}")
        pool_state[THREADS] = int(wanted)
    return pool_state[THREADS]


def _forget_workers() -> None:
    """A forked child has none of its parent's threads."""
    pool_state[BUSY:] = [0] * (_STATE_WORDS - BUSY)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
