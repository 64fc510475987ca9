"""The list of releases, and the files that hold each one's facts."""

import functools
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, model_validator

from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.document import Document
from opdispatch.registry.loader import validated
from opdispatch.registry.releases import LATEST, Release

FOLDER = FACTS_FOLDER / "registry.d" / "releases"


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Entry(_Model):
    chips: tuple[str, ...]
    nearest: str | None = None  # for one with no public source, the one whose facts it takes


class TorchNpuEntry(Entry):
    date: str
    cann: str
    torch: tuple[str, ...]
    pip: tuple[str, ...] = ()
    pip_has_source: bool = True


class Catalogue(_Model):
    """Both lists start with the oldest."""

    cann: dict[str, Entry]
    torch_npu: dict[str, TorchNpuEntry]

    @model_validator(mode="after")
    def _check_references(self) -> "Catalogue":
        for entries in (self.cann, self.torch_npu):
            if list(entries)[-1:] != [LATEST]:
                raise ValueError(f"each list must end with {LATEST}")
            for name, entry in entries.items():
                if entry.nearest and entry.nearest not in entries:
                    raise ValueError(f"{name}'s nearest, {entry.nearest}, is not listed")
        for name, release in self.torch_npu.items():
            if release.cann not in self.cann:
                raise ValueError(f"{name}'s CANN, {release.cann}, is not listed")
        return self


@functools.cache
def catalogue() -> Catalogue:
    document = Document(FOLDER / "catalogue.yaml", is_built_in=True)
    return validated(Catalogue, document.data, document)


def _deltas_down_to(name: str, entries: Mapping[str, Entry], folder: Path) -> list[Path]:
    names = list(entries)
    oldest = min(names.index(name), names.index(entries[name].nearest or name))
    paths = [folder / f"{each}.yaml" for each in reversed(names[oldest:])]
    return [path for path in paths if path.is_file()]  # one that differs in nothing has no file


def delta_files(release: Release) -> list[Path]:
    """The files that lead from the base facts to this release's, in the order of loading."""
    return [
        *_deltas_down_to(release.cann, catalogue().cann, FOLDER / "cann"),
        *_deltas_down_to(release.name, catalogue().torch_npu, FOLDER / "torch_npu"),
    ]
