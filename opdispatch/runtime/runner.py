"""Running a plan on arrays: the checks that depend on the arrays themselves, the allocations, then the steps."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opdispatch.core import arrays
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Timing
from opdispatch.kernels.cpu.thread_pool import OUT_OF_MEMORY
from opdispatch.kernels.jobs import BadData
from opdispatch.planning.ir import Buffer, Plan
from opdispatch.runtime import buffer_pool, fusion
from opdispatch.runtime.backends import cpu
from opdispatch.runtime.backends.host_operands import with_host_operands
from opdispatch.runtime.overlap import check_outs

MAX_ELEMENTS = 1 << 56  # NumPy refuses an empty array too, if its other sizes overflow


class Runner:
    """A plan's steps, compiled. It holds no arrays, so threads can share it."""

    def __init__(self, plan: Plan, fuse: bool, guarded: bool = False) -> None:
        self.plan, self.fuse = plan, fuse
        self.steps = fusion.steps_of(with_host_operands(plan), fuse, guarded)
        if plan.is_data_dependent:
            self.result_buffers = [step.inputs[0].buffer for step in self.steps[-len(plan.outputs) :]]
            del self.steps[-len(plan.outputs) :]
        self.first_output = plan.outputs[0].slot or 0
        buffers = dict.fromkeys(x.buffer for step in self.steps for x in (*step.inputs, *step.outputs))
        temporaries = [buffer for buffer in buffers if buffer.slot is None]
        first_temporary = self.first_output + len(plan.outputs) + len(plan.constants)
        self.slots = {buffer: buffer.slot for buffer in buffers if buffer.slot is not None}
        self.slots |= {buffer: first_temporary + position for position, buffer in enumerate(temporaries)}
        if any(math.prod(filter(None, buffer.spec.shape)) > MAX_ELEMENTS for buffer in (*temporaries, *plan.outputs)):
            raise self._out_of_memory()
        self.scalars = [(scalar.slot, arrays.numpy_dtype(scalar.dtype)) for scalar in plan.scalars]
        self.constants = [np.array(value, dtype) for value, dtype in plan.constants]
        self.outputs, self.temporaries = ([_allocator(x) for x in each] for each in (plan.outputs, temporaries))
        self.step_actions = [cpu.actions(step, self.slots) for step in self.steps]
        self.actions = [action for actions in self.step_actions for action in actions]
        self.is_plain = len(plan.outputs) == 1 and not plan.is_data_dependent
        # The inputs that may be the very view that is out. Guarded steps need no such care.
        self.input_slots = [] if guarded else [(x.slot or 0, self._may_be_out(x)) for _, x in plan.inputs]
        self.updated = [] if guarded else [(name, x.slot or 0) for name, x in fusion.updated_inputs(plan)]
        self._guarded: Runner | None = None
        is_short = self.is_plain and not (self.constants or self.temporaries or self.updated)
        # `run` with no out and no trace.
        self.run_afresh: Callable[[Sequence[Any]], Any] = self._short_run() if is_short else self.run

    def _short_run(self) -> Callable[[Sequence[Any]], Any]:
        """The usual call, in half the time. It has written only a new result, so `run` can repeat it for its error."""
        (allocate,), scalars, actions, as_array = self.outputs, self.scalars, self.actions, np.array

        def run(values: Sequence[Any]) -> Any:
            try:
                result = allocate()
                held = [*values, result]
                if scalars:
                    for slot, dtype in scalars:
                        held[slot] = as_array(held[slot], dtype)
                for action in actions:
                    if action(held):
                        break
                else:
                    return result
            except (MemoryError, BadData, OverflowError):
                pass
            return self.run(values)

        return run

    def _may_be_out(self, given: Buffer) -> bool:
        return all(fusion.may_be_out(self.steps, given, out) for out in self.plan.outputs)

    def run(self, values: Sequence[Any], outs: Sequence[Any] = (), timings: list[Timing] | None = None) -> Any:
        """Run on a value for each slot before the outputs. An out of None is allocated."""
        held = list(values)
        try:
            for slot, dtype in self.scalars:
                held[slot] = np.array(held[slot], dtype)
            if not outs and not self.updated:
                for allocate in self.outputs:
                    held.append(allocate())
            elif (self.updated and self._updates_overlap(held, outs)) or self._overlaps(held, outs):
                self._guarded = self._guarded or Runner(self.plan, self.fuse, guarded=True)
                return self._guarded.run(values, outs, timings)
            else:
                for out, allocate in zip(outs or [None] * len(self.outputs), self.outputs, strict=True):
                    held.append(allocate() if out is None else out)
            held += self.constants
            for allocate in self.temporaries:
                held.append(allocate())
            if timings is None:
                for action in self.actions:
                    if status := action(held):
                        self._explain(status, action, held)
            else:
                self._run_timed(held, timings)
        except MemoryError:
            raise self._out_of_memory() from None
        except BadData as problem:
            raise DispatchError(f"{self.plan.op} on {self.plan.arch}: {problem}", chip_refuses=True) from None
        except OverflowError:
            raise DispatchError(f"{self.plan.op}: an integer scalar must fit in 64 bits") from None
        return held[self.first_output] if self.is_plain else self._results(held)

    def _overlaps(self, held: list[Any], outs: Sequence[Any]) -> bool:
        """Whether an out shares memory with an input in a way that the steps cannot bear."""
        for out in outs:
            if out is None:
                continue
            if not out.flags.writeable:
                check_outs(self.plan, held, outs)
            for slot, may_be_out in self.input_slots:
                given = held[slot]
                if (given is out or np.may_share_memory(given, out)) and not (
                    may_be_out and arrays.is_same_view(given, out)
                ):
                    check_outs(self.plan, held, outs)
                    return True
        return False

    def _updates_overlap(self, held: list[Any], outs: Sequence[Any]) -> bool:
        """Whether an input that is updated in place shares memory with another. Refuses one that cannot be written."""
        written = [out for out in outs if out is not None]
        for name, slot in self.updated:
            if not held[slot].flags.writeable:
                raise DispatchError(f"{self.plan.op}: {name} is read-only, but is updated in place")
            if any(np.shares_memory(held[slot], other) for other in written):
                raise DispatchError(f"{self.plan.op}: {name} is updated in place, but overlaps another output")
            written.append(held[slot])
        pairs = ((slot, other) for _, slot in self.updated for other, _ in self.input_slots if other != slot)
        return any(np.may_share_memory(held[slot], held[other]) for slot, other in pairs)

    def _run_timed(self, held: list[Any], timings: list[Timing]) -> None:
        for step, actions in zip(self.steps, self.step_actions, strict=True):
            start = time.perf_counter_ns()
            for action in actions:
                if status := action(held):
                    self._explain(status, action, held)
            timings.append(Timing(step.launches, start, time.perf_counter_ns() - start))

    def _explain(self, status: int, action: cpu.Action, held: list[Any]) -> None:
        if status == OUT_OF_MEMORY:
            raise MemoryError
        step = next(step for step, actions in zip(self.steps, self.step_actions, strict=True) if action in actions)
        cpu.generic_action(step, self.slots)(held)

    def _results(self, held: list[Any]) -> Any:
        if self.plan.is_data_dependent:
            results = [held[self.slots[buffer]] for buffer in self.result_buffers]
        else:
            results = held[self.first_output : self.first_output + len(self.outputs)]
        results = [None if position in self.plan.absent else result for position, result in enumerate(results)]
        return results[0] if len(results) == 1 else tuple(results)

    def _out_of_memory(self) -> DispatchError:
        results = ", ".join(f"{x.spec.dtype}{list(x.spec.shape)} ({x.spec.nbytes:,} bytes)" for x in self.plan.outputs)
        return DispatchError(
            f"{self.plan.op}: this machine lacks the memory for the result {results} and its temporaries"
        )


def _allocator(buffer: Buffer) -> Callable[[], np.ndarray]:
    return buffer_pool.allocator(buffer.spec.shape, arrays.numpy_dtype(buffer.spec.dtype))
