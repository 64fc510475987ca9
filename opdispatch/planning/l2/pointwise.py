"""Ops that are one scalar function. `promoted` plans the ordinary ones, and other families reuse its steps.

registry.d/pointwise.yaml explains the lists and rules.
"""

from collections.abc import Callable, Sequence
from typing import Any

from opdispatch.core import layouts
from opdispatch.core.dtypes import DTYPES, REAL_OF, promote, widened
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.arithmetic import ready
from opdispatch.planning.l2.promotion import by_policy, floating, result_type
from opdispatch.planning.planner import Planner

Operands = Sequence[Value | Scalar]


def tensors_of(operands: Operands) -> list[Value]:
    return [x for x in operands if isinstance(x, Value)]


def shape_of(operands: Operands) -> Shape:
    return layouts.broadcast_shapes(*(x.shape for x in tensors_of(operands)))


def _voters(p: Planner, operands: Operands) -> Operands:
    """The operands that have a say in the dtype."""
    return tensors_of(operands) if p.rule("scalars") == "coefficients" else operands


def operands_of(p: Planner, *arguments: Any) -> list[Value | Scalar]:
    """The arguments that were given. A number that stands for a tensor is uploaded."""
    given = [pair for pair in zip(p.op.signature.parameters, arguments, strict=False) if pair[1] is not None]
    declared = [x for parameter, x in given if parameter.kind == "Tensor"]
    operands = []
    for parameter, x in given:
        if isinstance(x, Scalar) and parameter.kind == "Tensor":
            x = p.constant(x, result_type(*declared))
            if parameter.name not in p.op.deferred:
                p.require(parameter.name, x.dtype)
        operands.append(x)
    tensors = {parameter.name: x for (parameter, _), x in zip(given, operands, strict=True) if isinstance(x, Value)}
    if p.rule("same_dtype"):
        p.require_same_dtype(**tensors)
    if p.rule("same_shape") and len({x.shape for x in tensors.values()}) > 1:
        shapes = " and ".join(str(list(x.shape)) for x in tensors.values())
        raise refusal(f"{' and '.join(tensors)} must have one shape, but have {shapes}")
    return operands


def result_of(p: Planner, dtype: str) -> str:
    """The dtype that the op gives for inputs of this one."""
    result = p.rule("result")
    if result == "floating" or (result, dtype) == ("numeric", "bool"):
        return floating(dtype)
    return result if result in DTYPES else REAL_OF.get(dtype, dtype) if result == "real" else dtype


def out_dtype_of(p: Planner, operands: Operands) -> str:
    if p.rule("result") in DTYPES:
        return p.out_dtype(p.rule("result"))
    if p.rule("out") != "same":
        return p.out_dtype(result_of(p, result_type(*_voters(p, operands))))
    dtype = result_of(p, promote(*(x.dtype for x in tensors_of(operands))))
    if p.out_dtype(dtype) != dtype:
        raise refusal(f"{p.op.signature.outputs[0]} is {p.out_dtype(dtype)}, but must be {dtype}")
    return dtype


def promoted_dtype(p: Planner, operands: Operands) -> str:
    """The operands' common dtype on this chip, checked against the lists that are `deferred`."""
    for name, x in zip(p.op.signature.names, operands, strict=False):
        if x.dtype in p.listed("checked"):
            p.require(name, x.dtype)
    tensors, policy = tensors_of(operands), p.rule("scalars")
    scalars = [x for x in _voters(p, operands) if isinstance(x, Scalar)]
    dtype = result_type(*tensors) if p.rule("weak_0d") else promote(*(x.dtype for x in tensors))
    for scalar in scalars:
        dtype = by_policy(p, policy, dtype, scalar) if policy else result_type(*operands)
    for name, x in zip(p.op.signature.names, operands, strict=False):
        if name in p.op.deferred:
            p.require(name, dtype, name if x.dtype == dtype else "the promoted type")
    return dtype


def compute_dtype(p: Planner, operands: Operands, dtype: str, out_dtype: str, prefix: str = "") -> str:
    """The dtype that the kernel is given for this promoted one. `prefix` picks the lists of one mode."""
    first = operands[0].dtype
    if first in p.listed(f"{prefix}uncast") and all(x.dtype == first for x in operands):
        return first
    for target in ("out", *DTYPES):
        if dtype in p.listed(f"{prefix}in_{target}"):
            return out_dtype if target == "out" else target
    return floating(dtype) if p.rule("result") == "floating" else dtype


def check_out(p: Planner, rule: str, out_dtype: str, **dtypes: str) -> None:
    """Refuse an out that the dtype named by this rule cannot be cast to."""
    subject = p.rule(rule, "result")
    if subject in dtypes:
        p.require_castable(dtypes[subject], out_dtype, "self" if subject == "first" else "the result")


def note_narrowing(p: Planner, given: str, dtype: str) -> None:
    p.narrowing(f"the chip computes in {dtype}, which cannot hold every {given}")


def _is_mixed(p: Planner, operands: Operands) -> bool:
    return {x.dtype for x in operands} <= p.listed("mixed")


def inputs_of(p: Planner, operands: Operands, dtype: str) -> list[Value]:
    """The operands after the chip's Contiguous, BroadcastTo and Cast."""
    shape = shape_of(operands)
    is_strided = p.rule("strided") and p.on_aicore(str(p.op.kernel), dtype)
    packed = [
        x if isinstance(x, Scalar) or (is_strided and x.dtype == dtype) else l0.contiguous(p, x) for x in operands
    ]
    if (which := p.rule("broadcasts")) and len({x.shape for x in tensors_of(packed)}) > 1:
        packed = [l0.broadcast_to(p, x, shape) if which == "all" or x.shape != shape else x for x in tensors_of(packed)]
    if _is_mixed(p, operands):
        return ready(p, packed, None, strided=True)
    scalar_dtype = widened(dtype) if p.rule("scalars") in (None, "coefficients") else dtype
    return [p.constant(x, scalar_dtype) if isinstance(x, Scalar) else l0.cast(p, x, dtype) for x in packed]


def launch(
    p: Planner,
    kernel: str,
    function: str | Callable[..., Any],
    inputs: Sequence[Value],
    dtype: str,
    result_dtype: str | None = None,
) -> Value:
    """As l0.pointwise, for a kernel that itself converts its inputs to `dtype`."""
    values = [x if widened(x.dtype) == widened(dtype) else p.assign(p.new(x.shape, dtype), x) for x in inputs]
    return p.map(function, values, p.launch_new(kernel, inputs, shape_of(inputs), result_dtype or dtype))


def dtypes_of(p: Planner, operands: Operands) -> tuple[str, str]:
    """The dtype that the kernel is given, and that of out."""
    promoted = promoted_dtype(p, operands)
    out_dtype = out_dtype_of(p, operands)
    dtype = compute_dtype(p, operands, promoted, out_dtype)
    check_out(p, "out", out_dtype, result=result_of(p, dtype), promoted=promoted, first=operands[0].dtype)
    return dtype, out_dtype


def finish(p: Planner, inputs: Sequence[Value], dtype: str, out_dtype: str, function: Any = None) -> Value:
    """The op's own launch, and the Cast to out."""
    if dtype in p.listed("unproven"):
        p.caveat(f"this op checks no dtype on {p.arch.name}, and a kernel for {dtype} may not exist")
    others = (name for name in p.op.lists if name in p.registry.kernels and dtype in p.listed(name))
    kernel = next(others, p.op.kernel or p.op.name)
    is_own = p.rule("mixed_gives_self") and _is_mixed(p, inputs)
    result_dtype = inputs[0].dtype if is_own else result_of(p, dtype)
    dtype = floating(dtype) if p.rule("result") == "floating" else dtype
    return l0.cast(p, launch(p, kernel, function or p.op.function, inputs, dtype, result_dtype), out_dtype)


def apply(p: Planner, operands: Operands, function: Any = None) -> Value:
    dtype, out_dtype = dtypes_of(p, operands)
    return finish(p, inputs_of(p, operands, dtype), dtype, out_dtype, function)


def promoted(p: Planner, *arguments: Any) -> Value:
    """Promote, Contiguous, Cast, one launch of the op's function, and Cast to out: for any tensors and scalars."""
    return apply(p, operands_of(p, *arguments))


def unary(p: Planner, x: Value) -> Value:
    """As `promoted`, but for dtypes whose result is known without the kernel."""
    out_dtype = out_dtype_of(p, [x])
    if x.dtype in p.listed("untouched"):
        p.returns_self = True
        return x
    if x.dtype in p.listed("copied"):
        return l0.contiguous(p, x)
    return l0.filled(p, x.shape, True, out_dtype) if x.dtype in p.listed("always_true") else apply(p, [x])


def clamp(p: Planner, x: Value, *bounds: Scalar | None) -> Value:
    operands = operands_of(p, x, *bounds)
    if len(operands) == 1:
        raise refusal("at least one of clip_value_min and clip_value_max must be given")
    is_half_open = None in bounds
    return apply(p, operands, ("maximum" if bounds[0] else "minimum") if is_half_open else None)


def addcmul(p: Planner, x: Value, first: Value, second: Value, value: Scalar) -> Value:
    operands: Operands = [x, first, second, value]
    dtype, out_dtype = dtypes_of(p, operands)
    inputs = inputs_of(p, operands, dtype)
    if dtype in p.listed("axpy_v2") and shape_of([x, second]) == x.shape and p.guard(value, lambda given: given == 1):
        return l0.cast(p, l0.pointwise(p, "AxpyV2", "axpy", inputs[:3]), out_dtype)
    return finish(p, inputs, dtype, out_dtype)
