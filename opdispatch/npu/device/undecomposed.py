"""Ops that PyTorch would decompose and torch_npu keeps whole, with their backward passes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import kernel
from opdispatch.npu.mapping import facts
from opdispatch.npu.mapping.adapters import adapts
from opdispatch.npu.mapping.calls import Aten, Call, like, tensors_in
from opdispatch.npu.mapping.standard import Arguments, Steps, strays, uploaded
from opdispatch.npu.torch_internals import aten
from opdispatch.registry.facts import Architecture

_FUSED_DTYPES = (torch.float16, torch.bfloat16, torch.float32)


def as_op(name: str, function: Callable[..., Any]) -> Aten:
    """A Python function on host tensors, as one op."""
    return Aten(name, function, {each.name: each.default for each in inspect.signature(function).parameters.values()})


@functools.cache
def _backward_of(op: Aten) -> Aten:
    def gradients(grads: list[Any], args: list[Any], wanted: list[bool], kwargs: tuple[Any, ...]) -> Any:
        """Compute the op again, this time under PyTorch's autograd."""
        leaves, structure = torch_internals.tree_flatten(args)
        needed = iter(wanted)
        leaves = [x.detach().requires_grad_() if isinstance(x, torch.Tensor) and next(needed) else x for x in leaves]
        inputs = [x for x in tensors_in(leaves) if x.requires_grad]
        with torch.enable_grad():
            results = op.function(*torch_internals.tree_unflatten(leaves, structure), **dict(kwargs))
            pairs = [(y, g) for y, g in zip(tensors_in(results), grads, strict=True) if y.requires_grad]
            found = torch.autograd.grad([y for y, _ in pairs], inputs, [g for _, g in pairs], allow_unused=True)
        return list(found)

    backward = as_op(f"{op.name.partition('.')[0]}_backward", gradients)
    backward.is_widened, backward.is_random = op.is_widened, op.is_random
    return backward


class _Whole(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, op: Aten, kwargs: dict[str, Any], structure: Any, *leaves: Any) -> Any:
        ctx.op, ctx.kwargs, ctx.structure = op, kwargs, structure
        ctx.others = [... if isinstance(x, torch.Tensor) else x for x in leaves]
        ctx.save_for_backward(*tensors_in(leaves))
        ctx.random_state = state.generator.get_state() if op.is_random else None
        return kernel.run(op, *torch_internals.tree_unflatten(leaves, structure), **kwargs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: Any) -> Any:
        saved, needs = iter(ctx.saved_tensors), ctx.needs_input_grad[3:]
        args = torch_internals.tree_unflatten([next(saved) if x is ... else x for x in ctx.others], ctx.structure)
        wanted = [need for need, x in zip(needs, ctx.others, strict=True) if x is ...]
        now = state.generator.get_state()
        try:
            state.generator.set_state(now if ctx.random_state is None else ctx.random_state)  # the same dropout
            found = iter(kernel.run(_backward_of(ctx.op), list(grads), list(args), wanted, tuple(ctx.kwargs.items())))
        finally:
            state.generator.set_state(now)
        return None, None, None, *(next(found) if need else None for need in needs)


def run_whole(op: Aten, /, *args: Any, **kwargs: Any) -> Any:
    if not (torch.is_grad_enabled() and any(x.requires_grad for x in tensors_in(args))):
        return kernel.run(op, *args, **kwargs)
    if op.written:
        return op.function.decompose(*args, **kwargs)  # type: ignore[attr-defined]
    leaves, structure = torch_internals.tree_flatten(args)
    return _Whole.apply(op, kwargs, structure, *leaves)


@adapts("scaled_dot_product_attention")
def _attention_calls(op: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    name = facts.on_chip("FlashAttentionScore", arch)
    yield from strays(op, arguments, op.tensors, name)
    if arguments["is_causal"]:
        causal = like((2048, 2048), torch.bool)
        yield from (Call("InplaceOne", [causal]), Call("Triu", [causal, 1]))
    elif arguments["attn_mask"] is not None:
        yield Call("LogicalNot", [uploaded(arguments["attn_mask"])])
    yield Call(name, [uploaded(arguments["query"])], by_dtype=True)


@adapts("scaled_dot_product_attention_backward npu_fusion_attention_backward")
def _attention_backward_calls(op: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    yield Call(facts.on_chip("FlashAttentionScoreGrad", arch), uploaded(arguments["args"][:1]), by_dtype=True)


_ATTENTION = Aten("aten::scaled_dot_product_attention", aten.scaled_dot_product_attention.default)


def _is_fused(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None) -> bool:
    if not (
        state.sessions
        and facts.holds("fused_attention", state.sessions[-1].arch)
        and q.dim() == k.dim() == v.dim() == 4
    ):
        return False
    head_sizes = [x.shape[3] for x in (q, k, v)]
    return (
        q.dtype in _FUSED_DTYPES
        and (mask is None or mask.dtype == torch.bool)
        and 0 < k.shape[1] <= q.shape[1] <= 2048
        and q.shape[1] % k.shape[1] == 0
        and max(head_sizes) <= 512
        and (q.dtype != torch.float32 or not any(size % 4 for size in head_sizes))
    )


def _attention(*args: Any, **kwargs: Any) -> torch.Tensor:
    q, k, v, mask, dropout, is_causal, *_ = _ATTENTION.bind(args, kwargs).values()
    if not q.dtype == k.dtype == v.dtype:
        raise RuntimeError(f"query, key and value must have one dtype, not {q.dtype}, {k.dtype} and {v.dtype}")
    if mask is not None and mask.dtype not in (torch.bool, q.dtype):
        message = f"the attention mask is {mask.dtype}, but torch_npu takes only bool or the query's {q.dtype}"
        state.report("refused", message, "make the mask bool, which also lets the attention be fused", _ATTENTION.name)
        mask = aten.to.dtype(mask, q.dtype)  # not the method, as the script did not ask for this cast
    if _is_fused(q, k, v, mask):
        if is_causal and mask is not None:
            state.report(
                "refused", "is_causal and a mask are both given", "put the causal part in the mask", _ATTENTION.name
            )
            mask, is_causal = mask & mask.new_ones(q.shape[2], k.shape[2]).tril(), False
        return run_whole(_ATTENTION, q, k, v, mask, dropout, is_causal, **kwargs)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=q.dtype).masked_fill_(~mask, -torch.inf)
    return torch_internals.unfused_attention(q, k, v, mask, dropout, is_causal, **kwargs)[0]


def _matmul_backward(grad: torch.Tensor, x: torch.Tensor, y: torch.Tensor, wanted: list[bool]) -> tuple[Any, Any]:
    """One Matmul for each gradient that is needed."""
    left, right = x if x.dim() > 1 else x.unsqueeze(0), y if y.dim() > 1 else y.unsqueeze(-1)
    grad = grad if y.dim() > 1 else grad.unsqueeze(-1)
    grad = grad if x.dim() > 1 else grad.unsqueeze(-2)
    for_x = (grad @ right.mH).sum_to_size(left.shape).view(x.shape) if wanted[0] else None
    if right.dim() == 2:
        left, grad = left.flatten(0, -2), grad.flatten(0, -2)
    return for_x, (left.mH @ grad).sum_to_size(right.shape).view(y.shape) if wanted[1] else None


def register() -> None:
    for key in (torch_internals.KEY, torch_internals.AUTOGRAD_KEY):
        torch_internals.register("matmul_backward", _matmul_backward, key)
        torch_internals.register("scaled_dot_product_attention", _attention, key)
        for name in facts.LISTS["kept_whole"]:
            if (overload := torch_internals.overload(name)) is not None:
                torch_internals.register(name, functools.partial(run_whole, Aten(f"aten::{name}", overload)), key)
