"""The fused loss and optimiser step."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from opdispatch.npu.compat.npu_functions.formulas.base import formula


@formula()
def npu_cross_entropy_loss(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, ignore_index: int, label_smoothing: float
) -> tuple[Tensor, ...]:
    """The last two results are those of the z-loss, which the chip does not support."""
    logits = input.float()
    loss = F.cross_entropy(
        logits,
        target.long(),
        None if weight is None else weight.float(),
        ignore_index=ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )
    log_probabilities = logits.log_softmax(-1).to(input.dtype)
    return loss.reshape(-1).to(input.dtype), log_probabilities, input.new_empty(0), input.new_empty(0)


@formula(writes=["out", "max_grad_norm"], most_results=3)
def npu_apply_adam_w(
    beta1_power: float,
    beta2_power: float,
    lr: float,
    weight_decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    grad: Tensor,
    max_grad_norm: Tensor | None,
    amsgrad: bool | None,
    maximize: bool | None,
    out: Sequence[Tensor] | None,
) -> tuple[Tensor, ...]:
    """The powers are those of the previous step."""
    if not out:
        raise RuntimeError("npu_apply_adam_w works only in place, so it needs out=(var, m, v)")
    var, m, v = (x.detach().float() for x in out)
    step = -grad.float() if maximize else grad.float()
    m = beta1 * m + (1 - beta1) * step
    v = beta2 * v + (1 - beta2) * step.square()
    peaks = []
    if amsgrad and max_grad_norm is not None:
        peaks = [torch.maximum(max_grad_norm.float(), v)]
    denominator = ((peaks[0] if peaks else v) / (1 - beta2_power * beta2)).sqrt() + epsilon
    var = var * (1 - lr * weight_decay) - lr / (1 - beta1_power * beta1) * m / denominator
    return *(new.to(old.dtype) for new, old in zip((var, m, v), out, strict=True)), *peaks
