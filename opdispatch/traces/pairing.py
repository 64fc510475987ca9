"""Pairing the launches of two traces: main kernels first, then the copies between them."""

import functools
import math
from array import array
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from opdispatch.core.specs import MEMSET, Launch
from opdispatch.output import progress
from opdispatch.traces import alignment, columns
from opdispatch.traces.columns import NONE, Column
from opdispatch.traces.spellings import MOVEMENT, RECORDED_AS
from opdispatch.traces.table import LaunchTable

AUXILIARY = MOVEMENT | {MEMSET}

Key = Callable[[Launch], Hashable | None]  # None leaves a launch to a later key


def _op(launch: Launch) -> str | None:
    return RECORDED_AS.get(launch.op or "", launch.op)


def _main_with_size(launch: Launch) -> Hashable | None:
    if launch.kernel in AUXILIARY:
        return None
    size = math.prod(launch.outputs[0].shape) if launch.outputs else None
    return _op(launch), launch.kernel, size


def _main(launch: Launch) -> Hashable | None:
    return None if launch.kernel in AUXILIARY else (_op(launch), launch.kernel)


def _kernel_of_op(launch: Launch) -> Hashable:
    return _op(launch), launch.kernel


def _kernel(launch: Launch) -> Hashable | None:
    return launch.kernel


def _main_of_op(launch: Launch) -> Hashable | None:
    return None if launch.hidden or launch.kernel == MEMSET else _op(launch)


class Pairs(NamedTuple):
    """Positions in the first trace and in the second."""

    left: Column
    right: Column

    def at(self, index: Column) -> "Pairs":
        return Pairs(self.left[index], self.right[index])


class _Side(NamedTuple):
    """The launches of one trace that have a key and are not yet paired. A gap is what lies between two pairs."""

    positions: Column
    numbers: Column  # equal keys have equal numbers, which rapidfuzz compares
    gap_starts: Column
    gap_ends: Column


def _side(table: LaunchTable, paired: Column, key: Key, numbers: dict[Hashable, int]) -> _Side:
    keys = map(key, table.kinds)
    numbered = columns.column_of(None if value is None else numbers[value] for value in keys)[table.kind]
    numbered[paired] = NONE
    positions = np.flatnonzero(numbered != NONE)
    bounds = np.concatenate([[0], np.searchsorted(positions, paired), [len(positions)]])
    return _Side(positions, numbered[positions], bounds[:-1], bounds[1:])


def _runs_in_gaps(left: _Side, right: _Side) -> Column:
    """A row for each run of equal numbers: its start on each side, and its length."""
    gaps = np.flatnonzero((left.gap_starts < left.gap_ends) & (right.gap_starts < right.gap_ends))
    bounds = left.gap_starts[gaps], left.gap_ends[gaps], right.gap_starts[gaps], right.gap_ends[gaps]
    left_numbers, right_numbers = tuple(left.numbers.tolist()), tuple(right.numbers.tolist())
    common = functools.lru_cache(1 << 14)(alignment.common)  # gaps repeat as launches do
    runs = array("q")
    for left_start, left_end, right_start, right_end in columns.rows(*bounds):
        for at_left, at_right, size in common(left_numbers[left_start:left_end], right_numbers[right_start:right_end]):
            runs.extend((left_start + at_left, right_start + at_right, size))
    return np.asarray(runs).reshape(-1, 3)


def _with_pairs_by(key: Key, before: LaunchTable, after: LaunchTable, pairs: Pairs) -> Pairs:
    numbers = columns.numbering()
    left, right = _side(before, pairs.left, key, numbers), _side(after, pairs.right, key, numbers)
    left_starts, right_starts, sizes = _runs_in_gaps(left, right).T

    def merged(earlier: Column, side: _Side, starts: Column) -> Column:
        return np.sort(np.concatenate([earlier, side.positions[columns.ranges(starts, sizes)]]), kind="stable")

    return Pairs(merged(pairs.left, left, left_starts), merged(pairs.right, right, right_starts))


def paired(before: LaunchTable, after: LaunchTable, has_profile: bool) -> Pairs:
    """Pair by the first key, then what lies between those pairs by the later ones. Both sides rise."""
    keys: list[Key] = [_main_with_size, _main, _kernel_of_op, _main_of_op]
    if has_profile:  # it may have collapsed its shapes, and may not name a kernel's op
        keys = [_main, _kernel_of_op, _kernel, _main_of_op]
    pairs = Pairs(np.empty(0, np.int64), np.empty(0, np.int64))
    with progress.bar("Aligning", len(before)) as report:
        for key in keys:
            pairs = _with_pairs_by(key, before, after, pairs)
            report(len(pairs.left))
    return pairs
