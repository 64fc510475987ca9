"""The commands put together, and the entry point."""

import errno
import io
import sys
from typing import Annotated

import typer

import opdispatch
from opdispatch.cli import calls, checks, lookups, overlays, probes, scans, timing, traces, why
from opdispatch.cli.common import RegistryFiles, complain
from opdispatch.cli.settings import ConfiguredCommand
from opdispatch.core.errors import DispatchError
from opdispatch.output.statuses import ExitStatus

app = typer.Typer(
    help="What an Ascend chip would refuse, run slowly or copy, on any machine.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(cls=ConfiguredCommand, context_settings=checks.SETTINGS)(checks.check)
app.command(cls=ConfiguredCommand)(scans.scan)
app.command()(why.why)
app.command()(lookups.archs)
app.command()(lookups.releases)
app.command()(lookups.dtypes)
# A negative number is an argument, not an unknown option.
app.command(context_settings={"ignore_unknown_options": True})(calls.explain)
app.command(context_settings={"ignore_unknown_options": True})(calls.run)
app.command()(calls.warmup)
traces.app.command()(timing.estimate)
traces.app.command()(timing.calibrate)
app.add_typer(traces.app, name="trace")
app.add_typer(overlays.app, name="registry")
app.add_typer(probes.app, name="probe")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"opdispatch {opdispatch.__version__}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)]


@app.callback()
def _shared_options(overlays: RegistryFiles = None, version: Version = False) -> None:
    """--registry may also come before the command."""


def _run_command() -> None:
    try:
        app(prog_name="opdispatch")
        return
    except MemoryError:
        pass  # leaving this block frees what the command held, which makes room for the message
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
    raise DispatchError("this machine lacks the memory for this command; free some, or use smaller files")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' text, on a terminal that cannot show it
    try:
        _run_command()
    except DispatchError as error:
        complain(error)
        status = ExitStatus.FOUND if error.chip_refuses else ExitStatus.BAD_USAGE
        sys.exit(status.value)
