"""Trying a fix before it is offered: the changed call is planned, and shown to PyTorch."""

import warnings
from collections.abc import Iterator
from typing import Any

import torch

from opdispatch.core import dtypes
from opdispatch.npu.device import values
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping import changes
from opdispatch.npu.mapping.adapters import steps_of
from opdispatch.npu.mapping.calls import AclnnCall, Arguments, dtype_name, like, mapped, tensors_in
from opdispatch.npu.mapping.fixes import no_fix
from opdispatch.npu.mapping.plans import outcome_of, outcomes_by_dtype
from opdispatch.npu.mapping.steps import uploaded
from opdispatch.npu.mapping.verdicts import judge
from opdispatch.registry.target import Target
from opdispatch.reports.model import KINDS, Change
from opdispatch.reports.session import Note

Cause = tuple[str, str | None, str | None]  # a note's kind, op and kernel
_REJECTIONS = (RuntimeError, IndexError, ValueError, TypeError, AssertionError)


class Trial:
    """One finding of one call."""

    def __init__(self, note: Note, call: AtenCall, jit_compile: bool) -> None:
        self._note = note
        self._call = call
        self._jit_compile = jit_compile
        self._cause: Cause = (note.kind, note.op, note.kernel)
        self._arguments = call.for_adapters()
        self._causes_now = self._causes(self._arguments, call.target)

    def _causes(self, arguments: Arguments, target: Target) -> set[Cause]:
        try:
            verdict = judge(steps_of(self._call.aten, arguments, target), target, self._jit_compile, no_fix)
        except _REJECTIONS:  # an adapter may compute with the arguments
            return {("refused", None, None)}
        return {(note.kind, note.op, note.kernel) for note in verdict.notes}

    def _is_cured(self, causes: set[Cause]) -> bool:
        """Whether the finding is gone, with nothing as bad in its place, and nothing that could hide it."""
        if self._cause not in self._causes_now or self._cause in causes:
            return False
        if any(kind == "refused" for kind, _, _ in causes):
            return False
        as_bad = {*KINDS[: KINDS.index(self._note.kind) + 1], "host_fallback", "not_modelled"}
        return all(kind not in as_bad for kind, _, _ in causes - self._causes_now)

    def better_chips(self) -> list[str]:
        if self._note.kind not in ("refused", "aicpu"):
            return []
        others = [other for other in self._call.target.on_each_chip() if other != self._call.target]
        return [other.arch.name for other in others if self._is_cured(self._causes(self._arguments, other))]

    def working_changes(self) -> Iterator[tuple[Change, bool]]:
        """Each with whether it newly puts the call on AiCpu. Those that do come last."""
        slow = []
        for change in changes.candidates(self._note, self._call.aten, self._arguments):
            changed = changes.applied(change, self._arguments)
            causes = self._causes(changed, self._call.target)
            if not (self._is_cured(causes) and self._fits_its_surroundings(change)):
                continue
            if not self._pytorch_takes(change, changed):
                continue
            if self._note.kind == "refused" and any(kind == "aicpu" for kind, _, _ in causes):
                slow.append((change, True))
            else:
                yield change, False
        yield from slow

    def _fits_its_surroundings(self, change: Change) -> bool:
        if change.action == "swap":
            return self._forward_takes(str(change.new))
        if change.new is None:
            return True
        given = {dtype_name(x.dtype) for x in tensors_in([self._arguments[name] for name in change.arguments])}
        casts = [(old, change.new) for old in given]
        if change.action == "cast_and_back":
            casts.append((change.new, str(change.old)))
        return all(self._can_cast(old, new) for old, new in casts)

    def _can_cast(self, old: str, new: str) -> bool:
        """Whether the cast that a fix asks for fares better than the call does now."""
        copy = AclnnCall("InplaceCopy", [like([2], getattr(torch, new)), like([2], getattr(torch, old))])
        outcome = outcome_of(copy, self._call.target)
        return outcome.is_accepted if self._note.kind == "refused" else outcome.core == "AiCore"

    def _forward_takes(self, dtype: str) -> bool:
        """A backward op gets another dtype only through its forward op."""
        target = self._call.target
        forward, is_backward, _ = self._call.aten.base.partition("_backward")
        op = target.aten.route(forward).op
        if not is_backward or op is None or op.lower() not in target.registry.ops:
            return True
        outcome = outcomes_by_dtype(op, target).get(dtype)
        return outcome is not None and (self._note.kind == "refused" or outcome.core != "AiCpu")

    def _pytorch_takes(self, change: Change, changed: Arguments) -> bool:
        if change.new is None:
            return True
        if change.action == "swap" and dtypes.is_floating(str(change.old)):
            return True  # PyTorch takes one float for another, though its CPU may lack the kernel
        if self._call.aten.is_random:
            return False  # a trial would use the generator up
        try:
            results = self._computed(changed)
            return change.action == "swap" or _agree(results, self._computed(self._arguments), change)
        except _REJECTIONS:
            return False

    def _computed(self, arguments: Arguments) -> list[torch.Tensor]:
        plain = {name: uploaded(value) for name, value in arguments.items()}
        copies: dict[str, Any] = mapped(changes.copier(plain), plain)
        args = [copies[name] for name in list(self._call.aten.defaults)[: len(self._call.args)]]
        kwargs = {name: copies[name] for name in self._call.kwargs}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return list(tensors_in(values.host_kernel(self._call.aten)(*args, **kwargs)))


def _agree(results: list[torch.Tensor], expected: list[torch.Tensor], change: Change) -> bool:
    """Whether a cast leaves the results as they were."""
    for result, wanted in zip(results, expected, strict=True):
        if result.shape != wanted.shape or (change.action == "cast" and result.dtype != wanted.dtype):
            return False
        is_exact = not (wanted.is_floating_point() or wanted.is_complex() or wanted.is_meta or result.is_meta)
        if is_exact and not torch.equal(result.to(wanted.dtype), wanted):
            return False
    return True
