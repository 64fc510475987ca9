"""Writes the page of a check or of a trace."""

import os

from opdispatch.output import files
from opdispatch.output.html import templates
from opdispatch.reports.html import cards
from opdispatch.reports.html.launch_data import LaunchData
from opdispatch.reports.html.listing import Listing
from opdispatch.reports.model import Report
from opdispatch.reports.sarif import RULES
from opdispatch.reports.sites import LONGEST_SOURCE
from opdispatch.traces import Trace
from opdispatch.traces.summary import CLOCK_NOTES


def save(path: str | os.PathLike[str], title: str, trace: Trace, report: Report | None = None) -> None:
    listing = Listing(report or Report([]))
    launches = LaunchData(trace, listing.entry_numbers)
    scripts = ["text", "search", "address"]
    if listing:
        scripts.append("findings")
    if launches:
        scripts += ["launches", "timeline", "table"]
    if report:
        chip_cards = cards.of_report(report, launches.tallies, trace.clock)
    else:
        chip_cards = cards.of_trace(launches.tallies, trace.clock)
    runs = report.runs if report else []
    template = templates("opdispatch.reports.html").get_template("report.html")
    pieces = template.generate(
        title=title,
        report=report,
        cards=chip_cards,
        trace_lines=[] if report else cards.trace_lines(launches.table, launches.tallies, trace.clock),
        exceptions=cards.exceptions(runs),
        aftermath=cards.aftermath(runs),
        listing=listing,
        meanings=RULES,
        longest_source=LONGEST_SOURCE,
        launches=launches,
        launch_counts=launches.counts_by_entry(),
        clock=trace.clock,
        clock_note=CLOCK_NOTES[trace.clock],
        scripts=scripts,
    )
    with files.replacing(path) as file:
        file.writelines(pieces)
