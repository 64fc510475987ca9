"""HTML: the report as one file that works offline, and tables for notebooks. Jinja escapes every value."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import Any

import jinja2

from opdispatch import files, progress
from opdispatch.checking import summary
from opdispatch.checking.reports import Report
from opdispatch.specs import Launch
from opdispatch.tables import counted, printable, size_text, spec_text
from opdispatch.traces import Trace
from opdispatch.traces.summary import CLOCK_NOTES, Span, spans, totals_by

NOTEBOOK_ROWS = 200


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(size=size_text, counted=counted)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _packed(timed: Sequence[tuple[Launch, Span]]) -> dict[str, Any]:
    """The launches for the page's script. Most repeat, so each is a row of `kinds` and two times."""
    kinds: dict[tuple[Any, ...], int] = {}
    numbers = [
        kinds.setdefault((x.arch, x.op, x.kernel, x.core, x.hidden, x.reason, x.inputs, x.outputs), len(kinds))
        for x, _ in progress.tracked(timed, "Exporting")
    ]
    rows = [
        [
            *named,
            *(" ".join(map(spec_text, specs)) for specs in (inputs, outputs)),
            sum(x.nbytes for x in inputs + outputs),
        ]
        for *named, inputs, outputs in kinds
    ]
    return {
        "kinds": rows,
        "kind": numbers,
        "start": [span[0] for _, span in timed],
        "time": [span[1] for _, span in timed],
    }


def _cards(timed: Sequence[tuple[Launch, Span]], report: Report | None) -> list[dict[str, Any]]:
    """A verdict for each architecture."""
    cards = {}
    for (arch,), totals in totals_by(timed, "arch").items():
        verdict = f"{counted(totals.fallbacks, 'launch')} on AiCpu" if totals.fallbacks else "no launch on AiCpu"
        lines = [f"{counted(totals.count, 'launch')}. {totals.shares}"]
        tone = "slow" if totals.fallbacks else "fine"
        if totals.without_core and not totals.fallbacks:
            verdict, tone = f"the core of {counted(totals.without_core, 'launch')} is not known", "not_modelled"
        cards[arch] = {"arch": arch or "unnamed chip", "verdict": verdict, "tone": tone, "lines": lines, "entries": []}
    if report is None:
        return list(cards.values())
    return [
        {
            "arch": run.arch,
            "verdict": (verdict := summary.verdict(report.findings, run)),
            "tone": "fine" if verdict == "would run" else "slow" if verdict.startswith("would run") else "refused",
            "lines": [*summary.closing_lines(report, run), *cards.get(run.arch, {}).get("lines", [])],
            "entries": summary.entries(report.findings, run),
        }
        for run in report.runs
    ]


def save(path: str | os.PathLike[str], title: str, trace: Trace, report: Report | None = None) -> None:
    timed = list(zip(trace.launches, spans(trace.launches), strict=True))
    values = {"cards": _cards(timed, report), "data": _packed(timed), "clock_note": CLOCK_NOTES[trace.clock]}
    with files.replacing(path) as file:
        file.writelines(
            _templates().get_template("report.html").generate(values, title=title, report=report, clock=trace.clock)
        )


def notebook_table(caption: str, rows: Iterable[Sequence[Any]], notes: Iterable[str]) -> str:
    header, *body = rows
    return _templates().get_template("table.html").render(caption=caption, header=header, rows=body, notes=notes)
