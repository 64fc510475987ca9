"""Aligning two traces: main kernels first, then the copies between them."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from opdispatch.core.specs import MEMSET, Launch
from opdispatch.output import progress
from opdispatch.registry.facts import Registry
from opdispatch.registry.options.products import MatmulOptions
from opdispatch.traces.alignment import Pair, common
from opdispatch.traces.model import Trace
from opdispatch.traces.spellings import MOVEMENT, RECORDED_AS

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


def _key_numbers(launches: Sequence[Launch], span: range, key: Key, numbers: dict[Hashable, int]) -> dict[int, int]:
    """By position, a number for each launch that has a key. Equal keys get equal numbers, which rapidfuzz compares."""
    result = {}
    for position in span:
        value = key(launches[position])
        if value is not None:
            result[position] = numbers.setdefault(value, len(numbers))
    return result


def _aligned(
    before: Sequence[Launch], after: Sequence[Launch], left: range, right: range, keys: Sequence[Key]
) -> Iterator[Pair]:
    """Pair the positions in two ranges by the first key, then what lies between those pairs by the later ones."""
    if not (keys and left and right):
        return
    key, *later_keys = keys
    numbers: dict[Hashable, int] = {}
    left_numbers = _key_numbers(before, left, key, numbers)
    right_numbers = _key_numbers(after, right, key, numbers)
    left_positions, right_positions = list(left_numbers), list(right_numbers)
    for left_index, right_index in common(list(left_numbers.values()), list(right_numbers.values())):
        at_left, at_right = left_positions[left_index], right_positions[right_index]
        yield from _aligned(before, after, range(left.start, at_left), range(right.start, at_right), later_keys)
        yield at_left, at_right
        left = range(at_left + 1, left.stop)
        right = range(at_right + 1, right.stop)
    yield from _aligned(before, after, left, right, later_keys)


class Change(NamedTuple):
    kind: Literal["added", "dropped", "moved"]  # moved is to another core
    position: int  # from 1, in the first trace, or in the second for an added launch
    before: Launch | None
    after: Launch | None

    @property
    def launches(self) -> list[Launch]:
        return [launch for launch in (self.before, self.after) if launch]

    @property
    def latest(self) -> Launch:
        return self.launches[-1]


@dataclass
class Difference:
    changes: list[Change]
    alike: list[tuple[Launch, Launch]]  # as the first trace has them, and as the second does
    set_aside: list[Launch]  # those of the changes that the registry could not have predicted

    @property
    def same(self) -> int:
        return len(self.alike)

    @property
    def agreement(self) -> float | None:
        """Over all launches."""
        total = self.same + len(self.changes)
        return self.same / total if total else None

    @property
    def agreement_of_modelled(self) -> float | None:
        total = self.same + len(self.changes) - len(self.set_aside)
        return self.same / total if total else None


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


def _renamed(launches: Sequence[Launch], names: Mapping[str, str]) -> list[Launch]:
    return [replace(x, kernel=names[x.kernel]) if x.kernel and x.kernel in names else x for x in launches]


def _not_modelled(changes: Sequence[Change], facts: Registry) -> list[Launch]:
    kernels = {MEMSET, *facts.kernels, *(op.kernel or op.name for op in facts.ops.values() if not op.can_run)}
    unpaired = [change.latest for change in changes if change.kind != "moved"]
    return [x for x in unpaired if x.kernel not in kernels or (x.op is not None and x.op.lower() not in facts.ops)]


def _pairs(before: Sequence[Launch], after: Sequence[Launch], has_profile: bool) -> Iterator[Pair]:
    keys: list[Key] = [_main_with_size, _main, _kernel_of_op, _main_of_op]
    if has_profile:  # it may have collapsed its shapes, and may not name a kernel's op
        keys = [_main, _kernel_of_op, _kernel, _main_of_op]
    with progress.bar("Aligning", len(before)) as report:
        pairs = _aligned(before, after, range(len(before)), range(len(after)), keys)
        for count, (left, right) in enumerate(pairs, 1):
            yield left, right
            if count % progress.STRIDE == 0:
                report(left)


def _unpaired(first: Trace, second: Trace, left: range, right: range) -> Iterator[Change]:
    for position in left:
        yield Change("dropped", position + 1, first.launches[position], None)
    for position in right:
        yield Change("added", position + 1, None, second.launches[position])


def compare(first: Trace, second: Trace, facts: Registry) -> Difference:
    planned_names = _tuned_kernels(first.launches + second.launches, facts)
    before, after = _renamed(first.launches, planned_names), _renamed(second.launches, planned_names)
    changes: list[Change] = []
    alike = []
    next_left = next_right = 0  # the first positions that are not yet accounted for
    for left, right in _pairs(before, after, has_profile="chip" in (first.clock, second.clock)):
        old, new = first.launches[left], second.launches[right]
        is_moved = {old.core, new.core} == {"AiCore", "AiCpu"}
        if not is_moved and before[left].kernel != after[right].kernel:
            continue  # one was dropped and the other added
        changes += _unpaired(first, second, range(next_left, left), range(next_right, right))
        if is_moved:
            changes.append(Change("moved", left + 1, old, new))
        else:
            alike.append((old, new))
        next_left, next_right = left + 1, right + 1
    changes += _unpaired(first, second, range(next_left, len(before)), range(next_right, len(after)))
    is_prediction_and_profile = first.clock != second.clock
    return Difference(changes, alike, _not_modelled(changes, facts) if is_prediction_and_profile else [])
