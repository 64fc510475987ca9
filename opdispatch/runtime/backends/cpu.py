"""The CPU back end: Numba kernels on a thread pool, and NumPy for AiCpu launches and wherever there is no kernel.

The modules of kernels/cpu/ import Numba, so they are imported only once there is a step to compile.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels import catalogue
from opdispatch.kernels.formulas import Formula
from opdispatch.kernels.jobs import Job, Operand
from opdispatch.planning.ir import Compute, Value
from opdispatch.runtime.backends.base import Action, Slots
from opdispatch.runtime.backends.plain_numpy import NumpyBackend, numpy_action
from opdispatch.runtime.fusion import Pass, Step

Place = tuple[int, int]  # an array's position in the list that a job is given, and a byte offset into that array


class CpuBackend(NumpyBackend):
    def actions(self, step: Step, slots: Slots) -> list[Action]:
        jobs = _compiled_jobs(step)
        if jobs is None:
            return [numpy_action(step, slots)]
        places = [(slots[x.buffer], x.offset * ITEMSIZE[x.dtype]) for x in (*step.inputs, *step.outputs)]
        if any(job.shared for job in jobs):
            return [_action_with_shared_memory(jobs, places)]
        return _starters(jobs, places)

    def raise_failure(self, status: int, step: Step, slots: Slots, held: list[Any]) -> None:
        from opdispatch.kernels.cpu.thread_pool import OUT_OF_MEMORY

        if status == OUT_OF_MEMORY:
            raise MemoryError
        # A kernel can only say that its data is bad. The NumPy form meets the same value, and raises an error with it.
        numpy_action(step, slots)(held)


def _compiled_jobs(step: Step) -> Sequence[Job] | None:
    """The jobs that do a step, or None to leave it to NumPy."""
    if step.core == "AiCpu":
        return None
    operands = [Operand(x.shape, x.strides, x.dtype) for x in (*step.inputs, *step.outputs)]
    if isinstance(step, Pass):
        return _pass_jobs(step, operands)
    return _routine_jobs(step, operands)


def _pass_jobs(step: Pass, operands: Sequence[Operand]) -> Sequence[Job] | None:
    from opdispatch.kernels.cpu import tiles

    if _converts_hifloat8(step.formula, step.inputs):  # only en_dtypes knows that format's rounding
        return None
    *inputs, target = operands
    return [tiles.tiled_job(step.formula, inputs, target)]


def _routine_jobs(step: Compute, operands: Sequence[Operand]) -> Sequence[Job] | None:
    from opdispatch.kernels.cpu import lowering

    routine = catalogue.routine(step.routine)
    has_empty_operand = any(x.size == 0 for x in operands)  # which kernels need not guard against
    if routine.native is None or has_empty_operand:
        return None
    lowering.lower_imported_modules()
    return routine.native(*operands, **step.params)


def _converts_hifloat8(formula: Formula, inputs: Sequence[Value]) -> bool:
    """Whether any part of a formula does more with hifloat8 than move it."""
    dtypes = {formula.dtype}
    for argument in formula.arguments:
        if isinstance(argument, int):
            dtypes.add(inputs[argument].dtype)
        elif _converts_hifloat8(argument, inputs):
            return True
        else:
            dtypes.add(argument.dtype)
    only_moves = formula.function == "copy" and len(dtypes) == 1
    return "hifloat8" in dtypes and not only_moves


def _starters(jobs: Sequence[Job], places: Sequence[Place]) -> list[Action]:
    from opdispatch.kernels.cpu import thread_pool

    return [thread_pool.starter(job, places) for job in jobs]


def _action_with_shared_memory(jobs: Sequence[Job], places: Sequence[Place]) -> Action:
    """One action for jobs that pass data on. They are given a list of their own: the operands, then that memory."""
    shared_bytes = max(job.shared for job in jobs)
    operand_slots = [slot for slot, _ in places]
    offsets = [offset for _, offset in places]
    starters = _starters(jobs, list(enumerate([*offsets, 0])))

    def run(held: list[Any]) -> int:
        operands = [held[slot] for slot in operand_slots]
        operands.append(np.empty(shared_bytes, np.uint8))
        for start in starters:
            status = start(operands)
            if status:
                return status
        return 0

    return run
