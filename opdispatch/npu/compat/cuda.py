"""Sending what a script asks of `cuda` to the simulated device, and reporting each line that asks."""

import contextlib
import functools
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.npu.compat import torch_npu_api
from opdispatch.npu.compat.import_hook import TRANSFER
from opdispatch.reports import sites

Patch = Callable[[Any, str, Any], None]

Device = torch._C.device


def report(what: str, instead: str) -> None:
    for session in state.sessions:
        session.has_said_cuda = True
    if TRANSFER not in sys.modules:
        state.report("porting", f"{what} needs CUDA; it went to the NPU for this check", f"use {instead}")


def redirected(device: Any) -> Any:
    """The simulated device for any CUDA or NPU device. Anything else is returned as it is."""
    name = device.type if isinstance(device, Device) else device.partition(":")[0] if isinstance(device, str) else None
    if name == "cuda":
        report('the device "cuda"', '"npu"')
    return Device("npu", 0) if name in ("cuda", "npu") else device


def _redirected_device(*args: Any, **kwargs: Any) -> Any:
    device = Device(*args, **kwargs)
    return redirected(device) if device.type == "cuda" else device


class _Torch(ModuleType):
    """Only a call of `torch.device` is redirected, since other uses rely on the very class."""

    @property
    def device(self) -> Any:
        frame = sys._getframe(1)
        whose = sites.owner_of(frame)
        constants = sites.constants_of_call(frame.f_code, frame.f_lasti) if whose < sites.TORCH else None
        # A library that spells cuda out means it. Otherwise it passes on what the script gave it.
        if constants is None or (whose == sites.LIBRARY and "cuda" in constants):
            return Device
        return _redirected_device


# The chip has no compute capability, and scripts that ask compare it with Ampere's.
_CAPABILITY = {"major": 8, "minor": 0}
_IN_CUDA = {
    name: value for name, value in vars(torch_npu_api).items() if name in torch.cuda.__all__ and callable(value)
}
_IN_CUDA |= {
    "get_device_capability": lambda device=None: tuple(_CAPABILITY.values()),
    "get_device_properties": lambda device=None: SimpleNamespace(
        **vars(torch_npu_api.get_device_properties()) | _CAPABILITY
    ),
}
_WITHOUT_EFFECT = ("nvtx", "profiler")
_GRAPHS = ("CUDAGraph", "graph", "make_graphed_callables")


def _report_not_redirected() -> None:
    state.report("porting", "this needs CUDA, and could not be sent to the NPU", "port it, and check again")


class _Cuda(ModuleType):
    """Libraries still see that there is no CUDA, as on the chip, and so take their own NPU paths."""

    def __getattribute__(self, name: str) -> Any:
        whose = sites.owner_of(sys._getframe(1))
        if whose == sites.USER and (name in _IN_CUDA or name in ("memory", "random")):
            report(f"torch.cuda.{name}", f"torch.npu.{name}")
            return getattr(torch_npu_api, name) if name not in _IN_CUDA else _IN_CUDA[name]
        if whose == sites.USER and name in _WITHOUT_EFFECT:
            state.report("porting", f"torch.cuda.{name} needs CUDA; it did nothing in this check", "remove it")
            return _Inert()
        if whose == sites.USER and name in _GRAPHS:
            _report_not_redirected()
        return super().__getattribute__(name)


class _Inert(contextlib.nullcontext[None], contextlib.ContextDecorator):
    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: self


def _is_redirecting() -> bool:
    return bool(state.sessions) and (state.sessions[0].has_said_cuda or TRANSFER in sys.modules)


def _is_cuda(tensor: torch.Tensor) -> bool:
    """True of what a script believes that it sent to CUDA. Code that is ported gets the chip's own answer."""
    if tensor.is_npu and _is_redirecting() and sites.is_users(sys._getframe(1)):
        report(".is_cuda", ".is_npu")
        return True
    return torch._C.TensorBase.is_cuda.__get__(tensor)


def _for_users(device: Any, what: str) -> Any:
    if str(device).startswith("cuda") and sites.is_users(sites.caller(beyond=sites.TORCH)):
        report(f"{what} on cuda", f'torch.amp.{what} with "npu"')
        return "npu"
    return device


def _initialiser(original: Callable[..., None], keyword: str, what: str) -> Callable[..., None]:
    @functools.wraps(original)
    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, _for_users(args[0] if args else kwargs.pop(keyword, "cuda"), what), *args[1:], **kwargs)

    return initialise


def _decorator(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def decorate(*args: Any, device_type: str, **kwargs: Any) -> Any:
        return original(*args, device_type=_for_users(device_type, original.__name__), **kwargs)

    return decorate


def _not_redirected(original: Callable[..., Any]) -> Callable[..., Any]:
    def fail(*args: Any, **kwargs: Any) -> Any:
        if sites.is_users(sites.caller(beyond=sites.TORCH)):
            _report_not_redirected()
        return original(*args, **kwargs)

    return fail


def _setting_default_type(original: Callable[[Any], None]) -> Callable[[Any], None]:
    def set_default_tensor_type(kind: Any) -> None:
        device, name = device_type(kind) or ("cpu", kind)
        original(name)
        torch.set_default_device(None if device == "cpu" else device)

    return set_default_tensor_type


def device_type(kind: Any) -> tuple[str, Any] | None:
    """The device and the CPU's tensor type, for `torch.cuda.FloatTensor` and its kin, or for their names."""
    if isinstance(kind, torch_npu_api.TensorType):
        return "npu", getattr(torch, kind.__name__)
    if isinstance(kind, str) and kind.startswith(("torch.cuda.", "torch.npu.")):
        return kind.split(".")[1], getattr(torch, kind.split(".")[2])
    return None


def apply(patch: Patch) -> None:
    def to_npu(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> torch.Tensor:
        report(".cuda()", ".npu()")
        return tensor.to("npu", non_blocking=non_blocking, **kwargs)

    patch(torch.cuda, "_lazy_init", _not_redirected(torch.cuda._lazy_init))
    patch(torch, "__class__", _Torch)
    patch(torch.cuda, "__class__", _Cuda)
    patch(torch.Tensor, "cuda", to_npu)
    patch(torch.Tensor, "is_cuda", property(_is_cuda))
    patch(torch, "set_default_tensor_type", _setting_default_type(torch.set_default_tensor_type))
    patch(torch.autocast, "__init__", _initialiser(torch.autocast.__init__, "device_type", "autocast"))
    patch(torch.GradScaler, "__init__", _initialiser(torch.GradScaler.__init__, "device", "GradScaler"))
    for name in ("custom_fwd", "custom_bwd"):
        patch(torch.amp, name, _decorator(getattr(torch.amp, name)))
