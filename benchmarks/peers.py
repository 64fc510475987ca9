"""Large ops beside NumPy and PyTorch as they come, and as an expert would tune them. Prints Markdown.

Tuned, they keep freed memory and torch.compile joins them. That needs glibc and a C++ compiler.
"""

import argparse
import resource
import statistics

import numpy as np
import torch
from workloads import WORKLOADS, keep_freed_memory, seconds

SIDES = (2500, 3001, 4096)


def with_compiled(contenders):
    torch.compiler.reset()
    eager = contenders["PyTorch"]
    compiled = torch.compile(lambda *arguments: eager.func(*arguments), dynamic=False)
    return contenders | {"torch.compile": lambda: compiled(*eager.args)}


def lead(contenders, side):
    """The fastest peer's time over ours."""
    for call in contenders.values():
        np.testing.assert_allclose(call(), contenders["PyTorch"](), rtol=1e-3)
    times = seconds(contenders, side**2)
    ours = times.pop("opdispatch")
    return min(times.values()) / ours


def page_faults(call):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    call()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


def print_row(name, leads, faults=""):
    print(f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in leads)} | {faults} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=SIDES)
    sides = parser.parse_args().sides
    largest = max(sides)
    # These go first, as malloc's settings cannot be taken back.
    untuned, faults = {}, {}
    for name, make in WORKLOADS.items():
        contenders = make(largest)
        untuned[name] = lead(contenders, largest)
        faults[name] = page_faults(contenders["PyTorch"])
    keep_freed_memory()

    columns = ["op", *(f"tuned, {side}" for side in sides), f"untuned, {largest}", "untuned PyTorch's page faults"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    rows = []
    for name, make in WORKLOADS.items():
        rows.append([*(lead(with_compiled(make(side)), side) for side in sides), untuned[name]])
        print_row(name, rows[-1], f"{faults[name]:,}")
    print_row("geometric mean", map(statistics.geometric_mean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
