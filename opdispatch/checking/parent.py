"""Running a script under the check, once for each architecture, and gathering what its processes found."""

import contextlib
import json
import os
import shlex
import signal
import site
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opdispatch import registry
from opdispatch.checking import link, lone_rank, real_torch_npu, unreached
from opdispatch.checking.command_lines import RUNNER
from opdispatch.checking.family import POLL_SECONDS, Family
from opdispatch.checking.inbox import Inbox
from opdispatch.checking.launching import visible_devices
from opdispatch.checking.spawning import with_boot_folder
from opdispatch.checking.status_line import status_line
from opdispatch.output.text import counted
from opdispatch.registry.porting import porting
from opdispatch.reports.model import Finding, Outcome, Report, Run
from opdispatch.reports.session import Choice
from opdispatch.traces import Trace
from opdispatch.traces.joining import joined

LOOK_SECONDS = 0.25  # between looks at the processes, and updates of the status line
PATIENCE_SECONDS = 1  # for a script to act on the interrupt that a terminal has sent it too
INTERRUPTS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


@dataclass(frozen=True)
class Options:
    compute: str
    steps: int | None
    timeout: float | None
    memory: int | None
    trace: bool
    world_size: int | None = None
    strict: bool = False


def _environment(choice: Choice, options: Options, inbox: Inbox) -> dict[str, str]:
    target = choice.target
    arch = target.arch.name
    variables = {
        "OPDISPATCH_CHECK_ROOT": os.getcwd(),
        "OPDISPATCH_ARCH": arch,
        registry.VARIABLE: os.pathsep.join(map(str, target.registry.overlays)),
        **real_torch_npu.variables(),
    }
    settings = {"arch": arch, "variables": [link.VARIABLE, *variables], **inbox.link_settings(), **vars(options)}
    settings |= {"release": target.release.asked, "cann": target.release.asked_cann, "release_reason": choice.reason}
    settings |= {"soc": choice.soc, "missed_if_absent": sorted(porting().missed_if_absent)}
    search_path = with_boot_folder(os.environ.get("PYTHONPATH"))
    variables |= lone_rank.variables(options.world_size)
    return os.environ | variables | {link.VARIABLE: json.dumps(settings), "PYTHONPATH": search_path}


def _python() -> list[str]:
    """A .pth file can put another sitecustomize ahead of PYTHONPATH, where it would hide ours."""
    file = getattr(sys.modules.get("sitecustomize"), "__file__", None)
    if not file:
        return [sys.executable]
    search_path = map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    behind_ours = [*search_path, sysconfig.get_path("stdlib"), *site.getsitepackages()]
    return [sys.executable] if os.path.dirname(file) in behind_ours else [sys.executable, RUNNER]


class _Signals:
    """Counted rather than raised, so that none breaks off the ending of processes or the report."""

    def __init__(self) -> None:
        self.interrupts = 0
        self.has_lost_findings = False

    def _note(self, number: int, frame: object) -> None:
        if number == link.LOSS_SIGNAL:
            self.has_lost_findings = True
        else:
            self.interrupts += 1

    @contextlib.contextmanager
    def noted(self) -> Iterator[None]:
        interrupts = [getattr(signal, name) for name in INTERRUPTS if hasattr(signal, name)]
        numbers = [number for number in interrupts if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
        if link.LOSS_SIGNAL:
            numbers.append(link.LOSS_SIGNAL)
        with contextlib.ExitStack() as stack:
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, self._note))
            yield


def _outcome(exit_status: int) -> Outcome:
    if exit_status == -signal.SIGINT:
        return "interrupted"
    return "failed" if exit_status else "finished"


def _status(inbox: Inbox, arch: str) -> str:
    findings, run = inbox.gathered(arch)
    refused = [finding for finding in findings if finding.kind == "refused"]
    calls = counted(sum(run.calls.values()), "call")
    return f"opdispatch {arch}: {calls}, {counted(len(findings), 'finding')} ({len(refused):,} refused)"


def _watch(family: Family, arch: str, timeout: float | None, signals: _Signals) -> Outcome:
    start = time.monotonic()
    next_look = start

    def is_late() -> bool:
        return timeout is not None and time.monotonic() - start >= timeout

    with status_line() as show:
        while family.script.poll() is None and not signals.interrupts:
            if is_late():
                return "timeout"
            family.inbox.receive(POLL_SECONDS)
            if time.monotonic() > next_look:
                family.look_for_unjoined()
                if show:
                    show(f"{_status(family.inbox, arch)}, {time.monotonic() - start:.0f} s")
                next_look = time.monotonic() + LOOK_SECONDS
    if family.script.returncode == 0:
        family.let_finish(lambda: signals.interrupts > 0 or is_late())
    if signals.interrupts:
        family.wait(PATIENCE_SECONDS, lambda: signals.interrupts > 1)
        return "interrupted"
    return _outcome(family.script.returncode)


def _run_once(arguments: Sequence[str], choice: Choice, options: Options) -> tuple[list[Finding], Run, list[Trace]]:
    arch = choice.target.arch.name
    signals = _Signals()
    with signals.noted(), contextlib.closing(Inbox()) as inbox:
        environment = visible_devices(arguments) | _environment(choice, options, inbox)
        family = Family([*_python(), *arguments], environment, inbox)
        try:
            outcome = _watch(family, arch, options.timeout, signals)
        finally:
            family.end(lambda: signals.interrupts > 1)
        if signals.has_lost_findings:
            inbox.add_gap("lost")
        if outcome == "finished" and family.script.pid not in inbox.joined:
            inbox.add_gap("not_joined", shlex.join(arguments))
        findings, run = inbox.gathered(arch)
    if outcome != "finished":  # a script that --steps stopped has said so itself
        run.outcome = outcome
    if outcome not in ("timeout", "interrupted"):
        run.last_seen = None
    run.exit_status = family.script.returncode
    run.gaps = inbox.gaps
    if outcome == "failed":
        run.exceptions = list(inbox.exceptions)
    findings += unreached.findings(inbox.lines_run, findings, choice.target)
    choice.enter_in(run)
    run.world_size = options.world_size
    return findings, run, inbox.traces()


def run_checked(arguments: Sequence[str], choices: Sequence[Choice], options: Options) -> tuple[Report, Trace]:
    """Run `python ARGUMENTS` for each chip, until a run is interrupted."""
    report = Report([], facts_date=choices[0].target.registry.facts_date, is_scanned=True)
    traces: list[Trace] = []
    for choice in choices:
        findings, run, recorded = _run_once(arguments, choice, options)
        report.findings += findings
        report.runs.append(run)
        traces += recorded
        if run.outcome == "interrupted":
            break
    return report, joined(traces)
