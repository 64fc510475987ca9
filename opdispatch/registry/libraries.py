"""What is known of the libraries that people train with."""

import functools

from pydantic import BaseModel, ConfigDict

from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.document import Document
from opdispatch.registry.loader import validated


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Pitfall(_Entry):
    problem: str
    fix: str


class Lightning(_Entry):
    connectors: dict[str, str]  # by package, a class within it
    accelerators: dict[str, str]  # by the name that a script gives, what Lightning does beside a chip
    under_transfer: str  # what it does with any but `npu` once transfer_to_npu is imported
    recipe: str
    unknown_device: Pitfall
    strategy_on_cpu: Pitfall
    ddp_needs_cuda: Pitfall
    precision_on_cuda: Pitfall


class Libraries(_Entry):
    lightning: Lightning


@functools.cache
def libraries() -> Libraries:
    document = Document(FACTS_FOLDER / "registry.d" / "libraries.yaml", is_built_in=True)
    return validated(Libraries, document.data, document)
