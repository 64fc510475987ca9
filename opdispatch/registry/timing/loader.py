"""Resolving timing.yaml and the overlays' amendments of it."""

import dataclasses
import functools
from typing import Any, TypeVar

from pydantic import BaseModel

from opdispatch.core.errors import DispatchError, unknown
from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.document import Document
from opdispatch.registry.facts import Registry, TimingSource
from opdispatch.registry.lists import ListReader, split
from opdispatch.registry.loader import validated
from opdispatch.registry.schema import SocEntry, TimeClassEntry, TimingEntry
from opdispatch.registry.timing.facts import UNKNOWN, Constants, HostLink, Soc, TimeClass, TimingFacts

BUILT_IN = FACTS_FOLDER / "registry.d" / "timing.yaml"

Fact = TypeVar("Fact", Soc, TimeClass, Constants, HostLink)


@functools.cache
def _built_in() -> TimingSource:
    document = Document(BUILT_IN, is_built_in=True)
    return TimingSource(validated(TimingEntry, document.data, document), document)


def resolve(registry: Registry) -> TimingFacts:
    resolver = _Resolver(registry)
    for source in (_built_in(), *registry.timing_amendments):
        resolver.add(source)
    return resolver.facts()


def _amended(kind: type[Fact], earlier: Fact | None, entry: BaseModel, **resolved: Any) -> Fact:
    given = entry.model_dump(exclude_none=True) | resolved
    if earlier:
        return dataclasses.replace(earlier, **given)
    required = [field.name for field in dataclasses.fields(kind) if field.default is dataclasses.MISSING]
    if missing := [name for name in required if name not in given]:
        raise DispatchError(f"this name is new, so it needs {', '.join(missing)}")
    return kind(**given)


class _Resolver:
    """The facts so far. A later source amends what the earlier ones said."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.socs: dict[str, Soc] = {}
        self.default_socs: dict[str, str] = {}
        self.host_link: HostLink | None = None
        self.constants = Constants()
        self.classes: dict[str, TimeClass] = {}
        self.kernels: dict[str, str] = {}

    def facts(self) -> TimingFacts:
        assert self.host_link
        return TimingFacts(self.socs, self.default_socs, self.host_link, self.constants, self.classes, self.kernels)

    def add(self, source: TimingSource) -> None:
        entry, reader = source.entry, ListReader(self.registry, source.document.error)
        if entry.host_link:
            self.host_link = _amended(HostLink, self.host_link, entry.host_link)
        if entry.constants:
            self.constants = _amended(Constants, self.constants, entry.constants)
        for section, add in (
            ("socs", self.add_soc),
            ("default_socs", self.add_default),
            ("classes", self.add_class),
            ("kernels", self.add_kernels),
        ):
            for key, value in getattr(entry, section).items():
                with reader.at(*source.place, section, key):
                    add(key, value)

    def soc_called(self, name: str) -> Soc | None:
        return next((soc for soc in self.socs.values() if soc.is_called(name)), None)

    def add_soc(self, name: str, entry: SocEntry) -> None:
        earlier = self.soc_called(name)
        resolved: dict[str, Any] = {"name": earlier.name if earlier else name}
        resolved["aliases"] = (*(earlier.aliases if earlier else ()), *(entry.aliases or ()))
        if entry.arch:
            resolved["arch"] = self.registry.architecture(entry.arch).name
        self.socs[resolved["name"]] = _amended(Soc, earlier, entry, **resolved)

    def add_default(self, arch: str, name: str) -> None:
        architecture, soc = self.registry.architecture(arch), self.soc_called(name)
        if soc is None:
            raise unknown("soc", name, self.socs)
        if soc.arch not in architecture.lineage:
            raise DispatchError(f"{soc.name} is a variant of {soc.arch}, not of {architecture.name}")
        self.default_socs[architecture.name] = soc.name

    def add_class(self, name: str, entry: TimeClassEntry) -> None:
        self.classes[name] = _amended(TimeClass, self.classes.get(name), entry)

    def add_kernels(self, name: str, kernels: str) -> None:
        if name != UNKNOWN and name not in self.classes:
            raise unknown("class", name, [*self.classes, UNKNOWN])
        self.kernels.update(dict.fromkeys(split(kernels), name))
