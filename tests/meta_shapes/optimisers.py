import torch

from meta_shapes import Row

aten = torch.ops.aten
LIST = "[T[2,3],T[4]]"


def adamw(weight, m, v, largest_v, grad, step, *settings):
    names = ("lr", "beta1", "beta2", "weight_decay", "eps", "amsgrad", "maximize")
    weights, *_ = aten._fused_adam([weight], [grad], [m], [v], [], [step], **dict(zip(names, settings, strict=True)))
    return weights


def sgd(weights, grads, *settings):
    return torch._foreach_sub(weights, grads)  # PyTorch's fused op has no meta kernel


def unscale(grads, found_inf, inv_scale):
    return [grad * inv_scale for grad in grads]


def update_scale(scale, growth_tracker, found_inf, growth_factor, *settings):
    return scale * growth_factor, growth_tracker + 1


ROWS = [
    Row("ApplyAdamWV2", "T[2,3] T[2,3] T[2,3] none T[2,3] float32[]", adamw),
    Row("FusedSgd", f"{LIST} {LIST} {LIST}", sgd),
    Row("ForeachNonFiniteCheckAndUnscale", f"{LIST} float32[] float32[]", unscale),
    Row("AmpUpdateScale", "T[1] int32[1] T[1] 2.0 0.5 2000", update_scale),
]
