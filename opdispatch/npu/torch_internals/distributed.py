"""The private names of torch.distributed. A build of PyTorch without that package cannot import this."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d
from torch.distributed import distributed_c10d

from opdispatch.npu import torch_internals
from opdispatch.npu.torch_internals import Attribute, versions

GROUP_MAKER = Attribute(distributed_c10d, "_new_process_group_helper")  # behind every group and device mesh
INITIALISERS = [Attribute(owner, "init_process_group") for owner in (dist, distributed_c10d, dist.device_mesh)]
RENDEZVOUS = Attribute(distributed_c10d, "rendezvous")
UNPICKLER = Attribute(distributed_c10d, "_tensor_to_object")

# The other names by which some version of PyTorch calls a process group's method.
OTHER_METHOD_NAMES = {
    "all_gather_single": ("_allgather_base",),
    "all_gather_single_coalesced": ("allgather_into_tensor_coalesced",),
    "all_to_all_single": ("alltoall_base",),
    "reduce_scatter_single": ("_reduce_scatter_base",),
    "reduce_scatter_single_coalesced": ("reduce_scatter_tensor_coalesced",),
    "start_batch": ("_start_coalescing",),
    "end_batch": ("_end_coalescing",),
}
# The ops by which C++ goes round a group written in Python, each with the method that it stands for.
METHODS_BY_OP = {"c10d::_allgather_base_": "all_gather_single", "c10d::alltoall_": "alltoall"}


def with_every_spelling(group_class: Any) -> Any:
    for name, others in OTHER_METHOD_NAMES.items():
        for other in others:
            setattr(group_class, other, getattr(group_class, name))
    return group_class


def method_of(group: Any, name: str) -> Callable[..., Any]:
    """A method of PyTorch's own group, by the name that it has in this version."""
    return next(getattr(group, each) for each in (name, *OTHER_METHOD_NAMES.get(name, ())) if hasattr(group, each))


def fake_backend(rank: int, size: int) -> Any:
    return versions.fake_backend(_distributed_c10d.FakeProcessGroup, rank, size)


def serve(group: Any, device_type: str, backend: Any) -> None:
    """Tell PyTorch that the group takes tensors of this device."""
    group._register_backend(torch_internals.Device(device_type), dist.ProcessGroup.BackendType.GLOO, backend)
    group._set_default_backend(dist.ProcessGroup.BackendType.GLOO)


def name_backend(group: Any, name: str, by_device: dict[str, str]) -> None:
    """Set what `get_backend` and `get_backend_config` give, and what subgroups inherit."""
    world = distributed_c10d._world
    _, store = world.pg_map[group]
    world.pg_map[group] = name, store
    world.pg_backend_config[group] = ",".join(f"{device}:{backend}" for device, backend in by_device.items())


def factor_of(reduce_op: Any) -> float | torch.Tensor:
    """What a PREMUL_SUM multiplies by."""
    _, factor = reduce_op.__getstate__()
    return factor


def awaited(x: torch.Tensor) -> torch.Tensor:
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    return x.trigger_wait() if isinstance(x, AsyncCollectiveTensor) else x


def boxed_work(work: Any) -> Any:
    """For a kernel to return. It waits, as C++ would not keep the Python object alive."""
    return torch._C._distributed_c10d._create_work_from_future(work.get_future()).boxed()


def sharding_attributes() -> tuple[Attribute, Attribute]:
    """The class that seeds a DTensor's random ops, and its one instance. The import is slow."""
    from torch.distributed.tensor import _random

    return Attribute(_random, "OffsetBasedRNGTracker"), Attribute(_random, "_rng_tracker")


def checkpoint_attributes() -> tuple[Attribute, Attribute]:
    """What joins a sharded checkpoint's ranks, and what tests that no shard is missing. The import is slow."""
    from torch.distributed.checkpoint import default_planner, utils

    return Attribute(utils._DistWrapper, "__init__"), Attribute(default_planner, "_validate_global_plan")


class SeedTracker:
    """What DTensor asks of the object that seeds its random ops."""

    distribute_region_enabled = True

    def drawing(self, shard: int, generator: Any) -> contextlib.AbstractContextManager[None]:
        raise NotImplementedError

    def _manual_seed(self, seed: int) -> None:
        torch.manual_seed(seed)

    @contextlib.contextmanager
    def _distribute_region(self, spec: Any, generator: Any = None) -> Iterator[None]:
        shard = 0
        for placement, position, size in zip(spec.placements, spec.mesh.get_coordinate(), spec.mesh.shape, strict=True):
            if not (placement.is_replicate() or placement.is_partial()):
                shard = shard * size + position
        with self.drawing(shard, generator) if self.distribute_region_enabled else contextlib.nullcontext():
            yield


def source_of(work: Any) -> int:
    """The rank that a finished receive heard from."""
    return work._source_rank()


class Work(dist.Work):
    def _source_rank(self) -> int:
        return self.source_rank()
