"""Marking a traced call's launches with the findings that are about them."""

from collections.abc import Sequence
from dataclasses import replace

from opdispatch.core.specs import Launch
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.reports.session import Note, Session
from opdispatch.reports.sites import Site


def _is_about(note: Note, launch: Launch) -> bool:
    return note.op == launch.op if note.launch is None else note.launch is launch


def blamed_launches(session: Session, aten: str, verdict: Verdict, site: Site) -> list[Sequence[Launch]]:
    """By aclnn call, for a verdict whose notes have been counted at this site."""

    def marked(launch: Launch) -> Launch:
        notes = [note for note in verdict.notes if _is_about(note, launch)]
        return replace(launch, findings=tuple(session.finding(note, aten, site).identity for note in notes))

    if site not in verdict.blamed:
        verdict.blamed[site] = [tuple(map(marked, launches)) for launches in verdict.launches]
    return verdict.blamed[site]
