"""The functions that are computed, as PyTorch's operators: a schema from the registry, and a formula."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opdispatch.core.errors import MISSING_ARGUMENT, DispatchError
from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat.npu_functions.formulas import FORMULAS, NotComputed
from opdispatch.npu.device.undecomposed import run_whole
from opdispatch.npu.mapping.adapters import npu_functions as adapters
from opdispatch.npu.mapping.calls import Arguments, AtenOp, tensors_in
from opdispatch.registry.npu_functions import Operator, overloads_of
from opdispatch.reports.session import Note

_FORMULA_ERRORS = (RuntimeError, IndexError, ValueError, TypeError, ArithmeticError)


def mark_made_up(results: Any) -> None:
    for tensor in tensors_in(results):
        if tensor.is_npu:
            torch_internals.memory_of(tensor).is_placeholder = True


def _write_back(destination: torch.Tensor, result: torch.Tensor) -> None:
    """The kernel writes in place, so this is no launch."""
    if result.requires_grad:  # only autograd can give the destination this history
        destination.copy_(result)
        return
    host, computed = torch_internals.on_host(destination), torch_internals.on_host(result)
    if not (host.is_meta or computed.is_meta):
        host.copy_(computed)
    if torch_internals.memory_of(result).is_placeholder:
        mark_made_up(destination)
    torch.autograd.graph.increment_version(destination)


class _Overload:
    """Its `run` is the operator's one kernel."""

    def __init__(self, overload: str, facts: Operator) -> None:
        self.name = overload.partition(".")[0]
        self.formula = FORMULAS[self.name]
        schema = torch_internals.define(f"npu::{overload}", facts.schema_, self.run)
        self.defaults = {each.name: each.default_value for each in schema.arguments}
        self.required = [each.name for each in schema.arguments if str(each.type) == "Tensor"]
        self.returns_list = str(schema.returns[0].type) == "List[Tensor]"
        self.op = AtenOp(f"npu::{self.name}", self._compute, self.defaults)
        self.op.is_random = self.formula.is_random
        self.op.differentiable_results = 1 if facts.backward else self.formula.most_results
        self.op.adapter = functools.partial(adapters.forward, facts)
        self.op.backward_adapter = functools.partial(adapters.backward, facts, self.op)

    def _compute(self, *args: Any) -> Any:
        return self.formula(self.op.bind(args, {}))

    def _with_required(self, arguments: Arguments) -> Arguments:
        """PyTorch lets None stand for any tensor. The run goes on where the formula has a stand-in."""
        for name in self.required:
            if arguments[name] is not None:
                continue
            message = f"{name} is None, but {self.name} requires it"
            stand_in = self.formula.stand_ins.get(name)
            fix = "pass a tensor of ones" if stand_in else None
            if session := state.current_session():
                session.add(Note("refused", message, fix, status=MISSING_ARGUMENT), self.op.name, state.site())
            if stand_in is None:
                raise DispatchError(message, MISSING_ARGUMENT, chip_refuses=True)
            arguments = arguments | {name: stand_in(arguments)}
        return arguments

    def _results(self, arguments: Arguments, left_out: Sequence[str]) -> Any:
        try:
            return run_whole(self.op, *arguments.values())
        except NotComputed as error:
            raise state.not_simulated(f"{self.name} with {error}") from None
        except DispatchError:
            raise
        except _FORMULA_ERRORS as error:
            if left_out:
                raise state.not_simulated(f"{self.name} with {', '.join(left_out)}") from error
            raise

    def run(self, *args: Any, **kwargs: Any) -> Any:
        arguments = self._with_required(self.op.bind(args, kwargs))
        if all(x.is_meta for x in tensors_in(list(arguments.values()))):
            results = self.formula(arguments)
        else:
            results = self._on_device(arguments)
        return list(results) if self.returns_list else results

    def _on_device(self, arguments: Arguments) -> Any:
        left_out = self.formula.left_out(arguments, self.defaults)
        if left_out:
            message = f"{self.name} is not computed or checked with {', '.join(left_out)}, so it gives placeholders"
            state.report("not_modelled", message, aten=self.op.name)
        results = self._results(arguments, left_out)
        if left_out:
            mark_made_up(results)
        if not self.formula.writes:
            return results
        destinations = list(tensors_in([arguments[name] for name in self.formula.writes]))
        for destination, result in zip(destinations, results, strict=False):
            _write_back(destination, result)
        return tuple(destinations[: self.formula.most_results])


@functools.cache
def _overloads(name: str) -> list[_Overload]:
    return [_Overload(overload, facts) for overload, facts in overloads_of(name).items()]


@functools.cache
def packet(name: str) -> Any:
    """`torch.ops.npu.NAME`, or None if the function is not computed."""
    return torch_internals.defined_packet("npu", name) if _overloads(name) else None


@functools.cache
def function(name: str) -> Callable[..., Any] | None:
    """`torch_npu.NAME`, or None if it is not computed."""
    if not _overloads(name):
        return None
    parameters = {parameter for each in _overloads(name) for parameter in each.defaults}

    def call(*args: Any, **kwargs: Any) -> Any:
        if "input" in kwargs and "self" in parameters:  # the manual's name for it
            args = (kwargs.pop("input"), *args)
        if FORMULAS[name].has_unlisted_options:
            unlisted = [key for key, value in kwargs.items() if key not in parameters and value is not None]
            if unlisted:
                raise state.not_simulated(f"{name} with {', '.join(unlisted)}")
            kwargs = {key: value for key, value in kwargs.items() if key in parameters}
        return packet(name)(*args, **kwargs)

    call.__name__ = call.__qualname__ = name
    return call
