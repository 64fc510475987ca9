"""What `check` and `scan` share: the forms of their report, and comments that ignore findings."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import opdispatch
from opdispatch.cli.common import complain
from opdispatch.core.errors import unknown
from opdispatch.output.statuses import ExitStatus

if TYPE_CHECKING:
    from opdispatch.reports.formats import Remark
    from opdispatch.reports.ignores import Ignores
    from opdispatch.reports.model import Report

STDOUT, STDERR = 1, 2

Format = Annotated[str, typer.Option("--format", help="How to print the report: text, concise, github or markdown.")]
SarifFile = Annotated[Path | None, typer.Option("--sarif", help="Save every finding here, as SARIF 2.1.0.")]


def require_format(name: str) -> None:
    from opdispatch.reports.formats import FORMATS

    if name not in FORMATS:
        raise unknown("format", name, FORMATS)


def set_aside(ignores: "Ignores", report: "Report") -> ExitStatus:
    """A faulty comment is an error, but costs no finding."""
    ignores.set_aside(report)
    for error in ignores.errors:
        complain(error)
    return ExitStatus.BAD_USAGE if ignores.errors else ExitStatus.FINE


def save_sarif(path: Path, report: "Report", said: Sequence["Remark"], has_baseline: bool) -> None:
    from opdispatch.reports import sarif

    sarif.save(path, report, said, opdispatch.__version__, has_baseline)


def formatted(report: "Report", said: Sequence["Remark"], name: str) -> str:
    """In any format but `text`, which each command has its own of."""
    from opdispatch.reports.formats import WRITERS

    return "\n".join(WRITERS[name](report, said))


@contextlib.contextmanager
def stdout_kept_for(format_name: str) -> Iterator[None]:
    """A program reads the other formats, so what a script prints meanwhile goes to standard error."""
    if format_name == "text" or sys.stdout is None or sys.stderr is None:
        yield
        return
    kept = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        yield
    finally:
        os.dup2(kept, STDOUT)
        os.close(kept)
