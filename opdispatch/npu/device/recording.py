"""Entering a call in the open check: its findings, its launches and the memory in use."""

import time

from opdispatch.core.specs import Timing
from opdispatch.npu import peak_parts, state
from opdispatch.npu.allocator import allocator
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.output.text import size_text
from opdispatch.reports import sites
from opdispatch.reports.caveats import Caveat, folded
from opdispatch.reports.session import Note, Session
from opdispatch.traces import Trace, open_traces


def _note_fragmentation(session: Session) -> None:
    """No refusal, since the chip's segments depend on its streams and on the allocator's settings."""
    text = (
        "the tensors fit in --memory, but the allocator's segments that hold them do not; "
        "PYTORCH_NPU_ALLOC_CONF=expandable_segments:True wastes less"
    )
    session.add_caveat(text, "refusal")


def note_memory(session: Session, workspace: int = 0) -> None:
    run = session.run
    used = allocator.in_use(workspace)
    run.used_device = True
    if session.memory is not None and used <= session.memory < allocator.usage.reserved_bytes.current:
        _note_fragmentation(session)
    if used <= run.peak_bytes:
        return
    earlier_peak = run.peak_bytes
    run.peak_bytes = used
    peak_parts.note_peak(session)
    run.peak_at = sites.place(state.site())
    if session.memory is not None and earlier_peak <= session.memory < used:
        amounts = f"{size_text(used)} or more are in use, and the device has {size_text(session.memory)}"
        fix = "use a smaller batch, a 16-bit dtype or gradient checkpointing"
        state.report("refused", f"out of memory: {amounts}", fix)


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


def _add_launches(trace: Trace, verdict: Verdict, start_ns: int, end_ns: int) -> None:
    """The aten call was timed as a whole, and its last aclnn call carries that time."""
    if not verdict.launches:
        return
    *earlier, last = verdict.launches
    for launches in earlier:
        trace._record(launches, [])
    trace._record(last, [Timing(tuple(range(len(last))), start_ns, end_ns - start_ns)])


def record(session: Session, name: str, verdict: Verdict, start_ns: int) -> None:
    end_ns = time.perf_counter_ns()
    if session.jit_compile is not False and verdict.launches and not session.has_warned_of_jit:
        _note_jit_compile(session)
    session.run.calls["not_modelled" if verdict.takes_aclop else verdict.coverage] += 1
    if verdict.notes:
        site = state.site()
        for note in verdict.notes:
            session.add(note, name, site)
    for trace in open_traces.get():
        _add_launches(trace, verdict, start_ns, end_ns)
    if session.trace:
        _add_launches(session.trace, verdict, start_ns, end_ns)
    note_memory(session, verdict.workspace)
    if session.after_call:
        session.after_call()
