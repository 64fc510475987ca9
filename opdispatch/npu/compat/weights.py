"""With `--compute none`, keep a large model's weights out of host memory on their way to the device."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat.cuda import Patch, redirected
from opdispatch.npu.device import shape_only

LARGE_ON_HOST = 1 << 16  # elements
_INITIALISERS = ("normal_", "uniform_", "zero_", "fill_", "erfinv_", "mul_", "add_", "clamp_", "copy_")
_SAFETENSORS_FLOATS = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}


def _is_hollow(tensor: Any) -> bool:
    is_dense = isinstance(tensor, torch.Tensor) and tensor.is_cpu and tensor.layout == torch.strided
    return is_dense and hasattr(tensor.untyped_storage(), "is_hollow")


def _needs_no_copy(tensor: torch.Tensor) -> bool:
    return _is_hollow(tensor) and not (tensor.requires_grad and torch.is_grad_enabled())


def converted(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    """`Tensor.to` for a host tensor, which does not fill a copy of one that was never filled."""
    if _needs_no_copy(tensor):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **{k: v for k, v in kwargs.items() if k != "copy"})
        if (device is None or device.type == "cpu") and dtype not in (None, tensor.dtype):
            return shape_only.on_host(tensor.shape, dtype)
    return torch._C.TensorBase.to(tensor, *args, **kwargs)


def _clone(tensor: torch.Tensor, **options: Any) -> torch.Tensor:
    if _needs_no_copy(tensor):
        return shape_only.on_host(tensor.shape, tensor.dtype)
    return torch._C.TensorBase.clone(tensor, **options)


def _initialiser(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def initialise(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        is_large = tensor.is_cpu and tensor.numel() > LARGE_ON_HOST and tensor.is_floating_point()
        is_weight = is_large and (isinstance(tensor, torch.nn.Parameter) or any(map(_is_hollow, (tensor, *args))))
        if is_weight and state.keeps_shapes_only():
            tensor.untyped_storage().is_hollow = True
            return tensor
        return original(tensor, *args, **kwargs)

    return initialise


class _Slice:
    """safetensors' lazy slice, for a tensor that is not read."""

    def __init__(self, real: Any, device: Any) -> None:
        self.get_shape, self.get_dtype, self._device = real.get_shape, real.get_dtype, device

    def __getitem__(self, index: Any) -> torch.Tensor:
        return shape_only.on_host(self.get_shape(), _SAFETENSORS_FLOATS[self.get_dtype()])[index].to(self._device)


class _Checkpoint:
    """An open safetensors file whose large floating tensors are not read."""

    def __init__(self, real: Any, device: Any) -> None:
        self._real, self._device = real, device

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def __enter__(self) -> "_Checkpoint":
        return self

    def __exit__(self, *error: Any) -> None:
        self._real.__exit__(*error)

    def get_slice(self, name: str) -> Any:
        real = self._real.get_slice(name)
        dtype = _SAFETENSORS_FLOATS.get(real.get_dtype())
        return _Slice(real, self._device) if dtype and shape_only.is_large_float(real.get_shape(), dtype) else real

    def get_tensor(self, name: str) -> torch.Tensor:
        part = self.get_slice(name)
        return part[...] if isinstance(part, _Slice) else self._real.get_tensor(name)

    def get_tensors(self) -> dict[str, torch.Tensor]:
        return {name: self.get_tensor(name) for name in self._real.keys()}  # noqa: SIM118 (it is no dict)


def _opener(original: Any) -> Callable[..., Any]:
    def safe_open(filename: Any, framework: str, device: Any = "cpu", **options: Any) -> Any:
        device = "npu:0" if isinstance(device, int) else str(redirected(device))
        opened = original(filename, framework, device, **options)
        return _Checkpoint(opened, device) if state.keeps_shapes_only() and framework in ("pt", "torch") else opened

    return safe_open


def _item(tensor: torch.Tensor) -> Any:
    value = torch._C.TensorBase.item(tensor)
    is_unknown = tensor.is_npu and isinstance(value, float) and torch_internals.memory_of(tensor).is_placeholder
    return shape_only.Placeholder(value) if is_unknown else value


def apply(patch: Patch) -> None:
    patch(torch.Tensor, "item", _item)
    patch(torch.Tensor, "clone", _clone)
    for name in _INITIALISERS:
        patch(torch.Tensor, name, _initialiser(getattr(torch.Tensor, name)))
    if importlib.util.find_spec("safetensors"):
        original = importlib.import_module("safetensors").safe_open
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get("safe_open") is original:
                patch(module, "safe_open", _opener(original))
