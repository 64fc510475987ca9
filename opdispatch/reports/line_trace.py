"""Before Python 3.12, a check sees lines run through a trace function, which slows all code while it is on."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

tracer: Callable[..., Any] | None = None  # the check's, while it awaits a line

_NO_PAUSE = contextlib.nullcontext()


class _Pause:
    def __enter__(self) -> None:
        sys.settrace(None)

    def __exit__(self, *_: object) -> None:
        if sys.gettrace() is None:  # else a debugger has started meanwhile
            sys.settrace(tracer)


def paused() -> contextlib.AbstractContextManager[None]:
    """For a block that runs none of the user's code. Another's trace function is left on."""
    return _Pause() if tracer is not None and sys.gettrace() is tracer else _NO_PAUSE
