"""The processes under a check: finding those that did not join, and leaving none behind."""

import contextlib
import ctypes
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

import psutil

from opdispatch.checking.inbox import Inbox

GRACE_SECONDS = 5  # between asking the processes to end and killing them
LINGER_SECONDS = 30  # for which work may go on after the script has ended
IDLE_SECONDS = 5  # without work, after which a process is not waited for
POLL_SECONDS = 0.02
TORCH_LIBRARY = "libtorch_python"

# Options of Linux's prctl.
SET_PARENT_DEATH_SIGNAL = 1
SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


def _die_with_parent() -> None:
    _prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _has_loaded_torch(process: psutil.Process) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{process.pid}/maps", "rb") as maps:
        return TORCH_LIBRARY.encode() in maps.read()
    return False


def _cpu_seconds(processes: Sequence[psutil.Process]) -> dict[int, float]:
    seconds = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            times = process.cpu_times()
            seconds[process.pid] = times.user + times.system
    return seconds


class Family:
    """A script and all that it starts. On Linux an orphan becomes our child, so a new session hides none."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], inbox: Inbox) -> None:
        self.inbox = inbox
        self._strangers = set(psutil.Process().children(recursive=True))
        self._members: set[psutil.Process] = set()
        self._unjoined: dict[int, str] = {}
        _prctl(SET_CHILD_SUBREAPER, 1)
        before_exec = _die_with_parent if sys.platform == "linux" else None
        self.script = subprocess.Popen(command, env=environment, preexec_fn=before_exec)

    def living(self) -> list[psutil.Process]:
        self._members |= set(psutil.Process().children(recursive=True)) - self._strangers
        for member in [member for member in self._members if not _is_alive(member)]:
            self._members.remove(member)
            if member.pid != self.script.pid and os.name == "posix":
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(member.pid, os.WNOHANG)
        return list(self._members)

    def look_for_unjoined(self) -> None:
        """Importing torch takes far longer than the time between two looks."""
        for member in self.living():
            if member.pid in self.inbox.joined or member.pid in self._unjoined:
                continue
            with contextlib.suppress(psutil.Error):
                command = member.cmdline()
                is_mere_fork = command == psutil.Process(member.ppid()).cmdline()
                if command and not is_mere_fork and _has_loaded_torch(member):
                    self._unjoined[member.pid] = shlex.join(command)

    def wait(self, seconds: float, is_cut_short: Callable[[], bool]) -> list[psutil.Process]:
        """Those that are alive after this long."""
        deadline = time.monotonic() + seconds
        while (living := self.living()) and time.monotonic() < deadline and not is_cut_short():
            self.look_for_unjoined()
            self.inbox.receive(POLL_SECONDS)
        return living

    def let_finish(self, is_cut_short: Callable[[], bool]) -> None:
        """After the script's end, wait for what still works. One that may yet use the device is a gap."""
        deadline = time.monotonic() + LINGER_SECONDS
        living = self.living()
        is_busy = True
        while living and is_busy and time.monotonic() < deadline and not is_cut_short():
            before = _cpu_seconds(living)
            living = self.wait(IDLE_SECONDS, is_cut_short)
            is_busy = not _cpu_seconds(living).items() <= before.items()
        for member in living:
            if self.inbox.has_simulated(member.pid) or (is_busy and member.pid in self.inbox.joined):
                with contextlib.suppress(psutil.Error):
                    self.inbox.add_gap("left_running", shlex.join(member.cmdline()))

    def end(self, is_cut_short: Callable[[], bool]) -> None:
        for member in self.living():
            with contextlib.suppress(psutil.Error):
                member.terminate()
        self.wait(GRACE_SECONDS, is_cut_short)
        deadline = time.monotonic() + GRACE_SECONDS  # another user's process cannot be killed
        while (living := self.living()) and time.monotonic() < deadline:
            for member in living:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            self.inbox.receive(POLL_SECONDS)
        self.script.wait()
        _prctl(SET_CHILD_SUBREAPER, 0)
        self.inbox.drain()
        for process_id, command in self._unjoined.items():
            if process_id not in self.inbox.joined:
                self.inbox.add_gap("not_joined", command)
