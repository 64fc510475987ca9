"""Traces and their differences, for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from opdispatch.core.specs import Launch
from opdispatch.output import progress
from opdispatch.output.text import CORE_STYLES, aligned, counted, most_of, plain, size_text, spec_text, table, time_text
from opdispatch.traces.summary import CLOCK_NOTES, Span, totals_by

if TYPE_CHECKING:
    from opdispatch.traces.diff import Change, Difference

MOST_ROWS = 100
CHANGE_STYLES = {"added": "red", "dropped": "green", "moved": "bold yellow"}


def launch_rows(numbered: Sequence[tuple[int, Launch]], clock: str) -> Iterator[list[Any]]:
    yield ["#", "arch", "op", "kernel", "core", "inputs", "outputs", "group", f"{clock} time"]
    for number, launch in progress.tracked(numbered, "Listing"):
        op = launch.op if launch.api == "aclnn" else f"{launch.op or '-'} ({launch.api})"
        kernel = f"{launch.kernel} (hidden)" if launch.hidden else launch.kernel
        specs = (" ".join(map(spec_text, each)) for each in (launch.inputs, launch.outputs))
        time = "" if launch.duration_ns is None else time_text(launch.duration_ns)
        yield [number, launch.arch, op, kernel, launch.core, *specs, launch.group, time]


def _left_out(count: int) -> list[RenderableType]:
    return [plain(f"{counted(count - MOST_ROWS, 'smaller row')} left out.", "dim")] * (count > MOST_ROWS)


def summary_view(timed: Sequence[tuple[Launch, Span]], clock: str, by: Sequence[str]) -> list[RenderableType]:
    by_arch: dict[str | None, list[tuple[Launch, Span]]] = defaultdict(list)
    for pair in timed:
        by_arch[pair[0].arch].append(pair)
    views: list[RenderableType] = [] if timed else [plain("No launches.")]
    for arch, pairs in by_arch.items():
        (whole,), parts = totals_by(pairs).values(), totals_by(progress.tracked(pairs, "Adding up"), *by)
        figures = ["count", "bytes", "hidden", f"{clock} time"]
        rows = table(*by, *figures, right=figures)
        for key, totals in sorted(parts.items(), key=lambda part: (-(part[1].duration_ns or 0), -part[1].nbytes))[
            :MOST_ROWS
        ]:
            hidden = f"{totals.hidden_bytes / totals.nbytes:.0%}" if totals.hidden_bytes else ""
            time = "-" if totals.duration_ns is None else time_text(totals.duration_ns)
            names = (plain(name, CORE_STYLES.get(name, "")) for name in key)
            rows.add_row(
                *names,
                f"{totals.count:,}",
                "-" if totals.without_shapes == totals.count else size_text(totals.nbytes),
                hidden,
                time,
            )
        sums = [counted(whole.count, "launch"), *[size_text(whole.nbytes)] * bool(whole.nbytes)]
        sums += [] if whole.duration_ns is None else [f"{time_text(whole.duration_ns)} of {clock} time"]
        views += [plain(f"{arch or 'unnamed chip'}: {', '.join(sums)}", "bold"), rows, *_left_out(len(parts))]
        views += [plain(whole.shares), ""]
    return [*views, plain(CLOCK_NOTES[clock], "dim")]


def _change_cells(change: "Change") -> tuple[Any, ...]:
    sides = [launch for launch in (change.before, change.after) if launch]
    kernel, core = (
        " to ".join(dict.fromkeys(str(getattr(x, name) or "-") for x in sides)) for name in ("kernel", "core")
    )
    return change.kind, sides[0].op or sides[-1].op, kernel, core


def change_lines(changes: Sequence["Change"]) -> Iterator[str]:
    rows = (
        [
            change.position,
            *_change_cells(change),
            " ".join(map(spec_text, getattr(change.after or change.before, "inputs", ()))),
        ]
        for change in changes
    )
    return aligned([["#", "change", "op", "kernel", "core", "inputs"], *rows])


def difference_view(difference: "Difference") -> list[RenderableType]:
    grouped: dict[tuple[Any, ...], list[Change]] = defaultdict(list)
    for change in difference.changes:
        grouped[_change_cells(change)].append(change)
    rows = table("change", "op", "kernel", "core", "count", "bytes", "first at", right=["count", "bytes", "first at"])
    for (kind, *names), changes in sorted(grouped.items(), key=lambda group: (group[0][0] != "moved", -len(group[1])))[
        :MOST_ROWS
    ]:
        nbytes = sum(getattr(change.after or change.before, "nbytes", 0) for change in changes)
        figures = f"{len(changes):,}", size_text(nbytes), f"#{changes[0].position}"
        rows.add_row(plain(kind, CHANGE_STYLES[kind]), *map(plain, names), *figures)
    views: list[RenderableType] = [rows, *_left_out(len(grouped))] if grouped else [plain("No differences.")]
    kinds = Counter(change.kind for change in difference.changes)
    figure = "nothing to compare" if difference.agreement is None else f"{int(difference.agreement * 1000) / 10}%"
    tally = ", ".join(
        [f"{difference.same:,} the same", *(f"{kinds[kind]:,} {kind}" for kind in CHANGE_STYLES if kinds[kind])]
    )
    views.append(plain(f"Agreement: {figure} ({tally}).", "bold"))
    if difference.set_aside:
        kernels = most_of(Counter(str(launch.kernel) for launch in difference.set_aside), 8)
        views.append(plain(f"Set aside as not modelled: {counted(len(difference.set_aside), 'launch')} of {kernels}."))
    return views
