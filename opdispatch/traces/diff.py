"""Aligning two traces: main kernels first, then the copies between them."""

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from opdispatch import registry
from opdispatch.core.specs import Launch
from opdispatch.output import progress
from opdispatch.traces import Trace
from opdispatch.traces.spellings import MOVEMENT, RECORDED_AS

MOST_EXACT_CELLS = 1 << 30  # the exact alignment takes a bit for each pair of launches
NOT_MODELLED = ("MemSet", "TransData")  # they come with private formats and tuning

Key = Callable[[Launch], Hashable | None]  # None leaves a launch to a later key
Pair = tuple[int, int]


def _op(launch: Launch) -> str | None:
    return RECORDED_AS.get(launch.op or "", launch.op)


def _main_with_size(launch: Launch) -> Hashable | None:
    sizes = [math.prod(spec.shape) for spec in launch.outputs[:1]]
    return None if launch.kernel in MOVEMENT else (_op(launch), launch.kernel, *sizes)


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


def _aligned(traces: Sequence[Sequence[Launch]], spans: Sequence[range], keys: Sequence[Key]) -> Iterator[Pair]:
    """Pair launches by the first key, then what lies between those pairs by the later ones."""
    if not (keys and all(spans)):
        return
    numbers: dict[Hashable, int] = {}
    left, right = (
        {at: numbers.setdefault(key, len(numbers)) for at in span if (key := keys[0](launches[at])) is not None}
        for launches, span in zip(traces, spans, strict=True)
    )
    positions, starts = (list(left), list(right)), (spans[0].start, spans[1].start)
    for mine, theirs in _common(list(left.values()), list(right.values())):
        pair = positions[0][mine], positions[1][theirs]
        yield from _aligned(traces, [range(starts[0], pair[0]), range(starts[1], pair[1])], keys[1:])
        yield pair
        starts = pair[0] + 1, pair[1] + 1
    yield from _aligned(traces, [range(starts[0], spans[0].stop), range(starts[1], spans[1].stop)], keys[1:])


class Change(NamedTuple):
    kind: str  # added, dropped or moved
    position: int  # from 1, in the first trace, or in the second for an added launch
    before: Launch | None
    after: Launch | None


@dataclass
class Difference:
    changes: list[Change]
    same: int
    set_aside: list[Launch]

    @property
    def agreement(self) -> float | None:
        total = self.same + len(self.changes)
        return self.same / total if total else None


def compare(first: Trace, second: Trace) -> Difference:
    facts, is_real = registry.current(), "chip" in (first.clock, second.clock)
    known = {*facts.kernels, *(op.kernel or op.name for op in facts.ops.values() if op.family is None)}

    @functools.cache
    def is_compared(op: str | None, kernel: str | None) -> bool:
        is_known_op = op is None or op.lower() in facts.ops
        return first.clock == second.clock or (is_known_op and kernel in known and kernel not in NOT_MODELLED)

    numbered = [
        [at for at, x in enumerate(each.launches, 1) if is_compared(x.op, x.kernel)] for each in (first, second)
    ]
    before, after = (
        [each.launches[at - 1] for at in kept] for each, kept in zip((first, second), numbered, strict=True)
    )
    # A profile may have collapsed its shapes, and may not name a kernel's op.
    keys: list[Key] = [_main, _kernel_of_op, _kernel] if is_real else [_main_with_size, _main, _kernel_of_op]
    changes, same, done = [], 0, (0, 0)
    pairs = []
    with progress.bar("Aligning", len(before)) as report:
        for pair in _aligned([before, after], [range(len(before)), range(len(after))], [*keys, _main_of_op]):
            pairs.append(pair)
            if len(pairs) % progress.STRIDE == 0:
                report(pair[0])
    for mine, theirs in [*pairs, (len(before), len(after))]:
        is_pair = mine < len(before)
        is_moved = is_pair and {before[mine].core, after[theirs].core} == {"AiCore", "AiCpu"}
        if is_pair and not is_moved and before[mine].kernel != after[theirs].kernel:
            continue
        changes += [Change("dropped", numbered[0][at], before[at], None) for at in range(done[0], mine)]
        changes += [Change("added", numbered[1][at], None, after[at]) for at in range(done[1], theirs)]
        changes += [Change("moved", numbered[0][mine], before[mine], after[theirs])] if is_moved else []
        same, done = same + (is_pair and not is_moved), (mine + 1, theirs + 1)
    return Difference(
        changes, same, [x for each in (first, second) for x in each.launches if not is_compared(x.op, x.kernel)]
    )
