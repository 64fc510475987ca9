"""The launches for the page's script: each kind once, and three numbers for each launch."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from opdispatch.core.specs import Launch
from opdispatch.output.text import attribute_texts, specs_text
from opdispatch.traces import Trace, columns
from opdispatch.traces.columns import Column
from opdispatch.traces.parts import chip_name
from opdispatch.traces.spans import spans_of
from opdispatch.traces.summary import tallies_of
from opdispatch.traces.table import table_of

NO_TIME = -1  # as in launches.js


class Lane(NamedTuple):
    name: str
    core: str
    tone: str  # a class of colour


AICORE = Lane("AiCore", "AiCore", "fine")
COPIES = Lane("AiCore, hidden copies", "AiCore", "hidden_copy")
AICPU = Lane("AiCpu", "AiCpu", "aicpu")
UNKNOWN = Lane("core not known", "not known", "not_modelled")
LANES = (AICORE, COPIES, AICPU, UNKNOWN)


def _chip(kind: Launch) -> str:
    return chip_name(kind.arch, kind.device)


def _lane(kind: Launch) -> Lane:
    if kind.core == "AiCore":
        return COPIES if kind.hidden else AICORE
    return AICPU if kind.core == "AiCpu" else UNKNOWN


def _joined(lists: Iterable[str]) -> Iterator[Markup]:
    """The items of several JSON lists, as the inside of one."""
    for position, text in enumerate(lists):
        if position:
            yield Markup(",")
        yield Markup(text[1:-1])


def _rows_text(blocks: Iterable[list[Any]]) -> Iterator[Markup]:
    """Escaped, so that no name can end the script element."""
    return _joined(htmlsafe_json_dumps(rows, separators=(",", ":")) for rows in blocks)


def _column_text(column: Column) -> Iterator[Markup]:
    blocks = columns.tracked_blocks(len(column), "Exporting")
    return _joined(msgspec.json.encode(column[block].tolist()).decode() for block in blocks)


class LaunchData:
    def __init__(self, trace: Trace, entry_numbers: Mapping[Hashable, int]) -> None:
        self.table = table_of(trace)
        self.spans = spans_of(self.table)
        self.tallies = tallies_of(self.table, self.spans.duration_ns)
        self.entry_numbers = entry_numbers
        self.has_times = any(tally.duration_ns for tally in self.tallies)
        # A check runs its chips one after another, where a profile's devices run together.
        self.starts_apart = trace.clock == "host" or not self.has_times

        used: dict[str, set[Lane]] = defaultdict(set)
        for kind in self.table.kinds:
            used[_chip(kind)].add(_lane(kind))
        self.lanes_by_chip = {chip: sorted(lanes, key=LANES.index) for chip, lanes in used.items()}
        self.cores = sorted({lane.core for lanes in used.values() for lane in lanes})

    def __bool__(self) -> bool:
        return bool(self.tallies)

    def _entries(self, kind: Launch) -> list[int]:
        return sorted({self.entry_numbers[finding] for finding in kind.findings if finding in self.entry_numbers})

    def counts_by_entry(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for tally in self.tallies:
            for number in self._entries(tally.kind):
                counts[number] += tally.launches
        return counts

    def _kind_rows(self) -> Iterator[list[Any]]:
        """In blocks. A row is in the order in which launches.js unpacks it."""
        in_order = [(chip, lane) for chip, lanes in self.lanes_by_chip.items() for lane in lanes]
        lane_numbers = {lane: number for number, lane in enumerate(in_order)}

        def row(kind: Launch) -> list[Any]:
            names = [lane_numbers[_chip(kind), _lane(kind)], kind.op, kind.kernel, kind.hidden, kind.reason]
            arguments = [specs_text(kind.inputs), specs_text(kind.outputs), " ".join(attribute_texts(kind))]
            return [*names, *arguments, kind.nbytes, kind.estimate_ns, self._entries(kind)]

        return (list(map(row, self.table.kinds[block])) for block in columns.blocks(len(self.table.kinds)))

    def _starts(self) -> Column:
        """From 0, since a chip's clock has more digits than JavaScript's numbers."""
        starts = self.spans.start_ns.copy()
        if not self.starts_apart:
            return starts - starts.min()
        chips = columns.gathered(self.table.labels(_chip))
        for own in np.split(chips.order, chips.starts[1:]):
            starts[own] = starts[own] - starts[own].min() if self.has_times else np.arange(len(own))
        return starts

    def packed(self) -> dict[str, Iterator[Markup]]:
        """A start is written as its step from the one before, which is shorter."""
        durations = self.spans.duration_ns
        return {
            "kinds": _rows_text(self._kind_rows()),
            "kind": _column_text(self.table.kind),
            "step": _column_text(np.diff(self._starts(), prepend=0)),
            "time": _column_text(np.where(durations == columns.NONE, NO_TIME, durations)),
        }
