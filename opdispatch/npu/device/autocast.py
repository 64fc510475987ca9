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


def _with_float32_result(op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with a dtype unless the caller gave one."""
    names = [each.name for each in torch_internals.schema_of(op).arguments]
    is_given = len(args) > names.index("dtype") or kwargs.get("dtype")
    if is_given or not _is_eligible(args[0]):
        return kwargs
    return kwargs | {"dtype": torch.float32}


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
            kwargs = _with_float32_result(op, args, kwargs)
        elif policy is not None:
            dtype = _dtype_for(policy, args)
            args = mapped(lambda x: x.to(dtype) if _is_eligible(x) else x, args)
        return op(*args, **kwargs)


def register(facts: AtenFacts) -> None:
    torch_internals.register_fallback(torch.library.fallthrough_kernel, torch_internals.AUTOCAST_KEY)
    for name in facts.autocast:
        op = torch_internals.overload(name)
        if op is not None:
            torch_internals.register(name, functools.partial(_run, name, op), torch_internals.AUTOCAST_KEY)
