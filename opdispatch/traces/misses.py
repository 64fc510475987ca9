"""Where the time model's estimates and a profile's measurements differ most."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from opdispatch.core.specs import Launch
from opdispatch.registry.facts import Registry
from opdispatch.timing.model import TimeModel
from opdispatch.traces import columns, estimates
from opdispatch.traces.columns import NONE, Column
from opdispatch.traces.diff import Difference
from opdispatch.traces.model import Trace
from opdispatch.traces.pairing import Pairs
from opdispatch.traces.table import LaunchTable


@dataclass
class Miss:
    """The sums over a profile's launches of one kernel and shapes."""

    launch: Launch
    count: int
    estimated_ns: int
    measured_ns: int


@dataclass
class Misses:
    soc: str
    largest_first: list[Miss]
    left_out: int  # the profile's launches with no estimate or no time


def _written_bytes(launch: Launch) -> int:
    return sum(spec.nbytes for spec in launch.outputs)


def _sources(planned: LaunchTable, real: LaunchTable, alike: Pairs) -> Column:
    """For each real launch, the kind whose estimate it takes. The planned kinds are numbered after the real ones."""
    sources = real.kind.copy()
    sources[alike.right] = len(real.kinds) + planned.kind[alike.left]
    sizes = columns.numbered(map(_written_bytes, [*real.kinds, *planned.kinds]))
    is_other_size = sizes[sources] != sizes[real.kind]  # the diff pairs launches of any sizes
    return np.where(is_other_size & real.passes(lambda kind: bool(kind.outputs)), real.kind, sources)


def _estimates(kinds: Sequence[Launch], sources: Column, model: TimeModel) -> Column:
    labels, firsts = columns.distinct(sources)
    used = columns.picked(kinds, sources[firsts])
    return columns.column_of(x.estimate_ns if x.soc == model.soc.name else model.estimate_ns(x) for x in used)[labels]


def _summed(real: LaunchTable, estimate_ns: Column) -> list[Miss]:
    labels = real.labels(attrgetter("op", "kernel", "core", "inputs", "outputs"))
    firsts = columns.distinct(labels).firsts
    sums = [columns.sums_by(labels, column, len(firsts)) for column in (estimate_ns, real.duration_ns)]
    return list(map(Miss, columns.picked(real.kinds, real.kind[firsts]), np.bincount(labels).tolist(), *sums))


def misses(first: Trace, second: Trace, difference: Difference, facts: Registry, soc: str | None) -> Misses | None:
    """None unless one trace is a prediction and the other a profile, of a chip that has a time model.

    A launch that was predicted at its size takes the prediction's estimate. Any other is estimated from its own shapes.
    """
    if first.clock == second.clock:
        return None
    planned, real, alike = difference.first, difference.second, difference.alike
    model = estimates.model_for([*planned.kinds, *real.kinds], facts, soc)
    if first.clock == "chip":
        planned, real, alike = real, planned, Pairs(alike.right, alike.left)
    if model is None or not all(estimates.is_for(model, arch, facts) for arch in {x.arch for x in real.kinds}):
        return None
    estimate_ns = _estimates([*real.kinds, *planned.kinds], _sources(planned, real, alike), model)
    counted = np.flatnonzero((estimate_ns != NONE) & (real.duration_ns != NONE))
    ranked = _summed(real.take(counted), estimate_ns[counted])
    ranked.sort(key=lambda miss: abs(miss.estimated_ns - miss.measured_ns), reverse=True)
    return Misses(model.soc.name, ranked, left_out=len(real) - len(counted)) if ranked else None
