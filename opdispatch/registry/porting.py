"""What in a program's source must change for the chip. The file is read when something first asks."""

import functools
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.document import Document
from opdispatch.registry.lists import split
from opdispatch.registry.loader import validated

Names = Annotated[frozenset[str], BeforeValidator(split)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class DefaultDevice(_Entry):
    keyword: str
    other_arguments: int = 0


class Porting(_Entry):
    shared_names: Names
    flat_modules: Names
    by_hand: dict[str, str]  # by dotted name, the advice
    cuda_by_default: dict[str, DefaultDevice]
    variables: dict[str, str]  # of the environment, each with its counterpart
    packages: dict[str, str]  # each with what to use instead
    missed_if_absent: Names
    calls: dict[str, str]  # by dotted name, the aten overload
    methods: dict[str, str]


@functools.cache
def porting() -> Porting:
    document = Document(FACTS_FOLDER / "registry.d" / "porting" / "source.yaml", is_built_in=True)
    return validated(Porting, document.data, document)
