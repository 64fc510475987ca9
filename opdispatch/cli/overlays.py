"""Commands for people who write registry overlays."""

from pathlib import Path
from typing import Annotated

import typer

from opdispatch import registry
from opdispatch.cli.common import Arch, RegistryFiles, show, show_json
from opdispatch.core.dtypes import in_order
from opdispatch.output.text import plain, table
from opdispatch.registry.scope import current_target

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


@app.command("show")
def show_op(
    op: Annotated[str, typer.Argument(help="The op, such as Mul.", show_default=False)],
    arch: Arch = None,
    overlays: RegistryFiles = None,
) -> None:
    """Show the facts of an op on one chip: all that an overlay can set, and where they come from."""
    target = current_target(arch)
    entry = target.registry.op(op)
    options = target.options(entry)
    rows = table("section", "name", "value", "meaning")
    for name, listed in entry.accepts.items():
        rows.add_row("accepts", plain(name), plain(_as_yaml(target.dtypes(listed))), "")
    for section, names in (("lists", options.list_names()), ("rules", options.rule_names())):
        for name in names if entry.family else ():
            meaning = type(options).model_fields[name].description
            rows.add_row(section, name, plain(_as_yaml(getattr(options, name))), plain(meaning))
    sources = [plain(f"source: {source}", "dim") for source in entry.sources]
    if kernel := target.registry.kernels.get(entry.kernel or entry.name):
        sources += [plain(f"source of the kernel {kernel.name}: {source}", "dim") for source in kernel.sources]
    show(plain(f"{entry.name} on {target.arch.name}", "bold"), rows, *sources)


def _as_yaml(value: object) -> str | None:
    if isinstance(value, frozenset):
        return " ".join(in_order(value)) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


@app.command()
def schema() -> None:
    """Print the JSON Schema of an overlay, for editors."""
    from opdispatch.registry.schema import Overlay

    show_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **Overlay.model_json_schema()})
