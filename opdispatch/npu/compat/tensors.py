"""Making, moving, casting and printing tensors as torch_npu does. patches.py puts these in place."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, switches, torch_internals
from opdispatch.npu.compat import cuda
from opdispatch.npu.compat.cuda import redirected
from opdispatch.reports import sites

Function = Callable[..., Any]


def _narrowed(tensor: torch.Tensor, dtype: Any) -> Any:
    """The dtype of a cast that names no device. Any other argument of `to` is returned as it is."""
    if dtype is not torch.float64 or not tensor.is_npu or tensor.dtype == torch.float64:
        return dtype
    fix = 'use float32, compute this on the CPU, or keep float64 with .to("npu", torch.float64)'
    if sites.caller().f_globals.get("__name__") != "torch.amp.grad_scaler":  # its scale is exact in float32
        state.report("precision", "a cast to float64 on the device silently gives float32", fix, "aten::to.dtype")
    return torch.float32


def moving(original: Function) -> Function:
    def to(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        starts_with_device = bool(args) and args[0] is not None and not isinstance(args[0], torch.dtype)
        if starts_with_device:
            args = (redirected(args[0]), *args[1:])
        elif kwargs.get("device") is not None:
            kwargs["device"] = redirected(kwargs["device"])
        elif "dtype" in kwargs:
            kwargs["dtype"] = _narrowed(tensor, kwargs["dtype"])
        else:
            args = tuple(_narrowed(tensor, each) for each in args)
        return original(tensor, *args, **kwargs)

    return to


def casting_through_to(original: Function) -> Function:
    dtype = getattr(torch, original.__name__)

    def cast(tensor: torch.Tensor, **options: Any) -> torch.Tensor:
        return torch.Tensor.to(tensor, dtype, **options)

    return cast


def typing_through_to(original: Function) -> Function:
    def convert(tensor: torch.Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(dtype, torch.dtype):
            return torch.Tensor.to(tensor, dtype)
        named = cuda.device_tensor_type(dtype)
        if named is not None:
            return torch.Tensor.to(tensor, named.device, named.on_cpu.dtype)
        return original(tensor, dtype, *args, **kwargs)

    return convert


def to_npu(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> torch.Tensor:
    return torch.Tensor.to(tensor, "npu", non_blocking=non_blocking, **kwargs)


def making(original: Function) -> Function:
    @functools.wraps(original)
    def make(*args: Any, pin_memory: bool = False, **kwargs: Any) -> Any:
        if "device" in kwargs:
            kwargs["device"] = redirected(kwargs["device"])
        tensor = original(*args, **kwargs)
        return pinned(tensor) if pin_memory else tensor

    return make


def setting_default_device(original: Function) -> Function:
    return lambda device: original(redirected(device))


def pinned(tensor: torch.Tensor, device: Any = None) -> torch.Tensor:
    if not tensor.is_cpu:
        raise RuntimeError(f"cannot pin '{tensor.type()}': only dense CPU tensors can be pinned")
    return tensor if tensor.is_pinned() else torch_internals.mark_pinned(tensor.clone())


def printing_on_host(original: Function) -> Function:
    def as_text(tensor: torch.Tensor, indent: int) -> str:
        return original(tensor.cpu() if tensor.is_npu else tensor, indent)

    return as_text


def _report_indices() -> None:
    if switches.chosen_op("MaxPool2dWithMask", state.current_target()) == "MaxPool2dWithMask":
        indices = "an int8 mask of another shape"
        fix = "compute the indices on the CPU"
    else:
        indices = "int32"
        fix = "cast them with .long()"
    message = f"on the chip max_pool2d's indices are {indices}; this check gave PyTorch's int64 ones"
    state.report("porting", message, fix, "aten::max_pool2d_with_indices")


def reporting_indices(original: Function) -> Function:
    """For max_pool2d. Only a script that asks for the indices comes this way."""

    def pool(x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if x.is_npu and state.device.sessions:
            _report_indices()
        return original(x, *args, **kwargs)

    return pool


def mixing_in_lstm(original: Function) -> Function:
    """For a recurrent layer's check of its input. With float32 weights, an LSTM takes float16 too."""

    def check_input(layer: torch.nn.RNNBase, x: torch.Tensor, batch_sizes: torch.Tensor | None) -> None:
        if isinstance(layer, torch.nn.LSTM) and x.is_npu and x.dtype == torch.float16:
            weights = layer.weight_ih_l0
            if isinstance(weights, torch.Tensor) and weights.dtype == torch.float32:
                x = torch.empty(x.shape, dtype=torch.float32, device="meta")
        original(layer, x, batch_sizes)

    return check_input
