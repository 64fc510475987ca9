"""Commands on trace files."""

from pathlib import Path
from typing import Annotated

import typer

import opdispatch
from opdispatch.cli.common import show as show_views
from opdispatch.tables import trace_view

app = typer.Typer(help="Look at saved traces.", no_args_is_help=True)


@app.command()
def show(file: Annotated[Path, typer.Argument(help="A saved trace.", show_default=False)]) -> None:
    """List a trace's launches."""
    show_views(trace_view(opdispatch.Trace.load(file)))
