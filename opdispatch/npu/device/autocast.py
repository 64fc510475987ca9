"""`torch.autocast("npu")`. PyTorch has the switch for any device, and leaves the casts to its back end."""

import functools
from typing import Any

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.mapping import facts
from opdispatch.npu.mapping.calls import mapped, tensors_in


def _is_eligible(x: torch.Tensor) -> bool:
    return x.is_npu and x.is_floating_point() and x.dtype != torch.float64


def _cast(op: Any, policy: str, *args: Any, **kwargs: Any) -> Any:
    lower = torch.get_autocast_dtype("npu")
    with torch_internals.no_autocast():
        if policy == "float32_result":
            names = [each.name for each in torch_internals.schema_of(op).arguments]
            is_given = len(args) > names.index("dtype") or kwargs.get("dtype")
            return op(*args, **kwargs if is_given or not _is_eligible(args[0]) else kwargs | {"dtype": torch.float32})
        is_narrow = policy == "widest" and all(x.dtype == lower for x in tensors_in(args) if _is_eligible(x))
        dtype = lower if policy == "lower" or is_narrow else torch.float32
        args = mapped(lambda x: x.to(dtype) if _is_eligible(x) else x, args)
        return op(*args, **kwargs)


def register() -> None:
    torch_internals.register_fallback(torch.library.fallthrough_kernel, torch_internals.AUTOCAST_KEY)
    for policy, names in facts.AUTOCAST.items():
        for name in names:
            if (op := torch_internals.overload(name)) is not None:
                torch_internals.register(name, functools.partial(_cast, op, policy), torch_internals.AUTOCAST_KEY)
