"""Reading the profiler's CSV files: kernel_details.csv and op_summary."""

import csv
import functools
import io
import itertools
import os
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from opdispatch.core.cache import BoundedCache
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import PLAIN_FORMAT, Core, Launch, TensorSpec
from opdispatch.output import files, progress
from opdispatch.output.text import microseconds_text
from opdispatch.registry.facts import Registry
from opdispatch.traces import columns, spellings
from opdispatch.traces.columns import NONE, Column
from opdispatch.traces.model import Trace
from opdispatch.traces.profile_header import Header, column_called, find_header
from opdispatch.traces.profile_times import Times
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
    Identity,
)
from opdispatch.traces.table import LaunchTable

CHARACTERS_AT_A_TIME = 1 << 18

_WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:[.,]0+)?", re.ASCII)  # pandas writes 13.0 in a column with gaps

Row = dict[str, str]  # cells by column


@dataclass(frozen=True)
class Imported:
    """A profile as a trace, and what was left out of it."""

    trace: Trace
    communication_rows: int
    unknown_tensors: int
    rounded_start: str | None  # a start time that a spreadsheet has cut short


def _lines(text: str) -> Iterator[str]:
    """A StringIO of the whole text would take four bytes for each character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + CHARACTERS_AT_A_TIME) + 1 or len(text)
        yield from io.StringIO(text[start:end])
        start = end


def _is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


@functools.lru_cache(1 << 10)
def _whole_number(cell: str, column: str) -> int | None:
    cell = cell.strip()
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


def _tensors(row: Row, side: str) -> tuple[tuple[TensorSpec, ...], int]:
    shapes, dtypes = row.get(f"{side} Shapes", MISSING), row.get(f"{side} Data Types", "")
    return tensors_in(shapes, dtypes, row.get(f"{side} Formats", MISSING))


@functools.cache
def _reason(core: str) -> str:
    return "the core was not recorded" if core == MISSING else f"recorded as {core}"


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


class _Kind(NamedTuple):
    """What the rows of one kind of launch have in common."""

    number: int
    identity: Identity
    calls: _Calls
    unknown_tensors: int


class _Importer:
    """Turns the rows of one file into a table of launches."""

    def __init__(self, header: Header, facts: Registry, arch: str | None) -> None:
        self.facts = facts
        self.arch = arch
        self.width = len(header.columns)
        self.is_host = HOST_DURATION in header.columns
        self.duration_column = HOST_DURATION if self.is_host else DURATION
        self.positions = {name: position for position, name in enumerate(header.columns) if name}
        self.kind_columns = [name for name in self.positions if name not in (STEP, START, DURATION, HOST_DURATION)]
        self.kind_cells = itemgetter(*(self.positions[name] for name in self.kind_columns))
        self.known: BoundedCache[tuple[str, ...], _Kind] = BoundedCache(1 << 17)  # by those cells
        self.kind_numbers = columns.numbering()
        self.numbers = array("q")  # for each launch: its kind, call, start, duration and step
        self.communication_rows = 0
        self.unknown_tensors = 0
        self.times = Times(header.delimiter)
        call_numbers = itertools.count()
        self.calls: dict[int | None, _Calls] = defaultdict(lambda: _Calls(call_numbers))  # by device
        # It lives no longer than this import, whose registry never changes.
        self.identities: BoundedCache[tuple[str, str, Core | None], Identity] = BoundedCache(1 << 14)

    def add(self, cells: list[str]) -> None:
        if len(cells) != self.width:
            if _is_blank(cells):
                return
            if len(cells) < self.width or not _is_blank(cells[self.width :]):
                raise ValueError(
                    f"it has {len(cells)} cells and the header {self.width}; is it cut short, or not a row?"
                )
        kind = self.known.get(self.kind_cells(cells)) or self._new_kind(cells)
        if kind is None:
            return
        self.unknown_tensors += kind.unknown_tensors
        start_at, step_at = self.positions.get(START), self.positions.get(STEP)
        start = None if start_at is None else self.times.nanoseconds(cells[start_at].strip(), START)
        duration = self.times.nanoseconds(cells[self.positions[self.duration_column]].strip(), self.duration_column)
        step = None if step_at is None else _whole_number(cells[step_at], STEP)
        self.numbers.fromlist(
            [
                kind.number,
                kind.calls.number_of(kind.identity),
                NONE if start is None else start,
                NONE if duration is None else duration,
                NONE if step is None else step,
            ]
        )

    def _new_kind(self, cells: list[str]) -> _Kind | None:
        """None for a row that is no launch."""
        key = self.kind_cells(cells)
        row = dict(zip(self.kind_columns, map(str.strip, key), strict=True))
        if _is_blank(cells) or column_called(row[CORE]) == CORE:  # files that were joined repeat their header
            return None
        if spellings.is_communication(spellings.unguarded(row[NAME]), row[CORE].upper()):
            self.communication_rows += 1
            return None
        return self.known.remember(key, self._kind(row))

    def _kind(self, row: Row) -> _Kind:
        name, core_name = spellings.unguarded(row[NAME]), row[CORE].upper()
        if not name:
            raise ValueError(f"{NAME} is empty")
        if core_name not in spellings.CORES and core_name != MISSING:
            known = ", ".join([*spellings.CORES, *spellings.COMMUNICATION, MISSING])
            raise ValueError(f"{CORE} is {row[CORE]!r:.40}, not one of {known}")
        core = spellings.CORES.get(core_name)
        identity = self._identity(name, row.get(KERNEL, ""), core)
        device = _whole_number(row.get(DEVICE, MISSING), DEVICE)
        (inputs, unknown_inputs), (outputs, unknown_outputs) = _tensors(row, "Input"), _tensors(row, "Output")
        launch = Launch(
            identity.op,
            identity.kernel,
            core,
            inputs,
            outputs,
            reason=_reason(core_name),
            arch=self.arch,
            api=identity.api,
            hidden=identity.hidden,
            device=device,
            blocks=_whole_number(row.get(BLOCKS, MISSING), BLOCKS),
        )
        return _Kind(self.kind_numbers[launch], identity, self.calls[device], unknown_inputs + unknown_outputs)

    def _identity(self, name: str, kernel_cell: str, core: Core | None) -> Identity:
        key = (name, kernel_cell, core)
        if key not in self.identities:
            kernel = None if kernel_cell in (MISSING, "") else spellings.unguarded(kernel_cell)
            self.identities.remember(key, spellings.identify(name, kernel, core, self.facts))
        return self.identities[key]

    def _rounded_start(self, start_ns: Column) -> str | None:
        # One start time may end in zeros by chance, but not all of several.
        if len(start_ns) > 1 and self.times.zero_filled_starts == len(start_ns):
            return microseconds_text(int(start_ns[0]))
        return self.times.rounded_start

    def finish(self) -> Imported:
        """Times count from the first start."""
        kind, call, start_ns, duration_ns, step = np.asarray(self.numbers).reshape(-1, 5).T
        rounded_start = self._rounded_start(start_ns)
        has_start = start_ns != NONE
        if rounded_start:
            start_ns[:] = NONE
        elif has_start.any():
            start_ns[has_start] -= start_ns[has_start].min()
        table = LaunchTable(list(self.kind_numbers), kind, call, np.arange(len(kind)), start_ns, duration_ns, step)
        trace = Trace._of_table(table, "host" if self.is_host else "chip")
        return Imported(trace, self.communication_rows, self.unknown_tensors, rounded_start)


def _read_rows(path: str | os.PathLike[str], facts: Registry, arch: str | None) -> _Importer:
    text = files.read_text(path, "profile")
    try:
        header = find_header(text)
    except (ValueError, csv.Error) as error:
        raise DispatchError(f"{path} is not a profiler's CSV: {error}") from None
    importer = _Importer(header, facts, arch)
    lines = itertools.islice(_lines(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        with progress.bar("Reading", text.count("\n")) as report:
            for cells in reader:
                importer.add(cells)
                if reader.line_num % progress.STRIDE == 0:
                    report(reader.line_num)
    except (ValueError, csv.Error, DispatchError) as error:
        raise DispatchError(f"{path}:{header.line + reader.line_num}: {error}") from None
    return importer


def read(path: str | os.PathLike[str], facts: Registry, arch: str | None = None) -> Imported:
    """A profile does not name its chip, so `arch` may, by any of the chip's names."""
    full_name = facts.architecture(arch).name if arch else None
    return _read_rows(path, facts, full_name).finish()
