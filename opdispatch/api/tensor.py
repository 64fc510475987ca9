"""Tensors whose views share a storage that can be pointed elsewhere, and the links that gradients follow."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opdispatch.api.wrong_types import is_masked, not_an_array
from opdispatch.core import arrays
from opdispatch.core.dtypes import FLOATING, kind
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.core.layouts import check_view
from opdispatch.core.specs import TensorSpec, whole_numbers
from opdispatch.core.user_input import described
from opdispatch.registry.facts import Op
from opdispatch.runtime.backends import devices
from opdispatch.runtime.backends.device_arrays import HOST, DeviceArray

REPOINTABLE = ("float16", "bfloat16", "float32")


@dataclass
class _Storage:
    memory: np.ndarray | DeviceArray  # bytes, which keep their owner alive
    version: int = 0  # counts writes, so that a gradient is never taken from changed data


@dataclass(frozen=True, eq=False)
class Link:
    """How a tensor was made: the op, its tensor arguments in order, and the others by name."""

    op: str
    inputs: tuple[Any, ...]
    params: dict[str, Any]
    _arch: str | None = field(default=None, repr=False)
    _versions: tuple[int | None, ...] = field(default=(), repr=False)


def version_of(value: Any) -> int | None:
    return value._storage.version if isinstance(value, Tensor) else None


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | Tensor) or devices.is_on_device(value)


def data_of(value: Any) -> Any:
    """The memory of whatever `is_array`, as a NumPy array or a DeviceArray."""
    if isinstance(value, Tensor):
        return value._data()
    return np.asarray(value) if isinstance(value, np.ndarray) else devices.adopted(value)


class Tensor:
    """An array's memory as a storage, and a view of it. Nothing is copied."""

    def __init__(self, array: Any, requires_grad: bool = False) -> None:
        if not is_array(array) or is_masked(array):
            raise not_an_array("a Tensor's data", array, "a NumPy array")
        array = data_of(array)
        memory: np.ndarray | DeviceArray
        if isinstance(array, DeviceArray):
            self._spec, (memory, start) = array.spec, array.span()
        elif arrays.has_whole_strides(array):
            self._spec, (memory, start) = arrays.spec_of(array), arrays.span(array)
        else:
            raise DispatchError("a Tensor needs strides that are whole elements; copy the array first")
        self._dtype = array.dtype
        if requires_grad and kind(self._spec.dtype) < FLOATING:
            raise DispatchError(f"only floating and complex tensors can require grad, not {self._spec.dtype}")
        self._storage, self._offset = _Storage(memory), start // self._dtype.itemsize
        self.requires_grad = requires_grad
        self.link: Link | None = None
        self.grad: Tensor | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, as are `storage_offset` and `storage_size`."""
        return self._spec.strides

    @property
    def storage_offset(self) -> int:
        return self._offset

    @property
    def storage_size(self) -> int:
        return self._storage.memory.size // self._dtype.itemsize

    @property
    def device(self) -> str:
        """Where the storage lies: "cpu", or a GPU such as "cuda:0"."""
        memory = self._storage.memory
        return memory.device if isinstance(memory, DeviceArray) else HOST

    def _data(self) -> Any:
        memory, start = self._storage.memory, self._offset * self._dtype.itemsize
        if isinstance(memory, DeviceArray):
            return memory.view(self._spec, start)
        return arrays.view(memory, start, self.shape, self.strides, self._dtype)

    def to(self, device: Any) -> "Tensor":
        """This tensor if it is on that device, or else a copy there, through which gradients flow back."""
        backend, data = devices.named(device), self._data()
        if devices.backend_of(data) is backend:
            return self
        try:
            moved = Tensor(devices.moved(data, backend), self.requires_grad)
        except MemoryError:
            raise DispatchError(f"to: {device} lacks the memory for {self._spec}") from None
        moved.link = Link("To", (self,), {"device": moved.device}) if self.requires_grad else None
        return moved

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        data = self._data()
        return np.asarray(data, dtype) if copy is None else np.array(data, dtype, copy=copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._data().__cuda_array_interface__

    def __dlpack__(self, **options: Any) -> Any:
        return self._data().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._data().__dlpack_device__()

    def __repr__(self) -> str:
        suffix = ", requires_grad=True" if self.requires_grad else ""
        return f"Tensor({self._data()!r}{suffix})"

    def as_strided(self, size: Sequence[int], stride: Sequence[int], storage_offset: int = 0) -> "Tensor":
        """A view of the same storage."""
        view = copy.copy(self)
        view._spec = TensorSpec(size, self._spec.dtype, stride)
        (view._offset,) = whole_numbers([storage_offset], "offset")
        check_view(view.shape, view.strides, view._offset, self.storage_size)
        params = {"size": view.shape, "stride": view.strides, "storage_offset": view._offset}
        view.link = Link("AsStrided", (self,), params) if self.requires_grad else None
        view.grad = None
        return view

    def backward(self, grad: Any = None) -> None:
        """Add to the `grad` of each tensor that this one was computed from. One element needs no `grad`."""
        from opdispatch.api.autograd import backward

        backward(self, grad)


def change_data_ptr(dst: Tensor, src: Tensor, offset: int) -> None:
    """Make dst's storage start `offset` elements into src's. Its views move with it, and keep src's memory alive."""
    for given in (dst, src):
        if not isinstance(given, Tensor):
            advice = "wrap a NumPy array in opdispatch.Tensor"
            raise DispatchError(f"change_data_ptr: dst and src must be Tensors, not {described(given)}; {advice}")
    (offset,) = whole_numbers([offset], "change_data_ptr: offset")
    if offset < 0:
        raise refusal(f"change_data_ptr: offset is {offset}, but may not be negative")
    if dst.dtype != src.dtype or dst.dtype.name not in REPOINTABLE:
        wanted = f"both must be one of {', '.join(REPOINTABLE)}, and the same"
        raise refusal(f"change_data_ptr: dst is {dst.dtype} and src is {src.dtype}, but {wanted}")
    if dst.device != src.device:
        raise DispatchError(
            f"change_data_ptr: dst is on {dst.device} and src is on {src.device}, but both must be on one"
        )
    end = offset + dst.storage_size
    if end > src.storage_size:
        raise refusal(f"change_data_ptr: elements [{offset}, {end}) overrun src's storage of {src.storage_size}")
    dst._storage.memory = src._storage.memory[offset * dst.dtype.itemsize : end * dst.dtype.itemsize]
    dst._storage.version += 1


def wrap_results(op: Op, arch: str, arguments: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    """A call's results as Tensors, linked to its inputs if one of those requires grad."""
    inputs: list[Any] = []
    params = {}
    for name, value in zip(op.signature.names, arguments, strict=True):
        members = value if isinstance(value, list | tuple) and value else [value]
        if all(map(is_array, members)):
            inputs += members
        else:
            params[name] = value
    is_linked = any(isinstance(x, Tensor) and x.requires_grad for x in inputs)
    link = Link(op.name, tuple(inputs), params, arch, tuple(map(version_of, inputs))) if is_linked else None
    tensors = [result if isinstance(result, Tensor | None) else Tensor(result) for result in results]
    for tensor in filter(None, tensors):
        tensor._storage.version += 1
        if tensor.link or link:
            tensor.link = link if kind(tensor.dtype.name) >= FLOATING else None
            tensor.requires_grad = tensor.link is not None
    return tensors
