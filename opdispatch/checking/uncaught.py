"""The exception that ends a checked process, for the report."""

import atexit
import functools
import sys
import threading
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from opdispatch.checking.link import Link
from opdispatch.reports import sites
from opdispatch.reports.model import Place, Uncaught

LONGEST_MESSAGE = 2000  # characters
LONGEST_TRACEBACK = 20_000


def _shortened(text: str, longest: int) -> str:
    """Both ends are kept, since either may name the cause."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}\n[...]\n{text[-longest // 2 :]}"
    return sites.encodable(text.strip("\n"))


def _users_place(frames: Sequence[traceback.FrameSummary]) -> Place | None:
    own = [frame for frame in frames if sites.owner(frame.filename) == sites.USER]
    return sites.place(sites.Site(own[-1].filename, own[-1].lineno or 0)) if own else None


def described(error: BaseException) -> Uncaught:
    stack = traceback.TracebackException.from_exception(error)
    frames = list(stack.stack)
    message = "".join(stack.format_exception_only())
    if isinstance(error, SyntaxError) and error.filename and error.lineno:  # no frame ran the line at fault
        frames.append(traceback.FrameSummary(error.filename, error.lineno, ""))
        message = f"{type(error).__name__}: {error.msg}"
    whole = _shortened("".join(stack.format()), LONGEST_TRACEBACK)
    return Uncaught(_shortened(message, LONGEST_MESSAGE), _users_place(frames), whole)


def send_at_exit(link: Link) -> None:
    """Python keeps an exception whichever `sys.excepthook` is set, but not the text that `sys.exit` was given."""
    last_exit: Uncaught | None = None
    exit_now = sys.exit

    @functools.wraps(exit_now)
    def note_and_exit(status: Any = None, /) -> NoReturn:
        nonlocal last_exit
        if threading.current_thread() is threading.main_thread():
            last_exit = None
            if isinstance(status, str | BaseException):
                message = _shortened(f"SystemExit: {status}", LONGEST_MESSAGE)
                last_exit = Uncaught(message, _users_place(traceback.extract_stack()))
        exit_now(status)

    def send() -> None:
        if (error := getattr(sys, "last_value", None)) is not None:
            link.send("uncaught", described(error))
        elif last_exit:
            link.send("uncaught", last_exit)

    sys.exit = note_and_exit
    atexit.register(send)
