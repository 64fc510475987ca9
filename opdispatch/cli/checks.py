"""The `check` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from opdispatch import registry
from opdispatch.cli.common import RegistryFiles, show
from opdispatch.core.errors import DispatchError, unknown
from opdispatch.output import files
from opdispatch.registry import scope

# What follows the script's name is the script's own.
SETTINGS = {"allow_interspersed_args": False, "ignore_unknown_options": True}


def _python_arguments(command: list[str]) -> list[str]:
    import shutil

    first, *rest = command
    if first == "-m" and rest:
        return command
    if first.startswith("-"):
        raise DispatchError("-m needs the name of a module" if first == "-m" else f"no such option: {first}")
    if Path(first).exists():
        return command
    launchers = {"torchrun": "torch.distributed.run", "accelerate": "accelerate.commands.accelerate_cli"}
    if first in launchers:
        return ["-m", launchers[first], *rest]
    if first in ("python", "python3") and rest:
        return _python_arguments(rest)
    hint = "; check runs a Python script, -m module, torchrun or accelerate" if shutil.which(first) else ""
    raise DispatchError(f"cannot read {first}: No such file{hint}")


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
    steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many optimiser steps.")] = None,
    timeout: Annotated[float | None, typer.Option(min=0, help="Stop after this many seconds.")] = None,
    memory: Annotated[str | None, typer.Option(help="The device's memory, such as 64GiB; more is a refusal.")] = None,
    fail_on: Annotated[str, typer.Option(help="The kinds of finding that give status 1, or none.")] = "refused",
    baseline: Annotated[Path | None, typer.Option(help="An earlier report, whose findings do not count.")] = None,
    overlays: RegistryFiles = None,
) -> None:
    """Run a PyTorch script on a simulated npu device, and report what the chip would refuse, run slowly or copy.

    The script really runs, and writes the files that it would write.
    """
    from opdispatch.checking import parent, require_torch
    from opdispatch.reports.html import save as save_page
    from opdispatch.reports.model import KINDS, Report, mark_known
    from opdispatch.reports.session import COMPUTE_MODES, parse_size
    from opdispatch.reports.summary import report_view
    from opdispatch.traces import Trace

    arguments = _python_arguments(command)
    failing = set(fail_on.lower().replace(",", " ").replace("-", "_").split()) - {"none"}
    for stray in failing - set(KINDS):
        raise unknown("kind of finding", stray, KINDS)
    if compute not in COMPUTE_MODES:
        raise unknown("compute mode", compute, COMPUTE_MODES)
    archs = dict.fromkeys(scope.current_target(name).arch.name for name in arch or [None])  # type: ignore[list-item]
    options = parent.Options(compute, steps, timeout, parse_size(memory) if memory else None, bool(trace or html))
    known = baseline and Report.load(baseline)
    files.require_writable([report, html, trace], spared=[Path(arguments[0])])
    require_torch()

    result, traces = Report([], [], registry.current().facts_date, shlex.join(command)), []
    for name in archs:
        findings, run, recorded = parent.run_checked(arguments, name, options)
        result.findings += findings
        result.runs.append(run)
        traces += recorded
        if run.outcome == "interrupted":
            break
    if known:
        mark_known(result, known)
    if report:
        result.save(report)
    joined = Trace._joined(traces)
    if trace:
        joined.save(trace)
    if html:
        save_page(html, result.command, joined, result)
    show("", report_view(result), width=120)
    if any(run.outcome in ("failed", "interrupted") for run in result.runs):
        raise typer.Exit(3)
    raise typer.Exit(int(any(finding.new and finding.kind in failing for finding in result.findings)))
