"""The ops of torch.distributed on device tensors, run on gloo over their host aliases."""

import functools
import time
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import recording, shape_only
from opdispatch.npu.mapping.calls import mapped, tensors_in
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.reports.session import Note

_SAME_SHAPE_ON_ALL_RANKS = ("c10d::allreduce_", "c10d::broadcast_")


def _stand_in(x: torch.Tensor, op: Any) -> torch.Tensor:
    """Host memory for a tensor that is a shape only."""
    host = shape_only.on_host(x.shape, x.dtype)
    if op.name() in _SAME_SHAPE_ON_ALL_RANKS:
        return host.view(-1)[:1]  # one element is enough to send, but DDP reads the whole storage after it
    return host


def _spread_placeholders(tensors: list[torch.Tensor]) -> None:
    """If one of a collective's tensors has unknown values, so have they all."""
    memories = [torch_internals.memory_of(x) for x in tensors if x.is_npu]
    if any(memory.is_placeholder for memory in memories):
        for memory in memories:
            memory.is_placeholder = True


def _run(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    originals: dict[torch.Tensor, torch.Tensor] = {}

    def lowered(x: torch.Tensor) -> torch.Tensor:
        host = torch_internals.on_host(x)
        if host.is_meta:
            host = _stand_in(host, op)
        originals[host] = x
        return host

    start_ns = time.perf_counter_ns()
    with torch_internals.no_torch_function():
        results = torch_internals.host_collective(op)(*mapped(lowered, args), **mapped(lowered, kwargs))
    _spread_placeholders(list(originals.values()))
    if state.device.sessions:
        note = Note("not_modelled", "collectives ran on gloo; what hccl accepts and launches is not modelled")
        recording.record(state.device.sessions[-1], op.name(), Verdict([note], coverage="not_modelled"), start_ns)
    return mapped(lambda x: originals.get(x, x), results)


def averaging_by_sum(original: Callable[..., Any]) -> Callable[..., Any]:
    """For a reduction of a process group, which takes its results first and its options last."""

    def reduce(group: Any, *args: Any, **kwargs: Any) -> Any:
        options = [*args, *kwargs.values()][-1]
        results = [x for x in tensors_in(args[:1]) if x.is_npu]
        if not (results and hasattr(options, "reduceOp") and options.reduceOp == torch.distributed.ReduceOp.AVG):
            return original(group, *args, **kwargs)
        options.reduceOp = torch.distributed.ReduceOp.SUM
        original(group, *args, **kwargs).wait()
        for host in map(torch_internals.on_host, results):
            host.copy_(host / group.size())
        return torch_internals.finished_work(results)  # a second wait for gloo's own may write the sum again

    return reduce


def register() -> None:
    for name in torch_internals.collectives():
        op = getattr(torch.ops.c10d, name.removeprefix("c10d::")).default
        torch_internals.register(name, functools.partial(_run, op))
