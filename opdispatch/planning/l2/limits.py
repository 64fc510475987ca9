"""Checks of shapes that the families of the fused ops share."""

from collections.abc import Sequence

from opdispatch.core.errors import INVALID_ARGUMENT, refusal
from opdispatch.planning.ir import Value


def at_most(what: str, size: int, limit: float, status: int = INVALID_ARGUMENT) -> None:
    if size > limit:
        raise refusal(f"{what} is {size}, but the most is {limit:.0f}", status)


def require_rank(name: str, x: Value, *ranks: int) -> None:
    if x.rank not in ranks:
        raise refusal(f"{name} has rank {x.rank}, but must have rank {' or '.join(map(str, ranks))}")


def require_shape(name: str, x: Value, shape: Sequence[int]) -> None:
    if tuple(x.shape) != tuple(shape):
        raise refusal(f"{name} has the shape {list(x.shape)}, but must have {list(shape)}")


def require_broadcast(name: str, x: Value, shape: Sequence[int]) -> None:
    pairs = zip(reversed(x.shape), reversed(shape), strict=False)
    if x.rank > len(shape) or any(size not in (1, wanted) for size, wanted in pairs):
        raise refusal(f"{name} has the shape {list(x.shape)}, which does not broadcast to {list(shape)}")


def require_one_of(what: str, value: object, choices: str) -> None:
    """`choices` are words. If there are none, anything passes."""
    if choices and str(value) not in choices.split():
        raise refusal(f"{what} is {value}, but must be {' or '.join(choices.split())}")
