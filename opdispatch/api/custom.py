"""Decorators that add a user's own ops to the registry."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from opdispatch import registry
from opdispatch.core.dtypes import DTYPES, dtype_name
from opdispatch.core.errors import DispatchError
from opdispatch.core.signature import REQUIRED, Parameter, Signature
from opdispatch.core.specs import TensorSpec
from opdispatch.kernels.jobs import Routine
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.pointwise import promoted
from opdispatch.planning.planner import Planner
from opdispatch.registry.facts import ByChip, DtypeList, Kernel, Op, Registry
from opdispatch.registry.lists import parse_dtypes
from opdispatch.registry.options.pointwise import PointwiseOptions

F = TypeVar("F", bound=Callable[..., Any])
Dtypes = str | Sequence[str] | Mapping[str, str | Sequence[str]]  # a list as the registry writes it

_KINDS = {"bool": "bool", "int": "int", "float": "number", "str": "str", "list": "int[]", "tuple": "int[]"}
_OPTIONS = ("out", "arch", "api", "fuse")


def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    """A function's parameters. The annotation, or else the default, gives the kind of each."""
    found = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in _OPTIONS or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise DispatchError(f"{function.__name__} may not take *args, **kwargs or one of {', '.join(_OPTIONS)}")
        default = REQUIRED if parameter.default is parameter.empty else parameter.default
        if default is not REQUIRED and default is not None and type(default).__name__ not in _KINDS:
            raise DispatchError(f"the default of {name} must be a number, a flag, a string, a list of ints or None")
        annotated = re.split(r"\W", getattr(parameter.annotation, "__name__", str(parameter.annotation)))[0]
        declared = _KINDS.get(annotated) or _KINDS.get(type(default).__name__, "Tensor")
        found.append(Parameter(name, declared, default, is_optional=default is None))
    return found


def _may_raise(function: Callable[..., Any]) -> bool:
    """Whether a function has a `raise` or an `assert`. Numba's reading of it needs no source file."""
    from numba.core import compiler, errors, ir

    try:
        blocks = compiler.run_frontend(function).blocks.values()
    except (errors.NumbaError, errors.UnsupportedBytecodeError):
        return False  # compiling it will say what is wrong
    statements = (statement for block in blocks for statement in block.body)
    return any(isinstance(each, ir.Raise | ir.TryRaise) and each.exception is not None for each in statements)


def _scalar_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """The parameters of a scalar function: tensors, but for those with a default."""
    parameters = _parameters(function)
    if all(each.default is not REQUIRED for each in parameters):
        raise DispatchError(f"{function.__name__} needs a parameter without a default, which is its tensor")
    for each in parameters:
        if each.default is not REQUIRED and not isinstance(each.default, int | float):
            raise DispatchError(f"the default of {each.name} must be a number")
    # A compiled loop cannot pass an exception on, and would return with its result half written.
    if inspect.isfunction(function) and _may_raise(function):
        raise DispatchError(f"{function.__name__} may not raise or assert; return a value such as NaN instead")
    return [replace(each, kind="Tensor" if each.default is REQUIRED else "Scalar") for each in parameters]


def _bare_name(name: object) -> str:
    """An op's name without aclnn's prefix, which callers may add or leave off."""
    bare = re.sub("(?i)^aclnn", "", name) if isinstance(name, str) else ""
    if not bare.isidentifier():
        raise DispatchError(f"the decorator takes the op's name, one word such as 'Swiglu', not {name!r:.80}")
    return bare


def _known_aicore(facts: Registry, known: Op) -> DtypeList:
    """The AiCore list of an op that has no kernel of ours."""
    slow = {arch.name: facts.dtypes(known.aicpu, arch) for arch in facts.architectures.values()}
    return ByChip(tuple((frozenset([name]), tuple(set(DTYPES) - dtypes)) for name, dtypes in slow.items()))


def _is_built_in(op: Op) -> bool:
    """Whether a kernel of ours runs it. A user may give one to any other op."""
    return op.can_run and isinstance(op.family, str)


def _register(op: Op, dtypes: Dtypes | None, aicore: Dtypes | None, has_twin: bool) -> None:
    tensors = [parameter.name for parameter in op.signature.parameters if parameter.kind == "Tensor"]

    def add_to(facts: Registry) -> None:
        known = facts.ops.get(op.name.lower())
        if known and _is_built_in(known):
            raise DispatchError(f"{known.name} is built in; give your op another name, or amend it with an overlay")
        if known and not known.can_run:
            accepted, fast = next(iter(known.accepts.values())), _known_aicore(facts, known)
        else:
            accepted, fast = parse_dtypes(facts, "reals"), parse_dtypes(facts, "floats")
        accepted = accepted if dtypes is None else parse_dtypes(facts, dtypes)
        is_taken = op.name in facts.kernels and not (known and known.can_run and known.kernel == op.name)
        kernel = f"Custom{op.name}" if is_taken else op.name
        facts.kernels[kernel] = Kernel(kernel, fast if aicore is None else parse_dtypes(facts, aicore))
        added = replace(op, kernel=kernel, accepts=dict.fromkeys(tensors, accepted))
        facts.ops[op.name.lower()] = added
        twin = facts.ops.get(f"inplace{op.name.lower()}")
        if has_twin and twin and _is_built_in(twin):
            raise DispatchError(f"its twin would replace {twin.name}, which is built in; give your op another name")
        if has_twin:
            facts.ops[f"inplace{op.name.lower()}"] = replace(added, name=f"Inplace{op.name}", twin_of=op.name)

    with registry.amending() as facts:
        facts.apply(add_to)


def pointwise_op(
    name: str, *, dtypes: Dtypes | None = None, aicore: Dtypes | None = None, result: Any = None
) -> Callable[[F], F]:
    """Make a scalar function an op, with an Inplace twin. Parameters with a default are scalars, the others tensors.

    `result` is the result's dtype, or "floating" to turn integers into float32; by default it is the promoted one.
    """
    name = _bare_name(name)
    rules: dict[str, Any] = {"weak_0d": True}
    if result is not None:
        rules["result"] = result if isinstance(result, str) and result == "floating" else dtype_name(result)

    def decorate(function: F) -> F:
        plain = getattr(function, "py_func", function)
        signature = Signature(tuple(_scalar_parameters(plain)), ("out",))
        on_every_chip = {rule: ByChip(((None, value),)) for rule, value in rules.items()}
        op = Op(name, signature, promoted, function=plain, rules=on_every_chip, options_model=PointwiseOptions)
        _register(op, dtypes, aicore, has_twin=True)
        return function

    return decorate


def custom_op(
    name: str, *, shape: Callable[..., TensorSpec], dtypes: Dtypes | None = None, aicore: Dtypes | None = None
) -> Callable[[F], F]:
    """Make a kernel an op. `shape` maps its arguments, with a TensorSpec for each tensor, to the result's spec.

    The kernel takes the same arguments, with contiguous arrays, and then the array to fill.
    """
    name = _bare_name(name)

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
            filled = p.launch_new(p.op.kernel or name, tensors, spec.shape, spec.dtype)
            p.compute(Routine(run), tensors, [filled])
            return l0.cast(p, filled, out_dtype)

        _register(Op(name, Signature(tuple(_parameters(shape)), ("out",)), family), dtypes, aicore, has_twin=False)
        return kernel

    return decorate
