"""Attention: when torch_npu fuses it, and the calls that it then makes."""

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, dtype_name, like
from opdispatch.npu.mapping.steps import refuse_host_tensors, uploaded
from opdispatch.registry.target import Target


def is_fused(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None, target: Target) -> bool:
    """The operands of fused attention are [batch, heads, sequence, head size]."""
    chip = target.aten.behaviour
    if not (chip.fused_attention and q.dim() == k.dim() == v.dim() == 4):
        return False
    query_heads, key_heads = q.shape[1], k.shape[1]
    head_sizes = [x.shape[-1] for x in (q, k, v)]
    head_multiple = chip.attention_float32_head_multiple if q.dtype == torch.float32 else 1
    return (
        dtype_name(q.dtype) in chip.attention_dtypes
        and (mask is None or mask.dtype == torch.bool)
        and 0 < key_heads <= query_heads <= chip.attention_max_heads
        and query_heads % key_heads == 0
        and max(head_sizes) <= chip.attention_max_head_size
        and all(size % head_multiple == 0 for size in head_sizes)
    )


def scaled_dot_product(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = target.aten.on_chip("FlashAttentionScore")
    yield from refuse_host_tensors(aten, arguments, aten.tensors, op)
    if arguments["is_causal"]:
        side = target.aten.behaviour.causal_mask_size
        mask = like((side, side), torch.bool)
        yield AclnnCall("InplaceOne", [mask])
        yield AclnnCall("Triu", [mask, 1])
    elif arguments["attn_mask"] is not None:
        yield AclnnCall("LogicalNot", [uploaded(arguments["attn_mask"])])
    yield AclnnCall(op, [uploaded(arguments["query"])], by_dtype=True)


def fusion_attention(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield AclnnCall(target.aten.on_chip("FlashAttentionScore"), [arguments["query"]], by_dtype=True)


def backward(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    query = uploaded(arguments["args"][0])  # `args` are those of the forward call
    yield AclnnCall(target.aten.on_chip("FlashAttentionScoreGrad"), [query], by_dtype=True)
