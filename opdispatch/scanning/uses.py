"""What the finders give: a use of something, and the edits that port it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from opdispatch.reports.model import Code, Kind

Position = tuple[int, int]  # the line, and the column in bytes of UTF-8, as `ast` counts
Action = Literal[
    "string",  # respell the devices and back ends in a literal
    "name",  # replace the name that ends here
    "expression",  # replace a dotted name
    "argument",  # give the call a first argument
    "import",  # respell the `cuda` in an import
]


class Edit(NamedTuple):
    action: Action
    start: Position
    end: Position
    text: str = ""


@dataclass(frozen=True)
class Use:
    line: int
    message: str
    fix: str | None
    edits: tuple[Edit, ...] = ()  # none if it must be ported by hand
    holds_others: bool = False  # while it stays, porting the rest would silently change what the program does
    survives_transfer: bool = False  # transfer_to_npu does not cover it
    needs_torch_npu: bool = True
    is_annotation: bool = False  # no finding, but it is rewritten with the rest
    kind: Kind = "porting"
    aten: str | None = None
    op: str | None = None
    code: Code | None = None
