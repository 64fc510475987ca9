"""Time and peak memory of the trace commands, at 100,000 and 1,000,000 launches. Prints Markdown."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np

import opdispatch as od

SIZES = (100_000, 1_000_000)
COMMANDS = {
    "show": "show 910b.json",
    "export, chrome": "export 910b.json --format chrome -o chrome.json",
    "export, csv": "export 910b.json --format csv -o details.csv",
    "export, html": "export 910b.json --format html -o report.html",
    "import": "import details.csv -o imported.json",
    "diff": "diff 910b.json 950.json",
}


def one_round(arch):
    with od.trace() as trace, od.use_arch(arch):
        for size in range(2, 27):
            x = np.ones((size, size), np.float32)
            od.execute("Softmax", od.execute("Mul", x.T, x.astype(np.float64 if size % 5 else np.float32)), 1)
    return trace.launches


def write(folder, size):
    """Two traces of the same calls. Prints the seconds that saving the first takes."""
    rounds = size // len(one_round("910b"))
    for arch in ("950", "910b"):
        launches = one_round(arch)
        trace = od.Trace(
            replace(x, call=x.call + 100 * at, group=x.group + 100 * at, start_ns=None)
            for at in range(rounds)
            for x in launches
        )
        start = time.perf_counter()
        trace.save(os.path.join(folder, f"{arch}.json"))
    print(time.perf_counter() - start)


def measured(arguments, folder):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "opdispatch", "trace", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss // 1024} MiB"


def main():
    rows = {name: [] for name in ("save", *COMMANDS)}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            seconds = float(subprocess.check_output([sys.executable, __file__, folder, str(size)]))
            rows["save"].append(f"{seconds:.1f} s")
            for name, command in COMMANDS.items():
                rows[name].append(measured(command.split(), folder))
    print("| launches |", " | ".join(f"{size:,}" for size in SIZES), "|\n|---|---|---|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if sys.argv[1:]:  # main runs this file again, to write the traces
        write(folder=sys.argv[1], size=int(sys.argv[2]))
    else:
        main()
