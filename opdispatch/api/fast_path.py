"""Repeated calls on bare arrays, which go from `execute` to their runner with no binding and no planning."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy import ndarray

from opdispatch.api.binding import BoundCall
from opdispatch.core.cache import BoundedCache

if TYPE_CHECKING:
    from opdispatch.runtime.runner import Runner

Key = tuple[Any, ...]


class Shortcut(NamedTuple):
    runner: "Runner"
    defaults: tuple[Any, ...]  # of the arguments that were left out
    written: int | None  # the position of the argument that is written in place
    kept_alive: list[Any]  # the dtypes and types whose addresses are in its key


class _OutIsSelf:
    """A fingerprint holds the type of what is no array. So these two types mark `out`, and say whether it is self."""


class _OutIsOther:
    pass


_OUT_IS_SELF, _OUT_IS_OTHER = _OutIsSelf(), _OutIsOther()


def with_out(args: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
    """What to take the fingerprint of, for a call that has an `out`."""
    return (*args, out, _OUT_IS_SELF if out is args[0] else _OUT_IS_OTHER)


def with_attributes(key: Key, args: tuple[Any, ...], positions: list[int]) -> Key:
    for position in positions:
        value = args[position]
        key += (tuple(value) if type(value) is list else value,)
    return key


class FastPath:
    """Shortcuts by a call's settings and the fingerprint of its arguments: their types, dtypes, shapes and strides.

    Where a call has attributes, its key gives their positions, and a second look-up with their values the shortcut.
    """

    def __init__(self, capacity: int) -> None:
        self.shortcuts: BoundedCache[Key, Any] = BoundedCache(capacity)
        self.fingerprint: Callable[[tuple[Any, ...]], Any] = id  # the real one needs Numba, and comes with `add`

    def add(self, settings: Key, args: tuple[Any, ...], out: Any, call: BoundCall, runner: "Runner") -> None:
        from opdispatch.kernels.cpu.fingerprints import fingerprinter

        self.fingerprint = fingerprinter()
        op = call.request.op
        # The key tells out from self by identity alone, and not at all for a written argument other than the first.
        is_self_in_key = op.written == 0 or (op.written is None and out is args[0])
        if (call.request.out_is_self and not is_self_in_key) or not isinstance(out, ndarray | None):
            return
        given = args if out is None else with_out(args, out)
        layouts = self.fingerprint(given)
        if not layouts:
            return
        kept_alive = [value.dtype if type(value) is ndarray else type(value) for value in given]
        shortcut = Shortcut(runner, tuple(call.arguments[len(args) :]), op.written, kept_alive)
        key = (*settings, layouts)
        positions = [at for at, parameter in enumerate(op.signature.parameters[: len(args)]) if parameter.is_attribute]
        if positions:
            self.shortcuts.remember(key, positions)
        self.shortcuts.remember(with_attributes(key, args, positions), shortcut)
