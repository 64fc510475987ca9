"""NumPy arrays as memory: their specs, the bytes that they span, and views into those bytes."""

import functools
import importlib

import numpy as np

from opdispatch.core.dtypes import DTYPES, ITEMSIZE, NOT_IN_NUMPY
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.core.layouts import Shape, extent
from opdispatch.core.specs import TensorSpec


@functools.cache
def numpy_dtype(name: str) -> np.dtype:
    if name not in NOT_IN_NUMPY:
        return np.dtype(name)
    # Imported only now, as ml_dtypes takes a second to load.
    home = "en_dtypes" if name == "hifloat8" else "ml_dtypes"
    try:
        return np.dtype(getattr(importlib.import_module(home), name))
    except ImportError:
        raise DispatchError(f"{name} arrays need the package {home}: pip install {home}") from None
    except AttributeError:
        raise DispatchError(f"{name} arrays need a newer {home}: pip install --upgrade {home}") from None


@functools.lru_cache(256)
def name_of(dtype: np.dtype) -> str:
    if dtype.name not in ITEMSIZE:
        raise refusal(f"the chip has no dtype {dtype}; it has {', '.join(DTYPES)}")
    return dtype.name


def spec_of(array: np.ndarray) -> TensorSpec:
    return TensorSpec(array.shape, name_of(array.dtype), [stride // array.itemsize for stride in array.strides])


def address(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def byte_bounds(array: np.ndarray) -> tuple[int, int]:
    """The address of the first byte that an array covers, and the one after its last."""
    start = address(array)
    if array.size == 0:
        return start, start
    low, high = extent(array.shape, array.strides)
    return start + low, start + high + array.itemsize


def is_same_view(first: np.ndarray, second: np.ndarray) -> bool:
    if first is second:
        return True
    same_layout = (first.shape, first.strides, first.dtype) == (second.shape, second.strides, second.dtype)
    return same_layout and address(first) == address(second)


def span(array: np.ndarray) -> tuple[np.ndarray, int]:
    """The bytes that an array covers, gaps included, and where among them its first element lies."""
    if array.size == 0:
        return np.empty(0, np.uint8), 0
    low, high = extent(array.shape, array.strides)
    lowest_ends = [slice(0, 1) if stride >= 0 else slice(-1, None) for stride in array.strides]
    corner = array[(*lowest_ends, ...)]  # the element with the lowest address
    first_bytes = corner.reshape(1).view(f"V{array.itemsize}").view(np.uint8)
    return np.lib.stride_tricks.as_strided(first_bytes, (high - low + array.itemsize,), (1,)), -low


def view(memory: np.ndarray, start: int, shape: Shape, strides: Shape, dtype: np.dtype) -> np.ndarray:
    """An array over bytes from `start` on, with strides in elements."""
    if 0 in shape:
        return np.empty(shape, dtype)
    # The stride of an axis of size 1 is never used, and may not fit 64 bits.
    in_bytes = [
        0 if size == 1 and abs(stride) > len(memory) else stride * dtype.itemsize
        for size, stride in zip(shape, strides, strict=True)
    ]
    return np.ndarray(shape, dtype, memory.data, start, in_bytes)


def has_whole_strides(array: np.ndarray) -> bool:
    return not any(stride % array.itemsize for stride in array.strides)


def workable(array: np.ndarray) -> np.ndarray:
    """The array itself, or a copy if it is byte-swapped or its strides are not whole elements."""
    name_of(array.dtype)
    native = array.dtype if array.dtype.isnative else numpy_dtype(array.dtype.name)
    if not has_whole_strides(array):
        return array.astype(native, order="C")
    if array.dtype.isnative:
        return array
    memory, start = span(array)
    swapped = memory.view(array.dtype).astype(native).view(np.uint8)
    return view(swapped, start, array.shape, spec_of(array).strides, native)
