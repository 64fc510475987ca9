"""Pieces of JSON, spelled as `json.dumps` spells them, from which the line of each launch is put together."""

import json
from typing import Any

import msgspec

from opdispatch.traces import columns
from opdispatch.traces.columns import Column

NS_PER_MICROSECOND = 1000
EXACT_AS_FLOAT = 1 << 53


def members(named: dict[str, Any]) -> str:
    """As they follow others in an object."""
    return f", {json.dumps(named)[1:-1]}" if named else ""


def _each(numbers: list[Any]) -> list[str]:
    """Several times as fast as `repr` of each."""
    return msgspec.json.encode(numbers)[1:-1].decode().split(",") if numbers else []


def whole(column: Column) -> list[str]:
    values = columns.values_of(column)
    return list(map(json.dumps, values)) if column.dtype == object else _each(values)


def where_given(prefix: str, column: Column) -> list[str]:
    """Each number after the prefix, and neither for None."""
    if (column == columns.NONE).all():
        return [""] * len(column)
    return ["" if text == "null" else prefix + text for text in whole(column)]


def microseconds(nanoseconds: Column) -> list[str]:
    if nanoseconds.max(initial=0) < EXACT_AS_FLOAT:
        return _each((nanoseconds / NS_PER_MICROSECOND).tolist())
    return [repr(number / NS_PER_MICROSECOND) for number in nanoseconds.tolist()]
