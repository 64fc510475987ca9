"""What is known of the `torch_npu.npu_*` functions. The files are read when a script first names one."""

import functools
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from opdispatch.core.dtypes import DTYPES
from opdispatch.core.errors import DispatchError
from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.document import Document
from opdispatch.registry.lists import ListReader, split
from opdispatch.registry.loader import Model, validated
from opdispatch.registry.releases import LATEST, Release
from opdispatch.registry.releases.catalogue import catalogue
from opdispatch.registry.schema import Dtypes, Words
from opdispatch.registry.target import Target

FOLDER = FACTS_FOLDER / "registry.d" / "npu_functions"
# PyTorch lacks these dtypes, so scripts hold them in others.
CARRIERS = {"int4": ("int32", "int8"), "float4_e2m1": ("uint8", "int8"), "hifloat8": ("uint8", "int8")}

ResultForm = Literal["same", "halved", "int8", "float32", "statistic", "row_scale"]  # each from the first tensor


def _releases() -> list[str]:
    return list(catalogue().torch_npu)


def _known_release(name: str) -> str:
    if name not in _releases():
        raise ValueError(f"{name} is not a release of torch_npu")
    return name


def _known_dtypes(words: Any) -> tuple[str, ...]:
    names = split(words)
    if strays := [name for name in names if name not in (*DTYPES, *CARRIERS)]:
        raise ValueError(f"{strays[0]} is not a dtype")
    return names


ReleaseName = Annotated[str, AfterValidator(_known_release)]


def is_older(release: Release, name: str) -> bool:
    return _releases().index(release.name) < _releases().index(name)


def is_among(target: Target, chips: str) -> bool:
    reader = ListReader(target.registry, lambda place, message: DispatchError(message))
    return target.arch.is_among(reader.chips(chips))


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


class Function(_Entry):
    first: ReleaseName | None = None  # None if every release that can be chosen has it
    last: ReleaseName = LATEST
    chips: Words | None = None  # those in the manual, which are often fewer than work
    dtypes: Annotated[tuple[str, ...], BeforeValidator(_known_dtypes)] = ()  # of the first tensor, on any chip
    results: tuple[ResultForm, ...] | None = None  # None if their shapes are not known

    def is_in(self, release: Release) -> bool:
        is_removed = _releases().index(release.name) > _releases().index(self.last)
        return not is_removed and not (self.first and is_older(release, self.first))

    @property
    def releases(self) -> str:
        """Those that have it, in words."""
        first = self.first or _releases()[0]
        if first == LATEST:
            return "the latest sources only (release latest)"
        if self.last == LATEST:
            return f"{first} and later"
        return f"{first} only" if first == self.last else f"{first} to {self.last}"

    def takes(self, dtype: str) -> bool:
        return not self.dtypes or any(dtype in (each, *CARRIERS.get(each, ())) for each in self.dtypes)


class Operator(_Entry):
    """An overload of a function that is computed."""

    schema_: str
    calls: Dtypes  # by chip, the aclnn op
    backward: str | None = None
    float32_gradients: list[str] = []  # the arguments whose gradients it gives in float32, whatever their dtype
    arguments_from: dict[str, ReleaseName] = {}  # the first release of those that came later

    model_config = ConfigDict(alias_generator=lambda name: name.removesuffix("_"))  # pydantic keeps `schema`

    def aclnn_op(self, target: Target) -> str:
        return [op for chips, op in self.calls.items() if is_among(target, chips)][-1]


class Known(_Entry):
    newer_than_manuals: Words  # chips that a manual leaves out just because it was written before them
    functions: dict[str, Function]


class _Operators(_Entry):
    operators: dict[str, Operator]


def _read(model: type[Model], name: str) -> Model:
    document = Document(FOLDER / name, is_built_in=True)
    return validated(model, document.data, document)


@functools.cache
def known() -> Known:
    return _read(Known, "known.yaml")


@functools.cache
def overloads_of(name: str) -> dict[str, Operator]:
    """Empty for a function that is not computed."""
    return {overload: each for overload, each in operators().items() if overload.partition(".")[0] == name}


@functools.cache
def operators() -> dict[str, Operator]:
    return _read(_Operators, "operators.yaml").operators
