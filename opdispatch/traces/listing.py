"""Every launch of a trace, one to a row."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from opdispatch.core.specs import Launch
from opdispatch.output.text import MOST_PADDING, attribute_texts, cell_text, estimate_text, specs_text, time_text
from opdispatch.traces import columns, parts
from opdispatch.traces.columns import Column
from opdispatch.traces.table import LaunchTable

ESTIMATE_HEADER = "estimated kernel time"


def estimate_cell(estimate_ns: int | None) -> str:
    return "unknown" if estimate_ns is None else estimate_text(estimate_ns)


class _Cells(NamedTuple):
    header: str
    values: list[Any]
    positions: Column  # for each launch, that of its value in `values`


def _of_numbers(header: str, column: Column) -> _Cells:
    distinct, index = np.unique(column, return_inverse=True)
    return _Cells(header, columns.values_of(distinct), index)


def _cells(table: LaunchTable, positions: Column, clock: str) -> Iterator[_Cells]:
    def of_kinds(header: str, value_of: Callable[[Launch], Any]) -> _Cells:
        return _Cells(header, list(map(value_of, table.kinds)), table.kind)

    yield _of_numbers("#", positions + 1)
    yield of_kinds("arch", attrgetter("arch"))
    for part in parts.PARTS:
        if parts.recorded(table, part):
            yield _of_numbers(part, parts.numbers_of(table, part))
    yield of_kinds("op", lambda kind: kind.op if kind.api == "aclnn" else f"{kind.op or '-'} ({kind.api})")
    yield of_kinds("kernel", lambda kind: f"{kind.kernel} (hidden)" if kind.hidden else kind.kernel)
    yield of_kinds("core", attrgetter("core"))
    yield of_kinds("inputs", lambda kind: specs_text(kind.inputs))
    yield of_kinds("outputs", lambda kind: specs_text(kind.outputs))
    yield _of_numbers("group", table.group)
    times = _of_numbers(f"{clock} time", table.duration_ns)
    yield times._replace(values=["" if ns is None else time_text(ns) for ns in times.values])
    if any(kind.soc for kind in table.kinds):
        yield of_kinds(ESTIMATE_HEADER, lambda kind: estimate_cell(kind.estimate_ns))
    if any(kind.attributes for kind in table.kinds):
        yield of_kinds("attributes", lambda kind: " ".join(attribute_texts(kind)))


def _padded(cells: _Cells) -> _Cells:
    texts = list(map(cell_text, cells.values))
    width = min(MOST_PADDING, max(map(len, [cells.header, *texts])))
    return _Cells(cells.header.ljust(width), [text.ljust(width) for text in texts], cells.positions)


def _rows(all_cells: list[_Cells], count: int) -> Iterator[tuple[Any, ...]]:
    yield tuple(cells.header for cells in all_cells)
    for block in columns.tracked_blocks(count, "Listing"):
        yield from zip(*(columns.picked(cells.values, cells.positions[block]) for cells in all_cells), strict=True)


def launch_rows(table: LaunchTable, clock: str) -> Iterator[tuple[Any, ...]]:
    """A header, then a row for each launch."""
    return _rows(list(_cells(table, np.arange(len(table)), clock)), len(table))


def launch_lines(table: LaunchTable, clock: str, positions: Column | None = None) -> Iterator[str]:
    """Those rows, aligned. `positions` are the launches' own in a trace of which these are only some."""
    all_cells = _cells(table, np.arange(len(table)) if positions is None else positions, clock)
    return ("  ".join(row).rstrip() for row in _rows(list(map(_padded, all_cells)), len(table)))
