"""Commands on trace files."""

import enum
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import opdispatch
from opdispatch import registry
from opdispatch.cli.common import Arch, RegistryFiles, SocName
from opdispatch.cli.common import show as show_views
from opdispatch.core.errors import unknown
from opdispatch.output import files
from opdispatch.output.text import plain

app = typer.Typer(help="Look at, convert and compare traces.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="A saved trace.", show_default=False)]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.", show_default=False)]
Filter = Annotated[list[str] | None, typer.Option(help="Keep only launches with this value; may be repeated.")]
Device = Annotated[int | None, typer.Option(help="Keep only this device of a profile.", show_default=False)]
Step = Annotated[int | None, typer.Option(help="Keep only this step of a profile.", show_default=False)]
LISTED_UP_TO = 20  # a trace this short is listed without being asked
GROUPINGS = ("op", "kernel", "core")


class Format(enum.Enum):
    chrome = "chrome"
    csv = "csv"
    html = "html"


def _groupings(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        if name not in GROUPINGS:
            raise unknown("grouping", name, GROUPINGS)
    return names


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


@app.command()
def show(
    file: File,
    op: Filter = None,
    kernel: Filter = None,
    core: Filter = None,
    arch: Filter = None,
    device: Device = None,
    step: Step = None,
    hidden: Annotated[bool, typer.Option("--hidden", help="Keep only hidden copies.")] = False,
    by: Annotated[str, typer.Option(help="What the summary's rows are by.")] = ",".join(GROUPINGS),
    listed: Annotated[bool, typer.Option("--list", help="List every launch, in place of the summary.")] = False,
    overlays: RegistryFiles = None,
) -> None:
    """Sum up where a trace's time and bytes went, or list its launches."""
    from opdispatch.traces import filters, parts
    from opdispatch.traces.listing import launch_lines
    from opdispatch.traces.spans import spans_of
    from opdispatch.traces.table import table_of
    from opdispatch.traces.views import summary_view, transfers_view

    groupings = _groupings(by)
    (trace,) = parts.selected([opdispatch.Trace.load(file)], device, step)
    launches = table_of(trace)
    archs = filters.recorded_names(arch, launches, registry.current()) if arch else []
    positions = filters.Filter(op or (), kernel or (), core or (), archs, only_hidden=hidden).apply(launches)
    kept = launches if len(positions) == len(launches) else launches.take(positions)
    if listed or 0 < len(kept) <= LISTED_UP_TO:
        _print(launch_lines(kept, trace.clock, positions))
        _print(map(str, trace.transfers) if listed else [""])
    if not listed:
        duration_ns = spans_of(launches).duration_ns[positions]
        show_views(*summary_view(kept, duration_ns, trace.clock, groupings), *transfers_view(trace.transfers))


@app.command()
def export(
    file: File,
    format: Annotated[
        Format, typer.Option(help="chrome is for Perfetto, and csv is the profiler's.", show_default=False)
    ],
    output: Output,
    device: Device = None,
    step: Step = None,
) -> None:
    """Write a trace in another format."""
    from opdispatch.reports.html import page
    from opdispatch.traces import chrome, parts, profile_export

    files.require_writable([output], spared=[file])
    (trace,) = parts.selected([opdispatch.Trace.load(file)], device, step)
    if format is Format.html:
        page.save(output, file.name, trace)
    elif format is Format.chrome:
        chrome.save(trace, output)
    else:
        profile_export.save(trace, output)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A kernel_details.csv or op_summary CSV.", show_default=False)],
    output: Output,
    arch: Arch = None,
    device: Device = None,
    step: Step = None,
    overlays: RegistryFiles = None,
) -> None:
    """Turn a real chip's profile into a trace. The file does not name the chip, so --arch may."""
    from opdispatch.traces import parts, profile_import
    from opdispatch.traces.table import table_of
    from opdispatch.traces.views import import_view

    files.require_writable([output], spared=[file])
    imported = profile_import.read(file, registry.current(), arch)
    (trace,) = parts.selected([imported.trace], device, step)
    trace.save(output)
    show_views(*import_view(imported, table_of(trace)))


@app.command()
def diff(
    first: File,
    second: File,
    device: Device = None,
    step: Step = None,
    soc: SocName = None,
    listed: Annotated[bool, typer.Option("--list", help="List every change, in place of the summary.")] = False,
    overlays: RegistryFiles = None,
) -> None:
    """Show the launches that the second trace adds, drops or runs on another core."""
    from opdispatch.timing.model import architecture_of
    from opdispatch.traces import parts
    from opdispatch.traces.diff import compare
    from opdispatch.traces.misses import misses
    from opdispatch.traces.table import table_of
    from opdispatch.traces.views import change_lines, difference_view, misses_view, several_view

    if soc is not None:
        architecture_of(registry.current(), soc)
    traces = parts.selected([opdispatch.Trace.load(first), opdispatch.Trace.load(second)], device, step)
    pairs = parts.paired_by_device(*traces)
    for number, (before, after) in pairs.items():
        if len(pairs) > 1:
            show_views(plain("No recorded device:" if number is None else f"Device {number}:", "bold"))
        difference = compare(before, after, registry.current())
        if listed:
            _print(change_lines(difference.changes))
            continue
        missed = misses(before, after, difference, registry.current(), soc)
        show_views(*difference_view(difference), *(misses_view(missed) if missed else ()))
    if not listed:
        for trace in traces:
            show_views(*several_view(table_of(trace)))
