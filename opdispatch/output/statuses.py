"""The command line's exit statuses."""

import enum
from collections.abc import Iterable


class ExitStatus(enum.IntEnum):
    FINE = 0
    FOUND = 1  # the chip would refuse, or --fail-on matched
    BAD_USAGE = 2
    SCRIPT_FAILED = 3
    NO_EVIDENCE = 4  # nothing failed or matched, but nothing was checked or some findings were lost


WORST_FIRST = (
    ExitStatus.SCRIPT_FAILED,
    ExitStatus.BAD_USAGE,
    ExitStatus.FOUND,
    ExitStatus.NO_EVIDENCE,
    ExitStatus.FINE,
)


def worst(statuses: Iterable[ExitStatus]) -> ExitStatus:
    return min(statuses, key=WORST_FIRST.index, default=ExitStatus.FINE)
