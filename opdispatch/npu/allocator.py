"""torch_npu's caching allocator, as bookkeeping alone: the values lie in host memory that it knows nothing of."""

import bisect
import itertools
import os
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from opdispatch.registry.aten.facts import Behaviour

LONGEST_JOURNAL = 128


class Gauge:
    """An amount that rises and falls."""

    __slots__ = ("added", "current", "current_at_reset", "peak")

    def __init__(self) -> None:
        self.current = self.peak = self.added = 0
        self.current_at_reset = 0

    def add(self, amount: int) -> None:
        self.added += amount
        self.current += amount
        if self.current > self.peak:
            self.peak = self.current

    def reset_totals(self) -> None:
        self.added, self.current_at_reset = 0, self.current

    def figures(self) -> dict[str, int]:
        freed = self.current_at_reset + self.added - self.current
        return {"current": self.current, "peak": self.peak, "allocated": self.added, "freed": freed}


class Usage:
    """The gauges of one pool, or of both. They have the names that `memory_stats` gives them."""

    def __init__(self) -> None:
        self.allocation = Gauge()
        self.allocated_bytes = Gauge()
        self.requested_bytes = Gauge()
        self.segment = Gauge()
        self.reserved_bytes = Gauge()


class Span(NamedTuple):
    """The shortest sorts first."""

    size: int
    address: int


class Pool:
    """Segments, and the gaps in them. A request takes the smallest gap that holds it."""

    def __init__(self, keeps_spares: bool) -> None:
        self._keeps_spares = keeps_spares
        # By size, the addresses of freed blocks that are not gaps yet. Small calls would feel the cost of joining them.
        self._spares: defaultdict[int, list[int]] = defaultdict(list)
        self.usage = Usage()
        self.segments: set[Span] = set()
        self.gaps: list[tuple[int, int]] = []  # sorted spans, as plain tuples for speed
        self._size_by_start: dict[int, int] = {}
        self._size_by_end: dict[int, int] = {}

    def add_gap(self, size: int, address: int) -> None:
        bisect.insort(self.gaps, (size, address))
        self._size_by_start[address] = self._size_by_end[address + size] = size

    def remove_gap(self, size: int, address: int) -> None:
        self._forget_ends(size, address)
        del self.gaps[bisect.bisect_left(self.gaps, (size, address))]

    def _forget_ends(self, size: int, address: int) -> None:
        """A Ctrl-C may have left a gap without them."""
        self._size_by_start.pop(address, None)
        self._size_by_end.pop(address + size, None)

    def is_unused(self, segment: Span) -> bool:
        return self._size_by_start.get(segment.address) == segment.size

    def take(self, size: int) -> int | None:
        """The address of so many bytes, if a gap holds them."""
        if spares := self._spares.get(size):
            return spares.pop()
        if self._spares and (not self.gaps or self.gaps[-1][0] < size):
            self.join_spares()
        position = bisect.bisect_left(self.gaps, (size, 0))
        if position == len(self.gaps):
            return None
        gap_size, address = self.gaps[position]
        self._forget_ends(gap_size, address)
        del self.gaps[position]
        if gap_size > size:
            self.add_gap(gap_size - size, address + size)
        return address

    def give_back(self, size: int, address: int) -> None:
        if self._keeps_spares:
            self._spares[size].append(address)
        else:
            self._join(size, address)

    def join_spares(self) -> None:
        while self._spares:
            size, addresses = self._spares.popitem()
            for address in addresses:
                self._join(size, address)

    def _join(self, size: int, address: int) -> None:
        if after := self._size_by_start.get(address + size):
            self.remove_gap(after, address + size)
            size += after
        if before := self._size_by_end.get(address):
            address -= before
            self.remove_gap(before, address)
            size += before
        self.add_gap(size, address)


class Block(weakref.ref[Any]):
    """One allocation. It outlives its owner, to say what was given back."""

    __slots__ = ("address", "number", "part", "pool", "requested", "size")
    address: int
    number: int  # blocks are numbered in the order of their making
    part: str | None  # a field of PeakParts, once that is known
    pool: Pool
    requested: int
    size: int


class _Workspace:
    """The owner of a block that lasts for one call."""


class Allocator:
    """Requests and releases wait in a journal, which costs far less to work through in one go than one by one.

    So call `settle` before reading the books or a block, and before changing the rules or the capacity.
    """

    def __init__(self) -> None:
        self.rules = Behaviour()
        self.capacity: int | None = None
        self.small, self.large = Pool(keeps_spares=True), Pool(keeps_spares=False)
        self.usage = Usage()
        self.retries = 0  # how often the cache was emptied to make room
        self.last_number = 0
        self.bytes_by_part = dict.fromkeys(("parameters", "gradients", "optimiser"), 0)
        self.blocks: dict[int, Block] = {}  # by address
        self._journal: deque[tuple[Block, int] | Block] = deque()  # a block with its request, or alone if released
        self._dropped: list[Block] = []  # their owners are gone
        self._in_use = 0  # with the journal
        # Far apart, so that the gaps of two segments never join.
        self._segment_addresses = itertools.count(start=1 << 44, step=1 << 44)
        self.renew_lock()

    def renew_lock(self) -> None:
        self.lock = threading.RLock()

    def allocate(self, owner: object, nbytes: int) -> Block | None:
        """A block that is held for as long as its owner lives. No bytes need none."""
        if not nbytes:
            return None
        rules = self.rules
        size = _rounded_up(nbytes + rules.request_padding, rules.request_multiple)
        if self._dropped:
            self._note_dropped()
        # The callback is a builtin. Python would discard a Ctrl-C that arrived in a finaliser written in Python.
        block = Block(owner, self._dropped.append)
        block.size, block.address, block.part = size, 0, None
        self._in_use += size
        self._journal.append((block, nbytes))
        if len(self._journal) > LONGEST_JOURNAL:
            self.settle()
        return block

    def _note_dropped(self) -> None:
        while self._dropped:
            try:
                block = self._dropped.pop()
            except IndexError:  # another thread was quicker
                return
            self._in_use -= block.size
            self._journal.append(block)

    def settle(self) -> None:
        """Enter the journal in the books."""
        with self.lock:
            while self._journal:
                entry = self._journal.popleft()
                if isinstance(entry, tuple):
                    self._place(*entry)
                else:
                    self._take_back(entry)

    def _place(self, block: Block, requested: int) -> None:
        size = block.size
        pool = self.small if size <= self.rules.small_request else self.large
        while (address := pool.take(size)) is None:
            self._reserve(pool, self._segment_size(size))
        self.last_number += 1
        block.requested, block.pool, block.number, block.address = requested, pool, self.last_number, address
        self.blocks[address] = block
        for usage in (self.usage, pool.usage):
            usage.allocation.add(1)
            usage.allocated_bytes.add(size)
            usage.requested_bytes.add(requested)

    def _take_back(self, block: Block) -> None:
        if self.blocks.pop(block.address, None) is None:  # a Ctrl-C cut its making short
            return
        size, pool = block.size, block.pool
        pool.give_back(size, block.address)
        for usage in (self.usage, pool.usage):
            usage.allocation.current -= 1
            usage.allocated_bytes.current -= size
            usage.requested_bytes.current -= block.requested
        if block.part:
            self.bytes_by_part[block.part] -= size

    def collect(self) -> None:
        """Settle, and make a gap of every block whose owner is gone."""
        with self.lock:
            self._note_dropped()
            self.settle()
            self.small.join_spares()

    def in_use(self, workspace: int = 0) -> int:
        """The bytes that are allocated, during a call with this workspace."""
        if workspace:
            owner = _Workspace()
            self.allocate(owner, workspace)
        elif self._dropped:
            self._note_dropped()
        return self._in_use

    def empty_cache(self) -> None:
        with self.lock:
            self.collect()
            self._release_unused_segments()

    def _release_unused_segments(self) -> None:
        self.small.join_spares()
        for pool in (self.small, self.large):
            for segment in list(filter(pool.is_unused, pool.segments)):
                pool.segments.remove(segment)
                pool.remove_gap(*segment)
                for usage in (self.usage, pool.usage):
                    usage.segment.current -= 1
                    usage.reserved_bytes.current -= segment.size

    def gauges(self) -> Iterator[Gauge]:
        for usage in (self.usage, self.small.usage, self.large.usage):
            yield from vars(usage).values()

    def _segment_size(self, size: int) -> int:
        rules = self.rules
        if size <= rules.small_request:
            return max(size, rules.small_segment)
        if size < rules.large_request:
            return max(size, rules.medium_segment)
        return _rounded_up(size, rules.segment_multiple)

    def _reserve(self, pool: Pool, size: int) -> None:
        """It never fails, so that the run goes on."""
        if self.capacity is not None and self.usage.reserved_bytes.current + size > self.capacity:
            self.retries += 1
            self._release_unused_segments()
        segment = Span(size, next(self._segment_addresses))
        pool.segments.add(segment)
        pool.add_gap(*segment)
        for usage in (self.usage, pool.usage):
            usage.segment.add(1)
            usage.reserved_bytes.add(size)


def _rounded_up(size: int, multiple: int) -> int:
    return (size + multiple - 1) // multiple * multiple


allocator = Allocator()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=allocator.renew_lock)  # another thread may have held it
