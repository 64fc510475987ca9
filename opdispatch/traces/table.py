"""Launches in a form that suits their repetition: each kind of launch once, and columns for what varies."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any

import numpy as np

from opdispatch.core.cache import BoundedCache
from opdispatch.core.specs import Launch
from opdispatch.traces import columns
from opdispatch.traces.columns import Column
from opdispatch.traces.model import Trace

FIELDS = [field.name for field in fields(Launch)]
VARYING = ("call", "group", "start_ns", "duration_ns", "step")
NESTED = ("inputs", "outputs", "attributes")
PLAIN = [name for name in FIELDS if name not in (*VARYING, *NESTED)]


@dataclass(frozen=True, eq=False)
class LaunchTable:
    """A kind is a launch with None for all that varies. Kinds are in the order of their first launches, and all in use.

    Each column has a row for each launch, with `columns.NONE` for None. Iterating gives whole launches, which is slow.
    """

    kinds: Sequence[Launch]
    kind: Column  # positions in `kinds`
    call: Column
    group: Column
    start_ns: Column
    duration_ns: Column
    step: Column

    def __len__(self) -> int:
        return len(self.kind)

    def __iter__(self) -> Iterator[Launch]:
        for block in columns.blocks(len(self)):
            kinds = columns.picked(self.kinds, self.kind[block])
            values = [
                columns.values_of(getattr(self, name)[block]) if name in VARYING else map(attrgetter(name), kinds)
                for name in FIELDS
            ]
            yield from map(Launch, *values)

    def counts(self) -> list[int]:
        """How many launches each kind has."""
        return np.bincount(self.kind, minlength=len(self.kinds)).tolist()

    def labels(self, key: Callable[[Launch], Hashable]) -> Column:
        """For each launch, a number for its kind's key. They rise from 0 as new keys come."""
        return columns.numbered(map(key, self.kinds))[self.kind]

    def passes(self, test: Callable[[Launch], bool]) -> Column:
        """For each launch, whether its kind passes."""
        return np.fromiter(map(test, self.kinds), bool)[self.kind]

    def take(self, positions: Column) -> "LaunchTable":
        kind = self.kind[positions]
        labels, firsts = columns.distinct(kind)
        varying = {name: getattr(self, name)[positions] for name in VARYING}
        return LaunchTable(columns.picked(self.kinds, kind[firsts]), labels, **varying)


def _kinds_of(launches: Sequence[Launch]) -> tuple[list[Launch], Column]:
    plain_fields = attrgetter(*PLAIN)
    kinds: list[Launch] = []
    by_value = columns.numbering()
    by_identity: BoundedCache[Any, int] = BoundedCache(1 << 16)  # specs are slow to hash, and repeats share theirs

    def number_of(launch: Launch) -> int:
        plain = plain_fields(launch)
        identity = (plain, id(launch.inputs), id(launch.outputs), id(launch.attributes))
        number = by_identity.get(identity)
        if number is None:
            attributes = repr(launch.attributes)  # since 1, 1.0 and True are equal
            number = by_value[plain, tuple(launch.inputs), tuple(launch.outputs), attributes]
            by_identity.remember(identity, number)
            if number == len(kinds):
                kinds.append(replace(launch, call=None, group=None, start_ns=None, duration_ns=None, step=None))
        return number

    return kinds, np.fromiter(map(number_of, launches), np.int64)


def tabulated(launches: Sequence[Launch]) -> LaunchTable:
    varying = {name: columns.column_of(map(attrgetter(name), launches)) for name in VARYING}
    kinds, kind = _kinds_of(launches)
    return LaunchTable(kinds, kind, **varying)


def table_of(trace: Trace) -> LaunchTable:
    """Free for a trace that was read from a file, until a program asks for its `launches`, which it may then change."""
    table = trace._unlisted()
    return tabulated(list(trace.launches)) if table is None else table  # of a copy, since other threads may record
