"""Elementwise ops and losses that have launches only. Their tensors are broadcast and promoted as in PyTorch."""

from collections.abc import Sequence
from typing import Any

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape, broadcast_shapes
from opdispatch.planning import l0, listed
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2 import promotion
from opdispatch.planning.l2.losses import MEAN, NONE, SUM
from opdispatch.planning.planner import Planner

_SCALAR_OPERANDS = ("self", "other")  # any other scalar is a coefficient, and has no say in the dtype


def _operands(p: Planner, arguments: Sequence[Any]) -> list[Value | Scalar]:
    named = listed.by_name(p, arguments).items()
    return [x for name, x in named if isinstance(x, Value) or (isinstance(x, Scalar) and name in _SCALAR_OPERANDS)]


def _common_dtype(p: Planner, arguments: Sequence[Any]) -> str:
    return promotion.result_type(*_operands(p, arguments))


def _listed_dtype(p: Planner, arguments: Sequence[Any]) -> str:
    """The dtype to look up. The lists assume inputs of one dtype, so mixed ones pass if either reading does."""
    name = next(iter(p.op.accepts))
    own, common = listed.by_name(p, arguments)[name].dtype, _common_dtype(p, arguments)
    if len({x.dtype for x in arguments if isinstance(x, Value)}) > 1:
        p.caveat("the inputs differ in dtype; whether the chip takes that, and which casts it adds, is not known")
    if common in p.target.dtypes(p.op.accepts[name]):
        return common
    p.require(name, own)
    return own


def _launch(
    p: Planner, arguments: Sequence[Any], computed_in: str, result_dtype: str, shape: Shape | None = None
) -> Value:
    by = _listed_dtype(p, arguments)
    inputs = [
        l0.cast(p, l0.contiguous(p, x), computed_in) if isinstance(x, Value) else p.constant(x, computed_in)
        for x in _operands(p, arguments)
    ]
    broadcast = broadcast_shapes(*(x.shape for x in inputs))
    return listed.launch_new(p, inputs, broadcast if shape is None else shape, result_dtype, by=by)


def promoted(p: Planner, *arguments: Any) -> Value:
    dtype = _common_dtype(p, arguments)
    return _launch(p, arguments, dtype, dtype)


def floating(p: Planner, *arguments: Any) -> Value:
    """Integers and bools give float32."""
    dtype = promotion.floating(_common_dtype(p, arguments))
    return _launch(p, arguments, dtype, dtype)


def predicate(p: Planner, *arguments: Any) -> Value:
    return _launch(p, arguments, _common_dtype(p, arguments), "bool")


def _is_reduced(reduction: int) -> bool:
    if reduction not in (NONE, MEAN, SUM):
        raise refusal(f"reduction is {reduction}, but must be 0 (none), 1 (mean) or 2 (sum)")
    return reduction != NONE


def loss(p: Planner, *arguments: Any) -> Value:
    """A loss for each element, or one number."""
    dtype = _common_dtype(p, arguments)
    shape = () if _is_reduced(listed.by_name(p, arguments)["reduction"]) else None
    return _launch(p, arguments, dtype, dtype, shape)


def nll_loss_2d(p: Planner, x: Value, target: Value, weight: Value, reduction: int, ignored: int) -> list[Value]:
    shape = () if _is_reduced(reduction) else target.shape
    results = [p.new(shape, p.out_dtype(x.dtype)), p.new((), p.out_dtype(x.dtype, position=1))]
    listed.launch(p, [x, target, weight], results, attributes={"reduction": reduction})
    return results


def log_sigmoid(p: Planner, x: Value) -> list[Value | None]:
    """The kernel does not write the buffer that PyTorch's CPU kernel keeps for the gradient."""
    return [listed.launch_new(p, [x], x.shape, x.dtype), None]


def gated(p: Planner, x: Value, dim: int) -> Value:
    """One half of x along a dimension, gated by the other."""
    dim = p.dim(dim, x.rank)
    if x.rank == 0 or x.shape[dim] % 2:
        raise refusal(f"self has the shape {list(x.shape)}, but dimension {dim} must have an even size")
    half = x.narrow(dim, 0, x.shape[dim] // 2)
    return listed.launch_new(p, [x], half.shape, x.dtype, attributes={"dim": dim})
