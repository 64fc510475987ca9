"""Columns of whole numbers, with one number for each launch."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opdispatch.output import progress

Column = NDArray[Any]  # of int64, or of Python's own numbers where those would not fit
LARGEST = (1 << 63) - 1
NONE = -LARGEST - 1  # stands for None
BLOCK = 1 << 12  # so many rows at a time become Python objects


def column_of(values: Iterable[int | None]) -> Column:
    numbers = [NONE if value is None else value for value in values]
    if not numbers:
        return np.empty(0, np.int64)
    column = np.array(numbers)
    return column if column.dtype == np.int64 else np.array(numbers, object)


def values_of(column: Column) -> list[Any]:
    """As Python's numbers, and None."""
    is_none = column == NONE
    return (np.where(is_none, np.array(None), column) if is_none.any() else column).tolist()


def or_zero(column: Column) -> Column:
    return np.where(column == NONE, 0, column)


def summable(column: Column, beyond: int = 0) -> Column:
    """In a type that holds the sum of all its numbers and `beyond`."""
    fits = int(column.max(initial=0)) * len(column) + beyond <= LARGEST
    return column if fits else column.astype(object)


def sums_by(labels: Column, column: Column, label_count: int) -> list[int]:
    """For each label from 0, the sum of the numbers that have it."""
    column = summable(or_zero(column))
    sums = np.zeros(label_count, column.dtype)
    np.add.at(sums, labels, column)
    return sums.tolist()


def numbering() -> defaultdict[Any, int]:
    """Gives each new key the next number, from 0."""
    return defaultdict(itertools.count().__next__)


def numbered(keys: Iterable[Hashable]) -> Column:
    """Equal keys get equal numbers, which rise from 0 as new keys come."""
    return np.fromiter(map(numbering().__getitem__, keys), np.int64)


class Distinct(NamedTuple):
    """The distinct numbers of a column, labelled from 0 in the order in which they first come."""

    labels: Column  # by row
    firsts: Column  # by label, its first row


def distinct(column: Column) -> Distinct:
    _, firsts, ranks = np.unique(column, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    label_of_rank = np.empty_like(order)
    label_of_rank[order] = np.arange(len(order))
    return Distinct(label_of_rank[ranks], firsts[order])


class Gathered(NamedTuple):
    """The rows in an order that brings each set together, where its first row was."""

    order: Column
    starts: Column  # where each set starts in `order`
    sizes: Column


def gathered(column: Column, within: Column | None = None) -> Gathered:
    """Rows are of one set if they are equal in both columns. A row with NONE in the first is alone."""
    order = np.lexsort([column] if within is None else [column, within])
    ordered = column[order]
    is_start = ordered == NONE
    is_start[:1] = True
    is_start[1:] |= ordered[1:] != ordered[:-1]
    if within is not None:
        is_start[1:] |= np.diff(within[order]) != 0
    starts = np.flatnonzero(is_start)
    sizes = np.diff(starts, append=len(order))
    by_first_row = np.argsort(order[starts], kind="stable")
    starts, sizes = starts[by_first_row], sizes[by_first_row]
    return Gathered(order[ranges(starts, sizes)], np.cumsum(sizes) - sizes, sizes)


def ranges(starts: Column, sizes: Column) -> Column:
    """The numbers of all these ranges, one range after another."""
    result = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    result += np.arange(len(result))
    return result


def picked(items: Sequence[Any], positions: Column) -> list[Any]:
    return [items[position] for position in positions.tolist()]


def blocks(length: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK) for start in range(0, length, BLOCK))


def tracked_blocks(length: int, description: str) -> Iterator[slice]:
    with progress.bar(description, length) as report:
        for block in blocks(length):
            report(block.start)
            yield block


def rows(*columns: Column) -> Iterator[tuple[Any, ...]]:
    """As Python's numbers and None, without holding them all."""
    return itertools.chain.from_iterable(
        zip(*(values_of(column[block]) for column in columns), strict=True) for block in blocks(len(columns[0]))
    )
