"""`execute`, and the caches that keep planning off its path."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import ndarray

from opdispatch import registry
from opdispatch.api.binding import Call, bind
from opdispatch.api.tensor import Tensor, wrap_results
from opdispatch.core.errors import DispatchError, refusal
from opdispatch.core.specs import TensorSpec, Timing
from opdispatch.planning import pipeline
from opdispatch.planning.ir import Plan
from opdispatch.registry.scope import chosen_arch
from opdispatch.runtime import fusion
from opdispatch.runtime.overlap import check_outs
from opdispatch.traces import open_traces

if TYPE_CHECKING:
    from opdispatch.runtime.runner import Runner

CACHE_SIZE = 2048
VARIANTS = 8  # routes kept for one request, which differ by the values of its scalars

_plans: dict[pipeline.Request, list[Plan]] = {}
# For calls on bare arrays, by what `execute` can read off them at once. Where a call has attributes, that gives their
# positions, and a second look-up with their values gives the shortcut.
_shortcuts: dict[tuple[Any, ...], Any] = {}
_fingerprint: Callable[[tuple[Any, ...]], Any] = id  # the real one needs Numba, and is in place before any shortcut


class _Shortcut(NamedTuple):
    runner: "Runner"
    defaults: tuple[Any, ...]  # of the arguments that were left out
    written: int | None  # the position of the argument that is written in place
    kept_alive: list[Any]  # the dtypes and types whose addresses are in its key


def _remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    # Emptying is one atomic step, so hits need no lock and no bookkeeping.
    if len(cache) >= CACHE_SIZE:
        cache.clear()
    cache[key] = value


@registry.on_change
def forget_plans() -> None:
    for cache in (_plans, _shortcuts):
        cache.clear()
    runner_for.cache_clear()


def plan_for(request: pipeline.Request, values: Sequence[Any]) -> Plan:
    variants = _plans.get(request, [])
    for plan in variants:
        if plan.fits(values):
            return plan
    plan = pipeline.plan(request, values)
    _remember(_plans, request, [plan, *variants[: VARIANTS - 1]])
    return plan


@functools.lru_cache(CACHE_SIZE)
def runner_for(plan: Plan, fuse: bool) -> "Runner":
    from opdispatch.runtime.runner import Runner  # imports Numba

    return Runner(plan, fuse)


def execute(
    op: str,
    /,
    *args: Any,
    out: Any = None,
    arch: str | None = None,
    api: str = "aclnn",
    fuse: bool = True,
    **kwargs: Any,
) -> Any:
    """Check, plan and run one op as the chip would. Returns its result, or a tuple of them."""
    chosen = chosen_arch.get() if arch is None else arch
    try:
        # No argument is an ellipsis, so the types after `out` mark it, and say whether it is self.
        layouts = _fingerprint(args if out is None else (*args, out, out is args[0] or ..., ...))
        shortcut = _shortcuts.get(key := (op, chosen, api, fuse, layouts))
        if type(shortcut) is list:
            shortcut = _shortcuts.get(_with_attributes(key, args, shortcut))
    except (TypeError, IndexError):
        shortcut = None
    if shortcut and not kwargs and not open_traces.get():
        runner, defaults, written, _ = shortcut
        values = args + defaults
        if not runner.plan.guards or runner.plan.fits(values):
            if written is None:
                return runner.run_afresh(values) if out is None else runner.run(values, (out,))
            if out is None:
                return runner.run(values, (args[written],))
    call = bind(op, args, kwargs, out, arch, api)
    plan = plan_for(call.request, call.values)
    result = run(call, plan, fuse)
    is_known = shortcut and shortcut.runner.plan is plan  # an open trace kept the call from taking it
    if call.is_plain and args and not (is_known or kwargs or plan.returns_self or plan.is_data_dependent):
        with contextlib.suppress(TypeError):  # an option or an attribute that cannot be hashed
            _add_shortcut((op, chosen, api, fuse), args, out, call, runner_for(plan, bool(fuse)))
    return result


def _with_attributes(key: tuple[Any, ...], args: tuple[Any, ...], positions: list[int]) -> tuple[Any, ...]:
    for position in positions:
        value = args[position]
        key += (tuple(value) if type(value) is list else value,)
    return key


def _add_shortcut(options: tuple[Any, ...], args: tuple[Any, ...], out: Any, call: Call, runner: "Runner") -> None:
    from opdispatch.kernels.cpu.fingerprints import fingerprinter

    global _fingerprint
    _fingerprint, op = fingerprinter(), call.request.op
    given = args if out is None else (*args, out, out is args[0] or ..., ...)
    # The key tells out from self by identity alone, and not at all for a written argument other than the first.
    is_keyed = op.written == 0 or (op.written is None and out is args[0]) or not call.request.out_is_self
    if not (is_keyed and isinstance(out, ndarray | None) and (layouts := _fingerprint(given))):
        return
    kept_alive = [value.dtype if type(value) is ndarray else type(value) for value in given]
    shortcut = _Shortcut(runner, tuple(call.arguments[len(args) :]), op.written, kept_alive)
    key = (*options, layouts)
    if positions := [at for at, parameter in enumerate(op.signature.parameters[: len(args)]) if parameter.is_attribute]:
        _remember(_shortcuts, key, positions)
    _remember(_shortcuts, _with_attributes(key, args, positions), shortcut)


def run(call: Call, plan: Plan, fuse: bool) -> Any:
    """Run a bound call, tell the open traces, and hand the results back in the form that the caller used."""
    given = [*(call.values[buffer.slot or 0] for _, buffer in plan.inputs), *call.given_outs]
    if any(x is None for x in given[: len(plan.inputs)]) or any(isinstance(x, TensorSpec) for x in call.given_outs):
        raise DispatchError(f"{plan.op}: a TensorSpec has no data; pass arrays to run it")
    if plan.returns_self:
        return call.arguments[0]
    targets = [None if out is None else np.asarray(out) for out in call.given_outs]
    check_outs(plan, call.values, targets)
    traces = open_traces.get()
    timings: list[Timing] | None = [] if traces else None
    returned = runner_for(plan, bool(fuse)).run(call.values, () if plan.is_data_dependent else call.outs, timings)
    results = list(returned) if isinstance(returned, tuple) else [returned]
    results = _write_back(plan, results, call, targets)
    if not call.is_plain:
        _update_arguments(call, plan)
    for trace in traces:
        trace._record(plan.launches, timings or [])
    if not call.is_plain and any(isinstance(x, Tensor) for x in flattened([*call.arguments, *results])):
        tensors = wrap_results(call.request.op, plan.arch, call.arguments, results)
        results = [
            out if out is result else tensor
            for tensor, result, out in zip(tensors, results, call.given_outs, strict=True)
        ]
    return results[0] if len(results) == 1 else tuple(results)


def _update_arguments(call: Call, plan: Plan) -> None:
    """Pass on what the steps wrote into an input, such as running statistics, where they worked on a copy of it."""
    for _, buffer in fusion.updated_inputs(plan):
        given, worked_on = call.arguments[buffer.slot or 0], call.values[buffer.slot or 0]
        if isinstance(given, Tensor):
            given._storage.version += 1
        if not np.may_share_memory(np.asarray(given), worked_on):
            np.asarray(given)[...] = worked_on


def flattened(arguments: Sequence[Any]) -> list[Any]:
    return [x for argument in arguments for x in (argument if isinstance(argument, list | tuple) else [argument])]


def _write_back(plan: Plan, results: Sequence[Any], call: Call, targets: Sequence[Any]) -> list[Any]:
    """Fill the outs that the steps could not write themselves: byte-swapped ones, or those of a data-dependent op.

    Returns the results, with the caller's outs in their places. Of an out that has the upper bound's shape, as the
    chip wants, that is the part that was filled.
    """
    returned = [result if out is None else out for result, out in zip(results, call.given_outs, strict=True)]
    pending = []
    for position, (result, target) in enumerate(zip(results, targets, strict=True)):
        if target is None or result is None or (result is call.outs[position] and np.may_share_memory(result, target)):
            continue
        if result.shape != target.shape == plan.outputs[position].spec.shape:
            target = returned[position] = target[tuple(map(slice, result.shape))]
        if (result.shape, result.dtype.name) != (target.shape, target.dtype.name):
            wanted = f"{result.dtype.name}{list(result.shape)}"
            raise refusal(f"{plan.op}: out is {target.dtype.name}{list(target.shape)}, but the result is {wanted}")
        pending.append((result, target))
    for result, target in pending:
        target[...] = result
    return returned
