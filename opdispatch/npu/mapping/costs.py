"""The time that a verdict's launches take, and that mending each of its findings would save."""

from dataclasses import replace

from opdispatch.npu.mapping.verdicts import Cost, Verdict
from opdispatch.reports.session import Note
from opdispatch.timing.model import TimeModel


def _saving_ns(note: Note, model: TimeModel) -> int | None:
    if note.kind == "host_fallback":
        return model.transfer_ns(note.nbytes) + model.transfer_ns(note.returned_bytes)
    if note.launch is None or (spent := model.estimate_ns(note.launch)) is None:
        return None
    if note.kind == "aicpu":
        on_aicore = model.estimate_ns(replace(note.launch, core="AiCore")) or 0
        return max(spent - on_aicore, 0)
    return spent


def add_costs(verdict: Verdict, model: TimeModel) -> Cost:
    """Once for a verdict, so that a repeated call only adds up."""
    verdict.notes = [note._replace(estimate_ns=_saving_ns(note, model)) for note in verdict.notes]
    times = [model.estimate_ns(launch) for launches in verdict.launches for launch in launches]
    transfers = [note.estimate_ns for note in verdict.notes if note.kind == "host_fallback"]
    verdict.cost = Cost(sum(filter(None, times + transfers)), unknown_launches=times.count(None))
    return verdict.cost
