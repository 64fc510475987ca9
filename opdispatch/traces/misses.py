"""Where the time model's estimates and a profile's measurements differ most."""

from collections.abc import Hashable
from dataclasses import dataclass

from opdispatch.core.specs import Launch
from opdispatch.registry.facts import Registry
from opdispatch.traces import estimates
from opdispatch.traces.diff import Difference
from opdispatch.traces.model import Trace


@dataclass
class Miss:
    """The sums over a profile's launches of one kernel and shapes."""

    launch: Launch
    count: int = 0
    estimated_ns: int = 0
    measured_ns: int = 0


@dataclass
class Misses:
    soc: str
    largest_first: list[Miss]
    left_out: int  # the profile's launches with no estimate or no time


def _written_bytes(launch: Launch) -> int:
    return sum(spec.nbytes for spec in launch.outputs)


def misses(first: Trace, second: Trace, difference: Difference, facts: Registry, soc: str | None) -> Misses | None:
    """None unless one trace is a prediction and the other a profile, of a chip that has a time model.

    A launch that was predicted at its size takes the prediction's estimate. Any other is estimated from its own shapes.
    """
    if first.clock == second.clock:
        return None
    if second.clock == "chip":
        profile, prediction_of = second, {id(real): planned for planned, real in difference.alike}
    else:
        profile, prediction_of = first, {id(real): planned for real, planned in difference.alike}
    model = estimates.model_for(first.launches + second.launches, facts, soc)
    if model is None or not all(estimates.is_for(model, arch, facts) for arch in {x.arch for x in profile.launches}):
        return None
    by_kind: dict[Hashable, Miss] = {}
    for real in profile.launches:
        planned = prediction_of.get(id(real), real)
        if real.outputs and _written_bytes(planned) != _written_bytes(real):  # the diff pairs launches of any sizes
            planned = real
        estimate_ns = planned.estimate_ns if planned.soc == model.soc.name else model.estimate_ns(planned)
        if estimate_ns is None or real.duration_ns is None:
            continue
        miss = by_kind.setdefault((real.op, real.kernel, real.core, real.inputs, real.outputs), Miss(real))
        miss.count += 1
        miss.estimated_ns += estimate_ns
        miss.measured_ns += real.duration_ns
    ranked = sorted(by_kind.values(), key=lambda miss: abs(miss.estimated_ns - miss.measured_ns), reverse=True)
    left_out = len(profile.launches) - sum(miss.count for miss in ranked)
    return Misses(model.soc.name, ranked, left_out) if ranked else None
