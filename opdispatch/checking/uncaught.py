"""The exception that ends a checked process, for the report."""

import sys
import traceback

from opdispatch.checking.link import Link
from opdispatch.reports import sites
from opdispatch.reports.model import Uncaught

LONGEST_MESSAGE = 2000  # characters
LONGEST_TRACEBACK = 20_000


def _shortened(text: str, longest: int) -> str:
    """Both ends are kept, since either may name the cause."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}\n[...]\n{text[-longest // 2 :]}"
    return sites.encodable(text.strip("\n"))


def described(error: BaseException) -> Uncaught:
    stack = traceback.TracebackException.from_exception(error)
    users_frames = [frame for frame in stack.stack if sites.owner(frame.filename) == sites.USER]
    place = sites.place(sites.Site(users_frames[-1].filename, users_frames[-1].lineno or 0)) if users_frames else None
    message = _shortened("".join(stack.format_exception_only()), LONGEST_MESSAGE)
    return Uncaught(message, place, _shortened("".join(stack.format()), LONGEST_TRACEBACK))


def send(link: Link) -> None:
    """At exit. Python keeps the exception whichever `sys.excepthook` the script has set."""
    if (error := getattr(sys, "last_value", None)) is not None:
        link.send("uncaught", described(error))
