"""Takes a passage apart into what each rank or worker wrote, without prefixes."""

import bisect
import functools
import itertools
import re
from array import array
from collections.abc import Iterable

from opdispatch.logs.passages import IGNORED_BYTES, squeezed, without_colours
from opdispatch.registry.log_forms import LogForms

WRAP_WIDTHS = range(40, 401)
COMMON_SHARE = 0.25  # of the lines, with which a doubtful prefix counts
_BOX_EDGES = tuple(edge.encode() for edge in "╮│╯")  # Rich's rows fill the width, and are whole
_IS_KEPT = bytes(byte not in IGNORED_BYTES for byte in range(256))

# What a repr, JSON or syslog made of the text, and what log collectors add after it.
_REPLACEMENTS = (
    (re.compile(rb"(?:\\{1,4}(?:u001[bB]|x1[bB]|033)|#033)\[[0-9;]{0,40}[A-Za-z]"), b""),
    (re.compile(rb'\\n", ?"stream": ?"std[^\n]{0,100}'), b""),
    (re.compile(rb"(?:\\{1,4}r)?\\{1,4}n|#012"), b"\n"),
    (re.compile(rb"\\{1,4}(?=[\"'])"), b""),
    (re.compile(rb" ?\[repeated \d+x across cluster\]"), b""),
    (re.compile(rb"\r+\n"), b"\n"),
)


class Transcript:
    """The lines of one writer. Forms are matched in `squeezed`, and all positions are those in it."""

    def __init__(self, writer: bytes) -> None:
        self.writer = writer
        self.text = bytearray()
        self._line_starts = array("i")
        self._line_numbers = array("i")  # in the passage

    def add(self, line: bytes, number: int, continues: bool) -> None:
        if not continues:
            self.text += b"\n"
        self._line_starts.append(len(self.text))
        self._line_numbers.append(number)
        self.text += line

    @functools.cached_property
    def squeezed(self) -> bytes:
        return squeezed(bytes(self.text))

    @functools.cached_property
    def _offsets(self) -> "array[int]":
        offsets = array("i", itertools.compress(itertools.count(), self.text.translate(_IS_KEPT)))
        offsets.append(len(self.text))
        return offsets

    def line_number(self, position: int) -> int:
        return self._line_numbers[bisect.bisect(self._line_starts, self._offsets[position]) - 1]

    def between(self, start: int, end: int) -> str:
        """The text as it was written, from one position up to another."""
        return self._decoded(self._offsets[start], self._offsets[end])

    def after(self, position: int, size: int) -> str:
        start = self._offsets[position - 1] + 1 if position else 0
        return self._decoded(start, start + size)

    def before(self, position: int, size: int) -> str:
        end = self._offsets[position]
        return self._decoded(max(0, end - size), end)

    def _decoded(self, start: int, end: int) -> str:
        return self.text[start:end].decode(errors="ignore")


def _any_of(patterns: Iterable[re.Pattern[str]]) -> bytes:
    return "|".join(pattern.pattern for pattern in patterns).encode()


def _prefix_pattern(lines: list[bytes], facts: LogForms) -> re.Pattern[bytes]:
    writers, others = _any_of(facts.writer_prefixes), _any_of(facts.other_prefixes)
    doubtful = _any_of(facts.doubtful_writer_prefixes)
    starts_doubtfully = re.compile(rb"(?:(?:%b) )? {0,4}(?:%b)" % (others, doubtful))
    if len(list(filter(starts_doubtfully.match, lines))) >= COMMON_SHARE * len(lines):
        writers = doubtful + b"|" + writers
    return re.compile(rb" {0,4}(?:(?:%b)|(?P<writer>%b))" % (others, writers))


def _split_prefix(line: bytes, prefix: re.Pattern[bytes]) -> tuple[bytes, bytes]:
    """Who wrote the line, if it says so, and its text."""
    writer, position = b"", 0
    while match := prefix.match(line, position):
        if match["writer"]:
            # What precedes the bracket of a rank or a pid may be a time or a progress bar.
            opening = max(0, match["writer"].rfind(b"["), match["writer"].rfind(b"("))
            writer += match["writer"][opening:]
        position = match.end()
    return writer, line[position:].removeprefix(b" ") if position else line


def _width(line: bytes) -> int:
    return len(line.decode(errors="replace"))


def _wrap_width(lines: list[bytes]) -> int | None:
    """The width at which a terminal broke the lines: no line is longer, and several different ones fill it."""
    widest = max(map(_width, lines))
    full = {line.translate(None, b"0123456789") for line in lines if len(line) >= widest and _width(line) == widest}
    return widest if widest in WRAP_WIDTHS and len(full) > 1 else None


def transcripts(passage: bytes, facts: LogForms) -> list[Transcript]:
    """A line that names no writer is taken for the last one's, as the rest of a message or of a wrapped line is."""
    text = without_colours(passage.replace(b"\0", b""))  # which also makes ASCII of UTF-16
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    lines = list(filter(None, text.splitlines()))
    if not lines:
        return []
    prefix, wrap_width = _prefix_pattern(lines, facts), _wrap_width(lines)
    current = Transcript(b"")
    by_writer = {current.writer: current}
    is_wrapped = False
    for number, line in enumerate(lines):
        writer, content = _split_prefix(line, prefix)
        if writer:
            current = by_writer[writer] = by_writer.get(writer) or Transcript(writer)
        current.add(content, number, continues=is_wrapped and content == line)
        is_wrapped = wrap_width is not None and _width(line) == wrap_width and not line.endswith(_BOX_EDGES)
    return list(by_writer.values())
