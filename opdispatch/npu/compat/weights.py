"""With `--compute none`, keep a large model's weights out of host memory on their way to the device.

A host tensor is hollow if it was never filled, so that the system has not committed its memory.
"""

from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import shape_only

Function = Callable[..., Any]

LARGE_ON_HOST = 1 << 16  # elements


def _is_hollow(tensor: Any) -> bool:
    is_dense = isinstance(tensor, torch.Tensor) and tensor.is_cpu and tensor.layout == torch.strided
    return is_dense and hasattr(tensor.untyped_storage(), "is_hollow")


def _needs_no_copy(tensor: torch.Tensor) -> bool:
    return _is_hollow(tensor) and not (tensor.requires_grad and torch.is_grad_enabled())


def casting(original: Function) -> Function:
    def to(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        if state.keeps_shapes_only() and _needs_no_copy(tensor):
            device, dtype = torch_internals.device_and_dtype_of_to(*args, **kwargs)
            stays_on_host = device is None or device.type == "cpu"
            if stays_on_host and dtype not in (None, tensor.dtype):
                return shape_only.on_host(tensor.shape, dtype)
        return original(tensor, *args, **kwargs)

    return to


def cloning(original: Function) -> Function:
    def clone(tensor: torch.Tensor, **options: Any) -> torch.Tensor:
        if _needs_no_copy(tensor):
            return shape_only.on_host(tensor.shape, tensor.dtype)
        return original(tensor, **options)

    return clone


def _is_large_weight(tensor: torch.Tensor, operands: tuple[Any, ...]) -> bool:
    if not (tensor.is_cpu and tensor.numel() > LARGE_ON_HOST and tensor.is_floating_point()):
        return False
    return isinstance(tensor, torch.nn.Parameter) or any(_is_hollow(each) for each in (tensor, *operands))


def initialising(original: Function) -> Function:
    def initialise(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        if state.keeps_shapes_only() and _is_large_weight(tensor, args):
            torch_internals.mark(tensor.untyped_storage(), "is_hollow")
            return tensor
        return original(tensor, *args, **kwargs)

    return initialise


def marking_placeholders(original: Function) -> Function:
    def item(tensor: torch.Tensor) -> Any:
        value = original(tensor)
        is_unknown = any(memory.is_placeholder for memory in torch_internals.memories_under(tensor))
        return shape_only.Placeholder(value) if is_unknown and isinstance(value, float) else value

    return item
