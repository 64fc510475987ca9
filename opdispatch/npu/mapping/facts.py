"""What aten.yaml says of torch_npu."""

import functools
from typing import Any

from opdispatch import registry
from opdispatch.registry.document import Document
from opdispatch.registry.facts import Architecture
from opdispatch.registry.lists import ListReader

_DOCUMENT = Document(registry.FACTS_FOLDER / "registry.d" / "aten.yaml")
_DATA = _DOCUMENT.data

CALLS = {aten: names.split() for names, overloads in _DATA["ops"].items() for aten in overloads.split()}
ARGUMENTS = {aten: names.split() for atens, names in _DATA["arguments"].items() for aten in atens.split()}
LISTS = {name: frozenset(words.split()) for name, words in _DATA["lists"].items()}
AUTOCAST = {policy: words.split() for policy, words in _DATA["autocast"].items()}
MIRRORED: dict[str, str] = _DATA["mirrored"]
SCALAR_FIRST: dict[str, str] = _DATA["scalar_first"]


@functools.lru_cache(256)
def _includes(chips: object, arch: Architecture) -> bool:
    return arch.is_among(ListReader(registry.current(), _DOCUMENT.error).chips(str(chips)))


def _for(section: str, arch: Architecture) -> Any:
    return next((value for chips, value in _DATA[section].items() if _includes(chips, arch)), {})


def holds(rule: str, arch: Architecture) -> bool:
    return _includes(_DATA["rules"][rule], arch)


def soc(arch: Architecture) -> tuple[str, int]:
    """The name and the version number that `torch.npu` gives."""
    return _for("socs", arch)


def on_chip(op: str, arch: Architecture) -> str:
    """The aclnn op that this chip calls in place of another."""
    return _for("instead", arch).get(op, op)
