"""Arrays in an accelerator's memory, and what a back end for one adds to the interface."""

import contextlib
import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core import arrays, layouts
from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.errors import DispatchError
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import TensorSpec
from opdispatch.runtime.backends.base import Backend

HOST = "cpu"  # the name of the device that holds NumPy arrays

# Making a spec costs as much as a launch.
cached_spec = functools.lru_cache(4096)(TensorSpec)


class Flags(NamedTuple):
    writeable: bool
    c_contiguous: bool


@functools.lru_cache(4096)
def _byte_extent(spec: TensorSpec) -> tuple[int, int]:
    low, high = layouts.extent(spec.shape, spec.strides)
    return low * ITEMSIZE[spec.dtype], (high + 1) * ITEMSIZE[spec.dtype]


@functools.lru_cache(4096)
def _flags(spec: TensorSpec, writeable: bool) -> Flags:
    return Flags(writeable, layouts.is_contiguous(spec.shape, spec.strides))


class DeviceArray:
    """A view of a device's memory. Other libraries take it with no copy, and `Tensor(array).to("cpu")` reads it.

    `owner` keeps the memory alive. `queue` tells the back end where a foreign owner now queues its work. It is asked
    at each use, as a Tensor may outlive the stream on which it was made.
    """

    __slots__ = ("__weakref__", "address", "backend", "owner", "queue", "spec", "writeable")

    def __init__(
        self,
        backend: "DeviceBackend",
        address: int,
        spec: TensorSpec,
        owner: Any,
        writeable: bool = True,
        queue: Callable[[], int] | None = None,
    ) -> None:
        self.backend = backend
        self.address = address
        self.spec = spec
        self.owner = owner
        self.writeable = writeable
        self.queue = queue

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def ndim(self) -> int:
        return len(self.spec.shape)

    @property
    def size(self) -> int:
        return math.prod(self.spec.shape)

    @property
    def dtype(self) -> np.dtype:
        return arrays.numpy_dtype(self.spec.dtype)

    @property
    def device(self) -> str:
        return self.backend.name

    @property
    def flags(self) -> Flags:
        return _flags(self.spec, self.writeable)

    def byte_bounds(self) -> tuple[int, int]:
        low, high = _byte_extent(self.spec)
        return self.address + low, self.address + high

    def view(self, spec: TensorSpec, byte_offset: int = 0) -> "DeviceArray":
        return DeviceArray(self.backend, self.address + byte_offset, spec, self.owner, self.writeable, self.queue)

    def span(self) -> tuple["DeviceArray", int]:
        """As `arrays.span`: the bytes that it covers, and where among them its first element lies."""
        low, high = _byte_extent(self.spec)
        return self.view(cached_spec((high - low,), "uint8"), low), -low

    def reshape(self, shape: Sequence[int]) -> "DeviceArray":
        if not self.flags.c_contiguous or math.prod(shape) != self.size:
            raise DispatchError(f"{self.spec} has no view of the shape {list(shape)}")
        return self.view(TensorSpec(shape, self.spec.dtype))

    def __getitem__(self, key: Any) -> "DeviceArray":
        """A view, by slices alone: anything else would have to read the elements."""
        slices = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, slice) for part in slices):
            raise TypeError(f"an array on {self.device} takes only slices; use IndexSelect for other indices")
        whole = stand_in(self)
        part = whole[(*slices, ...)]
        spec = TensorSpec(part.shape, self.spec.dtype, arrays.spec_of(part).strides)
        return self.view(spec, arrays.address(part) - arrays.address(whole))

    def __setitem__(self, key: Any, source: "DeviceArray") -> None:
        self.backend.copy(source, self if key is ... else self[key])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise DispatchError(f'the data is on {self.device}; copy it to the host with Tensor(x).to("cpu")')

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.backend.array_interface(self)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.backend.dlpack_device

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        from opdispatch.runtime.backends import dlpack

        if copy or (dl_device is not None and tuple(dl_device) != self.backend.dlpack_device):
            raise BufferError(f"an array on {self.device} is exported only as it is, with no copy")
        self.backend.hand_over(self, stream)
        return dlpack.capsule_of(stand_in(self), self.spec.dtype, self.backend.dlpack_device)

    def __repr__(self) -> str:
        return f"<{self.spec} on {self.device}>"


def stand_in(array: DeviceArray) -> np.ndarray:
    """A NumPy array with the same addresses, for NumPy's arithmetic on them. Reading an element would crash."""
    itemsize = ITEMSIZE[array.spec.dtype]
    strides = [stride * itemsize if abs(stride) < 1 << 56 else 0 for stride in array.spec.strides]
    interface = {
        "version": 3,
        "shape": array.shape,
        "strides": tuple(strides),
        "typestr": "<c16" if itemsize == 16 else f"<u{itemsize}",
        "data": (array.address or itemsize, not array.writeable),  # NumPy takes no null pointer
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, kept_alive=array))


class DeviceBackend(Backend):
    """A back end with memory of its own, whose arrays are DeviceArrays."""

    name: str  # as users write it
    dlpack_device: tuple[int, int]

    @abstractmethod
    def from_host(self, array: np.ndarray) -> DeviceArray:
        """A copy with the same strides. The open traces are told."""

    @abstractmethod
    def to_host(self, array: DeviceArray) -> np.ndarray:
        """A copy with the same strides, once the work so far has finished. The open traces are told."""

    @abstractmethod
    def copy(self, source: DeviceArray, target: DeviceArray) -> None:
        """Between arrays of one shape and dtype, which do not overlap."""

    @abstractmethod
    def using(self, used: Sequence[DeviceArray]) -> contextlib.AbstractContextManager[None]:
        """Put the work inside between the owners' earlier and later work, and keep the owners until it is done."""

    @abstractmethod
    def hand_over(self, array: DeviceArray, stream: Any) -> None:
        """Make an array safe to use on a consumer's stream, numbered as in DLPack."""

    @abstractmethod
    def array_interface(self, array: DeviceArray) -> dict[str, Any]:
        """Its `__cuda_array_interface__`. Raises AttributeError if it has none."""

    def may_overlap(self, first: DeviceArray, second: DeviceArray, /) -> bool:
        first_start, first_end = first.byte_bounds()
        second_start, second_end = second.byte_bounds()
        return max(first_start, second_start) < min(first_end, second_end)

    def overlaps(self, first: DeviceArray, second: DeviceArray, /) -> bool:
        return self.may_overlap(first, second) and np.shares_memory(stand_in(first), stand_in(second))

    def is_same_view(self, first: DeviceArray, second: DeviceArray, /) -> bool:
        return first.address == second.address and first.spec == second.spec

    def byte_bounds(self, array: DeviceArray, /) -> tuple[int, int]:
        return array.byte_bounds()
