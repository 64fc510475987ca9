"""Opening safetensors files for the device. With `--compute none`, their large floating tensors are not read."""

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.npu.compat.cuda import redirected
from opdispatch.npu.device import shape_only
from opdispatch.npu.torch_internals import Attribute

_FLOATS = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}


class _UnreadSlice:
    """safetensors' lazy slice, for a tensor that is not read."""

    def __init__(self, real: Any, device: str) -> None:
        self.get_shape = real.get_shape
        self.get_dtype = real.get_dtype
        self._device = device

    def __getitem__(self, index: Any) -> torch.Tensor:
        whole = shape_only.on_host(self.get_shape(), _FLOATS[self.get_dtype()])
        return whole[index].to(self._device)


class _Checkpoint:
    """An open safetensors file whose large floating tensors are not read."""

    def __init__(self, real: Any, device: str) -> None:
        self._real = real
        self._device = device

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __enter__(self) -> "_Checkpoint":
        return self

    def __exit__(self, *error: Any) -> None:
        self._real.__exit__(*error)

    def get_slice(self, name: str) -> Any:
        real = self._real.get_slice(name)
        dtype = _FLOATS.get(real.get_dtype())
        if dtype is not None and shape_only.is_large_float(real.get_shape(), dtype):
            return _UnreadSlice(real, self._device)
        return real

    def get_tensor(self, name: str) -> torch.Tensor:
        part = self.get_slice(name)
        return part[...] if isinstance(part, _UnreadSlice) else self._real.get_tensor(name)

    def get_tensors(self) -> dict[str, torch.Tensor]:
        names = self._real.keys()
        return {name: self.get_tensor(name) for name in names}


def openers() -> list[Attribute]:
    """safetensors' `safe_open`, in every module that has imported it."""
    if importlib.util.find_spec("safetensors") is None:
        return []
    original = importlib.import_module("safetensors").safe_open
    return [
        Attribute(module, "safe_open")
        for module in list(sys.modules.values())
        if getattr(module, "__dict__", {}).get("safe_open") is original
    ]


def opening(original: Any) -> Callable[..., Any]:
    def safe_open(filename: Any, framework: str, device: Any = "cpu", **options: Any) -> Any:
        device = "npu:0" if isinstance(device, int) else str(redirected(device))
        opened = original(filename, framework, device, **options)
        if state.keeps_shapes_only() and framework in ("pt", "torch"):
            return _Checkpoint(opened, device)
        return opened

    return safe_open
