"""What the memory at the peak was for.

An op cannot tell that its result will be a gradient or an optimiser's state. So blocks are labelled later: when a
module gets its weights, after a backward pass, and round an optimiser's step. A block that is alive then, and older
than the peak, was a part of the peak.
"""

import atexit
import contextlib
import dataclasses
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from opdispatch.npu import state, torch_internals
from opdispatch.npu.allocator import Block, allocator
from opdispatch.reports.model import PeakParts
from opdispatch.reports.session import Session

# By id, since a class of the script's may have no hash. PyTorch cannot swap a parameter that has a weak reference.
_modules: weakref.WeakValueDictionary[int, torch.nn.Module] = weakref.WeakValueDictionary()
_optimisers: weakref.WeakValueDictionary[int, torch.optim.Optimizer] = weakref.WeakValueDictionary()


def note_peak(session: Session) -> None:
    """Split a new peak by the labels so far."""
    allocator.settle()
    known = allocator.bytes_by_part
    session.last_block_of_peak = allocator.last_number
    session.run.peak_parts = PeakParts(**known, other=session.run.peak_bytes - sum(known.values()))


def _label_block(block: Block, part: str) -> None:
    block.part = part
    allocator.bytes_by_part[part] += block.size
    for session in state.device.sessions:
        parts = session.run.peak_parts
        if parts and block.number <= session.last_block_of_peak:
            changes = {part: getattr(parts, part) + block.size, "other": parts.other - block.size}
            session.run.peak_parts = dataclasses.replace(parts, **changes)


def _label(values: Iterable[Any], part: str) -> None:
    """The first label stays, so memory that is shared counts once."""
    with torch_internals.no_torch_function(), allocator.lock:
        allocator.settle()
        for value in values:
            for memory in torch_internals.memories_under(value):
                if memory.block and memory.block.part is None and not memory.is_resized:
                    _label_block(memory.block, part)


def _label_weights(parameters: Iterable[torch.Tensor | None]) -> None:
    present = [parameter for parameter in parameters if parameter is not None]
    _label(present, "parameters")
    with torch_internals.no_torch_function():
        _label([parameter.grad for parameter in present if parameter.is_leaf], "gradients")


def _label_optimiser(optimiser: torch.optim.Optimizer, *_: Any) -> None:
    _optimisers[id(optimiser)] = optimiser
    for group in optimiser.param_groups:
        _label_weights(group["params"])
    states = list(getattr(optimiser, "state", {}).values())  # one that wraps another may have none
    _label([leaf for each in states for leaf in _leaves(each)], "optimiser")


def _leaves(value: Any) -> Iterable[Any]:
    is_flat = type(value) is dict and all(type(member) is torch.Tensor for member in value.values())
    return value.values() if is_flat else torch_internals.tree_leaves(value)


def _label_modules() -> None:
    _label_weights(each for module in list(_modules.values()) for each in torch_internals.own_parameters(module))


def label_all() -> None:
    _label_modules()
    for optimiser in list(_optimisers.values()):
        _label_optimiser(optimiser)


def _on_new_parameter(module: torch.nn.Module, name: str, parameter: torch.Tensor) -> None:
    _modules[id(module)] = module
    _label([parameter], "parameters")


def labelling_module(original: Callable[..., Any]) -> Callable[..., Any]:
    """For a method that gives a module other weights."""

    @functools.wraps(original)
    def run(module: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        result = original(module, *args, **kwargs)
        if parameters := torch_internals.own_parameters(module):
            _modules[id(module)] = module
            _label_weights(parameters)
        return result

    return run


def labelling_gradients(run_backward: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        is_outermost = torch_internals.current_node() is None  # checkpointing runs a pass for each layer
        try:
            return run_backward(*args, **kwargs)
        finally:
            if is_outermost and kwargs.get("accumulate_grad"):
                _label_modules()

    return run


@contextlib.contextmanager
def watching() -> Iterator[None]:
    atexit.register(label_all)  # a script's check is never closed
    try:
        with (
            register_module_parameter_registration_hook(_on_new_parameter),
            register_optimizer_step_pre_hook(_label_optimiser),
            register_optimizer_step_post_hook(_label_optimiser),
        ):
            yield
    finally:
        atexit.unregister(label_all)
