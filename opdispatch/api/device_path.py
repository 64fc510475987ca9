"""Repeated calls on bare device arrays, which go from `execute` to their runner with no binding and no planning."""

from typing import Any, NamedTuple

from opdispatch.api.binding import BoundCall
from opdispatch.api.fast_path import Key, can_be_in_key
from opdispatch.api.tensor import Tensor
from opdispatch.core.cache import BoundedCache
from opdispatch.core.errors import DispatchError
from opdispatch.runtime.backends import devices
from opdispatch.runtime.backends.device_arrays import DeviceArray, DeviceBackend
from opdispatch.runtime.runner import Runner


class _Shortcut(NamedTuple):
    runner: Runner
    backend: DeviceBackend
    defaults: tuple[Any, ...]  # of the arguments that were left out
    written: int  # the position of the out, among the arguments and then `out`


def _described(args: tuple[Any, ...], out: Any) -> tuple[Key, list[Any]] | None:
    """A key for the arguments and the out, and those with their arrays adopted. None if they need binding."""
    key: list[Any] = [bool(args) and out is args[0]]
    values = []
    for value in (*args, out):
        if can_be_in_key(value):
            key.append((type(value), repr(value)))  # 0.0 and -0.0 are equal, as are [1] and [True]
        elif not isinstance(value, Tensor) and devices.is_on_device(value):
            value = devices.adopted(value)
            key.append((value.backend, value.spec))
        else:
            return None
        values.append(value)
    return tuple(key), values


class DevicePath:
    """Shortcuts by a call's settings, its arrays' devices and layouts, and the values of its other arguments."""

    def __init__(self, capacity: int) -> None:
        self.shortcuts: BoundedCache[Key, _Shortcut] = BoundedCache(capacity)

    def run(self, settings: Key, args: tuple[Any, ...], out: Any) -> Any:
        """The call's result, or None if it has no shortcut."""
        try:
            described = _described(args, out)
            shortcut = described and self.shortcuts.get((settings, described[0]))
        except (TypeError, DispatchError):  # binding will say what is wrong
            return None
        if not (described and shortcut):
            return None
        runner, backend, defaults, written = shortcut
        given = described[1]
        values = (*given[:-1], *defaults)
        with backend.using([value for value in given if type(value) is DeviceArray]):
            if given[written] is None:
                return runner.run_afresh(values)
            runner.run(values, (given[written],))
        return (*args, out)[written]

    def add(self, settings: Key, args: tuple[Any, ...], out: Any, call: BoundCall, runner: Runner) -> None:
        op = call.request.op
        described = _described(args, out)
        is_self_in_key = op.written == 0 or (op.written is None and out is args[0])
        if described is None or len(call.outs) != 1 or (call.request.out_is_self and not is_self_in_key):
            return
        key, given = described
        slots = [buffer.slot or 0 for _, buffer in runner.plan.inputs]
        if slots and all(slot < len(args) and isinstance(given[slot], DeviceArray) for slot in slots):
            written = -1 if op.written is None else op.written
            shortcut = _Shortcut(runner, given[slots[0]].backend, tuple(call.values[len(args) :]), written)
            if all(given[slot].backend is shortcut.backend for slot in slots):
                self.shortcuts.remember((settings, key), shortcut)
