"""Reads a whole log: each distinct error once, the root cause first."""

import re
from dataclasses import dataclass, field
from typing import IO

from opdispatch.logs.incidents import Incident, incidents
from opdispatch.logs.passages import Skimmer
from opdispatch.logs.sightings import Spotter
from opdispatch.logs.writers import transcripts
from opdispatch.registry.log_forms import log_forms

MOST_OF_A_KIND = 100
COMPARED_LETTERS = 60
_IDENTIFYING_FIELDS = ("op", "kernel", "status", "dtype", "other_dtype")


@dataclass
class Reading:
    incidents: list[Incident] = field(default_factory=list)  # errors in the log's order, and then warnings
    set_aside: int = 0  # messages that only follow from those
    skimmed_repeats: int = 0  # messages of a long log that were not counted one by one
    is_complete: bool = True  # false if the log has more distinct errors than are kept


def _wording(incident: Incident) -> str:
    """Without the figures in which ranks differ."""
    return re.sub(r"0x\w+|[^A-Za-z]", "", incident.quote)[:COMPARED_LETTERS]


def _fields_agree(first: Incident, second: Incident) -> bool:
    shared = [name for name in _IDENTIFYING_FIELDS if name in first.fields and name in second.fields]
    return all(first.fields[name].lower() == second.fields[name].lower() for name in shared)


def _is_repeat(first: Incident, second: Incident) -> bool:
    if first.kind is not second.kind or not _fields_agree(first, second):
        return False
    if not first.has_reason or not second.has_reason:
        return True
    shorter, longer = sorted((_wording(first), _wording(second)), key=len)
    return not first.kind.differs_by_text or longer.startswith(shorter)  # one may be cut short


def _is_part_of(part: Incident, whole: Incident) -> bool:
    """Whether it says less of the same error, as when ranks with no prefix wrote through each other."""
    if whole.kind.is_warning or whole.kind.depth > part.kind.depth or not _fields_agree(part, whole):
        return False
    if _specificity(whole) <= _specificity(part):
        return False
    is_cut_short = whole.kind.stands_alone and part.kind.differs_by_text and _wording(whole).startswith(_wording(part))
    if part.is_explained and not part.kind.is_vague and not is_cut_short:
        return False
    if "op" in part.fields:
        return "op" in whole.fields
    shares_a_field = any(name in part.fields and name in whole.fields for name in _IDENTIFYING_FIELDS)
    both_crashed = part.kind.blames_kernel and whole.kind.blames_kernel
    return shares_a_field or both_crashed or is_cut_short


def _specificity(incident: Incident) -> int:
    return -list(log_forms().kinds.values()).index(incident.kind)


def _merge(kept: Incident, repeat: Incident) -> None:
    kept.fields = repeat.fields | kept.fields
    kept.user_line = kept.user_line or repeat.user_line
    kept.is_late = (kept.is_late or repeat.is_late) and kept.user_line is None
    kept.writers |= repeat.writers
    if repeat.is_explained and not kept.is_explained:
        kept.quote, kept.is_explained, kept.has_reason = repeat.quote, True, True
    elif repeat.has_reason and not kept.has_reason:
        kept.quote, kept.has_reason = repeat.quote, True


def _add(reading: Reading, incident: Incident) -> None:
    of_its_kind = [kept for kept in reading.incidents if kept.kind is incident.kind]
    same = next((kept for kept in of_its_kind if _is_repeat(kept, incident)), None)
    if same:
        _merge(same, incident)
        same.count += 1
    elif len(of_its_kind) < MOST_OF_A_KIND:
        reading.incidents.append(incident)
    else:
        reading.is_complete = False


def _keep_causes(reading: Reading) -> None:
    errors = [incident for incident in reading.incidents if not incident.kind.is_warning]
    warnings = [incident for incident in reading.incidents if incident.kind.is_warning]
    for part in list(errors):
        whole = next((other for other in errors if other is not part and _is_part_of(part, other)), None)
        if whole:
            _merge(whole, part)
            whole.count = max(whole.count, len(whole.writers))
            errors = [other for other in errors if other is not part]
            reading.set_aside += part.count
    depth = min((error.kind.depth for error in errors), default=0)
    reading.set_aside += sum(error.count for error in errors if error.kind.depth > depth)
    reading.incidents = [error for error in errors if error.kind.depth == depth] + warnings


def read_log(log: IO[bytes]) -> Reading:
    facts = log_forms()
    skimmer, spotter, reading = Skimmer(facts), Spotter(facts), Reading()
    for passage in skimmer.passages(log):
        found: list[Incident] = []
        for transcript in transcripts(passage, facts):
            sightings = spotter.sightings(transcript)
            found += incidents(transcript, sightings, facts)
            reading.set_aside += len([each for each in sightings if each.form.role == "echoes"])
        for incident in sorted(found, key=lambda incident: incident.line_number):
            _add(reading, incident)
            reading.set_aside += incident.trailers
    _keep_causes(reading)
    if not reading.incidents:
        return Reading()
    reading.skimmed_repeats = skimmer.repeats
    reading.is_complete = reading.is_complete and not skimmer.memory.is_overwhelmed
    return reading
