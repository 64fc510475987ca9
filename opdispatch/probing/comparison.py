"""Where what the probe saw differs from the facts, and the fewest changes that make them agree."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from opdispatch.core.dtypes import DTYPES
from opdispatch.core.errors import DispatchError, diagnosis_of
from opdispatch.planning.dtype_support import accepts, examples, plan_example
from opdispatch.planning.pipeline import missing_ops
from opdispatch.probing.calls import Call, function_of, overloads_by_op, probe_calls
from opdispatch.probing.seen import Result, Seen
from opdispatch.registry.facts import ByChip, DtypeList, Op
from opdispatch.registry.target import Target

Outcome = Literal["accepted", "refused", "host"]
Results = Mapping[str, Result]  # by dtype


_UNCHECKED: DtypeList = ByChip(((None, ("any",)),))


class Change(NamedTuple):
    argument: str  # the name of a list under `accepts`
    word: str  # such as +int8 or -bool


class Difference(NamedTuple):
    op: str
    dtype: str | None  # None if it holds for every dtype
    ours: Outcome
    seen: Outcome
    is_mended: bool = True


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    changes: dict[str, list[Change]] = field(default_factory=dict)  # by op, with each in-place twin after its op
    on_host: list[str] = field(default_factory=list)  # aten overloads
    compared_calls: int = 0
    other_calls: int = 0


def _amended(op: Op, changes: list[Change]) -> Op:
    lists = dict(op.accepts)
    for argument, word in changes:
        lists[argument] = lists.get(argument, _UNCHECKED).then(ByChip(((None, (word,)),)))
    return replace(op, accepts=lists)


def _plain_spelling(name: str) -> str:
    """The chip writes gradOutput for our grad_output."""
    return name.replace("_", "").lower()


def _list_named(op: Op, argument: str | None) -> str | None:
    """The chip may check an argument for which we have no list yet."""
    names = [*op.accepts, *op.signature.names, *op.signature.outputs] if op.family else op.accepts
    return next((name for name in names if _plain_spelling(name) == _plain_spelling(argument or "")), None)


def _widenings(op: Op, target: Target, values: list[object]) -> list[Change]:
    """A change for each list that refuses this call."""
    changes: list[Change] = []
    while True:
        try:
            plan_example(_amended(op, changes), target, values)
            return changes
        except DispatchError as error:
            unlisted = diagnosis_of(error).unlisted
        if unlisted is None:
            return changes
        argument, dtype = unlisted
        if argument not in op.accepts or Change(argument, f"+{dtype}") in changes:
            return changes
        changes.append(Change(argument, f"+{dtype}"))


def _additions(op: Op, target: Target, dtype: str) -> list[Change]:
    """The fewest that make the op accept the dtype. There are none if a kernel or a rule refuses it."""
    if not op.can_run:  # its examples need not be valid calls, and its first list is the one that `dtypes` shows
        first = target.dtypes(next(iter(op.accepts.values())))
        return [Change(name, f"+{dtype}") for name, listed in op.accepts.items() if target.dtypes(listed) == first]
    ways = [_widenings(op, target, values) for values in examples(op, dtype)]
    return min((way for way in ways if accepts(_amended(op, way), target, dtype)), key=len, default=[])


def _removals(op: Op, target: Target, dtype: str, result: Result) -> list[Change]:
    """The ways to make the op refuse as it did, the likeliest first. There are none if it does so already."""
    named, word = _list_named(op, result.argument), f"-{result.dtype}"
    if not accepts(op, target, dtype):
        return []
    if named:
        return [Change(named, word)] if result.dtype in target.dtypes(op.accepts.get(named, _UNCHECKED)) else []
    if result.dtype != dtype:
        return []
    changes = [Change(name, word) for name in op.accepts]
    return [change for change in changes if not accepts(_amended(op, [change]), target, dtype)]


def _is_evidence(op: Op, call: Call, dtype: str, result: Result) -> bool:
    """Whether the result says something about this op's own dtypes."""
    if dtype not in DTYPES:
        return False
    if result.outcome == "accepted":
        return dtype not in call.bypassing
    return result.outcome == "refused" and result.cause == "dtype" and result.by == op.name and result.dtype in DTYPES


def _compare_dtypes(op: Op, target: Target, results: Results, found: Comparison) -> None:
    inherited = found.changes.get(op.twin_of or "", [])  # an overlay's entry amends the op's twin too
    ours, op = op, _amended(op, inherited)
    changes: list[Change] = []
    unmended = set()
    accepted = [dtype for dtype, result in results.items() if result.outcome == "accepted"]
    for dtype in accepted:
        if not accepts(_amended(op, changes), target, dtype):
            additions = _additions(_amended(op, changes), target, dtype)
            changes += additions
            if not additions:
                unmended.add(dtype)
    kept = [dtype for dtype in accepted if dtype not in unmended]
    refused = [dtype for dtype in results if dtype not in accepted]
    blamed = set()
    for dtype in refused:
        removals = _removals(_amended(op, changes), target, dtype, results[dtype])
        for removal in removals:
            if all(accepts(_amended(op, [*changes, removal]), target, each) for each in kept):
                changes.append(removal)
                blamed.add(dtype)
                break
        if removals and dtype not in blamed:
            unmended.add(dtype)

    if changes:
        found.changes[op.name] = changes
    if not (changes or inherited or unmended):
        return
    mended = _amended(op, changes)
    for dtype in results:
        was_accepted = accepts(ours, target, dtype)
        if dtype in accepted and not was_accepted:
            found.differences.append(Difference(op.name, dtype, "refused", "accepted", dtype not in unmended))
        is_refused_now = dtype in blamed or not accepts(mended, target, dtype)
        if dtype in refused and was_accepted and (is_refused_now or dtype in unmended):
            found.differences.append(Difference(op.name, dtype, "accepted", "refused", dtype not in unmended))


def _is_sent_to_host(call: Call, results: Results) -> bool:
    """torch_npu falls back for a whole operator, and says so only once."""
    has_fallen_back = any(each.outcome == "host" and each.by == call.function for each in results.values())
    return has_fallen_back and not any(each.outcome == "refused" for each in results.values())


def _reaches_aclnn(call: Call, overload: str, target: Target) -> bool:
    route = target.aten.route(overload)
    return function_of(overload) == call.function and not (route.on_host or route.aclop or route.unknown)


def compare(seen: Seen, target: Target) -> Comparison:
    found, calls, overloads = Comparison(), probe_calls(), overloads_by_op(target)
    ops = [target.registry.op(name) for name in seen.results if name in calls]
    for op in sorted(ops, key=lambda op: (op.twin_of or op.name, op.twin_of is not None)):
        call, results = calls[op.name], seen.results[op.name]
        own = [each for each in overloads.get(op.name, ()) if _reaches_aclnn(call, each, target)]
        if not own or missing_ops(op, target):  # the call goes another way on this chip, or under this release
            continue
        if _is_sent_to_host(call, results):
            found.differences.append(Difference(op.name, None, "accepted", "host"))
            found.on_host += own
            found.compared_calls += len(results)
            continue
        evidence = {dtype: result for dtype, result in results.items() if _is_evidence(op, call, dtype, result)}
        _compare_dtypes(op, target, evidence, found)
        found.compared_calls += len(evidence)
    found.other_calls = sum(map(len, seen.results.values())) - found.compared_calls
    return found
