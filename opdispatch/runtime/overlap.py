"""What depends on where the arrays of a call lie in memory: the outs to refuse, and the runs that need guarding."""

import itertools
from collections.abc import Sequence

from opdispatch.core.errors import DispatchError, refusal
from opdispatch.planning.ir import Buffer, Plan, Value
from opdispatch.runtime import fusion
from opdispatch.runtime.backends.base import Array, Backend


def check_outs(plan: Plan, values: Sequence[Array], outs: Sequence[Array | None], backend: Backend) -> None:
    """Refuse an out that is read-only, overlaps another, or covers a contiguous input only in part."""
    label = "self" if plan.out_is_self else "out"
    written = [out for out in outs if out is not None]
    for first, second in itertools.combinations(written, 2):
        if backend.overlaps(first, second):
            raise DispatchError(f"{plan.op}: two of the outputs overlap")
    for out in written:
        if not out.flags.writeable:
            raise DispatchError(f"{plan.op}: {label} is read-only")
        for name, buffer in plan.inputs:
            given = values[slot_of(buffer)]
            if given is not None and _covers_in_part(out, given, backend):
                raise refusal(f"{plan.op}: {label} overlaps part, but not all, of {name}; copy one of them first")


def slot_of(buffer: Buffer) -> int:
    """The slot of an argument or an output, which always has one."""
    assert buffer.slot is not None
    return buffer.slot


def _covers_in_part(out: Array, given: Array, backend: Backend) -> bool:
    are_contiguous = out.flags.c_contiguous and given.flags.c_contiguous
    if not are_contiguous or not backend.may_overlap(out, given):
        return False
    out_start, out_end = backend.byte_bounds(out)
    given_start, given_end = backend.byte_bounds(given)
    return given_start < out_start or given_end > out_end


class Hazards:
    """Tests of whether steps that write straight to the caller's arrays would spoil an input before reading it."""

    def __init__(self, plan: Plan, steps: Sequence[fusion.Step], backend: Backend) -> None:
        self._plan = plan
        self._backend = backend
        self._may_overlap = backend.may_overlap
        self._is_same_view = backend.is_same_view
        # Each input's slot, and whether the steps stay right when it is the very view that is out.
        spoiled = _spoiled_inputs(steps, plan.outputs)
        self._inputs = [(slot_of(given), given not in spoiled) for _, given in plan.inputs]
        self._updated = [(name, slot_of(buffer)) for name, buffer in fusion.updated_inputs(plan)]

    def from_outs(self, held: list[Array], outs: Sequence[Array | None]) -> bool:
        """Whether an out shares memory with an input in a way that the steps cannot bear. Refuses a bad out."""
        for out in outs:
            if out is None:
                continue
            if not out.flags.writeable:
                check_outs(self._plan, held, outs, self._backend)
            for slot, may_be_out in self._inputs:
                given = held[slot]
                if given is not out and not self._may_overlap(given, out):
                    continue
                if may_be_out and self._is_same_view(given, out):
                    continue
                check_outs(self._plan, held, outs, self._backend)
                return True
        return False

    def from_updates(self, held: list[Array], outs: Sequence[Array | None]) -> bool:
        """Whether an input that is updated in place shares memory with another. Refuses one that cannot be written."""
        written = [out for out in outs if out is not None]
        for name, slot in self._updated:
            if not held[slot].flags.writeable:
                raise DispatchError(f"{self._plan.op}: {name} is read-only, but is updated in place")
            if any(self._backend.overlaps(held[slot], other) for other in written):
                raise DispatchError(f"{self._plan.op}: {name} is updated in place, but overlaps another output")
            written.append(held[slot])
        for _, slot in self._updated:
            for other_slot, _ in self._inputs:
                if other_slot != slot and self._may_overlap(held[slot], held[other_slot]):
                    return True
        return False


def _spoiled_inputs(steps: Sequence[fusion.Step], outs: Sequence[Buffer]) -> set[Buffer]:
    """The buffers that these steps would read wrongly, were one of the outs the very same view."""
    out_buffers = set(outs)
    spoiled: set[Buffer] = set()
    is_written = False
    for step in steps:
        writes = [x for x in step.outputs if x.buffer in out_buffers]
        for read in step.inputs:
            if is_written or (writes and not _reads_before_writing(step, read)):
                spoiled.add(read.buffer)
        if writes:
            is_written = True
    return spoiled


def _reads_before_writing(step: fusion.Step, read: Value) -> bool:
    """A pass reads each element just before it writes the one in the same place."""
    return isinstance(step, fusion.Pass) and fusion.is_same_place(read, step.outputs[0])
