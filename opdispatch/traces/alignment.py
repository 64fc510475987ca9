"""What two lists of numbers have in common, in order, in a time that grows only with their length."""

from collections.abc import Iterator

from rapidfuzz.distance import Editops, Indel, Levenshtein, Postfix, Prefix

MOST_EXACT_CELLS = 1 << 30  # the exact alignment takes a bit for each pair of positions
MOST_EDITS = 1 << 14  # the time of Levenshtein's is their number times the length
WINDOW = 1 << 13

Pair = tuple[int, int]


def _run(left: int, right: int, length: int) -> Iterator[Pair]:
    return zip(range(left, left + length), range(right, right + length), strict=True)


def _matches(edits: Editops) -> Iterator[Pair]:
    for block in edits.as_matching_blocks():
        yield from _run(block.a, block.b, block.size)


def _by_windows(first: list[int], second: list[int]) -> Iterator[Pair]:
    """Align a window of each list, and keep the first half, as the rest may pair better with what follows."""
    half = WINDOW // 2
    left = right = 0
    while left < len(first) and right < len(second):
        left_step = right_step = 0
        for at_left, at_right in _matches(Indel.editops(first[left : left + WINDOW], second[right : right + WINDOW])):
            if max(at_left, at_right) >= half:
                left_step, right_step = at_left, at_right
                break
            yield left + at_left, right + at_right
            left_step, right_step = at_left + 1, at_right + 1
        else:  # nothing more matches here, so the list with more to go moves on
            if len(first) - left > len(second) - right:
                left_step = half
            else:
                right_step = half
        left += left_step
        right += right_step


def _of_long_lists(first: list[int], second: list[int]) -> Iterator[Pair]:
    """Either way may pass over some matches."""
    if Levenshtein.distance(first, second, score_cutoff=MOST_EDITS, score_hint=64) <= MOST_EDITS:
        return _matches(Levenshtein.editops(first, second, score_hint=64))
    return _by_windows(first, second)


def common(first: list[int], second: list[int]) -> Iterator[Pair]:
    """The positions of equal numbers, rising in both lists."""
    if len(first) * len(second) <= MOST_EXACT_CELLS:
        yield from _matches(Indel.editops(first, second))
        return
    head = Prefix.similarity(first, second)
    tail = Postfix.similarity(first[head:], second[head:])
    left_end, right_end = len(first) - tail, len(second) - tail
    yield from _run(0, 0, head)
    for left, right in _of_long_lists(first[head:left_end], second[head:right_end]):
        yield head + left, head + right
    yield from _run(left_end, right_end, tail)
