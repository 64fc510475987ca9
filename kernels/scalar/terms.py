"""What a reduction takes from each element before it combines them. Only a variance has a use for `centre`."""

from typing import Any


def _same(x: Any, centre: Any) -> Any:
    return x


def _magnitude(x: Any, centre: Any) -> Any:
    return abs(x)


def _square(x: Any, centre: Any) -> Any:
    return x * x


def _is_nonzero(x: Any, centre: Any) -> Any:
    return x != 0


def _squared_deviation(x: Any, centre: Any) -> Any:
    return (x - centre) * (x - centre)


# By the `term` parameter of the routine "reduce".
TERMS = {
    "same": _same,
    "magnitude": _magnitude,
    "square": _square,
    "is_nonzero": _is_nonzero,
    "squared_deviation": _squared_deviation,
}
