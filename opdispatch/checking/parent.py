"""Running a script under the check, once for an architecture, and gathering what its processes found."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from opdispatch import registry
from opdispatch.checking import child
from opdispatch.output.text import counted
from opdispatch.reports.model import Finding, Outcome, Report, Run, merged
from opdispatch.traces import Trace

GRACE_SECONDS = 10  # between asking the processes to end and killing them


@dataclass(frozen=True)
class Options:
    compute: str
    steps: int | None
    timeout: float | None
    memory: int | None
    trace: bool


def _devices(arguments: Sequence[str]) -> dict[str, str]:
    """`accelerate launch` starts several processes only where it sees several devices."""
    match = re.match(r"-m accelerate\S* .*?--num[-_]processes[ =](\d{1,3})\b", " ".join(arguments))
    return {"ASCEND_RT_VISIBLE_DEVICES": ",".join(map(str, range(int(match[1]))))} if match else {}


def _environment(arch: str, options: Options, folder: Path) -> dict[str, str]:
    search = [str(Path(__file__).with_name("boot")), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {
        child.VARIABLE: json.dumps({"arch": arch, "folder": str(folder), **vars(options)}),
        "OPDISPATCH_CHECK_ROOT": os.getcwd(),
        "OPDISPATCH_ARCH": arch,
        registry.VARIABLE: os.pathsep.join(map(str, registry.current().overlays)),
        "PYTHONPATH": os.pathsep.join(search),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",  # a real torch_npu would take the device's name
    }


@contextlib.contextmanager
def _status_line() -> Iterator[Callable[[str], None] | None]:
    """The terminal's last row, kept out of the region in which the script's own output scrolls."""
    if not sys.stderr.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        yield None
        return
    columns, rows = shutil.get_terminal_size()

    def write(text: str) -> None:
        print(f"\x1b7{text}\x1b8", end="", file=sys.stderr, flush=True)

    print("\n\x1b[A", end="", file=sys.stderr)
    write(f"\x1b[1;{rows - 1}r")
    try:
        yield lambda status: write(f"\x1b[{rows};1H\x1b[2K\x1b[7m{status[: columns - 1]}\x1b[m")
    finally:
        write(f"\x1b[r\x1b[{rows};1H\x1b[2K")


def _end(process: subprocess.Popen[bytes], patience: float = 0) -> None:
    """End a process and all under it. Each saves its findings when asked to."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        alive = [*root.children(recursive=True), root]
        for seconds, act in ((patience, psutil.Process.terminate), (GRACE_SECONDS, psutil.Process.kill)):
            deadline = time.monotonic() + seconds
            with contextlib.suppress(KeyboardInterrupt):
                while (alive := list(filter(_is_alive, alive))) and time.monotonic() < deadline:
                    time.sleep(0.05)
            for each in alive:
                with contextlib.suppress(psutil.NoSuchProcess):
                    act(each)
    process.wait()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _watch(process: subprocess.Popen[bytes], timeout: float | None, status: Callable[[], str]) -> Outcome:
    start = time.monotonic()
    try:
        with _status_line() as show:
            while timeout is None or time.monotonic() - start < timeout:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    code = process.wait(0.25)
                    return "interrupted" if code == -signal.SIGINT else "failed" if code else "finished"
                if show:
                    show(f"{status()}, {time.monotonic() - start:.0f} s")
    except KeyboardInterrupt:
        _end(process, patience=1)  # a terminal has sent the script its own interrupt
        return "interrupted"
    _end(process)
    return "timeout"


def run_checked(arguments: Sequence[str], arch: str, options: Options) -> tuple[list[Finding], Run, list[Trace]]:
    """Run `python ARGUMENTS`."""
    with tempfile.TemporaryDirectory(prefix="opdispatch-", ignore_cleanup_errors=True) as name:
        folder = Path(name)

        def gathered() -> tuple[list[Finding], Run]:
            return merged(arch, map(Report.load, sorted(folder.glob("*.report"))))

        def status() -> str:
            findings, run = gathered()
            refused = sum(finding.kind == "refused" for finding in findings)
            calls = counted(sum(run.calls.values()), "call")
            return f"opdispatch {arch}: {calls}, {counted(len(findings), 'finding')} ({refused:,} refused)"

        # A CI runner cancels a job with SIGTERM, and that still deserves its report.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            environment = _devices(arguments) | _environment(arch, options, folder)
            process = subprocess.Popen([sys.executable, *arguments], env=environment)
            outcome = _watch(process, options.timeout, status)
        finally:
            signal.signal(signal.SIGTERM, before)
        findings, run = gathered()
        run.outcome = run.outcome if outcome == "finished" else outcome
        run.exit_status = process.returncode
        return findings, run, [Trace.load(path) for path in sorted(folder.glob("*.trace"))]
