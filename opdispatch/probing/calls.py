"""For each op, a PyTorch call that reaches it. Most follow from the aten mapping and the op's examples."""

import difflib
import functools
from fnmatch import fnmatchcase
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from opdispatch import registry
from opdispatch.planning.dtype_support import example_texts
from opdispatch.registry.document import Document
from opdispatch.registry.facts import Op, Registry
from opdispatch.registry.lists import parse_dtypes, split
from opdispatch.registry.loader import validated
from opdispatch.registry.releases import BASE_RELEASE
from opdispatch.registry.target import Target


class _Entries(BaseModel):
    """registry.d/probe/calls.yaml, which explains these. A key may hold several ops."""

    model_config = ConfigDict(extra="forbid")

    left_out: str
    arguments: dict[str, str]
    functions: dict[str, str]
    bypassing: dict[str, str]


class Call(NamedTuple):
    function: str  # of torch.ops.aten
    arguments: str  # as in an op's examples
    bypassing: frozenset[str]  # the dtypes that may succeed without reaching the op as they are


def function_of(overload: str) -> str:
    return overload.partition(".")[0]


def overloads_by_op(target: Target) -> dict[str, list[str]]:
    """For each aclnn op, the aten overloads that call it on this chip."""
    found: dict[str, list[str]] = {}
    for overload, ops in target.aten.ops.items():
        for op in filter(None, ops):
            found.setdefault(target.aten.on_chip(op), []).append(overload)
    return found


def _nearest_function(op: Op, overloads: list[str]) -> str:
    """The one whose name is most like the op's."""
    name = op.name.lower().removeprefix("inplace")

    def likeness(function: str) -> tuple[bool, float]:
        is_inplace = function.endswith("_") and not function.endswith("__")
        return is_inplace == op.is_inplace, difflib.SequenceMatcher(None, name, function.replace("_", "")).ratio()

    return max(map(function_of, overloads), key=likeness)


def _by_op(entries: dict[str, str], facts: Registry) -> dict[str, str]:
    """An op's in-place twin shares its entry, unless it has one of its own."""
    own = {facts.op(name).name: text for names, text in entries.items() for name in split(names)}
    return {f"Inplace{name}": text for name, text in own.items()} | own


@functools.cache
def _calls_of(facts: Registry) -> dict[str, Call]:
    document = Document(registry.FACTS_FOLDER / "registry.d" / "probe" / "calls.yaml", is_built_in=True)
    entries = validated(_Entries, document.data, document)
    arguments, bypassing = _by_op(entries.arguments, facts), _by_op(entries.bypassing, facts)
    left_out = split(entries.left_out)
    calls: dict[str, Call] = {}
    for arch in facts.known_chips():
        target = Target(facts, arch)
        for name, overloads in overloads_by_op(target).items():
            op = facts.ops.get(name.lower())
            if name in calls or op is None or not op.accepts or any(fnmatchcase(name, each) for each in left_out):
                continue
            calls[name] = Call(
                entries.functions.get(name) or _nearest_function(op, overloads),
                arguments.get(name) or example_texts(op)[0],
                target.dtypes(parse_dtypes(facts, bypassing.get(name, "none"))),
            )
    return dict(sorted(calls.items()))


def probe_calls() -> dict[str, Call]:
    """By op. They are the same for every chip and release."""
    return _calls_of(registry.current().under(BASE_RELEASE))
