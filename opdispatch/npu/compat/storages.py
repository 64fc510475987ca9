"""Bare storages on the device, which copying, loading and sharding use, and a Python back end cannot allocate."""

from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.compat.cuda import redirected
from opdispatch.npu.device import shape_only
from opdispatch.npu.torch_internals import Device

Function = Callable[..., Any]


def copying(original: Function) -> Function:
    """For `to`, and for `clone`, which takes no arguments."""

    def copy(storage: Any, *args: Any, **kwargs: Any) -> Any:
        is_clone = not args and not kwargs
        if is_clone and hasattr(storage, "is_hollow"):
            return shape_only.on_host([storage.nbytes()], torch.uint8).untyped_storage()
        device = redirected(args[0] if args else kwargs.get("device", storage.device))
        if not isinstance(device, Device) or device.type != "npu":
            return original(storage, *args, **kwargs)
        source = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        return source.to(device, copy=True).untyped_storage()

    return copy


def to_npu(storage: Any, device: Any = None, non_blocking: bool = False) -> Any:
    return storage.to(device="npu")


def on_host(original: Function) -> Function:
    """A method that reads or writes through a storage's bare address, given the host memory behind the device's."""

    def run(storage: Any, *args: Any) -> Any:
        if storage.device.type != "npu":
            return original(storage, *args)
        has_no_data = storage.memory.is_meta
        return original(storage.cpu() if has_no_data else storage.memory.storage, *args)

    return run


def resizing(original: Function) -> Function:
    def resize_(storage: Any, nbytes: int) -> Any:
        if storage.device.type != "npu":
            return original(storage, nbytes)
        torch_internals.resize(storage, nbytes)
        return storage

    return resize_


def _restore(storage: Any, location: str) -> Any:
    return storage.to(device=location) if location.startswith(("npu", "cuda")) else None


def with_loader(loaders: list[Any]) -> list[Any]:
    return [torch_internals.storage_loader(_restore), *loaders]
