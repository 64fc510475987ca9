"""Reading a YAML file safely, and naming places in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from opdispatch.core.errors import DispatchError
from opdispatch.core.user_input import decoded

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_NODES = 200_000  # after aliases are expanded

Place = tuple[str | int, ...]


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML 1.1 would read the chip 910_93 as a number and the word `no` as false."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """PyYAML would keep the last of two equal keys. What a merge brings in may be overridden."""
        if not hasattr(node, "is_flat"):  # an anchored mapping comes here again, with its merged keys
            node.is_flat = True  # type: ignore[attr-defined]
            seen = set()
            for key, _ in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"duplicate key {key.value!r}", problem_mark=key.start_mark)
                seen.add(str(key.value))
        super().flatten_mapping(node)


# A pattern is tried only on scalars that start with one of its first characters.
for _tag, _pattern, _firsts in (
    ("bool", "(?i:true|false)", "tTfF"),
    ("int", "0|-?[1-9][0-9]{0,18}", "-0123456789"),
    ("null", "~|null|", ["~", "n", ""]),
    ("merge", "<<", "<"),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), list(_firsts))


@dataclass
class _Open:
    """A mapping or sequence that is being read."""

    place: Place
    is_mapping: bool
    anchor: str | None
    nodes_before: int
    children: int = 0
    key: str = ""


class Document:
    """A file's data. A built-in file needs no guard against excess, so its lines are found only for an error."""

    def __init__(self, path: Path, is_built_in: bool = False) -> None:
        self.path, self.is_built_in = path, is_built_in
        self._lines: dict[Place, int] = {}
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise DispatchError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
            self._content = content if is_built_in else decoded(content)
            if not is_built_in:
                self._survey()
            self.data = yaml.load(self._content, _Loader)
        except OSError as error:
            raise DispatchError(f"cannot read {path}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise DispatchError(f"{path}:{line}: not valid YAML: {error.problem} {error.context or ''}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise DispatchError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None

    @property
    def lines(self) -> dict[Place, int]:
        if not self._lines:
            self._survey()
        return self._lines

    def _survey(self) -> None:
        """Note each key's line, and refuse duplicates and excess before anything is built."""
        stack: list[_Open] = []
        sizes: dict[str | None, int] = {}
        nodes = 0
        for event in yaml.parse(self._content, _Loader):
            if isinstance(event, yaml.CollectionEndEvent):
                closed = stack.pop()
                sizes[closed.anchor] = nodes - closed.nodes_before
            if not isinstance(event, yaml.NodeEvent):
                continue
            line = event.start_mark.line + 1  # type: ignore[union-attr]
            place = stack[-1].place if stack else ()
            if stack:
                parent = stack[-1]
                is_key = parent.is_mapping and parent.children % 2 == 0
                if is_key:
                    parent.key = getattr(event, "value", "")
                place += (parent.key if parent.is_mapping else parent.children,)
                parent.children += 1
                if is_key and place in self._lines:
                    raise DispatchError(
                        f"{self.path}:{line}: duplicate key {parent.key!r}, as on line {self._lines[place]}"
                    )
                self._lines.setdefault(place, line)
            nodes += sizes.get(event.anchor, MAX_NODES) if isinstance(event, yaml.AliasEvent) else 1
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(place, isinstance(event, yaml.MappingStartEvent), event.anchor, nodes - 1))
            elif isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = 1
            if len(stack) > MAX_DEPTH:
                raise DispatchError(f"{self.path}:{line}: nested deeper than the limit of {MAX_DEPTH} levels")
            if nodes > MAX_NODES:
                raise DispatchError(f"{self.path}:{line}: an alias is undefined or expands past {MAX_NODES} values")

    def error(self, place: Sequence[str | int], message: str) -> DispatchError:
        known = tuple(place)
        while known and known not in self.lines:
            known = known[:-1]
        where = ".".join(map(str, place))
        return DispatchError(f"{self.path}:{self.lines.get(known, 1)}: {where + ': ' if where else ''}{message}")
