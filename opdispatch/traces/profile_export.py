"""Writing a trace as the profiler's kernel_details.csv."""

import csv
import functools
import io
import os
from collections.abc import Iterable, Iterator
from operator import attrgetter

import numpy as np

from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.output import files
from opdispatch.traces import columns, json_texts, spellings
from opdispatch.traces.columns import NONE, Column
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
    WAIT,
)
from opdispatch.traces.table import LaunchTable, table_of

LINE_END = csv.excel.lineterminator
_FRACTIONS = np.array([f".{nanoseconds:03}" for nanoseconds in range(1000)], object)


@functools.lru_cache(1 << 14)
def _tensor_cells(specs: tuple[TensorSpec, ...]) -> tuple[str, str, str]:
    if not specs:
        return MISSING, MISSING, MISSING
    shapes = ";".join(",".join(map(str, spec.shape)) for spec in specs)
    dtypes = ";".join(spellings.DTYPE_NAMES[spec.dtype] for spec in specs)
    formats = ";".join(spec.format for spec in specs)
    return f'"{shapes}"', dtypes, spellings.guarded(formats)


def _number_cell(number: int | None) -> str:
    return MISSING if number is None else str(number)


def _time_cells(nanoseconds: Column) -> list[str]:
    """As `microseconds_text` writes them."""
    known = columns.or_zero(nanoseconds)
    cells = np.array(json_texts.whole(known // 1000), object) + _FRACTIONS[(known % 1000).astype(int)]
    cells[nanoseconds == NONE] = MISSING
    return cells.tolist()


def _quoted(cells: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().removesuffix(LINE_END)


def _kind_texts(kind: Launch) -> tuple[str, str]:
    """The cells before the times, and those after."""
    names = [spellings.guarded(spellings.name_of(kind)), spellings.guarded(kind.kernel or MISSING)]
    return (
        _quoted([_number_cell(kind.device), *names, spellings.CORE_NAMES[kind.core]]),
        _quoted([_number_cell(kind.blocks), *_tensor_cells(kind.inputs), *_tensor_cells(kind.outputs)]),
    )


def _waits(table: LaunchTable) -> Column:
    """The time since the device's last launch ended, which is 0 where that is not known."""
    order, firsts, _ = columns.gathered(table.labels(attrgetter("device")))
    has_start = table.start_ns[order] != NONE
    follows_a_start = np.roll(has_start, 1)
    follows_a_start[firsts] = False
    starts = columns.or_zero(table.start_ns[order])
    durations = columns.summable(columns.or_zero(table.duration_ns[order]), beyond=int(starts.max(initial=0)))
    gaps = np.where(follows_a_start, np.maximum(0, starts - np.roll(starts + durations, 1)), 0)
    waits = np.empty_like(gaps)
    waits[order] = np.where(has_start, gaps, NONE)
    return waits


def _blocks_with_chip_times(table: LaunchTable) -> Iterator[list[str]]:
    texts = list(map(_kind_texts, table.kinds))
    wait_ns = _waits(table)
    for block in columns.tracked_blocks(len(table), "Exporting"):
        kinds = columns.picked(texts, table.kind[block])
        times = [_time_cells(column[block]) for column in (table.start_ns, table.duration_ns, wait_ns)]
        yield [
            f"{before},{start},{duration},{wait},{after}{LINE_END}"
            for (before, after), start, duration, wait in zip(kinds, *times, strict=True)
        ]


def _blocks_with_host_times(table: LaunchTable) -> Iterator[list[str]]:
    texts = [f"{before},{MISSING},{MISSING},{MISSING},{after}" for before, after in map(_kind_texts, table.kinds)]
    for block in columns.tracked_blocks(len(table), "Exporting"):
        kinds, durations = columns.picked(texts, table.kind[block]), _time_cells(table.duration_ns[block])
        yield [f"{text},{duration}{LINE_END}" for text, duration in zip(kinds, durations, strict=True)]


def _with_steps(blocks_of_lines: Iterator[list[str]], table: LaunchTable) -> Iterator[list[str]]:
    for lines, block in zip(blocks_of_lines, columns.blocks(len(table)), strict=True):
        steps = json_texts.where_given("", table.step[block])
        yield [f"{step},{line}" for step, line in zip(steps, lines, strict=True)]


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    table = table_of(trace)
    header = [DEVICE, NAME, KERNEL, CORE, START, DURATION, WAIT, BLOCKS, *TENSORS]
    if trace.clock == "host":
        header.append(HOST_DURATION)
        blocks = _blocks_with_host_times(table)
    else:
        blocks = _blocks_with_chip_times(table)
    if (table.step != NONE).any():
        header.insert(0, STEP)
        blocks = _with_steps(blocks, table)
    with files.replacing(path) as file:
        file.write(_quoted(header) + LINE_END)
        file.writelines(map("".join, blocks))
