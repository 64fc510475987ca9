"""Running a script under the check, once for each architecture, and gathering what its processes found."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from opdispatch import registry
from opdispatch.checking import child
from opdispatch.checking.launching import visible_devices
from opdispatch.checking.status_line import status_line
from opdispatch.output.text import counted
from opdispatch.registry.target import Target
from opdispatch.reports.model import Finding, Outcome, Report, Run, merged
from opdispatch.traces import Trace
from opdispatch.traces.joining import joined

GRACE_SECONDS = 10  # between asking the processes to end and killing them
STATUS_SECONDS = 0.25
ENDING_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Options:
    compute: str
    steps: int | None
    timeout: float | None
    memory: int | None
    trace: bool


def _environment(target: Target, options: Options, folder: Path) -> dict[str, str]:
    arch = target.arch.name
    search = [str(Path(__file__).with_name("boot"))]
    if os.environ.get("PYTHONPATH"):
        search.append(os.environ["PYTHONPATH"])
    return os.environ | {
        child.VARIABLE: json.dumps({"arch": arch, "folder": str(folder), **vars(options)}),
        "OPDISPATCH_CHECK_ROOT": os.getcwd(),
        "OPDISPATCH_ARCH": arch,
        registry.VARIABLE: os.pathsep.join(map(str, target.registry.overlays)),
        "PYTHONPATH": os.pathsep.join(search),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",  # a real torch_npu would take the device's name
    }


def _survivors(processes: list[psutil.Process], seconds: float) -> list[psutil.Process]:
    """Those that are alive after this long. Ctrl-C cuts the wait short."""
    deadline = time.monotonic() + seconds
    with contextlib.suppress(KeyboardInterrupt):
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(ENDING_POLL_SECONDS)
    return list(filter(_is_alive, processes))


def _end(process: subprocess.Popen[bytes], patience: float = 0) -> None:
    """End a process and all under it. Each saves its findings when asked to."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        family = [*root.children(recursive=True), root]
        for survivor in _survivors(family, patience):
            with contextlib.suppress(psutil.NoSuchProcess):
                survivor.terminate()
        for survivor in _survivors(family, GRACE_SECONDS):
            with contextlib.suppress(psutil.NoSuchProcess):
                survivor.kill()
    process.wait()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _outcome(exit_status: int) -> Outcome:
    if exit_status == -signal.SIGINT:
        return "interrupted"
    return "failed" if exit_status else "finished"


def _watch(process: subprocess.Popen[bytes], timeout: float | None, status: Callable[[], str]) -> Outcome:
    start = time.monotonic()
    try:
        with status_line() as show:
            while timeout is None or time.monotonic() - start < timeout:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return _outcome(process.wait(STATUS_SECONDS))
                if show:
                    show(f"{status()}, {time.monotonic() - start:.0f} s")
    except KeyboardInterrupt:
        _end(process, patience=1)  # a terminal has sent the script its own interrupt
        return "interrupted"
    _end(process)
    return "timeout"


def _run_once(arguments: Sequence[str], target: Target, options: Options) -> tuple[list[Finding], Run, list[Trace]]:
    arch = target.arch.name
    with tempfile.TemporaryDirectory(prefix="opdispatch-", ignore_cleanup_errors=True) as name:
        folder = Path(name)

        def gathered() -> tuple[list[Finding], Run]:
            return merged(arch, map(Report.load, sorted(folder.glob("*.report"))))

        def status() -> str:
            findings, run = gathered()
            refused = [finding for finding in findings if finding.kind == "refused"]
            calls = counted(sum(run.calls.values()), "call")
            return f"opdispatch {arch}: {calls}, {counted(len(findings), 'finding')} ({len(refused):,} refused)"

        # A CI runner cancels a job with SIGTERM, and that still deserves its report.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            environment = visible_devices(arguments) | _environment(target, options, folder)
            process = subprocess.Popen([sys.executable, *arguments], env=environment)
            outcome = _watch(process, options.timeout, status)
        finally:
            signal.signal(signal.SIGTERM, before)
        findings, run = gathered()
        if outcome != "finished":  # a script that --steps stopped has said so itself
            run.outcome = outcome
        run.exit_status = process.returncode
        return findings, run, [Trace.load(path) for path in sorted(folder.glob("*.trace"))]


def run_checked(arguments: Sequence[str], targets: Sequence[Target], options: Options) -> tuple[Report, Trace]:
    """Run `python ARGUMENTS` for each target, until a run is interrupted."""
    report = Report([], facts_date=targets[0].registry.facts_date)
    traces: list[Trace] = []
    for target in targets:
        findings, run, recorded = _run_once(arguments, target, options)
        report.findings += findings
        report.runs.append(run)
        traces += recorded
        if run.outcome == "interrupted":
            break
    return report, joined(traces)
