"""A step that a device has no kernel for: its operands go to the host, and its results come back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.planning.ir import Value
from opdispatch.runtime import backends
from opdispatch.runtime.backends.base import Action, Slots
from opdispatch.runtime.backends.device_arrays import DeviceArray, DeviceBackend
from opdispatch.runtime.fusion import Pass, Step


def host_action(step: Step, slots: Slots, device: DeviceBackend, fetch: Callable[[Any], np.ndarray]) -> Action:
    """`fetch` gives a host copy of whatever a slot holds."""
    host = backends.host
    actions = host.actions(step, slots)
    # A pass only writes its target, but a routine may update its outputs.
    read = step.inputs if isinstance(step, Pass) else (*step.inputs, *step.outputs)
    fetched_slots = {slots[x.buffer] for x in read}
    blank_slots = {slots[x.buffer] for x in step.outputs} - fetched_slots

    def run(held: list[Any]) -> None:
        before: list[Any] = [None] * len(held)
        for slot in fetched_slots:
            before[slot] = fetch(held[slot])
        for slot in blank_slots:
            before[slot] = _blank_like(held[slot])
        after = list(before)
        for action in actions:
            if status := action(after):
                host.raise_failure(status, step, slots, after)
        for x in step.outputs:
            slot = slots[x.buffer]
            if after[slot] is before[slot]:
                _send(x, after[slot], held[slot])
            else:  # its shape depends on the data
                held[slot] = device.from_host(np.asarray(after[slot], order="C"))

    return run


def _blank_like(array: DeviceArray) -> np.ndarray:
    memory, start = array.span()
    return arrays.view(np.empty(memory.size, np.uint8), start, array.shape, array.spec.strides, array.dtype)


def _send(x: Value, on_host: np.ndarray, on_device: DeviceArray) -> None:
    """Copy the elements of one view of a buffer, and none of those between them."""
    if x.size == 0:
        return
    offset = x.offset * ITEMSIZE[x.dtype]
    memory, start = arrays.span(on_host)
    written = arrays.view(memory, start + offset, x.shape, x.strides, arrays.numpy_dtype(x.dtype))
    device = on_device.backend
    device.copy(device.from_host(np.asarray(written, order="C")), on_device.view(x.spec, offset))
