"""Calls that the chip refuses, or that torch_npu sends to the host, whatever their dtype."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from opdispatch.planning.pipeline import missing_ops
from opdispatch.registry.porting import porting
from opdispatch.registry.target import Target
from opdispatch.scanning.tree import Tree, last_name, text_of
from opdispatch.scanning.uses import Use

_ON_HOST = "keep it out of the hot loop, or write it with other ops"
_REFUSED = "compute it on the host, with .cpu(), or write it with other ops"


def _fate(name: str, overload: str, target: Target) -> Use | None:
    route, chip = target.aten.route(overload), target.arch
    use = Use(0, "", _REFUSED, survives_transfer=True, kind="refused", aten=f"aten::{overload}")
    if route.unserved or (route.aclop and not chip.traits.aclop):
        return replace(use, message=f"{name} has no kernel for a tensor on {chip.name}")
    if route.on_host or not route.is_registered:
        message = f"{name} has no kernel on the NPU, so a device tensor is copied to the host and back"
        return replace(use, kind="host_fallback", message=message, fix=_ON_HOST)
    op = target.registry.ops.get(target.aten.on_chip(route.op or "").lower())
    if op is None:
        return None
    if missing_ops(op, target):
        is_refused = not chip.traits.aclop
    else:
        is_refused = bool(op.accepts) and not target.dtypes(next(iter(op.accepts.values())))
    message = f"{name} calls aclnn{op.name}, which takes no dtype on {chip.name}"
    return replace(use, message=message, op=op.name) if is_refused else None


def _is_on_host(call: ast.Call) -> bool:
    """Whether the line itself puts the tensor there."""
    operands = call.args[:1] or [call.func]
    return any(last_name(each) == "cpu" or text_of(each) == "cpu" for top in operands for each in ast.walk(top))


def uses(tree: Tree, target: Target) -> Iterator[Use]:
    for call in tree.all(ast.Call):
        name = tree.path(call.func)
        overload = porting().calls.get(name)
        if not name and isinstance(call.func, ast.Attribute):
            name, overload = f".{call.func.attr}()", porting().methods.get(call.func.attr)
        if overload and not _is_on_host(call) and (use := _fate(name, overload, target)):
            yield replace(use, line=call.lineno)
