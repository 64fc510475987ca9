"""Reading a trace file's launches a block at a time, in whatever layout its JSON has.

This takes only what is plainly right. storage.py reads any other file whole, and words what is wrong with it.
"""

import json
import re
import struct
import sys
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

BLOCK_BYTES = 1 << 16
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
    """What is long stays raw text, and is read once for each kind."""

    op: str | None
    kernel: str | None
    core: Core | None
    inputs: msgspec.Raw = msgspec.Raw(b"[]")
    outputs: msgspec.Raw = msgspec.Raw(b"[]")
    reason: msgspec.Raw = msgspec.Raw(b'""')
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
_decode_specs = msgspec.json.Decoder(tuple[str, ...]).decode
_encode_key = msgspec.msgpack.Encoder().encode  # one text is quicker to look up than many fields
_READ = [name for name in PLAIN if name in _Entry.__struct_fields__ and name != "reason"]
_kind_fields = attrgetter("inputs", "outputs", "reason", "attributes", *_READ)


def _entries(text: bytes) -> list[_Entry]:
    try:
        return _decode(b"".join([b"[", text, b"]"]))
    except msgspec.DecodeError:  # Python writes an infinite attribute as no JSON has it
        return _decode(b"[%b]" % _INFINITY.sub(rb"\g<1>1e999", text))


def _kind(entry: _Entry) -> Launch:
    attributes = from_json(bytes(entry.attributes))
    if not isinstance(attributes, dict):
        raise IrregularError
    return Launch(
        inputs=tuple(map(read_spec, _decode_specs(entry.inputs))),
        outputs=tuple(map(read_spec, _decode_specs(entry.outputs))),
        reason=sys.intern(msgspec.json.decode(entry.reason, type=str)),
        attributes=read_attributes(attributes),
        **{name: getattr(entry, name) for name in _READ},
    )


def _packed(numbers: list[int]) -> bytes:
    return struct.pack(f"{len(numbers)}q", *numbers)


class _Builder:
    def __init__(self) -> None:
        self.kinds: list[Launch] = []
        self.numbers = columns.numbering()
        self.kind = bytearray()
        self.varying = {name: bytearray() for name in VARYING}

    def add(self, block: list[_Entry]) -> None:
        keys = map(_encode_key, map(_kind_fields, block))
        numbers = list(map(self.numbers.__getitem__, keys))
        position = 0
        for new_number in range(len(self.kinds), len(self.numbers)):
            position = numbers.index(new_number, position)
            self.kinds.append(_kind(block[position]))
        self.kind += _packed(numbers)
        for name, column in self.varying.items():
            column += _packed([NONE if value is None else value for value in map(attrgetter(name), block)])

    def table(self) -> LaunchTable:
        varying = {name: np.frombuffer(column, np.int64) for name, column in self.varying.items()}
        return LaunchTable(self.kinds, np.frombuffer(self.kind, np.int64), **varying)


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
    scanner, builder = _Scanner(file), _Builder()
    try:
        for block in scanner.blocks():
            builder.add(block)
            report(file.tell())
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise IrregularError from None
    return builder.table(), scanner.rest()
