"""Reading a trace file's launches a block at a time, in whatever layout its JSON has.

This takes only what is plainly right. storage.py reads any other file whole, and words what is wrong with it.
"""

import json
import re
from array import array
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import IO, Annotated

import msgspec
import numpy as np
from pydantic_core import from_json

from opdispatch.core.specs import Core, Launch
from opdispatch.traces import columns
from opdispatch.traces.columns import NONE
from opdispatch.traces.spec_texts import read_attributes, read_spec
from opdispatch.traces.table import PLAIN, VARYING, LaunchTable

BLOCK_BYTES = 1 << 17
MOST_UNREAD_BYTES = 1 << 22
STAND_IN = "read by blocks"  # for the list of launches, in the rest of the file

_LIST_START = re.compile(rb'"launches"\s*:\s*\[')
_LIST_END = re.compile(rb"\}\s*\]")
_UP_TO_LAST_ENTRY = re.compile(rb"(?s:.*)\}[ \t\r\n]*(,)\s*\{")
_INFINITY = re.compile(rb'(\w":\s*-?)Infinity')  # as a value, and never within a text

_Count = Annotated[int, msgspec.Meta(ge=0, le=columns.LARGEST)] | None


class IrregularError(Exception):
    """The file may yet be a trace."""


class _Entry(msgspec.Struct, gc=False):
    op: str | None
    kernel: str | None
    core: Core | None
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    reason: str = ""
    arch: str | None = None
    api: str = "aclnn"
    hidden: bool = False
    call: _Count = None
    group: _Count = None
    start_ns: _Count = None
    duration_ns: _Count = None
    attributes: msgspec.Raw = msgspec.Raw(b"{}")
    device: _Count = None
    step: _Count = None
    blocks: _Count = None
    estimate_ns: _Count = None
    soc: str | None = None


_decode = msgspec.json.Decoder(list[_Entry]).decode
_STORED = [name for name in PLAIN if name in _Entry.__struct_fields__]
_kind_fields = attrgetter("inputs", "outputs", "attributes", *_STORED)


def _entries(text: bytes) -> list[_Entry]:
    try:
        return _decode(b"[%b]" % text)
    except msgspec.DecodeError:  # Python writes an infinite attribute as no JSON has it
        return _decode(b"[%b]" % _INFINITY.sub(rb"\g<1>1e999", text))


def _kind(key: bytes) -> Launch:
    inputs, outputs, attributes, *plain = from_json(key)
    if not isinstance(attributes, dict):
        raise IrregularError
    return Launch(
        inputs=tuple(map(read_spec, inputs)),
        outputs=tuple(map(read_spec, outputs)),
        attributes=read_attributes(attributes),
        **dict(zip(_STORED, plain, strict=True)),
    )


class _Scanner:
    """Cuts the list between entries. A cut in the wrong place, as within a text, leaves a block that is not JSON."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.unread = file.read(BLOCK_BYTES)
        self.head = b""

    def blocks(self) -> Iterator[list[_Entry]]:
        while not (start := _LIST_START.search(self.unread)):
            self._read_on()
        self.head, self.unread = self.unread[: start.end() - 1], self.unread[start.end() :]
        while True:
            cut = _UP_TO_LAST_ENTRY.match(self.unread)
            if cut and (block := self._taken(cut.start(1))):
                self.unread += self.file.read(BLOCK_BYTES)
                yield block
            elif (end := _LIST_END.search(self.unread)) and (block := self._taken(end.end() - 1)):
                yield block
                return
            else:
                self._read_on()

    def _taken(self, length: int) -> list[_Entry] | None:
        """The entries in so many bytes, which a comma or the list's bracket follows."""
        try:
            block = _entries(self.unread[:length])
        except msgspec.DecodeError:
            return None
        self.unread = self.unread[length + 1 :]
        return block

    def _read_on(self) -> None:
        more = self.file.read(max(BLOCK_BYTES, len(self.unread)))
        if not more or len(self.unread) > MOST_UNREAD_BYTES:
            raise IrregularError
        self.unread += more

    def rest(self) -> bytes:
        return self.head + json.dumps(STAND_IN).encode() + self.unread + self.file.read()


def scan(file: IO[bytes], report: Callable[[int], None]) -> tuple[LaunchTable, bytes]:
    """The launches, and the file with STAND_IN in their place. `report` is told how many bytes are read."""
    scanner = _Scanner(file)
    numbers = columns.numbering()
    kind = array("q")
    varying = {name: array("q") for name in VARYING}
    try:
        for block in scanner.blocks():
            keys = map(msgspec.json.encode, map(_kind_fields, block))  # one text is quicker to look up than many
            kind.fromlist([numbers[key] for key in keys])
            for name, column in varying.items():
                column.fromlist([NONE if value is None else value for value in map(attrgetter(name), block)])
            report(file.tell())
        kinds = list(map(_kind, numbers))
    except (ValueError, RecursionError):
        raise IrregularError from None
    table = LaunchTable(kinds, np.asarray(kind), **{name: np.asarray(column) for name, column in varying.items()})
    return table, scanner.rest()
