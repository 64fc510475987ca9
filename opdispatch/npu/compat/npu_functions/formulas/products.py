"""Grouped and quantised matrix products, and quantisation."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from opdispatch.npu.compat.npu_functions.formulas.base import PACKED_DTYPES, NotComputed, formula
from opdispatch.planning.l2.attention import spans
from opdispatch.planning.l2.fused_products import INT4_PER_INT32, JOINED, SPLITS_DEPTH

INT8_MAX = 127
SIZES = 1  # the group_list_type whose list is not cumulative


def _to_int8(x: Tensor) -> Tensor:
    return x.round().clamp(-INT8_MAX - 1, INT8_MAX).to(torch.int8)


def _unpacked(x: Tensor, dim: int = -1) -> Tensor:
    """An int32 holds eight int4, the first in its lowest bits."""
    if x.dtype != torch.int32:
        return x
    shifts = 4 * torch.arange(INT4_PER_INT32, dtype=torch.int32, device=x.device)
    nibbles = (x.movedim(dim, -1).unsqueeze(-1) >> shifts) & 15
    return nibbles.where(nibbles < 8, nibbles - 16).flatten(-2).movedim(-1, dim)


def _unpacked_weight(weight: Tensor, depth: int) -> Tensor:
    return _unpacked(weight, -1 if weight.shape[-2] == depth else -2)


def _group_ends(group_list: Tensor | Sequence[int], kind: int | None, total: int, is_joined: bool) -> list[int]:
    if kind not in (None, 0, SIZES):
        raise NotComputed(f"group_list_type={kind}")
    if isinstance(group_list, Tensor):
        if group_list.is_meta and is_joined:  # any split gives a joined result its shape
            return [total] * len(group_list)
        group_list = group_list.tolist()
    return list(itertools.accumulate(group_list) if kind == SIZES else group_list)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    x = _unpacked(x)
    product = x.float() @ _unpacked_weight(weight, x.shape[-1]).float()
    return product if bias is None else product + bias.float()


@formula(ignores=["tuning_config"], has_unlisted_options=True)
def npu_grouped_matmul(
    x: Sequence[Tensor],
    weight: Sequence[Tensor],
    bias: Sequence[Tensor] | None,
    group_list: Tensor | Sequence[int] | None,
    split_item: int | None,
    group_type: int | None,
    group_list_type: int | None,
    output_dtype: torch.dtype | None,
) -> tuple[Tensor, ...]:
    dtype, is_joined = output_dtype or x[0].dtype, split_item in JOINED
    if group_type == SPLITS_DEPTH and group_list is not None:
        if len(x) > 1 or len(weight) > 1 or bias or not is_joined:
            raise NotComputed("group_type=2 and a bias, or several tensors in or out")
        groups = spans(_group_ends(group_list, group_list_type, x[0].shape[-1], is_joined))
        return (torch.stack([_product(x[0][:, group], weight[0][group], None) for group in groups]).to(dtype),)
    weights = [matrix for each in weight for matrix in (each.unbind() if each.dim() == 3 else [each])]
    biases = [row for each in bias or () for row in (each.unbind() if each.dim() == 2 else [each])]
    parts, unused_rows = x, 0
    if len(x) == 1 and group_list is not None:
        ends = _group_ends(group_list, group_list_type, len(x[0]), is_joined)
        parts, unused_rows = [x[0][group] for group in spans(ends)], max(len(x[0]) - ends[-1], 0)
    operands = zip(parts, weights, biases or [None] * len(weights), strict=True)
    results = [_product(*each).to(dtype) for each in operands]
    if not is_joined:
        return tuple(results)
    return (torch.cat([*results, results[0].new_zeros(unused_rows, *results[0].shape[1:])]),)


@formula(has_unlisted_options=True)
def npu_dynamic_quant(
    input: Tensor,
    smooth_scales: Tensor | None,
    group_index: Tensor | None,
    dst_type: torch.dtype | None,
    quant_mode: str,
) -> tuple[Tensor, Tensor]:
    if dst_type not in (None, torch.int8) or quant_mode != "pertoken":
        raise NotComputed(f"dst_type={dst_type} and quant_mode={quant_mode!r}")
    rows = input.float().flatten(0, -2) if input.dim() > 1 else input.float()
    if smooth_scales is not None and group_index is not None:
        positions = torch.arange(len(rows), device=input.device).unsqueeze(-1)
        groups = (positions >= group_index).sum(-1).clamp(max=len(smooth_scales) - 1)
        rows = rows * smooth_scales.float()[groups]
    elif smooth_scales is not None:
        rows = rows * smooth_scales.float()
    scale = rows.abs().amax(-1, keepdim=True) / INT8_MAX
    return _to_int8((rows / scale).nan_to_num()).view(input.shape), scale.view(input.shape[:-1])


def _as_floats(scale: Tensor) -> Tensor:
    """Ones stand in for a packed scale."""
    return torch.ones_like(scale, dtype=torch.float32) if scale.dtype in PACKED_DTYPES else scale.float()


@formula(unpacked=["scale"], has_unlisted_options=True)
def npu_quant_matmul(
    x1: Tensor,
    x2: Tensor,
    scale: Tensor,
    offset: Tensor | None,
    pertoken_scale: Tensor | None,
    bias: Tensor | None,
    output_dtype: torch.dtype | None,
) -> Tensor:
    left = _unpacked(x1)
    total = left.double() @ _unpacked_weight(x2, left.shape[-1]).double()  # exact, as the chip's int32 is
    if bias is not None and not bias.is_floating_point():
        total = total + bias
    total = total * _as_floats(scale)
    if pertoken_scale is not None:
        rows = x1.shape[:-1] if pertoken_scale.numel() == x1.shape[:-1].numel() else pertoken_scale.shape
        total = total * pertoken_scale.float().reshape(*rows, 1)
    if offset is not None:
        total = total + offset
    if bias is not None and bias.is_floating_point():
        total = total + bias
    if output_dtype == torch.int32:
        return total.round().int()
    return _to_int8(total) if output_dtype in (None, torch.int8) else total.to(output_dtype)


@formula(ignores=["inner_precise"], unpacked=["antiquant_scale", "quant_scale"], has_unlisted_options=True)
def npu_weight_quant_batchmatmul(
    x: Tensor,
    weight: Tensor,
    antiquant_scale: Tensor,
    antiquant_offset: Tensor | None,
    quant_scale: Tensor | None,
    quant_offset: Tensor | None,
    bias: Tensor | None,
    antiquant_group_size: int,
) -> Tensor:
    depth = x.shape[-1]

    def by_row(values: Tensor) -> Tensor:
        if not antiquant_group_size:
            return _as_floats(values)
        return _as_floats(values).repeat_interleave(antiquant_group_size, 0)[:depth]

    restored = _unpacked_weight(weight, depth).float()
    if antiquant_offset is not None:
        restored = restored + by_row(antiquant_offset)
    result = _product(x, restored * by_row(antiquant_scale), bias)
    if quant_scale is None:
        return result.to(x.dtype)
    result = result * _as_floats(quant_scale)
    return _to_int8(result if quant_offset is None else result + quant_offset)
