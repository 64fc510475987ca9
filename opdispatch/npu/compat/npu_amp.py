"""The mixed precision of `torch.npu`: autocast, its switches, and the tests for overflow."""

import functools
import math
import warnings
from types import SimpleNamespace

import torch

from opdispatch.npu import state
from opdispatch.npu.compat import grad_scaler

__all__ = [
    "amp",
    "clear_npu_overflow_flag",
    "get_amp_supported_dtype",
    "get_autocast_dtype",
    "get_npu_overflow_flag",
    "is_autocast_enabled",
    "is_bf16_supported",
    "is_support_inf_nan",
    "npu_check_overflow",
    "set_autocast_dtype",
    "set_autocast_enabled",
]

is_autocast_enabled = functools.partial(torch.is_autocast_enabled, "npu")
set_autocast_enabled = functools.partial(torch.set_autocast_enabled, "npu")
get_autocast_dtype = functools.partial(torch.get_autocast_dtype, "npu")
set_autocast_dtype = functools.partial(torch.set_autocast_dtype, "npu")


def is_bf16_supported(including_emulation: bool = False) -> bool:
    return state.current_target().aten.behaviour.reports_bfloat16


def is_support_inf_nan() -> bool:
    return state.current_target().aten.behaviour.has_inf_nan


def get_amp_supported_dtype() -> list[torch.dtype]:
    if is_bf16_supported():
        return [torch.float16, torch.bfloat16, torch.float32]
    return [torch.float16, torch.float32]


def get_npu_overflow_flag() -> bool:
    if is_support_inf_nan():
        message = "get_npu_overflow_flag raises on a chip whose overflows give inf or nan"
        state.report("refused", message, "use torch.npu.utils.npu_check_overflow")
        raise RuntimeError(message)
    state.report("not_modelled", "the chip's overflow flag is not modelled, and read as clear")
    return False


def clear_npu_overflow_flag() -> None:
    if is_support_inf_nan():
        warnings.warn("this chip's overflows give inf or nan, so it has no flag to clear", stacklevel=2)


def npu_check_overflow(grad: torch.Tensor | float) -> bool:
    """Overflows give inf or nan here on every chip, so that also stands for the flag of the older ones."""
    if isinstance(grad, torch.Tensor):
        return not math.isfinite(grad.float().sum().item())
    return not math.isfinite(grad)


class _Autocast(torch.amp.autocast):
    def __init__(self, enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True) -> None:
        super().__init__("npu", dtype, enabled, cache_enabled)


amp = SimpleNamespace(
    autocast=_Autocast,
    GradScaler=grad_scaler.GradScaler,
    custom_fwd=functools.partial(torch.amp.custom_fwd, device_type="npu"),
    custom_bwd=functools.partial(torch.amp.custom_bwd, device_type="npu"),
)
