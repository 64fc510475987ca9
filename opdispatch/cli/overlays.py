"""Commands for people who write registry overlays."""

from pathlib import Path
from typing import Annotated

import typer

from opdispatch import registry
from opdispatch.cli.common import show, show_json
from opdispatch.output.text import plain

app = typer.Typer(help="Write and check registry overlays.", no_args_is_help=True)


@app.command()
def check(file: Annotated[Path, typer.Argument(help="An overlay YAML.", show_default=False)]) -> None:
    """Validate an overlay, and name what it adds or amends."""
    before = registry.current()
    registry.load_registry(file)
    show(plain(f"{file} is valid.", "green"))
    for section in ("architectures", "kernels", "ops"):
        old, new = getattr(before, section), getattr(registry.current(), section)
        if names := [entry.name for key, entry in new.items() if old.get(key) is not entry]:
            show(plain(f"{section}: {', '.join(names)}"))


@app.command()
def schema() -> None:
    """Print the JSON Schema of an overlay, for editors."""
    from opdispatch.registry.schema import Overlay

    show_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **Overlay.model_json_schema()})
