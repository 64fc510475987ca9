"""The NumPy back end: every step in its plain NumPy form. It takes any dtype, and is the reference for the others."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.core.specs import TensorSpec
from opdispatch.kernels import catalogue
from opdispatch.kernels.formulas import Formula, evaluate
from opdispatch.planning.ir import Plan, Value
from opdispatch.runtime import buffer_pool
from opdispatch.runtime.backends.base import Action, Backend, Slots
from opdispatch.runtime.backends.host_operands import with_host_operands
from opdispatch.runtime.fusion import Pass, Step


class NumpyBackend(Backend):
    # These are bound directly, as a method round each would cost every run a call.
    upload = staticmethod(np.array)  # type: ignore[assignment]
    may_overlap = staticmethod(np.may_share_memory)
    overlaps = staticmethod(np.shares_memory)
    is_same_view = staticmethod(arrays.is_same_view)
    byte_bounds = staticmethod(arrays.byte_bounds)

    def adapt(self, plan: Plan) -> Plan:
        return with_host_operands(plan)

    def actions(self, step: Step, slots: Slots) -> list[Action]:
        return [numpy_action(step, slots)]

    def allocator(self, spec: TensorSpec) -> Callable[[], np.ndarray]:
        return buffer_pool.allocator(spec.shape, arrays.numpy_dtype(spec.dtype))

    def synchronize(self) -> None:
        """An action has finished by the time it returns."""


def numpy_action(step: Step, slots: Slots) -> Action:
    viewers = [_viewer(x, slots[x.buffer]) for x in (*step.inputs, *step.outputs)]
    output_slots = [slots[x.buffer] for x in step.outputs]
    compute: Callable[..., Any]
    if isinstance(step, Pass):
        compute = functools.partial(_write_formula, step.formula)
    else:
        compute = functools.partial(catalogue.routine(step.routine).generic, **step.params)

    def run(held: list[Any]) -> None:
        with np.errstate(all="ignore"):
            new_outputs = compute(*[viewer(held) for viewer in viewers])
        if new_outputs:  # their shapes depend on the data
            for slot, output in zip(output_slots, new_outputs, strict=False):
                held[slot] = output

    return run


def _viewer(x: Value, slot: int) -> Callable[[list[Any]], np.ndarray]:
    """A function from the arrays of a run to this view of one of them."""
    if x == Value.of(x.buffer):
        return lambda held: held[slot]
    dtype = arrays.numpy_dtype(x.dtype)

    def view(held: list[Any]) -> np.ndarray:
        memory, start = arrays.span(held[slot])
        return arrays.view(memory, start + x.offset * dtype.itemsize, x.shape, x.strides, dtype)

    return view


def _write_formula(formula: Formula, *operands: np.ndarray) -> None:
    *inputs, target = operands
    try:
        target[...] = evaluate(formula, inputs)
    except TypeError as error:  # an overlay has admitted a dtype for which the function is not defined
        raise DispatchError(f"opdispatch has no kernel for this call on {operands[0].dtype}", NO_KERNEL) from error
