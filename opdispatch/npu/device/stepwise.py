"""The `_foreach` ops that round after each step in float16, where other ops round once."""

import contextvars
import functools
from typing import Any

import torch
from torch import Tensor

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.calls import Arguments, AtenOp

# PyTorch loops over these, so the device sees only addcdiv.
_LOOPS = ("_foreach_addcdiv.ScalarList", "_foreach_addcdiv_.ScalarList")
_is_in_loop = contextvars.ContextVar("is_in_loop", default=False)
_TURNS = ("addcdiv", "addcdiv_")


def may_apply_to(call: AtenCall) -> bool:
    """As far as the call itself tells, in a loop or not."""
    if not (call.route.float16_by_steps or call.aten.base in _TURNS):
        return False
    return all(x.dtype == torch.float16 for x in call.aliases())


def applies_to(call: AtenCall) -> bool:
    return may_apply_to(call) and (call.route.float16_by_steps or _is_in_loop.get())


def _terms(arguments: Arguments) -> list[Tensor]:
    """What is added to each tensor of the list."""
    if "alpha" in arguments:
        return [other * -arguments["alpha"] for other in arguments["other"]]
    scalars = torch.as_tensor(arguments["scalars"], device="cpu").tolist()
    return [a / b * scalar for a, b, scalar in zip(arguments["tensor1"], arguments["tensor2"], scalars, strict=True)]


def compute(aten: AtenOp, arguments: Arguments) -> Any:
    if "value" in arguments:  # one turn of a loop
        term = arguments["tensor1"] / arguments["tensor2"] * arguments["value"]
        return arguments["self"].add_(term) if aten.written else arguments["self"] + term
    add = torch_internals.overload("_foreach_add_.List" if aten.written else "_foreach_add.List")
    return add(arguments["self"], _terms(arguments))


def _loop(name: str, *args: Any) -> Any:
    token = _is_in_loop.set(state.current_target().aten.route(name).float16_by_steps)
    try:
        return torch_internals.cpu_kernel(torch_internals.overload(name))(*args)
    finally:
        _is_in_loop.reset(token)


def register() -> None:
    for name in _LOOPS:
        torch_internals.register(name, functools.partial(_loop, name))
