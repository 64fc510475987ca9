"""Skims a log of any size for the passages that deserve a close reading."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

from opdispatch.logs.news import Memory
from opdispatch.registry.log_forms import LogForms

BLOCK_BYTES = 64 << 10
OVERLAP_BYTES = 2048  # a form may lie across two blocks
MARGIN_BYTES = 500  # squeezed; a form that starts so near the end of a block is left for the next
FIRST_BLOCKS = 2  # always read, since a prefix in mid-word may hide the only form of an excerpt
LONGEST_PASSAGE = 64  # blocks
BLOCKS_READ_REGARDLESS = 16  # after so many with a form, a block is read only if it holds something new

# White space, control characters and all that is not ASCII. No form holds any, so none can break one.
IGNORED_BYTES = bytes([*range(33), *range(127, 256)])
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")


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
        self.memory = Memory(facts)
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
        skimmed = self.memory.skim(squeezed(without_colours(block)), margin)
        if not skimmed.has_gate:
            return False
        has_match = skimmed.messages > 0
        self._blocks_by_match[has_match] += 1
        if skimmed.has_news or self._blocks_by_match[has_match] <= BLOCKS_READ_REGARDLESS:
            return True
        self.repeats += skimmed.messages
        return False
