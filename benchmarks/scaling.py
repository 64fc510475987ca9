"""Time and memory from 16 to 90 million elements, beside NumPy and PyTorch with freed memory kept. Prints Markdown."""

import argparse
import math
import tracemalloc

import numpy as np
from matplotlib.figure import Figure
from workloads import WORKLOADS, keep_freed_memory, seconds

SIDES = (4, 32, 256, 1001, 3000, 9487)
PANELS_IN_A_ROW = 4


def extra_bytes(call):
    """The peak allocation beyond the result."""
    tracemalloc.start()
    result = call()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak - min(kept, result.nbytes)


def plot(times, sides, path):
    panel_rows = math.ceil(len(times) / PANELS_IN_A_ROW)
    figure = Figure(figsize=(11, 3 * panel_rows), layout="constrained")
    panels = figure.subplots(panel_rows, PANELS_IN_A_ROW, sharex=True, sharey=True, squeeze=False)
    for panel, (workload, rows) in zip(panels.flat, times.items(), strict=False):
        for name in rows[0]:
            panel.loglog([side**2 for side in sides], [row[name] for row in rows], marker=".", label=name)
        panel.set_title(workload, fontsize=10)
        panel.grid(alpha=0.3)
    figure.supxlabel("elements")
    figure.supylabel("seconds for a call")
    panels[0, 0].legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=SIDES)
    parser.add_argument("--plot", help="write a picture here")
    options = parser.parse_args()
    keep_freed_memory()
    print("| elements |", " | ".join(f"{side**2:,}" for side in options.sides), "| most extra memory |")
    print("|---" * (len(options.sides) + 2) + "|")
    times = {}
    for workload, make in WORKLOADS.items():
        times[workload] = []
        extra = 0
        for side in options.sides:
            contenders = make(side)
            np.testing.assert_allclose(contenders["opdispatch"](), contenders["PyTorch"](), rtol=1e-3)
            extra = max(extra, extra_bytes(contenders["opdispatch"]))
            times[workload].append(seconds(contenders, side**2))
        cells = [
            " / ".join(f"{row[peer] / row['opdispatch']:.1f}" for peer in ("NumPy", "PyTorch"))
            for row in times[workload]
        ]
        print(f"| {workload} | {' | '.join(cells)} | {extra // 1024} KiB |", flush=True)
    if options.plot:
        plot(times, options.sides, options.plot)


if __name__ == "__main__":
    main()
