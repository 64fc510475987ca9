"""Numba's CUDA simulator as a GPU, under NUMBA_ENABLE_CUDASIM=1. Its memory is the host's, and nothing is queued."""

import ctypes
import threading
from collections.abc import Callable, Sequence

import numpy as np
from numba import cuda

from opdispatch.core import arrays
from opdispatch.kernels.cuda.calls import VECTOR_BYTES, KernelCall, Limits
from opdispatch.runtime.backends.cuda.gpu import Gpu, Launcher

UNWRITTEN = 0xCD  # fills new memory, so that a missed element shows

_one_kernel_at_a_time = threading.Lock()


def device_count() -> int:
    return 1


def ordinal_at(address: int) -> int:
    return 0


class SimulatedGpu(Gpu):
    limits = Limits(threads=2, blocks=2, busy_blocks=2, shared_bytes=64, tile=4)

    def __init__(self) -> None:
        self._memory: dict[int, np.ndarray] = {}

    def allocate(self, nbytes: int) -> int:
        block = np.full(nbytes + VECTOR_BYTES, UNWRITTEN, np.uint8)
        address = arrays.address(block) + -arrays.address(block) % VECTOR_BYTES
        self._memory[address] = block
        return address

    def free(self, address: int, wait_for_all_streams: bool) -> None:
        del self._memory[address]

    def write(self, address: int, source: np.ndarray) -> None:
        ctypes.memmove(address, arrays.address(source), source.nbytes)

    def read(self, address: int, target: np.ndarray) -> None:
        ctypes.memmove(arrays.address(target), address, target.nbytes)

    def launcher(self, call: KernelCall, operand_count: int) -> Launcher:
        kernel = cuda.jit(call.kernel)[call.blocks, self.limits.threads, 0, call.shared_bytes]

        def launch(addresses: Sequence[int]) -> None:
            with _one_kernel_at_a_time:
                kernel(tuple(addresses), *call.params)

        return launch

    def order(self, earlier: int, later: int) -> None:
        """Work has finished by the time it is queued."""

    def milestone(self) -> Callable[[], bool]:
        return lambda: True

    def synchronize(self) -> None:
        """Work has finished by the time it is queued."""


def open_gpu(ordinal: int) -> Gpu:
    return SimulatedGpu()
