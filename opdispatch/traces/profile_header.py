"""Finding the header of a profiler's CSV."""

import csv
import re
from typing import NamedTuple

from opdispatch.traces.spellings import (
    BLOCKS,
    CORE,
    DEVICE,
    DURATION,
    HOST_DURATION,
    KERNEL,
    NAME,
    START,
    STEP,
    TENSORS,
)

OTHER_HEADINGS = {  # op_summary's, and older ones
    "Block Dim": BLOCKS,
    "Op Name": NAME,
    "OP Type": KERNEL,
    "Task Type": CORE,
    f"Task {START}": START,
    f"Task {DURATION}": DURATION,
}
DELIMITERS = ",;\t|"
LINES_BEFORE_HEADER = 50
CHARACTERS_BEFORE_HEADER = 1 << 20
LONGEST_HEADER = 1 << 16  # characters


class Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str | None]  # None for one that is not read


def _spelling(heading: str) -> str:
    return re.sub(r"[\s_]", "", heading).lower()


_COLUMNS = {
    _spelling(name): name
    for name in (STEP, DEVICE, NAME, KERNEL, CORE, START, DURATION, BLOCKS, HOST_DURATION, *TENSORS)
}
_COLUMNS |= {_spelling(theirs): ours for theirs, ours in OTHER_HEADINGS.items()}


def column_called(heading: str) -> str | None:
    return _COLUMNS.get(_spelling(heading))


def find_header(text: str) -> Header:
    """A spreadsheet may have put title rows above the header, and changed the delimiter."""
    lines = text[:CHARACTERS_BEFORE_HEADER].split("\n")[:LINES_BEFORE_HEADER]
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), [])
            names = list(map(column_called, cells))
            if not {NAME, CORE, DURATION} <= set(names):
                continue
            repeated = [name for name in names if name and names.count(name) > 1]
            if repeated:
                raise ValueError(f"line {number} has the column {repeated[0]} twice")
            return Header(number, delimiter, names)
    raise ValueError(f"it has no header with the columns {NAME}, {CORE} and {DURATION}, or op_summary's names for them")
