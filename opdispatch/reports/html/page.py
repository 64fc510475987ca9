"""What the page's template and script are given."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from opdispatch.core.specs import Launch
from opdispatch.output import files
from opdispatch.output.html import templates
from opdispatch.output.text import attribute_texts, counted, specs_text
from opdispatch.reports.caveats import Caveat
from opdispatch.reports.entries import Entry, cost_text, entries, minor_text
from opdispatch.reports.model import Report, Run
from opdispatch.reports.summary import closing_lines, opening_lines, release_lines
from opdispatch.reports.verdict import Tone, Verdict
from opdispatch.traces import Trace, columns
from opdispatch.traces.parts import chip_name
from opdispatch.traces.spans import Spans, spans_of
from opdispatch.traces.summary import CLOCK_NOTES, Tally, Totals, tallies_by, tallies_of, total_of, totals_by
from opdispatch.traces.table import LaunchTable, table_of
from opdispatch.traces.views import estimate_lines


@dataclass
class Card:
    """The verdict for one architecture."""

    arch: str
    verdict: str
    tone: Tone
    lines: list[str]
    entries: Sequence[Entry] = ()
    caveats: Sequence[Caveat] = ()
    minor: Sequence[Entry] = ()  # those too small to matter
    run: Run | None = None


def _kind_row(launch: Launch) -> list[Any]:
    """In the order in which report.js unpacks it."""
    chip = launch.arch if launch.device is None else chip_name(launch.arch, launch.device)
    row = [chip, launch.op, launch.kernel, launch.core, launch.hidden, launch.reason]
    row += [specs_text(launch.inputs), specs_text(launch.outputs)]
    return [*row, launch.nbytes, " ".join(attribute_texts(launch))]


def _packed(table: LaunchTable, spans: Spans) -> dict[str, Any]:
    """The launches for the page's script. Most repeat, so each is the number of a row of `kinds` and two times."""
    key = attrgetter("arch", "device", "op", "kernel", "core", "hidden", "reason", "inputs", "outputs", "attributes")
    numbers, firsts = columns.distinct(columns.numbered(map(key, table.kinds)))
    return {
        "kinds": list(map(_kind_row, columns.picked(table.kinds, firsts))),
        "kind": numbers[table.kind].tolist(),
        "start": columns.values_of(spans.start_ns),
        "time": columns.values_of(spans.duration_ns),
    }


def _launches_line(totals: Totals) -> str:
    return f"{counted(totals.count, 'launch')}. {totals.shares}"


def _trace_card(name: str, tallies: Sequence[Tally]) -> Card:
    totals = total_of(tallies)
    lines = [_launches_line(totals), *estimate_lines(tallies)]
    if totals.fallbacks:
        return Card(name, f"{counted(totals.fallbacks, 'launch')} on AiCpu", "slow", lines)
    if totals.without_core:
        return Card(name, f"the core of {counted(totals.without_core, 'launch')} is not known", "not_modelled", lines)
    return Card(name, "no launch on AiCpu", "fine", lines)


def _run_card(report: Report, run: Run, totals: Totals | None) -> Card:
    verdict = Verdict.of(report.findings, run)
    lines = [*opening_lines(run), *release_lines(run), *closing_lines(report, run)]
    if totals:
        lines.append(_launches_line(totals))
    ranked = entries(report.findings, run)
    major = [entry for entry in ranked if not entry.is_minor(run)]
    minor = [entry for entry in ranked if entry.is_minor(run)]
    return Card(run.arch, verdict.text, verdict.tone, lines, major, run.caveats, minor, run)


def _cards(tallies: Sequence[Tally], report: Report | None) -> list[Card]:
    if report is None:
        return [_trace_card(chip_name(*chip), own) for chip, own in tallies_by(tallies, "arch", "device").items()]
    by_arch = {arch: totals for (arch,), totals in totals_by(tallies, "arch").items()}
    return [_run_card(report, run, by_arch.get(run.arch)) for run in report.runs]


def save(path: str | os.PathLike[str], title: str, trace: Trace, report: Report | None = None) -> None:
    table = table_of(trace)
    spans = spans_of(table)
    template = templates("opdispatch.reports.html").get_template("report.html")
    pieces = template.generate(
        title=title,
        report=report,
        cost_text=cost_text,
        minor_text=minor_text,
        cards=_cards(tallies_of(table, spans.duration_ns), report),
        data=_packed(table, spans),
        clock=trace.clock,
        clock_note=CLOCK_NOTES[trace.clock],
    )
    with files.replacing(path) as file:
        file.writelines(pieces)
