"""The `hccl` and `nccl` back ends of torch.distributed, run on gloo over host aliases."""

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from opdispatch.npu import backend, cuda, hollow
from opdispatch.npu.atens import mapped
from opdispatch.npu.cuda import Patch

_ON_GLOO = "cpu:gloo,npu:gloo"


def _collective(op: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A c10d op on device tensors."""
    originals: dict[torch.Tensor, torch.Tensor] = {}

    def lowered(x: torch.Tensor) -> torch.Tensor:
        host = backend.alias(x, backend.memory_of(x)) if x.is_npu else x
        # Every rank keeps the same tensors as shapes only, so one element can stand for each.
        host = hollow.made_up(host.new_empty(1)).clone() if host.is_meta else host
        originals[host] = x
        return host

    with backend.no_torch_function():
        results = op(*mapped(lowered, args), **mapped(lowered, kwargs))
    return mapped(lambda x: originals.get(x, x), results)


def register() -> None:
    for name in backend.collectives():
        backend.register(name, functools.partial(_collective, getattr(torch.ops.c10d, name.partition("::")[2]).default))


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
        return original(*given, **kwargs)

    return create


def apply(patch: Patch) -> None:
    if not dist.is_available():
        return
    for name, position in (("init_process_group", 0), ("new_group", 2)):
        patch(dist, name, _on_gloo(getattr(dist, name), position))
    initialise = torch.nn.parallel.DistributedDataParallel.__init__

    def on_one_device(
        self: Any, module: Any, device_ids: Any = None, output_device: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        initialise(self, module, device_ids and [cuda.Device("npu", 0)], None, *args, **kwargs)
        if self.find_unused_parameters or self.static_graph:
            backend.pin_for_reducer()

    patch(torch.nn.parallel.DistributedDataParallel, "__init__", on_one_device)
