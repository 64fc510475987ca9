"""Reading names of chips and lists of dtypes, with errors that give their place."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from opdispatch.core.dtypes import DTYPES, ITEMSIZE, dtype_name
from opdispatch.core.errors import DispatchError, unknown
from opdispatch.registry.facts import ByChip, Chips, DtypeList, Registry
from opdispatch.registry.schema import Dtypes


def split(words: str | None) -> tuple[str, ...]:
    return tuple((words or "").replace(",", " ").split())


def parse_dtypes(registry: Registry, written: Any) -> DtypeList:
    """A dtype list that is given in Python."""
    if isinstance(written, list | tuple):
        written = [each if isinstance(each, str) else dtype_name(each) for each in written]
    try:
        entries: dict[str, str] = TypeAdapter(Dtypes).validate_python(written)
    except ValidationError:
        raise DispatchError(f"a dtype list is written like 'int32 floats', not {written!r:.80}") from None
    return ListReader(registry, lambda place, message: DispatchError(message)).dtype_list(entries)


class ListReader:
    def __init__(self, registry: Registry, error: Callable[[Sequence[str], str], DispatchError]) -> None:
        self.registry, self.error = registry, error
        self.place: tuple[str, ...] = ()

    @contextlib.contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Give errors raised inside their place in the file."""
        outer = self.place
        self.place += keys
        try:
            yield
        except DispatchError as error:
            if outer:  # `place` stays the innermost one, for the outermost block to report
                raise
            raise self.error(self.place, str(error)) from None
        self.place = outer

    def require_known(self, kind: str, names: Iterable[str], known: Collection[str], *keys: str) -> None:
        strays = [name for name in names if name not in known]
        if strays:
            with self.at(*keys):
                raise unknown(kind, strays[0], known)

    def chips(self, words: str | None) -> frozenset[str]:
        if not words:
            return frozenset()
        registry = self.registry
        groups = {**registry.chip_groups, "all": registry.architectures}
        return frozenset().union(*(groups.get(word) or [registry.architecture(word).name] for word in split(words)))

    def by_chip(self, entries: Mapping[str, Any]) -> ByChip[Any]:
        resolved: list[tuple[Chips, Any]] = []
        for words, value in entries.items():
            if words == "all":
                resolved.append((None, value))
            else:
                with self.at(words):
                    resolved.append((self.chips(words), value))
        return ByChip(tuple(resolved))

    def dtype_list(self, entries: Mapping[str, str], *keys: str) -> DtypeList:
        if not entries:  # most lists of most entries, so it saves start-up time
            return ByChip()
        with self.at(*keys):
            listed = {chips: split(words) for chips, words in entries.items()}
            for chips, words in listed.items():
                for word in words:
                    name = word.lstrip("+-")
                    if name not in ITEMSIZE and name not in self.registry.dtype_sets and name not in ("any", "none"):
                        if chips != "all":
                            self.place += (chips,)
                        raise unknown("dtype", name, [*DTYPES, *self.registry.dtype_sets])
            return self.by_chip(listed)

    def amended(self, old: Mapping[str, DtypeList], entries: Mapping[str, Any], section: str) -> dict[str, DtypeList]:
        """Named lists, where one key may hold several names."""
        lists = dict(old)
        for names, entry in entries.items():
            added = self.dtype_list(entry, section, names)
            lists |= {name: lists.get(name, ByChip()).then(added) for name in split(names)}
        return lists
