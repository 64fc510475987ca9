"""What the back end asks of a GPU. All of its work is queued on one stream."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from opdispatch.kernels.cuda.calls import KernelCall, Limits

# Streams are numbered as in DLPack and in `__cuda_array_interface__`.
OUR_STREAM = 1  # the legacy default stream, which is also the default of PyTorch and CuPy
NO_STREAM = -1

Launcher = Callable[[Sequence[int]], None]  # queues a kernel, given its operands' addresses


class Gpu(ABC):
    limits: Limits

    @abstractmethod
    def allocate(self, nbytes: int) -> int:
        """The address of at least one byte, aligned for any vector. Raises MemoryError."""

    @abstractmethod
    def free(self, address: int, wait_for_all_streams: bool) -> None:
        """Give memory back, once the work so far is done with it. A finaliser calls this, so it raises nothing."""

    @abstractmethod
    def write(self, address: int, source: np.ndarray) -> None:
        """Copy contiguous bytes in. The source may change as soon as this returns."""

    @abstractmethod
    def read(self, address: int, target: np.ndarray) -> None:
        """Wait for the work so far, and fill contiguous bytes."""

    @abstractmethod
    def launcher(self, call: KernelCall, operand_count: int) -> Launcher:
        """Compile a kernel."""

    @abstractmethod
    def order(self, earlier: int, later: int) -> None:
        """Make the stream `later` wait for what is now queued on the stream `earlier`."""

    @abstractmethod
    def milestone(self) -> Callable[[], bool]:
        """A test of whether the work queued until now has finished. It is not called again once it has said so."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the work so far."""
