"""Decorators that add a user's own ops to the registry."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from opdispatch import l0, registry
from opdispatch.dtypes import DTYPES, FLOATING, dtype_name, kind
from opdispatch.errors import DispatchError
from opdispatch.kernels.jobs import Routine
from opdispatch.l2.arithmetic import ready
from opdispatch.l2.promotion import result_type
from opdispatch.plan import Scalar, Value
from opdispatch.planner import Planner
from opdispatch.registry.facts import ByChip, DtypeList, Kernel, Op, Registry
from opdispatch.registry.lists import parse_dtypes
from opdispatch.specs import TensorSpec

F = TypeVar("F", bound=Callable[..., Any])
Dtypes = str | Sequence[str] | Mapping[str, str | Sequence[str]]  # a list as the registry writes it

_KINDS = {"bool": "bool", "int": "int", "float": "number", "str": "str", "list": "int[]", "tuple": "int[]"}
_OPTIONS = ("out", "arch", "api", "fuse")


def _parameters(function: Callable[..., Any]) -> dict[str, tuple[str, str]]:
    """By name, each parameter's kind and default as `args` writes them. Its annotation or default gives the kind."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in _OPTIONS or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise DispatchError(f"{function.__name__} may not take *args, **kwargs or one of {', '.join(_OPTIONS)}")
        has_default = parameter.default is not parameter.empty
        if has_default and type(parameter.default).__name__ not in _KINDS:
            raise DispatchError(f"the default of {name} must be a number, a flag, a string or a list of ints")
        annotated = getattr(parameter.annotation, "__name__", str(parameter.annotation)).partition("[")[0]
        declared = _KINDS.get(annotated) or _KINDS.get(type(parameter.default).__name__, "Tensor")
        found[name] = declared, f" = {parameter.default!r}" * has_default
    return found


def _known_aicore(facts: Registry, known: Op) -> DtypeList:
    """The AiCore list of an op of which the registry has only the dtypes."""
    slow = {arch.name: facts.dtypes(known.aicpu, arch) for arch in facts.architectures.values()}
    return ByChip(tuple((frozenset([name]), tuple(set(DTYPES) - dtypes)) for name, dtypes in slow.items()))


def _register(op: Op, dtypes: Dtypes | None, aicore: Dtypes | None, has_twin: bool) -> None:
    if not op.name.isidentifier():
        raise DispatchError(f"an op's name is one word, such as Swiglu, not {op.name!r}")
    tensors = [parameter.name for parameter in op.signature.parameters if parameter.kind == "Tensor"]
    with registry.amending() as facts:
        known = facts.ops.get(op.name.lower())
        if known and isinstance(known.family, str):
            raise DispatchError(f"{known.name} is built in; give your op another name, or amend it with an overlay")
        if known and known.family is None:
            accepted, fast = next(iter(known.accepts.values())), _known_aicore(facts, known)
        else:
            accepted, fast = parse_dtypes(facts, "reals"), parse_dtypes(facts, "floats")
        accepted = accepted if dtypes is None else parse_dtypes(facts, dtypes)
        is_taken = op.name in facts.kernels and not (known and known.family and known.kernel == op.name)
        kernel = f"Custom{op.name}" if is_taken else op.name
        facts.kernels[kernel] = Kernel(kernel, fast if aicore is None else parse_dtypes(facts, aicore))
        op = facts.ops[op.name.lower()] = replace(op, kernel=kernel, accepts=dict.fromkeys(tensors, accepted))
        if has_twin:
            facts.ops[f"inplace{op.name.lower()}"] = replace(op, name=f"Inplace{op.name}", twin_of=op.name)


def pointwise_op(
    name: str, *, dtypes: Dtypes | None = None, aicore: Dtypes | None = None, result: Any = None
) -> Callable[[F], F]:
    """Make a scalar function an op, with an Inplace twin. Parameters with a default are scalars, the others tensors.

    `result` is the result's dtype, or "floating" to turn integers into float32; by default it is the promoted one.
    """
    fixed = None if result is None or (isinstance(result, str) and result == "floating") else dtype_name(result)

    def family(p: Planner, *operands: Value | Scalar) -> Value:
        given = [x for x, each in zip(operands, p.op.signature.parameters, strict=True) if each.kind == "Tensor"]
        dtype = result_type(*given)
        if any(isinstance(x, Scalar) and kind(x.dtype) > kind(dtype) for x in operands):
            dtype = result_type(*operands)
        if result is not None and fixed is None and kind(dtype) < FLOATING:
            dtype = "float32"
        out_dtype = p.out_dtype(fixed or dtype)
        p.require_castable(fixed or dtype, out_dtype)
        inputs = ready(p, operands, dtype)
        return l0.cast(p, l0.pointwise(p, p.op.kernel or name, p.op.function, inputs, fixed or dtype), out_dtype)

    def decorate(function: F) -> F:
        plain = getattr(function, "py_func", function)
        parameters = _parameters(plain)
        kinds = {each: "Scalar" if default else "Tensor" for each, (_, default) in parameters.items()}
        if "Tensor" not in kinds.values():
            raise DispatchError(f"{name} needs a parameter without a default, which is its tensor")
        args = ", ".join(f"{each}: {kinds[each]}{default}" for each, (_, default) in parameters.items())
        _register(Op(name, args, family, function=plain), dtypes, aicore, has_twin=True)
        return function

    return decorate


def custom_op(
    name: str, *, shape: Callable[..., TensorSpec], dtypes: Dtypes | None = None, aicore: Dtypes | None = None
) -> Callable[[F], F]:
    """Make a kernel an op. `shape` maps its arguments, with a TensorSpec for each tensor, to the result's spec.

    The kernel takes the same arguments, with contiguous arrays, and then the array to fill.
    """

    def decorate(kernel: F) -> F:
        def family(p: Planner, *arguments: Any) -> Value:
            packed = [l0.contiguous(p, x) if isinstance(x, Value) else x for x in arguments]
            spec = shape(*(x.spec if isinstance(x, Value) else x for x in packed))
            if not isinstance(spec, TensorSpec):
                raise DispatchError(f"the shape function must return a TensorSpec, not {spec!r:.80}")

            def run(*arrays: Any) -> None:
                remaining = iter(arrays)
                kernel(*(next(remaining) if isinstance(x, Value) else x for x in packed), arrays[-1])

            tensors, out_dtype = [x for x in packed if isinstance(x, Value)], p.out_dtype(spec.dtype)
            p.require_castable(spec.dtype, out_dtype)
            filled = p.record(p.op.kernel or name, tensors, spec.shape, spec.dtype)
            p.compute(Routine(run), tensors, [filled])
            return l0.cast(p, filled, out_dtype)

        args = ", ".join(f"{each}: {declared}{default}" for each, (declared, default) in _parameters(shape).items())
        _register(Op(name, args, family), dtypes, aicore, has_twin=False)
        return kernel

    return decorate
