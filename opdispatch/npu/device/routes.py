"""The kernels that follow the facts. Releases register different ops, so a check of another release replaces them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from opdispatch.npu import state, switches, torch_internals
from opdispatch.npu.device import allocations, attention, casts, dropout, kernel, undecomposed
from opdispatch.npu.mapping.adapters import foreach
from opdispatch.npu.mapping.calls import AtenOp
from opdispatch.npu.torch_internals import AUTOGRAD_KEY, KEY
from opdispatch.registry.target import Target

Kernel = Callable[..., Any]

# Where the facts register one of these, it is more than one call on host aliases.
_OWN_KERNELS: dict[str, Kernel] = {
    "_fused_sdp_choice": attention.back_end,
    "dropout": dropout.out_of_place,
    "dropout_": dropout.in_place,
    "to.device": casts.to_device,
    "to.dtype": casts.to_dtype,
    "to.other": casts.to_other,
}


@functools.cache
def _described(op: Any) -> AtenOp:
    """In its own namespace, torch_npu has kernels that the facts do not list."""
    return AtenOp(op.name(), op, needs_route=op.namespace != "npu")


def fallback(op: Any, *args: Any, **kwargs: Any) -> Any:
    return kernel.run(_described(op), *args, **kwargs)


def _apply_foreach(aten: AtenOp, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    session = state.current_session()
    if session and foreach.is_fused(aten, aten.bind(args, kwargs), session.target):
        return kernel.apply(aten, args, kwargs)
    return torch_internals.cpu_kernel(aten.function)(*args, **kwargs)  # PyTorch's loop over the ordinary op


def _kernel(name: str, is_kept_whole: bool) -> Kernel:
    if name in _OWN_KERNELS:
        return _OWN_KERNELS[name]
    # A script uses few of the ops, so each schema is read on the first call.
    described = functools.cache(lambda: _described(torch_internals.overload(name)))
    if is_kept_whole:
        return lambda *args, **kwargs: undecomposed.run_whole(described(), *args, **kwargs)
    apply = _apply_foreach if name.startswith("_foreach") else kernel.apply
    return lambda *args, **kwargs: apply(described(), args, kwargs)


def _registrations(target: Target) -> Iterator[tuple[str, str]]:
    """The overloads for which torch_npu has a kernel, each with a dispatch key."""
    facts = target.aten
    for name in facts.registered:
        route = facts.route(name)
        if route.decomposed_by_variable and switches.is_compatible_by_variable(target):
            continue
        yield name, KEY
        if route.kept_whole:
            yield name, AUTOGRAD_KEY


def follow(target: Target) -> None:
    """Give the device the kernels that torch_npu has. PyTorch decomposes the other ops, or calls the fallback."""
    registrations = list(_registrations(target))
    contiguous_makers = {} if target.aten.behaviour.keeps_strides else allocations.contiguous_makers()
    wanted = {*registrations, *((name, KEY) for name in contiguous_makers)}
    if wanted == state.device.routes:
        return
    kernels = {(name, KEY): maker for name, maker in contiguous_makers.items()}
    for name, key in registrations:
        if torch_internals.overload(name) is not None:
            kernels[name, key] = _kernel(name, target.aten.route(name).kept_whole)
    torch_internals.replace_routes(kernels)
    state.device.routes = wanted
