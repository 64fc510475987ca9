"""Ops that torch_npu builds, or differentiates, from other ops than PyTorch would."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device.host_kernels import RENORM_EPSILON
from opdispatch.npu.mapping.calls import dtype_name

aten = torch.ops.aten


def _needs_grad(x: Tensor) -> bool:
    return torch.is_grad_enabled() and x.requires_grad


class _Renorm(torch.autograd.Function):
    """PyTorch's own gradient accumulates in float64 on any device but CUDA."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
        ctx.save_for_backward(x)
        ctx.settings = p, dim, maxnorm
        return aten.renorm(x, p, dim, maxnorm)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (x,) = ctx.saved_tensors
        p, dim, maxnorm = ctx.settings
        axes = [axis for axis in range(x.dim()) if axis != dim % x.dim()]
        is_differentiated_again = torch.is_grad_enabled()
        with torch.enable_grad():
            wide = aten.to(x, torch.promote_types(x.dtype, torch.float32))
            norm = torch.linalg.vector_norm(wide, p, axes, keepdim=True)
        along_x = (wide.conj() * grad).real.sum(axes, keepdim=True)
        (through_norm,) = torch.autograd.grad(
            norm, wide, along_x, create_graph=is_differentiated_again, materialize_grads=True
        )
        inverse = (norm + RENORM_EPSILON).reciprocal()
        if_scaled = maxnorm * inverse * (grad - inverse * through_norm)
        return torch.where(norm > maxnorm, aten.to(if_scaled, grad.dtype), grad), None, None, None


def _renorm(x: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    if _needs_grad(x):
        return _Renorm.apply(x, p, dim, maxnorm)
    with torch_internals.below_autograd():
        return aten.renorm(x, p, dim, maxnorm)


def _renorm_in_place(x: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    if _needs_grad(x):
        return x.copy_(_Renorm.apply(x.clone(), p, dim, maxnorm))
    with torch_internals.below_autograd():
        return aten.renorm_(x, p, dim, maxnorm)


class _ShiftOfBits(torch.autograd.Function):
    """A shift of the spectrum that rolls each element as an int64. Its gradient is the opposite shift."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, dim: Sequence[int] | None, shift: Any, opposite: Any) -> Tensor:
        ctx.dim = dim
        ctx.opposite = opposite
        bits = x.resolve_conj().resolve_neg().view(torch.int64)
        return shift.decompose(bits, dim).view(x.dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return ctx.opposite(grad, ctx.dim), None, None, None


def _register_shift(name: str, opposite_name: str) -> None:
    shift, opposite = torch_internals.overload(name), torch_internals.overload(opposite_name)

    def shifted(x: Tensor, dim: Sequence[int] | None = None) -> Tensor:
        if dtype_name(x.dtype) in state.current_target().aten.behaviour.shifted_as_int64:
            return _ShiftOfBits.apply(x, dim, shift, opposite)
        return shift.decompose(x, dim)

    for key in (torch_internals.KEY, torch_internals.AUTOGRAD_KEY):
        torch_internals.register(name, shifted, key)


def register() -> None:
    torch_internals.register("renorm", _renorm, torch_internals.AUTOGRAD_KEY)
    torch_internals.register("renorm_", _renorm_in_place, torch_internals.AUTOGRAD_KEY)
    _register_shift("fft_fftshift", "fft_ifftshift")
    _register_shift("fft_ifftshift", "fft_fftshift")
