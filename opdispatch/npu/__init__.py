"""A simulated `npu` device for PyTorch."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from opdispatch.core.errors import DispatchError
from opdispatch.npu import peak_parts, state, switches, torch_internals
from opdispatch.npu.allocator import allocator
from opdispatch.npu.compat import formats, npu_functions, patches, torch_npu_api
from opdispatch.npu.device import (
    allocations,
    attention,
    autocast,
    own_formulas,
    packed_sequences,
    quantised,
    routes,
    stepwise,
    transfers,
    undecomposed,
)
from opdispatch.registry.aten.facts import AtenFacts
from opdispatch.reports.session import Session


def _sparse(*args: Any, **kwargs: Any) -> Any:
    raise state.not_simulated("a sparse tensor on the device")


def _without_nesting(*args: Any) -> bool:
    """The test by which nn.TransformerEncoder chooses nested tensors, which the device cannot hold."""
    state.report("not_modelled", "nested tensors are not simulated, so this took the ordinary path")
    return False


def _install(facts: AtenFacts) -> None:
    """What stays for the life of the process. The facts at the first check decide which ops autocast sees."""
    if state.device.is_installed:
        return
    if name := torch_internals.installed_device_name():
        raise DispatchError(f"this process already has the device {name!r}; set TORCH_DEVICE_BACKEND_AUTOLOAD=0")
    torch_internals.install(torch_npu_api)
    torch_internals.register_fallback(routes.fallback)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        autocast.register(facts)
        for name in ("_to_sparse", "_to_sparse.sparse_dim"):
            torch_internals.register(name, _sparse)
        torch_internals.register("_sparse_coo_tensor_with_dims_and_tensors", _sparse, torch_internals.SPARSE_KEY)
        torch_internals.register("_nested_tensor_from_mask_left_aligned", _without_nesting)
        for part in (
            allocations,
            transfers,
            undecomposed,
            attention,
            formats,
            npu_functions,
            own_formulas,
            packed_sequences,
            quantised,
            stepwise,
        ):
            part.register()
        if torch.distributed.is_available():
            from opdispatch.npu.compat.distributed import bypasses, creation

            bypasses.register()
            creation.register()
    state.device.is_installed = True


def _follow(session: Session) -> None:
    routes.follow(session.target)
    allocator.settle()
    allocator.rules, allocator.capacity = session.target.aten.behaviour, session.memory_limit


def _close(session: Session) -> None:
    peak_parts.label_all()
    state.device.sessions.remove(session)
    if outer := state.current_session():
        _follow(outer)


@contextlib.contextmanager
def simulating(session: Session) -> Iterator[None]:
    """Make the device available, and record in this session. The device's name outlasts the block."""
    outer = state.current_session()
    if outer is None:
        switches.read_environment()
    _install(session.target.aten)
    _follow(session)
    with contextlib.ExitStack() as stack:
        if outer is None:
            patches.apply(stack)
            stack.enter_context(peak_parts.watching())
        elif outer.target == session.target:
            session.jit_compile = outer.jit_compile
        state.device.sessions.append(session)
        stack.callback(_close, session)
        yield
