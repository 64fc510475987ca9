"""An error of the log, explained."""

from dataclasses import asdict, dataclass
from typing import Any

from opdispatch.logs.advice import LOOKUPS, Advice
from opdispatch.logs.incidents import Incident
from opdispatch.output.text import printable
from opdispatch.registry.log_forms import log_forms
from opdispatch.registry.target import Target

LATE = "It surfaced late, so the traceback does not show the failing line."


@dataclass(frozen=True)
class Cause:
    """The fields of the JSON, which docs/why.md describes."""

    op: str | None
    dtype: str | None
    status: int | None
    message: str
    fix: str
    kernel: str | None
    quote: str
    file: str | None
    line: int | None
    source: str | None
    count: int
    ranks: int
    is_warning: bool

    def as_json(self) -> dict[str, Any]:
        """A program may show only the message, so that ends with the log's own words."""
        message = f"{self.message} The log says: {self.quote}" if self.quote else self.message
        return asdict(self) | {"message": message}


def _op_name(incident: Incident, target: Target) -> str | None:
    """A kernel's name stands in only if it is also that of an op."""
    if "op" in incident.fields:
        return incident.fields["op"]
    namesake = target.registry.ops.get(incident.fields.get("kernel", "").lower())
    return namesake.name if namesake else None


def _headline(incident: Incident, op: str | None) -> str:
    fields = incident.fields
    subject = [op] if op else []
    if fields.get("kernel", op) != op:
        subject.append(f"kernel {fields['kernel']}")
    if dtypes := [fields[name] for name in ("dtype", "other_dtype") if name in fields]:
        subject.append(" and ".join(dtypes))
    says = incident.kind.says
    return f"{', '.join(subject)}: {says}." if subject else f"{says[0].upper()}{says[1:]}."


def _meaning(status: int | None) -> str | None:
    if status is None:
        return None
    code = log_forms().codes.get(status)
    return f"Code {status}: {code.means}." if code else f"The meaning of code {status} is not in our facts."


def explained(incident: Incident, target: Target) -> Cause:
    kind, fields = incident.kind, incident.fields
    advice = LOOKUPS[kind.lookup](target, fields) if kind.lookup else Advice()
    op = _op_name(incident, target)
    status = int(fields["status"]) if "status" in fields else None
    sentences = [_headline(incident, op), _meaning(status), advice.difference]
    if incident.is_late:
        sentences.append(LATE)
    file, line, source = incident.user_line or (None, None, None)
    return Cause(
        op=op,
        dtype=fields.get("dtype"),
        status=status,
        message=" ".join(filter(None, sentences)),
        fix=" ".join([kind.fix, *advice.fixes]),
        kernel=fields.get("kernel"),
        quote=printable(incident.quote),
        file=file,
        line=line,
        source=source,
        count=incident.count,
        ranks=len(incident.writers),
        is_warning=kind.is_warning,
    )
