"""scaled_dot_product_attention: torch_npu's checks, and its choice between one fused op and plain ones."""

from typing import Any

import torch
from torch.nn.attention import SDPBackend

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device.undecomposed import run_whole
from opdispatch.npu.mapping.adapters.attention import is_fused
from opdispatch.npu.mapping.calls import AtenOp
from opdispatch.npu.torch_internals import aten

_FUSED = AtenOp("aten::scaled_dot_product_attention", aten.scaled_dot_product_attention.default)


def _refuse(message: str, fix: str) -> None:
    state.report("refused", message, fix, _FUSED.name)


def _attention(*args: Any, **kwargs: Any) -> torch.Tensor:
    """After a refusal, the arguments are mended so that the run goes on."""
    q, k, v, mask, dropout, is_causal, *_ = _FUSED.bind(args, kwargs).values()
    if not q.dtype == k.dtype == v.dtype:
        raise RuntimeError(f"query, key and value must have one dtype, not {q.dtype}, {k.dtype} and {v.dtype}")
    if mask is not None and mask.dtype not in (torch.bool, q.dtype):
        message = f"the attention mask is {mask.dtype}, but torch_npu takes only bool or the query's {q.dtype}"
        _refuse(message, "make the mask bool, which also lets the attention be fused")
        mask = aten.to.dtype(mask, q.dtype)  # not the method, as the script did not ask for this cast
    session = state.current_session()
    if session and is_fused(q, k, v, mask, session.target):
        if is_causal and mask is not None:
            _refuse("is_causal and a mask are both given", "put the causal part in the mask")
            mask = mask & mask.new_ones(q.shape[-2], k.shape[-2]).tril()
            is_causal = False
        if q.shape[1] != k.shape[1]:  # the kernel groups heads unasked
            kwargs["enable_gqa"] = True
        return run_whole(_FUSED, q, k, v, mask, dropout, is_causal, **kwargs)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=q.dtype).masked_fill_(~mask, -torch.inf)
    result, _weights = torch_internals.unfused_attention(q, k, v, mask, dropout, is_causal, **kwargs)
    return result


def back_end(*args: Any, **kwargs: Any) -> int:
    """torch_npu answers this query itself, with no launch and no copy."""
    message = "which attention back end torch_npu names is not known, so the check names the plain one"
    state.report("not_modelled", message, aten="aten::_fused_sdp_choice")
    return SDPBackend.MATH.value


def register() -> None:
    for key in (torch_internals.KEY, torch_internals.AUTOGRAD_KEY):
        torch_internals.register("scaled_dot_product_attention", _attention, key)
