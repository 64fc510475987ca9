"""What a process has found since it last told the check, and how the check puts that together again."""

import copy
import itertools
import os
import threading
import time
from dataclasses import dataclass, field, replace

from opdispatch.checking.link import Link
from opdispatch.core.specs import Launch
from opdispatch.reports.model import Finding, Report, Run
from opdispatch.reports.session import Session
from opdispatch.traces import Trace


@dataclass
class Update:
    process: tuple[int, int]  # when it started, and its id
    number: int
    run: Run
    findings: dict[int, Finding]  # those that changed, by position
    first_launch: int
    launches: list[Launch]
    rank: int | None = None


class Sender:
    def __init__(self, link: Link, session: Session) -> None:
        self.link = link
        self.session = session
        self.process = (time.time_ns(), os.getpid())
        self.numbers = itertools.count()
        self.lock = threading.RLock()  # a signal's handler may send in the middle of a send
        self.sent_run: Run | None = None
        self.sent_counts: dict[int, int] = {}
        self.sent_launches = 0

    def send(self, with_counts: bool = True) -> bool:
        """Whether the check has it. Without the counts of earlier findings, the cost does not grow with them."""
        with self.lock:
            update = self._update(0 if with_counts else len(self.sent_counts))
            if update.run == self.sent_run and not update.findings and not update.launches:
                return True
            if not self.link.send("update", update):
                return False
            self.sent_run = update.run
            self.sent_counts |= {position: finding.count for position, finding in update.findings.items()}
            self.sent_launches += len(update.launches)
            if self.session.trace:
                del self.session.trace.launches[: len(update.launches)]
            return True

    def _update(self, first_finding: int) -> Update:
        """Of copies, since other threads go on. Each field's copy is made in one step."""
        session = self.session
        run = Run(**{name: copy.copy(value) for name, value in vars(session.run).copy().items()})
        findings = {
            position: copy.copy(finding)
            for position, finding in enumerate(session.report.findings[first_finding:], first_finding)
            if finding.count != self.sent_counts.get(position)
        }
        launches = list(session.trace.launches) if session.trace else []
        return Update(
            self.process, next(self.numbers), run, findings, self.sent_launches, launches, session.known_rank()
        )


@dataclass
class Received:
    """One process's updates, which may arrive out of order."""

    run: Run
    number: int = -1
    rank: int | None = None
    findings: dict[int, Finding] = field(default_factory=dict)
    launches: dict[int, list[Launch]] = field(default_factory=dict)

    def add(self, update: Update) -> None:
        is_latest = update.number > self.number
        if is_latest:
            self.number = update.number
            self.run = update.run
            self.rank = update.rank
        for position, finding in update.findings.items():
            if position not in self.findings or finding.count > self.findings[position].count:
                self.findings[position] = finding
        if update.launches:
            self.launches[update.first_launch] = update.launches

    def report(self) -> Report:
        """Of copies, since merging changes findings."""
        return Report([copy.copy(self.findings[position]) for position in sorted(self.findings)], [self.run])

    def trace(self, marks_rank: bool) -> Trace:
        launches = [launch for first in sorted(self.launches) for launch in self.launches[first]]
        if marks_rank:
            launches = [replace(launch, device=self.rank) for launch in launches]
        return Trace(launches)
