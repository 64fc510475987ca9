"""Quantised tensors. A Python back end cannot make one, so the device holds the integers, marked with their scales."""

import functools
from typing import Any

import torch
from torch import Tensor

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import allocations, kernel, shape_only
from opdispatch.npu.mapping.calls import mapped

_QUANTISERS = ("quantize_per_tensor", "quantize_per_channel")
_READERS = (
    *("dequantize.self", "int_repr", "q_scale", "q_zero_point"),
    *("q_per_channel_scales", "q_per_channel_zero_points", "q_per_channel_axis"),
)


def _values_on_host(x: Tensor) -> Tensor:
    host = torch_internals.on_host(x)
    return shape_only.made_up(host) if host.is_meta else host


def _quantise(name: str, x: Tensor, *args: Any) -> Tensor:
    state.report("not_modelled", f"opdispatch has no facts on what aten::{name} launches", aten=f"aten::{name}")
    on_host = torch_internals.overload(name)(_values_on_host(x).float(), *mapped(_values_on_host, args))
    result = kernel.new_tensor(on_host.int_repr(), torch_internals.memory_of(x).is_placeholder)
    result.quantised_on_host = on_host
    return result


def _read(name: str, x: Tensor) -> Any:
    if hasattr(x, "quantised_on_host"):
        is_placeholder = torch_internals.memory_of(x).is_placeholder
        result = torch_internals.overload(name)(x.quantised_on_host)
        return mapped(lambda host: kernel.new_tensor(host.clone(), is_placeholder), result)
    if name == "dequantize.self" and x.is_floating_point():
        return torch_internals.aten.to.dtype(x, torch.float32)
    raise state.not_simulated(f"{name} of a tensor that does not come straight from a quantize function")


def register() -> None:
    for name in _QUANTISERS:
        allocations.register_kernel(name, functools.partial(_quantise, name))
    for name in _READERS:
        allocations.register_kernel(name, functools.partial(_read, name))
