"""All that needs a GPU, in under 8 minutes: the tests, compute-sanitizer, then the race. Each writes as it goes."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

import opdispatch as od
from opdispatch.runtime.backends import devices

ROOT = Path(__file__).parents[1]
MOST_WORKERS = 8
SANITIZED = "fused or long_gathers or longer_than_shared or alignment"  # between them, these launch every kernel


class Stage(NamedTuple):
    log: str
    seconds: int
    command: list[str]


def stages() -> Iterator[Stage]:
    pytest = [sys.executable, "-m", "pytest", "-v", "--tb=short", "tests/test_cuda_values.py"]
    workers = min(MOST_WORKERS, os.cpu_count() or 1)
    yield Stage("tests.log", 190, [*pytest, "tests/test_cuda_arrays.py", "-n", str(workers)])
    if sanitizer := shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "racecheck"):
            options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
            yield Stage(f"{tool}.log", 70, [sanitizer, *options, *pytest, "-k", SANITIZED])
    else:
        print("compute-sanitizer is not installed, so it is left out", flush=True)
    yield Stage("race.log", 130, [sys.executable, "benchmarks/gpu_race.py"])


def run(stage: Stage, folder: Path) -> str:
    with (folder / stage.log).open("w") as log:
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        process = psutil.Popen(stage.command, cwd=ROOT, env=environment, stdout=log, stderr=subprocess.STDOUT)
        try:
            return "failed" if process.wait(stage.seconds) else "passed"
        except psutil.TimeoutExpired:
            for each in [process, *process.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
            return "ran out of time"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the logs go")
    folder = parser.parse_args().folder
    try:
        devices.named("cuda")  # or the tests would skip, and seem to pass
    except od.DispatchError as error:
        parser.error(str(error))
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = set()
    for stage in stages():
        start = time.monotonic()
        outcome = run(stage, folder)
        outcomes.add(outcome)
        print(f"{folder / stage.log}: {outcome} after {time.monotonic() - start:.0f} s", flush=True)
    return 0 if outcomes == {"passed"} else 1


if __name__ == "__main__":
    raise SystemExit(main())
