"""The `check` command."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from opdispatch.cli import reporting
from opdispatch.cli.common import PROSE_WIDTH, CannVersion, RegistryFiles, ReleaseName, SocName, complain, show, warn
from opdispatch.core.errors import DispatchError
from opdispatch.output import files
from opdispatch.output.statuses import ExitStatus, worst
from opdispatch.registry.facts import Architecture
from opdispatch.registry.scope import current_facts

# What follows the script's name is the script's own.
SETTINGS = {"allow_interspersed_args": False, "ignore_unknown_options": True}


def _chips(names: list[str] | None, soc: str | None) -> list[tuple[str | None, str | None]]:
    """Each chip once, by however many of its names it was given, and `soc` if it is a variant of that chip."""
    from opdispatch.timing.model import architecture_of, variant_called

    if not names:
        return [(None, soc)]
    facts = current_facts()
    chips: dict[Architecture, str] = {}
    for name in names:
        chip = facts.architecture(name)
        if chip not in chips or not variant_called(facts, chips[chip]):
            chips[chip] = name
    served = [chip for chip in chips if soc and architecture_of(facts, soc).name in chip.lineage]
    # A soc of none of the chips goes to each, which then refuses it.
    return [(name, soc if chip in served or not served else None) for chip, name in chips.items()]


def save_output(path: Path | None, write: Callable[[Path], None]) -> ExitStatus:
    """An output that fails costs neither the others nor the findings in the terminal."""
    try:
        if path:
            write(path)
    except DispatchError as error:
        complain(error)
        return ExitStatus.BAD_USAGE
    return ExitStatus.FINE


def _show_if_possible(view: RenderableType) -> None:
    """A terminal that has hung up, or a closed pipe, must not change the status."""
    if sys.stdout is None:
        return
    try:
        if isinstance(view, str):
            typer.echo(view)
        else:
            show("", view, width=PROSE_WIDTH)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit


def check(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="SCRIPT [ITS ARGUMENTS]",
            help="A script, -m and a module, torchrun or accelerate. Options of check come before it.",
        ),
    ],
    arch: Annotated[list[str] | None, typer.Option(help="An architecture; the script runs once for each.")] = None,
    compute: Annotated[str, typer.Option(help="Where values come from: torch, opdispatch or none.")] = "torch",
    report: Annotated[Path | None, typer.Option(help="Save every finding here, as JSON.")] = None,
    html: Annotated[Path | None, typer.Option(help="Save the report here, as a page.")] = None,
    trace: Annotated[Path | None, typer.Option(help="Save every launch here, as JSON.")] = None,
    sarif: reporting.SarifFile = None,
    format_name: reporting.Format = "text",
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many optimiser steps.")] = None,
    timeout: Annotated[float | None, typer.Option(min=0, help="Stop after this many seconds.")] = None,
    memory: Annotated[str | None, typer.Option(help="The device's memory, such as 64GiB; more is a refusal.")] = None,
    world_size: Annotated[int | None, typer.Option(help="Run rank 0 of so many, and make the others up.")] = None,
    strict: Annotated[bool, typer.Option(help="Raise at each refusal, as the chip would.")] = False,
    fail_on: Annotated[str, typer.Option(help="The kinds of finding that give status 1, or none.")] = "refused",
    baseline: Annotated[Path | None, typer.Option(help="An earlier report, whose findings do not count.")] = None,
    overlays: RegistryFiles = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
    soc: SocName = None,
) -> None:
    """Run a PyTorch script on a simulated npu device, and report what the chip would refuse, run slowly or copy.

    The script really runs, and writes the files that it would write.
    """
    from opdispatch import installed_torch
    from opdispatch.checking import lone_rank, parent, release_choice
    from opdispatch.checking.launching import python_arguments
    from opdispatch.reports import formats
    from opdispatch.reports.html import page
    from opdispatch.reports.ignores import Ignores
    from opdispatch.reports.model import Report, mark_known
    from opdispatch.reports.session import parse_size, require_compute_mode
    from opdispatch.reports.sites import encodable
    from opdispatch.reports.summary import report_view
    from opdispatch.reports.verdict import exit_status, parse_kinds

    arguments = python_arguments(command)
    if world_size is not None:
        lone_rank.require_valid(world_size)
        lone_rank.require_no_launcher(arguments)
    failing_kinds = parse_kinds(fail_on)
    require_compute_mode(compute)
    reporting.require_format(format_name)
    choices = [release_choice.choose(chip, release, cann, soc=variant) for chip, variant in _chips(arch, soc)]
    options = parent.Options(
        compute, steps, timeout, parse_size(memory) if memory else None, bool(trace or html), world_size, strict
    )
    known = Report.load(baseline) if baseline else None
    files.require_writable([report, html, trace, sarif], spared=[Path(arguments[0])])
    ignores = Ignores(Path.cwd())
    if os.path.isfile(arguments[0]):
        ignores.read(arguments[0])
        ignores.raise_errors()
    if warning := installed_torch.prepare():
        warn(warning)

    with reporting.stdout_kept_for(format_name):
        found, recorded = parent.run_checked(arguments, choices, options)
    found.command = encodable(shlex.join(command))
    comments_status = reporting.set_aside(ignores, found)
    if known:
        mark_known(found, known)
    said = formats.remarks(found)
    statuses = [
        comments_status,
        save_output(sarif, lambda path: reporting.save_sarif(path, found, said, has_baseline=known is not None)),
        exit_status(found, failing_kinds),
        save_output(report, found.save),
        save_output(trace, recorded.save),
        save_output(html, lambda path: page.save(path, found.command, recorded, found)),
    ]
    _show_if_possible(report_view(found) if format_name == "text" else reporting.formatted(found, said, format_name))
    raise typer.Exit(worst(statuses).value)
