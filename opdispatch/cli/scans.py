"""The `scan` command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opdispatch.cli import reporting
from opdispatch.cli.checks import save_output
from opdispatch.cli.common import Arch, CannVersion, RegistryFiles, ReleaseName, complain, warn
from opdispatch.core.errors import DispatchError
from opdispatch.output import files
from opdispatch.output.statuses import ExitStatus, worst
from opdispatch.output.text import counted
from opdispatch.registry.scope import current_target

if TYPE_CHECKING:
    from opdispatch.scanning.scanner import Scanned

NO_FILES = "there is no Python file here, so nothing was scanned"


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
    sarif: reporting.SarifFile = None,
    format_name: reporting.Format = "text",
    fail_on: Annotated[str, typer.Option(help="The kinds of finding that give status 1, or none.")] = "refused",
    arch: Arch = None,
    overlays: RegistryFiles = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
) -> None:
    """Read source without running it, and report what needs CUDA, is refused or goes to the host."""
    from opdispatch.reports.formats import Remark, remarks
    from opdispatch.reports.ignores import Ignores
    from opdispatch.reports.model import Report
    from opdispatch.reports.verdict import parse_kinds
    from opdispatch.scanning import scanner, sources, view

    if diff and fix:
        raise DispatchError("choose --diff or --fix, not both")
    failing_kinds = parse_kinds(fail_on)
    reporting.require_format(format_name)
    target = current_target(arch, release, cann)
    python_files, unlisted = sources.python_files(paths)
    files.require_writable([report, sarif], spared=python_files)

    scanned, unread = scanner.scan_files(python_files, target)
    ignores = Ignores()
    for path in python_files:
        ignores.read(sources.name_of(path))
    for file in scanned:
        scanner.spare_ignored(file, ignores)
    statuses = []
    if (diff or fix) and ignores.errors:
        warn("nothing is rewritten while a comment is faulty, since it may be meant to keep a line as it is")
    elif diff or fix:
        statuses.append(_rewrite(scanned, diff))
        if fix:
            scanned = scanner.rescanned(scanned, target)
            ignores = Ignores()  # the lines have moved
            for file in scanned:
                scanner.spare_ignored(file, ignores)
    findings = [finding for file in scanned for finding in file.findings(target.arch.name)]
    found = Report(findings, facts_date=target.registry.facts_date, unread=[*unlisted, *unread], is_scanned=True)
    statuses.append(reporting.set_aside(ignores, found))

    if any(finding.kind in failing_kinds for finding in found.findings):
        statuses.append(ExitStatus.FOUND)
    if failing_kinds and (found.unread or not python_files):
        statuses.append(ExitStatus.NO_EVIDENCE)
    statuses.append(save_output(report, found.save))
    for each in found.unread:
        warn(each.text)
    if not python_files:
        warn(NO_FILES)
    subject = f"{target.arch.name} and torch_npu {target.release.name}"
    closing = list(view.closing_lines(found, len(python_files) - len(unread), subject))
    said = remarks(found) if python_files else [Remark("error", NO_FILES), *remarks(found)]
    said += [Remark("note", line) for line in closing]
    statuses.append(save_output(sarif, lambda path: reporting.save_sarif(path, found, said, has_baseline=False)))
    if format_name == "text":
        text = "\n".join([*view.finding_lines(found), *closing])
    else:
        text = reporting.formatted(found, said, format_name)
    typer.echo(text, file=sys.stderr if diff else None)  # a patch stays whole
    raise typer.Exit(worst(statuses).value)
