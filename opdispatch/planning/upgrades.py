"""What a plan or a refusal says of its release: what is not known of it, and which later one does better."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from opdispatch.core.errors import DispatchError, diagnosis_of
from opdispatch.core.specs import Launch, Stake
from opdispatch.planning import pipeline
from opdispatch.planning.ir import Plan


def _later_plans(request: pipeline.Request, values: Sequence[Any]) -> Iterator[Plan]:
    """The same call under each later release that accepts it, the nearest first."""
    for target in request.target.later_releases():
        later = request._replace(target=target, op=target.registry.op(request.op.name))
        try:
            plan = pipeline.plan_quietly(later, values)
        except DispatchError:
            continue
        yield plan


def advised_error(error: DispatchError, request: pipeline.Request, values: Sequence[Any]) -> DispatchError:
    """The same error, naming the first later release that accepts the call."""
    accepted = next(_later_plans(request, values), None)
    if accepted is None:
        return error
    diagnosis = replace(diagnosis_of(error), accepted_from=str(accepted.release))
    return DispatchError(diagnosis, error.status, error.chip_refuses)


def _slow_kernels(plan: Plan) -> set[str | None]:
    return {launch.kernel for launch in plan.launches if launch.core == "AiCpu"}


def _advised_launch(launch: Launch, faster_plans: Sequence[Plan]) -> Launch:
    cure = next((plan for plan in faster_plans if launch.kernel not in _slow_kernels(plan)), None)
    if launch.core != "AiCpu" or cure is None:
        return launch
    return replace(launch, reason=f"{launch.reason}; an upgrade to {cure.release} takes it off AiCpu")


def advised_plan(plan: Plan, request: pipeline.Request, values: Sequence[Any]) -> Plan:
    """The same plan with its release's caveats, where a launch on AiCpu names the first release that avoids it."""
    slow = _slow_kernels(plan)
    faster = [later for later in _later_plans(request, values) if _slow_kernels(later) < slow] if slow else []
    stakes: list[Stake] = ["refusal" for _ in plan.release.caveats]
    return replace(
        plan,
        launches=tuple(_advised_launch(launch, faster) for launch in plan.launches),
        caveats=(*plan.release.caveats, *plan.caveats),
        stakes=(*stakes, *plan.stakes),
    )
