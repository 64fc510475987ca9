"""Collectives that reach the dispatcher: from C++ that goes round our group's methods, or on another group."""

import functools
import time
from typing import Any

import torch
import torch.distributed as dist

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat.distributed.group import Group
from opdispatch.npu.device import recording, shape_only
from opdispatch.npu.mapping.calls import mapped
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.npu.torch_internals import distributed
from opdispatch.reports.session import Note


def _on_host(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    originals: dict[torch.Tensor, torch.Tensor] = {}

    def lowered(x: torch.Tensor) -> torch.Tensor:
        host = torch_internals.on_host(x)
        if host.is_meta:
            host = shape_only.on_host(x.shape, x.dtype)
        originals[host] = x
        return host

    if session := state.current_session():
        note = Note("not_modelled", "this collective was left to the group's back end for the CPU, and was not judged")
        recording.record(session, op.name(), Verdict([note], coverage="not_modelled"), time.perf_counter_ns())
    with torch_internals.no_torch_function():
        results = op(*mapped(lowered, args), **mapped(lowered, kwargs))
    return mapped(lambda x: originals.get(x, x), results)


def _run(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    if method := distributed.METHODS_BY_OP.get(op.name()):
        outputs, inputs, boxed_group, *_ = args
        group = dist.ProcessGroup.unbox(boxed_group)
        if isinstance(group, Group):
            return outputs, distributed.boxed_work(getattr(group, method)(outputs, inputs))
    return _on_host(op, args, kwargs)


def register() -> None:
    for name in torch_internals.collectives():
        op = getattr(torch.ops.c10d, name.removeprefix("c10d::")).default
        torch_internals.register(name, functools.partial(_run, op))
