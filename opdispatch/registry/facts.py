"""The registry once it is read: architectures, kernels and ops, with look-ups by chip."""

import copy
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from opdispatch.core.dtypes import DTYPES
from opdispatch.core.errors import unknown
from opdispatch.core.signature import Signature
from opdispatch.registry.options import Options
from opdispatch.registry.releases import BASE_RELEASE, Release
from opdispatch.registry.traits import Traits

if TYPE_CHECKING:
    from opdispatch.registry.aten.facts import AtenFacts
    from opdispatch.registry.document import Document
    from opdispatch.registry.schema import AtenEntry, TimingEntry
    from opdispatch.registry.timing.facts import TimingFacts

T = TypeVar("T")
Chips = frozenset[str] | None  # None is every chip


@dataclass(frozen=True, eq=False)
class Architecture:
    name: str
    lineage: frozenset[str]  # itself and all that it extends
    npu_arch: str
    aliases: tuple[str, ...]
    traits: Traits
    sources: tuple[str, ...] = ()

    def is_among(self, chips: Chips) -> bool:
        return chips is None or not chips.isdisjoint(self.lineage)


@dataclass(frozen=True)
class ByChip(Generic[T]):
    """Entries in the order of the files. A later one overrides or amends an earlier one."""

    entries: tuple[tuple[Chips, T], ...] = ()

    def on(self, arch: Architecture) -> list[T]:
        return [value for chips, value in self.entries if arch.is_among(chips)]

    def then(self, later: "ByChip[T]") -> "ByChip[T]":
        return ByChip(self.entries + later.entries)


DtypeList = ByChip[tuple[str, ...]]


@dataclass(frozen=True)
class Kernel:
    name: str
    aicore: DtypeList = ByChip()
    targets: dict[str, DtypeList] = field(default_factory=dict)
    when: ByChip[dict[str, Any]] = ByChip()
    otherwise: str = "aicpu"
    aicpu: DtypeList = ByChip()
    aicpu_kernel: str | None = None
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    args: str | Signature = "self: Tensor"
    family: Any = None  # `module.function` under planning/l2/, or a function; None if only its dtypes are known
    launches_only: bool = False  # its family records launches, and no kernel of ours gives the values
    kernel: str | None = None
    is_kernel_known: bool = True
    function: Any = None
    accepts: dict[str, DtypeList] = field(default_factory=dict)
    lists: dict[str, DtypeList] = field(default_factory=dict)
    rules: dict[str, ByChip[Any]] = field(default_factory=dict)
    missing_on: frozenset[str] = frozenset()
    examples: tuple[str, ...] = ()
    twin_of: str | None = None  # for an Inplace twin, the op that it derives from
    scalar_form: str | None = None
    runs_as: str | None = None
    aclop: str | None = None
    aclop_without: tuple[str, ...] = ()
    deferred: tuple[str, ...] = ()
    aicpu: DtypeList = ByChip()
    undocumented_on: frozenset[str] = frozenset()
    sources: tuple[str, ...] = ()
    options_model: type[Options] = Options

    @functools.cached_property
    def signature(self) -> Signature:
        return Signature.parse(self.args) if isinstance(self.args, str) else self.args

    @functools.cached_property
    def written(self) -> int | None:
        """The position of the argument that an in-place op writes."""
        names, output = self.signature.names, self.signature.outputs[0]
        if self.twin_of:
            return 0
        return names.index(output) if output in names else None

    def written_among(self, arguments: Sequence[T]) -> tuple[T, ...]:
        """The tensors that an in-place call writes."""
        assert self.written is not None
        written: Any = arguments[self.written]
        return tuple(written) if self.signature.returns_list else (written,)

    @property
    def can_run(self) -> bool:
        """If not, its own `accepts` and `aicpu` give its dtypes and cores, and not the lists of its kernels."""
        return self.family is not None and not self.launches_only

    @property
    def is_inplace(self) -> bool:
        return self.written is not None


@dataclass(frozen=True)
class AtenSource:
    """aten.yaml or an amendment of it, and where it was written."""

    entry: "AtenEntry"
    document: "Document"
    place: tuple[str, ...] = ()


@dataclass(frozen=True)
class TimingSource:
    """timing.yaml or an amendment of it, and where it was written."""

    entry: "TimingEntry"
    document: "Document"
    place: tuple[str, ...] = ()


def spelling(name: str) -> str:
    """An architecture's name without what people vary: case, separators and the word Ascend."""
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("ascend")


class Registry:
    """Only a loader changes one, and only before it comes into force."""

    def __init__(self) -> None:
        self.facts_date = ""
        self.default_architecture = ""
        self.architectures: dict[str, Architecture] = {}
        self.chip_groups: dict[str, frozenset[str]] = {}
        self.dtype_sets: dict[str, DtypeList] = {}
        self.kernels: dict[str, Kernel] = {}
        self.ops: dict[str, Op] = {}  # by lower-case name
        self.overlays: list[Path] = []
        self.spellings: dict[str, str] = {}
        self.aten_deltas: tuple[Document, ...] = ()  # the release's files that have an `aten` section
        self.aten_amendments: tuple[AtenSource, ...] = ()  # the later overrides the earlier
        self.timing_amendments: tuple[TimingSource, ...] = ()
        self.release = BASE_RELEASE
        self._built_in = self  # with no release's deltas and none of the user's changes
        self._changes: tuple[Callable[[Registry], None], ...] = ()  # the user's, in order
        self._by_release = {self.release: self}  # shared by the registries that have the same changes
        self.aten = functools.cache(self._aten)
        self.timing = functools.cache(self._timing)
        self.dtypes = functools.cache(self._dtypes)
        self.options = functools.cache(self._options)

    def copy(self) -> "Registry":
        """One that can be amended while calls still use this one."""
        copied = Registry()
        for name, value in vars(self).items():
            if name not in ("aten", "timing", "dtypes", "options", "_by_release"):  # the copy has caches of its own
                setattr(copied, name, value if name == "_built_in" else copy.copy(value))
        return copied

    def apply(self, change: Callable[["Registry"], None]) -> None:
        """Make a change of the user's, and keep it to make again on top of any release."""
        change(self)
        self._changes += (change,)

    def under(self, release: Release) -> "Registry":
        """The built-in facts, then this release's deltas, then the user's changes."""
        if release not in self._by_release:
            from opdispatch.registry.loader import load_delta
            from opdispatch.registry.releases.catalogue import delta_files

            facts = self._built_in.copy()
            facts.release, facts._by_release = release, self._by_release
            for path in delta_files(release):
                load_delta(facts, path)
            for change in self._changes:
                facts.apply(change)
            self._by_release.setdefault(release, facts)  # another thread may have been quicker
        return self._by_release[release]

    def known_chips(self) -> list[Architecture]:
        """Those that the release knows. An overlay's chip follows the one that it extends."""
        return [arch for arch in self.architectures.values() if arch.is_among(self.release.chips)]

    def _aten(self, arch: Architecture) -> "AtenFacts":
        """What torch_npu does on one chip. Most commands never ask, so aten.yaml is read only here."""
        from opdispatch.registry.aten.loader import resolve

        return resolve(self, arch)

    def _timing(self) -> "TimingFacts":
        """The time model's data, which is read only here."""
        from opdispatch.registry.timing.loader import resolve

        return resolve(self)

    def _dtypes(self, listed: DtypeList, arch: Architecture) -> frozenset[str]:
        """The dtypes of a list on one chip."""
        result: frozenset[str] = frozenset()
        for words in listed.on(arch):
            amends = bool(words) and words[0].startswith(("+", "-"))
            if not amends:
                result = frozenset()
            for word in words:
                named = self._named_dtypes(word.lstrip("+-"), arch)
                result = result - named if word.startswith("-") else result | named
        return result

    def _named_dtypes(self, name: str, arch: Architecture) -> frozenset[str]:
        if name in self.dtype_sets:
            return self.dtypes(self.dtype_sets[name], arch)
        return frozenset({"any": DTYPES, "none": ()}.get(name, [name]))

    def _options(self, op: Op, arch: Architecture) -> Options:
        """An op's rules and lists on one chip. Each was validated when its file was loaded."""
        values: dict[str, Any] = {name: self.dtypes(listed, arch) for name, listed in op.lists.items()}
        for name, by_chip in op.rules.items():
            if entries := by_chip.on(arch):
                values[name] = entries[-1]
        return op.options_model(**values)

    def architecture(self, name: object) -> Architecture:
        if isinstance(name, str) and name in self.architectures:
            return self.architectures[name]
        spelled = spelling(name if isinstance(name, str) else str(name))
        prefixes = (key for key in self.spellings if key.endswith("*") and spelled.startswith(key[:-1]))
        key = spelled if spelled in self.spellings else next(prefixes, None)
        if key is None:
            lacks_prefix = spelled[:1].isdigit() and not str(name).lower().startswith("a")
            raise unknown("architecture", f"ascend{name}" if lacks_prefix else name, self.architectures)
        return self.architectures[self.spellings[key]]

    def op(self, name: object) -> Op:
        lowered = name.lower() if isinstance(name, str) else str(name).lower()  # str() would spell an enum's name
        found = self.ops.get(lowered) or self.ops.get(lowered.removeprefix("aclnn"))
        if found is None:
            raise unknown("op", re.sub("(?i)^aclnn", "", str(name)), [op.name for op in self.ops.values()])
        return found
