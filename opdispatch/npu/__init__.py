"""A simulated `npu` device for PyTorch."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from opdispatch.core.errors import DispatchError
from opdispatch.npu import state, switches, torch_internals
from opdispatch.npu.compat import collectives, patches, torch_npu_api
from opdispatch.npu.device import (
    allocations,
    attention,
    autocast,
    kernel,
    own_formulas,
    packed_sequences,
    quantised,
    stepwise,
    transfers,
    undecomposed,
)
from opdispatch.npu.mapping.adapters import foreach
from opdispatch.npu.mapping.calls import AtenOp
from opdispatch.registry.aten.facts import AtenFacts
from opdispatch.reports.session import Session


@functools.cache
def _described(op: Any) -> AtenOp:
    """In its own namespace, torch_npu has kernels that the facts do not list."""
    return AtenOp(op.name(), op, needs_route=op.namespace != "npu")


def _fallback(op: Any, *args: Any, **kwargs: Any) -> Any:
    return kernel.run(_described(op), *args, **kwargs)


def _sparse(*args: Any, **kwargs: Any) -> Any:
    raise state.not_simulated("a sparse tensor on the device")


def _without_nesting(*args: Any) -> bool:
    """The test by which nn.TransformerEncoder chooses nested tensors, which the device cannot hold."""
    state.report("not_modelled", "nested tensors are not simulated, so this took the ordinary path")
    return False


def _run_foreach(aten: AtenOp, /, *args: Any, **kwargs: Any) -> Any:
    session = state.current_session()
    if session and foreach.is_fused(aten, aten.bind(args, kwargs), session.target):
        return kernel.run(aten, *args, **kwargs)
    return torch_internals.cpu_kernel(aten.function)(*args, **kwargs)  # PyTorch's loop over the ordinary op


def _kernel(name: str) -> Callable[..., Any]:
    # A script uses few of the ops, so each schema is read on the first call.
    described = functools.cache(lambda: _described(torch_internals.overload(name)))
    run = _run_foreach if name.startswith("_foreach") else kernel.run
    return lambda *args, **kwargs: run(described(), *args, **kwargs)


def _register_routes(facts: AtenFacts) -> None:
    """Give the device the kernels that torch_npu has. PyTorch decomposes the other ops, or calls the fallback."""
    for name in facts.registered():
        if torch_internals.overload(name) is None:
            continue
        if facts.route(name).decomposed_by_variable and switches.compatibility.by_variable:
            continue
        if facts.route(name).kept_whole:
            undecomposed.keep_whole(_described(torch_internals.overload(name)))
        else:
            torch_internals.register(name, _kernel(name))


def _install(facts: AtenFacts) -> None:
    """PyTorch keeps registrations for good, so the facts at the first check decide which ops it decomposes."""
    if state.device.is_installed:
        return
    if name := torch_internals.installed_device_name():
        raise DispatchError(f"this process already has the device {name!r}; set TORCH_DEVICE_BACKEND_AUTOLOAD=0")
    torch_internals.install(torch_npu_api)
    torch_internals.register_fallback(_fallback)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _register_routes(facts)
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
            collectives,
            own_formulas,
            packed_sequences,
            quantised,
            stepwise,
        ):
            part.register()
    state.device.is_installed = True


@contextlib.contextmanager
def simulating(session: Session) -> Iterator[None]:
    """Make the device available, and record in this session. The device's name outlasts the block."""
    outer = state.current_session()
    if outer is None:
        switches.read_environment()
    _install(session.target.aten)
    with contextlib.ExitStack() as stack:
        if outer is None:
            patches.apply(stack)
        elif outer.target == session.target:
            session.jit_compile = outer.jit_compile
        state.device.sessions.append(session)
        stack.callback(state.device.sessions.remove, session)
        yield
