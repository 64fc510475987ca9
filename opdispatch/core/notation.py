"""Arguments written as text, as on the command line and in the registry's examples."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from opdispatch.core.specs import parse_spec

MAX_BRACKETS = 200  # each level of nesting takes some of Python's stack
_WORDS = {"true": True, "false": False, "none": None}


def _split(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    parts, depth = [""], 0
    for character in text:
        if character in "[(":
            depth += 1
        elif character in "])":
            depth -= 1
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part for part in parts if part.strip()]


def parse_value(text: str, other: Callable[[str], Any] = str) -> Any:
    """A tensor spec, a number, true, false, none or a list of those. Any other word goes to `other`."""
    text = text.strip()
    is_list = text[:1] + text[-1:] in ("[]", "()")
    if is_list and text.count(text[0]) < MAX_BRACKETS:
        return [parse_value(part, other) for part in _split(text[1:-1])]
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float, complex):
        try:
            return number(text)
        except ValueError:
            pass
    return parse_spec(text) or other(text)


def parse_call(words: Iterable[str], other: Callable[[str], Any] = str) -> tuple[list[Any], dict[str, Any]]:
    """Positional arguments, and those written `name=value`."""
    args, kwargs = [], {}
    for word in words:
        if match := re.fullmatch(r"([a-z_][a-z0-9_]*)=(.*)", word, re.DOTALL):
            kwargs[match[1]] = parse_value(match[2], other)
        else:
            args.append(parse_value(word, other))
    return args, kwargs
