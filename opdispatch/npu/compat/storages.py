"""Bare storages on the device, which copying, loading and sharding use, and a Python back end cannot allocate."""

from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.compat.cuda import Device, Patch, redirected
from opdispatch.npu.device import shape_only


def _storage_to(original: Callable[..., Any]) -> Callable[..., Any]:
    def moved(storage: Any, *args: Any, **kwargs: Any) -> Any:
        if not (args or kwargs) and hasattr(storage, "is_hollow"):
            return shape_only.on_host([storage.nbytes()], torch.uint8).untyped_storage()
        device = redirected(kwargs.get("device", args[0] if args else storage.device))
        if not isinstance(device, Device) or device.type != "npu":
            return original(storage, *args, **kwargs)
        source = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        return source.to(device, copy=True).untyped_storage()

    return moved


def _on_host_storage(original: Callable[..., Any]) -> Callable[..., Any]:
    """For pickle's format, which reads and writes a storage through its bare address."""

    def run(storage: Any, *args: Any) -> Any:
        if storage.device.type != "npu":
            return original(storage, *args)
        return original(storage.cpu() if storage.memory.device.type == "meta" else storage.memory.storage, *args)

    return run


def _restore(storage: Any, location: str) -> Any:
    return storage.to(device=location) if location.startswith(("npu", "cuda")) else None


def _resizing(original: Callable[..., Any]) -> Callable[..., Any]:
    def resize_(storage: Any, nbytes: int) -> Any:
        if storage.device.type != "npu":
            return original(storage, nbytes)
        torch_internals.resize(storage, nbytes)
        return storage

    return resize_


def apply(patch: Patch) -> None:
    wrappers = {"to": _storage_to, "clone": _storage_to, "resize_": _resizing}
    for name, wrapper in (wrappers | dict.fromkeys(("_write_file", "_set_from_file"), _on_host_storage)).items():
        patch(torch.UntypedStorage, name, wrapper(getattr(torch.UntypedStorage, name)))
    patch(torch.UntypedStorage, "npu", lambda storage, device=None, non_blocking=False: storage.to(device="npu"))
    registered = torch.serialization._package_registry
    patch(torch.serialization, "_package_registry", [(0, lambda storage: None, _restore), *registered])
