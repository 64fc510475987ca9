"""Repeated calls on bare arrays, which go from `execute` to their runner with no binding and no planning."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from opdispatch.api.binding import BoundCall
from opdispatch.core.cache import BoundedCache
from opdispatch.core.specs import MAX_RANK

if TYPE_CHECKING:
    from opdispatch.runtime.runner import Runner

Key = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Shortcut:
    runner: "Runner"
    defaults: tuple[Any, ...]  # of the arguments that were left out
    written: int | None  # the position of the argument that is written in place
    run_at_once: Callable[[tuple[Any, ...]], Any] | None  # the whole call, where it needs no test and has no out
    kept_alive: list[Any]  # the dtypes and types whose addresses are in its key


class _OutIsSelf:
    """A fingerprint holds the type of what is no array. So these two types mark `out`, and say whether it is self."""


class _OutIsOther:
    pass


_OUT_IS_SELF, _OUT_IS_OTHER = _OutIsSelf(), _OutIsOther()


def with_out(args: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
    """What to take the fingerprint of, for a call that has an `out`."""
    return (*args, out, _OUT_IS_SELF if out is args[0] else _OUT_IS_OTHER)


def _is_constant(value: Any) -> bool:
    """Whether a value cannot change, and is told from all others of its type by `==`, but for the sign of a zero."""
    return value is None or isinstance(value, int | float | str | type | np.generic | np.dtype)


def can_be_in_key(attribute: Any) -> bool:
    if type(attribute) in (list, tuple):
        return len(attribute) <= MAX_RANK and all(map(_is_constant, attribute))
    return _is_constant(attribute)


def _may_wrap_round(value: Any) -> bool:
    """Whether a value of this type can exceed int64 unnoticed by a run. Only binding refuses it then."""
    if isinstance(value, np.generic):
        return value.dtype == np.uint64
    return isinstance(value, numbers.Integral) and not isinstance(value, int)


class FastPath:
    """Shortcuts by a call's settings and the fingerprint of its arguments: their types, dtypes, shapes and strides.

    Where a call has attributes, its key gives their positions, and a second look-up with their values the shortcut.
    """

    def __init__(self, capacity: int) -> None:
        self.shortcuts: BoundedCache[Key, Any] = BoundedCache(capacity)
        self.fingerprint: Callable[[tuple[Any, ...]], Any] = id  # the real one needs Numba, and comes with `add`

    def with_attributes(self, key: Key, args: tuple[Any, ...], positions: list[int]) -> Key:
        """The key, which has each attribute's type, plus its value. 1, 1.0 and True are equal, as are 0.0 and -0.0."""
        for position in positions:
            value = args[position]
            if type(value) is list or type(value) is tuple:
                members = tuple(value)
                key += (self.fingerprint(members), members)
            else:
                key += (value or str(value),)
        return key

    def add(self, settings: Key, args: tuple[Any, ...], out: Any, call: BoundCall, runner: "Runner") -> None:
        from opdispatch.kernels.cpu.fingerprints import fingerprinter

        self.fingerprint = fingerprinter()
        op = call.request.op
        # The key tells out from self by identity alone, and not at all for a written argument other than the first.
        is_self_in_key = op.written == 0 or (op.written is None and out is args[0])
        if (call.request.out_is_self and not is_self_in_key) or not isinstance(out, ndarray | None):
            return
        positions = [at for at, parameter in enumerate(op.signature.parameters[: len(args)]) if parameter.is_attribute]
        if any(map(_may_wrap_round, args)) or not all(can_be_in_key(args[at]) for at in positions):
            return
        given = args if out is None else with_out(args, out)
        layouts = self.fingerprint(given)
        if not layouts:
            return
        kept_alive = [value.dtype if type(value) is ndarray else type(value) for value in given]
        is_bare = out is None and op.written is None and not runner.plan.guards
        defaults = tuple(call.arguments[len(args) :])
        shortcut = Shortcut(runner, defaults, op.written, runner.run_afresh if is_bare else None, kept_alive)
        key = (*settings, layouts)
        if positions:
            self.shortcuts.remember(key, positions)
        self.shortcuts.remember(self.with_attributes(key, args, positions), shortcut)
