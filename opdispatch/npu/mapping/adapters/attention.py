"""Attention: when torch_npu fuses it, and the calls that it then makes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from opdispatch.core.errors import DispatchError
from opdispatch.npu import switches
from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, dtype_name, like
from opdispatch.npu.mapping.steps import refuse_host_tensors, uploaded
from opdispatch.planning.l2.attention import TOP_LEFT_CAUSAL, UNCOVERED_TOKENS, Problem, check_ends, problem_of, spans
from opdispatch.planning.l2.dropout import mask_bytes
from opdispatch.registry.options.attention import AttentionOptions
from opdispatch.registry.target import Target
from opdispatch.reports.caveats import Caveat
from opdispatch.reports.session import Note

_MASK_RANKS = (2, 4)  # those that the kernel has shapes for


class _Attention(NamedTuple):
    """A call as the kernel gets it."""

    query: torch.Tensor
    key: torch.Tensor
    value: torch.Tensor
    heads: int
    layout: str
    mask: torch.Tensor | None
    keep_prob: float
    sparse_mode: int
    pse: torch.Tensor | None = None
    ends: Sequence[Sequence[int]] = ()  # of packed sequences: the query's, then the key's

    def problem(self) -> Problem | None:
        """None if the shapes make no sense, for which the plan gives the refusal."""
        try:
            return problem_of(self.query.shape, self.key.shape, self.value.shape, self.heads, self.layout)
        except DispatchError:
            return None


def is_fused(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None, target: Target) -> bool:
    """The operands of fused attention are [batch, heads, sequence, head size]."""
    chip = target.aten.behaviour
    if not (chip.fused_attention and q.dim() == k.dim() == v.dim() == 4):
        return False
    if mask is not None and mask.dim() not in _MASK_RANKS and not chip.attention_expands_masks:
        return False
    query_heads, key_heads = q.shape[1], k.shape[1]
    head_sizes = [x.shape[-1] for x in (q, k, v)]
    if switches.is_compatible(target) and max(head_sizes) > chip.compatible_attention_max_head_size:
        return False
    head_multiple = chip.attention_float32_head_multiple if q.dtype == torch.float32 else 1
    return (
        dtype_name(q.dtype) in chip.attention_dtypes
        and (mask is None or mask.dtype == torch.bool)
        and 0 < key_heads <= query_heads <= chip.attention_max_heads
        and query_heads % key_heads == 0
        and max(head_sizes) <= chip.attention_max_head_size
        and all(size % head_multiple == 0 for size in head_sizes)
    )


def _expanded_shape(shape: Sequence[int], problem: Problem) -> Sequence[int]:
    """The smallest of the kernel's mask shapes to which this one broadcasts, or else itself."""
    for candidate in problem.mask_shapes:
        pairs = zip(reversed(shape), reversed(candidate), strict=False)
        if len(shape) <= len(candidate) and all(size in (1, wanted) for size, wanted in pairs):
            return candidate
    return shape


def _from_scaled_dot_product(args: Sequence[Any], target: Target) -> _Attention:
    query, key, value, mask, dropout, is_causal, *_ = uploaded(list(args))
    chip = target.aten.behaviour
    call = _Attention(query, key, value, query.shape[1], "BNSD", None, 1 - dropout, sparse_mode=0)
    if is_causal:
        side = chip.causal_mask_size
        return call._replace(mask=like((side, side), torch.bool), sparse_mode=TOP_LEFT_CAUSAL)
    if mask is None:
        return call
    problem = call.problem()
    shape = _expanded_shape(mask.shape, problem) if problem and chip.attention_expands_masks else mask.shape
    return call._replace(mask=like(shape, torch.bool))


def _from_fusion_attention(arguments: Arguments) -> _Attention:
    names = ("query", "key", "value", "head_num", "input_layout", "atten_mask", "keep_prob", "sparse_mode", "pse")
    ends = [arguments[name] or () for name in ("actual_seq_qlen", "actual_seq_kvlen")]
    return _Attention._make([*(arguments[name] for name in names), ends])


def _score_count(call: _Attention, problem: Problem) -> int:
    if call.layout != "TND":
        return math.prod(problem.scores_shape)
    rows, columns = ([max(span.stop - span.start, 0) for span in spans(ends)] for ends in call.ends)
    return call.heads * sum(map(math.prod, zip(rows, columns, strict=False)))


def _kernel_calls(op: str, call: _Attention, saved: Sequence[torch.Tensor], target: Target) -> Steps:
    """The backward pass draws the dropout mask again. `saved` are its tensors after the three operands."""
    chip, problem = target.aten.behaviour, call.problem()
    drop_mask = None
    if problem and 0 < call.keep_prob < 1 and not chip.attention_draws_dropout:
        scores = _score_count(call, problem)
        yield AclnnCall("DropoutGenMaskV2", [[scores], 1 - call.keep_prob])
        drop_mask = like([mask_bytes(scores, chip.dropout_mask_alignment)], torch.uint8)
    settings = [call.heads, call.layout, call.pse, drop_mask, call.mask, call.keep_prob, call.sparse_mode]
    yield AclnnCall(target.aten.on_chip(op), [call.query, call.key, call.value, *saved, *settings])


def scaled_dot_product(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield from refuse_host_tensors(aten, arguments, aten.tensors, target.aten.on_chip("FlashAttentionScore"))
    call = _from_scaled_dot_product(list(arguments.values()), target)
    if arguments["is_causal"]:
        yield AclnnCall("InplaceOne", [call.mask])
        yield AclnnCall("Triu", [call.mask, 1])
    elif call.mask is not None:
        given = uploaded(arguments["attn_mask"])
        yield AclnnCall("LogicalNot", [given])
        if given.numel() != call.mask.numel():
            yield AclnnCall("InplaceCopy", [call.mask, like(given.shape, torch.bool)])
    yield from _kernel_calls("FlashAttentionScore", call, [], target)


def _judge_packing(op: str, call: _Attention, problem: Problem) -> Steps:
    query_ends, key_ends = call.ends
    if not query_ends or len(query_ends) != len(key_ends):
        yield Note("refused", "the layout TND needs actual_seq_qlen and actual_seq_kvlen, of one length", op=op)
        return
    try:
        check_ends("actual_seq_qlen", query_ends, problem.query.length)
        check_ends("actual_seq_kvlen", key_ends, problem.key.length)
    except DispatchError as error:
        yield Note("refused", str(error), "pass the running totals of the lengths", op)
    if max(query_ends) < problem.query.length:
        yield Caveat(UNCOVERED_TOKENS, "refusal", [op])


def fusion_attention(arguments: Arguments, target: Target) -> Steps:
    call = _from_fusion_attention(arguments)
    op = "FlashAttentionVarLenScore" if call.layout == "TND" else "FlashAttentionScore"
    if call.layout == "TND" and (problem := call.problem()):
        yield from _judge_packing(op, call, problem)
    # The manual is that of this function. scaled_dot_product_attention sends the same kernel more heads.
    if call.heads > (most := _options(target).documented_heads):
        yield Note("refused", f"head_num is {call.heads}, but the vendor's manual allows at most {most:.0f}", op=op)
    yield from _kernel_calls(op, call, [], target)


def _options(target: Target) -> AttentionOptions:
    options = target.options(target.registry.op(target.aten.on_chip("FlashAttentionScore")))
    assert isinstance(options, AttentionOptions)
    return options


def statistics_width(target: Target) -> int:
    return _options(target).statistics_width


def _gradient_calls(call: _Attention, grad: torch.Tensor, target: Target) -> Steps:
    problem = call.problem()
    shape = problem.statistics_shape(statistics_width(target)) if problem else ()
    op = "FlashAttentionUnpaddingScoreGrad" if call.layout == "TND" else "FlashAttentionScoreGrad"
    saved = [grad, like(shape, torch.float32), like(shape, torch.float32), like(grad.shape, grad.dtype)]
    yield from _kernel_calls(op, call, saved, target)


def scaled_dot_product_backward(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """`args` are those of the forward call."""
    (grad,) = uploaded(arguments["grads"])
    yield from _gradient_calls(_from_scaled_dot_product(arguments["args"], target), grad, target)


def fusion_attention_backward(arguments: Arguments, grad: torch.Tensor, target: Target) -> Steps:
    yield from _gradient_calls(_from_fusion_attention(arguments), grad, target)
