"""`execute`, and the caches that keep planning off its path."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from opdispatch import registry
from opdispatch.api import placement
from opdispatch.api.binding import BoundCall, bind
from opdispatch.api.device_path import DevicePath
from opdispatch.api.fast_path import FastPath, with_out
from opdispatch.api.tensor import Tensor, data_of, wrap_results
from opdispatch.core.cache import BoundedCache
from opdispatch.core.errors import NO_KERNEL, DispatchError, refusal
from opdispatch.core.specs import TensorSpec, Timing
from opdispatch.planning import pipeline, upgrades
from opdispatch.planning.ir import Plan
from opdispatch.registry.releases import BASE_RELEASE
from opdispatch.registry.scope import chosen_arch, chosen_release, current_target
from opdispatch.registry.target import Target
from opdispatch.runtime import backends, fusion
from opdispatch.runtime.overlap import check_outs
from opdispatch.runtime.runner import Runner
from opdispatch.traces import open_traces

CACHE_SIZE = 2048
VARIANTS = 8  # routes kept for one request, which differ by the values of its scalars

_plans: BoundedCache[pipeline.Request, list[Plan]] = BoundedCache(CACHE_SIZE)
_advised_plans: BoundedCache[Plan, Plan] = BoundedCache(CACHE_SIZE)
_fast_path = FastPath(CACHE_SIZE)
_device_path = DevicePath(CACHE_SIZE)
# Bound once, as Python is slow to find a method of a dict's subclass or of an imported object.
_find_shortcut = _fast_path.shortcuts.get
_chosen_arch, _chosen_release, _open_traces = chosen_arch.get, chosen_release.get, open_traces.get


def plan_for(request: pipeline.Request, values: Sequence[Any]) -> Plan:
    variants = _plans.get(request, [])
    for plan in variants:
        if plan.fits(values):
            return plan
    plan = pipeline.plan(request, values)
    _plans.remember(request, [plan, *variants[: VARIANTS - 1]])
    return plan


def advised_plan_for(request: pipeline.Request, values: Sequence[Any]) -> Plan:
    """`plan_for`, with what a caller should know of the release. A check says that in its own places."""
    if request.target.release == BASE_RELEASE:
        return plan_for(request, values)
    try:
        plan = plan_for(request, values)
    except DispatchError as error:
        raise upgrades.advised_error(error, request, values) from None
    return _advised_plans.get(plan) or _advised_plans.remember(plan, upgrades.advised_plan(plan, request, values))


@functools.lru_cache(CACHE_SIZE)
def runner_for(plan: Plan, fuse: bool, backend: backends.Backend) -> Runner:
    if not plan.is_runnable:
        cause = "opdispatch knows its launches but has no kernel for it, so it cannot run; `prepare` shows the launches"
        raise DispatchError(f"{plan.op} on {plan.arch}: {cause}", NO_KERNEL)
    return Runner(plan, fuse, backend)


@contextlib.contextmanager
def use_backend(backend: backends.Backend) -> Iterator[None]:
    """Run calls on NumPy arrays through this back end, in every thread."""
    previous = backends.host
    try:
        backends.host = backend
        _fast_path.shortcuts.clear()  # to stay quick, their keys leave the back end out
        yield
    finally:
        backends.host = previous
        _fast_path.shortcuts.clear()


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
    # A repeated call takes the fast path. Its look-up is written out here, as one more function call would show.
    chosen = _chosen_arch() if arch is None else arch
    try:
        layouts = _fast_path.fingerprint(args if out is None else with_out(args, out))
        key = (registry.in_force, _chosen_release(), chosen, op, api, fuse, layouts)
        shortcut = _find_shortcut(key)
        if type(shortcut) is list:
            shortcut = _find_shortcut(_fast_path.with_attributes(key, args, shortcut))
    except (TypeError, IndexError):  # something cannot be hashed, or is missing: binding will say what
        shortcut = None
    if shortcut is not None and not kwargs and not _open_traces():
        values = args + shortcut.defaults
        try:
            if run_at_once := shortcut.run_at_once:
                return run_at_once(values)
            runner, written = shortcut.runner, shortcut.written
            if not runner.plan.guards or runner.plan.fits(values):
                if written is None:
                    return runner.run_afresh(values) if out is None else runner.run(values, (out,))
                if out is None:
                    return runner.run(values, (args[written],))
        except DispatchError:
            checked(op, args, kwargs, out, current_target(arch), api)  # a first call's error comes before a run's
            raise
    settings = (registry.current(), chosen_release.get(), chosen, op, api, fuse)
    if _device_path.shortcuts and not kwargs and not open_traces.get():
        result = _device_path.run(settings, args, out)
        if result is not None:
            return result
    target = current_target(arch)
    with reporting_lack_of_memory(op):
        call = bind(op, args, kwargs, out, target, api)
        plan = advised_plan_for(call.request, call.values)
        result = run(call, plan, fuse)
    has_shortcut = shortcut and shortcut.runner.plan is plan  # an open trace kept the call from taking it
    is_by_position = args and not kwargs
    is_direct = not (plan.returns_self or plan.is_data_dependent)
    has_named_arch = isinstance(chosen, str | None)  # 910 would share its key with 910.0, which names no chip
    if not has_shortcut and is_by_position and is_direct and has_named_arch:
        with contextlib.suppress(TypeError):  # an option that cannot be hashed
            if call.is_plain:
                _fast_path.add(settings, args, out, call, runner_for(plan, bool(fuse), backends.host))
            elif device := placement.device_of(call, plan):
                _device_path.add(settings, args, out, call, runner_for(plan, bool(fuse), device))
    return result


@contextlib.contextmanager
def reporting_lack_of_memory(op: str) -> Iterator[None]:
    """For the copies that are made round a run, such as that of a byte-swapped array."""
    try:
        yield
    except MemoryError:
        raise DispatchError(f"{op}: this machine lacks the memory for this call") from None


def checked(
    op: str, args: Sequence[Any], kwargs: Mapping[str, Any], out: Any, target: Target, api: str
) -> tuple[BoundCall, Plan]:
    """Bind and plan a call, and check its outs."""
    with reporting_lack_of_memory(op):
        call = bind(op, args, kwargs, out, target, api)
        plan = advised_plan_for(call.request, call.values)
    device = placement.device_of(call, plan)
    if not call.request.op.signature.returns_list:  # it compares every pair of arrays, and lists can be long
        check_outs(plan, placement.values_on(device, call), call.outs, device or backends.host)
    return call, plan


def run(call: BoundCall, plan: Plan, fuse: bool) -> Any:
    """Run a bound call, tell the open traces, and hand the results back in the form that the caller used."""
    lacks_input = any(call.values[buffer.slot or 0] is None for _, buffer in plan.inputs)
    if lacks_input or any(isinstance(x, TensorSpec) for x in call.given_outs):
        raise DispatchError(f"{plan.op}: a TensorSpec has no data; pass arrays to run it")
    if plan.returns_self:
        return call.arguments[0]
    if not call.has_device_arrays:
        return _run_on(backends.host, call, plan, fuse)
    with placement.placed(call, plan) as (placed_call, backend):
        return _run_on(backend, placed_call, plan, fuse)


def _run_on(backend: backends.Backend, call: BoundCall, plan: Plan, fuse: bool) -> Any:
    runner = runner_for(plan, bool(fuse), backend)
    targets = [
        data_of(given) if isinstance(out, np.ndarray) else out  # that may be a copy of a byte-swapped one
        for given, out in zip(call.given_outs, call.outs, strict=True)
    ]
    check_outs(plan, call.values, targets, backend)
    traces = open_traces.get()
    timings: list[Timing] | None = [] if traces else None
    returned = runner.run(call.values, () if plan.is_data_dependent else call.outs, timings)
    results = list(returned) if isinstance(returned, tuple) else [returned]
    results = _write_back(plan, results, call, targets, backend)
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


def _update_arguments(call: BoundCall, plan: Plan) -> None:
    """Pass on what the steps wrote into an input, such as running statistics, where they worked on a copy of it."""
    for _, buffer in fusion.updated_inputs(plan):
        given, worked_on = call.arguments[buffer.slot or 0], call.values[buffer.slot or 0]
        if isinstance(given, Tensor):
            given._storage.version += 1
        if isinstance(worked_on, np.ndarray) and not np.may_share_memory(np.asarray(given), worked_on):
            np.asarray(given)[...] = worked_on


def flattened(arguments: Sequence[Any]) -> list[Any]:
    flat: list[Any] = []
    for argument in arguments:
        if isinstance(argument, list | tuple):
            flat.extend(argument)
        else:
            flat.append(argument)
    return flat


def _write_back(
    plan: Plan, results: Sequence[Any], call: BoundCall, targets: Sequence[Any], backend: backends.Backend
) -> list[Any]:
    """Fill the outs that the steps could not write themselves: byte-swapped ones, or those of a data-dependent op.

    Returns the results, with the caller's outs in their places. Of an out that has the upper bound's shape, as the
    chip wants, that is the part that was filled.
    """
    returned = [result if out is None else out for result, out in zip(results, call.given_outs, strict=True)]
    pending = []
    for position, (result, target) in enumerate(zip(results, targets, strict=True)):
        if target is None or result is None:
            continue
        if result is call.outs[position] and backend.may_overlap(result, target):
            continue  # the steps wrote it themselves
        has_upper_bound_shape = target.shape == plan.outputs[position].spec.shape
        if has_upper_bound_shape and result.shape != target.shape:
            target = target[tuple(slice(size) for size in result.shape)]
            returned[position] = target
        if (result.shape, result.dtype.name) != (target.shape, target.dtype.name):
            wanted = f"{result.dtype.name}{list(result.shape)}"
            raise refusal(f"{plan.op}: out is {target.dtype.name}{list(target.shape)}, but the result is {wanted}")
        pending.append((result, target))
    for result, target in pending:  # only now, so that a refusal has written nothing
        target[...] = result
    return returned
