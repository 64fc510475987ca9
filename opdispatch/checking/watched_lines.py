"""In a checked process: which of the lines that a scan would report do run.

Python's trace function is on only while such a line is still awaited, so a ported script pays nothing for it.
"""

import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FrameType
from typing import Any

from opdispatch.checking.link import Link
from opdispatch.registry.scope import current_target
from opdispatch.reports import sites


class Watcher:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.seen: set[str] = set()
        # By file and by each line of a statement, the lines of that statement's findings.
        self.awaited: dict[str, dict[int, set[int]]] = {}

    def note_loading(self, file: str) -> None:
        if file in self.seen or sites.owner(os.path.abspath(file)) != sites.USER:
            return
        self.seen.add(file)
        if sys.gettrace() not in (None, self.on_call):  # a debugger's or coverage's, so what runs cannot be told
            return
        with contextlib.suppress(OSError, SyntaxError, ValueError, LookupError, RecursionError):  # Python will say so
            self._watch(file)

    def _watch(self, file: str) -> None:
        from opdispatch.scanning import sources, telltales

        if not os.path.isfile(file):  # a pipe can be read only once
            return
        source = sources.read(Path(file))
        if not telltales.may_have_findings(source.text):
            return
        from opdispatch.scanning import scanner

        settings = self.link.settings
        scanned = scanner.scan_source(source, current_target(settings["arch"], settings["release"], settings["cann"]))
        self.link.send("lines", (os.path.abspath(file), set()))
        if awaited := scanned.lines_by_statement():
            self.awaited[file] = awaited
            sys.settrace(self.on_call)
            threading.settrace(self.on_call)

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self.on_line if frame.f_code.co_filename in self.awaited else None

    def on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        file = frame.f_code.co_filename
        awaited = self.awaited.get(file, {})
        if event == "line" and (lines := awaited.get(frame.f_lineno)):
            self.link.send("lines", (os.path.abspath(file), lines))
            self._stop_awaiting(file, {line: others for line, others in awaited.items() if others is not lines})
        return self.on_line

    def _stop_awaiting(self, file: str, left: dict[int, set[int]]) -> None:
        self.awaited[file] = left
        if not left:
            self.awaited.pop(file, None)
        if not self.awaited:
            sys.settrace(None)
            threading.settrace(None)


def watch(link: Link) -> None:
    """Imports ask for a source's `path_stats`, and `runpy` opens it with `open_code`. Neither stays on the stack."""
    watcher = Watcher(link)
    path_stats: Callable[..., Any] = SourceFileLoader.path_stats
    open_code = io.open_code

    def noting_stats(loader: SourceFileLoader, path: str) -> Any:
        if not loader.name.startswith("opdispatch."):
            watcher.note_loading(path)
        return path_stats(loader, path)

    def noting_open(path: str) -> Any:
        watcher.note_loading(path)
        return open_code(path)

    SourceFileLoader.path_stats = noting_stats  # type: ignore[method-assign,assignment]
    io.open_code = noting_open
    watcher.note_loading(os.path.join(os.getcwd(), sys.argv[0]))  # as Python names a script's code
