"""Puts the forms that one writer wrote together into errors."""

from collections.abc import Iterator
from dataclasses import dataclass

from opdispatch.logs.sightings import Sighting
from opdispatch.logs.tracebacks import HEADER, UserLine, traceback_before, warned_line
from opdispatch.logs.writers import Transcript
from opdispatch.registry.log_forms import Kind, LogForms

REACH = 4000  # the most squeezed bytes between two parts of one error
MOST_PARTS = 32


@dataclass
class Incident:
    """One error or warning, with its repeats once they are merged into it."""

    kind: Kind
    fields: dict[str, str]
    quote: str
    user_line: UserLine | None
    is_late: bool
    is_explained: bool  # false if all it has is a code that several causes share
    has_reason: bool  # false if the log, or the passage, ends before the words that say why
    trailers: int
    line_number: int
    writers: set[bytes]
    count: int = 1


def _code_kind(sighting: Sighting, facts: LogForms) -> str | None:
    code = facts.codes.get(int(sighting.fields.get("status", 0)))
    return code.kind if code else None


def _kinds(parts: list[Sighting], facts: LogForms) -> set[str]:
    names = [name for part in parts for name in (part.form.kind, _code_kind(part, facts))]
    return set(filter(None, names))


def _belongs(sighting: Sighting, parts: list[Sighting], transcript: Transcript, facts: LogForms) -> bool:
    last = parts[-1]
    if len(parts) >= MOST_PARTS:
        return False
    if sighting.start < last.end:
        return True
    if sighting.form.role == "opens" or sighting.start - last.end > REACH:
        return False
    if transcript.squeezed.find(HEADER, last.end, sighting.start) >= 0:
        return False
    if sighting.form.role == "introduces":
        accounts = [facts.kinds[part.form.kind] for part in parts if part.form.kind and part.form.role != "opens"]
        return not any(kind.stands_alone or kind.differs_by_text for kind in accounts)
    if len([name for name in _kinds([*parts, sighting], facts) if facts.kinds[name].stands_alone]) > 1:
        return False
    same_form = [part for part in parts if part.form is sighting.form]
    names = ("kernel",) if sighting.form.follows == "kernel" else ("dtype", "op")
    return all(part.fields.get(name) == sighting.fields.get(name) for part in same_form for name in names)


def _grouped(sightings: list[Sighting], transcript: Transcript, facts: LogForms) -> Iterator[list[Sighting]]:
    parts: list[Sighting] = []
    for sighting in sightings:
        if sighting.form.kind is None:
            continue
        if facts.kinds[sighting.form.kind].is_warning:
            yield [sighting]
        elif parts and _belongs(sighting, parts, transcript, facts):
            if not any(part.form is sighting.form and part.fields == sighting.fields for part in parts):
                parts.append(sighting)
        else:
            if parts:
                yield parts
            parts = [sighting]
    if parts:
        yield parts


def _fields(parts: list[Sighting], name: str, facts: LogForms) -> dict[str, str]:
    """The first of each, except that the status which decided the kind wins."""
    fields: dict[str, str] = {}
    for part in reversed(parts):
        fields |= part.fields
    deciding = [part.fields["status"] for part in parts if _code_kind(part, facts) == name]
    if deciding:
        fields["status"] = deciding[0]
    if any(facts.kinds[each].blames_kernel for each in _kinds(parts, facts)):
        fields.pop("op", None)
    return fields


def _best_quote(parts: list[Sighting], name: str) -> str:
    """The cause in CANN's words, else the words that decided the kind, else the first."""
    causes = [part for part in parts if part.form.quotes and part.quote]
    deciding = [part for part in parts if part.form.kind == name and part.quote]
    both = [part for part in causes if part.form.kind == name]
    return [*both, *causes, *deciding, *parts][0].quote


def incidents(transcript: Transcript, sightings: list[Sighting], facts: LogForms) -> Iterator[Incident]:
    previous_end = 0
    for parts in _grouped(sightings, transcript, facts):
        names = _kinds(parts, facts)
        name = next(name for name in facts.kinds if name in names)
        kind, quote = facts.kinds[name], _best_quote(parts, name)
        is_late = any(facts.kinds[each].is_late for each in names)
        if kind.is_warning:
            user_line = warned_line(transcript, parts[0].start, facts.library_paths)
        else:
            user_line, exception = traceback_before(transcript, previous_end, parts[0].start, facts.library_paths)
            previous_end = parts[-1].end
            if exception and kind.after_exception:
                kind, quote = facts.kinds[kind.after_exception], exception
        is_explained = kind.stands_alone or any(part.form.kind == name for part in parts)
        yield Incident(
            kind=kind,
            fields=_fields(parts, name, facts),
            quote=quote,
            user_line=None if is_late else user_line,
            is_late=is_late,
            is_explained=is_explained,
            has_reason=is_explained or any(part.form.quotes for part in parts),
            trailers=len([part for part in parts[1:] if part.form.role == "trails"]),
            line_number=transcript.line_number(parts[0].start),
            writers={transcript.writer},
        )
