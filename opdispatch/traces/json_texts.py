"""Pieces of JSON, spelled as `json.dumps` spells them, from which the line of each launch is put together."""

import json
from typing import Any

import msgspec

from opdispatch.traces import columns
from opdispatch.traces.columns import Column

NS_PER_MICROSECOND = 1000
EXPONENT_FROM = 1e16  # msgspec and Python spell an exponent differently


def members(named: dict[str, Any]) -> str:
    """As they follow others in an object."""
    return f", {json.dumps(named)[1:-1]}" if named else ""


def _each(numbers: list[Any]) -> list[str]:
    """Several times as fast as `repr` of each."""
    return msgspec.json.encode(numbers)[1:-1].decode().split(",") if numbers else []


def whole(column: Column, prefix: str = "", missing: str = "null") -> list[str]:
    """`missing` takes the place of both the prefix and a number that is None."""
    values = columns.values_of(column)
    texts = list(map(str, values)) if column.dtype == object else _each(values)
    return [missing if value is None else prefix + text for value, text in zip(values, texts, strict=True)]


def microseconds(nanoseconds: Column) -> list[str]:
    numbers = [number / NS_PER_MICROSECOND for number in nanoseconds.tolist()]
    if nanoseconds.max(initial=0) / NS_PER_MICROSECOND >= EXPONENT_FROM:
        return list(map(repr, numbers))
    return _each(numbers)
