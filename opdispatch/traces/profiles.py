"""The profiler's CSV files: kernel_details.csv both ways, and op_summary for reading."""

import csv
import functools
import io
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.output import files, progress
from opdispatch.traces import Trace, spellings
from opdispatch.traces.spellings import MISSING

NAME, KERNEL, CORE, START, DURATION = "Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)"
HOST_DURATION = "Host Duration(us)"  # ours, so that this machine's times never stand in the chip's columns
TENSORS = [f"{side} {part}" for side in ("Input", "Output") for part in ("Shapes", "Data Types", "Formats")]
IN_OP_SUMMARY = {
    "Op Name": NAME,
    "OP Type": KERNEL,
    "Task Type": CORE,
    f"Task {START}": START,
    f"Task {DURATION}": DURATION,
}
LINES_BEFORE_HEADER = 50

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def _microseconds(nanoseconds: int | None) -> str:
    return MISSING if nanoseconds is None else f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


@functools.lru_cache(1 << 14)
def _tensor_cells(specs: tuple[TensorSpec, ...]) -> list[str]:
    if not specs:
        return [MISSING] * 3
    shapes = ";".join(",".join(map(str, spec.shape)) for spec in specs)
    return [f'"{shapes}"', ";".join(spellings.DTYPE_NAMES[spec.dtype] for spec in specs), ";".join(["ND"] * len(specs))]


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    is_host, last_end = trace.clock == "host", None
    with files.replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow([NAME, KERNEL, CORE, START, DURATION, "Wait Time(us)", *TENSORS, *[HOST_DURATION] * is_host])
        for launch in progress.tracked(trace.launches, "Exporting"):
            start, duration = (None, None) if is_host else (launch.start_ns, launch.duration_ns)
            wait = None if start is None else max(0, start - (start if last_end is None else last_end))
            last_end = None if start is None else start + (duration or 0)
            names = map(_as_text, (spellings.name_of(launch), launch.kernel or MISSING))
            cells = [*names, spellings.CORE_NAMES[launch.core], *map(_microseconds, (start, duration, wait))]
            cells += _tensor_cells(launch.inputs) + _tensor_cells(launch.outputs)
            writer.writerow(cells + [_microseconds(launch.duration_ns)] * is_host)


def _spelling(heading: str) -> str:
    return re.sub(r"[\s_]", "", heading).lower()


_COLUMNS = {_spelling(name): name for name in (NAME, KERNEL, CORE, START, DURATION, HOST_DURATION, *TENSORS)}
_COLUMNS |= {_spelling(theirs): ours for theirs, ours in IN_OP_SUMMARY.items()}


def _find_header(text: str) -> tuple[int, str, list[str | None]]:
    """The header's line number, the delimiter and the columns. A spreadsheet may have changed the first two."""
    for number, line in enumerate(text[: 1 << 20].split("\n")[:LINES_BEFORE_HEADER], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[: 1 << 16]], delimiter=delimiter, skipinitialspace=True), [])
            columns = [_COLUMNS.get(_spelling(cell)) for cell in cells]
            if {NAME, CORE, DURATION} <= set(columns):
                for name in (name for name in filter(None, columns) if columns.count(name) > 1):
                    raise ValueError(f"line {number} has the column {name} twice")
                return number, delimiter, columns
    raise ValueError(f"it has no header with the columns {NAME}, {CORE} and {DURATION}, or op_summary's names for them")


@functools.lru_cache(1 << 14)
def _tensors(shapes: str, dtypes: str) -> tuple[tuple[TensorSpec, ...], int]:
    """The tensors of one side, and how many were left out for a dtype or a size that a TensorSpec cannot hold."""
    if MISSING in (shapes, dtypes) or not dtypes:
        return (), 0
    sizes, names = shapes.strip('"“”').split(";"), dtypes.upper().split(";")
    if len(sizes) != len(names) or not re.fullmatch(r"[\d,; -]*", "".join(sizes), re.ASCII):
        raise ValueError(
            f"the shapes {shapes!r:.80} do not go with the dtypes {dtypes!r:.80}; were they saved as text?"
        )
    specs, unknown = [], 0
    for size, name in zip(sizes, (name.strip().removeprefix("DT_") for name in names), strict=True):
        if name in spellings.DTYPES_BY_NAME and "-" not in size:
            specs.append(TensorSpec(map(int, size.replace(",", " ").split()), spellings.DTYPES_BY_NAME[name]))
        elif name not in ("UNDEFINED", MISSING, ""):
            unknown += 1
    return tuple(specs), unknown


@dataclass
class Imported:
    launches: list[Launch] = field(default_factory=list)
    is_host: bool = False
    communication: int = 0  # rows that were skipped
    unknown_tensors: int = 0
    rounded_start: str | None = None  # a start time that a spreadsheet has cut short
    _decimal_marks: set[str] = field(default_factory=set)
    _long_starts: int = 0  # in a row from the first, start times with only zeros past their 15th digit
    _call: int = 0
    _kernels_of_call: set[str | None] = field(default_factory=set)

    def _nanoseconds(self, row: dict[str | None, str], column: str, delimiter: str) -> int | None:
        cell = row.get(column, MISSING)
        if cell in (MISSING, ""):
            return None
        match = re.fullmatch(r"\d{1,18}(?:([.,])\d{1,18})?(?:[eE][+-]?[01]?\d)?", cell, re.ASCII)
        if match and match[1] and column != START:
            self._decimal_marks.add(match[1])
        if not match or match[1] == delimiter or len(self._decimal_marks) > 1:
            raise ValueError(f"{column} is {cell!r:.40}, not a number with one decimal mark and no thousands separator")
        # A spreadsheet keeps 15 digits, and a start time has 19.
        value = Decimal(cell.replace(",", "."))
        if column == START and value > 10**14 and (not match[1] or "e" in cell.lower()):
            self.rounded_start = cell
        if column == START and value > 10**15 and value % 10 == 0 and self._long_starts == len(self.launches):
            self._long_starts += 1
        if value * 1000 >= 1 << 63:
            raise ValueError(f"{column} is {cell}, which is too large")
        return round(value * 1000)

    def add(self, row: dict[str | None, str], delimiter: str) -> None:
        name, kernel = (
            cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in (row[NAME], row.get(KERNEL, ""))
        )
        spelled = row[CORE].upper()
        if spelled in spellings.COMMUNICATION or name.startswith("hcom_"):
            self.communication += 1
            return
        if not name or (spelled not in spellings.CORES and spelled != MISSING):
            known = ", ".join([*spellings.CORES, *spellings.COMMUNICATION, MISSING])
            raise ValueError(f"{CORE} is {row[CORE]!r:.40}, not one of {known}" if name else f"{NAME} is empty")
        core = spellings.CORES.get(spelled)
        op, found, api = spellings.parse_name(name, None if kernel in (MISSING, "") else kernel, core)
        (inputs, unknown_inputs), (outputs, unknown_outputs) = (
            _tensors(row.get(f"{side} Shapes", MISSING), row.get(f"{side} Data Types", ""))
            for side in ("Input", "Output")
        )
        self.unknown_tensors += unknown_inputs + unknown_outputs
        # A profile does not mark calls. One ends where the op changes, or a kernel comes round again.
        is_repeated = found in self._kernels_of_call and (
            not self._kernels_of_call <= spellings.MOVEMENT or not spellings.is_hidden(name, op, found)
        )
        if self.launches and (op is None or op != self.launches[-1].op or is_repeated):
            self._call, self._kernels_of_call = self._call + 1, set()
        self._kernels_of_call.add(found)
        launch = Launch(
            *(op, found, core, inputs, outputs, _reason(spelled), None, api, spellings.is_hidden(name, op, found)),
            call=self._call,
            group=len(self.launches),
            start_ns=self._nanoseconds(row, START, delimiter),
            duration_ns=self._nanoseconds(row, HOST_DURATION if self.is_host else DURATION, delimiter),
        )
        self.launches.append(launch)

    def trace(self, arch: str | None) -> Trace:
        if self._long_starts == len(self.launches) > 1:
            self.rounded_start = _microseconds(self.launches[0].start_ns)
        origin = min((launch.start_ns for launch in self.launches if launch.start_ns is not None), default=0)
        for position, launch in enumerate(progress.tracked(self.launches, "Importing")):
            start = None if launch.start_ns is None or self.rounded_start else launch.start_ns - origin
            self.launches[position] = replace(launch, arch=arch, start_ns=start)
        return Trace(self.launches, "host" if self.is_host else "chip")


@functools.cache
def _reason(core: str) -> str:
    return "the core was not recorded" if core == MISSING else f"recorded as {core}"


def _rows(reader: Iterator[list[str]], columns: Sequence[str | None]) -> Iterator[dict[str | None, str]]:
    wanted = [(position, name) for position, name in enumerate(columns) if name]
    for cells in reader:
        if not "".join(cells).strip():
            continue
        if len(cells) < len(columns) or "".join(cells[len(columns) :]).strip():
            raise ValueError(f"it has {len(cells)} cells and the header {len(columns)}; is it cut short, or not a row?")
        row: dict[str | None, str] = {name: cells[position].strip() for position, name in wanted}
        if _COLUMNS.get(_spelling(row[CORE])) != CORE:  # files that were joined repeat their header
            yield row


def read(path: str | os.PathLike[str]) -> Imported:
    text = files.read_text(path, "profile")
    try:
        header_line, delimiter, columns = _find_header(text)
    except (ValueError, csv.Error) as error:
        raise DispatchError(f"{path} is not a profiler's CSV: {error}") from None
    imported = Imported(is_host=HOST_DURATION in columns)
    lines = itertools.islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        with progress.bar("Reading", text.count("\n")) as report:
            for row in _rows(reader, columns):
                imported.add(row, delimiter)
                if reader.line_num % progress.STRIDE == 0:
                    report(reader.line_num)
    except (ValueError, csv.Error, DispatchError) as error:
        raise DispatchError(f"{path}:{header_line + reader.line_num}: {error}") from None
    return imported
