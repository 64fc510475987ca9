"""What the chip makes of an aten call: the launches of its steps, and the findings in them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opdispatch.core import dtypes
from opdispatch.core.errors import DispatchError, diagnosis_of, in_call
from opdispatch.core.specs import Launch
from opdispatch.npu.mapping import aclop
from opdispatch.npu.mapping.calls import AclnnCall, dtype_name, tensors_in
from opdispatch.npu.mapping.fixes import NO_FIX, FixFinder, fix_for
from opdispatch.npu.mapping.plans import outcome_of, outcomes_by_dtype, plan_of, spec_of
from opdispatch.planning.planner import dtype_refusal
from opdispatch.registry.target import Target
from opdispatch.reports.caveats import Caveat
from opdispatch.reports.model import Coverage
from opdispatch.reports.session import Note
from opdispatch.reports.sites import Site


class Cost(NamedTuple):
    estimate_ns: int
    unknown_launches: int


@dataclass
class Verdict:
    notes: list[Note] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)
    launches: list[Sequence[Launch]] = field(default_factory=list)  # by aclnn call
    coverage: Coverage = "planned"
    workspace: int = 0
    padding: int = 0  # the most of that workspace that may be private formats' padding
    largest_float: int = 0  # elements in the largest floating result
    is_refused: bool = False
    takes_aclop: bool = False  # any launches are those that aclnn would have made
    blamed: dict[Site, list[Sequence[Launch]]] = field(default_factory=dict, init=False)  # kept by device/blame.py
    is_reusable: bool = True  # no shape in it came from the data
    is_runnable: bool = False  # one of its calls gives the aten op's results, and our kernels can compute that one
    cost: Cost | None = None  # set when it is first recorded, on a chip that has a time model

    @property
    def is_checked(self) -> bool:
        """Whether the chip's own checks were made, so that the CPU's stricter ones need not hold."""
        return self.coverage == "planned" and bool(self.launches or self.is_refused)

    @property
    def is_on_host(self) -> bool:
        return any(note.kind == "host_fallback" for note in self.notes)


def judge(
    steps: Iterable[AclnnCall | Note | Caveat], target: Target, jit_compile: bool = False, find_fix: FixFinder = fix_for
) -> Verdict:
    """Plan the aclnn calls of one aten op, and keep its adapter's notes. A call that fails becomes a note too.

    `jit_compile` says that the script turned it on, which sends the calls down the aclop path.
    """
    verdict = Verdict()
    for step in steps:
        if isinstance(step, Caveat):
            verdict.caveats.append(step)
            continue
        if isinstance(step, Note):
            _add_note(verdict, step)
            continue
        verdict.takes_aclop |= jit_compile
        try:
            _add_call(verdict, step, target, find_fix)
        except DispatchError as error:
            if not verdict.takes_aclop or aclop.has_absent_dtype(step, target):
                verdict.notes.append(_note_of_error(error, step, target, find_fix))
            elif jit_compile:
                cause = f"aclnn would not serve it ({diagnosis_of(error).headline}), but jit_compile is on"
                _add_note(verdict, aclop.aclop_note(cause, target, op=step.op))
    kinds = {note.kind for note in verdict.notes}
    verdict.is_refused = "refused" in kinds
    if "not_modelled" in kinds and not verdict.launches:
        verdict.coverage = "not_modelled"
    return verdict


def _add_note(verdict: Verdict, note: Note) -> None:
    verdict.notes.append(note)
    verdict.takes_aclop |= note.code == "aclop"


def _add_call(verdict: Verdict, call: AclnnCall, target: Target, find_fix: FixFinder) -> None:
    if call.op in target.aten.absent:
        _add_note(verdict, aclop.note_of_absent_op(call, target))
        return
    if call.op.lower() not in target.registry.ops:
        raise DispatchError(f"opdispatch has no facts on aclnn{call.op}")
    if note := aclop.note_of_missing_op(call, target):
        _add_note(verdict, note)
        if not verdict.takes_aclop:
            return
    for tensor in tensors_in(call.args):
        if dtype_name(tensor.dtype) not in dtypes.ITEMSIZE:
            raise DispatchError(f"opdispatch has no facts on {tensor.dtype}")
    if call.reads_values:
        verdict.is_reusable = False
    if call.by_dtype:
        verdict.coverage = "dtype_only"
        launches: Sequence[Launch] = [_launch_by_dtype(call, target)]
    else:
        launches = _add_plan(verdict, call, target)
    verdict.launches.append(launches)
    verdict.notes += _notes_of_launches(launches, call, target, find_fix)


def _padding_bytes(launches: Sequence[Launch]) -> int:
    changes = (launch for launch in launches if launch.kernel == "TransData")
    return sum(abs(launch.outputs[0].nbytes - launch.inputs[0].nbytes) for launch in changes)


def _add_plan(verdict: Verdict, call: AclnnCall, target: Target) -> Sequence[Launch]:
    """Plan a call, enter what it needs and loses, and give its launches."""
    plan = plan_of(call, target)
    if call.finish and plan.is_runnable:
        verdict.is_runnable = True
    if not plan.is_data_dependent:
        verdict.workspace = max(verdict.workspace, plan.workspace_size)
        verdict.padding = max(verdict.padding, min(_padding_bytes(plan.launches), plan.workspace_size))
    for out in plan.outputs:
        if dtypes.is_floating(out.spec.dtype):
            verdict.largest_float = max(verdict.largest_float, math.prod(out.spec.shape))
    verdict.notes += [Note("precision", f"{plan.op}: {text}", op=plan.op) for text in plan.narrowings]
    for text, stake in zip(plan.caveats, plan.stakes, strict=True):
        if text not in plan.narrowings:
            verdict.caveats.append(Caveat(text, stake, [plan.op]))
    if call.is_hidden:
        return [replace(launch, hidden=True) for launch in plan.launches]
    return plan.launches


def _launch_by_dtype(call: AclnnCall, target: Target) -> Launch:
    """One launch stands for a call of which only the dtypes are known."""
    op, arch, x = target.registry.op(call.op), target.arch, call.args[0]
    dtype = dtype_name(x.dtype)
    outcome = outcome_of(call, target)
    if not outcome.is_accepted:
        argument = next(iter(op.accepts), "self")
        raise in_call(dtype_refusal(argument, dtype, outcomes_by_dtype(op.name, target), arch), op.name, arch.name)
    if call.declined:
        return Launch(op.name, op.kernel or op.name, "AiCpu", (spec_of(x),), (), call.declined, arch.name)
    reason = f"{dtype} ends on {outcome.core} on {arch.name}" if outcome.core else "its core is not known"
    return Launch(op.name, op.kernel or op.name, outcome.core, (spec_of(x),), (), reason, arch.name)


def _note_of_error(error: DispatchError, call: AclnnCall, target: Target, find_fix: FixFinder) -> Note:
    if not error.chip_refuses:
        return Note("not_modelled", str(error), op=call.op)
    fix = find_fix(call, target, is_refused=True)
    found = diagnosis_of(error)
    note = Note("refused", found.headline, fix.advice, call.op, dtype=fix.dtype, status=error.status)
    return note._replace(wording=found.wording or found.cause, is_from_aclnn=True)


def _notes_of_launches(
    launches: Iterable[Launch], call: AclnnCall, target: Target, find_fix: FixFinder
) -> Iterator[Note]:
    for launch in launches:
        op, kernel = launch.op, launch.kernel
        if launch.core == "AiCpu":
            fix = NO_FIX if call.declined else find_fix(call, target, is_refused=False)
            message = f"{op} runs {kernel} on AiCpu: {launch.reason}"
            yield Note("aicpu", message, fix.advice, op, kernel, fix.dtype, launch.nbytes, launch=launch)
        if launch.hidden:
            source = launch.inputs[0] if launch.inputs else "a constant"
            copy = launch.outputs[0]
            message = f"{op} launches {kernel}, from {source} to {copy}"
            yield Note("hidden_copy", message, op=op, kernel=kernel, nbytes=copy.nbytes, launch=launch)
