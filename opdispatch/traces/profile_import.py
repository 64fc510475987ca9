"""Reading the profiler's CSV files: kernel_details.csv and op_summary."""

import csv
import functools
import io
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from opdispatch.core.cache import BoundedCache
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import PLAIN_FORMAT, Core, Launch, TensorSpec
from opdispatch.output import files, progress
from opdispatch.output.text import microseconds_text
from opdispatch.registry.facts import Registry
from opdispatch.traces import spellings
from opdispatch.traces.model import Trace
from opdispatch.traces.spellings import (
    BLOCKS,
    CORE,
    DEVICE,
    DURATION,
    HOST_DURATION,
    KERNEL,
    MISSING,
    NAME,
    START,
    STEP,
    TENSORS,
    Identity,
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
MOST_NANOSECONDS = (1 << 63) - 1
# A spreadsheet keeps 15 digits of a number, and a start time has 19.
FIFTEEN_DIGITS = 10**14
SIXTEEN_DIGITS = 10**15

_NUMBER = re.compile(r"\d{1,18}(?:(?P<mark>[.,])\d{1,18})?(?P<exponent>[eE][+-]?[01]?\d)?", re.ASCII)
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:[.,]0+)?", re.ASCII)  # pandas writes 13.0 in a column with gaps

Row = dict[str, str]  # cells by column


@dataclass(frozen=True)
class Imported:
    """A profile as a trace, and what was left out of it."""

    trace: Trace
    communication_rows: int
    unknown_tensors: int
    rounded_start: str | None  # a start time that a spreadsheet has cut short


class _Header(NamedTuple):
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


def _find_header(text: str) -> _Header:
    """A spreadsheet may have put title rows above the header, and changed the delimiter."""
    lines = text[:CHARACTERS_BEFORE_HEADER].split("\n")[:LINES_BEFORE_HEADER]
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), [])
            columns = [_COLUMNS.get(_spelling(cell)) for cell in cells]
            if not {NAME, CORE, DURATION} <= set(columns):
                continue
            repeated = [name for name in columns if name and columns.count(name) > 1]
            if repeated:
                raise ValueError(f"line {number} has the column {repeated[0]} twice")
            return _Header(number, delimiter, columns)
    raise ValueError(f"it has no header with the columns {NAME}, {CORE} and {DURATION}, or op_summary's names for them")


def _rows(reader: Iterator[list[str]], columns: Sequence[str | None]) -> Iterator[Row]:
    wanted = [(position, name) for position, name in enumerate(columns) if name]
    for cells in reader:
        if not "".join(cells).strip():
            continue
        if len(cells) < len(columns) or "".join(cells[len(columns) :]).strip():
            raise ValueError(f"it has {len(cells)} cells and the header {len(columns)}; is it cut short, or not a row?")
        row = {name: cells[position].strip() for position, name in wanted}
        if _COLUMNS.get(_spelling(row[CORE])) != CORE:  # files that were joined repeat their header
            yield row


def _whole_number(row: Row, column: str) -> int | None:
    cell = row.get(column, MISSING)
    if cell in (MISSING, ""):
        return None
    if not (number := _WHOLE_NUMBER.fullmatch(cell)):
        raise ValueError(f"{column} is {cell!r:.40}, not a whole number")
    return int(number[1])


def _formats(cell: str, count: int) -> list[str]:
    """The storage formats of so many tensors, without the sub-format that may follow a colon."""
    if cell in (MISSING, ""):
        return [PLAIN_FORMAT] * count
    names = [name.strip().partition(":")[0].removeprefix("FORMAT_") for name in cell.upper().split(";")]
    formats = [PLAIN_FORMAT if name in spellings.PLAIN_FORMATS else name for name in names]
    if len(formats) != count or not re.fullmatch(r"\w+", "".join(formats)):
        raise ValueError(f"the formats {cell!r:.80} are not one word for each of {count} tensors")
    return formats


@functools.lru_cache(1 << 14)
def tensors_in(shapes: str, dtypes: str, formats: str) -> tuple[tuple[TensorSpec, ...], int]:
    """The tensors of one side, and how many were left out for a dtype or a size that a TensorSpec cannot hold."""
    if MISSING in (shapes, dtypes) or not dtypes:
        return (), 0
    sizes = shapes.strip('"“”').split(";")
    names = [name.strip().removeprefix("DT_") for name in dtypes.upper().split(";")]
    if len(sizes) != len(names) or not re.fullmatch(r"[\d,; -]*", "".join(sizes), re.ASCII):
        raise ValueError(
            f"the shapes {shapes!r:.80} do not go with the dtypes {dtypes!r:.80}; were they saved as text?"
        )
    specs = []
    unknown = 0
    for size, name, format in zip(sizes, names, _formats(formats, len(names)), strict=True):
        if name in spellings.DTYPES_BY_NAME and "-" not in size:
            shape = map(int, size.replace(",", " ").split())
            specs.append(TensorSpec(shape, spellings.DTYPES_BY_NAME[name], format=format))
        elif name not in ("UNDEFINED", MISSING, ""):
            unknown += 1
    return tuple(specs), unknown


@functools.cache
def _reason(core: str) -> str:
    return "the core was not recorded" if core == MISSING else f"recorded as {core}"


class _Times:
    """Reads times, and notices what a spreadsheet has done to them."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        self.decimal_marks: set[str] = set()
        self.rounded_start: str | None = None
        self.zero_filled_starts = 0  # those with only zeros past their 15th digit

    def nanoseconds(self, row: Row, column: str) -> int | None:
        cell = row.get(column, MISSING)
        if cell in (MISSING, ""):
            return None
        number = _NUMBER.fullmatch(cell)
        if number and number["mark"] and column != START:
            self.decimal_marks.add(number["mark"])
        if not number or number["mark"] == self.delimiter or len(self.decimal_marks) > 1:
            raise ValueError(f"{column} is {cell!r:.40}, not a number with one decimal mark and no thousands separator")
        microseconds = Decimal(cell.replace(",", "."))
        if column == START and microseconds > FIFTEEN_DIGITS:
            if number["exponent"] or not number["mark"]:
                self.rounded_start = cell
            if microseconds > SIXTEEN_DIGITS and microseconds % 10 == 0:
                self.zero_filled_starts += 1
        nanoseconds = round(microseconds * 1000)
        if nanoseconds > MOST_NANOSECONDS:
            raise ValueError(f"{column} is {cell}, which is too large")
        return nanoseconds


class _Calls:
    """One device's calls, which no profile marks. One ends where the op changes, or a kernel comes round again."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.numbers = numbers  # shared by the devices
        self.number = -1
        self.op: str | None = None
        self.kernels: set[str | None] = set()

    def number_of(self, identity: Identity) -> int:
        if self._starts_a_call(identity):
            self.number = next(self.numbers)
            self.op = identity.op
            self.kernels = set()
        self.kernels.add(identity.kernel)
        return self.number

    def _starts_a_call(self, identity: Identity) -> bool:
        if identity.op is None or identity.op != self.op:
            return True
        if identity.kernel not in self.kernels:
            return False
        copies_another_operand = identity.hidden and self.kernels <= spellings.MOVEMENT
        return not copies_another_operand


class _Importer:
    """Turns the rows of one file into launches."""

    def __init__(self, header: _Header, facts: Registry) -> None:
        self.facts = facts
        self.is_host = HOST_DURATION in header.columns
        self.launches: list[Launch] = []
        self.communication_rows = 0
        self.unknown_tensors = 0
        self.times = _Times(header.delimiter)
        call_numbers = itertools.count()
        self.calls: dict[int | None, _Calls] = defaultdict(lambda: _Calls(call_numbers))  # by device
        # It lives no longer than this import, whose registry never changes.
        self.identities: BoundedCache[tuple[str, str, Core | None], Identity] = BoundedCache(1 << 14)

    def add(self, row: Row) -> None:
        name = spellings.unguarded(row[NAME])
        core_name = row[CORE].upper()
        if spellings.is_communication(name, core_name):
            self.communication_rows += 1
            return
        if not name:
            raise ValueError(f"{NAME} is empty")
        if core_name not in spellings.CORES and core_name != MISSING:
            known = ", ".join([*spellings.CORES, *spellings.COMMUNICATION, MISSING])
            raise ValueError(f"{CORE} is {row[CORE]!r:.40}, not one of {known}")
        core = spellings.CORES.get(core_name)
        identity = self._identity(name, row.get(KERNEL, ""), core)
        device = _whole_number(row, DEVICE)
        launch = Launch(
            identity.op,
            identity.kernel,
            core,
            inputs=self._specs(row, "Input"),
            outputs=self._specs(row, "Output"),
            reason=_reason(core_name),
            api=identity.api,
            hidden=identity.hidden,
            call=self.calls[device].number_of(identity),
            group=len(self.launches),
            start_ns=self.times.nanoseconds(row, START),
            duration_ns=self.times.nanoseconds(row, HOST_DURATION if self.is_host else DURATION),
            device=device,
            step=_whole_number(row, STEP),
            blocks=_whole_number(row, BLOCKS),
        )
        self.launches.append(launch)

    def _identity(self, name: str, kernel_cell: str, core: Core | None) -> Identity:
        key = (name, kernel_cell, core)
        if key not in self.identities:
            kernel = None if kernel_cell in (MISSING, "") else spellings.unguarded(kernel_cell)
            self.identities.remember(key, spellings.identify(name, kernel, core, self.facts))
        return self.identities[key]

    def _specs(self, row: Row, side: str) -> tuple[TensorSpec, ...]:
        shapes, dtypes = row.get(f"{side} Shapes", MISSING), row.get(f"{side} Data Types", "")
        specs, unknown = tensors_in(shapes, dtypes, row.get(f"{side} Formats", MISSING))
        self.unknown_tensors += unknown
        return specs

    def _rounded_start(self) -> str | None:
        # One start time may end in zeros by chance, but not all of several.
        if len(self.launches) > 1 and self.times.zero_filled_starts == len(self.launches):
            return microseconds_text(self.launches[0].start_ns or 0)
        return self.times.rounded_start

    def finish(self, arch: str | None) -> Imported:
        """Name the chip, and count times from the first start."""
        rounded_start = self._rounded_start()
        origin_ns = min((launch.start_ns for launch in self.launches if launch.start_ns is not None), default=0)
        for position, launch in enumerate(progress.tracked(self.launches, "Importing")):
            start_ns = None if launch.start_ns is None or rounded_start else launch.start_ns - origin_ns
            self.launches[position] = replace(launch, arch=arch, start_ns=start_ns)
        trace = Trace(self.launches, "host" if self.is_host else "chip")
        return Imported(trace, self.communication_rows, self.unknown_tensors, rounded_start)


def _read_rows(path: str | os.PathLike[str], facts: Registry) -> _Importer:
    text = files.read_text(path, "profile")
    try:
        header = _find_header(text)
    except (ValueError, csv.Error) as error:
        raise DispatchError(f"{path} is not a profiler's CSV: {error}") from None
    importer = _Importer(header, facts)
    lines = itertools.islice(io.StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        with progress.bar("Reading", text.count("\n")) as report:
            for row in _rows(reader, header.columns):
                importer.add(row)
                if reader.line_num % progress.STRIDE == 0:
                    report(reader.line_num)
    except (ValueError, csv.Error, DispatchError) as error:
        raise DispatchError(f"{path}:{header.line + reader.line_num}: {error}") from None
    return importer


def read(path: str | os.PathLike[str], facts: Registry, arch: str | None = None) -> Imported:
    """A profile does not name its chip, so `arch` may, by any of the chip's names."""
    full_name = facts.architecture(arch).name if arch else None
    return _read_rows(path, facts).finish(full_name)
