"""Measured launches for a fit, from a table of timings, a profiler's CSV or an imported trace."""

import csv
import io
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from opdispatch.core.errors import DispatchError, unknown
from opdispatch.core.specs import Launch
from opdispatch.output import files
from opdispatch.registry.facts import Registry
from opdispatch.registry.timing.facts import Soc
from opdispatch.timing.fitting import Measurement
from opdispatch.timing.model import architecture_of, time_model
from opdispatch.traces import columns, profile_header, profile_import, spellings
from opdispatch.traces.estimates import is_for, model_for
from opdispatch.traces.model import Trace
from opdispatch.traces.table import table_of

TIME_COLUMN = "median_us"


def _with_point(cell: str) -> str:
    return cell if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) else cell.replace(",", ".")  # 1,234 may be either


class _Row(BaseModel):
    """A row of a table of timings."""

    profile: str = ""
    soc: str = ""
    kernel: str
    core: str
    input_shapes: str
    input_dtypes: str
    input_formats: str = ""
    output_shapes: str
    output_dtypes: str
    output_formats: str = ""
    count: Annotated[int, Field(gt=0, lt=1e15)] = 1
    median_us: Annotated[float, BeforeValidator(_with_point), Field(ge=1e-3, lt=1e15)]

    def launch(self) -> Launch:
        core = spellings.CORES.get(self.core.upper())
        if core is None:
            raise unknown("core", self.core, spellings.CORES)
        inputs, _ = profile_import.tensors_in(self.input_shapes, self.input_dtypes, self.input_formats)
        outputs, _ = profile_import.tensors_in(self.output_shapes, self.output_dtypes, self.output_formats)
        return Launch(None, self.kernel, core, inputs, outputs)


def _table_reader(text: str) -> "csv.DictReader[str] | None":
    """None if this is no table of timings. A spreadsheet may have added title rows, and changed the delimiter."""
    lines = io.StringIO(text)
    for _ in range(profile_header.LINES_BEFORE_HEADER):
        line = lines.readline()[: profile_header.LONGEST_HEADER].lower()
        if TIME_COLUMN in line:
            delimiter = max(profile_header.DELIMITERS, key=line.count)
            headings = [name.strip(' "\n') for name in line.split(delimiter)]
            return csv.DictReader(lines, headings, delimiter=delimiter, skipinitialspace=True, strict=True)
    return None


def _row(cells: dict[str, str]) -> _Row:
    if None in cells or None in cells.values():
        raise ValueError("its cells do not match the header; is it cut short?")
    try:
        return _Row.model_validate({name: cell.strip() for name, cell in cells.items()})
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise ValueError(f"{problem['loc'][0]}: {problem['msg']}") from None


def _soc_of(row: _Row, facts: Registry, soc: str | None) -> Soc | None:
    """The row's own, or the one that ends its profile's name, or `soc`. None for a chip with no variants."""
    ending = row.profile.rpartition("_")[-1]
    name = row.soc or (ending if _names_a_chip(ending, facts) else soc) or facts.default_architecture
    model = time_model(facts, architecture_of(facts, name).name, name)
    return model.soc if model else None


def _names_a_chip(name: str, facts: Registry) -> bool:
    try:
        architecture_of(facts, name)
    except DispatchError:
        return False
    return True


def _of_table(reader: "csv.DictReader[str]", path: Path, facts: Registry, soc: str | None) -> Iterator[Measurement]:
    variants: dict[tuple[str, str], Soc | None] = {}
    try:
        for cells in reader:
            if not any(cells.values()):
                continue
            row = _row(cells)
            if (row.profile, row.soc) not in variants:
                variants[row.profile, row.soc] = _soc_of(row, facts, soc)
            variant = variants[row.profile, row.soc]
            yield Measurement(row.profile or str(path), variant, row.launch(), row.count, row.median_us * 1e3)
    except (ValueError, csv.Error, DispatchError) as error:
        raise DispatchError(f"{path}: row {reader.line_num} below the header: {error}") from None


def _of_trace(trace: Trace, path: Path, facts: Registry, soc: str | None) -> Iterator[Measurement]:
    """Each distinct launch, with its median time."""
    if trace.clock != "chip":
        raise DispatchError(f"{path} has this machine's times, not a chip's; import a profile with `trace import`")
    launches = table_of(trace)
    times: dict[Launch, list[int]] = defaultdict(list)
    timed = launches.take(np.flatnonzero(launches.duration_ns > 0))
    times_of_kind = [times[Launch(None, x.kernel, x.core, x.inputs, x.outputs, arch=x.arch)] for x in timed.kinds]
    for kind, duration_ns in columns.rows(timed.kind, timed.duration_ns):
        times_of_kind[kind].append(duration_ns)
    model = model_for(launches.kinds, facts, soc)
    for launch, measured in times.items():
        variant = model.soc if model and is_for(model, launch.arch, facts) else None
        yield Measurement(str(path), variant, launch, len(measured), statistics.median(measured))


def read(paths: Sequence[Path], facts: Registry, soc: str | None) -> list[Measurement]:
    """A trace or a profiler's CSV is one profile, and a table names its own."""
    rows: list[Measurement] = []
    for path in dict.fromkeys(paths):
        text = files.read_text(path, "file of timings")
        if text.lstrip().startswith("{"):
            rows += _of_trace(Trace.load(path), path, facts, soc)
        elif reader := _table_reader(text):
            rows += _of_table(reader, path, facts, soc)
        else:
            rows += _of_trace(profile_import.read(path, facts).trace, path, facts, soc)
    return rows
