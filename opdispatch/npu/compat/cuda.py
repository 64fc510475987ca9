"""Sending what a script asks of `cuda` to the simulated device, and reporting each line that asks."""

import contextlib
import functools
import sys
from collections.abc import Callable
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import torch

from opdispatch.npu import state
from opdispatch.npu.compat import torch_npu_api, transfer
from opdispatch.npu.torch_internals import Device
from opdispatch.registry.porting import porting
from opdispatch.reports import sites, syntax
from opdispatch.reports.session import Note
from opdispatch.scanning import cuda_tests

Function = Callable[..., Any]


def report(what: str, instead: str) -> None:
    for session in state.device.sessions:
        session.has_said_cuda = True
    if not transfer.is_imported():
        fix = porting().by_hand.get(what, f"use {instead}")
        state.report("porting", f"{what} needs CUDA; it went to the NPU for this check", fix)


def _report_not_redirected() -> None:
    state.report("porting", "this needs CUDA, and could not be sent to the NPU", "port it, and check again")


def _type_of(device: Any) -> str | None:
    if isinstance(device, Device):
        return device.type
    if isinstance(device, str):
        return device.partition(":")[0]
    return None


def redirected(device: Any) -> Any:
    """The simulated device for any CUDA or NPU device. Anything else is returned as it is."""
    device_type = _type_of(device)
    if device_type == "cuda":
        report('the device "cuda"', '"npu"')
    return Device("npu", 0) if device_type in ("cuda", "npu") else device


def _redirected_device(*args: Any, **kwargs: Any) -> Any:
    device = Device(*args, **kwargs)
    return redirected(device) if device.type == "cuda" else device


def _makes_scripts_device(frame: FrameType) -> bool:
    """Whether the frame that looks `torch.device` up is about to call it, with a name that the script chose."""
    owner = sites.owner_of(frame)
    if owner not in (sites.USER, sites.LIBRARY) or transfer.is_imported():
        return False
    call = syntax.call_of(frame, "torch", "device")
    if call is None:
        return False
    # A library that spells cuda out means it. Otherwise it passes on what the script gave it.
    return owner == sites.USER or not syntax.spells_out(call, "cuda")


class TorchModule(ModuleType):
    """Only a call of `torch.device` is redirected, since other uses rely on the very class."""

    @property
    def device(self) -> Any:
        return _redirected_device if _makes_scripts_device(sys._getframe(1)) else Device


# The chip has no compute capability, and scripts that ask compare it with Ampere's.
_AMPERE_MAJOR, _AMPERE_MINOR = 8, 0


def _device_capability(device: Any = None) -> tuple[int, int]:
    return _AMPERE_MAJOR, _AMPERE_MINOR


def _device_properties(device: Any = None) -> SimpleNamespace:
    properties = torch_npu_api.get_device_properties()
    properties.major, properties.minor = _device_capability()
    return properties


_REDIRECTED: dict[str, Any] = {
    **{name: value for name, value in vars(torch_npu_api).items() if name in torch.cuda.__all__ and callable(value)},
    "get_device_capability": _device_capability,
    "get_device_properties": _device_properties,
    "memory": torch_npu_api.memory,
    "random": torch_npu_api.random,
}
_WITHOUT_CUDA: dict[str, Function] = {"is_available": lambda: False, "device_count": lambda: 0}
_WITHOUT_EFFECT = ("nvtx", "profiler")
_GRAPHS = ("CUDAGraph", "graph", "make_graphed_callables")


class _Inert(contextlib.nullcontext[None], contextlib.ContextDecorator):
    """A module whose functions do nothing, whether they are called, entered or used as decorators."""

    def __getattr__(self, name: str) -> Function:
        return lambda *args, **kwargs: self


class CudaModule(ModuleType):
    """Libraries still see that there is no CUDA, as on the chip, unless transfer_to_npu was imported."""

    def __getattribute__(self, name: str) -> Any:
        frame = sys._getframe(1)
        if transfer.reaches(frame) and (counterpart := transfer.counterpart(name)):
            return counterpart
        if not sites.is_users(frame):
            return super().__getattribute__(name)
        if name in _WITHOUT_CUDA and cuda_tests.is_portable_test(frame.f_code, frame.f_lineno):
            return _WITHOUT_CUDA[name]  # as on the chip, even where this machine has a GPU
        if name in _REDIRECTED and name not in _GRAPHS:
            report(f"torch.cuda.{name}", f"torch.npu.{name}")
            return _REDIRECTED[name]
        if name in _WITHOUT_EFFECT:
            state.report("porting", f"torch.cuda.{name} needs CUDA; it did nothing in this check", "remove it")
            return _Inert()
        if name in _GRAPHS:
            _report_not_redirected()
        return super().__getattribute__(name)


def _is_called_by_user() -> bool:
    caller = sites.caller(beyond=sites.TORCH)
    return sites.is_users(caller) or transfer.reaches(caller)


def reporting_real_use(original: Function) -> Function:
    def initialise_cuda(*args: Any, **kwargs: Any) -> Any:
        if _is_called_by_user():
            _report_not_redirected()
        return original(*args, **kwargs)

    return initialise_cuda


def to_cuda(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> torch.Tensor:
    report(".cuda()", ".npu()")
    return tensor.to("npu", non_blocking=non_blocking, **kwargs)


def _is_redirecting() -> bool:
    return bool(state.device.sessions) and state.device.sessions[0].has_said_cuda


def _report_other_way() -> None:
    if session := state.current_session():
        message = ".is_cuda is false on the NPU, so this test goes the other way than with CUDA"
        session.add(Note("porting", message, "test .is_npu too", code="cuda_test"), site=state.site())


def believing_script(original: Any) -> property:
    def is_cuda(tensor: torch.Tensor) -> bool:
        """True of what a script believes that it sent to CUDA. Code that is ported gets the chip's own answer."""
        frame = sys._getframe(1)
        if not (tensor.is_npu and sites.is_users(frame)):
            return original.__get__(tensor)
        if transfer.is_imported():
            return True
        if cuda_tests.is_portable_test(frame.f_code, frame.f_lineno):
            return False
        if _is_redirecting():
            report(".is_cuda", ".is_npu")
            return True
        if not syntax.is_assertion(frame.f_code, frame.f_lineno):  # one that fails is not silent
            _report_other_way()
        return False

    return property(is_cuda)


def _amp_device(device: Any, what: str) -> Any:
    """The device for something in torch.amp. Only the script's own cuda is redirected."""
    if str(device).startswith("cuda") and _is_called_by_user():
        report(f"{what} on cuda", f'torch.amp.{what} with "npu"')
        return "npu"
    return device


def starting_autocast(original: Function) -> Function:
    @functools.wraps(original)
    def initialise(self: Any, device_type: Any = "cuda", *args: Any, **kwargs: Any) -> None:
        original(self, _amp_device(device_type, "autocast"), *args, **kwargs)

    return initialise


def starting_scaler(original: Function) -> Function:
    @functools.wraps(original)
    def initialise(self: Any, device: Any = "cuda", *args: Any, **kwargs: Any) -> None:
        original(self, _amp_device(device, "GradScaler"), *args, **kwargs)

    return initialise


def decorating_for_amp(original: Function) -> Function:
    @functools.wraps(original)
    def decorate(*args: Any, device_type: str, **kwargs: Any) -> Any:
        return original(*args, device_type=_amp_device(device_type, original.__name__), **kwargs)

    return decorate


class DeviceTensorType(NamedTuple):
    device: str
    on_cpu: Any  # such as torch.FloatTensor


def device_tensor_type(kind: Any) -> DeviceTensorType | None:
    """What `torch.cuda.FloatTensor` or one of its kin stands for, given itself or its name."""
    if isinstance(kind, torch_npu_api.TensorType):
        return DeviceTensorType("npu", getattr(torch, kind.__name__))
    if isinstance(kind, str) and kind.startswith(("torch.cuda.", "torch.npu.")):
        device, _, name = kind.removeprefix("torch.").partition(".")
        return DeviceTensorType(device, getattr(torch, name))
    return None


def setting_default_type(original: Function) -> Function:
    def set_default_tensor_type(kind: Any) -> None:
        named = device_tensor_type(kind)
        if named is None:
            original(kind)
            torch.set_default_device(None)
        else:
            original(named.on_cpu)
            torch.set_default_device(named.device)

    return set_default_tensor_type
