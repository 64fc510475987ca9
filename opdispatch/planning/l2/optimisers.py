"""Fused optimisers, and the ops that scale a loss."""

from collections.abc import Sequence
from typing import Any

from opdispatch.core.errors import refusal
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.foreach import require_matching
from opdispatch.planning.planner import Planner


def _like(p: Planner, tensors: Sequence[Value]) -> list[Value]:
    return [p.new(x.shape, x.dtype) for x in tensors]


def _require_one_element(**tensors: Value) -> None:
    for name, x in tensors.items():
        if x.size != 1:
            raise refusal(f"{name} has the shape {list(x.shape)}, but must have one element")


def adamw(
    p: Planner, weight: Value, m: Value, v: Value, largest_v: Value | None, grad: Value, step: Value, *settings: Any
) -> Value:
    """One parameter's step, which updates its moments too."""
    for name, x in {"m_ref": m, "v_ref": v, "max_grad_norm_ref": largest_v, "grad": grad}.items():
        if x is not None and x.shape != weight.shape:
            raise refusal(f"{name} has the shape {list(x.shape)}, but must have that of var_ref, {list(weight.shape)}")
    _require_one_element(step=step)
    result, *moments = _like(p, [weight, m, v])
    p.outside_workspace.update(moment.buffer for moment in moments)
    listed.launch(p, [weight, m, v, grad, step, largest_v], [result, *moments])
    return result


def sgd(
    p: Planner,
    weights: Sequence[Value],
    grads: Sequence[Value],
    momenta: Sequence[Value] | None,
    grad_scale: Value | None,
    *settings: Any,
) -> list[Value]:
    lists = {"params_ref": weights, "grads_ref": grads}
    if momenta:
        lists["momentum_buffers_ref"] = momenta
    require_matching(p, lists)
    results = _like(p, weights)
    listed.launch(p, [*weights, *grads, *(momenta or ()), grad_scale], results)
    return results


def unscale(p: Planner, grads: Sequence[Value], found_inf: Value, inv_scale: Value) -> list[Value]:
    require_matching(p, {"scaled_grads": grads})
    _require_one_element(found_inf=found_inf, inv_scale=inv_scale)
    results = _like(p, grads)
    listed.launch(p, [*grads, found_inf, inv_scale], results)
    return results


def update_scale(p: Planner, scale: Value, growth_tracker: Value, found_inf: Value, *settings: Any) -> list[Value]:
    _require_one_element(current_scale=scale, growth_tracker=growth_tracker, found_inf=found_inf)
    results = _like(p, [scale, growth_tracker])
    listed.launch(p, [scale, growth_tracker, found_inf], results)
    return results
