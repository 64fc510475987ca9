"""A checked process: it starts the simulation once torch is imported, and sends its findings to the check."""

import _thread
import atexit
import contextlib
import importlib.util
import os
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from opdispatch.checking import real_torch_npu, uncaught
from opdispatch.checking.link import Link
from opdispatch.checking.updates import Sender
from opdispatch.core.import_hooks import Execute, ExecutionHook
from opdispatch.registry.porting import porting
from opdispatch.registry.scope import current_target
from opdispatch.reports import line_trace, sites
from opdispatch.reports.session import AbsentName, Choice, Note, Session
from opdispatch.traces import Trace

PROGRESS_SECONDS = 0.25


class Child:
    """A new finding is sent before its call returns. A thread sends the counts, so a call pays nothing for them."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.settings = link.settings
        self.session: Session | None = None
        self.sender: Sender | None = None
        self.steps: Counter[int] = Counter()
        self.simulation = contextlib.ExitStack()

    def started(self) -> Session:
        if self.session is None:
            settings = self.settings
            target = current_target(settings["arch"], settings["release"], settings["cann"])
            self.session = Session(
                Choice(target, settings["release_reason"], settings["soc"]),
                settings["compute"],
                settings["strict"],
                settings["memory"],
            )
            self.session.world_size = settings["world_size"]
            self.session.after_new_finding = self.send_new_finding
            self.restart()
            self.send_before_any_exit()
        return self.session

    def restart(self) -> None:
        if self.session:
            self.session.restart()
            self.session.trace = Trace._opened() if self.settings["trace"] else None
            self.session.after_call = self.send_first_call
            self.sender = Sender(self.link, self.session)
            _thread.start_new_thread(self.send_progress, (self.sender,))  # the script's `threading` does not list it

    def send_before_any_exit(self) -> None:
        exit_now = os._exit

        def send_and_exit(status: int) -> None:
            self.send()
            exit_now(status)

        def send_and_die(number: int, frame: Any) -> None:
            self.send()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        atexit.register(self.send)
        os._exit = send_and_exit  # type: ignore[assignment]
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and signal.getsignal(signal.SIGTERM) in (signal.SIG_DFL, None):
            signal.signal(signal.SIGTERM, send_and_die)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.restart)

    def send(self) -> None:
        if self.sender:
            self.note_line()
            self.sender.send()

    def send_first_call(self) -> None:
        self.started().after_call = None
        self.send()

    def send_new_finding(self) -> None:
        self.note_line()
        if self.sender and not self.sender.send(with_counts=False):
            self.link.report_loss()

    def send_progress(self, sender: Sender) -> None:
        while True:
            self.note_line()
            sender.send()
            if self.link.is_orphaned():
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(PROGRESS_SECONDS)

    def note_line(self) -> None:
        site = sites.here()
        if self.session and sites.owner(site.file) == sites.USER:
            self.session.run.last_seen = sites.place(site)

    def simulate(self) -> None:
        real_torch_npu.require_not_imported()
        from torch.optim.optimizer import register_optimizer_step_post_hook

        from opdispatch.npu import simulating

        self.simulation.enter_context(simulating(self.started()))
        register_optimizer_step_post_hook(self.count_step)

    def count_step(self, optimizer: Any, *_: Any) -> None:
        self.steps[id(optimizer)] += 1
        run = self.started().run
        run.steps = max(run.steps, self.steps[id(optimizer)])
        if self.settings["steps"] and self.steps[id(optimizer)] >= self.settings["steps"]:
            run.outcome = "steps"
            raise SystemExit(0)

    def explain_import(self, name: str, site: sites.Site) -> None:
        message = f"{name} is made for CUDA, and importing it failed here as it will on an Ascend machine"
        fix = "import it only where CUDA is present, and use PyTorch's own ops or torch_npu's on the NPU"
        self.started().add(Note("porting", message, fix), site=site)


class AfterTorch(ExecutionHook):
    """An import hook, so that the script imports torch itself, in whatever environment it has set by then."""

    def __init__(self, child: Child) -> None:
        self.child = child

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ("torch", "torch_npu") or self.is_searching or "torch" in sys.modules:
            return None
        if name == "torch_npu":
            importlib.import_module("torch")
            return importlib.util.find_spec(name)
        return self.wrapped_spec(name)

    def execute(self, original: Execute, module: ModuleType) -> None:
        with line_trace.paused(), real_torch_npu.not_autoloaded():
            original(module)
            self.child.simulate()


class _MissingImports:
    """The last import hook, which is reached only when a package is absent."""

    def __init__(self, child: Child) -> None:
        self.child = child

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        if name in self.child.settings["missed_if_absent"] and sites.is_users(sites.caller()):
            self.child.explain_import(name, sites.here())


def _explain_failed_import(child: Child, error: ImportError, frames: Sequence[traceback.FrameSummary]) -> None:
    """An import that fails inside a library, or a package that is present and lacks its CUDA libraries."""
    users_frames = [frame for frame in frames if sites.owner(frame.filename) == sites.USER]
    involved = {part for frame in frames for part in Path(frame.filename).parts}
    involved.add(str(error.name).partition(".")[0])
    involved.discard("cuda")  # many packages have a folder of that name
    package = next((name for name in porting().packages if name in involved), None)
    if not users_frames or package is None:
        return
    blamed = users_frames[-1]
    if error.name == package and blamed is frames[-1] and package in porting().missed_if_absent:
        return  # _MissingImports has explained it
    child.explain_import(package, sites.Site(blamed.filename, blamed.lineno or 0))


def _explain_absent_name(child: Child, error: AbsentName, frames: Sequence[traceback.FrameSummary]) -> None:
    users_frames = [frame for frame in frames if sites.owner(frame.filename) == sites.USER]
    if users_frames:
        site = sites.Site(users_frames[-1].filename, users_frames[-1].lineno or 0)
        note = Note("refused", str(error), "use a release that has it, or test with hasattr")
        child.started().count(note, None, site)


def _explain_uncaught(child: Child) -> None:
    print_traceback = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, stack: TracebackType | None) -> None:
        if isinstance(error, ImportError):
            _explain_failed_import(child, error, traceback.extract_tb(stack))
        if isinstance(error, AbsentName):
            _explain_absent_name(child, error, traceback.extract_tb(stack))
        print_traceback(kind, error, stack)

    sys.excepthook = hook


def watch_imports(child: Child) -> None:
    sys.meta_path[:] = [AfterTorch(child), *sys.meta_path, _MissingImports(child)]
    _explain_uncaught(child)
    uncaught.send_at_exit(child.link)
    if "torch" in sys.modules:  # a .pth file has imported it
        child.simulate()
