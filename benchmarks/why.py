"""Time and peak memory of `opdispatch why` on logs of 1 GiB, or of as many MiB as given. Prints Markdown."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEP = "[rank{rank}]: 2026-01-02 03:04:05,{n} INFO epoch 3, step {n}: loss=0.{n}, lr=1e-4, 812 tokens/s, 训练中\n"
ERROR = """[rank{rank}]: Traceback (most recent call last):
[rank{rank}]:   File "/home/li/train.py", line 12, in forward
[rank{rank}]:     y = gelu(x)
[rank{rank}]: RuntimeError: gelu:Gelu.cpp:31 NPU function error: call aclnnGelu failed, error code is 161002
[rank{rank}]: [ERROR] 2026-01-02-03:04:05 (PID:{n}, Device:0, RankID:{rank}) ERR00100 PTA call acl api failed
[rank{rank}]: [PID: {n}] 2026-01-02-03:04:05.{n} AclNN_Parameter_Error(EZ1001): self not implemented for DT_DOUBLE, \
should be in dtype support list [DT_FLOAT16,DT_FLOAT,].
"""
LAST = b"RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB"
LOGS = {
    "steps, and an error at the end": STEP,
    "the same on one line": STEP.replace("\n", " "),
    "an error that repeats throughout": ERROR,
    "the repeats on one line": ERROR.replace("\n", " "),
}
PEER = "import sys\nfor line in open(sys.argv[1], 'rb'): b'aclnn' in line"


def write(path, template, mebibytes):
    piece = "".join(template.format(rank=n % 8, n=n) for n in range(3000)).encode()
    with path.open("wb") as file:
        while file.tell() < mebibytes << 20:
            file.write(piece)
        file.write(LAST)


def measured(*arguments):
    """A Python process's output, its seconds on the clock and on the CPU, and its peak MiB."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main(mebibytes):
    print("| log | clock | CPU | CPU over a Python loop on its lines | peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.log")
        for name, template in LOGS.items():
            write(path, template, mebibytes)
            output, clock, cpu, peak = measured("-m", "opdispatch", "why", path, "--json")
            causes = json.loads(output)["causes"]
            assert [cause["op"] for cause in causes] == (["Gelu", None] if "Gelu" in template else [None]), causes
            ratio = f"{cpu / measured('-c', PEER, path)[2]:.1f}" if "\n" in template else "-"
            print(f"| {name} | {clock:.0f} s | {cpu:.1f} s | {ratio} | {peak} MiB |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1024)
