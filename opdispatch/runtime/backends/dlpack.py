"""DLPack's capsules: reading another library's, and making our own."""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import TensorSpec
from opdispatch.runtime.backends.device_arrays import cached_spec

VERSION = (1, 0)
READ_ONLY_FLAG = 1
# DLDataTypeCode, by a dtype's name, or by that less its width.
TYPE_CODES = {
    "int": 0,
    "uint": 1,
    "float": 2,
    "bfloat": 4,
    "complex": 5,
    "bool": 6,
    "float8_e4m3fn": 10,
    "float8_e5m2": 12,
}


class _Tensor(ctypes.Structure):
    """DLTensor, with its device and its type written out. A legacy capsule's contents begin with one."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class Borrowed(NamedTuple):
    address: int
    spec: TensorSpec
    capsule: Any  # never marked as consumed, so it keeps the memory, and releases it when it is dropped
    writeable: bool


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_contents_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_TYPES = {
    dtype: (TYPE_CODES[kind], 8 * itemsize, 1)
    for dtype, itemsize in ITEMSIZE.items()
    for kind in (dtype, dtype.rstrip("0123456789"))
    if kind in TYPE_CODES
}
_DTYPES = {described: dtype for dtype, described in _TYPES.items()}


def borrow(producer: Any, stream: int | None) -> Borrowed:
    """A producer's memory, which it makes ready for work on this stream."""
    try:
        capsule = producer.__dlpack__(stream=stream, max_version=VERSION)
    except TypeError:  # it is older than DLPack 1
        capsule = producer.__dlpack__(stream=stream)
    name = _name_of(capsule)
    if name == b"dltensor":
        tensor, writeable = _Tensor.from_address(_contents_of(capsule, name)), True
    else:
        versioned = _Versioned.from_address(_contents_of(capsule, name))
        if versioned.major != VERSION[0]:
            raise DispatchError(f"it uses DLPack {versioned.major}, and this release reads {VERSION[0]}")
        tensor, writeable = versioned.tensor, not versioned.flags & READ_ONLY_FLAG
    dtype = _DTYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if dtype is None:
        raise DispatchError(f"the chip has no dtype with DLPack's code {tensor.code} and {tensor.bits} bits")
    strides = tuple(tensor.strides[: tensor.ndim]) if tensor.strides else None
    spec = cached_spec(tuple(tensor.shape[: tensor.ndim]), dtype, strides)
    return Borrowed(tensor.data + tensor.byte_offset, spec, capsule, writeable)


def capsule_of(stand_in: np.ndarray, dtype: str, device: tuple[int, int]) -> Any:
    """NumPy's capsule for these addresses, relabelled. Its deleter is C, so is safe from any thread and at exit."""
    if dtype not in _TYPES:
        raise BufferError(f"DLPack has no {dtype}")
    capsule = stand_in.__dlpack__()
    tensor = _Tensor.from_address(_contents_of(capsule, b"dltensor"))
    tensor.device_type, tensor.device_id = device
    tensor.code, tensor.bits, tensor.lanes = _TYPES[dtype]
    if stand_in.size == 0:
        tensor.data = 0
    return capsule
