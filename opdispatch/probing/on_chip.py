"""Try ops with each dtype on this Ascend chip: python probe.py -o seen.json

`opdispatch probe script` wrote this file, and `opdispatch probe overlay seen.json` reads what it saves.
It needs Python 3.8 or later, torch and torch_npu. Run it again to go on where it stopped.

It saves the chip's name, the versions of torch, torch_npu and CANN, and what became of each call.
It saves no error's text and nothing else about this machine, and it sends nothing anywhere.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import os
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from typing import IO, Any

FORMAT = "opdispatch probe"
VERSION = 1
START_SECONDS = 600  # for importing torch and starting the device
SAVE_SECONDS = 1
SAVE_SPACING = 50  # the time between saves is at least so many times what one takes

# These tables are filled in when the script is written. In a call, `t(2, 3)` is a tensor of ones in the dtype on trial.
DTYPES: dict[str, str] = {}
CALLS: dict[str, Any] = {}

FAILED_CALL = re.compile(r"call aclnn(\w{1,80}) failed")
STATUS = re.compile(r"error code is (\d{1,9})")
DTYPE_CAUSES = (
    re.compile(r"(?P<argument>\w{1,40})(?:\[\d+\])? not implemented for (?P<dtype>DT_\w+)"),
    re.compile(r"dtype or format is not supported, get io input info is \w+\((?P<dtype>DT_\w+)"),
)
FALLBACK = re.compile(r"The operator '\w+::(\w{1,80})[\w.]*' is not currently supported on the NPU backend")


# The worker, which makes the calls


class NoInput(Exception):
    """A tensor could not be put on the device, so the op was not tried."""


class Inputs:
    """Makes tensors on the host and uploads them, which needs no kernel of the chip's."""

    def __init__(self, torch: Any, dtype: str) -> None:
        self.torch, self.name = torch, dtype

    @property
    def dtype(self) -> Any:
        if not hasattr(self.torch, self.name):
            raise NoInput
        return getattr(self.torch, self.name)

    def __call__(self, *shape: int, dtype: str | None = None) -> Any:
        wanted = getattr(self.torch, dtype) if dtype else self.dtype
        try:
            tensor = self.torch.ones(shape).to(wanted).to("npu")
            self.torch.npu.synchronize()
        except Exception:
            raise NoInput from None
        if tensor.dtype != wanted:  # torch_npu may narrow it
            raise NoInput
        return tensor


def read_error(text: str) -> dict[str, Any]:
    """Only names and numbers are kept, since the text may hold paths."""
    failed = FAILED_CALL.search(text)
    if not failed:
        return {"outcome": "failed"}
    result: dict[str, Any] = {"outcome": "refused", "by": failed[1], "cause": "other"}
    if status := STATUS.search(text):
        result["status"] = int(status[1])
    for pattern in DTYPE_CAUSES:
        match = pattern.search(text)
        for dtype, chip_name in DTYPES.items():
            if match and match["dtype"] == chip_name:
                return {**result, "cause": "dtype", "dtype": dtype, "argument": match.groupdict().get("argument")}
    return result


def attempt(torch: Any, op: str, dtype: str, printed: IO[bytes]) -> dict[str, Any]:
    """Make one call. torch_npu may warn through Python, or print to the file `printed`."""
    printed.seek(0)
    printed.truncate()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            CALLS[op](torch.ops.aten, Inputs(torch, dtype))
            torch.npu.synchronize()
            result: dict[str, Any] = {"outcome": "accepted"}
        except NoInput:
            return {"outcome": "no_input"}
        except Exception as error:
            result = read_error(str(error))
    printed.seek(0)
    said = " ".join([printed.read().decode(errors="replace"), *(str(each.message) for each in caught)])
    fallback = FALLBACK.search(said)
    if fallback and result["outcome"] != "refused":
        return {"outcome": "host", "by": fallback[1]}
    return result


def is_healthy(torch: Any) -> bool:
    """After a kernel has crashed, every later call of the process fails."""
    try:
        torch.ones(1).to("npu").cpu()
        torch.npu.synchronize()
    except Exception:
        return False
    return True


def cann_version() -> str | None:
    for module in ("torch_npu.npu.utils", "torch_npu.utils"):
        with contextlib.suppress(Exception):  # older releases cannot tell
            return str(importlib.import_module(module).get_cann_version("CANN")) or None
    return None


def start_device(torch: Any) -> dict[str, Any]:
    """Choose aclnn over the older path, and say which chip and versions these are."""
    torch_npu = importlib.import_module("torch_npu")
    torch.npu.set_compile_mode(jit_compile=False)
    torch.npu.config.allow_internal_format = False
    return {
        "chip": torch.npu.get_device_name(0),
        "torch": str(torch.__version__),
        "torch_npu": str(torch_npu.__version__),
        "cann": cann_version(),
    }


def work() -> None:
    """Answer each line of the standard input with one line of JSON."""
    with os.fdopen(os.dup(1), "w", buffering=1) as answers, tempfile.TemporaryFile(buffering=0) as printed:
        os.dup2(printed.fileno(), 1)
        torch = importlib.import_module("torch")
        print(json.dumps(start_device(torch)), file=answers)
        os.dup2(printed.fileno(), 2)  # only now, so that a failure to start is shown
        for line in sys.stdin:
            op, dtype = line.split()
            result = attempt(torch, op, dtype, printed)
            if result["outcome"] != "accepted" and not is_healthy(torch):
                os._exit(1)
            print(json.dumps(result), file=answers)


# The main process, which outlives any call


class Worker:
    def __init__(self) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, os.path.abspath(__file__), "--worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            errors="replace",
            env={**os.environ, "ASCEND_LAUNCH_BLOCKING": "1"},  # so that an error comes at its own call
        )
        self.answers: queue.Queue[dict[str, Any]] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self.process.stdout:
            if line.startswith('{"'):  # Python's start-up may print too
                self.answers.put(json.loads(line))
        self.answers.put({"outcome": "crashed"})

    def send(self, op: str, dtype: str) -> None:
        with contextlib.suppress(OSError):  # if it has died, its answer says so
            os.write(self.process.stdin.fileno(), f"{op} {dtype}\n".encode())

    def answer(self, seconds: float, seen: Seen) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            seen.save_if_due()
            with contextlib.suppress(queue.Empty):
                return self.answers.get(timeout=min(seconds, SAVE_SECONDS))
        return {"outcome": "hung"}

    def end(self, patience: float) -> None:
        self.process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.process.kill()


class Stop(Exception):
    """The probe cannot go on, for the reason given."""


class Seen:
    """The output file. Each save replaces it whole, so it is never half written."""

    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        self.machine: dict[str, Any] = {}
        self.results: dict[str, dict[str, Any]] = {}
        self.is_saved = True
        self.next_save = 0.0
        if os.path.exists(path):
            self._resume()

    def _resume(self) -> None:
        with contextlib.suppress(ValueError, KeyError, TypeError), open(self.path, encoding="utf-8-sig") as file:
            earlier = json.load(file)
            if (earlier["format"], earlier["version"]) == (FORMAT, VERSION):
                self.machine, self.results = dict(earlier["machine"]), dict(earlier["results"])
        if not self.machine and (os.path.getsize(self.path) or not os.path.isfile(self.path)):
            raise Stop("the output exists, and this probe did not write it; choose another with -o")

    def meet(self, machine: dict[str, Any]) -> None:
        if "chip" not in machine:
            raise Stop("torch and torch_npu did not start a device")
        if self.machine and machine != self.machine:
            raise Stop("the output is of another chip or other versions; choose another with -o")
        self.machine = machine

    def add(self, op: str, dtype: str, result: dict[str, Any]) -> None:
        self.results.setdefault(op, {})[dtype] = result
        self.is_saved = False

    def save_if_due(self) -> None:
        if time.monotonic() >= self.next_save:
            self.save()

    def save(self) -> None:
        if self.is_saved:
            return
        start, draft = time.monotonic(), self.path + ".part"
        with open(draft, "w", encoding="utf-8") as file:
            content = {"format": FORMAT, "version": VERSION, "machine": self.machine, "results": self.results}
            file.write(json.dumps(content, indent=1) + "\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, self.path)
        self.is_saved = True
        self.next_save = time.monotonic() + max(SAVE_SECONDS, SAVE_SPACING * (time.monotonic() - start))


def probe(seen: Seen, timeout: float) -> None:
    pending = [(op, dtype) for op in CALLS for dtype in DTYPES if dtype not in seen.results.get(op, {})]
    print(f"{len(pending)} calls to make", flush=True)
    worker = None
    try:
        for number, (op, dtype) in enumerate(pending, start=1):
            if worker is None:
                worker = Worker()
                seen.meet(worker.answer(START_SECONDS, seen))
            worker.send(op, dtype)
            result = worker.answer(timeout, seen)
            seen.add(op, dtype, result)
            if result["outcome"] in ("crashed", "hung"):
                print(f"{op} {result['outcome']} on {dtype}; going on", flush=True)
                seen.save()
                worker.end(patience=0)
                worker = None
            if number % 500 == 0:
                print(f"{number} made", flush=True)
    finally:
        if worker:
            worker.end(patience=5)
        seen.save()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", default="seen.json", help="where to save (default: seen.json)")
    parser.add_argument("--timeout", type=float, default=60, help="seconds until a call counts as hung (default: 60)")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.timeout > 0:
        parser.error("--timeout must be more than 0")
    if options.worker:
        work()
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        probe(Seen(options.output), options.timeout)
    except (Stop, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    print(f"Saved {options.output}. Next: opdispatch probe overlay {options.output} -o chip.yaml")
    return 0


if __name__ == "__main__":
    sys.exit(main())
