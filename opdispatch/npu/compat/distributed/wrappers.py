"""PyTorch's wrappers for several devices, in a process that has one."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import cuda
from opdispatch.reports import sites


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


def sharding_on_one_device(original: Callable[..., None]) -> Callable[..., None]:
    """For FullyShardedDataParallel's `__init__`."""
    signature = inspect.signature(original)

    @functools.wraps(original)
    def initialise(*args: Any, **kwargs: Any) -> None:
        arguments = signature.bind(*args, **kwargs).arguments
        device = arguments.get("device_id")
        arguments["device_id"] = cuda.redirected("npu" if isinstance(device, int) else device)
        original(**arguments)

    return initialise


def meshing_on_device(original: Callable[..., None]) -> Callable[..., None]:
    """For DeviceMesh's `__init__`."""

    @functools.wraps(original)
    def initialise(self: Any, device_type: str, *args: Any, **kwargs: Any) -> None:
        original(self, cuda.redirected(device_type).type if device_type == "cuda" else device_type, *args, **kwargs)

    return initialise


def first_for_pytorch(original: Callable[[], int]) -> Callable[[], int]:
    """For `torch.npu.current_device`. Sharding compares it with the index of its tensors, which is always 0."""

    def current_device() -> int:
        return 0 if sites.owner_of(sys._getframe(1)) == sites.TORCH else original()

    return current_device
