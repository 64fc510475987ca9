"""The CPU back end: each step becomes functions of the list of arrays that a run works on."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.kernels import catalogue
from opdispatch.kernels.cpu import thread_pool, tiles
from opdispatch.kernels.formulas import Formula, evaluate
from opdispatch.kernels.jobs import Job, Operand
from opdispatch.planning.ir import Buffer, Value
from opdispatch.runtime.fusion import Pass, Step

Action = Callable[[list[Any]], Any]  # returns a true value if it failed
Slots = Mapping[Buffer, int]


def actions(step: Step, slots: Slots) -> list[Action]:
    values = (*step.inputs, *step.outputs)
    jobs = _native_jobs(step)
    if jobs is None:
        return [generic_action(step, slots)]
    places = [(slots[x.buffer], x.offset * arrays.numpy_dtype(x.dtype).itemsize) for x in values]
    shared = max((job.shared for job in jobs), default=0)
    if not shared:
        return [thread_pool.starter(job, places) for job in jobs]
    own_places = [*((position, offset) for position, (_, offset) in enumerate(places)), (len(places), 0)]
    starters = [thread_pool.starter(job, own_places) for job in jobs]

    def run_sharing(held: list[Any]) -> int:
        own = [*(held[slot] for slot, _ in places), np.empty(shared, np.uint8)]
        return next(filter(None, (start(own) for start in starters)), 0)

    return [run_sharing]


def _converts_hifloat8(formula: Formula | int, inputs: Sequence[Value]) -> bool:
    if isinstance(formula, int):
        return False
    dtypes = {formula.dtype, *(inputs[x].dtype if isinstance(x, int) else x.dtype for x in formula.arguments)}
    is_conversion = "hifloat8" in dtypes and (len(dtypes) > 1 or formula.function != "copy")
    return is_conversion or any(_converts_hifloat8(argument, inputs) for argument in formula.arguments)


def _native_jobs(step: Step) -> Sequence[Job] | None:
    operands = [Operand(x.shape, x.strides, x.dtype) for x in (*step.inputs, *step.outputs)]
    if step.core == "AiCpu":
        return None
    if isinstance(step, Pass):
        # Only en_dtypes knows that format's rounding.
        if _converts_hifloat8(step.formula, step.inputs):
            return None
        return [tiles.tiled_job(step.formula, operands[:-1], operands[-1])]
    native = catalogue.routine(step.routine).native
    # Kernels need not guard against an empty operand.
    return native(*operands, **step.params) if native and all(x.size for x in operands) else None


def _viewer(x: Value, slot: int) -> Callable[[list[Any]], np.ndarray]:
    if x == Value.of(x.buffer):
        return lambda held: held[slot]
    dtype = arrays.numpy_dtype(x.dtype)

    def view(held: list[Any]) -> np.ndarray:
        memory, start = arrays.span(held[slot])
        return arrays.view(memory, start + x.offset * dtype.itemsize, x.shape, x.strides, dtype)

    return view


def generic_action(step: Step, slots: Slots) -> Action:
    """The step in plain NumPy."""
    viewers = [_viewer(x, slots[x.buffer]) for x in (*step.inputs, *step.outputs)]
    if isinstance(step, Pass):
        work: Callable[..., Any] = functools.partial(_write_formula, step.formula)
    else:
        work = functools.partial(catalogue.routine(step.routine).generic, **step.params)
    result_slots = [slots[x.buffer] for x in step.outputs]

    def run(held: list[Any]) -> None:
        with np.errstate(all="ignore"):
            results = work(*[viewer(held) for viewer in viewers])
        for slot, result in zip(result_slots, results or (), strict=False):
            held[slot] = result

    return run


def _write_formula(formula: Formula, *operands: np.ndarray) -> None:
    try:
        operands[-1][...] = evaluate(formula, operands)
    except TypeError as error:  # an overlay has admitted a dtype for which the function is not defined
        raise DispatchError(f"opdispatch has no kernel for this call on {operands[0].dtype}", NO_KERNEL) from error
