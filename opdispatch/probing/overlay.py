"""A comparison's changes as an overlay."""

from typing import Any

import yaml

from opdispatch.probing.comparison import Change, Comparison
from opdispatch.registry.target import Target


def _lists(changes: list[Change], chip: str, listed: set[str]) -> dict[str, Any]:
    """Arguments with the same changes share a key. One that is not `listed` yet starts from every dtype."""
    words: dict[str, list[str]] = {}
    for change in changes:
        words.setdefault(change.argument, []).append(change.word)
    sharing: dict[tuple[str, bool], list[str]] = {}
    for argument, its_words in words.items():
        sharing.setdefault((" ".join(its_words), argument in listed), []).append(argument)
    return {
        " ".join(arguments): {chip: text} if is_listed else {"all": "any", chip: text}
        for (text, is_listed), arguments in sharing.items()
    }


def _entry(name: str, found: Comparison, target: Target) -> dict[str, Any]:
    op = target.registry.op(name)
    inherited = found.changes.get(op.twin_of or "", [])
    listed = {*op.accepts, *(change.argument for change in inherited)}
    return {"accepts": _lists(found.changes[name], target.arch.name, listed)}


def overlay_text(found: Comparison, target: Target) -> str:
    chip = target.arch.name
    content: dict[str, Any] = {"version": 1}
    if found.changes or found.on_host:
        content["source"] = f"a probe of {chip} under {target.release}"
    if found.changes:
        content["ops"] = {op: _entry(op, found, target) for op in found.changes}
    if found.on_host:
        overloads = " ".join(f"+{overload}" for overload in dict.fromkeys(found.on_host))
        content["aten"] = {"lists": {"on_host": {chip: overloads}}}
    return yaml.safe_dump(content, sort_keys=False, width=120)
