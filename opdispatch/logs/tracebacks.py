"""The user's line, and the exception's words, in the Python traceback before an error."""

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


class UserLine(NamedTuple):
    file: str
    line: int
    source: str | None


class Traceback(NamedTuple):
    user_line: UserLine | None = None
    exception: str | None = None


def _user_line(transcript: Transcript, frame: re.Match[bytes], library_paths: Sequence[str]) -> UserLine | None:
    file = transcript.between(*frame.span("file")).replace("\n", "").strip('" ')
    if any(part in file.replace("\\", "/") for part in library_paths):
        return None
    following = transcript.after(frame.end(), LONGEST_LINE).split("\n")[1:2]
    sources = [line.strip() for line in following if line.startswith("  ") and 'File "' not in line]
    return UserLine(file, int(frame["line"]), sources[0] if sources else None)


def traceback_before(transcript: Transcript, start: int, position: int, library_paths: Sequence[str]) -> Traceback:
    """That of the exception whose message holds this position. It lies after `start`."""
    start = max(start, position - LONGEST_TRACEBACK)
    start = max(start, transcript.squeezed.rfind(HEADER, start, position))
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
    is_in_message = exception is not None or (bool(frames) and b"Error" in transcript.squeezed[start : position + 20])
    return Traceback(next(filter(None, user_lines), None) if is_in_message else None, exception)
