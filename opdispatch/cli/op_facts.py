"""An op's facts on one chip, for a terminal."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from opdispatch.core.dtypes import in_order
from opdispatch.output.text import plain
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target

NAME_INDENT = 2
MEANING_INDENT = 6


class _Fact(NamedTuple):
    name: str
    value: object
    meaning: str | None = None


def _as_yaml(value: object) -> str:
    if isinstance(value, frozenset):
        return " ".join(in_order(value)) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    return "not set" if value is None else str(value)


def _sections(op: Op, target: Target) -> dict[str, list[_Fact]]:
    sections = {"accepts": [_Fact(name, target.dtypes(listed)) for name, listed in op.accepts.items()]}
    if op.family:
        options = target.options(op)
        fields = options.fields
        for section, names in {"lists": options.list_names(), "rules": options.rule_names()}.items():
            sections[section] = [_Fact(name, getattr(options, name), fields[name].meaning) for name in names]
    return sections


def facts_view(op: Op, target: Target) -> Iterator[RenderableType]:
    yield plain(f"{op.name} on {target.arch.name}", "bold")
    for section, facts in _sections(op, target).items():
        if facts:
            yield plain(f"{section}:", "bold")
        for fact in facts:
            line = Text.assemble(plain(f"{fact.name}: ", "cyan"), plain(_as_yaml(fact.value)))
            yield Padding.indent(line, NAME_INDENT)
            if fact.meaning:
                yield Padding.indent(plain(fact.meaning, "dim"), MEANING_INDENT)
    for source in op.sources:
        yield plain(f"source: {source}", "dim")
    kernel = target.registry.kernels.get(op.kernel or op.name)
    if kernel:
        for source in kernel.sources:
            yield plain(f"source of the kernel {kernel.name}: {source}", "dim")
