"""Finding the GPUs, and taking in other libraries' arrays with no copy."""

import functools
import importlib.util
import sys
from types import ModuleType
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.errors import DispatchError
from opdispatch.runtime.backends import dlpack
from opdispatch.runtime.backends.cuda.gpu import NO_STREAM, OUR_STREAM
from opdispatch.runtime.backends.device_arrays import DeviceArray, DeviceBackend, cached_spec

DLPACK_CUDA, DLPACK_CUDA_MANAGED = 2, 13

_backends: dict[int, DeviceBackend] = {}


@functools.cache
def _platform() -> ModuleType:
    """driver.py, or simulator.py."""
    if importlib.util.find_spec("numba_cuda") is None:
        raise DispatchError("arrays on a GPU need the extra `cuda`: pip install 'opdispatch[cuda]'")
    from numba import config

    if config.ENABLE_CUDASIM:
        from opdispatch.runtime.backends.cuda import simulator

        return simulator
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        raise DispatchError(f"numba-cuda cannot compile with NumPy {np.__version__}: pip install 'numpy<2.5'")
    from opdispatch.runtime.backends.cuda import driver

    return driver


def backend_of(ordinal: int) -> DeviceBackend:
    if ordinal not in _backends:
        count = _platform().device_count()
        if ordinal >= count:
            raise DispatchError(f"there is no cuda:{ordinal}: the number of GPUs here is {count}")
        from opdispatch.runtime.backends.cuda.backend import CudaBackend

        _backends.setdefault(ordinal, CudaBackend(_platform().open_gpu(ordinal), ordinal))
    return _backends[ordinal]


def _is_torch_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_on_gpu(value: Any) -> bool:
    if _is_torch_tensor(value):  # its simulated "npu" has no DLPack device
        return value.device.type == "cuda"
    if hasattr(type(value), "__dlpack_device__"):
        return value.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_CUDA_MANAGED)
    return hasattr(value, "__cuda_array_interface__")


def adopted(value: Any) -> DeviceArray:
    """Its `queue` gives the producer's stream: OUR_STREAM if it names none, and NO_STREAM if DLPack hides it."""
    try:
        array = _from_torch(value) if _is_torch_tensor(value) else _from_protocols(value)
    except BufferError as error:
        raise DispatchError(f"its library cannot share it: {error}") from None
    if array.size and not array.address:  # a kernel's fault would spoil the GPU for the whole process
        raise DispatchError("it has a shape, but no memory")
    if array.size and array.address % ITEMSIZE[array.spec.dtype]:
        raise DispatchError("a GPU needs elements that are aligned to their size; copy the array first")
    return array


def _from_torch(tensor: Any) -> DeviceArray:
    """Read directly: its array interface names no stream and lacks bfloat16, and its DLPack serves one GPU only."""
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        raise BufferError("it requires grad, and PyTorch cannot follow this call; call .detach()")
    if tensor.is_conj() or tensor.is_neg():
        raise BufferError("it has a pending conjugation or negation; call .resolve_conj().resolve_neg()")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise BufferError("it is sparse or nested; make it dense first")
    dtype, device = str(tensor.dtype).removeprefix("torch."), tensor.device
    if dtype not in ITEMSIZE:
        raise DispatchError(f"the chip has no dtype {dtype}")

    def current_stream() -> int:
        return torch.cuda.current_stream(device).cuda_stream or OUR_STREAM

    spec = cached_spec(tuple(tensor.shape), dtype, tensor.stride())
    storage = tensor.untyped_storage()  # which the tensor itself may swap for another
    return DeviceArray(backend_of(device.index), tensor.data_ptr(), spec, storage, queue=current_stream)


def _from_protocols(value: Any) -> DeviceArray:
    has_dlpack = hasattr(value, "__dlpack__")
    try:
        interface = getattr(value, "__cuda_array_interface__", None)
    except RuntimeError:  # JAX raises one for a dtype that the interface has no name for
        interface = None
    if interface is not None and not (has_dlpack and np.dtype(interface["typestr"]).kind == "V"):
        return _from_interface(value, interface)
    backend = backend_of(value.__dlpack_device__()[1])
    return DeviceArray(backend, *dlpack.borrow(value, OUR_STREAM), queue=lambda: NO_STREAM)


def _from_interface(value: Any, interface: dict[str, Any]) -> DeviceArray:
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V":  # a narrow float, which only the array itself can name
        dtype = np.dtype(getattr(value, "dtype", dtype))
    strides = interface.get("strides")
    if interface.get("mask") is not None:
        raise DispatchError("it has a mask, and the chip has none; fill the masked elements first")
    if not dtype.isnative or any(stride % dtype.itemsize for stride in strides or ()):
        raise DispatchError("a GPU needs native byte order and strides that are whole elements; copy the array first")
    steps = None if strides is None else tuple(stride // dtype.itemsize for stride in strides)
    spec = cached_spec(tuple(interface["shape"]), arrays.name_of(dtype), steps)
    address, is_read_only = interface["data"]
    backend = backend_of(_ordinal_of(value, address))

    def current_stream() -> int:
        return value.__cuda_array_interface__.get("stream") or OUR_STREAM

    return DeviceArray(backend, address or 0, spec, value, not is_read_only, current_stream)


def _ordinal_of(value: Any, address: int | None) -> int:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[1]
    platform = _platform()
    return platform.ordinal_at(address) if platform.device_count() > 1 and address else 0
