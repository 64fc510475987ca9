"""A checked process: it starts the simulation once torch is imported, and leaves its findings in a shared folder."""

import atexit
import contextlib
import importlib.util
import json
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

from opdispatch.core.errors import DispatchError
from opdispatch.reports import sites
from opdispatch.reports.session import Note, Session
from opdispatch.traces import Trace

VARIABLE = "OPDISPATCH_CHECK"
SAVE_SECONDS = 0.5
WORK_PER_SAVE = 20  # the script runs this many times as long as a save took, before the next
CUDA_ONLY = ("apex", "bitsandbytes", "cuda", "cupy", "flash_attn", "flashinfer", "pycuda", "triton", "xformers")


def _new_stem() -> str:
    """A name for one process's files. Such names sort by when the processes started."""
    return f"{time.time_ns()}-{os.getpid()}"


class _Child:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.session: Session | None = None
        self.next_save = 0.0
        self.steps: Counter[int] = Counter()
        self.simulation = contextlib.ExitStack()
        self.stem = _new_stem()

    def started(self) -> Session:
        if self.session is None:
            settings = self.settings
            self.session = Session(settings["arch"], settings["compute"], memory=settings["memory"])
            self.session.after_call = self.save_now_and_then
            self.restart()
            self.save_before_any_exit()
        return self.session

    def restart(self) -> None:
        if self.session:
            self.session.restart()
            self.session.trace = Trace._opened() if self.settings["trace"] else None
            self.stem = _new_stem()

    def save_before_any_exit(self) -> None:
        exit_now = os._exit

        def save_and_exit(status: int) -> None:
            self.save()
            exit_now(status)

        def save_and_die(number: int, frame: Any) -> None:
            self.save()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        atexit.register(self.save)
        os._exit = save_and_exit  # type: ignore[assignment]
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and signal.getsignal(signal.SIGTERM) in (signal.SIG_DFL, None):
            signal.signal(signal.SIGTERM, save_and_die)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.restart)

    def save(self, with_trace: bool = True) -> None:
        session = self.session
        if session and (session.run.used_device or session.report.findings or session.run.outcome != "finished"):
            # The folder is gone if this process has outlived the check.
            with contextlib.suppress(DispatchError):
                session.report.save(Path(self.settings["folder"], f"{self.stem}.report"))
                if session.trace and with_trace:
                    session.trace.save(Path(self.settings["folder"], f"{self.stem}.trace"))

    def save_now_and_then(self) -> None:
        """For the status line, and in case the process is killed."""
        start = time.monotonic()
        if start > self.next_save:
            self.save(with_trace=False)
            self.next_save = start + max(SAVE_SECONDS, WORK_PER_SAVE * (time.monotonic() - start))

    def simulate(self) -> None:
        from torch.optim.optimizer import register_optimizer_step_post_hook

        from opdispatch.npu import simulating

        self.simulation.enter_context(simulating(self.started()))
        if self.settings["steps"]:
            register_optimizer_step_post_hook(self.count_step)

    def count_step(self, optimizer: Any, *_: Any) -> None:
        self.steps[id(optimizer)] += 1
        if self.steps[id(optimizer)] >= self.settings["steps"]:
            self.started().run.outcome = "steps"
            raise SystemExit(0)

    def explain_import(self, name: str, site: sites.Site) -> None:
        message = f"{name} is made for CUDA, and importing it failed here as it will on an Ascend machine"
        fix = "import it only where CUDA is present, and use PyTorch's own ops or torch_npu's on the NPU"
        self.started().add(Note("porting", message, fix), site=site)
        self.save(with_trace=False)


class _AfterTorch:
    """An import hook, so that the script imports torch itself, in whatever environment it has set by then."""

    def __init__(self, child: _Child) -> None:
        self.child = child
        self.is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in ("torch", "torch_npu") or self.is_searching or "torch" in sys.modules:
            return None
        if name == "torch_npu":
            importlib.import_module("torch")
            return importlib.util.find_spec(name)
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_then_simulate(module: ModuleType) -> None:
                execute(module)
                self.child.simulate()

            spec.loader.exec_module = execute_then_simulate  # type: ignore[method-assign]
        return spec


class _MissingImports:
    """The last import hook, which is reached only when a package is absent."""

    def __init__(self, child: _Child) -> None:
        self.child = child

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> None:
        if name in CUDA_ONLY and sites.is_users(sites.caller()):
            self.child.explain_import(name, sites.here())


def _explain_failed_import(child: _Child, error: ImportError, frames: Sequence[traceback.FrameSummary]) -> None:
    """An import that fails inside a library, or a package that is present and lacks its CUDA libraries."""
    users_frames = [frame for frame in frames if sites.owner(frame.filename) == sites.USER]
    involved = {part for frame in frames for part in Path(frame.filename).parts}
    involved.add(str(error.name).partition(".")[0])
    involved.discard("cuda")  # many packages have a folder of that name
    package = next((name for name in CUDA_ONLY if name in involved), None)
    if not users_frames or package is None:
        return
    blamed = users_frames[-1]
    if error.name == package and blamed is frames[-1]:
        return  # _MissingImports has explained it
    child.explain_import(package, sites.Site(blamed.filename, blamed.lineno or 0))


def _explain_uncaught(child: _Child) -> None:
    print_traceback = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, stack: TracebackType | None) -> None:
        if isinstance(error, ImportError):
            _explain_failed_import(child, error, traceback.extract_tb(stack))
        print_traceback(kind, error, stack)

    sys.excepthook = hook


def join() -> None:
    if VARIABLE in os.environ:
        child = _Child(json.loads(os.environ[VARIABLE]))
        sys.meta_path[:] = [_AfterTorch(child), *sys.meta_path, _MissingImports(child)]
        _explain_uncaught(child)
