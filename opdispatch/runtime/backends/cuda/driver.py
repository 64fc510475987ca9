"""A real GPU, through NVIDIA's bindings to its driver. This is the only module that cannot run without one."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cuda.bindings import driver

from opdispatch.core.errors import DispatchError
from opdispatch.kernels.cuda import compiler
from opdispatch.kernels.cuda.calls import KernelCall, Limits, words_of
from opdispatch.runtime.backends.cuda.gpu import OUR_STREAM, Gpu, Launcher

KEPT_BYTES = 2 << 30  # of freed memory, which the pool holds for the next result
EVENT_FLAGS = int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)
Status = driver.CUresult
Attribute = driver.CUdevice_attribute


def _checked(returned: tuple[Any, ...]) -> Any:
    """Each binding returns its status, and then its result if it has one."""
    status = returned[0]
    if status == Status.CUDA_SUCCESS:
        return returned[-1]
    if status == Status.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError
    raise DispatchError(f"the CUDA driver failed with {status.name}")


def _has_happened(event: Any) -> tuple[Any, bool]:
    """As a binding would say it, if it did not count "not yet" as a failure."""
    (status,) = driver.cuEventQuery(event)
    if status == Status.CUDA_ERROR_NOT_READY:
        return Status.CUDA_SUCCESS, False
    return status, True


def device_count() -> int:
    try:
        _checked(driver.cuInit(0))
    except RuntimeError as error:  # the bindings raise one too, if there is no driver
        raise DispatchError(f"there is no usable NVIDIA GPU: {error}") from None
    return _checked(driver.cuDeviceGetCount())


def ordinal_at(address: int) -> int:
    """The number of the GPU that holds this address."""
    attribute = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return int(_checked(driver.cuPointerGetAttribute(attribute, address)))


class DriverGpu(Gpu):
    def __init__(self, ordinal: int) -> None:
        device = _checked(driver.cuDeviceGet(ordinal))
        major = _checked(driver.cuDeviceGetAttribute(Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))
        minor = _checked(driver.cuDeviceGetAttribute(Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
        self.limits = Limits()
        self._capability = (major, minor)
        self._context = _checked(driver.cuDevicePrimaryCtxRetain(device))  # the one that other libraries use
        self._stream = driver.CUstream(OUR_STREAM)
        self._pool = self._new_pool(ordinal)
        self._spare_events: list[Any] = []
        self._function = functools.cache(self._load)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """From any thread, whose own current GPU stays as it was."""
        _checked(driver.cuCtxPushCurrent(self._context))
        try:
            return _checked(function(*arguments))
        finally:
            driver.cuCtxPopCurrent()

    def _new_pool(self, ordinal: int) -> Any:
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = ordinal
        pool = self._call(driver.cuMemPoolCreate, properties)
        threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self._call(driver.cuMemPoolSetAttribute, pool, threshold, driver.cuuint64_t(KEPT_BYTES))
        return pool

    def allocate(self, nbytes: int) -> int:
        return int(self._call(driver.cuMemAllocFromPoolAsync, nbytes, self._pool, self._stream))

    def free(self, address: int, wait_for_all_streams: bool) -> None:
        with contextlib.suppress(DispatchError):  # in a forked child, or after a fault, there is nothing to give back
            if wait_for_all_streams:
                self._call(driver.cuCtxSynchronize)
            self._call(driver.cuMemFreeAsync, address, self._stream)

    def write(self, address: int, source: np.ndarray) -> None:
        self._call(driver.cuMemcpyHtoD, address, source.ctypes.data, source.nbytes)

    def read(self, address: int, target: np.ndarray) -> None:
        self._call(driver.cuMemcpyDtoH, target.ctypes.data, address, target.nbytes)

    def _load(self, name: str, ptx: bytes) -> Any:
        module = self._call(driver.cuModuleLoadData, compiler.cubin(ptx, self._capability))
        return self._call(driver.cuModuleGetFunction, module, name.encode())

    def launcher(self, call: KernelCall, operand_count: int) -> Launcher:
        function = self._function(*compiler.ptx(call.kernel, ((0,) * operand_count, *call.params), self._capability))
        params = tuple(words_of(call.params))
        word_types = (ctypes.c_int64,) * (operand_count + len(params))
        shape = (call.blocks, 1, 1, self.limits.threads, 1, 1, call.shared_bytes)

        def launch(addresses: Sequence[int]) -> None:
            self._call(driver.cuLaunchKernel, function, *shape, self._stream, ((*addresses, *params), word_types), 0)

        return launch

    def _recorded(self, stream: int) -> Any:
        try:
            event = self._spare_events.pop()
        except IndexError:
            event = self._call(driver.cuEventCreate, EVENT_FLAGS)
        self._call(driver.cuEventRecord, event, driver.CUstream(stream))
        return event

    def order(self, earlier: int, later: int) -> None:
        event = self._recorded(earlier)
        self._call(driver.cuStreamWaitEvent, driver.CUstream(later), event, 0)
        self._spare_events.append(event)  # a wait holds what the event stood for when it was queued

    def milestone(self) -> Callable[[], bool]:
        event = self._recorded(OUR_STREAM)

        def is_reached() -> bool:
            if not self._call(_has_happened, event):
                return False
            self._spare_events.append(event)
            return True

        return is_reached

    def synchronize(self) -> None:
        self._call(driver.cuStreamSynchronize, self._stream)


open_gpu = DriverGpu
