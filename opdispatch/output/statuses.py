"""The command line's exit statuses."""

import enum


class ExitStatus(enum.IntEnum):
    """Of several runs' statuses, the highest counts."""

    FINE = 0
    FOUND = 1  # the chip would refuse, or --fail-on matched
    BAD_USAGE = 2
    SCRIPT_FAILED = 3
