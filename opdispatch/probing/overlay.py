"""A comparison's changes as an overlay."""

from typing import Any

import yaml

from opdispatch.probing.comparison import Change, Comparison
from opdispatch.registry.target import Target


def _lists(changes: list[Change], chip: str) -> dict[str, Any]:
    """Arguments with the same changes share a key."""
    words: dict[str, list[str]] = {}
    for change in changes:
        words.setdefault(change.argument, []).append(change.word)
    sharing: dict[str, list[str]] = {}
    for argument, its_words in words.items():
        sharing.setdefault(" ".join(its_words), []).append(argument)
    return {" ".join(arguments): {chip: text} for text, arguments in sharing.items()}


def overlay_text(found: Comparison, target: Target) -> str:
    chip = target.arch.name
    content: dict[str, Any] = {"version": 1}
    if found.changes or found.on_host:
        content["source"] = f"a probe of {chip} under {target.release}"
    if found.changes:
        content["ops"] = {op: {"accepts": _lists(changes, chip)} for op, changes in found.changes.items()}
    if found.on_host:
        overloads = " ".join(f"+{overload}" for overload in dict.fromkeys(found.on_host))
        content["aten"] = {"lists": {"on_host": {chip: overloads}}}
    return yaml.safe_dump(content, sort_keys=False, width=120)
