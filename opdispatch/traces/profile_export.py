"""Writing a trace as the profiler's kernel_details.csv."""

import csv
import functools
import os
from collections.abc import Iterator

from opdispatch.core.specs import Launch, TensorSpec
from opdispatch.output import files, progress
from opdispatch.output.text import microseconds_text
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
    WAIT,
)


def _time_cell(nanoseconds: int | None) -> str:
    return MISSING if nanoseconds is None else microseconds_text(nanoseconds)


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


def _row(launch: Launch, start_ns: int | None, duration_ns: int | None, wait_ns: int | None) -> list[str]:
    return [
        _number_cell(launch.device),
        spellings.guarded(spellings.name_of(launch)),
        spellings.guarded(launch.kernel or MISSING),
        spellings.CORE_NAMES[launch.core],
        *map(_time_cell, (start_ns, duration_ns, wait_ns)),
        _number_cell(launch.blocks),
        *_tensor_cells(launch.inputs),
        *_tensor_cells(launch.outputs),
    ]


def _rows_with_chip_times(launches: Iterator[Launch]) -> Iterator[list[str]]:
    last_end_ns: dict[int | None, int] = {}  # by device
    for launch in launches:
        if launch.start_ns is None:
            wait_ns = None
            last_end_ns.pop(launch.device, None)
        else:
            wait_ns = max(0, launch.start_ns - last_end_ns.get(launch.device, launch.start_ns))
            last_end_ns[launch.device] = launch.start_ns + (launch.duration_ns or 0)
        yield _row(launch, launch.start_ns, launch.duration_ns, wait_ns)


def _rows_with_host_times(launches: Iterator[Launch]) -> Iterator[list[str]]:
    for launch in launches:
        yield [*_row(launch, start_ns=None, duration_ns=None, wait_ns=None), _time_cell(launch.duration_ns)]


def save(trace: Trace, path: str | os.PathLike[str]) -> None:
    header = [DEVICE, NAME, KERNEL, CORE, START, DURATION, WAIT, BLOCKS, *TENSORS]
    launches = progress.tracked(trace.launches, "Exporting")
    if trace.clock == "host":
        header.append(HOST_DURATION)
        rows = _rows_with_host_times(launches)
    else:
        rows = _rows_with_chip_times(launches)
    if any(launch.step is not None for launch in trace.launches):
        header.insert(0, STEP)
        steps = ("" if launch.step is None else str(launch.step) for launch in trace.launches)
        rows = ([step, *row] for step, row in zip(steps, rows, strict=True))
    with files.replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
