"""`Tensor.to` in the releases that register its overloads. The copy itself is made by transfers.py."""

from typing import Any

import torch
from torch import Tensor

from opdispatch.npu import state
from opdispatch.npu.mapping.upgrades import fix_for_own_kernel
from opdispatch.npu.torch_internals import aten


def to_dtype(
    x: Tensor, dtype: torch.dtype, non_blocking: bool = False, copy: bool = False, memory_format: Any = None
) -> Tensor:
    """It reads neither `copy` nor `memory_format`."""
    if dtype != x.dtype:
        return aten.to.dtype.decompose(x, dtype, non_blocking)
    if copy:
        message = "with the tensor's own dtype, .to(dtype, copy=True) gives the tensor itself and no copy"
        fix = fix_for_own_kernel("use .clone()", "to.dtype", state.current_target())
        state.report("porting", message, fix, "aten::to.dtype")
    return x


def to_device(
    x: Tensor,
    device: Any,
    dtype: torch.dtype,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> Tensor:
    """Its default is contiguous_format, where PyTorch's is preserve_format."""
    return aten.to.device.decompose(x, device, dtype, non_blocking, copy, memory_format or torch.contiguous_format)


def to_other(x: Tensor, other: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return to_device(x, other.device, other.dtype, *args, **kwargs)
