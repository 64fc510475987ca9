"""Commands that only read the registry."""

from typing import Annotated

import typer
from rich.console import RenderableType

from opdispatch import registry
from opdispatch.cli.common import Arch, AsJson, RegistryFiles, show, show_json
from opdispatch.core.dtypes import DTYPES
from opdispatch.output.text import CORE_STYLES, plain, table
from opdispatch.planning.dtype_support import supported_dtypes
from opdispatch.registry.facts import Op


def archs(as_json: AsJson = False, overlays: RegistryFiles = None) -> None:
    """List the architectures and their other names."""
    facts = registry.current()
    if as_json:
        chips = facts.architectures.values()
        show_json({arch.name: {"npu_arch": arch.npu_arch, "aliases": arch.aliases} for arch in chips})
        return
    rows = table("name", "NpuArch", "also called")
    for arch in facts.architectures.values():
        name = f"{arch.name} (default)" if arch.name == facts.default_architecture else arch.name
        rows.add_row(plain(name, "bold"), plain(arch.npu_arch), plain(", ".join(arch.aliases)))
    show(rows, plain('Letter case and a leading "Ascend" do not matter.', "dim"))


def _support_view(op: Op, by_chip: dict[str, dict[str, str]]) -> list[RenderableType]:
    rows = table(op.name, *by_chip)
    refused_everywhere = []
    for dtype in DTYPES:
        if any(dtype in cores for cores in by_chip.values()):
            cells = [cores.get(dtype, "refused") for cores in by_chip.values()]
            rows.add_row(dtype, *(plain(cell, CORE_STYLES.get(cell, "red")) for cell in cells))
        else:
            refused_everywhere.append(dtype)
    notes = []
    if refused_everywhere:
        notes.append(f"Refused: {', '.join(refused_everywhere)}.")
    if op.family is None:
        notes.append("Only its dtypes are known: opdispatch cannot run it.")
    elif op.launches_only:
        notes.append("Its launches are known, and `explain` shows them, but opdispatch cannot run it.")
    return [rows, plain(" ".join(notes), "dim")]


def dtypes(
    ops: Annotated[
        list[str] | None, typer.Argument(help="The ops; all of them by default.", show_default=False)
    ] = None,
    arch: Arch = None,
    as_json: AsJson = False,
    overlays: RegistryFiles = None,
) -> None:
    """Show which dtypes run on AiCore, fall back or are refused, for a plain call on contiguous inputs."""
    facts = registry.current()
    chips = list(facts.architectures) if arch is None else [facts.architecture(arch).name]
    names = [facts.op(op).name for op in ops] if ops else sorted(op.name for op in facts.ops.values())
    support = {name: {chip: supported_dtypes(name, chip) for chip in chips} for name in names}
    if as_json:
        show_json(support)
        return
    for name, by_chip in support.items():
        show(*_support_view(facts.op(name), by_chip), "")
    legend = "AiCpu and ViewCopy are slow fallbacks; accepted means that the core is not known."
    show(plain(f"{legend} Facts as of {facts.facts_date}, not confirmed on a chip.", "dim"))
