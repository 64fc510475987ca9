"""From a call's specs to its Plan: the checks that all ops share, the op's family, then the write-back."""

import contextlib
import functools
import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from opdispatch.core.errors import NO_KERNEL, DispatchError, in_call, refusal
from opdispatch.core.specs import TensorSpec
from opdispatch.planning import l0
from opdispatch.planning.ir import MAX_RANK, Buffer, Plan, Scalar, Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target


class Stored(NamedTuple):
    """A tensor whose storage is known: its offset in it, and its size, in elements."""

    spec: TensorSpec
    offset: int
    storage_size: int


class Request(NamedTuple):
    """All that a plan depends on, but for the values of scalars.

    An argument is a TensorSpec or Stored, a tuple of those, a Scalar, an attribute's value, or None.
    """

    op: Op
    target: Target
    api: str
    arguments: tuple[Any, ...]
    outs: tuple[TensorSpec | None, ...]
    out_is_self: bool = False
    numbers: str = ""  # the `number` attributes as written, since 1 equals 1.0 and 0.0 equals -0.0


def plan(request: Request, values: Sequence[Any]) -> Plan:
    """Plan a call, whose scalars are at their positions in `values`. A refusal names the chips that would take it."""
    try:
        return plan_quietly(request, values)
    except DispatchError as error:
        accepted_on = accepting_archs(request, values) if error.chip_refuses else None
        raise in_call(error, request.op.name, request.target.arch.name, accepted_on) from None


def accepting_archs(request: Request, values: Sequence[Any]) -> tuple[str, ...]:
    names = []
    for target in request.target.on_each_chip():
        with contextlib.suppress(DispatchError):
            plan_quietly(request._replace(target=target), values)
            names.append(target.arch.name)
    return tuple(names)


@functools.cache
def family_named(name: str) -> Callable[..., Any]:
    module, _, function = name.partition(".")
    try:
        return getattr(importlib.import_module(f"opdispatch.planning.l2.{module}"), function)
    except (ModuleNotFoundError, AttributeError):
        raise DispatchError(f"the registry names the family {name!r}, which does not exist") from None


def missing_ops(op: Op, target: Target) -> list[str]:
    """Of the aclnn ops that a call of this one needs, those that the chip lacks."""
    needed = [op, *map(target.registry.op, filter(None, (op.runs_as, *op.aclop_without)))]
    return [each.name for each in needed if target.arch.is_among(each.missing_on)]


def sourceless_caveat(target: Target) -> str:
    return f"CANN {target.release.cann} has no public source of this op, so its facts are those of a later release"


def _choose_family(p: Planner, api: str) -> Callable[..., Any]:
    op, arch = p.op, p.arch
    lacking = missing_ops(op, p.target)
    missing = f"aclnn{lacking[0]} is missing on {arch.name}" if lacking else ""
    if api == "aclnn" and not missing:
        if op.family is None:
            raise DispatchError("opdispatch knows its dtypes but has no kernel for it, so it cannot run", NO_KERNEL)
        return family_named(op.family) if isinstance(op.family, str) else op.family
    cause = missing if api == "aclnn" else "the aclop path was asked for"
    if not p.traits.aclop:
        raise refusal(f"{cause}, and {arch.name} has no aclop path", NO_KERNEL)
    if op.aclop is None:
        raise DispatchError(f"{cause}, and opdispatch does not model this op's aclop form", NO_KERNEL)
    p.api = "aclop"
    p.api_reason = f"aclop path, as {missing}; " if api == "aclnn" else "aclop path; "
    return family_named(op.aclop)


def _tensor(given: TensorSpec | Stored, slot: int) -> Value:
    if isinstance(given, Stored):
        return Value.of(Buffer(given.spec, slot, (given.offset, given.storage_size)))
    return Value.of(Buffer(given, slot))


def _arguments(request: Request, free_slots: Iterator[int]) -> tuple[list[Any], list[tuple[str, Value]]]:
    """The family's arguments, and the tensors among them by name."""
    arguments, tensors = [], []
    for slot, (parameter, given) in enumerate(zip(request.op.signature.parameters, request.arguments, strict=True)):
        if isinstance(given, TensorSpec | Stored):
            given = _tensor(given, slot)
            tensors.append((parameter.name, given))
        elif parameter.kind == "Tensor[]" and given is not None:
            given = [None if member is None else _tensor(member, next(free_slots)) for member in given]
            tensors += [(f"{parameter.name}[{at}]", member) for at, member in enumerate(given) if member]
        arguments.append(given)
    return arguments, tensors


def _check_arguments(p: Planner, arguments: Sequence[Any], tensors: Sequence[tuple[str, Value]]) -> None:
    signature = p.op.signature
    outs = [(name, out) for name, out in zip(signature.output_labels(arguments), p.outs, strict=True) if out]
    dtypes = [(label, x.dtype) for label, x in (*tensors, *outs)]
    for parameter, given in zip(signature.parameters, arguments, strict=True):
        if isinstance(given, Scalar) and parameter.kind == "Scalar":
            dtypes.append((parameter.name, given.dtype))
        elif parameter.kind == "dtype" and given:
            dtypes.append((parameter.name, given))
    for label, dtype in dtypes:
        name = label.partition("[")[0]  # the label of a list's member has its position too
        if name not in p.op.deferred:
            p.require(name, dtype, label)
    for label, x in tensors:
        if x.rank <= MAX_RANK:
            continue
        if not p.options.any_rank:
            raise refusal(f"{label} has rank {x.rank}, but the most is {MAX_RANK}")
        p.caveat(f"this op checks no rank, but what its kernels do above rank {MAX_RANK} is not known", "refusal")


def _workspace_size(p: Planner) -> int:
    """The most bytes of intermediates that are alive during one launch."""
    lives: dict[Buffer, list[int]] = {}  # the positions of the launches that touch each intermediate
    for position, buffers in enumerate(p.touched):
        for buffer in buffers:
            if buffer.slot is None and buffer not in p.outside_workspace:
                lives.setdefault(buffer, []).append(position)
    changes = [0] * (len(p.touched) + 1)  # in the bytes alive, at each launch
    for buffer, positions in lives.items():
        changes[positions[0]] += buffer.spec.nbytes
        changes[positions[-1] + 1] -= buffer.spec.nbytes
    return max(itertools.accumulate(changes))


def _write_results(
    p: Planner, results: Sequence[Value | None], labels: Sequence[str], out_slots: Sequence[int]
) -> list[Buffer]:
    """Plan the copy of each result into the caller's out, or into a new one. Returns those outs."""
    op = p.op
    names = [op.signature.names[0]] if op.twin_of else labels
    outputs = []
    for position, (result, out, slot) in enumerate(zip(results, p.outs, out_slots, strict=True)):
        if result is None:
            outputs.append(Buffer(TensorSpec([0], "bool"), slot))
            continue
        if out and p.is_data_dependent:
            l0.require_distinct_places(out, names[position])
        if out is None or p.is_data_dependent:
            p.out_dtype(result.dtype, position)
            out = _tensor(TensorSpec(result.shape, result.dtype), slot)
        if not p.returns_self:
            l0.view_copy(p, result, out, names[position])
        outputs.append(out.buffer)
    return outputs


def plan_quietly(request: Request, values: Sequence[Any]) -> Plan:
    """As `plan`, with errors that give the cause alone."""
    op = request.op
    p = Planner(request.target, op, values)
    family = _choose_family(p, request.api)
    # A run finds its arrays in numbered slots: the arguments, the members of lists, the outputs, then the constants.
    free_slots = itertools.count(len(request.arguments))
    arguments, tensors = _arguments(request, free_slots)
    out_slots = [next(free_slots) for _ in request.outs]
    p.outs = [_tensor(spec, slot) if spec else None for spec, slot in zip(request.outs, out_slots, strict=True)]
    p.out_is_self, p.first_constant_slot = request.out_is_self, next(free_slots)
    _check_arguments(p, arguments, tensors)

    try:
        returned = family(p, *arguments)
    except OverflowError:
        raise DispatchError("a size or a number among the arguments is too large") from None
    results = [returned] if isinstance(returned, Value) else list(returned)
    outputs = _write_results(p, results, op.signature.output_labels(arguments), out_slots)
    if p.is_data_dependent:
        p.caveat("the result's shape depends on the data; the shapes here are upper bounds")
    if p.arch.is_among(op.undocumented_on):
        p.caveat(f"the vendor's manual does not list this op for {p.arch.name}, though its code accepts it", "refusal")
    if not p.options.has_source:
        p.caveat(sourceless_caveat(p.target), "refusal")
    if not any(result.size for result in results if result):
        # With every result empty, nothing is launched, and only the checks of the data remain.
        p.launches, p.touched = [], []
        p.work = [node for node in p.work if not node.outputs and not node.launches]
    return Plan(
        op=op.name,
        arch=p.arch.name,
        release=p.target.release,
        launches=tuple(p.launches),
        caveats=tuple(p.caveats),
        stakes=tuple(p.caveats.values()),
        narrowings=tuple(p.narrowings),
        workspace_size=_workspace_size(p),
        work=tuple(p.work),
        inputs=tuple((name, x.buffer) for name, x in tensors),
        scalars=tuple(given for given in arguments if isinstance(given, Scalar)),
        outputs=tuple(outputs),
        absent=frozenset(position for position, result in enumerate(results) if result is None),
        constants=tuple(p.constants),
        guards=tuple(p.guards),
        out_is_self=request.out_is_self,
        returns_self=p.returns_self,
        is_data_dependent=p.is_data_dependent,
    )
