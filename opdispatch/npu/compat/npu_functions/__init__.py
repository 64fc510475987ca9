"""The `npu_*` functions of `torch_npu` and `torch.ops.npu`. Each is made when a script first names it."""

from collections.abc import Callable
from typing import Any

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat import formats
from opdispatch.npu.compat.npu_functions.pointers import npu_change_data_ptr
from opdispatch.reports.caveats import Caveat, folded
from opdispatch.reports.session import AbsentName


def _is_known(name: str) -> bool:
    from opdispatch.registry.npu_functions import known

    return name in known().functions


def _require_in_release(name: str) -> None:
    from opdispatch.registry.npu_functions import known

    function, release = known().functions[name], state.current_target().release
    if function.is_in(release):
        return
    message = f"torch_npu {release.name} has no {name}, which is in {function.releases}"
    if session := state.current_session():
        # No finding, as `hasattr` may be choosing a fallback. An error that ends the script becomes one.
        caveat = Caveat(f"{message}; what the script does where it exists was not checked", "refusal", count=0)
        session.run.caveats = folded([*session.run.caveats, caveat])
    raise AbsentName(message)


def function_named(name: str) -> Callable[..., Any]:
    """`torch_npu.NAME`. Callers must not keep it, as the next check may be of another release."""
    from opdispatch.npu.compat.npu_functions import operators, uncomputed

    if not _is_known(name):
        raise AttributeError(f"module 'torch_npu' has no attribute {name!r}")
    _require_in_release(name)
    if name == npu_change_data_ptr.__name__:
        return npu_change_data_ptr
    return operators.function(name) or uncomputed.function(name)


def _operator_named(name: str) -> Any:
    """`torch.ops.npu.NAME`, or None for a name that is defined elsewhere, or nowhere."""
    if name in formats.CASTS or not (name.startswith("npu_") and _is_known(name)):
        return None
    from opdispatch.npu.compat.npu_functions import operators

    function = function_named(name)
    return operators.packet(name) or torch_internals.as_packet(function)


def register() -> None:
    torch_internals.serve_namespace("npu", _operator_named)
