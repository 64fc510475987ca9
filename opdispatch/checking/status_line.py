"""The terminal's last row, kept out of the region in which the script's own output scrolls."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator

SAVE_CURSOR = "\x1b7"
RESTORE_CURSOR = "\x1b8"
CURSOR_UP = "\x1b[A"
CLEAR_ROW = "\x1b[2K"
SCROLL_ALL_ROWS = "\x1b[r"
INVERTED = "\x1b[7m"
NORMAL = "\x1b[m"


def _send(codes: str) -> None:
    """Leaves the cursor where the script has it."""
    with contextlib.suppress(OSError):  # the terminal has hung up
        print(SAVE_CURSOR + codes + RESTORE_CURSOR, end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def status_line() -> Iterator[Callable[[str], None] | None]:
    """Yields a function that shows a status, or None where there is no terminal."""
    if not sys.stderr or not sys.stderr.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        yield None
        return
    columns, rows = shutil.get_terminal_size()
    go_to_last_row = f"\x1b[{rows};1H"
    scroll_above_last_row = f"\x1b[1;{rows - 1}r"

    def show(status: str) -> None:
        _send(go_to_last_row + CLEAR_ROW + INVERTED + status[: columns - 1] + NORMAL)

    print("\n" + CURSOR_UP, end="", file=sys.stderr)  # frees the last row, if the cursor is on it
    _send(scroll_above_last_row)
    try:
        yield show
    finally:
        _send(SCROLL_ALL_ROWS + go_to_last_row + CLEAR_ROW)
