"""Commands for people who write registry overlays."""

from pathlib import Path
from typing import Annotated

import typer

from opdispatch import registry
from opdispatch.cli.common import (
    PROSE_WIDTH,
    Arch,
    CannVersion,
    RegistryFiles,
    ReleaseName,
    show,
    show_caveats,
    show_json,
)
from opdispatch.cli.op_facts import facts_view
from opdispatch.output.text import plain
from opdispatch.registry.scope import current_target

app = typer.Typer(help="Write and check registry overlays.", no_args_is_help=True)


@app.command()
def check(file: Annotated[Path, typer.Argument(help="An overlay YAML.", show_default=False)]) -> None:
    """Validate an overlay, and name what it adds or amends."""
    before = registry.current()
    registry.load_registry(file)
    after = registry.current()
    show(plain(f"{file} is valid.", "green"))
    for section in ("architectures", "kernels", "ops"):
        old, new = getattr(before, section), getattr(after, section)
        names = [entry.name for key, entry in new.items() if old.get(key) is not entry]
        if names:
            show(plain(f"{section}: {', '.join(names)}"))


@app.command("show")
def show_op(
    op: Annotated[str, typer.Argument(help="The op, such as Mul.", show_default=False)],
    arch: Arch = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
    overlays: RegistryFiles = None,
) -> None:
    """Show the facts of an op on one chip: all that an overlay can set, and where they come from."""
    target = current_target(arch, release, cann)
    show(*facts_view(target.registry.op(op), target), width=PROSE_WIDTH)
    show_caveats(target.release.caveats)


@app.command()
def schema() -> None:
    """Print the JSON Schema of an overlay, for editors."""
    from opdispatch.registry.schema import Overlay

    show_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **Overlay.model_json_schema()})
