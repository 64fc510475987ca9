"""What `torch.npu` has for watching and tuning a chip. There is none here, so each use is reported."""

import contextlib
from collections.abc import Callable
from typing import Any

from opdispatch.npu import state

__all__ = [
    "MemPool",
    "NPUPluggableAllocator",
    "change_current_allocator",
    "current_blas_handle",
    "finalize_dump",
    "get_mm_bmm_format_nd",
    "get_sync_debug_mode",
    "host_memory_stats",
    "host_memory_stats_as_nested_dict",
    "init_dump",
    "mstx",
    "reset_accumulated_host_memory_stats",
    "reset_peak_host_memory_stats",
    "set_aoe",
    "set_dump",
    "set_mm_bmm_format_nd",
    "set_sync_debug_mode",
    "use_mem_pool",
    "utilization",
]


def _pretended(name: str, answer: Any = None) -> Callable[..., Any]:
    outcome = "did nothing" if answer is None else f"gave {answer!r}"

    def pretend(*args: Any, **kwargs: Any) -> Any:
        if session := state.current_session():
            session.add_caveat(f"torch.npu.{name} needs a chip, and {outcome} here", "values")
        return answer

    return pretend


utilization = _pretended("utilization", 0)
current_blas_handle = _pretended("current_blas_handle")
init_dump = _pretended("init_dump")
set_dump = _pretended("set_dump")
finalize_dump = _pretended("finalize_dump")
set_aoe = _pretended("set_aoe")
set_sync_debug_mode = _pretended("set_sync_debug_mode")
get_sync_debug_mode = _pretended("get_sync_debug_mode", 0)
set_mm_bmm_format_nd = _pretended("set_mm_bmm_format_nd")
get_mm_bmm_format_nd = _pretended("get_mm_bmm_format_nd", True)
host_memory_stats = _pretended("host_memory_stats", {})
host_memory_stats_as_nested_dict = _pretended("host_memory_stats_as_nested_dict", {})
reset_peak_host_memory_stats = _pretended("reset_peak_host_memory_stats")
reset_accumulated_host_memory_stats = _pretended("reset_accumulated_host_memory_stats")
change_current_allocator = _pretended("change_current_allocator")
NPUPluggableAllocator = _pretended("NPUPluggableAllocator")


class MemPool:
    def __init__(self, allocator: Any = None, **options: Any) -> None:
        self.allocator = allocator
        self.id = 0, id(self)


def use_mem_pool(pool: MemPool, device: Any = None) -> contextlib.AbstractContextManager[None]:
    _pretended("use_mem_pool")()
    return contextlib.nullcontext()


class _Range(contextlib.nullcontext[None], contextlib.ContextDecorator):
    """It is entered, or decorates."""


class mstx:
    """Marks for the profiler, which change nothing in a run."""

    @staticmethod
    def mark(message: str = "", stream: Any = None, domain: str = "default") -> None:
        pass

    @staticmethod
    def range_start(message: str = "", stream: Any = None, domain: str = "default") -> int:
        return 0

    @staticmethod
    def range_end(range_id: int, domain: str = "default") -> None:
        pass

    @staticmethod
    def mstx_range(message: str, stream: Any = None, domain: str = "default") -> _Range:
        return _Range()
