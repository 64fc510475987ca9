"""Making process groups: the back end `hccl`, those that it stands in for, and the lone rank of --world-size."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch.distributed as dist

from opdispatch.npu import state
from opdispatch.npu.compat import cuda
from opdispatch.npu.compat.distributed.group import Backends, Group
from opdispatch.npu.torch_internals import distributed

Function = Callable[..., Any]

HCCL = Backends("hccl", {"npu": "hccl"})
SIMULATED = {"hccl", "gloo", "fake"}


def _create(options: Any, backends: Backends | None) -> Group:
    ranks = options.global_ranks_in_group or range(options.group_size)
    return Group(backends or HCCL, options.store, options.group_rank, ranks, options.timeout)


def register() -> None:
    dist.Backend.register_backend("hccl", _create, extended_api=True, devices=["npu"])


def _backends_named(backend: str) -> Backends:
    name = backend.lower()
    if "nccl" in name:
        cuda.report('the back end "nccl"', '"hccl"')
        name = name.replace("nccl", "hccl").replace("cuda:", "npu:")
    if name in ("hccl", dist.Backend.UNDEFINED):
        return HCCL
    if name == "fake":
        return Backends(name, {"cpu": name, "npu": name}, is_fake=True)
    if ":" not in name:
        return Backends(name, {"cpu": name})
    by_device = dict(pair.partition(":")[::2] for pair in name.split(","))
    return Backends(name, by_device, is_fake="fake" in by_device.values())


def making_group(after: Callable[[], None], original: Function) -> Function:
    """For the function behind every group. Each is made as an `hccl` one, and then given the script's name for it."""
    signature = inspect.signature(original)

    def make(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        backends = _backends_named(arguments["backend"])
        if state.world_size():
            backends = backends._replace(is_fake=True)
        elif not SIMULATED.issuperset(backends.by_device.values()):
            return original(*args, **kwargs)
        group, store = original(**arguments | {"backend": "hccl", "backend_options": backends, "device_id": None})
        if isinstance(group, Group):
            distributed.name_backend(group, backends.name, backends.by_device)
            if not dist.is_initialized():
                _note_world(group)
        after()
        return group, store

    return make


def _note_world(group: Group) -> None:
    for session in state.device.sessions:
        session.rank = str(group.rank())
        if group.backends.is_fake and group.size() > 1:
            seen = f"only rank {group.rank()} of {group.size()} was seen"
            session.add_caveat(f"{seen}; the others may make other calls, or need more memory", "refusal")


def initialising(original: Function) -> Function:
    """For `init_process_group`."""
    signature = inspect.signature(original)

    @functools.wraps(original)
    def init_process_group(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        arguments.pop("device_id", None)  # any index means the one device
        if size := state.world_size():
            arguments |= {"init_method": None, "store": dist.HashStore(), "rank": 0, "world_size": size}
            if arguments.get("backend") == dist.Backend.MPI:  # PyTorch would ask MPI for the rank
                arguments["backend"] = dist.Backend.GLOO
        return original(**arguments)

    return init_process_group


def meeting_nobody(original: Function) -> Function:
    """For `rendezvous`, which an `init_process_group` that was imported before the check still calls."""

    def rendezvous(*args: Any, **kwargs: Any) -> Iterator[tuple[Any, int, int]]:
        size = state.world_size()
        return iter([(dist.HashStore(), 0, size)]) if size else original(*args, **kwargs)

    return rendezvous


def spawning_first_rank(original: Function) -> Function:
    """For `start_processes`, which is behind `torch.multiprocessing.spawn`."""

    @functools.wraps(original)
    def start_processes(fn: Function, args: Any = (), nprocs: int = 1, *others: Any, **kwargs: Any) -> Any:
        return original(fn, args, 1 if state.world_size() else nprocs, *others, **kwargs)

    return start_processes
