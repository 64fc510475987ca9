"""Commands on the time model."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

import opdispatch
from opdispatch import registry
from opdispatch.cli.common import PROSE_WIDTH, RegistryFiles, SocName, show
from opdispatch.cli.traces import File, Output
from opdispatch.core.errors import DispatchError
from opdispatch.output import files
from opdispatch.output.text import counted, most_of, plain, table

if TYPE_CHECKING:
    from opdispatch.registry.timing.facts import TimingFacts
    from opdispatch.timing.fitting import Measurement, Score

LEGEND = (
    "Each cell is the median error over distinct launches, and the estimated total over the measured one. "
    "`held out` is a fit from scratch to the other profiles alone, though the formula and the classes of kernels "
    "were chosen with the public profiles in view. `fitted` has seen the profile, so it flatters."
)


def estimate(file: File, output: Output, soc: SocName = None, overlays: RegistryFiles = None) -> None:
    """Write the same trace, with the time that each launch would take on the chip."""
    from opdispatch.traces import estimates, storage
    from opdispatch.traces.summary import Tally
    from opdispatch.traces.table import table_of
    from opdispatch.traces.views import estimate_lines

    files.require_writable([output], spared=[file])
    trace, facts = opdispatch.Trace.load(file), registry.current()
    table = table_of(trace)
    kinds = estimates.estimated(table.kinds, facts, estimates.model_for(table.kinds, facts, soc))
    table = replace(table, kinds=kinds)
    storage.save(opdispatch.Trace._of_table(table, trace.clock, trace.transfers), output, with_estimates=True)
    tallies = list(map(Tally, kinds, table.counts()))
    lines = list(estimate_lines(tallies)) or ["No estimates: the time model is for no chip of this trace."]
    show(*map(plain, lines), width=PROSE_WIDTH)


def _overlay_text(fitted: "TimingFacts", rows: Sequence["Measurement"]) -> str:
    """Only the classes that the rows bear on."""
    import yaml

    from opdispatch.timing.fitting import figures_of
    from opdispatch.timing.model import classified

    measured = {found.time_class for row in rows if (found := classified(row.launch, fitted))}
    classes = {
        name: {figure: getattr(each, figure) for figure in figures_of(each)}
        for name, each in fitted.classes.items()
        if name in measured
    }
    source = f"fitted by `opdispatch trace calibrate` to {counted(len(rows), 'distinct launch')}"
    timing = {"source": source, "constants": dataclasses.asdict(fitted.constants), "classes": classes}
    return yaml.safe_dump({"version": 1, "timing": timing}, sort_keys=False, default_flow_style=None, width=120)


def _score_cell(score: "Score") -> str:
    return f"{score.median_error:.2f}x, total {score.estimated_ns / score.measured_ns:.0%}"


def _errors_view(rows: Sequence["Measurement"], before: "TimingFacts", after: "TimingFacts") -> RenderableType:
    from opdispatch.timing import fitting

    profiles = fitting.by_profile(rows)
    columns = {
        heading: {name: fitting.score(own, facts) for name, own in profiles.items()}
        for heading, facts in (("before", before), ("fitted", after))
    }
    if len(profiles) > 1:
        columns["held out"] = fitting.held_out(rows, before)
    view = table("profile", "soc", "rows", *columns, right=["rows"])
    for name, own in profiles.items():
        socs = most_of(Counter(row.soc.name for row in own if row.soc))
        view.add_row(plain(name), plain(socs), f"{len(own):,}", *(_score_cell(each[name]) for each in columns.values()))
    overall = (f"{fitting.median_error(each.values()):.2f}x" for each in columns.values())
    view.add_row("all", "", f"{len(rows):,}", *overall)
    return view


def _left_out_views(rows: Sequence["Measurement"]) -> Iterator[RenderableType]:
    if profiles := Counter(row.profile for row in rows if row.soc is None):
        yield plain(f"Left out {counted(profiles.total(), 'row')} of chips with no variant: {most_of(profiles)}.")
    if kernels := Counter(str(row.launch.kernel) for row in rows if row.soc):
        yield plain(f"Left out {counted(kernels.total(), 'row')} with no class or no shapes: {most_of(kernels)}.")


def calibrate(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Profiles, imported or not, or tables of timings."),
    ],
    output: Output,
    soc: SocName = None,
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Ignore the constants in force.")] = False,
    overlays: RegistryFiles = None,
) -> None:
    """Refit the time model to measured launches, and write its constants as an overlay."""
    from opdispatch.timing import fitting
    from opdispatch.timing.model import architecture_of, classified
    from opdispatch.traces import timings

    facts = registry.current()
    files.require_writable([output], spared=[*inputs, *facts.overlays])
    if soc is not None:
        architecture_of(facts, soc)
    before = facts.timing()
    rows: list[Measurement] = []
    left_out: list[Measurement] = []
    for row in timings.read(inputs, facts, soc):
        (rows if row.soc and classified(row.launch, before) else left_out).append(row)
    show(*_left_out_views(left_out), "", width=PROSE_WIDTH)
    if not rows:
        raise DispatchError("nothing to fit: a launch needs a time, shapes, a known kernel and a chip's variant")
    after = fitting.fit_from_scratch(rows, before) if from_scratch else fitting.fit(rows, before)
    with files.replacing(output) as file:
        file.write(_overlay_text(after, rows))
    show(_errors_view(rows, before, after))
    show(plain(LEGEND, "dim"), plain(f"Use it with --registry {output}."), width=PROSE_WIDTH)
