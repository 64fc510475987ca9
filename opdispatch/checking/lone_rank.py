"""`--world-size`: one process plays rank 0 of a larger job."""

import contextlib
import os
from collections.abc import Sequence

from opdispatch.core.errors import DispatchError

MOST_RANKS = 1 << 14
LAUNCHING_MODULES = ("torch.distributed.run", "torch.distributed.launch", "accelerate.commands", "deepspeed.launcher")


def require_valid(world_size: int) -> None:
    if not isinstance(world_size, int) or not 1 <= world_size <= MOST_RANKS:
        raise DispatchError(f"the world size must be from 1 to {MOST_RANKS:,}, not {world_size!r:.80}")


def require_no_launcher(arguments: Sequence[str]) -> None:
    """`arguments` are Python's."""
    if arguments[0] == "-m" and arguments[1].startswith(LAUNCHING_MODULES):
        raise DispatchError(
            "--world-size runs rank 0 in place of a launcher; name the script alone, or leave --world-size out"
        )


def variables(world_size: int | None) -> dict[str, str]:
    """What torchrun gives the first rank, with all ranks on one machine. Nothing listens at the address."""
    if world_size is None:
        return {}
    return {
        **dict.fromkeys(("RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK"), "0"),
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"), str(world_size)),
        "GROUP_WORLD_SIZE": "1",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "29500",
        "TORCHELASTIC_RUN_ID": "opdispatch",
        "TORCHELASTIC_RESTART_COUNT": "0",
    }


def in_environment(world_size: int | None) -> contextlib.AbstractContextManager[object]:
    from unittest import mock

    return mock.patch.dict(os.environ, variables(world_size)) if world_size else contextlib.nullcontext()
