"""Aligning two traces: main kernels first, then the copies between them."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from opdispatch.core.specs import Launch
from opdispatch.output import progress
from opdispatch.registry.facts import Registry
from opdispatch.traces.model import Trace
from opdispatch.traces.spellings import MOVEMENT, RECORDED_AS

MOST_EXACT_CELLS = 1 << 30  # the exact alignment takes a bit for each pair of launches
NOT_MODELLED = ("MemSet", "TransData")  # they come with private formats and tuning

Key = Callable[[Launch], Hashable | None]  # None leaves a launch to a later key
Pair = tuple[int, int]


def _op(launch: Launch) -> str | None:
    return RECORDED_AS.get(launch.op or "", launch.op)


def _main_with_size(launch: Launch) -> Hashable | None:
    if launch.kernel in MOVEMENT:
        return None
    size = math.prod(launch.outputs[0].shape) if launch.outputs else None
    return _op(launch), launch.kernel, size


def _main(launch: Launch) -> Hashable | None:
    return None if launch.kernel in MOVEMENT else (_op(launch), launch.kernel)


def _kernel_of_op(launch: Launch) -> Hashable:
    return _op(launch), launch.kernel


def _kernel(launch: Launch) -> Hashable | None:
    return launch.kernel


def _main_of_op(launch: Launch) -> Hashable | None:
    return None if launch.hidden else _op(launch)


def _common(first: list[int], second: list[int]) -> Iterator[Pair]:
    if len(first) * len(second) <= MOST_EXACT_CELLS:
        edits = Indel.editops(first, second)
    else:
        # This takes linear memory, and time that follows the differences, but may pass over a match among them.
        edits = Levenshtein.editops(first, second, score_hint=64)
    for block in edits.as_matching_blocks():
        yield from zip(range(block.a, block.a + block.size), range(block.b, block.b + block.size), strict=True)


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
    for left_index, right_index in _common(list(left_numbers.values()), list(right_numbers.values())):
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
    same: int
    set_aside: list[Launch]

    @property
    def agreement(self) -> float | None:
        total = self.same + len(self.changes)
        return self.same / total if total else None


@dataclass
class _Side:
    """One trace's launches, as they are compared."""

    launches: list[Launch] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of those launches in the whole trace, from 1
    set_aside: list[Launch] = field(default_factory=list)


def _sides(first: Trace, second: Trace, facts: Registry) -> tuple[_Side, _Side]:
    """Between a prediction and a real profile, what the registry cannot predict is set aside."""
    compares_all = first.clock == second.clock
    kernels = {*facts.kernels, *(op.kernel or op.name for op in facts.ops.values() if not op.can_run)}
    kernels.difference_update(NOT_MODELLED)

    def is_modelled(launch: Launch) -> bool:
        return launch.kernel in kernels and (launch.op is None or launch.op.lower() in facts.ops)

    def side_of(trace: Trace) -> _Side:
        side = _Side()
        for number, launch in enumerate(trace.launches, 1):
            if compares_all or is_modelled(launch):
                side.launches.append(launch)
                side.numbers.append(number)
            else:
                side.set_aside.append(launch)
        return side

    return side_of(first), side_of(second)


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


def _unpaired(before: _Side, after: _Side, left: range, right: range) -> Iterator[Change]:
    for position in left:
        yield Change("dropped", before.numbers[position], before.launches[position], None)
    for position in right:
        yield Change("added", after.numbers[position], None, after.launches[position])


def compare(first: Trace, second: Trace, facts: Registry) -> Difference:
    before, after = _sides(first, second, facts)
    changes: list[Change] = []
    same = 0
    next_left = next_right = 0  # the first positions that are not yet accounted for
    for left, right in _pairs(before.launches, after.launches, has_profile="chip" in (first.clock, second.clock)):
        old, new = before.launches[left], after.launches[right]
        is_moved = {old.core, new.core} == {"AiCore", "AiCpu"}
        if not is_moved and old.kernel != new.kernel:
            continue  # one was dropped and the other added
        changes += _unpaired(before, after, range(next_left, left), range(next_right, right))
        if is_moved:
            changes.append(Change("moved", before.numbers[left], old, new))
        else:
            same += 1
        next_left, next_right = left + 1, right + 1
    changes += _unpaired(before, after, range(next_left, len(before.launches)), range(next_right, len(after.launches)))
    return Difference(changes, same, before.set_aside + after.set_aside)
