"""The one error that users see, and aclnn's status codes."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, replace

MISSING_ARGUMENT = 161001
INVALID_ARGUMENT = 161002
ALLOCATION_FAILED = 207001
TILING_FAILED = 561002
NO_KERNEL = 561103

MOST_CHOICES_LISTED = 24


@dataclass(frozen=True)
class Diagnosis:
    """The parts of an error. Code reads these, and never the sentence that is made of them."""

    cause: str
    hint: str | None = None  # the cause again in plain words, where that is in the chip's wording
    op: str | None = None
    arch: str | None = None
    accepted_on: tuple[str, ...] | None = None  # None where the other architectures were not tried
    accepted_from: str | None = None  # the first later release that accepts the call on this architecture
    wording: str | None = None  # the cause as the chip words it, where that differs
    unlisted: tuple[str, str] | None = None  # the name of a list under `accepts`, and the dtype that it lacks

    @property
    def headline(self) -> str:
        subject = " on ".join(filter(None, (self.op, self.arch)))
        return f"{subject}: {self.cause}" if subject else self.cause

    def __str__(self) -> str:
        sentences = [self.headline]
        if self.hint:
            sentences.append(self.hint)
        if self.accepted_on:
            sentences.append(f"Accepted on {', '.join(self.accepted_on)}")
        elif self.accepted_on is not None and not self.accepted_from:
            sentences.append("No architecture accepts this call")
        if self.accepted_from:
            sentences.append(f"Accepted after an upgrade to {self.accepted_from}")
        return ". ".join(sentences)


class DispatchError(RuntimeError):
    """A refused call, which has written nothing, or a bad file.

    `status` is aclnn's code. `chip_refuses` is false where the cause is this project's or the caller's.
    """

    def __init__(self, message: str | Diagnosis, status: int = INVALID_ARGUMENT, chip_refuses: bool = False) -> None:
        super().__init__(str(message))
        self._diagnosis = message if isinstance(message, Diagnosis) else Diagnosis(message)
        self.status = status
        self.chip_refuses = chip_refuses


def diagnosis_of(error: DispatchError) -> Diagnosis:
    return error._diagnosis


def in_call(
    error: DispatchError, op: str, arch: str | None = None, accepted_on: tuple[str, ...] | None = None
) -> DispatchError:
    """The same error, naming the call that it arose in."""
    found = replace(diagnosis_of(error), op=op, arch=arch, accepted_on=accepted_on, accepted_from=None)
    return DispatchError(found, error.status, error.chip_refuses)


def refusal(message: str | Diagnosis, status: int = INVALID_ARGUMENT) -> DispatchError:
    """An error that the chip would give too."""
    return DispatchError(message, status, chip_refuses=True)


def unknown(kind: str, name: object, known: Iterable[str]) -> DispatchError:
    """An error for a mistyped name, which suggests the nearest known ones."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = [by_lower[match] for match in difflib.get_close_matches(str(name)[:80].lower(), by_lower, cutoff=0.5)]
    if nearest:
        hint = f"; did you mean {' or '.join(nearest)}?"
    elif not by_lower:
        hint = "; there are none here"
    elif len(by_lower) <= MOST_CHOICES_LISTED:
        hint = f"; choose from {', '.join(by_lower.values())}"
    else:
        hint = ""
    return DispatchError(f"unknown {kind} {name!r:.80}{hint}")
