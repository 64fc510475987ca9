"""The functions that are known and not computed. The run goes on wherever the shapes of their results are known."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.npu.compat.npu_functions.operators import mark_made_up
from opdispatch.npu.device.undecomposed import as_op, run_whole
from opdispatch.npu.mapping.calls import AtenOp, dtype_name, tensors_in
from opdispatch.registry.npu_functions import Function, ResultForm, known
from opdispatch.reports.session import Note

_NAMES_OF_FIRST = ("self", "input", "x", "x1", "query")  # the order of other keywords is not known


def _leading(args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The first argument that is a tensor or a list of them, or None."""
    candidates = [*args, *(kwargs[name] for name in _NAMES_OF_FIRST if name in kwargs)]
    return next((each for each in candidates if any(True for _ in tensors_in(each))), None)


def _check_dtype(name: str, function: Function, first: torch.Tensor) -> None:
    session, dtype = state.current_session(), dtype_name(first.dtype)
    if session is None or not function.dtypes:
        return
    absent = session.target.aten.behaviour.absent_dtypes
    if dtype in absent or not function.takes(dtype):
        usable = ", ".join(each for each in function.dtypes if each not in absent) or "no dtype that it has"
        message = f"the first tensor of {name} is {dtype}, but on {session.run.arch} it takes {usable}"
        session.add(Note("refused", message, dtype=dtype), f"npu::{name}", state.site())


def _placeholder(form: ResultForm, first: torch.Tensor) -> torch.Tensor:
    rows = first.shape[:-1]
    shapes = {"halved": (*rows, sum(first.shape[-1:]) // 2), "statistic": (*rows, 1), "row_scale": rows}
    dtypes = {"same": first.dtype, "halved": first.dtype, "int8": torch.int8}
    return first.new_ones(shapes.get(form, first.shape), dtype=dtypes.get(form, torch.float32))


def _placeholders(forms: Sequence[ResultForm], tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
    """They depend on every input, so that a backward pass reaches the layers before."""
    link = sum(x.flatten()[:0].sum() for x in tensors if x.requires_grad)
    results = [_placeholder(form, tensors[0]) for form in forms]
    return tuple((x + link).to(x.dtype) for x in results)


def _unknown_launches(aten: AtenOp, *_: Any) -> Iterator[Note]:
    yield Note("not_modelled", f"{aten.base} is known but not computed, so its values are placeholders")


@functools.cache
def function(name: str) -> Callable[..., Any]:
    facts = known().functions[name]
    op = as_op(f"npu::{name}", _placeholders)
    op.adapter = op.backward_adapter = _unknown_launches
    op.differentiable_results = len(facts.results or ())

    def call(*args: Any, **kwargs: Any) -> Any:
        leading = _leading(args, kwargs)
        first = next(tensors_in(leading), None)
        if first is not None:
            _check_dtype(name, facts, first)
        is_inplace = name.endswith("_")
        if first is None or (facts.results is None and not is_inplace):
            raise state.not_simulated(f"torch_npu.{name}")
        if is_inplace or not facts.results:
            run_whole(op, [], [first.detach()])
            if not is_inplace:
                return None
            mark_made_up(leading)
            return leading
        results = run_whole(op, facts.results, [first, *tensors_in([args, list(kwargs.values())])])
        mark_made_up(results)
        return results[0] if len(results) == 1 else results

    call.__name__ = call.__qualname__ = name
    return call
