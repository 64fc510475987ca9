"""Tells which of many words a text holds, in about the time of searching for three."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

PIECE_BYTES = 4
HASH_BITS = 18
_MULTIPLIER = np.uint32(2654435761)  # Knuth's, which spreads similar pieces over the table


def _hashes(text: bytes) -> NDArray[np.intp]:
    """Of the pieces that start at each even position."""
    count = max(0, (len(text) - PIECE_BYTES) // 2 + 1)
    pieces: NDArray[np.uint32] = np.ndarray(count, np.uint32, text, strides=(2,))
    return ((pieces * _MULTIPLIER) >> np.uint32(32 - HASH_BITS)).astype(np.intp)


class Sieve:
    """A word is searched for only if the text has all the pieces that it would leave, at an even place or an odd."""

    def __init__(self, words: Iterable[bytes]) -> None:
        self._words = list(words)
        pieces = [_hashes(word[skipped:]) for word in self._words for skipped in (0, 1)]
        longest = max(map(len, pieces))
        self._pieces = np.array([np.resize(each, longest) for each in pieces]).reshape(len(self._words), 2, longest)

    def words_in(self, text: bytes) -> list[bytes]:
        is_present = np.zeros(1 << HASH_BITS, bool)
        is_present[_hashes(text)] = True
        candidates = np.flatnonzero(is_present[self._pieces].all(axis=2).any(axis=1))
        return [self._words[index] for index in candidates if self._words[index] in text]
