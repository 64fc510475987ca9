"""A simulated `npu` device for PyTorch."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from opdispatch.core.errors import DispatchError
from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import collectives, patches, torch_npu_api
from opdispatch.npu.device import allocations, autocast, kernel, transfers, undecomposed
from opdispatch.npu.mapping import facts
from opdispatch.npu.mapping.adapters import is_fused_foreach
from opdispatch.npu.mapping.calls import Aten
from opdispatch.reports.session import Session


@functools.cache
def _lacking(op: Any) -> Aten:
    """An op with no kernel. Outside aten, torch_npu or the op's own package may have one that is not known here."""
    aten = Aten(op.name(), op)
    aten.is_fallback = op.namespace == "aten"
    return aten


def _fallback(op: Any, *args: Any, **kwargs: Any) -> Any:
    return kernel.run(_lacking(op), *args, **kwargs)


def _sparse(*args: Any, **kwargs: Any) -> Any:
    raise state.not_simulated("a sparse tensor on the device")


def _without_nesting(*args: Any) -> bool:
    """The test by which nn.TransformerEncoder chooses nested tensors, which the device cannot hold."""
    state.report("not_modelled", "nested tensors are not simulated, so this took the ordinary path")
    return False


def _kernel(name: str) -> Callable[..., Any]:
    described = functools.cache(lambda: Aten(f"aten::{name}", torch_internals.overload(name)))

    def foreach(*args: Any, **kwargs: Any) -> Any:
        aten = described()
        if state.sessions and is_fused_foreach(aten, aten.bind(args, kwargs), state.sessions[-1].arch):
            return kernel.run(aten, *args, **kwargs)
        return torch_internals.cpu_kernel(aten.function)(*args, **kwargs)  # PyTorch's loop over the ordinary op

    return foreach if name.startswith("_foreach") else lambda *args, **kwargs: kernel.run(described(), *args, **kwargs)


@functools.cache
def _install() -> None:
    if not torch_internals.has_python_back_ends():
        raise DispatchError(f"check needs torch 2.13 or later, and this is {torch.__version__}")
    if name := torch_internals.installed_device_name():
        raise DispatchError(f"this process already has the device {name!r}; set TORCH_DEVICE_BACKEND_AUTOLOAD=0")
    torch_internals.install(torch_npu_api)
    torch_internals.register_fallback(_fallback)
    with warnings.catch_warnings(action="ignore"):
        for name in {*facts.CALLS, *facts.LISTS["unknown"], *facts.LISTS["on_host"]} - facts.LISTS["kept_whole"]:
            if torch_internals.overload(name) is not None:
                torch_internals.register(name, _kernel(name))
        for name in ("_to_sparse", "_to_sparse.sparse_dim"):
            torch_internals.register(name, _sparse)
        torch_internals.register("_sparse_coo_tensor_with_dims_and_tensors", _sparse, torch_internals.SPARSE_KEY)
        torch_internals.register("_nested_tensor_from_mask_left_aligned", _without_nesting)
        for part in (allocations, transfers, undecomposed, autocast, collectives):
            part.register()


@contextlib.contextmanager
def simulating(session: Session) -> Iterator[None]:
    """Make the device available, and record in this session. The device's name outlasts the block."""
    _install()
    with contextlib.ExitStack() as stack:
        if not state.sessions:
            patches.apply(stack)
        elif state.sessions[-1].arch is session.arch:
            session.jit_compile = state.sessions[-1].jit_compile
        state.sessions.append(session)
        stack.callback(state.sessions.remove, session)
        yield
