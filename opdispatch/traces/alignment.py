"""What two lists of numbers have in common, in order, in a time that grows only with their length."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Editops, Indel, Levenshtein, Postfix, Prefix

MOST_EXACT_CELLS = 1 << 30  # the exact alignment takes a bit for each pair of positions
MOST_EDITS = 1 << 14  # the time of Levenshtein's is their number times the length
WINDOW = 1 << 13

Run = tuple[int, int, int]  # a position in each list, and how many numbers are equal from there on


def _matches(edits: Editops) -> list[Run]:
    return [(block.a, block.b, block.size) for block in edits.as_matching_blocks() if block.size]


def _by_windows(first: Sequence[int], second: Sequence[int]) -> Iterator[Run]:
    """Align a window of each list, and keep the first half, as the rest may pair better with what follows."""
    half = WINDOW // 2
    left = right = 0
    while left < len(first) and right < len(second):
        left_step = right_step = 0
        edits = Indel.editops(first[left : left + WINDOW], second[right : right + WINDOW])
        for at_left, at_right, size in _matches(edits):
            kept = max(0, min(size, half - max(at_left, at_right)))
            if kept:
                yield left + at_left, right + at_right, kept
            left_step, right_step = at_left + kept, at_right + kept
            if kept < size:
                break
        else:  # nothing more matches here, so the list with more to go moves on
            if len(first) - left > len(second) - right:
                left_step = half
            else:
                right_step = half
        left += left_step
        right += right_step


def _are_close(first: Sequence[int], second: Sequence[int]) -> bool:
    most_matches = (Counter(first) & Counter(second)).total()
    if max(len(first), len(second)) - most_matches > MOST_EDITS:  # far quicker to find than the distance
        return False
    return Levenshtein.distance(first, second, score_cutoff=MOST_EDITS, score_hint=64) <= MOST_EDITS


def _of_long_lists(first: Sequence[int], second: Sequence[int]) -> Iterable[Run]:
    """Either way may pass over some matches."""
    if _are_close(first, second):
        return _matches(Levenshtein.editops(first, second, score_hint=64))
    return _by_windows(first, second)


def common(first: Sequence[int], second: Sequence[int]) -> list[Run]:
    """The runs of equal numbers, rising in both lists."""
    if len(first) * len(second) <= MOST_EXACT_CELLS:
        return _matches(Indel.editops(first, second))
    head = Prefix.similarity(first, second)
    tail = Postfix.similarity(first[head:], second[head:])
    left_end, right_end = len(first) - tail, len(second) - tail
    middle = _of_long_lists(first[head:left_end], second[head:right_end])
    return [
        (0, 0, head),
        *((head + left, head + right, size) for left, right, size in middle),
        (left_end, right_end, tail),
    ]
