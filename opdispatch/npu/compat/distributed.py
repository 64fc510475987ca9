"""Process groups that name `hccl` or `nccl`, which run on gloo, and the wrappers for several devices."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import cuda

_ON_GLOO = "cpu:gloo,npu:gloo"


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
        for session in state.device.sessions:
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
