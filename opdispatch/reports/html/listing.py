"""The page's findings: the terminal's entries for all chips in one ranking, with the lesser ones in folds."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from opdispatch.reports.entries import Entry, cost_text, entries_of, entry_rank, minor_text, tally_text
from opdispatch.reports.html.cards import is_whole
from opdispatch.reports.model import KINDS, Finding, Place, Report, Run


@dataclass
class Item:
    entry: Entry
    run: Run
    number: int = 0  # in the page's order, from 1
    place_number: int = 0  # in the order of files and lines

    @property
    def cost(self) -> str:
        return cost_text(self.entry.estimate_ns, self.run)

    @property
    def percent(self) -> int:
        return round(100 * (self.entry.estimate_ns or 0) / (self.run.estimate_ns or 1))

    @property
    def origin(self) -> Place | None:
        """Where a lone finding's dtype came from, if that is another line."""
        first, *others = self.entry.findings
        return None if others or first.origin == self.entry.place else first.origin

    def figures_of(self, finding: Finding) -> str:
        return ", ".join(filter(None, [tally_text([finding]), cost_text(finding.estimate_ns, self.run)]))


@dataclass
class Group:
    name: str
    title: str
    items: list[Item]

    @property
    def finding_count(self) -> int:
        return sum(len(item.entry.findings) for item in self.items)


def _ranked(findings: Sequence[Finding], runs: Iterable[Run]) -> list[Item]:
    items = [Item(entry, run) for run in runs for entry in entries_of(findings, run)]
    return sorted(items, key=lambda item: entry_rank(item.entry))


def _minor_groups(items: Sequence[Item], runs: Sequence[Run]) -> Iterable[Group]:
    for run in runs:
        if minor := [item for item in items if item.run is run and item.entry.is_minor(run)]:
            title = minor_text([item.entry for item in minor], run)
            yield Group("minor", f"{run.arch}: {title}" if len(runs) > 1 else title, minor)


def _note(report: Report) -> str:
    """What stands in place of new findings."""
    if any(finding.new for finding in report.findings):
        return ""
    if not any(run.used_device for run in report.runs):
        return "Nothing was checked."
    lack = "No new findings" if report.findings else "No findings"
    if report.ignored:
        lack += " but those that comments ignore"
    if all(map(is_whole, report.runs)):
        return f"{lack}."
    return f"{lack} in what was checked, which is not the whole job."


class Listing:
    def __init__(self, report: Report) -> None:
        runs = list({run.arch: run for run in report.runs}.values())
        new = _ranked([finding for finding in report.findings if finding.new], runs)
        known = _ranked([finding for finding in report.findings if not finding.new], runs)
        folds = [
            *_minor_groups(new, runs),
            Group("known", "Known to the baseline", known),
            Group("ignored", "Ignored by comments, and not counted", _ranked(report.ignored, runs)),
        ]
        self.main = Group("main", "", [item for item in new if not item.entry.is_minor(item.run)])
        self.folds = [fold for fold in folds if fold.items]
        self.note = _note(report)

        items = [item for group in (self.main, *self.folds) for item in group.items]
        for number, item in enumerate(items, 1):
            item.number = number
        for number, item in enumerate(sorted(items, key=lambda item: (item.entry.place.file, item.entry.place.line))):
            item.place_number = number
        self.entry_numbers: dict[Hashable, int] = {
            finding.identity: item.number for item in items for finding in item.entry.findings
        }

        findings = [*report.findings, *report.ignored]
        self.kinds = sorted({finding.kind for finding in findings}, key=KINDS.index)
        self.chips = [run.arch for run in runs]
        self.files = sorted({finding.file for finding in findings} | {item.entry.place.file for item in items})

    def __bool__(self) -> bool:
        return bool(self.entry_numbers)
