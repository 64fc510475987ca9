"""What the commands share: options and output."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType

from opdispatch import registry
from opdispatch.core.errors import DispatchError
from opdispatch.output.text import plain

# Columns in a pipe. Sentences are wrapped, and a table's rows stay whole for grep.
PROSE_WIDTH = 120
TABLE_WIDTH = 400


def _load_overlays(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        registry.load_registry(path)
    return paths


Arch = Annotated[str | None, typer.Option(help="The architecture, by any of its names: 910b, A2, 310P3.")]
SocName = Annotated[
    str | None,
    typer.Option("--soc", help="The chip's variant, for estimates of time: 910B1 to 910B4, or A3. By default 910B3."),
]
ReleaseName = Annotated[
    str | None,
    typer.Option("--release", help="The torch_npu release or its pip version: 7.3.0, 2.7.1.post2."),
]
CannVersion = Annotated[str | None, typer.Option("--cann", help="The CANN version, if not the release's own: 8.5.0.")]
RegistryFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--registry",
        help="An overlay YAML that amends the facts.",
        callback=_load_overlays,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def show(*views: RenderableType, width: int = TABLE_WIDTH) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else width)
    with console.capture() as captured:
        console.print(*views, sep="\n")
    for line in captured.get().splitlines():
        typer.echo(line.rstrip(" "), color=True)


def show_json(data: Any) -> None:
    typer.echo(json.dumps(data, indent=2))


def show_caveats(caveats: Iterable[str]) -> None:
    """On standard error, so that JSON stays whole and a pipe does not swallow them."""
    for caveat in caveats:
        Console(stderr=True, soft_wrap=True).print(plain(f"caveat: {caveat}", "cyan"))


def complain(error: DispatchError) -> None:
    label = f"refused ({error.status})" if error.chip_refuses else "error"
    Console(stderr=True, soft_wrap=True).print(plain(f"{label}:", "bold red"), plain(error))


def warn(message: str) -> None:
    Console(stderr=True, soft_wrap=True).print(plain("warning:", "bold yellow"), plain(message))
