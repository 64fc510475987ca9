"""Which device a call runs on: that of its arrays, which must agree. An index from elsewhere is brought over."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opdispatch.api.binding import BoundCall
from opdispatch.api.tensor import data_of, is_array
from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import TensorSpec
from opdispatch.planning.ir import Plan
from opdispatch.runtime import backends
from opdispatch.runtime.backends import devices
from opdispatch.runtime.backends.device_arrays import HOST, DeviceArray, DeviceBackend
from opdispatch.runtime.overlap import slot_of

INDEX_NAMES = ("index", "indices")


def _is_index(name: str) -> bool:
    return name.partition("[")[0] in INDEX_NAMES


def device_of(call: BoundCall, plan: Plan) -> DeviceBackend | None:
    """None for the host."""
    if not call.has_device_arrays:
        return None
    inputs = [(name, call.values[slot_of(buffer)]) for name, buffer in plan.inputs]
    data = [(name, array) for name, array in inputs if not _is_index(name)]
    names: dict[DeviceBackend | None, str] = {}
    for name, array in [*(data or inputs), *(("out", out) for out in call.outs)]:
        if array is not None:
            names.setdefault(devices.backend_of(array), name)
    if len(names) > 1:
        places = " and ".join(f"{name} is on {device.name if device else HOST}" for device, name in names.items())
        raise DispatchError(f"{plan.op}: {places}, but all must be on one device; move them with Tensor(x).to(device)")
    return next(iter(names), None)


def values_on(device: DeviceBackend | None, call: BoundCall) -> list[Any]:
    """The call's values, with None for those that are elsewhere."""
    return [value if devices.backend_of(value) is device else None for value in call.values]


@contextlib.contextmanager
def placed(call: BoundCall, plan: Plan) -> Iterator[tuple[BoundCall, backends.Backend]]:
    """The call with all its inputs on one device, and the back end on which to run it inside this block."""
    device = device_of(call, plan)
    values = list(call.values)
    for _, buffer in plan.inputs:
        values[slot_of(buffer)] = devices.moved(values[slot_of(buffer)], device)
    used = [array for array in (*values, *call.outs) if isinstance(array, DeviceArray)]
    with device.using(used) if device else contextlib.nullcontext():
        yield replace(call, values=values), device or backends.host


def empty_beside(arguments: Sequence[Any], spec: TensorSpec) -> Any:
    """A new contiguous array, on the device of the first argument that is an array."""
    first = next(filter(is_array, arguments), None)
    device = None if first is None else devices.backend_of(data_of(first))
    return device.allocator(spec)() if device else np.empty(spec.shape, numpy_dtype(spec.dtype))
