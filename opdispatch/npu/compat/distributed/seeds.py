"""Random ops on a DTensor. PyTorch's own way needs a Philox generator, and the device's is the CPU's kind."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist

from opdispatch.npu import state
from opdispatch.npu.torch_internals import distributed

SEEDS = 1 << 31  # the generator reads 32 bits of a seed


class ShardSeeds(distributed.SeedTracker):
    """Gives each shard of a DTensor its own random numbers, and its replicas the same ones."""

    def __init__(self, device_mesh: Any, run_state_sync: bool = True) -> None:
        if run_state_sync:
            first_ranks_state = state.device.generator.get_state().to("npu")
            dist.broadcast(first_ranks_state, 0)
            state.device.generator.set_state(first_ranks_state.cpu())

    @contextlib.contextmanager
    def drawing(self, shard: int, generator: Any) -> Iterator[None]:
        own = state.device.generator
        seed = int(torch.randint(SEEDS, (), generator=generator or own, device="cpu"))
        before = own.get_state()
        own.manual_seed(seed + shard)
        try:
            yield
        finally:
            own.set_state(before)
