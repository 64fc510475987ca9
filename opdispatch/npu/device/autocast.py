"""`torch.autocast("npu")`. PyTorch has the switch for any device, and leaves the casts to its back end."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.mapping.calls import mapped, tensors_in
from opdispatch.registry.aten.facts import AtenFacts, AutocastPolicy


def _is_eligible(x: torch.Tensor) -> bool:
    return x.is_npu and x.is_floating_point() and x.dtype != torch.float64


def _with_float32_result(op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call the op with a dtype, unless the caller gave one."""
    if not _is_eligible(args[0]):
        return op(*args, **kwargs)
    parameters = torch_internals.schema_of(op).arguments
    names = [each.name for each in parameters]
    if "dtype" not in names:  # another overload takes the same arguments, none with a default, and then a dtype
        defaults = [each.default_value for each in parameters[len(args) :]]
        return op.overloadpacket(*args, *defaults, dtype=torch.float32)
    is_given = len(args) > names.index("dtype") or kwargs.get("dtype")
    if not is_given:
        kwargs = kwargs | {"dtype": torch.float32}
    return op(*args, **kwargs)


def _refuse(name: str) -> None:
    fix = 'use its form with logits, or call it on float32 tensors under torch.autocast("npu", enabled=False)'
    state.report("refused", f"{name} is unsafe to autocast, so torch_npu raises an error", fix, f"aten::{name}")


def _dtype_for(policy: AutocastPolicy, args: Sequence[Any]) -> torch.dtype:
    lower = torch.get_autocast_dtype("npu")
    if policy == "lower":
        return lower
    if policy == "widest" and all(x.dtype == lower for x in tensors_in(args) if _is_eligible(x)):
        return lower
    return torch.float32


def _run(name: str, op: Any, /, *args: Any, **kwargs: Any) -> Any:
    policy = state.current_target().aten.autocast.get(name)
    with torch_internals.no_autocast():
        if policy == "float32_result":
            return _with_float32_result(op, args, kwargs)
        if policy == "refused":
            _refuse(name)  # the run goes on, in float32
        if policy is not None:
            dtype = _dtype_for(policy, args)
            args = mapped(lambda x: x.to(dtype) if _is_eligible(x) else x, args)
        return op(*args, **kwargs)


def register(facts: AtenFacts) -> None:
    torch_internals.register_fallback(torch.library.fallthrough_kernel, torch_internals.AUTOCAST_KEY)
    for name in facts.autocast:
        op = torch_internals.overload(name)
        if op is not None:
            torch_internals.register(name, functools.partial(_run, name, op), torch_internals.AUTOCAST_KEY)
