"""Resolving aten.yaml and its amendments for one chip. Every entry is checked, whichever chip it is about."""

import functools
from collections.abc import Collection, Mapping
from typing import Any, get_args

from opdispatch.core.errors import DispatchError
from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.aten.facts import AtenFacts, AutocastPolicy, Behaviour, Memberships
from opdispatch.registry.document import Document
from opdispatch.registry.facts import Architecture, AtenSource, ByChip, DtypeList, Registry
from opdispatch.registry.lists import ListReader, split
from opdispatch.registry.loader import validated
from opdispatch.registry.schema import AtenEntry

BUILT_IN = FACTS_FOLDER / "registry.d" / "aten.yaml"
NONE = "none"  # in place of a name, this removes the entry


@functools.cache
def _built_in() -> AtenSource:
    document = Document(BUILT_IN, is_built_in=True)
    return AtenSource(validated(AtenEntry, document.data, document), document)


@functools.cache
def _delta(document: Document) -> AtenSource:
    return AtenSource(validated(AtenEntry, document.data["aten"], document, "aten"), document, ("aten",))


def resolve(registry: Registry, arch: Architecture) -> AtenFacts:
    resolver = _Resolver(registry, arch)
    for source in (_built_in(), *map(_delta, registry.aten_deltas), *registry.aten_amendments):
        resolver.add(source)
    return resolver.facts()


class _Resolver:
    """The facts so far. A later source amends what the earlier ones said."""

    reader: ListReader  # of the source that is being added

    def __init__(self, registry: Registry, arch: Architecture) -> None:
        self.registry, self.arch = registry, arch
        self.aclnn_names = {op.name for op in registry.ops.values()}
        self.rules: dict[str, Any] = {}
        self.dtypes: dict[str, DtypeList] = {}
        self.ops: dict[str, tuple[str, str | None]] = {}
        self.arguments: dict[str, tuple[str, ...]] = {}
        self.lists: dict[str, frozenset[str]] = {}
        self.autocast: dict[str, str] = {}
        self.absent: set[str] = set()
        self.instead: dict[str, str] = {}
        self.compatible: dict[str, str] = {}
        self.mirrored: dict[str, str] = {}
        self.scalar_first: dict[str, str] = {}

    def facts(self) -> AtenFacts:
        dtypes = {name: self.registry.dtypes(listed, self.arch) for name, listed in self.dtypes.items()}
        return AtenFacts(
            behaviour=Behaviour(**self.rules, **dtypes),
            ops=self.ops,
            arguments=self.arguments,
            lists=self.lists,
            autocast=self.autocast,  # type: ignore[arg-type]
            absent=frozenset(self.absent),
            instead=self.instead,
            compatible=self.compatible,
            mirrored=self.mirrored,
            scalar_first=self.scalar_first,
        )

    def add(self, source: AtenSource) -> None:
        entry = source.entry
        self.reader = ListReader(self.registry, source.document.error)
        self.absent.update(split(entry.absent))
        self.aclnn_names.update(split(entry.without_facts), self.absent)
        self.routed_here: set[str] = set()
        # An overlay was checked against the base facts. What it removes, an older release may lack already.
        self.checks_removals = source.document.is_built_in or self.registry.release.is_latest
        for section, add in (
            ("rules", self.add_rule),
            ("dtypes", self.add_dtypes),
            ("instead", functools.partial(self.add_replacements, self.instead)),
            ("compatible", functools.partial(self.add_replacements, self.compatible)),
            ("mirrored", functools.partial(self.add_pair, self.mirrored)),
            ("scalar_first", functools.partial(self.add_pair, self.scalar_first)),
            ("arguments", self.add_arguments),
            ("lists", self.add_list),
            ("autocast", self.add_autocast),
            ("ops", self.add_routes),
        ):
            for key, value in getattr(entry, section).items():
                with self.reader.at(*source.place, section, key):
                    add(key, value)

    def add_rule(self, name: str, by_chip: Mapping[str, Any]) -> None:
        self.reader.require_known("rule", [name], Behaviour.rule_names())
        for value in by_chip.values():
            Behaviour.check_value(name, value)
        if values := self.reader.by_chip(by_chip).on(self.arch):
            self.rules[name] = values[-1]

    def add_dtypes(self, name: str, by_chip: Mapping[str, str]) -> None:
        self.reader.require_known("dtype list", [name], Behaviour.list_names())
        self.dtypes[name] = self.dtypes.get(name, ByChip()).then(self.reader.dtype_list(by_chip))

    def add_replacements(self, replacements: dict[str, str], chips: str, pairs: Mapping[str, str]) -> None:
        is_for_this_chip = self.arch.is_among(self.reader.chips(chips))
        for op, replacement in pairs.items():
            with self.reader.at(op):
                self.add_pair(replacements if is_for_this_chip else {}, op, replacement)

    def add_pair(self, pairs: dict[str, str], op: str, other: str) -> None:
        self.reader.require_known("aclnn op", [op], self.aclnn_names)
        if other == NONE:
            pairs.pop(op, None)
        else:
            self.reader.require_known("aclnn op", [other], self.aclnn_names)
            pairs[op] = other

    def add_arguments(self, aten_ops: str, names: str) -> None:
        for aten_op in split(aten_ops):
            self.arguments[aten_op] = () if names == NONE else split(names)

    def add_list(self, name: str, by_chip: Mapping[str, str]) -> None:
        self.reader.require_known("list", [name], Memberships.rule_names())
        for members in self.reader.by_chip(by_chip).on(self.arch):
            self.lists[name] = self.amended(self.lists.get(name, frozenset()), members)

    def add_autocast(self, policy: str, members: str) -> None:
        """An overload has one policy, so adding it here takes it from any other."""
        self.reader.require_known("autocast policy", [policy], get_args(AutocastPolicy))
        before = frozenset(name for name, its_policy in self.autocast.items() if its_policy == policy)
        after = self.amended(before, members)
        for name in before - after:
            del self.autocast[name]
        self.autocast.update(dict.fromkeys(sorted(after), policy))

    def require_removable(self, kind: str, name: str, present: Collection[str]) -> None:
        if self.checks_removals:
            self.reader.require_known(kind, [name], present)

    def amended(self, before: frozenset[str], written: str) -> frozenset[str]:
        """As with dtypes, a list that starts with + or - amends the earlier one, and any other replaces it."""
        members = set(before) if written.startswith(("+", "-")) else set()
        for name in split(written):
            if name.startswith("-"):
                self.require_removable("member", name.removeprefix("-"), members)
                members.discard(name.removeprefix("-"))
            elif name != NONE:
                members.add(name.removeprefix("+"))
        return frozenset(members)

    def add_routes(self, aclnn_ops: str, overloads: str) -> None:
        for overload in split(overloads):
            if overload in self.routed_here:
                raise DispatchError(f"{overload} is named twice under `ops`")
            self.routed_here.add(overload)
            if aclnn_ops == NONE:
                self.require_removable("overload", overload, self.ops)
                self.ops.pop(overload, None)
            else:
                self.ops[overload] = self.op_and_scalar_op(aclnn_ops)

    def op_and_scalar_op(self, written: str) -> tuple[str, str | None]:
        self.reader.require_known("aclnn op", split(written), self.aclnn_names)
        match split(written):
            case [op]:
                return op, None
            case [op, scalar_op]:
                return op, scalar_op
        raise DispatchError("name one aclnn op, or two if the second serves for a host scalar")
