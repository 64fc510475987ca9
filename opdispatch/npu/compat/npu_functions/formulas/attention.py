"""Attention for training, prefill and decoding."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opdispatch.npu import state
from opdispatch.npu.compat.npu_functions.formulas.base import NotComputed, formula
from opdispatch.npu.compat.npu_functions.formulas.scores import (
    Attended,
    Masking,
    attend,
    from_bnsd,
    joined,
    packed,
    padded,
    to_bnsd,
)
from opdispatch.npu.mapping.adapters.attention import statistics_width
from opdispatch.planning.l2.attention import BAND, COMPRESSED_MODES

Lengths = Sequence[int] | None
SPARSE_MODES = range(BAND + 1)
WHOLE_MASK = 1  # the sparse mode that takes the mask as it is


@formula(
    only={"sparse_mode": SPARSE_MODES},
    ignores=["inner_precise", "gen_mask_parallel", "sync", "softmax_layout", "seed", "offset"],
    is_random=True,
)
def npu_fusion_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    head_num: int,
    input_layout: str,
    pse: Tensor | None,
    atten_mask: Tensor | None,
    scale: float,
    keep_prob: float,
    pre_tockens: int,
    next_tockens: int,
    actual_seq_qlen: Lengths,
    actual_seq_kvlen: Lengths,
    sparse_mode: int,
    sink: Tensor | None,
) -> tuple[Any, ...]:
    layout = input_layout.upper()
    q = to_bnsd(query, layout, head_num)
    k, v = (to_bnsd(x, layout, key.shape[-1] // q.shape[-1]) for x in (key, value))
    if pse is not None and (layout == "TND" or pse.dim() < 2 or pse.shape[-2] not in (1, q.shape[2])):
        raise NotComputed("a packed or compressed pse")
    masking = Masking(atten_mask, sparse_mode, pre_tockens, next_tockens)
    sequences = [(q, k, v)]
    if layout == "TND":
        keys, values = packed(k, actual_seq_kvlen), packed(v, actual_seq_kvlen)
        sequences = list(zip(packed(q, actual_seq_qlen), keys, values, strict=True))
    parts = [attend(each, scale, masking, pse, sink, 1 - keep_prob) for each in sequences]
    output, *statistics = padded(joined(parts, 2), q.shape[2])
    width = statistics_width(state.current_target())
    peak, total = (from_bnsd(x.repeat(1, 1, 1, width), "TND" if layout == "TND" else "BNSD") for x in statistics)
    seed = offset = 0
    mask_length = sum(each[0].shape[:3].numel() * each[1].shape[2] for each in sequences)
    return from_bnsd(output, layout).to(query.dtype), peak, total, query.new_empty(0), seed, offset, mask_length


class _Request(NamedTuple):
    """A call of one of the three functions for inference."""

    operands: Sequence[Tensor]
    layout: str  # such as BNSD, or BNSD_BSND where the result has another
    heads: int
    key_heads: int
    scale: float
    masking: Masking
    query_lengths: Lengths
    key_lengths: Lengths
    block_table: Tensor | None = None
    quant_scale: Tensor | None = None


def _gathered(cache: Tensor, table: Tensor, heads: int) -> Tensor:
    """A paged cache of [blocks, size, H] or [blocks, N, size, D], as [B, N, S, D]."""
    if cache.dim() not in (3, 4):
        raise NotComputed(f"a paged cache of rank {cache.dim()}")
    blocks = to_bnsd(cache, "BSH" if cache.dim() == 3 else "BNSD", heads)
    return blocks[table.long().clamp(min=0)].transpose(1, 2).flatten(2, 3)  # -1 marks an unused entry


def _by_batch(x: Tensor, lengths: Lengths) -> list[Tensor]:
    """Each sequence without its padding. One length serves them all."""
    lengths = lengths or [x.shape[2]]
    return [x[at : at + 1, :, : lengths[at if len(lengths) > 1 else 0]] for at in range(len(x))]


def _masking_of(masking: Masking, position: int, is_decoding: bool) -> Masking:
    """For one sequence of the batch. Decoding has no sparse modes."""
    mask = masking.mask
    if mask is None or masking.sparse_mode in COMPRESSED_MODES:
        return masking
    if mask.dim() > 2 or is_decoding:
        mask = mask[position if len(mask) > 1 else 0]
    return masking._replace(mask=torch.atleast_2d(mask), sparse_mode=WHOLE_MASK if is_decoding else masking.sparse_mode)


def _inferred(request: _Request) -> tuple[Tensor, Attended]:
    """The result in its layout and dtype, and the statistics behind it."""
    query, *cache = request.operands
    layout, _, result_layout = request.layout.upper().partition("_")
    key_heads, table = request.key_heads or request.heads, request.block_table
    q = to_bnsd(query, layout, request.heads)
    k, v = (to_bnsd(x, layout, key_heads) if table is None else _gathered(x, table, key_heads) for x in cache)
    is_packed = layout == "TND"
    is_decoding = q.shape[2] == 1 and not is_packed
    queries = packed(q, request.query_lengths) if is_packed else _by_batch(q, request.query_lengths)
    split = packed if is_packed and table is None else _by_batch
    sequences = zip(queries, split(k, request.key_lengths), split(v, request.key_lengths), strict=True)
    parts = [
        attend(each, request.scale, _masking_of(request.masking, position, is_decoding))
        for position, each in enumerate(sequences)
    ]
    if is_packed:
        attended = padded(joined(parts, 2), q.shape[2])
    else:
        attended = joined([padded(part, q.shape[2]) for part in parts], 0)
    dtype = query.dtype if query.is_floating_point() else torch.float16
    if request.quant_scale is not None:
        raise NotComputed("quant_scale2")
    return from_bnsd(attended.output, result_layout or layout).to(dtype), attended


@formula(only={"sparse_mode": SPARSE_MODES}, has_unlisted_options=True)
def npu_prompt_flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    atten_mask: Tensor | None,
    actual_seq_lengths: Lengths,
    quant_scale2: Tensor | None,
    num_heads: int,
    scale_value: float,
    pre_tokens: int,
    next_tokens: int,
    input_layout: str,
    num_key_value_heads: int,
    actual_seq_lengths_kv: Lengths,
    sparse_mode: int,
) -> Tensor:
    masking = Masking(atten_mask, sparse_mode, pre_tokens, next_tokens)
    sizes = (input_layout, num_heads, num_key_value_heads)
    lengths = (actual_seq_lengths, actual_seq_lengths_kv)
    return _inferred(_Request([query, key, value], *sizes, scale_value, masking, *lengths, None, quant_scale2))[0]


@formula(ignores=["block_size", "inner_precise"], has_unlisted_options=True)
def npu_incre_flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    atten_mask: Tensor | None,
    actual_seq_lengths: Lengths,
    block_table: Tensor | None,
    quant_scale2: Tensor | None,
    num_heads: int,
    scale_value: float,
    input_layout: str,
    num_key_value_heads: int,
) -> Tensor:
    """Here `actual_seq_lengths` are those of the cache."""
    masking = Masking(atten_mask, WHOLE_MASK, 0, 0)
    sizes = (input_layout, num_heads, num_key_value_heads)
    lengths = (None, actual_seq_lengths)
    request = _Request([query, key, value], *sizes, scale_value, masking, *lengths, block_table, quant_scale2)
    return _inferred(request)[0]


@formula(only={"sparse_mode": SPARSE_MODES}, ignores=["block_size", "inner_precise"], has_unlisted_options=True)
def npu_fused_infer_attention_score(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    atten_mask: Tensor | None,
    actual_seq_lengths: Lengths,
    actual_seq_lengths_kv: Lengths,
    quant_scale2: Tensor | None,
    block_table: Tensor | None,
    num_heads: int,
    scale: float,
    pre_tokens: int,
    next_tokens: int,
    input_layout: str,
    num_key_value_heads: int,
    sparse_mode: int,
    softmax_lse_flag: bool,
) -> tuple[Tensor, Tensor]:
    masking = Masking(atten_mask, sparse_mode, pre_tokens, next_tokens)
    sizes = (input_layout, num_heads, num_key_value_heads)
    lengths = (actual_seq_lengths, actual_seq_lengths_kv)
    request = _Request([query, key, value], *sizes, scale, masking, *lengths, block_table, quant_scale2)
    result, (_, peak, total) = _inferred(request)
    if not softmax_lse_flag:
        return result, peak.new_zeros(1)
    return result, from_bnsd(peak + total.log(), "TND" if input_layout.upper().startswith("TND") else "BNSD")
