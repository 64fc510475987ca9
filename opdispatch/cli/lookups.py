"""Commands that only read the registry."""

from typing import Annotated

import typer
from rich.console import RenderableType

from opdispatch import registry
from opdispatch.cli.common import Arch, AsJson, CannVersion, RegistryFiles, ReleaseName, show, show_caveats, show_json
from opdispatch.core.dtypes import DTYPES
from opdispatch.output.text import CORE_STYLES, plain, table
from opdispatch.planning.dtype_support import Support, support_on
from opdispatch.planning.pipeline import sourceless_caveat
from opdispatch.registry.facts import Op
from opdispatch.registry.scope import current_facts
from opdispatch.registry.target import Target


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


def releases(as_json: AsJson = False) -> None:
    """List the torch_npu releases and CANN versions that --release and --cann take."""
    from opdispatch.registry.releases.catalogue import catalogue
    from opdispatch.registry.releases.choosing import choose

    listed = catalogue().torch_npu
    if as_json:
        fields = {"date", "cann", "torch", "pip", "chips"}
        show_json(
            {name: each.model_dump(include=fields) | {"caveats": choose(name).caveats} for name, each in listed.items()}
        )
        return
    rows = table("release", "date", "CANN", "torch", "pip versions", "chips")
    for name, entry in listed.items():
        chips = [chip.removeprefix("ascend") for chip in entry.chips]
        lists = [", ".join(each) for each in (entry.torch, entry.pip, chips)]
        rows.add_row(plain(name, "bold"), entry.date, entry.cann, *lists)
    show(rows, plain(f"--cann takes {', '.join(catalogue().cann)}.", "dim"))
    for name in listed:
        for caveat in choose(name).caveats:
            show(plain(f"{name}: {caveat}.", "dim"))


def _support_view(op: Op, by_chip: dict[str, dict[str, Support]]) -> list[RenderableType]:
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
    release: ReleaseName = None,
    cann: CannVersion = None,
    as_json: AsJson = False,
    overlays: RegistryFiles = None,
) -> None:
    """Show which dtypes run on AiCore, fall back or are refused, for a plain call on contiguous inputs."""
    facts = current_facts(release, cann)
    chips = facts.known_chips() if arch is None else [facts.architecture(arch)]
    targets = [Target(facts, chip) for chip in chips]
    names = [facts.op(op).name for op in ops] if ops else sorted(op.name for op in facts.ops.values())
    support = {name: {each.arch.name: support_on(each, facts.op(name)) for each in targets} for name in names}
    show_caveats(facts.release.caveats)
    sourceless = [name for name in names if not targets[0].options(facts.op(name)).has_source]
    show_caveats(f"{name}: {sourceless_caveat(targets[0])}" for name in sourceless)
    if as_json:
        show_json(support)
        return
    for name, by_chip in support.items():
        show(*_support_view(facts.op(name), by_chip), "")
    legend = "AiCpu and ViewCopy are slow fallbacks; accepted means that the core is not known."
    origin = f"as of {facts.facts_date}" if facts.release.is_latest else f"of {facts.release}"
    show(plain(f"{legend} Facts {origin}, not confirmed on a chip.", "dim"))
