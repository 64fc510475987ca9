"""The `hccl` and `nccl` back ends of torch.distributed, run on gloo over host aliases."""

import functools
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.utils import _pytree

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import cuda
from opdispatch.npu.compat.cuda import Patch
from opdispatch.npu.device import recording, shape_only
from opdispatch.npu.mapping.calls import mapped
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.reports.session import Note

_ON_GLOO = "cpu:gloo,npu:gloo"


def _stand_in(x: torch.Tensor, op: Any) -> torch.Tensor:
    """Host memory for a tensor that is a shape only."""
    host = shape_only.on_host(x.shape, x.dtype)
    # Where all ranks give the same shapes, one element is enough to send. DDP still reads the whole storage after it.
    return host.view(-1)[:1] if op.name() in ("c10d::allreduce_", "c10d::broadcast_") else host


def _collective(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A c10d op on device tensors."""
    originals: dict[torch.Tensor, torch.Tensor] = {}

    def lowered(x: torch.Tensor) -> torch.Tensor:
        host = torch_internals.alias(x, torch_internals.memory_of(x)) if x.is_npu else x
        host = _stand_in(host, op) if host.is_meta else host
        originals[host] = x
        return host

    start_ns = time.perf_counter_ns()
    with torch_internals.no_torch_function():
        results = op(*mapped(lowered, args), **mapped(lowered, kwargs))
    memories = [torch_internals.memory_of(x) for x in originals.values() if x.is_npu]
    if any(memory.is_placeholder for memory in memories):
        for memory in memories:
            memory.is_placeholder = True
    if state.sessions:
        note = Note("not_modelled", "collectives ran on gloo; what hccl accepts and launches is not modelled")
        recording.record(state.sessions[-1], op.name(), Verdict([note], coverage="not_modelled"), start_ns)
    return mapped(lambda x: originals.get(x, x), results)


def register() -> None:
    for name in torch_internals.collectives():
        torch_internals.register(
            name, functools.partial(_collective, getattr(torch.ops.c10d, name.partition("::")[2]).default)
        )


def _on_gloo(original: Callable[..., Any], position: int) -> Callable[..., Any]:
    @functools.wraps(original)
    def create(*args: Any, **kwargs: Any) -> Any:
        given = list(args)
        name = str(given[position] if len(given) > position else kwargs.get("backend")).lower()
        if "nccl" in name:
            cuda.report('the back end "nccl"', '"hccl"')
        if "nccl" in name or "hccl" in name or name == "gloo" or (name == "none" and position == 0):
            kwargs.pop("pg_options", None)
            given[position : position + 1] = [_ON_GLOO] * (len(given) > position)
            kwargs |= {} if len(given) > position else {"backend": _ON_GLOO}
        kwargs.pop("device_id", None)
        group = original(*given, **kwargs)
        for session in state.sessions:
            session.rank = str(dist.get_rank())
        return group

    return create


def _unsplit(parallel: Any, *args: Any, **kwargs: Any) -> Any:
    """nn.DataParallel's forward pass."""
    if not any(x.is_npu for x in parallel.parameters()):
        return parallel.module(*args, **kwargs)
    message = "DataParallel ran the whole batch on one device; how torch_npu would split it is not modelled"
    state.report("not_modelled", message, "use DistributedDataParallel")
    args, kwargs = _pytree.tree_map_only(torch.Tensor, lambda x: x.to("npu"), (args, kwargs))
    return parallel.module(*args, **kwargs)


def apply(patch: Patch) -> None:
    patch(torch.nn.DataParallel, "forward", _unsplit)
    if not dist.is_available():
        return
    patch(dist, "is_hccl_available", lambda: True)
    for name, position in (("init_process_group", 0), ("new_group", 2)):
        patch(dist, name, _on_gloo(getattr(dist, name), position))
    initialise = torch.nn.parallel.DistributedDataParallel.__init__

    def on_one_device(
        self: Any, module: Any, device_ids: Any = None, output_device: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        initialise(self, module, device_ids and [cuda.Device("npu", 0)], None, *args, **kwargs)
        if self.find_unused_parameters or self.static_graph:
            torch_internals.pin_for_reducer()

    patch(torch.nn.parallel.DistributedDataParallel, "__init__", on_one_device)
