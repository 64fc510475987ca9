"""Traces and their differences, for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.console import RenderableType

from opdispatch.output.text import (
    CORE_STYLES,
    aligned,
    counted,
    estimate_label,
    estimate_text,
    most_of,
    plain,
    size_text,
    specs_text,
    table,
    time_text,
)
from opdispatch.traces import parts
from opdispatch.traces.columns import Column
from opdispatch.traces.listing import ESTIMATE_HEADER, estimate_cell
from opdispatch.traces.summary import CLOCK_NOTES, Tally, Totals, tallies_by, tallies_of, total_of, totals_by
from opdispatch.traces.table import LaunchTable, table_of

if TYPE_CHECKING:
    from opdispatch.traces.diff import Change, Difference
    from opdispatch.traces.misses import Misses
    from opdispatch.traces.model import Transfer
    from opdispatch.traces.profile_import import Imported

MOST_ROWS = 100
MOST_MISSES = 10
MOST_INPUTS = 3
CHANGE_STYLES = {"added": "red", "dropped": "green", "moved": "bold yellow"}


def _by_kernel(tallies: Iterable[Tally]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for tally in tallies:
        counts[str(tally.kind.kernel)] += tally.launches
    return counts


def estimate_lines(tallies: Sequence[Tally]) -> Iterator[str]:
    """Each variant's total, and what it leaves out. Nothing for launches that were not estimated."""
    socs = {soc: own for (soc,), own in tallies_by(tallies, "soc").items() if soc}
    for soc, own in socs.items():
        known = total_of(tally for tally in own if tally.kind.estimate_ns is not None)
        if known.estimate_ns is not None:
            yield f"{counted(known.count, 'launch')}: {estimate_text(known.estimate_ns)} of {estimate_label(soc)}."
    unknown = _by_kernel(tally for tally in tallies if tally.kind.estimate_ns is None)
    if socs and unknown:
        causes = "an unknown kernel, no shapes or another chip"
        yield f"No estimate for {counted(unknown.total(), 'launch')} ({causes}): {most_of(unknown)}."


def _left_out(row_count: int) -> list[RenderableType]:
    if row_count <= MOST_ROWS:
        return []
    return [plain(f"{counted(row_count - MOST_ROWS, 'smaller row')} left out.", "dim")]


def _figures(totals: Totals) -> list[str]:
    size = "-" if totals.without_shapes == totals.count else size_text(totals.nbytes)
    hidden = f"{totals.hidden_bytes / totals.nbytes:.0%}" if totals.hidden_bytes else ""
    time = "-" if totals.duration_ns is None else time_text(totals.duration_ns)
    return [f"{totals.count:,}", size, hidden, time]


def sums_text(whole: Totals, clock: str) -> str:
    sums = [counted(whole.count, "launch")]
    if whole.nbytes:
        sums.append(size_text(whole.nbytes))
    if whole.duration_ns is not None:
        sums.append(f"{time_text(whole.duration_ns)} of {clock} time")
    return ", ".join(sums)


def _chip_summary(chip: str, tallies: Sequence[Tally], clock: str, by: Sequence[str]) -> list[RenderableType]:
    whole = total_of(tallies)
    title = plain(f"{chip}: {sums_text(whole, clock)}", "bold")

    totals = totals_by(tallies, *by)
    costliest_first = sorted(totals, key=lambda key: (totals[key].duration_ns or 0, totals[key].nbytes), reverse=True)
    figure_headers = ["count", "bytes", "hidden", f"{clock} time"]
    has_estimates = whole.estimate_ns is not None
    if has_estimates:
        figure_headers.append(ESTIMATE_HEADER)
    if has_estimates and clock == "host":
        costliest_first.sort(key=lambda key: totals[key].estimate_ns or 0, reverse=True)
    rows = table(*by, *figure_headers, right=figure_headers)
    for key in costliest_first[:MOST_ROWS]:
        names = [plain(name, CORE_STYLES.get(name, "")) for name in key]
        estimate = [estimate_cell(totals[key].estimate_ns)] if has_estimates else []
        rows.add_row(*names, *_figures(totals[key]), *estimate)
    notes = [whole.shares, *estimate_lines(tallies)]
    return [title, rows, *_left_out(len(totals)), *map(plain, notes), ""]


def several_view(launches: LaunchTable) -> Iterator[RenderableType]:
    """Say so where launches are of several devices or steps."""
    for part in parts.PARTS:
        numbers = parts.recorded(launches, part)
        if len(numbers) > 1:
            yield plain(f"The launches are of {len(numbers):,} {part}s ({parts.listed(numbers)}); --{part} picks one.")


def summary_view(launches: LaunchTable, duration_ns: Column, clock: str, by: Sequence[str]) -> list[RenderableType]:
    views: list[RenderableType] = [] if launches else [plain("No launches.")]
    for chip, on_chip in tallies_by(tallies_of(launches, duration_ns), "arch", "device").items():
        views += _chip_summary(parts.chip_name(*chip), on_chip, clock, by)
    return [*views, *several_view(launches), plain(CLOCK_NOTES[clock], "dim")]


def transfers_view(transfers: Sequence["Transfer"]) -> Iterator[RenderableType]:
    if transfers:
        copies, size = counted(len(transfers), "transfer"), size_text(sum(x.nbytes for x in transfers))
        yield plain(f"The whole trace has {copies} between host and GPU, of {size}; --list shows each.")


def import_view(imported: "Imported", kept: LaunchTable) -> Iterator[RenderableType]:
    launches = counted(len(kept), "launch")
    yield plain(f"Imported {launches}, and skipped {counted(imported.communication_rows, 'communication row')}.")
    if others := len(table_of(imported.trace)) - len(kept):
        yield plain(f"Left out {counted(others, 'launch')} of other devices or steps.")
    yield from several_view(kept)
    if imported.unknown_tensors:
        yield plain(f"Left out {counted(imported.unknown_tensors, 'tensor')} of an unknown dtype or size.")
    if imported.rounded_start:
        yield plain(f"Left out the start times: a spreadsheet has rounded them, as in {imported.rounded_start}.")


class _ChangeCells(NamedTuple):
    kind: str
    op: str | None
    kernel: str
    core: str


def _transition(old: str | None, new: str | None) -> str:
    old, new = old or "-", new or "-"
    return old if old == new else f"{old} to {new}"


def _change_cells(change: "Change") -> _ChangeCells:
    old, new = change.launches[0], change.latest
    kernel, core = _transition(old.kernel, new.kernel), _transition(old.core, new.core)
    return _ChangeCells(change.kind, old.op or new.op, kernel, core)


def change_lines(changes: Iterable["Change"]) -> Iterator[str]:
    rows = ([change.position, *_change_cells(change), specs_text(change.latest.inputs)] for change in changes)
    return aligned([["#", "change", "op", "kernel", "core", "inputs"], *rows])


def _changes_view(changes: Sequence[tuple["Change", int]]) -> list[RenderableType]:
    if not changes:
        return [plain("No differences.")]
    grouped: dict[_ChangeCells, list[tuple[Change, int]]] = defaultdict(list)
    counts: Counter[_ChangeCells] = Counter()
    for change, count in changes:
        cells = _change_cells(change)
        grouped[cells].append((change, count))
        counts[cells] += count
    moves_first = sorted(grouped, key=lambda cells: (cells.kind != "moved", -counts[cells]))
    rows = table("change", "op", "kernel", "core", "count", "bytes", "first at", right=["count", "bytes", "first at"])
    for cells in moves_first[:MOST_ROWS]:
        first, _ = grouped[cells][0]
        rows.add_row(
            plain(cells.kind, CHANGE_STYLES[cells.kind]),
            *map(plain, (cells.op, cells.kernel, cells.core)),
            f"{counts[cells]:,}",
            size_text(sum(change.latest.nbytes * count for change, count in grouped[cells])),
            f"#{first.position}",
        )
    return [rows, *_left_out(len(grouped))]


def _share_text(share: float | None) -> str:
    # Rounded down, so that 100% means no difference at all.
    return "nothing to compare" if share is None else f"{int(share * 1000) / 10}%"


def _agreement_text(difference: "Difference") -> str:
    kinds: Counter[str] = Counter()
    for change, count in difference.repeated_changes:
        kinds[change.kind] += count
    tally = [f"{difference.same:,} the same", *(f"{kinds[kind]:,} {kind}" for kind in CHANGE_STYLES if kinds[kind])]
    return f"Agreement: {_share_text(difference.agreement)} ({', '.join(tally)}), over all launches."


def difference_view(difference: "Difference") -> Iterator[RenderableType]:
    yield plain(_agreement_text(difference), "bold")
    if difference.set_aside:
        kernels = most_of(_by_kernel(difference.set_aside), limit=8)
        yield plain(f"Set aside as not modelled: {counted(difference.set_aside_count, 'launch')} of {kernels}.")
        yield plain(f"Without those: {_share_text(difference.agreement_of_modelled)}.")
    for (old, new), count in difference.tuned.items():
        yield plain(
            f"{old} and {new} count as one in {counted(count, 'launch')}: a tuning threshold picks between them."
        )
    yield from _changes_view(difference.repeated_changes)


def misses_view(misses: "Misses") -> Iterator[RenderableType]:
    ranked = misses.largest_first
    yield ""
    yield plain("Where estimate and measurement differ most:", "bold")
    figure_headers = ["count", "estimated", "measured"]
    rows = table("op", "kernel", "inputs", *figure_headers, right=figure_headers)
    for miss in ranked[:MOST_MISSES]:
        launch = miss.launch
        inputs = specs_text(launch.inputs[:MOST_INPUTS]) + (" ..." if len(launch.inputs) > MOST_INPUTS else "")
        figures = f"{miss.count:,}", estimate_text(miss.estimated_ns), time_text(miss.measured_ns)
        rows.add_row(*map(plain, (launch.op, launch.kernel, inputs)), *figures)
    yield rows
    estimated, measured = sum(miss.estimated_ns for miss in ranked), sum(miss.measured_ns for miss in ranked)
    yield plain(
        f"In all, {time_text(measured)} measured, and {estimate_text(estimated)} of {estimate_label(misses.soc)}."
    )
    if misses.left_out:
        yield plain(f"That leaves out {counted(misses.left_out, 'launch')} with no estimate or no time.")
