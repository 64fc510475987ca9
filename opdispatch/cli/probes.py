"""Commands that test the facts on a real chip."""

from pathlib import Path
from typing import Annotated

import typer

from opdispatch import registry
from opdispatch.cli.common import PROSE_WIDTH, Arch, CannVersion, RegistryFiles, ReleaseName, show, show_caveats, warn
from opdispatch.output import files
from opdispatch.output.text import counted, plain, table

app = typer.Typer(help="Test the facts on a real chip, and correct them.", no_args_is_help=True)


@app.command()
def script(
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write the script.", show_default=False)],
    ops: Annotated[list[str] | None, typer.Argument(metavar="[OP ...]", help="By default, all it can try.")] = None,
) -> None:
    """Write a script that tries ops with each dtype on a chip. It needs only torch and torch_npu."""
    from opdispatch.probing.script import chosen_calls, script_text

    calls = chosen_calls(ops or [])
    files.require_writable([output])
    with files.replacing(output) as file:
        file.write(script_text(calls))
    show(plain(f"Wrote a probe of {counted(len(calls), 'op')}. On the chip, run: python {output.name} -o seen.json"))


@app.command()
def overlay(
    file: Annotated[Path, typer.Argument(help="What the probe saved.", show_default=False)],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Where to write the overlay.")] = None,
    arch: Arch = None,
    release: ReleaseName = None,
    cann: CannVersion = None,
    overlays: RegistryFiles = None,
) -> None:
    """Show where a probed chip differs from the facts, and write the smallest overlay that makes them agree."""
    from opdispatch.probing import seen
    from opdispatch.probing.comparison import compare
    from opdispatch.probing.overlay import overlay_text

    files.require_writable([output], spared=[file, *registry.current().overlays])
    probed = seen.load(file)
    target = seen.target_of(probed, file, arch, release, cann)
    found = compare(probed, target)
    if output:
        with files.replacing(output) as written:
            written.write(overlay_text(found, target))

    if found.differences:
        rows = table("op", "dtype", "our facts", "the chip", "")
        for each in found.differences:
            remark = "" if each.is_mended else "not in the overlay: no list of this op's explains it"
            rows.add_row(*map(plain, (each.op, each.dtype or "any", each.ours, each.seen, remark)))
        show(rows, "")
    summary = (
        f"{target.arch.name} under {target.release}: {counted(len(found.differences), 'difference')} in "
        f"{counted(found.compared_calls, 'call')}. Set aside, as they say nothing of their op's dtypes: "
        f"{counted(found.other_calls, 'call')}."
    )
    show(plain(summary), width=PROSE_WIDTH)
    if not found.compared_calls:
        warn("no call could be compared, so this confirms nothing")
    show_caveats(target.release.caveats)
