"""What a collective returns to be waited for."""

import threading
from collections.abc import Callable, Sequence
from datetime import timedelta

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.compat.distributed.exchange import Exchange
from opdispatch.npu.torch_internals import distributed


class Work(distributed.Work):
    def __init__(self, outputs: Sequence[torch.Tensor] = (), exchange: Exchange | None = None) -> None:
        super().__init__()
        self._outputs, self._exchange = list(outputs), exchange
        self._thread: threading.Thread | None = None
        self._error: Exception | None = None

    def run(self, job: Callable[[], None]) -> None:
        with torch_internals.no_torch_function(), torch.inference_mode():  # an output may be an inference tensor
            job()

    def start(self, job: Callable[[], None], after: threading.Thread | None) -> threading.Thread:
        """On a thread of its own, since the other ranks may come to the call only after this one has gone on."""

        def run_in_turn() -> None:
            if after:
                after.join()
            try:
                self.run(job)
            except Exception as error:
                self._error = error

        self._thread = threading.Thread(target=run_in_turn, name="opdispatch-hccl", daemon=True)
        self._thread.start()
        return self._thread

    def is_completed(self) -> bool:
        return self._thread is None or not self._thread.is_alive()

    def wait(self, timeout: timedelta | None = None) -> bool:
        if self._thread:
            self._thread.join(timeout.total_seconds() if timeout else None)
        if not self.is_completed():
            raise RuntimeError(f"the collective timed out after {timeout}")
        if self._error:
            raise self._error
        return True

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return self._outputs

    def get_future(self) -> torch.futures.Future[list[torch.Tensor]]:
        """It waits, so that callbacks use the device from the script's thread."""
        future: torch.futures.Future[list[torch.Tensor]] = torch.futures.Future()
        future.set_result(self.result())
        return future

    def source_rank(self) -> int:
        self.wait()
        if self._exchange is None or self._exchange.source is None:
            raise RuntimeError("only a receive has a source")
        return self._exchange.source


class Batch(Work):
    """The calls that were made while a group was coalescing."""

    def __init__(self) -> None:
        super().__init__()
        self.members: list[Work] = []

    def is_completed(self) -> bool:
        return all(member.is_completed() for member in self.members)

    def wait(self, timeout: timedelta | None = None) -> bool:
        return all(member.wait(timeout) for member in self.members)
