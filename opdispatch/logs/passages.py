"""Skims a log of any size for the passages that deserve a close reading."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO

from opdispatch.logs.sieve import Sieve
from opdispatch.registry.log_forms import LogForms

BLOCK_BYTES = 64 << 10
OVERLAP_BYTES = 2048  # a form may lie across two blocks
MARGIN_BYTES = 500  # squeezed; a form that starts so near the end of a block is left for the next
FIRST_BLOCKS = 2  # always read, since a prefix in mid-word may hide the only form of an excerpt
LONGEST_PASSAGE = 64  # blocks
BLOCKS_READ_REGARDLESS = 48  # after so many with a form, a block is read only if it holds something new
MOST_NEW_BLOCKS = 40  # for each form

# White space, control characters and all that is not ASCII. No form holds any, so none can break one.
IGNORED_BYTES = bytes([*range(33), *range(127, 256)])
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_FIGURES = b"0123456789abcdef"  # which vary between repeats, in times, sizes and addresses
_QUOTED_BYTES = 80


def squeezed(text: bytes) -> bytes:
    return text.translate(None, IGNORED_BYTES)


def without_colours(text: bytes) -> bytes:
    return _COLOUR.sub(b"", text) if b"\x1b" in text else text


def _trimmed(text: bytes) -> bytes:
    """Without a last line, or else a last word, that may be cut short."""
    separator = b"\n" if b"\n" in text[-OVERLAP_BYTES:] else b" "
    return text.rpartition(separator)[0]


class Skimmer:
    """Looks at each block with a few searches that run in C, and keeps a bounded state."""

    def __init__(self, facts: LogForms) -> None:
        self.repeats = 0  # the messages that were passed over, as they held nothing new
        self.is_overwhelmed = False  # some were passed over although they did
        self._patterns: dict[bytes, list[re.Pattern[bytes]]] = defaultdict(list)  # by the words that gate them
        for form in facts.forms:
            pattern = facts.pattern(form).pattern
            if form.quotes:
                pattern += rb"(?=[^A-Za-z]*(?:PID[^A-Za-z]*)?(?P<quote>[^.\[]{0,%d}))" % _QUOTED_BYTES
            # With no group findall would give the whole match, in which each rank differs.
            pattern += b"()"
            self._patterns[form.sought].append(re.compile(pattern))
        self._sieve = Sieve(self._patterns)
        self._seen: dict[re.Pattern[bytes], set[object]] = defaultdict(set)
        self._new_blocks: Counter[re.Pattern[bytes]] = Counter()
        self._blocks_by_match: Counter[bool] = Counter()  # a gate with no match may be a form that a prefix broke

    def passages(self, log: IO[bytes]) -> Iterator[bytes]:
        """Runs of blocks that deserve reading, with a block on either side for tracebacks and causes."""
        passage: list[bytes] = []
        previous = b""
        blocks = iter(functools.partial(log.read, BLOCK_BYTES), b"")
        for number, block in enumerate(itertools.chain(blocks, [b""])):
            has_news = self._deserves_reading(previous[-OVERLAP_BYTES:] + block, MARGIN_BYTES if block else 0)
            if has_news or number < FIRST_BLOCKS:
                if len(passage) >= LONGEST_PASSAGE:
                    yield _trimmed(b"".join(passage))
                    passage = []
                passage = passage or [previous]
                passage.append(block)
            elif passage:
                yield b"".join(passage) + _trimmed(block)
                passage = []
            previous = block
        if passage:
            yield b"".join(passage)

    def _deserves_reading(self, block: bytes, margin: int) -> bool:
        text = squeezed(without_colours(block))
        gates = self._sieve.words_in(text)
        if not gates:
            return False
        found = {}
        for gate in gates:
            last = text.find(gate, max(0, len(text) - margin))
            for pattern in self._patterns[gate]:
                if matches := pattern.findall(text, 0, len(text) if last < 0 else last):
                    found[pattern] = matches
        self._blocks_by_match[bool(found)] += 1
        news = [pattern for pattern, matches in found.items() if self._note_news(pattern, matches)]
        if news or self._blocks_by_match[bool(found)] <= BLOCKS_READ_REGARDLESS:
            return True
        self.repeats += sum(map(len, found.values()))
        return False

    def _note_news(self, pattern: re.Pattern[bytes], matches: list[bytes] | list[tuple[bytes, ...]]) -> bool:
        """Whether these matches hold fields not seen before, which are then remembered."""
        distinct: set[object] = set(matches)
        if "quote" in pattern.groupindex:
            distinct = {repr(match).encode().translate(None, _FIGURES) for match in distinct}
        if distinct <= self._seen[pattern]:
            return False
        if self._new_blocks[pattern] >= MOST_NEW_BLOCKS:
            self.is_overwhelmed = True
            return False
        self._new_blocks[pattern] += 1
        self._seen[pattern] |= distinct
        return True
