"""`torch.npu.streams`. Work is done by the time that it is queued, so all streams are one."""

import contextlib
import time
from typing import Any

import torch

__all__ = [
    "Event",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "set_stream",
    "stream",
    "synchronize",
]


def _nothing(*args: Any, **kwargs: Any) -> None:
    """There is no queue to wait for."""


class Event:
    """It records this machine's clock, as work is done by the time that it is queued."""

    synchronize = wait = _nothing

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self.record()

    def record(self, stream: Any = None) -> None:
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "Event") -> float:
        """In milliseconds."""
        return 1000 * (end._seconds - self._seconds)


class Stream(torch.Stream):
    synchronize = wait_stream = wait_event = _nothing
    npu_stream = 0

    def __new__(cls, device: Any = None, priority: int = 0, **kwargs: Any) -> "Stream":
        return super().__new__(cls, "npu")

    def query(self) -> bool:
        return True

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event


class StreamContext(contextlib.nullcontext[None]):
    def __init__(self, stream: Stream | None) -> None:
        super().__init__()


current_stream = default_stream = Stream
synchronize = set_stream = _nothing
stream = StreamContext
