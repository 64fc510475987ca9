"""Sending what a script asks of `cuda` to the simulated device, and reporting each line that asks."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from opdispatch.checking import sites
from opdispatch.npu import module, state
from opdispatch.npu.stand_in import TRANSFER

Patch = Callable[[Any, str, Any], None]

Device = torch._C.device


def report(what: str, instead: str) -> None:
    if TRANSFER not in sys.modules:
        state.report("porting", f"{what} needs CUDA; it went to the NPU for this check", f"use {instead}")


def redirected(device: Any) -> Any:
    """The simulated device for any CUDA or NPU device. Anything else is returned as it is."""
    name = device.type if isinstance(device, Device) else device.partition(":")[0] if isinstance(device, str) else None
    if name == "cuda":
        report('the device "cuda"', '"npu"')
    return Device("npu", 0) if name in ("cuda", "npu") else device


class _UsersDeviceType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Device)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        device = Device(*args, **kwargs)
        return redirected(device) if device.type == "cuda" else device


_UsersDevice = _UsersDeviceType("device", (), {"__module__": "torch"})


class _Torch(ModuleType):
    """Only user code that mentions cuda gets another `torch.device`, since libraries rely on the very class."""

    @property
    def device(self) -> Any:
        frame = sys._getframe(1)
        return _UsersDevice if _mentions_cuda(frame.f_code) and sites.is_users(frame) else Device


@functools.lru_cache(4096)
def _mentions_cuda(code: Any) -> bool:
    return any(isinstance(constant, str) and constant.startswith("cuda") for constant in code.co_consts)


def _typed_constructor(name: str) -> Callable[..., torch.Tensor]:
    def construct(*args: Any) -> torch.Tensor:
        return getattr(torch, name)(*args).to("npu")

    vars(construct)["type_name"] = f"torch.npu.{name}"  # for Tensor.type
    return construct


_IN_CUDA = {name: value for name, value in vars(module).items() if name in torch.cuda.__all__ and callable(value)}
_IN_CUDA |= {name: _typed_constructor(name) for name in torch.cuda.__all__ if name.endswith("Tensor")}
# The chip has no compute capability, and scripts that ask compare it with Ampere's.
_IN_CUDA["get_device_capability"] = lambda device=None: (8, 0)


class _Cuda(ModuleType):
    """Libraries still see the truth, as on the chip, and so take their own NPU paths."""

    def __getattribute__(self, name: str) -> Any:
        if name in _IN_CUDA and sites.is_users(sys._getframe(1)):
            report(f"torch.cuda.{name}", f"torch.npu.{name}")
            return _IN_CUDA[name]
        return super().__getattribute__(name)


def _taking_device_type(original: Callable[..., None], keyword: str, what: str) -> Callable[..., None]:
    @functools.wraps(original)
    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        device = args[0] if args else kwargs.pop(keyword, "cuda")
        if str(device).startswith("cuda") and sites.is_users(sites.caller(beyond=sites.TORCH)):
            report(f"{what} on cuda", f'torch.amp.{what}("npu")')
            device = "npu"
        original(self, device, *args[1:], **kwargs)

    return initialise


def apply(patch: Patch) -> None:
    def to_npu(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> torch.Tensor:
        report(".cuda()", ".npu()")
        return tensor.to("npu", non_blocking=non_blocking, **kwargs)

    patch(torch, "__class__", _Torch)
    patch(torch.cuda, "__class__", _Cuda)
    patch(torch.Tensor, "cuda", to_npu)
    patch(torch.autocast, "__init__", _taking_device_type(torch.autocast.__init__, "device_type", "autocast"))
    patch(torch.GradScaler, "__init__", _taking_device_type(torch.GradScaler.__init__, "device", "GradScaler"))
