"""When each launch ran, and for how long."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from opdispatch.traces import columns
from opdispatch.traces.columns import NONE, Column
from opdispatch.traces.table import LaunchTable


class Spans(NamedTuple):
    """A row for each launch. All have a start, and a duration may be NONE."""

    start_ns: Column
    duration_ns: Column


def _parts(durations: Column, sizes: Column, weights: Column) -> Iterator[int]:
    """Each group's time by the weights of its launches, in whole parts that add up to it."""
    starts = np.cumsum(sizes) - sizes
    groups = columns.rows(durations, np.add.reduceat(weights, starts))
    time_left = weight_left = 0
    for (weight,) in columns.rows(weights):
        if not weight_left:
            time_left, weight_left = next(groups)
        part = time_left * weight // weight_left
        yield part
        time_left -= part
        weight_left -= weight


def _divided(table: LaunchTable, groups: columns.Gathered, group_ns: Column) -> Column:
    """The duration of each launch, in the order of the groups. Those of one group share its time by their bytes."""
    durations = np.repeat(group_ns, groups.sizes)
    is_shared = (groups.sizes > 1) & (group_ns != NONE)
    if is_shared.any():
        sharing = np.repeat(is_shared, groups.sizes)
        weight_of_kind = columns.column_of(kind.nbytes + 1 for kind in table.kinds)  # never zero
        weights = columns.summable(weight_of_kind[table.kind[groups.order[sharing]]])
        parts = _parts(group_ns[is_shared], groups.sizes[is_shared], weights)
        durations[sharing] = np.fromiter(parts, durations.dtype)
    return durations


def _with_the_times(table: LaunchTable, groups: columns.Gathered) -> Column:
    """The position of each group's first launch that has a duration, or else of its first."""
    timed = np.where(table.duration_ns[groups.order] == NONE, len(table), groups.order)
    first_timed = np.minimum.reduceat(timed, groups.starts)
    return np.where(first_timed < len(table), first_timed, groups.order[groups.starts])


def _starts(durations: Column, groups: columns.Gathered, group_start_ns: Column) -> Column:
    """In the order of the groups."""
    lengths = columns.summable(columns.or_zero(durations), beyond=int(group_start_ns.max(initial=0)))
    elapsed = np.cumsum(lengths) - lengths
    has_start = group_start_ns != NONE
    restarts = groups.starts[has_start]
    shifts = np.concatenate([[0], group_start_ns[has_start] - elapsed[restarts]])
    return elapsed + np.repeat(shifts, np.diff(restarts, prepend=0, append=len(elapsed)))


def spans_of(table: LaunchTable) -> Spans:
    """A launch with no start time follows the one before it."""
    groups = columns.gathered(table.group)
    timed = _with_the_times(table, groups)
    durations = _divided(table, groups, table.duration_ns[timed])
    starts = _starts(durations, groups, table.start_ns[timed])
    spans = Spans(np.empty_like(starts), np.empty_like(durations))
    spans.start_ns[groups.order] = starts
    spans.duration_ns[groups.order] = durations
    return spans
