"""A scan's report for a terminal, in the order of the files. Rich would take seconds over a long one."""

from collections import Counter
from collections.abc import Iterator

from opdispatch.output.text import counted, printable
from opdispatch.reports.model import KINDS, Report
from opdispatch.reports.summary import LONGEST_SOURCE, ignored_text


def finding_lines(report: Report) -> Iterator[str]:
    last_place = None
    for finding in report.findings:
        place = f"{finding.file}:{finding.line}"
        yield printable(f"{finding.kind}  {place}")
        if place != last_place:
            yield printable(f"    {finding.source[:LONGEST_SOURCE]}")
        yield printable(f"    {finding.message}")
        if finding.fix:
            yield printable(f"    fix: {finding.fix}")
        last_place = place


def closing_lines(report: Report, file_count: int, subject: str) -> Iterator[str]:
    kinds = Counter(finding.kind for finding in report.findings)
    found = ", ".join(f"{kinds[kind]:,} {kind}" for kind in KINDS if kinds[kind])
    yield f"Scanned {counted(file_count, 'file')} for {subject}: {found or 'no findings'}."
    if fixable := [finding for finding in report.findings if finding.fixable]:
        yield f"--fix rewrites {len(fixable):,} of them, and --diff shows how."
    if report.ignored:
        yield ignored_text(Counter(finding.kind for finding in report.ignored))
    if report.unread:
        yield f"Not scanned: {counted(len(report.unread), 'file')}, named above."
    yield "A scan sees no dtypes or shapes; `opdispatch check` does."
