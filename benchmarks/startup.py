"""How long a new process takes, as a share of `import torch`. Prints Markdown."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

DTYPES = ["-m", "opdispatch", "dtypes", "Mul"]
FIRST_MUL = "import numpy as np, opdispatch as od; x = np.ones((4, 4), 'f'); od.execute('Mul', x, x)"


def seconds(arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=environment)
    return time.perf_counter() - start


def one_round():
    with tempfile.TemporaryDirectory() as cache:
        return {
            "`import torch`": seconds(["-c", "import torch"], cache),
            "`opdispatch dtypes Mul`": seconds(DTYPES, cache),
            "the same, `--release 7.1.0`": seconds([*DTYPES, "--release", "7.1.0"], cache),
            "the same, `--release 2.7.1.post3`": seconds([*DTYPES, "--release", "2.7.1.post3"], cache),
            "import and a first Mul, cold cache": seconds(["-c", FIRST_MUL], cache),
            "import and a first Mul, warm cache": seconds(["-c", FIRST_MUL], cache),
        }


if __name__ == "__main__":
    rounds = [one_round() for _ in range(7)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print("| process | seconds | of `import torch` |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} | {median / medians['`import torch`']:.2f} |")
