"""What failures look like in a log. Only `opdispatch why` reads the file."""

import functools
import re
from typing import Literal

from pydantic import BaseModel, ConfigDict, model_validator

from opdispatch.registry import FACTS_FOLDER
from opdispatch.registry.document import Document
from opdispatch.registry.loader import validated

Lookup = Literal["dtypes", "kernel_dtypes", "collective_dtypes", "op", "aten"]

# Of a form's place in an error. It `opens` one, or `introduces` CANN's account of one, or `explains` the open one.
# A form that `trails` is a cause only if nothing else is, and one that `echoes` never is.
Role = Literal["opens", "introduces", "explains", "trails", "echoes"]

SHORTEST_GATE = 5
FIELDS = frozenset({"op", "kernel", "status", "dtype", "other_dtype", "listed"})

# What a form's `then` may hold in place of a group. `<known_status>` is one of the file's codes.
PLACEHOLDERS = {
    "<op>": r"(?P<op>\w{1,80}?)",
    "<kernel>": r"(?P<kernel>\w{1,80})",
    "<status>": r"(?P<status>\d{6}|\d{1,5}(?!\d)|\d)",
    "<dtype>": r"(?P<dtype>[A-Z0-9_]{1,30})",
    "<other_dtype>": r"(?P<other_dtype>[A-Z0-9_]{1,30})",
    "<torch_dtype>": r"(?:at::k|torch\.)?(?P<dtype>\w{1,30})",
}


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Kind(_Entry):
    says: str
    fix: str
    lookup: Lookup | None = None  # which facts add to the fix
    depth: int = 0  # it is set aside if the log has an error of a smaller depth, from which it may follow
    is_warning: bool = False
    is_late: bool = False  # the traceback is not that of the failing call
    is_vague: bool = False  # any fuller account of the same call replaces it
    blames_kernel: bool = False  # the op that reports it is not the culprit
    stands_alone: bool = False  # two such kinds are never parts of one error
    differs_by_text: bool = False  # two of this kind are distinct if the log words them differently
    after_exception: str | None = None  # the kind that it becomes at the end of a Python exception


class Code(_Entry):
    kind: str
    means: str


class Form(_Entry):
    start: str  # its first words
    then: str = ""  # a regular expression for the rest, whose groups are among FIELDS
    gate: str | None = None  # the words by which it is sought, where `start` is too common
    role: Role = "explains"
    kind: str | None = None
    quotes: bool = False  # the cause comes next, in CANN's words
    follows: Literal["argument", "kernel", "word"] | None = None  # the word before it is quoted, and may be a field
    op: str | None = None  # these two are for a form that implies them
    dtype: str | None = None

    @property
    def sought(self) -> bytes:
        return (self.gate or self.start).replace(" ", "").encode()


class LogForms(_Entry):
    kinds: dict[str, Kind]
    codes: dict[int, Code]
    forms: tuple[Form, ...]
    torch_dtypes: dict[str, str]
    writer_prefixes: tuple[re.Pattern[str], ...]
    doubtful_writer_prefixes: tuple[re.Pattern[str], ...]
    other_prefixes: tuple[re.Pattern[str], ...]
    library_paths: tuple[str, ...]

    def pattern(self, form: Form) -> re.Pattern[bytes]:
        """For text without white space."""
        known_status = rf"(?P<status>{'|'.join(map(str, self.codes))})"
        then = form.then.replace("<known_status>", known_status)
        for name, group in PLACEHOLDERS.items():
            then = re.sub(f"(?<!P){name}", group.replace("\\", r"\\"), then)
        return re.compile((re.escape(form.start.replace(" ", "")) + "".join(then.split())).encode())

    @model_validator(mode="after")
    def _check_references(self) -> "LogForms":
        named = [form.kind for form in self.forms if form.role != "echoes"]
        named += [code.kind for code in self.codes.values()]
        named += [kind.after_exception for kind in self.kinds.values() if kind.after_exception]
        for name in named:
            if name not in self.kinds:
                raise ValueError(f"the kind {name} is not listed")
        for form in self.forms:
            if len(form.sought) < SHORTEST_GATE:
                raise ValueError(f"the form {form.start!r} needs a gate of at least {SHORTEST_GATE} characters")
            if strangers := set(self.pattern(form).groupindex) - FIELDS:
                raise ValueError(f"the form {form.start!r} has the unknown field {min(strangers)}")
        return self


@functools.cache
def log_forms() -> LogForms:
    document = Document(FACTS_FOLDER / "registry.d" / "logs" / "errors.yaml", is_built_in=True)
    return validated(LogForms, document.data, document)
