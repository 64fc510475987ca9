"""The calls to the CUDA driver, on a machine that has none: the real bindings check each call's arguments."""

import contextlib
import ctypes.util
import itertools

import numpy as np
import pytest
from gpus import IS_SIMULATED
from helpers import python

import opdispatch as od

pytest.importorskip("numba_cuda", reason="it needs the extra `cuda`")
if IS_SIMULATED or ctypes.util.find_library("cuda"):
    pytest.skip("it stands in for a driver, so needs neither one nor the simulator", allow_module_level=True)

from cuda.bindings import driver
from cuda.pathfinder import DynamicLibNotFoundError

from opdispatch.runtime.backends.cuda.backend import CudaBackend
from opdispatch.runtime.backends.cuda.driver import DriverGpu, ordinal_at

ADDRESS = 0x7F0000000000
RESULTS = {
    "cuDeviceGet": [driver.CUdevice(0)],
    "cuDeviceGetAttribute": [9, 0],
    "cuDevicePrimaryCtxRetain": [driver.CUcontext(8)],
    "cuMemPoolCreate": [driver.CUmemoryPool(8)],
    "cuMemAllocFromPoolAsync": [driver.CUdeviceptr(ADDRESS)],
    "cuModuleLoadData": [driver.CUmodule(8)],
    "cuModuleGetFunction": [driver.CUfunction(8)],
    "cuEventCreate": [driver.CUevent(8)],
    "cuPointerGetAttribute": [0],
}


@pytest.fixture
def calls(monkeypatch):
    """The arguments of the last call to each function."""
    made = {}

    def stand_in(name, binding):
        results = itertools.cycle(RESULTS.get(name, [None]))

        def call(*arguments):
            with contextlib.suppress(DynamicLibNotFoundError):  # which comes once the arguments have been converted
                binding(*arguments)
            made[name] = arguments
            return (driver.CUresult.CUDA_SUCCESS, next(results)) if name in RESULTS else (driver.CUresult.CUDA_SUCCESS,)

        return call

    for name in dir(driver):
        if name.startswith("cu") and name[2].isupper():
            monkeypatch.setattr(driver, name, stand_in(name, getattr(driver, name)))
    return made


def test_a_call_from_upload_to_download(calls):
    backend = CudaBackend(DriverGpu(0), 0)
    x = backend.from_host(np.ones(4096, "float32"))
    x.queue = lambda: 77
    backend.to_host(od.execute("Neg", x))
    backend.synchronize()
    (image,) = calls["cuModuleLoadData"]
    assert image.startswith(b"\x7fELF") and calls["cuModuleGetFunction"][1] in image
    _, *shape, _, (words, _), _ = calls["cuLaunchKernel"]
    assert shape == [1, 1, 1, 256, 1, 1, 0] and words[:3] == (ADDRESS, ADDRESS, 1024)
    assert {"cuStreamWaitEvent", "cuEventQuery", "cuMemcpyDtoH", "cuMemFreeAsync"} <= calls.keys()
    assert ordinal_at(ADDRESS) == 0


def test_without_a_gpu_the_host_is_unaffected_and_a_move_is_refused():
    script = """
import sys, numpy as np, opdispatch as od
x = od.execute("Neg", od.Tensor(np.ones(1, "f")))
print(x, [name for name in ("numba.cuda", "cuda.bindings") if name in sys.modules])
x.to("cuda")
"""
    done = python("-c", script)
    assert done.stdout == "Tensor(array([-1.], dtype=float32)) []\n"
    assert "DispatchError: there is no usable NVIDIA GPU" in done.stderr
