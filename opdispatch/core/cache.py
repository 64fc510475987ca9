"""The one kind of cache that hot paths use."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(dict[K, V]):
    """A dict that empties itself when it is full. That is one atomic step, so a hit needs no lock and no bookkeeping.

    What is derived from the facts has its Target, or its registry, in the key. Nothing then has to be told of a change.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity

    def remember(self, key: K, value: V) -> V:
        if len(self) >= self.capacity:
            self.clear()
        self[key] = value
        return value
