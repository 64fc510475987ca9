"""The `hccl` and `nccl` back ends of torch.distributed, run on gloo over host aliases."""

import functools
import inspect
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import cuda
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


def _backend_name(backend: Any) -> str:
    name = str(backend).lower()
    if "nccl" in name:
        cuda.report('the back end "nccl"', '"hccl"')
    return name


def _on_gloo(original: Callable[..., Any], default_is_gloo: bool) -> Callable[..., Any]:
    """A function that makes a process group, with gloo serving the device."""
    signature = inspect.signature(original)

    @functools.wraps(original)
    def create(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        backend = arguments.get("backend")
        name = _backend_name(backend)
        if "nccl" in name or "hccl" in name or name == "gloo" or (backend is None and default_is_gloo):
            arguments["backend"] = _ON_GLOO
            arguments.pop("pg_options", None)
        arguments.pop("device_id", None)
        group = original(**arguments)
        for session in state.sessions:
            session.rank = str(dist.get_rank())
        return group

    return create


def initialising_on_gloo(original: Callable[..., Any]) -> Callable[..., Any]:
    return _on_gloo(original, default_is_gloo=True)


def grouping_on_gloo(original: Callable[..., Any]) -> Callable[..., Any]:
    return _on_gloo(original, default_is_gloo=False)  # a new group takes the first one's back end


def forward_unsplit(parallel: Any, *args: Any, **kwargs: Any) -> Any:
    """nn.DataParallel's forward pass."""
    if not any(x.is_npu for x in parallel.parameters()):
        return parallel.module(*args, **kwargs)
    message = "DataParallel ran the whole batch on one device; how torch_npu would split it is not modelled"
    state.report("not_modelled", message, "use DistributedDataParallel")
    args, kwargs = torch_internals.tree_map_only(torch.Tensor, lambda x: x.to("npu"), (args, kwargs))
    return parallel.module(*args, **kwargs)


def wrapping_on_one_device(original: Callable[..., None]) -> Callable[..., None]:
    """For DistributedDataParallel's `__init__`."""

    def initialise(
        self: Any, module: Any, device_ids: Any = None, output_device: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        if device_ids:
            device_ids = [torch_internals.Device("npu", 0)]
        output_device = None
        original(self, module, device_ids, output_device, *args, **kwargs)
        if self.find_unused_parameters or self.static_graph:
            torch_internals.pin_for_reducer()

    return initialise
