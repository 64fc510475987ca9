"""What needs the other ranks' own data, under --world-size, where they do not exist."""

import functools
import inspect
import pickle
from collections.abc import Callable
from typing import Any

from opdispatch.npu import state

Function = Callable[..., Any]


def _no_other_rank() -> Exception:
    return state.not_simulated("an object from another rank, under --world-size,")


def unpickling(original: Function) -> Function:
    """For the function that reads an object that a collective delivered."""

    @functools.wraps(original)
    def unpickle(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except (EOFError, pickle.UnpicklingError):
            if state.world_size():
                raise _no_other_rank() from None
            raise

    return unpickle


def sharing_objects(original: Function) -> Function:
    """For a collective with a source. From another rank no length arrives, and PyTorch would use unwritten memory."""
    signature = inspect.signature(original)

    @functools.wraps(original)
    def share(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        if state.world_size() and (arguments.get("src") or arguments.get("group_src")):
            raise _no_other_rank()
        return original(*args, **kwargs)

    return share


def checkpointing_alone(original: Function) -> Function:
    """For a sharded checkpoint's link to the other ranks, which would each be given a share of the writing."""
    signature = inspect.signature(original)

    def initialise(*args: Any, **kwargs: Any) -> None:
        arguments = signature.bind(*args, **kwargs).arguments
        if state.world_size():
            arguments["use_dist"] = False
        original(**arguments)

    return initialise


def allowing_missing_shards(original: Function) -> Function:
    """For the test that a checkpoint's shards fill its tensors."""
    from torch.distributed.checkpoint import Metadata

    def validate(plans: Any, metadata: Metadata) -> Any:
        session = state.current_session()
        if session is None or not state.world_size():
            return original(plans, metadata)
        session.add_caveat("the sharded checkpoint that was saved holds only rank 0's shards", "values")
        return original([], Metadata({}))  # a pass, in the form that this version of PyTorch gives it

    return validate
