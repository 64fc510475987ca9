"""Storage formats. A tensor's format is only a label here: its values lie as in an ordinary one."""

import enum
import functools
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import kernel

CASTS = ("npu_format_cast", "npu_format_cast_")


class Format(enum.IntEnum):
    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NC1HWC0_C04 = 12
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NC = 35
    NCL = 47

    def __str__(self) -> str:
        return self.name


# Each private format, and the ordinary one that stands in where it is not allowed.
_ORDINARY_OF = {
    Format.NC1HWC0: Format.NCHW,
    Format.NC1HWC0_C04: Format.NCHW,
    Format.FRACTAL_Z: Format.NCHW,
    Format.FRACTAL_NZ: Format.ND,
    Format.NDC1HWC0: Format.NCDHW,
    Format.FRACTAL_Z_3D: Format.NCDHW,
}
_DEFAULT_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}
_SCHEMAS = {
    "npu_format_cast": "(Tensor self, int acl_format, *, int? customize_dtype=None, int? input_dtype=None) -> Tensor",
    "npu_format_cast.Tensor": "(Tensor self, Tensor dst, *, int? customize_dtype=None) -> Tensor",
    "npu_format_cast_": "(Tensor(a!) self, Tensor src, *, int? customize_dtype=None) -> Tensor(a!)",
    "npu_format_cast_.acl_format": "(Tensor(a!) self, int acl_format, *, int? customize_dtype=None) -> Tensor(a!)",
    "get_npu_format": "(Tensor self) -> int",
}

_formats: weakref.WeakKeyDictionary[torch_internals.Memory, Format] = weakref.WeakKeyDictionary()


def _refusal(message: str, fix: str) -> RuntimeError:
    state.report("refused", message, fix)
    return RuntimeError(message)


def _memory_of(x: torch.Tensor) -> torch_internals.Memory:
    if not x.is_npu:
        raise _refusal("only a tensor on the device has a storage format", 'move it with .to("npu") first')
    return torch_internals.memory_of(x)


def get_npu_format(x: torch.Tensor) -> Format:
    return _formats.get(_memory_of(x), _DEFAULT_BY_RANK.get(x.dim(), Format.ND))


def _granted(number: int) -> Format:
    """The format that a cast gives. A chip with no aclop path has no switch for private ones."""
    if number not in list(Format):
        raise _refusal(f"{number} is no storage format", "use a member of torch_npu.Format")
    asked, target = Format(number), state.current_target()
    if asked in _ORDINARY_OF and target.arch.traits.aclop and not state.allows_private_formats(target):
        warnings.warn(f"allow_internal_format is off, so the tensor does not get the format {asked}", stacklevel=2)
        return _ORDINARY_OF[asked]
    return asked


def _set_format(x: torch.Tensor, acl_format: int, **options: Any) -> torch.Tensor:
    memory = _memory_of(x)
    _formats[memory] = granted = _granted(acl_format)
    if granted in _ORDINARY_OF:
        state.device.in_private_format.add(memory)
        state.device.has_had_private_format = True
    else:
        state.device.in_private_format.discard(memory)
    if session := state.current_session():
        text = "a format is only a label here: its cast launches nothing, adds no padding, and no result inherits it"
        session.add_caveat(text, "refusal")
    return x


class _Copy(torch.autograd.Function):
    """The same values in new memory, with no launch."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor) -> torch.Tensor:
        is_placeholder = _memory_of(x).is_placeholder
        with torch_internals.no_torch_function():
            host = torch_internals.on_host(x).clone(memory_format=torch.contiguous_format)
            return kernel.new_tensor(host, is_placeholder)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return gradient


def _cast(x: torch.Tensor, acl_format: int, **options: Any) -> torch.Tensor:
    return _set_format(_Copy.apply(x), acl_format)


def register() -> None:
    kernels: dict[str, Callable[..., Any]] = {
        "npu_format_cast": _cast,
        "npu_format_cast.Tensor": lambda x, dst, **options: _cast(x, get_npu_format(dst)),
        "npu_format_cast_": lambda x, src, **options: x.copy_(src),
        "npu_format_cast_.acl_format": _set_format,
        "get_npu_format": lambda x: int(get_npu_format(x)),
    }
    for name, schema in _SCHEMAS.items():
        torch.library.define(f"npu::{name}", schema)
        torch.library.impl(f"npu::{name}", "CompositeImplicitAutograd", kernels[name])


def members() -> dict[str, Any]:
    """Those of the `torch_npu` package."""
    casts = {name: getattr(torch.ops.npu, name) for name in CASTS}
    return {"Format": Format, "get_npu_format": get_npu_format, **casts}


def casting_weights(original: Callable[..., Any]) -> Callable[..., Any]:
    """For the method that moves a module. Calls on these weights are judged as on ordinary ones, under a caveat."""

    @functools.wraps(original)
    def move(module: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        result = original(module, *args, **kwargs)
        is_ungrouped = isinstance(module, torch.nn.Conv2d) and module.groups == 1
        if is_ungrouped and state.allows_private_formats(state.current_target()):
            with torch_internals.no_torch_function():
                weights = [x for x in torch_internals.own_parameters(module) if x is not None and x.dim() == 4]
                for weight in weights:
                    _formats.update(dict.fromkeys(torch_internals.memories_under(weight), Format.FRACTAL_Z))
        return result

    return move
