"""A report for other programs: an editor, GitHub's annotations, and Markdown."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from opdispatch.output.text import counted, printable
from opdispatch.reports import sites, summary
from opdispatch.reports.caveats import caveat_lines
from opdispatch.reports.model import Finding, Kind, Report, worst_first
from opdispatch.reports.verdict import Verdict

Level = Literal["error", "warning", "note"]  # SARIF's
LEVELS: dict[Kind, Level] = {
    "refused": "error",
    "host_fallback": "warning",
    "aicpu": "warning",
    "precision": "warning",
    "porting": "warning",
    "hidden_copy": "note",
    "not_modelled": "note",
}
GITHUB_COMMANDS: dict[Level, str] = {"error": "error", "warning": "warning", "note": "notice"}
MOST_ROWS = 100  # in Markdown, since a comment on a pull request has a limit


class Remark(NamedTuple):
    """What a report says besides its findings. An error means that something went unchecked."""

    level: Level
    text: str


def remarks(report: Report) -> list[Remark]:
    said = [Remark("error", each.text) for each in report.unread]
    for run in report.runs:
        verdict = Verdict.of(report.findings, run)
        said.append(Remark("note", f"{run.arch}: {verdict.text}"))
        level: Level = "error" if verdict.lacks_evidence or run.outcome in ("failed", "interrupted") else "note"
        lacks = [*summary.opening_lines(run), *summary.ending_lines(report, run)]
        said += [Remark(level, line) for line in lacks]
        others = [
            *summary.release_lines(run),
            *caveat_lines(run.caveats, summary.MOST_CAVEATS),
            *summary.left_out_lines(report, run),
        ]
        said += [Remark("note", line) for line in others]
    return said


def description(finding: Finding, report: Report) -> str:
    text = finding.message
    if report.runs and not finding.ran:
        text += " (this line did not run)"
    if len(report.runs) > 1:
        text = f"[{finding.arch}] {text}"
    if finding.library:
        text += f" (in {finding.library})"
    return f"{text}; fix: {finding.fix}" if finding.fix else text


def repository() -> Path:
    here = Path.cwd()
    found = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    return found or Path(os.environ.get("GITHUB_WORKSPACE", here)).resolve()


def path_in(root: Path, finding: Finding) -> Path | None:
    """Relative to `root` if it lies under it. None for code that has no file."""
    if finding.file.startswith("<"):
        return None
    path = Path(os.path.normpath(sites.full_path(finding.file, Path.cwd())))
    return path.relative_to(root) if path.is_relative_to(root) else path


def _new_findings(report: Report) -> list[Finding]:
    return worst_first(finding for finding in report.findings if finding.new)


def _concise(report: Report, said: Sequence[Remark]) -> Iterator[str]:
    in_order = sorted(_new_findings(report), key=lambda finding: (finding.file, finding.line))
    lines = [f"{each.file}:{each.line}: {each.kind}: {description(each, report)}" for each in in_order]
    yield from map(printable, dict.fromkeys(lines))
    yield from (printable(remark.text) for remark in said)


def _github_data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _annotation(level: Level, message: str, **properties: str) -> str:
    escaped = {name: _github_data(text).replace(":", "%3A").replace(",", "%2C") for name, text in properties.items()}
    listed = ",".join(f"{name}={text}" for name, text in escaped.items())
    return f"::{GITHUB_COMMANDS[level]} {listed}::{_github_data(message)}"


def _github(report: Report, said: Sequence[Remark]) -> Iterator[str]:
    """GitHub shows only the first few of a level, so the worst come first."""
    yield from (_annotation("error", remark.text, title="opdispatch") for remark in said if remark.level == "error")
    root = repository()
    lines = []
    for finding in _new_findings(report):
        path = path_in(root, finding)
        place = {"file": path.as_posix(), "line": str(max(finding.line, 1))} if path else {}
        title = f"opdispatch ({finding.kind})"
        lines.append(_annotation(LEVELS[finding.kind], description(finding, report), **place, title=title))
    yield from dict.fromkeys(lines)
    notes = [remark.text for remark in said if remark.level != "error"]
    if notes:
        yield _annotation("note", "\n".join(notes), title="opdispatch")


def _markdown_text(text: str) -> str:
    """An underscore inside a word is no markup. An empty comment keeps GitHub from linking a name or an address."""
    escaped = re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return re.sub(r"@|:(?=//)|www(?=\.)", r"\g<0><!-- -->", escaped)


def _markdown(report: Report, said: Sequence[Remark]) -> Iterator[str]:
    yield from ("### opdispatch", "")
    for remark in said:
        lead = "**Not checked:** " if remark.level == "error" else ""
        yield f"- {lead}{_markdown_text(remark.text)}"
    findings = _new_findings(report)
    if not findings:
        return
    kinds = Counter(finding.kind for finding in findings)
    yield from ("", f"{counted(len(findings), 'finding')}: {', '.join(f'{n} {kind}' for kind, n in kinds.items())}.")
    yield from ("", "| kind | where | count | finding |", "|---|---|--:|---|")
    for each in findings[:MOST_ROWS]:
        cells = [each.kind, f"{each.file}:{each.line}", f"{each.count:,}", description(each, report)]
        yield f"| {' | '.join(map(_markdown_text, cells))} |"
    if len(findings) > MOST_ROWS:
        yield from ("", f"{len(findings) - MOST_ROWS:,} more; `--report` has them all.")


WRITERS: dict[str, Callable[[Report, Sequence[Remark]], Iterator[str]]] = {
    "concise": _concise,
    "github": _github,
    "markdown": _markdown,
}
FORMATS = ("text", *WRITERS)
