"""The user's line, and the exception's words, in the traceback before an error or the heading of a warning."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from opdispatch.logs.writers import Transcript

HEADER = b"Traceback(mostrecentcalllast)"
LONGEST_TRACEBACK = 40_000  # this and the next in squeezed bytes
FARTHEST_MESSAGE = 1000  # from the last frame
LONGEST_LINE = 400

_FRAME = re.compile(rb'File(?P<file>"[^"]{0,400}"),line(?P<line>\d{1,7})')
_EXCEPTION = re.compile(r"^ *(?:[\w.]*(?:Error|Exception)(?:\(\w+\))?: .*)", re.MULTILINE)
_WARNING = re.compile(r"(?P<file>\S+\.py):(?P<line>\d{1,7}): \w*Warning: [^\n]*\Z")

# Rich and IPython name a file, and then list some of its lines, with a mark at the one that ran.
_LISTED_FILE = re.compile(
    r"(?:│ |File |Input )?(?P<file>[^\s│]+\.py(?=:\d| in )|(?:Cell )?In ?\[\d+\](?=,)|<ipython-input-[\w-]+>)"
)
_MARKED_LINE = re.compile(r"(?:│ ❱|-*>) +(?P<line>\d{1,7}) (?P<source>.*)")
_BREAK_IN_BOX = re.compile(r"(?<=\S) │\n│ (?=[^\s❱])")


class UserLine(NamedTuple):
    file: str
    line: int
    source: str | None


class Traceback(NamedTuple):
    user_line: UserLine | None = None
    exception: str | None = None


def _is_library(file: str, library_paths: Sequence[str]) -> bool:
    return any(part in file.replace("\\", "/") for part in library_paths)


def _source_after(transcript: Transcript, position: int, reach: int) -> str | None:
    following = transcript.after(position, reach).split("\n")[1:2]
    return next((line.strip() for line in following if line.startswith("  ") and 'File "' not in line), None)


def _user_line(transcript: Transcript, frame: re.Match[bytes], library_paths: Sequence[str]) -> UserLine | None:
    file = transcript.between(*frame.span("file")).replace("\n", "").strip('" ')
    if _is_library(file, library_paths):
        return None
    return UserLine(file, int(frame["line"]), _source_after(transcript, frame.end(), LONGEST_LINE))


def _listed_user_line(traceback: str, library_paths: Sequence[str]) -> UserLine | None:
    if len(_EXCEPTION.findall(traceback)) != 1:  # the error is not that of this traceback
        return None
    file, user_line = None, None
    for row in _BREAK_IN_BOX.sub("", traceback).split("\n"):
        if heading := _LISTED_FILE.match(row):
            file = heading["file"]
        elif (marked := _MARKED_LINE.match(row)) and file and not _is_library(file, library_paths):
            user_line = UserLine(file, int(marked["line"]), marked["source"].strip("│ ")[:LONGEST_LINE])
    return user_line


def warned_line(transcript: Transcript, position: int, library_paths: Sequence[str]) -> UserLine | None:
    """The line that Python names at the head of the warning which holds this position."""
    heading = _WARNING.search(transcript.before(position, LONGEST_LINE))
    if heading is None or _is_library(heading["file"], library_paths):
        return None
    return UserLine(heading["file"], int(heading["line"]), _source_after(transcript, position, 2 * LONGEST_LINE))


def traceback_before(transcript: Transcript, start: int, position: int, library_paths: Sequence[str]) -> Traceback:
    """That of the exception whose message holds this position. It lies after `start`."""
    start = max(start, position - LONGEST_TRACEBACK)
    header = transcript.squeezed.rfind(HEADER, start, position)
    start = max(start, header)
    frames = list(_FRAME.finditer(transcript.squeezed, start, position))
    if frames and position - frames[-1].end() <= FARTHEST_MESSAGE:
        start = frames[-1].end()
    else:
        frames, start = [], max(start, position - LONGEST_LINE)
    exceptions = _EXCEPTION.findall(transcript.between(start, position))
    if len(set(exceptions)) > 1:  # the frames are those of an earlier one
        frames = []
    user_lines = (_user_line(transcript, frame, library_paths) for frame in reversed(frames))
    exception = exceptions[-1].strip()[:LONGEST_LINE] if exceptions else None
    if exception and not frames and header >= 0:
        return Traceback(_listed_user_line(transcript.between(header, position), library_paths), exception)
    is_in_message = exception is not None or (bool(frames) and b"Error" in transcript.squeezed[start : position + 20])
    return Traceback(next(filter(None, user_lines), None) if is_in_message else None, exception)
