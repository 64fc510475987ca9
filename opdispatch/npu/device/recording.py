"""Entering a call in the open check: its findings, its launches and the memory in use."""

import time

from opdispatch.core.specs import Timing
from opdispatch.npu import state
from opdispatch.npu.mapping import facts
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.npu.torch_internals import Memory
from opdispatch.output.text import size_text
from opdispatch.reports import sites
from opdispatch.reports.session import Note, Session
from opdispatch.traces import open_traces

peak_bytes = 0  # since torch.npu.reset_peak_memory_stats


def note_memory(session: Session, workspace: int = 0) -> None:
    global peak_bytes
    used = Memory.live + workspace
    peak_bytes = max(peak_bytes, used)
    session.run.used_device = True
    if used > (before := session.run.peak_bytes):
        session.run.peak_bytes, session.run.peak_at = used, sites.place(state.site())
        if session.memory is not None and before <= session.memory < used:
            amounts = f"{size_text(used)} or more are in use, and the device has {size_text(session.memory)}"
            fix = "use a smaller batch, a 16-bit dtype or gradient checkpointing"
            state.report("refused", f"out of memory: {amounts}", fix)


def _note_jit_compile(session: Session) -> None:
    session.has_warned_of_jit = True
    if session.jit_compile or facts.holds("jit_compile", session.arch):
        cause = "jit_compile is on" + f" by default on {session.arch.name}" * (not session.jit_compile)
        message = f"{cause}, so most ops take the aclop path; this report assumes it off"
        fix = "call torch.npu.set_compile_mode(jit_compile=False) first"
        session.add(Note("porting", message, fix, code="jit_compile"), site=state.site())


def record(session: Session, name: str, verdict: Verdict, start_ns: int) -> None:
    if session.jit_compile is not False and verdict.launches and not session.has_warned_of_jit:
        _note_jit_compile(session)
    session.run.calls[verdict.coverage] += 1
    if verdict.notes:
        site = state.site()
        for note in verdict.notes:
            session.add(note, name, site)
    if session.trace or open_traces.get():
        duration_ns = time.perf_counter_ns() - start_ns
        for trace in (*open_traces.get(), *filter(None, [session.trace])):
            for position, launches in enumerate(verdict.launches):
                is_last = position == len(verdict.launches) - 1
                trace._record(launches, [Timing(tuple(range(len(launches))), start_ns, duration_ns)] * is_last)
    note_memory(session, verdict.workspace)
    if session.after_call:
        session.after_call()
