"""The accelerators: by name, and by the arrays that live on them. Nothing of one is imported before it is asked for."""

import functools
import re
from types import ModuleType
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.errors import DispatchError
from opdispatch.runtime.backends.device_arrays import HOST, DeviceArray, DeviceBackend


@functools.cache
def _foreign() -> ModuleType:
    from opdispatch.runtime.backends.cuda import foreign

    return foreign


def named(name: Any) -> DeviceBackend | None:
    """The back end of a device such as "cuda:1", or None for the host."""
    if str(name) == HOST:
        return None
    match = re.fullmatch(r"cuda(?::(\d{1,4}))?", str(name))
    if not match:
        raise DispatchError(f'a device is "cpu", "cuda" or one such as "cuda:1", not {name!r:.80}')
    return _foreign().backend_of(int(match[1] or 0))


def is_on_device(value: Any) -> bool:
    if isinstance(value, DeviceArray):
        return True
    return not isinstance(value, np.ndarray | int | float | None) and _foreign().is_on_gpu(value)


def adopted(value: Any) -> DeviceArray:
    """The same memory as an array for which `is_on_device` holds."""
    return value if isinstance(value, DeviceArray) else _foreign().adopted(value)


def backend_of(array: np.ndarray | DeviceArray) -> DeviceBackend | None:
    return array.backend if isinstance(array, DeviceArray) else None


def moved(array: np.ndarray | DeviceArray, backend: DeviceBackend | None) -> Any:
    """The array itself if it is on that device, or else a copy there with the same strides."""
    if backend_of(array) is backend:
        return array
    if isinstance(array, DeviceArray):
        with array.backend.using([array]):
            array = array.backend.to_host(array)
    return array if backend is None else backend.from_host(arrays.workable(array))
