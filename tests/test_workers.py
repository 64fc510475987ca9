"""Workers and helper processes lose no refusal, and leave no gap in a run that was seen whole."""

import sys

import pytest
from helpers import checked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's processes")

SCRIPT = """
import multiprocessing, os, subprocess, sys, time, torch
from torch.utils.data import DataLoader

def bfloat16():
    return torch.ones(2, dtype=torch.bfloat16).npu()

def in_pool(_):
    bfloat16().neg()  # 2 refusals

def in_server_worker(_):
    bfloat16().neg()  # 1 refusal

def collate(items):
    bfloat16().neg()  # 1 refusal
    return torch.tensor(items)

if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2) as pool:  # leaving the block terminates the workers
        pool.map(in_pool, range(2))
        pool.apply_async(time.sleep, [600])
    multiprocessing.set_forkserver_preload(["torch"])
    with multiprocessing.get_context("forkserver").Pool(2) as pool:
        pool.map(in_server_worker, range(1))
    list(DataLoader(range(1), num_workers=1, collate_fn=collate))

    torch.multiprocessing.set_sharing_strategy("file_system")  # starts torch_shm_manager
    unfinished = iter(DataLoader(range(100), num_workers=2, persistent_workers=True))
    next(unfinished).npu().add(1)
    unclosed = multiprocessing.get_context("forkserver").Pool(1)
    manager = multiprocessing.get_context("fork").Manager()

    os.system("echo python | cat")
    subprocess.run(["true"], check=True)
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    subprocess.run(f"{sys.executable} -c pass", shell=True, check=True)
"""


def test_pools_loaders_and_other_children(tmp_path):
    done, report = checked(tmp_path, SCRIPT, "--arch", "310p")
    refusals = [each for each in report["findings"] if each["kind"] == "refused"]
    assert sorted((each["source"][-10:].strip(), each["count"]) for each in refusals) == [
        ("1 refusal", 1),
        ("1 refusal", 1),
        ("2 refusals", 2),
    ]
    assert (done.returncode, report["runs"][0]["gaps"]) == (1, []), done.stderr
