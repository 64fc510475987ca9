"""In a checked process: which of the lines that a scan would report do run. A ported script pays nothing for it."""

import abc
import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from opdispatch.checking.link import Link
from opdispatch.registry.scope import current_target
from opdispatch.reports import line_trace, sites

TOOL_ID = 4  # Python sets others aside for debuggers, coverage and profilers
TOOL_NAME = "opdispatch"


class Watcher(abc.ABC):
    def __init__(self, link: Link) -> None:
        self.link = link
        self.seen: set[str] = set()
        # By file and by each line of a statement, the lines of that statement's findings.
        self.awaited: dict[str, dict[int, set[int]]] = {}

    def note_loading(self, file: str) -> None:
        if file in self.seen or sites.owner(os.path.abspath(file)) != sites.USER:
            return
        self.seen.add(file)
        if self.is_hindered():  # so what runs cannot be told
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
            self.start()

    @abc.abstractmethod
    def is_hindered(self) -> bool: ...

    @abc.abstractmethod
    def start(self) -> None: ...

    def awaits(self, code: CodeType) -> bool:
        awaited = self.awaited.get(code.co_filename)
        return awaited is not None and any(line in awaited for _, _, line in code.co_lines())

    def note_line(self, file: str, line: int) -> None:
        awaited = self.awaited.get(file, {})
        if lines := awaited.get(line):
            self.link.send("lines", (os.path.abspath(file), lines))
            self.awaited[file] = {each: others for each, others in awaited.items() if others is not lines}


class _Monitor(Watcher):
    """With `sys.monitoring`, each function and line is heard of once, and then runs at full speed."""

    def __init__(self, link: Link, monitoring: Any) -> None:
        super().__init__(link)
        self.monitoring = monitoring

    def is_hindered(self) -> bool:
        return self.monitoring.get_tool(TOOL_ID) not in (None, TOOL_NAME)

    def start(self) -> None:
        monitoring, events = self.monitoring, self.monitoring.events
        if monitoring.get_tool(TOOL_ID) is None:
            monitoring.use_tool_id(TOOL_ID, TOOL_NAME)
            monitoring.register_callback(TOOL_ID, events.PY_START, self.on_start)
            monitoring.register_callback(TOOL_ID, events.LINE, self.on_line)
            monitoring.set_events(TOOL_ID, events.PY_START)

    def on_start(self, code: CodeType, offset: int) -> Any:
        if self.awaits(code):
            self.monitoring.set_local_events(TOOL_ID, code, self.monitoring.events.LINE)
        return self.monitoring.DISABLE

    def on_line(self, code: CodeType, line: int) -> Any:
        self.note_line(code.co_filename, line)
        return self.monitoring.DISABLE


class _Tracer(Watcher):
    """With a trace function, which is on only while a line is awaited, and never inside an op on the device."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.tracer = self.on_call  # one object, to be known by its identity
        self.is_followed: dict[tuple[str, int, str], bool] = {}  # by function; a code object is slow to hash

    def is_hindered(self) -> bool:
        return sys.gettrace() not in (None, self.tracer)  # a debugger's or coverage's

    def start(self) -> None:
        line_trace.tracer = self.tracer
        sys.settrace(self.tracer)
        if threading.gettrace() is None:
            threading.settrace(self.tracer)

    def stop(self) -> None:
        line_trace.tracer = None
        if sys.gettrace() is self.tracer:
            sys.settrace(None)
        if threading.gettrace() is self.tracer:
            threading.settrace(None)

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code.co_filename not in self.awaited:
            return None
        function = (code.co_filename, code.co_firstlineno, code.co_name)
        is_followed = self.is_followed.get(function)
        if is_followed is None:
            is_followed = self.is_followed[function] = self.awaits(code)
        return self.on_line if is_followed else None

    def on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        file = frame.f_code.co_filename
        if event == "line" and frame.f_lineno in self.awaited[file]:
            self.note_line(file, frame.f_lineno)
            self.is_followed.clear()
            if not any(self.awaited.values()):
                self.stop()
        return self.on_line


def watch(link: Link) -> None:
    """Imports ask for a source's `path_stats`, and `runpy` opens it with `open_code`. Neither stays on the stack."""
    monitoring = getattr(sys, "monitoring", None)
    watcher = _Monitor(link, monitoring) if monitoring else _Tracer(link)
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
