"""The bad calls that torch_npu rejects with PyTorch's own error, before aclnn can give its one."""

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.device import values
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.calls import mapped

_WIDEST_OF_EACH_KIND = (torch.int64, torch.float64, torch.complex128)


def as_on_chip(call: AtenCall, error: Exception) -> Exception:
    """An error of the CPU's kernel, with the type that it has on the chip."""
    if isinstance(error, IndexError) and call.route.no_index_error:
        return RuntimeError(str(error))
    return error


def error_of(call: AtenCall) -> Exception | None:
    """For a refused call, PyTorch's error if the chip gives that one. Nothing is written."""
    if call.is_hollow or not (call.route.pytorch_errors or call.aten.written):
        return None
    error = _error_on_copies(call)
    if error is None or torch_internals.lacks_kernel(error):
        return None
    if call.route.pytorch_errors or _cannot_cast_result(call):
        return as_on_chip(call, error)
    return None


def _cannot_cast_result(call: AtenCall) -> bool:
    """Whether a call that fails would pass if what it writes were of a higher kind of dtype."""
    written = call.written()
    higher = [dtype for dtype in _WIDEST_OF_EACH_KIND if not all(torch.can_cast(dtype, x.dtype) for x in written)]
    return any(_error_on_copies(call, dtype) is None for dtype in higher)


def _error_on_copies(call: AtenCall, written_dtype: torch.dtype | None = None) -> Exception | None:
    written = {id(x) for x in call.written()}

    def copied(x: torch.Tensor) -> torch.Tensor:
        return torch.ops.aten.to(x, written_dtype, copy=True) if written_dtype and id(x) in written else x.clone()

    args, kwargs = mapped(copied, (call.args, call.kwargs))
    try:
        values.by_torch(call, args, kwargs)
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        return error
    return None
