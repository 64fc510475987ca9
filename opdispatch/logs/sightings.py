"""Finds the forms in what one writer wrote, and reads their fields."""

import re
from dataclasses import dataclass

from opdispatch.core.dtypes import DTYPES, chip_name
from opdispatch.logs.writers import Transcript
from opdispatch.registry.log_forms import Form, LogForms

LONGEST_QUOTE = 600

_TIME = r"\d{4}-\d\d-\d\d-[\d:.]+"
_STAMP = re.compile(rf"\s*(?:\[PID: ?\d+\]\s*)?(?:{_TIME}\s*)?(?:\w+\(E\w\d{{4}}\):\s*)?")
_QUOTE_END = re.compile(r"\n|\[(?:FUNC|THREAD|ERROR)\b|Trace[Bb]ack \(")


@dataclass(frozen=True)
class Sighting:
    form: Form
    start: int
    end: int
    fields: dict[str, str]
    quote: str  # the cause that follows a form which quotes, or else the form's own words


class Spotter:
    def __init__(self, facts: LogForms) -> None:
        self._patterns = [(form, facts.pattern(form)) for form in facts.forms]
        self._dtypes = {chip_name(dtype).removeprefix("DT_"): dtype for dtype in DTYPES} | {"BF16": "bfloat16"}
        self._torch_dtypes = {name.lower(): dtype for name, dtype in facts.torch_dtypes.items()}
        self._torch_dtypes |= {dtype: dtype for dtype in DTYPES}

    def sightings(self, transcript: Transcript) -> list[Sighting]:
        found = [
            self._read(transcript, form, match)
            for form, pattern in self._patterns
            for match in pattern.finditer(transcript.squeezed)
        ]
        return sorted(found, key=lambda sighting: sighting.start)

    def _read(self, transcript: Transcript, form: Form, match: re.Match[bytes]) -> Sighting:
        fields = {name: _field(transcript, match, name) for name, text in match.groupdict().items() if text is not None}
        for name in fields.keys() & {"dtype", "other_dtype"}:
            fields[name] = self._dtype(fields[name])
        if "listed" in fields:
            names = re.findall(r"DT_(\w+)", fields["listed"])
            fields["listed"] = " ".join(self._dtypes.get(name, name.lower()) for name in names)
        if form.follows:
            words = re.findall(r"\w+", transcript.before(match.start(), 80), re.ASCII)
            fields[form.follows] = words[-1] if words else ""
        fields |= form.model_dump(include={"op", "dtype"}, exclude_none=True)
        quote = _quote(transcript, match.end() if form.quotes else match.start())
        if form.follows:
            quote = f"{fields[form.follows]} {quote}"
        return Sighting(form, match.start(), match.end(), {name: text for name, text in fields.items() if text}, quote)

    def _dtype(self, name: str) -> str:
        """Our name for it, or nothing. A capital of the next word may cling to it."""
        known = self._dtypes.get(name) or self._torch_dtypes.get(name.lower())
        return known or self._dtypes.get(name[:-1], "")


def _field(transcript: Transcript, match: re.Match[bytes], name: str) -> str:
    """Without white space, a name that ends its form runs on into the next words. Those are cut off here."""
    start, end = match.span(name)
    if end < match.end() or name == "status":
        return match[name].decode()
    written = transcript.between(start, end).rstrip()
    is_only_wrapped = " " not in written and transcript.squeezed[end : end + 1] in (b".", b",", b"_", b"]")
    return match[name].decode() if is_only_wrapped else re.split(r"\W", written, flags=re.ASCII)[0]


def _quote(transcript: Transcript, position: int) -> str:
    text = transcript.after(position, 2 * LONGEST_QUOTE)
    text = _STAMP.sub("", text, count=1)
    return _QUOTE_END.split(text, maxsplit=1)[0].strip()[:LONGEST_QUOTE]
