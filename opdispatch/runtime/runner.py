"""Running a plan on arrays: the checks that depend on the arrays themselves, the allocations, then the steps."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Timing
from opdispatch.kernels.jobs import BadData
from opdispatch.planning.ir import Buffer, Plan
from opdispatch.runtime import fusion
from opdispatch.runtime.backends.base import Action, Array, Backend
from opdispatch.runtime.overlap import Hazards, slot_of

MAX_ELEMENTS = 1 << 56  # NumPy refuses an empty array too, if its other sizes overflow


class Runner:
    """A plan's steps, compiled by a back end. It keeps none of a call's arrays, so threads can share it.

    Each run holds its arrays in one list: the arguments, the outputs, the constants, then the temporaries. A buffer's
    slot is its position there. A guarded Runner is slower, but is right however the outs overlap the inputs.
    """

    def __init__(self, plan: Plan, fuse: bool, backend: Backend, guarded: bool = False) -> None:
        self.plan = plan
        self._fuse = fuse
        self._backend = backend
        self.steps = fusion.steps_of(backend.adapt(plan), fuse, guarded)
        result_buffers = list(plan.outputs)
        if plan.is_data_dependent:
            # The last steps would copy each result to an output that is only an upper bound. Return the results.
            write_backs = self.steps[-len(plan.outputs) :]
            self.steps = self.steps[: -len(plan.outputs)]
            result_buffers = [step.inputs[0].buffer for step in write_backs]

        temporaries = _temporaries(self.steps)
        if any(_is_too_large(buffer) for buffer in (*temporaries, *plan.outputs)):
            raise self._out_of_memory()
        self._slots = _assign_slots(plan, self.steps, temporaries)
        self._result_slots = [self._slots[buffer] for buffer in result_buffers]
        self._first_output = slot_of(plan.outputs[0])
        self._has_one_plain_result = len(plan.outputs) == 1 and not plan.is_data_dependent

        self._upload = backend.upload
        self._scalars = [(scalar.slot, numpy_dtype(scalar.dtype)) for scalar in plan.scalars]
        self._constants = [backend.upload(value, numpy_dtype(dtype)) for value, dtype in plan.constants]
        self._output_allocators = [backend.allocator(buffer.spec) for buffer in plan.outputs]
        self._temporary_allocators = [backend.allocator(buffer.spec) for buffer in temporaries]
        self._actions_by_step = [backend.actions(step, self._slots) for step in self.steps]
        self._actions = [action for actions in self._actions_by_step for action in actions]

        self._hazards = None if guarded else Hazards(plan, self.steps, backend)
        self._updates_inputs = bool(fusion.updated_inputs(plan))
        self._guarded_twin: Runner | None = None

        # `run` with no out and no trace.
        self.run_afresh: Callable[[Sequence[Any]], Any] = self.run
        if self._has_one_plain_result and not (self._constants or temporaries or self._updates_inputs):
            self.run_afresh = self._short_run()

    def _short_run(self) -> Callable[[Sequence[Any]], Any]:
        """The usual call, in half the time. It has written only a new result, so `run` can repeat it for its error."""
        (allocate,) = self._output_allocators
        scalars = self._scalars
        upload = self._upload
        actions = self._actions

        def run(values: Sequence[Any]) -> Any:
            try:
                result = allocate()
                held = [*values, result]
                if scalars:
                    for slot, dtype in scalars:
                        held[slot] = upload(held[slot], dtype)
                for action in actions:
                    if action(held):
                        break
                else:  # no action failed
                    return result
            except (MemoryError, BadData, OverflowError):
                pass
            return self.run(values)

        return run

    def run(self, values: Sequence[Any], outs: Sequence[Any] = (), timings: list[Timing] | None = None) -> Any:
        """Run on a value for each slot before the outputs. An out of None is allocated.

        This is one method because, on small tensors, each further call would show in the time.
        """
        held = list(values)
        hazards = self._hazards
        try:
            for slot, dtype in self._scalars:
                held[slot] = self._upload(held[slot], dtype)
            if self._updates_inputs and hazards and hazards.from_updates(held, outs):
                return self._run_guarded(values, outs, timings)
            if not outs:
                for allocate in self._output_allocators:
                    held.append(allocate())
            elif hazards and hazards.from_outs(held, outs):
                return self._run_guarded(values, outs, timings)
            else:
                for out, allocate in zip(outs, self._output_allocators, strict=True):
                    held.append(allocate() if out is None else out)
            held += self._constants
            for allocate in self._temporary_allocators:
                held.append(allocate())
            if timings is None:
                for action in self._actions:
                    if status := action(held):
                        self._raise_failure(status, action, held)
            else:
                self._run_timed(held, timings)
        except MemoryError:
            raise self._out_of_memory() from None
        except BadData as problem:
            raise DispatchError(f"{self.plan.op} on {self.plan.arch}: {problem}", chip_refuses=True) from None
        except OverflowError:
            raise DispatchError(f"{self.plan.op}: an integer scalar must fit in 64 bits") from None
        if self._has_one_plain_result:
            return held[self._first_output]
        return self._results(held)

    def _run_guarded(self, values: Sequence[Any], outs: Sequence[Any], timings: list[Timing] | None) -> Any:
        if self._guarded_twin is None:
            self._guarded_twin = Runner(self.plan, self._fuse, self._backend, guarded=True)
        return self._guarded_twin.run(values, outs, timings)

    def _run_timed(self, held: list[Array], timings: list[Timing]) -> None:
        self._backend.synchronize()
        for step, actions in zip(self.steps, self._actions_by_step, strict=True):
            start = time.perf_counter_ns()
            for action in actions:
                if status := action(held):
                    self._raise_failure(status, action, held)
            self._backend.synchronize()
            timings.append(Timing(step.launches, start, time.perf_counter_ns() - start))

    def _raise_failure(self, status: int, action: Action, held: list[Array]) -> None:
        for step, actions in zip(self.steps, self._actions_by_step, strict=True):
            if action in actions:
                self._backend.raise_failure(status, step, self._slots, held)

    def _results(self, held: list[Array]) -> Any:
        results = [held[slot] for slot in self._result_slots]
        for position in self.plan.absent:
            results[position] = None
        return results[0] if len(results) == 1 else tuple(results)

    def _out_of_memory(self) -> DispatchError:
        specs = [buffer.spec for buffer in self.plan.outputs]
        results = ", ".join(f"{spec.dtype}{list(spec.shape)} ({spec.nbytes:,} bytes)" for spec in specs)
        return DispatchError(
            f"{self.plan.op}: this machine lacks the memory for the result {results} and its temporaries"
        )


def _buffers(steps: Sequence[fusion.Step]) -> list[Buffer]:
    """Each buffer that the steps touch, once, in order of first use."""
    return list(dict.fromkeys(x.buffer for step in steps for x in (*step.inputs, *step.outputs)))


def _temporaries(steps: Sequence[fusion.Step]) -> list[Buffer]:
    return [buffer for buffer in _buffers(steps) if buffer.slot is None]


def _assign_slots(plan: Plan, steps: Sequence[fusion.Step], temporaries: Sequence[Buffer]) -> dict[Buffer, int]:
    """The plan has given a slot to all but the temporaries, which come after its last."""
    slots = {buffer: buffer.slot for buffer in (*_buffers(steps), *plan.outputs) if buffer.slot is not None}
    first_free = slot_of(plan.outputs[0]) + len(plan.outputs) + len(plan.constants)
    for slot, buffer in enumerate(temporaries, first_free):
        slots[buffer] = slot
    return slots


def _is_too_large(buffer: Buffer) -> bool:
    return math.prod(size for size in buffer.spec.shape if size) > MAX_ELEMENTS
