"""Time and peak memory of the trace commands, each as a whole process. Prints Markdown.

With another checkout of this project, it runs that one's commands on the same files in turn, and gives ratios to them.
"""

import argparse
import math
import multiprocessing
import os
import random
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent.parent
COMMANDS = {
    "show": "show first.json",
    "export, chrome": "export first.json --format chrome -o chrome.json",
    "export, csv": "export first.json --format csv -o details.csv",
    "export, html": "export first.json --format html -o report.html",
    "import": "import details.csv -o imported.json",
    "diff": "diff first.json second.json",
    "diff, unlike": "diff first.json unlike.json",
}
SIZES_OF_INPUT = {"repeated": 25, "varied": 2000}  # each gives several distinct launches


def planned_calls(arch, sizes):
    """The launches of each call of one step."""
    import opdispatch as od

    calls = []
    for size in range(2, 2 + sizes):
        transposed = od.TensorSpec((size, size), "float32", (1, size))
        other = od.TensorSpec((size, size), "float64" if size % 5 else "float32")
        calls.append(od.prepare("Mul", transposed, other, arch=arch).launches)
        calls.append(od.prepare("Softmax", other, 1, arch=arch).launches)
    return calls


def as_recorded(calls, rng):
    """A call's launches run together, and the first has the times."""
    now_ns = 0
    for call, (first, *others) in enumerate(calls):
        duration_ns = rng.randrange(2_000, 200_000)
        yield replace(first, call=call, group=call, start_ns=now_ns, duration_ns=duration_ns)
        yield from (replace(launch, call=call, group=call) for launch in others)
        now_ns += duration_ns + rng.randrange(50_000)


def as_profiled(calls, rng):
    """Each launch has its own times, and some overlap."""
    now_ns = 0
    launches = ((call, launch) for call, own in enumerate(calls) for launch in own)
    for group, (call, launch) in enumerate(launches):
        duration_ns = rng.randrange(2_000, 200_000)
        yield replace(launch, call=call, group=group, start_ns=now_ns, duration_ns=duration_ns, device=0, blocks=40)
        now_ns += duration_ns + rng.randrange(-1_000, 5_000)


def write(folder, style, launches):
    """The same calls on two chips, and then in a random order."""
    import opdispatch as od

    rng = random.Random(0)
    step, later_step = (planned_calls(arch, SIZES_OF_INPUT[style]) for arch in ("910b", "950"))
    count = round(launches * len(step) / sum(map(len, step)))
    traces = {
        "first": [step[call % len(step)] for call in range(count)],
        "second": [later_step[call % len(step)] for call in range(count)],
        "unlike": rng.choices(step, k=count),
    }
    timed, clock = (as_recorded, "host") if style == "repeated" else (as_profiled, "chip")
    for name, calls in traces.items():
        od.Trace(timed(calls, rng), clock).save(Path(folder, f"{name}.json"))


class Cost(NamedTuple):
    seconds: float  # infinite if it was stopped
    mib: float


def measured(checkout, command, folder, options):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "opdispatch", "trace", *command.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (options.limit, options.limit)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime if options.cpu_time else time.perf_counter() - start
    code = os.waitstatus_to_exitcode(status)
    if code not in (0, -signal.SIGKILL):
        sys.exit(f"`trace {command}` of {checkout} ended with status {code}")
    return Cost(math.inf if code else seconds, usage.ru_maxrss / 1024)


def cost_text(cost):
    return "stopped" if math.isinf(cost.seconds) else f"{cost.seconds:.1f} s, {cost.mib:.0f} MiB"


def cells(command, folder, options):
    checkouts = [HERE, options.other] if options.other else [HERE]
    runs = [[measured(checkout, command, folder, options) for checkout in checkouts] for _ in range(options.runs)]
    costs = [Cost(*map(statistics.median, zip(*own, strict=True))) for own in zip(*runs, strict=True)]
    texts = list(map(cost_text, costs))
    if options.other:
        ours, theirs = costs
        have_ended = math.isfinite(ours.seconds + theirs.seconds)
        texts += [f"{x / y:.2f}" if have_ended else "" for x, y in zip(ours, theirs, strict=True)]
    return texts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="another checkout")
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5, help="each figure is the median of so many")
    parser.add_argument("--limit", type=int, default=120, help="seconds of CPU time after which a command is stopped")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the wall clock, for a busy machine")
    options = parser.parse_args()
    if options.other and not (options.other / "opdispatch").is_dir():
        parser.error(f"{options.other} is not a checkout of opdispatch")
    header = ["trace", "command", "this checkout", *(["the other", "time", "memory"] if options.other else [])]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for style in SIZES_OF_INPUT:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(write, folder, style, options.launches).result()
            for name, command in COMMANDS.items():
                print(f"| {style} | {name} | {' | '.join(cells(command, folder, options))} |", flush=True)


if __name__ == "__main__":
    main()
