"""Tells whether a block of a long log says anything that the earlier ones did not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from opdispatch.logs.sieve import Sieve
from opdispatch.registry.log_forms import Form, LogForms

MOST_NEW_BLOCKS = 40  # for each form
MOST_NEW_PIECES = 16  # of a block, that are matched one by one
CROWD = 32  # with more new pieces in a block, outlines cost more than they save
PAUSE_BLOCKS = 15  # and so many blocks then go without
MOST_OUTLINES = 200_000
CODE_DIGITS = 6
NEARBY_BYTES = 60

_FIGURES = b"0123456789abcdef"  # which vary between repeats, in times, sizes and addresses
_QUOTE = rb"(?=[^A-Za-z]*(?:PID[^A-Za-z]*)?(?P<quote>[^.\[]{0,80}(?:\.[a-z][^.\[]{0,80}){0,3}))"

Pattern = re.Pattern[bytes]
Fields = tuple[bytes, ...]
Said = dict[object, set[object]]  # fields by their form, and pairs of them


class Skimmed(NamedTuple):
    has_gate: bool
    messages: int
    has_news: bool


def outline(text: bytes) -> bytes:
    """Without times, pids and sizes. What may be a code stays, as do two digits after a letter (INT16, Conv2D)."""
    codes = np.frombuffer(text + b" " * CODE_DIGITS, np.uint8)
    is_digit = (codes >= ord("0")) & (codes <= ord("9"))
    stays = ~is_digit
    is_letter = codes >= ord("A")
    stays[1:] |= is_letter[:-1]
    stays[2:] |= is_letter[:-2] & is_digit[1:-1]
    size = len(text)
    precedes_code = codes[:size] >= ord(":")  # a letter, a colon or an equals sign
    for offset in range(1, CODE_DIGITS + 1):
        precedes_code &= is_digit[offset : size + offset]
    for offset in range(1, CODE_DIGITS + 1):
        stays[offset : size + offset] |= precedes_code
    return (codes * stays.view(np.uint8))[:size].tobytes().translate(None, b"\0")


def _leading_words(forms: Iterable[Form]) -> bytes:
    """Words with which the errors of a block begin."""
    starts = (form.start for form in forms if form.role in ("opens", "introduces"))
    return next(starts, "Traceback (").replace(" ", "").encode()


def _fields(form: Form, match: re.Match[bytes]) -> Fields:
    """All that tells one message of this form from another."""
    text, start = match.string, match.start()
    fields = match.groupdict(b"")
    wording = fields.pop("quote", b"")
    if form.follows == "kernel":
        wording = text[max(0, start - NEARBY_BYTES) : start].rpartition(b"Op")[2]
    elif form.role == "trails" and (exception := text.rfind(b"Error:", 0, start)) >= 0:
        wording = text[exception:start].partition(b"[")[0][:NEARBY_BYTES]
    return (*fields.values(), wording.translate(None, _FIGURES))


class Memory:
    """What the blocks so far have said, in a bounded state. All text is squeezed."""

    def __init__(self, facts: LogForms) -> None:
        self.is_overwhelmed = False  # some blocks with news were passed over
        self._forms = [
            (form.sought, form, re.compile(facts.pattern(form).pattern + (_QUOTE if form.quotes else b"")))
            for form in facts.forms
        ]
        self._sieve = Sieve(dict.fromkeys(form.sought for form in facts.forms))
        self._messages_by_outline: dict[int, int] = {}  # by its hash
        self._blocks_to_pause = 0
        self._repeated_words: bytes | None = None
        self._seen: Said = defaultdict(set)
        self._new_blocks: Counter[object] = Counter()

    def skim(self, text: bytes, margin: int) -> Skimmed:
        """The text is cut where each error begins, and a piece is matched only if its outline is new.

        Forms that start within `margin` of the end may be cut short, and are left for the next block.
        """
        if self._repeated_words:  # the last block was mostly repeats, so this one is sieved without them
            words, forms = self._repeated_words, None
        elif forms := self._forms_in(text):
            words = _leading_words(form for form, _ in forms)
        else:
            return Skimmed(has_gate=False, messages=0, has_news=False)
        lines, _, last = text.replace(words, b"\n" + words).rpartition(b"\n")
        first, _, lines = lines.partition(b"\n")  # the ends of the block cut these two anywhere
        messages, new_pieces, unsorted = self._sorted_out(lines)
        unread = b"".join([first, *new_pieces.values(), unsorted, last])
        self._repeated_words = words if len(unread) < len(text) / 2 else None
        forms = forms or self._forms_in(unread)

        said: Said = defaultdict(set)
        for key, piece in new_pieces.items():
            self._messages_by_outline[key] = _note(said, forms, piece, len(piece))
            messages += self._messages_by_outline[key]
        messages += _note_in_bulk(said, forms, unsorted)
        messages += _note(said, forms, first, len(first)) + _note(said, forms, last, len(last) - margin)
        news = [sort for sort, items in said.items() if self._remember(sort, items)]
        return Skimmed(has_gate=bool(forms), messages=messages, has_news=bool(news))

    def _forms_in(self, text: bytes) -> list[tuple[Form, Pattern]]:
        gates = self._sieve.words_in(text)
        return [(form, pattern) for gate, form, pattern in self._forms if gate in gates]

    def _sorted_out(self, lines: bytes) -> tuple[int, dict[int, bytes], bytes]:
        """The count of messages in known pieces, a few new pieces by their outlines, and the other new ones."""
        if self._blocks_to_pause:
            self._blocks_to_pause -= 1
            return 0, {}, lines
        known = self._messages_by_outline
        if len(known) > MOST_OUTLINES:
            known.clear()
        outlines = list(map(hash, outline(lines).split(b"\n")))
        messages = sum(filter(None, map(known.get, outlines)))
        if not set(outlines).difference(known):
            return messages, {}, b""
        pieces = dict(zip(outlines, lines.split(b"\n"), strict=True))
        new = [(key, piece) for key, piece in pieces.items() if key not in known]
        if len(new) > CROWD:
            self._blocks_to_pause = PAUSE_BLOCKS
        return messages, dict(new[:MOST_NEW_PIECES]), b"".join(piece for _, piece in new[MOST_NEW_PIECES:])

    def _remember(self, sort: object, items: set[object]) -> bool:
        """Whether any is new, and there was room for it."""
        if items <= self._seen[sort]:
            return False
        if self._new_blocks[sort] >= MOST_NEW_BLOCKS:
            self.is_overwhelmed = True
            return False
        self._new_blocks[sort] += 1
        self._seen[sort] |= items
        return True


def _note(said: Said, forms: list[tuple[Form, Pattern]], piece: bytes, end: int) -> int:
    """Adds the messages that start before `end`, and counts them.

    Each is also paired with the first, since a known op may fail for a reason so far known only of another.
    """
    messages = [
        (pattern, _fields(form, match))
        for form, pattern in forms
        for match in pattern.finditer(piece)
        if match.start() < end
    ]
    for pattern, fields in messages:
        said[pattern].add(fields)
        said[pattern, "paired"].add((messages[0][1], fields))
    return len(messages)


def _note_in_bulk(said: Said, forms: list[tuple[Form, Pattern]], text: bytes) -> int:
    """Several times as fast, for a log in which no two repeats are alike. It sees no pairs, and no words before."""
    count = 0
    for form, pattern in forms:
        matches = pattern.findall(text)
        count += len(matches)
        if form.quotes:
            said[pattern, "bulk"] |= {repr(match).encode().translate(None, _FIGURES) for match in set(matches)}
        elif pattern.groups:
            said[pattern, "bulk"].update(matches)
        elif matches:
            said[pattern, "bulk"].add(form.start)
    return count
