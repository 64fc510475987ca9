"""`# opdispatch: ignore[...]` comments, and setting aside the findings that they cover."""

import contextlib
import linecache
import os
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from opdispatch.core.errors import DispatchError, unknown
from opdispatch.reports import sites
from opdispatch.reports.model import KINDS, Finding, Kind, Report

_MARK = re.compile(r"#\s*opdispatch\s*:\s*(?P<directive>ignore[^#]*|[\w-]+(?=\s*(?:\[|#|$)))", re.IGNORECASE)
_DIRECTIVE = re.compile(r"(?P<word>[\w-]+)\s*(?:\[(?P<kinds>[^\]]*)\])?(?P<reason>.*)")
_FORM = "write `# opdispatch: ignore` or `# opdispatch: ignore[aicpu, hidden_copy]`"
_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


def _source_lines(path: str) -> list[str]:
    """As Python decodes them. linecache has a notebook's cells."""
    if not os.path.isfile(path):
        return linecache.getlines(path)
    try:
        with tokenize.open(path) as file:
            return file.readlines()
    except (OSError, SyntaxError, ValueError, LookupError):  # whoever runs or scans the file reports that
        return []


def _comments(lines: list[str]) -> Iterator[tuple[tokenize.TokenInfo, range]]:
    """Each comment, and the lines of its statement. Of a statement with a body, that is the header."""
    first_line = None
    waiting = []
    with contextlib.suppress(SyntaxError, tokenize.TokenError):  # whoever parses the file reports that
        for token in tokenize.generate_tokens(iter(lines).__next__):
            if token.type == tokenize.COMMENT and first_line is None:
                yield token, range(0)
            elif token.type == tokenize.COMMENT:
                waiting.append(token)
            elif token.type == tokenize.NEWLINE and first_line is not None:
                yield from ((comment, range(first_line, token.start[0] + 1)) for comment in waiting)
                first_line, waiting = None, []
            elif first_line is None and token.type not in _LAYOUT:
                first_line = token.start[0]


def _names(text: str) -> list[str]:
    return text.lower().replace(",", " ").replace("-", "_").split()


def _kinds_of(directive: str) -> list[Kind]:
    parts = _DIRECTIVE.match(directive)
    assert parts is not None
    if parts["word"].lower() != "ignore":
        raise unknown("directive", parts["word"], ["ignore"])
    if parts["kinds"] is None:
        # `ignore[aicpu` and `ignore: aicpu` are meant to name kinds, and must not ignore them all.
        reason = parts["reason"]
        words = _names(reason.strip(":=(){} "))
        if reason.startswith(("[", "=")) or (words and set(words) <= set(KINDS)):
            raise DispatchError(f"the kinds belong in square brackets; {_FORM}")
        return list(KINDS)
    names = _names(parts["kinds"])
    if not names:
        raise DispatchError(f"the brackets name no kind; {_FORM}")
    for name in names:
        if name not in KINDS:
            raise unknown("kind of finding", name, KINDS)
    return [kind for kind in KINDS if kind in names]


class Ignores:
    """The comments of the files that were asked about. A faulty one ignores nothing, and is kept in `errors`."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root  # that findings' paths are relative to
        self.errors: list[DispatchError] = []
        self._kinds: dict[str, dict[int, set[Kind]]] = {}

    def read(self, file: str) -> dict[int, set[Kind]]:
        """The kinds that each line ignores."""
        if file not in self._kinds:
            self._kinds[file] = self._parse(file, _source_lines(str(sites.full_path(file, self.root))))
        return self._kinds[file]

    def _parse(self, file: str, lines: list[str]) -> dict[int, set[Kind]]:
        by_line: dict[int, set[Kind]] = defaultdict(set)
        if not _MARK.search("#".join(lines)):  # tokenizing is slow, and most files have none
            return by_line
        for comment, statement in _comments(lines):
            for mark in _MARK.finditer(comment.string):
                try:
                    kinds = _kinds_of(mark["directive"])
                except DispatchError as error:
                    self.errors.append(DispatchError(f"{file}:{comment.start[0]}: {error}"))
                    continue
                for line in statement:
                    by_line[line].update(kinds)
        return by_line

    def raise_errors(self) -> None:
        if self.errors:
            raise DispatchError("; ".join(map(str, self.errors)))

    def _covered(self, findings: Iterable[Finding], file: str, line: int) -> Iterator[int]:
        """Their ids. Where the check itself stopped is no matter of taste."""
        kinds = self.read(file).get(line, ())
        return (id(finding) for finding in findings if finding.kind in kinds and finding.code != "stopped")

    def set_aside(self, report: Report) -> None:
        """Move to `report.ignored` what a comment covers: on its own line, or on the line that it is shown under."""
        if not report.findings:
            return
        from opdispatch.reports.entries import entries

        covered: set[int] = set()
        for finding in report.findings:
            covered.update(self._covered([finding], finding.file, finding.line))
        for run in report.runs:
            for entry in entries(report.findings, run):
                covered.update(self._covered(entry.findings, entry.place.file, entry.place.line))
        ignored = [finding for finding in report.findings if id(finding) in covered]
        report.findings[:] = [finding for finding in report.findings if id(finding) not in covered]
        report.ignored += ignored
        for run in report.runs:
            for finding in ignored:
                if finding.arch == run.arch:
                    run.ignored[finding.kind] = run.ignored.get(finding.kind, 0) + 1
