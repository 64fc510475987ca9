"""Routing tokens to experts and back."""

import torch
from torch import Tensor

from opdispatch.npu.compat.npu_functions.formulas.base import formula

SLOT_MAJOR_MODES = (None, 0, 1)  # the values of drop_pad_mode whose rows are listed as slot * tokens + token


def _rows_at(rows: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The rows in float32, and which exist. The place of a dropped token is out of range."""
    exists = (places >= 0) & (places < len(rows))
    return rows.float()[places.long().where(exists, 0)], exists.unsqueeze(-1)


@formula(ignores=["padded_mode"])
def npu_moe_token_permute(tokens: Tensor, indices: Tensor, num_out_tokens: int | None) -> tuple[Tensor, Tensor]:
    chosen = indices.shape[1] if indices.dim() > 1 else 1
    order = indices.flatten().argsort(stable=True)
    kept = order[: num_out_tokens or None]
    return tokens.float()[kept // chosen].to(tokens.dtype), order.argsort().int()


@formula(ignores=["padded_mode", "restore_shape"])
def npu_moe_token_unpermute(permuted_tokens: Tensor, sorted_indices: Tensor, probs: Tensor | None) -> Tensor:
    rows, exists = _rows_at(permuted_tokens, sorted_indices.flatten())
    rows = rows.where(exists, 0)
    if probs is not None:
        rows = (rows.unflatten(0, probs.shape) * probs.float().unsqueeze(-1)).sum(1)
    return rows.to(permuted_tokens.dtype)


@formula()
def npu_moe_gating_top_k_softmax(x: Tensor, finished: Tensor | None, k: int) -> tuple[Tensor, Tensor, Tensor]:
    weights, experts = (each[..., :k] for each in x.float().softmax(-1).sort(descending=True, stable=True))
    if finished is not None:  # a finished row goes to no expert
        experts = experts.masked_fill(finished.bool().unsqueeze(-1), x.shape[-1])
    row_ids = torch.arange(experts.numel(), device=x.device).view(experts.shape[-1], -1).t().reshape(experts.shape)
    return weights.to(x.dtype), experts.int(), row_ids.int()


@formula()
def npu_moe_init_routing(x: Tensor, row_idx: Tensor, expert_idx: Tensor, active_num: int) -> tuple[Tensor, ...]:
    tokens, chosen = expert_idx.shape
    experts, order = expert_idx.flatten().sort(stable=True)
    sources = row_idx.flatten().long()[order]
    destinations = torch.zeros_like(sources).scatter(0, sources, torch.arange(len(sources), device=x.device))
    active = sources[: min(tokens, active_num) * chosen]
    return x[active % tokens], destinations.int(), experts.int()


@formula(only={"drop_pad_mode": (*SLOT_MAJOR_MODES, 2, 3)})
def npu_moe_finalize_routing(
    expanded_permuted_rows: Tensor,
    skip1: Tensor | None,
    skip2: Tensor | None,
    bias: Tensor | None,
    scales: Tensor | None,
    expanded_src_to_dst_row: Tensor,
    export_for_source_row: Tensor | None,
    drop_pad_mode: int | None,
) -> Tensor:
    chosen = 1 if scales is None else scales.shape[1]
    if drop_pad_mode in SLOT_MAJOR_MODES:
        places = expanded_src_to_dst_row.reshape(chosen, -1).t()
    else:
        places = expanded_src_to_dst_row.reshape(-1, chosen)
    rows, exists = _rows_at(expanded_permuted_rows.flatten(0, -2), places)
    if bias is not None and export_for_source_row is not None:
        rows = rows + bias.float()[export_for_source_row.long()]
    if scales is not None:
        rows = rows * scales.float().unsqueeze(-1)
    skips = sum(skip.float() for skip in (skip1, skip2) if skip is not None)
    return (rows.where(exists, 0).sum(1) + skips).to(expanded_permuted_rows.dtype)
