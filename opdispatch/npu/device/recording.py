"""Entering a call in the open check: its findings, its launches and the memory in use."""

import time
from collections.abc import Sequence

import torch

from opdispatch.core.errors import ALLOCATION_FAILED, DispatchError
from opdispatch.core.specs import Launch, Timing
from opdispatch.npu import peak_parts, state
from opdispatch.npu.allocator import allocator
from opdispatch.npu.device.advice import advised
from opdispatch.npu.device.blame import blamed_launches
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.costs import add_costs
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.output.text import size_text
from opdispatch.reports import chip_words, sites
from opdispatch.reports.caveats import Caveat, folded
from opdispatch.reports.session import Note, Session
from opdispatch.traces import Trace, open_traces


class OutOfMemory(DispatchError, torch.OutOfMemoryError):
    """What a strict check raises, for scripts that catch PyTorch's class."""


def _out_of_memory(used: int, limit: int) -> OutOfMemory:
    """The newest block is the one that did not fit."""
    newest = max(allocator.blocks.values(), key=lambda block: block.number)
    reserved = min(allocator.usage.reserved_bytes.current, limit)
    text = chip_words.out_of_memory(newest.size, state.device.index, limit, used - newest.size, reserved)
    return OutOfMemory(text, ALLOCATION_FAILED, chip_refuses=True)


def _note_lack_of_memory(session: Session, used: int, limit: int, padding: int) -> None:
    allocator.settle()
    if used - padding > limit:
        amounts = f"{size_text(used)} or more are in use, and the device has {size_text(limit)}"
        fix = "use a smaller batch, a 16-bit dtype or gradient checkpointing"
        session.count(Note("refused", f"out of memory: {amounts}", fix), None, state.site())
        if session.strict:
            raise _out_of_memory(used, limit)
        session.has_run_out_of_memory = True
    elif used > limit:
        # No refusal, since the chip may take a route that pads less, as for an image of three channels.
        text = "at some point only the padding of a private format passed --memory; the chip may pad less"
        session.add_caveat(text, "refusal")
    elif allocator.usage.reserved_bytes.current > limit:
        # No refusal, since the chip's segments also depend on its streams and on the allocator's settings.
        text = (
            "at some point the tensors fit in --memory, but the allocator's segments that held them did not; "
            "PYTORCH_NPU_ALLOC_CONF=expandable_segments:True wastes less"
        )
        session.add_caveat(text, "refusal")


def note_memory(session: Session, workspace: int = 0, padding: int = 0) -> None:
    run = session.run
    used = allocator.in_use(workspace)
    run.used_device = True
    if used > run.peak_bytes:
        run.peak_bytes = used
        run.peak_at = sites.place(state.site())
        peak_parts.note_peak(session)
    if allocator.capacity is not None and not session.has_run_out_of_memory:
        _note_lack_of_memory(session, used, allocator.capacity, padding)


def note_caveats(session: Session, verdict: Verdict) -> None:
    """For a call that was just judged, so that a repeated one pays nothing."""
    caveats = list(verdict.caveats)
    if verdict.launches and state.allows_private_formats(session.target):
        text = (
            "private formats are allowed, and a tensor in one takes the aclop path or is refused; this report assumes "
            "that none is in one, which torch.npu.config.allow_internal_format = False ensures"
        )
        caveats.append(Caveat(text, "refusal"))
    if caveats:
        session.run.caveats = folded([*session.run.caveats, *caveats])


def _note_jit_compile(session: Session) -> None:
    session.has_warned_of_jit = True
    if session.jit_compile or session.target.aten.behaviour.jit_compile:
        cause = "jit_compile is on" if session.jit_compile else f"jit_compile is on by default on {session.run.arch}"
        message = f"{cause}, so most ops take the aclop path, and may fare otherwise than this report says of aclnn"
        fix = "call torch.npu.set_compile_mode(jit_compile=False) first"
        session.add(Note("porting", message, fix, code="jit_compile"), site=state.site())


def _add_launches(trace: Trace, by_call: Sequence[Sequence[Launch]], start_ns: int, end_ns: int) -> None:
    """The aten call was timed as a whole, and its last aclnn call carries that time."""
    if not by_call:
        return
    *earlier, last = by_call
    for launches in earlier:
        trace._record(launches, [])
    trace._record(last, [Timing(tuple(range(len(last))), start_ns, end_ns - start_ns)])


def record(session: Session, name: str, verdict: Verdict, start_ns: int, call: AtenCall | None = None) -> None:
    end_ns = time.perf_counter_ns()
    if session.jit_compile is not False and verdict.launches and not session.has_warned_of_jit:
        _note_jit_compile(session)
    session.run.calls["not_modelled" if verdict.takes_aclop else verdict.coverage] += 1
    if cost := verdict.cost or (session.time_model and add_costs(verdict, session.time_model)):
        session.run.estimate_ns = (session.run.estimate_ns or 0) + cost.estimate_ns
        session.run.unestimated_launches += cost.unknown_launches
    if verdict.notes:
        site = state.site()
        for note in verdict.notes:
            session.add(note if session.has(note, name, site) else advised(note, call, session, site), name, site)
    if verdict.takes_aclop and state.device.is_capturing:
        message = "this call takes the aclop path, which raises while a graph is captured"
        session.add(Note("refused", message, "make this call outside the graph"), name, state.site())
    for trace in open_traces.get():
        _add_launches(trace, verdict.launches, start_ns, end_ns)
    if session.trace:
        launches = blamed_launches(session, name, verdict, site) if verdict.notes else verdict.launches
        _add_launches(session.trace, launches, start_ns, end_ns)
    note_memory(session, verdict.workspace, verdict.padding)
    if session.after_call:
        session.after_call()
