"""What one trace adds to another, drops from it, or runs on another core."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from opdispatch.core.specs import MEMSET, Launch
from opdispatch.registry.facts import Registry
from opdispatch.registry.options.products import MatmulOptions
from opdispatch.traces import columns
from opdispatch.traces.columns import NONE, Column
from opdispatch.traces.model import Trace
from opdispatch.traces.pairing import Pairs, paired
from opdispatch.traces.summary import Tally
from opdispatch.traces.table import LaunchTable, table_of


class Change(NamedTuple):
    kind: Literal["added", "dropped", "moved"]  # moved is to another core
    position: int  # from 1, in the first trace, or in the second for an added launch
    before: Launch | None  # kinds, so without their times
    after: Launch | None

    @property
    def launches(self) -> list[Launch]:
        return [launch for launch in (self.before, self.after) if launch]

    @property
    def latest(self) -> Launch:
        return self.launches[-1]


@dataclass
class Difference:
    first: LaunchTable
    second: LaunchTable
    alike: Pairs
    changed: Pairs  # in order, with NONE on the left of an added launch and on the right of a dropped one
    repeated_changes: list[tuple[Change, int]]  # the first change of each pair of kinds, and how many there are
    tuned: Counter[tuple[str, str]]  # the kernels of alike launches that differ in name
    set_aside: list[Tally]  # those of the changes that the registry could not have predicted

    @property
    def changes(self) -> Iterator[Change]:
        return _changes(self.first, self.second, self.changed)

    @property
    def same(self) -> int:
        return len(self.alike.left)

    @property
    def set_aside_count(self) -> int:
        return sum(tally.launches for tally in self.set_aside)

    @property
    def agreement(self) -> float | None:
        """Over all launches."""
        total = self.same + len(self.changed.left)
        return self.same / total if total else None

    @property
    def agreement_of_modelled(self) -> float | None:
        total = self.same + len(self.changed.left) - self.set_aside_count
        return self.same / total if total else None


def _kinds_at(table: LaunchTable, positions: Column) -> Column:
    """NONE gives a number past those of the kinds."""
    kinds = np.full(len(positions), len(table.kinds))
    is_launch = positions != NONE
    kinds[is_launch] = table.kind[positions[is_launch]]
    return kinds


def _changes(first: LaunchTable, second: LaunchTable, changed: Pairs) -> Iterator[Change]:
    kinds = _kinds_at(first, changed.left), _kinds_at(second, changed.right)
    for left, right, old, new in columns.rows(*changed, *kinds):
        if left is None:
            yield Change("added", right + 1, None, second.kinds[new])
        elif right is None:
            yield Change("dropped", left + 1, first.kinds[old], None)
        else:
            yield Change("moved", left + 1, first.kinds[old], second.kinds[new])


def _repeated(first: LaunchTable, second: LaunchTable, pairs: Pairs) -> Iterator[tuple[Change, int]]:
    both_kinds = _kinds_at(first, pairs.left) * (len(second.kinds) + 1) + _kinds_at(second, pairs.right)
    labels, firsts = columns.distinct(both_kinds)
    return zip(_changes(first, second, pairs.at(firsts)), np.bincount(labels).tolist(), strict=True)


def _tuned_kernels(launches: Sequence[Launch], facts: Registry) -> dict[str, str]:
    """For each kernel that tuning may pick, the one that plans show. Every chip that is named must tune so."""
    named = {launch.arch for launch in launches} - {None}
    choices = []
    for arch in facts.architectures.values():
        options = facts.options(facts.op("Matmul"), arch)
        if isinstance(options, MatmulOptions) and (arch.name in named or not named):
            choices.append({tuned: planned for planned, tuned in options.tuned_kernels.items()})
    if named and not all(choices):
        return {}
    return {tuned: planned for choice in choices for tuned, planned in choice.items()}


def _renamed(table: LaunchTable, names: Mapping[str, str]) -> LaunchTable:
    kinds = [replace(x, kernel=names[x.kernel]) if x.kernel and x.kernel in names else x for x in table.kinds]
    return replace(table, kinds=kinds)


def _not_modelled(changes: Sequence[tuple[Change, int]], facts: Registry) -> list[Tally]:
    kernels = {MEMSET, *facts.kernels, *(op.kernel or op.name for op in facts.ops.values() if not op.can_run)}

    def is_modelled(kind: Launch) -> bool:
        return kind.kernel in kernels and (kind.op is None or kind.op.lower() in facts.ops)

    unpaired = [Tally(change.latest, count) for change, count in changes if change.kind != "moved"]
    return [tally for tally in unpaired if not is_modelled(tally.kind)]


def _have_one_kernel(first: LaunchTable, second: LaunchTable, pairs: Pairs) -> Column:
    kernels = columns.numbered(kind.kernel for kind in (*first.kinds, *second.kinds))
    return kernels[first.kind[pairs.left]] == kernels[len(first.kinds) + second.kind[pairs.right]]


def _are_moved(first: LaunchTable, second: LaunchTable, pairs: Pairs) -> Column:
    def go(old_core: str, new_core: str) -> Column:
        was = first.passes(lambda kind: kind.core == old_core)
        is_now = second.passes(lambda kind: kind.core == new_core)
        return was[pairs.left] & is_now[pairs.right]

    return go("AiCore", "AiCpu") | go("AiCpu", "AiCore")


def _unpaired(table: LaunchTable, positions: Column) -> Column:
    is_unpaired = np.ones(len(table), bool)
    is_unpaired[positions] = False
    return np.flatnonzero(is_unpaired)


def _changed(first: LaunchTable, second: LaunchTable, pairs: Pairs, is_moved: Column) -> Pairs:
    """Before each pair stands what was dropped, and then what was added."""
    dropped, added, moved = _unpaired(first, pairs.left), _unpaired(second, pairs.right), pairs.at(is_moved)
    next_pairs = np.searchsorted(pairs.left, dropped), np.searchsorted(pairs.right, added), np.flatnonzero(is_moved)
    left = np.concatenate([dropped, np.full(len(added), NONE), moved.left])
    right = np.concatenate([np.full(len(dropped), NONE), added, moved.right])
    return Pairs(left, right).at(np.argsort(np.concatenate(next_pairs), kind="stable"))


def _tuned(first: LaunchTable, second: LaunchTable, alike: Pairs) -> Counter[tuple[str, str]]:
    renamed = alike.at(~_have_one_kernel(first, second, alike))
    kinds = columns.rows(first.kind[renamed.left], second.kind[renamed.right])
    return Counter((str(first.kinds[old].kernel), str(second.kinds[new].kernel)) for old, new in kinds)


def compare(first_trace: Trace, second_trace: Trace, facts: Registry) -> Difference:
    first, second = table_of(first_trace), table_of(second_trace)
    clocks = {first_trace.clock, second_trace.clock}
    planned_names = _tuned_kernels([*first.kinds, *second.kinds], facts)
    before, after = _renamed(first, planned_names), _renamed(second, planned_names)
    pairs = paired(before, after, has_profile="chip" in clocks)
    is_moved = _are_moved(first, second, pairs)
    is_kept = is_moved | _have_one_kernel(before, after, pairs)  # else one was dropped and the other added
    alike = pairs.at(is_kept & ~is_moved)
    changed = _changed(first, second, pairs.at(is_kept), is_moved[is_kept])
    repeated = list(_repeated(first, second, changed))
    is_prediction_and_profile = len(clocks) > 1
    set_aside = _not_modelled(repeated, facts) if is_prediction_and_profile else []
    return Difference(first, second, alike, changed, repeated, _tuned(first, second, alike), set_aside)
