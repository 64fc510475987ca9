"""What importing `torch_npu.contrib.transfer_to_npu` changes. cuda.py asks `is_imported` for the rest."""

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
import torch.distributed as dist

from opdispatch.npu import torch_internals
from opdispatch.npu.compat import torch_npu_api
from opdispatch.npu.compat.patching import Patch, by, on
from opdispatch.reports import sites

MODULE = "torch_npu.contrib.transfer_to_npu"
_LIBRARIES_WITH_EXEMPTIONS = ("transformers", "accelerate", "peft", "trl")


def is_imported() -> bool:
    return MODULE in sys.modules


def reaches(frame: FrameType) -> bool:
    """Whether this frame's `torch.cuda` is `torch.npu`. PyTorch's is not: it would go on to call its C++ for CUDA."""
    if not is_imported():
        return False
    if sites.owner_of(frame) != sites.LIBRARY:
        return sites.is_users(frame)
    # torch_npu's own list is not among the facts. These libraries' probes, such as is_cuda_available, stand for it.
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return not (package in _LIBRARIES_WITH_EXEMPTIONS and frame.f_code.co_name.startswith("is_"))


def counterpart(name: str) -> Any:
    """What stands for this name of `torch.cuda`, if anything does. `amp` keeps its submodules, and is patched."""
    if name == "amp" or name not in torch.cuda.__all__:
        return None
    return getattr(torch_npu_api, "FloatTensor" if name == "DoubleTensor" else name, None)


def _unscripted(obj: Any, *args: Any, **kwargs: Any) -> Any:
    return obj


def _entering_npu(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def initialise(context: Any, device: Any) -> None:
        original(context, "npu" if str(device).startswith("cuda") else device)

    return initialise


def table() -> list[Patch]:
    patches = [
        Patch(on(torch.cuda.amp, "GradScaler"), by(torch_npu_api.amp.GradScaler), "torch_npu installs its own"),
        Patch(on(torch.jit, "script", "script_method"), by(_unscripted), "torch_npu turns TorchScript off"),
        Patch([torch_internals.DEVICE_CONTEXT_INITIALISER], _entering_npu, 'torch.device("cuda") stays what it is'),
    ]
    if dist.is_available():
        patches.append(Patch(on(dist, "is_nccl_available"), by(lambda: True), "nccl stands for hccl"))
    return patches
