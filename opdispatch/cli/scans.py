"""The `scan` command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opdispatch.cli.checks import save_output
from opdispatch.cli.common import Arch, CannVersion, RegistryFiles, ReleaseName, complain, warn
from opdispatch.core.errors import DispatchError
from opdispatch.output import files
from opdispatch.output.statuses import ExitStatus, worst
from opdispatch.output.text import counted
from opdispatch.registry.scope import current_target

if TYPE_CHECKING:
    from opdispatch.scanning.scanner import Scanned


def _rewrite(scanned: Sequence["Scanned"], shows_diff: bool) -> ExitStatus:
    """Print the safe rewrites, or make them. A file that cannot be written costs no other."""
    from opdispatch.scanning import rewriting

    status, saved = ExitStatus.FINE, 0
    for before, after in rewriting.changes(scanned):
        if shows_diff:
            typer.echo(rewriting.diff(before, after), nl=False)
            continue
        try:
            rewriting.save(after)
            saved += 1
        except DispatchError as error:
            complain(error)
            status = ExitStatus.BAD_USAGE
    if not shows_diff:
        typer.echo(f"Rewrote {counted(saved, 'file')}.", err=True)
    return status


def scan(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Python files, or folders of them.")],
    diff: Annotated[bool, typer.Option("--diff", help="Print the safe rewrites as a patch.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Make the safe rewrites, and report what is left.")] = False,
    report: Annotated[Path | None, typer.Option(help="Save every finding here, as JSON.")] = None,
    fail_on: Annotated[str, typer.Option(help="The kinds of finding that give status 1, or none.")] = "refused",
    arch: Arch = None,
    overlays: RegistryFiles = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
) -> None:
    """Read source without running it, and report what needs CUDA, is refused or goes to the host."""
    from opdispatch.reports.model import Report
    from opdispatch.reports.verdict import parse_kinds
    from opdispatch.scanning import scanner, sources, view

    if diff and fix:
        raise DispatchError("choose --diff or --fix, not both")
    failing_kinds = parse_kinds(fail_on)
    target = current_target(arch, release, cann)
    python_files, unlisted = sources.python_files(paths)
    files.require_writable([report], spared=python_files)

    scanned, unread = scanner.scan_files(python_files, target)
    statuses = [_rewrite(scanned, diff)] if diff or fix else []
    if fix:
        scanned = scanner.rescanned(scanned, target)
    findings = [finding for file in scanned for finding in file.findings(target.arch.name)]
    found = Report(findings, facts_date=target.registry.facts_date, unread=[*unlisted, *unread])

    if any(finding.kind in failing_kinds for finding in found.findings):
        statuses.append(ExitStatus.FOUND)
    if failing_kinds and (found.unread or not python_files):
        statuses.append(ExitStatus.NO_EVIDENCE)
    statuses.append(save_output(report, found.save))
    for each in found.unread:
        warn(each.text)
    if not python_files:
        warn("there is no Python file here, so nothing was scanned")
    subject = f"{target.arch.name} and torch_npu {target.release.name}"
    lines = [*view.finding_lines(found), *view.closing_lines(found, len(python_files) - len(unread), subject)]
    typer.echo("\n".join(lines), file=sys.stderr if diff else None)  # a patch stays whole
    raise typer.Exit(worst(statuses).value)
