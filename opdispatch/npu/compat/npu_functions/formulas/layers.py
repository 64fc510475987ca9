"""Norms, rotations and activations. Each computes in float32 and rounds once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from opdispatch.npu import torch_internals
from opdispatch.npu.compat.npu_functions.formulas.base import formula
from opdispatch.npu.mapping.calls import Arguments

ROTARY_MODES = ("half", "interleave")
MASKED_SCORE = -10000.0
FAST_GELU_SLOPE = 1.702


def _rms_norm(x: Tensor, gamma: Tensor, epsilon: float, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    wide = x.float()
    rstd = (wide.square().mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + epsilon).rsqrt()
    return (wide * rstd * gamma.float()).to(dtype), rstd


def _unit_weight(arguments: Arguments) -> Tensor:
    x = arguments["self"]
    return torch_internals.adopt(torch.ones(x.shape[-1:], dtype=x.dtype, device="cpu"))


@formula(stand_ins={"gamma": _unit_weight})
def npu_rms_norm(self: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    return _rms_norm(self, gamma, epsilon, self.dtype)


@formula()
def npu_add_rms_norm(x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, ...]:
    total = x1.float() + x2.float()
    return *_rms_norm(total, gamma, epsilon, x1.dtype), total.to(x1.dtype)


@formula()
def npu_gemma_rms_norm(self: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    return _rms_norm(self, 1 + gamma.float(), epsilon, self.dtype)


def _rotated(x: Tensor, cos: Tensor, sin: Tensor, mode: str, matrix: Tensor | None = None) -> Tensor:
    wide = x.float()
    if matrix is not None:
        turned = wide @ matrix.float()
    elif mode == "interleave":
        turned = torch.stack([-wide[..., 1::2], wide[..., ::2]], -1).flatten(-2)
    else:
        first, second = wide.chunk(2, -1)
        turned = torch.cat([-second, first], -1)
    return (wide * cos.float() + turned * sin.float()).to(x.dtype)


@formula(only={"rotary_mode": ROTARY_MODES})
def npu_rotary_mul(self: Tensor, r1: Tensor, r2: Tensor, rotary_mode: str, rotate: Tensor | None) -> Tensor:
    return _rotated(self, r1, r2, rotary_mode, rotate)


@formula(only={"rotary_mode": ROTARY_MODES}, ignores=["layout"], writes=["query", "key"])
def npu_apply_rotary_pos_emb(
    query: Tensor, key: Tensor, cos: Tensor, sin: Tensor, rotary_mode: str
) -> tuple[Tensor, Tensor]:
    return _rotated(query, cos, sin, rotary_mode), _rotated(key, cos, sin, rotary_mode)


def _halves(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """An odd size is refused, and the run goes on without its last element."""
    half = x.shape[dim] // 2
    return x.narrow(dim, 0, half).float(), x.narrow(dim, half, half).float()


@formula()
def npu_swiglu(self: Tensor, dim: int) -> Tensor:
    gate, value = _halves(self, dim)
    return (F.silu(gate) * value).to(self.dtype)


@formula(only={"approximate": (0, 1)})
def npu_geglu(self: Tensor, dim: int, approximate: int, activate_left: bool) -> tuple[Tensor, Tensor]:
    left, right = _halves(self, dim)
    gate, value = (left, right) if activate_left else (right, left)
    activated = F.gelu(gate, approximate="tanh" if approximate else "none")
    return (activated * value).to(self.dtype), activated.to(self.dtype)


@formula()
def npu_gelu(self: Tensor, approximate: str) -> Tensor:
    return F.gelu(self.float(), approximate=approximate).to(self.dtype)


@formula()
def npu_fast_gelu(self: Tensor) -> Tensor:
    wide = self.float()
    return (wide * torch.sigmoid(FAST_GELU_SLOPE * wide)).to(self.dtype)


@formula(ignores=["fixed_triu_mask"])
def npu_scaled_masked_softmax(x: Tensor, mask: Tensor, scale: float) -> Tensor:
    return (x.float() * scale).masked_fill(mask.bool(), MASKED_SCORE).softmax(-1).to(x.dtype)


@formula()
def npu_dtype_cast(self: Tensor, dtype: torch.dtype) -> Tensor:
    return self.to(dtype, copy=True)
