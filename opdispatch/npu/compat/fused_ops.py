"""The functions of `torch_npu` that are simulated. The fused ones compute through plain PyTorch."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from opdispatch.api.tensor import REPOINTABLE
from opdispatch.core.errors import refusal
from opdispatch.npu import state, torch_internals
from opdispatch.npu.device.undecomposed import as_op, run_whole
from opdispatch.npu.mapping.calls import dtype_name
from opdispatch.planning.l2.attention import BOTTOM_RIGHT_CAUSAL, TOP_LEFT_CAUSAL

# The permutation that gives [batch, heads, sequence, size] from each layout, once the heads are split off.
_ORDERS = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (1, 2, 0, 3)}


def _rms_norm(x: torch.Tensor, gamma: torch.Tensor, epsilon: float) -> tuple[torch.Tensor, torch.Tensor]:
    wide = x.float()
    last_dims = tuple(range(-gamma.dim(), 0))
    rstd = (wide.square().mean(last_dims, keepdim=True) + epsilon).rsqrt()
    return (wide * rstd * gamma.float()).to(x.dtype), rstd


def _rotary_mul(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, mode: str) -> torch.Tensor:
    if mode == "interleave":
        turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    else:
        first, second = x.chunk(2, -1)
        turned = torch.cat([-second, first], -1)
    return (x * cos + turned * sin).to(x.dtype)


def _swiglu(x: torch.Tensor, dim: int) -> torch.Tensor:
    gate, value = x.chunk(2, dim)
    return F.silu(gate) * value


def _attend(q: Any, k: Any, v: Any, pse: Any, hidden: Any, scale: float, dropout: float, mode: int) -> torch.Tensor:
    """On [batch, heads, sequence, size]. `hidden` is true where a key may not be seen."""
    rows, columns = q.shape[2], k.shape[2]
    if hidden is not None and mode in (TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL):
        diagonal = 1 if mode == TOP_LEFT_CAUSAL else 1 + columns - rows
        hidden = torch.ones(rows, columns, dtype=torch.bool, device=q.device).triu(diagonal)
    bias = None if pse is None else pse * scale
    if hidden is not None:
        unmasked = q.new_zeros(()) if bias is None else bias
        bias = unmasked.masked_fill(hidden.bool(), -torch.inf)
    return F.scaled_dot_product_attention(q, k, v, bias, dropout, scale=scale, enable_gqa=True)


def _spans(ends: Sequence[int]) -> list[slice]:
    return [slice(start, end) for start, end in itertools.pairwise([0, *ends])]


def _attend_packed(query: Any, key: Any, value: Any, ends: Sequence[Sequence[int]], options: Sequence[Any]) -> Any:
    """On [tokens, heads, size], where the sequences lie end to end."""
    query_ends, key_ends = ends
    results = []
    for rows, columns in zip(_spans(query_ends), _spans(key_ends), strict=True):
        batch_of_one = [x.unsqueeze(0) for x in (query[rows], key[columns], value[columns])]
        results.append(_attend_in_order(batch_of_one, _ORDERS["BSND"], options).squeeze(0))
    return torch.cat(results)


def _attend_in_order(operands: Sequence[Any], order: tuple[int, ...], options: Sequence[Any]) -> torch.Tensor:
    result = _attend(*(x.permute(order) for x in operands), *options)
    inverse = [order.index(axis) for axis in range(len(order))]
    return result.permute(inverse)


def _fusion_attention(
    query: Any, key: Any, value: Any, heads: int, layout: str, ends: Sequence[Sequence[int]], options: Sequence[Any]
) -> torch.Tensor:
    """`options` are the arguments of `_attend` after its three tensors."""
    if layout == "TND":
        return _attend_packed(query, key, value, ends, options)
    if layout.endswith("H"):  # H is the heads and their size in one dimension
        key_heads = heads * key.shape[-1] // query.shape[-1]
        split = [query.unflatten(-1, (heads, -1)), *(x.unflatten(-1, (key_heads, -1)) for x in (key, value))]
        return _attend_in_order(split, _ORDERS[layout], options).flatten(-2)
    return _attend_in_order([query, key, value], _ORDERS[layout], options)


_RMS_NORM = as_op("npu::npu_rms_norm", _rms_norm)
_ROTARY_MUL = as_op("npu::npu_rotary_mul", _rotary_mul)
_SWIGLU = as_op("npu::npu_swiglu", _swiglu)
_ATTENTION = as_op("npu::npu_fusion_attention", _fusion_attention)
_ATTENTION.is_random = True


def npu_rms_norm(self: torch.Tensor, gamma: torch.Tensor, epsilon: float = 1e-6) -> Any:
    return run_whole(_RMS_NORM, self, gamma, epsilon)


def npu_rotary_mul(input: torch.Tensor, r1: torch.Tensor, r2: torch.Tensor, rotary_mode: str = "half") -> Any:
    return run_whole(_ROTARY_MUL, input, r1, r2, rotary_mode)


def npu_swiglu(input: torch.Tensor, dim: int = -1) -> Any:
    return run_whole(_SWIGLU, input, dim)


def npu_fusion_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    head_num: int,
    input_layout: str,
    pse: torch.Tensor | None = None,
    padding_mask: torch.Tensor | None = None,
    atten_mask: torch.Tensor | None = None,
    scale: float = 1.0,
    keep_prob: float = 1.0,
    pre_tockens: int = (1 << 31) - 1,
    next_tockens: int = (1 << 31) - 1,
    inner_precise: int = 0,
    prefix: Sequence[int] | None = None,
    actual_seq_qlen: Sequence[int] = (),
    actual_seq_kvlen: Sequence[int] = (),
    sparse_mode: int = 0,
    gen_mask_parallel: bool = True,
    sync: bool = False,
) -> tuple[Any, ...]:
    """Only the first result is computed. The softmax statistics are empty."""
    layout = input_layout.upper()
    if layout not in (*_ORDERS, "TND") or sparse_mode > BOTTOM_RIGHT_CAUSAL or prefix or padding_mask is not None:
        raise state.not_simulated(
            f"npu_fusion_attention with layout {layout}, sparse_mode {sparse_mode}, a prefix or padding"
        )
    ends = [list(map(int, each or ())) for each in (actual_seq_qlen, actual_seq_kvlen)]
    options = [pse, atten_mask, scale, 1 - keep_prob, sparse_mode]
    result = run_whole(_ATTENTION, query, key, value, head_num, layout, ends, options)
    softmax_max, softmax_sum, softmax_out = (query.new_empty(0) for _ in range(3))
    seed = offset = mask_length = 0
    return result, softmax_max, softmax_sum, softmax_out, seed, offset, mask_length


def npu_change_data_ptr(dst: torch.Tensor, src: torch.Tensor, index: int) -> int:
    """Point dst at src's memory, from element `index` on."""
    mine = torch_internals.memory_of(dst)
    theirs = torch_internals.memory_of(src)
    start = index * dst.element_size()
    size = dst.untyped_storage().nbytes()
    if index < 0 or dst.dtype != src.dtype or dtype_name(dst.dtype) not in REPOINTABLE:
        raise refusal(f"npu_change_data_ptr needs an index of 0 or more, and one dtype of {', '.join(REPOINTABLE)}")
    if start + size > theirs.storage.nbytes():  # the chip's own test misses some overruns, and reads past the end
        raise refusal(f"npu_change_data_ptr: dst's storage overruns src's from element {index} on")
    is_hollow = theirs.device.type == "meta"
    mine.replaced = mine.replaced or mine.storage
    mine.storage = torch.UntypedStorage(size, device="meta") if is_hollow else theirs.storage[start : start + size]
    mine.device = theirs.device
    mine.is_placeholder = theirs.is_placeholder
    return 0
