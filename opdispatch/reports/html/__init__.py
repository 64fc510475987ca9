"""HTML: the report as one file that works offline."""

import os
from collections.abc import Sequence
from typing import Any

from opdispatch.core.specs import Launch
from opdispatch.output import files, progress
from opdispatch.output.html import templates
from opdispatch.output.text import counted, spec_text
from opdispatch.reports import summary
from opdispatch.reports.model import Report
from opdispatch.traces import Trace
from opdispatch.traces.summary import CLOCK_NOTES, Span, spans, totals_by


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
            templates(__name__)
            .get_template("report.html")
            .generate(values, title=title, report=report, clock=trace.clock)
        )
