"""The one error that users see, and aclnn's status codes."""

import difflib
from collections.abc import Iterable

MISSING_ARGUMENT = 161001
INVALID_ARGUMENT = 161002
NO_KERNEL = 561103


class DispatchError(RuntimeError):
    """A refused call, which has written nothing, or a bad file.

    `status` is aclnn's code. `chip_refuses` is false where the cause is this project's or the caller's.
    """

    def __init__(self, message: str, status: int = INVALID_ARGUMENT, chip_refuses: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.chip_refuses = chip_refuses


def refusal(message: str, status: int = INVALID_ARGUMENT) -> DispatchError:
    """An error that the chip would give too."""
    return DispatchError(message, status, chip_refuses=True)


def unknown(kind: str, name: object, known: Iterable[str]) -> DispatchError:
    """An error for a mistyped name, which suggests the nearest known ones."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = [by_lower[match] for match in difflib.get_close_matches(str(name)[:80].lower(), by_lower, cutoff=0.5)]
    hint = f"; did you mean {' or '.join(nearest)}?" if nearest else ""
    if not nearest and len(by_lower) <= 24:
        hint = f"; choose from {', '.join(by_lower.values())}"
    return DispatchError(f"unknown {kind} {name!r:.80}{hint}")
