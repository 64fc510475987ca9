"""`opdispatch check` on whole scripts and their child processes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import checked, cli, python

import opdispatch as od
from opdispatch.checking.launching import visible_devices
from opdispatch.reports.model import mark_known

HEAD = "import sys, torch_npu, torch\ntorch.npu.set_compile_mode(jit_compile=False)\n"
REFUSED = "torch.ones(2, dtype=torch.bfloat16).npu().neg()\n"


def test_several_architectures_with_arguments_and_a_trace(tmp_path):
    (tmp_path / "script.py").write_text(HEAD + REFUSED + "print(sys.argv[1:], torch.npu.get_device_name())")
    options = ["--arch", "310p", "--arch", "A2", "--trace", "run.json"]
    done = python("-m", "opdispatch", "check", *options, "-m", "script", "--arch", "x", cwd=tmp_path)
    assert done.returncode == 1 and "['--arch', 'x'] Ascend310P3\n['--arch', 'x'] Ascend910B3" in done.stdout
    assert ["verdict", "would", "be", "refused", "would", "run"] in [line.split() for line in done.stdout.splitlines()]
    assert [(x.arch, x.kernel) for x in od.Trace.load(tmp_path / "run.json").launches] == [("ascend910b", "Neg")]


def test_a_failed_script_gets_its_report_and_a_cuda_only_import_is_explained(tmp_path):
    done, report = checked(tmp_path, HEAD + REFUSED + "import flash_attn\n", "--arch", "310p")
    assert done.returncode == 3 and "ModuleNotFoundError" in done.stderr
    assert [(each["kind"], each["file"], each["line"]) for each in report["findings"]] == [
        ("refused", "script.py", 3),
        ("porting", "script.py", 4),
    ]


def test_a_script_that_never_touches_the_device_is_told_so(tmp_path):
    done, _ = checked(tmp_path, "print('hello')")
    assert done.returncode == 4 and "never touched the device" in done.stdout


ENDLESS = """
weight = torch.ones(2, device="npu", requires_grad=True)
optimizer = torch.optim.SGD([weight], 0.1)
while True:
    weight.sum().backward()
    print("step", flush=True)
    optimizer.step()
"""


def test_steps(tmp_path):
    done, report = checked(tmp_path, HEAD + ENDLESS, "--steps", "3")
    assert (done.returncode, done.stdout.count("step\n"), report["runs"][0]["outcome"]) == (0, 3, "steps")


def test_timeout(tmp_path):
    done, report = checked(tmp_path, "import time; time.sleep(600)", "--timeout", "0.5")
    assert (done.returncode, report["runs"][0]["outcome"]) == (4, "timeout")


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_an_interrupted_script_gets_its_report(tmp_path):
    (tmp_path / "script.py").write_text(HEAD + REFUSED + "print(flush=True)\nimport time; time.sleep(600)")
    command = [sys.executable, "-m", "opdispatch", "check", "--arch", "310p", "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert "script.py:3" in process.stdout.read() and process.wait() == 3


def test_a_baseline_survives_lines_moving(tmp_path):
    checked(tmp_path, HEAD + REFUSED, "--arch", "310p")
    (tmp_path / "report.json").rename(tmp_path / "old.json")
    done, _ = checked(tmp_path, HEAD + "\nif True:\n    " + REFUSED, "--arch", "310p", "--baseline", "old.json")
    assert done.returncode == 0 and "1 finding that the baseline has" in done.stdout
    report = od.Report.load(tmp_path / "old.json")
    report.findings += od.Report.load(tmp_path / "report.json").findings
    report.findings[1].new = True
    mark_known(report, od.Report.load(tmp_path / "old.json"))
    assert [finding.new for finding in report.findings] == [False, True]


def test_child_processes_inherit_the_check_and_fail_on_picks_the_kinds(tmp_path):
    script = f"""{HEAD}
import multiprocessing
def sort():
    torch.tensor([2, 1]).npu().sort()
if __name__ == "__main__":
    sort()
    for method in ("fork", "spawn"):
        child = multiprocessing.get_context(method).Process(target=sort)
        child.start(), child.join()
"""
    done, report = checked(tmp_path, script, "--fail-on", "refused,aicpu")
    assert done.returncode == 1 and [each["count"] for each in report["findings"] if each["kind"] == "aicpu"] == [3]


def test_spawned_ranks_with_shapes_only(tmp_path):
    script = f"""{HEAD}
import torch.distributed as dist
def train(rank):
    dist.init_process_group("nccl", "file://{tmp_path / "store"}", rank=rank, world_size=2)
    layers = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.SyncBatchNorm(64)).to(rank)
    model = torch.nn.parallel.DistributedDataParallel(layers, device_ids=[rank])
    for _ in range(2):
        model(torch.randn(32, 64).to(rank)).sum().backward()
    dist.all_gather_into_tensor(torch.empty(2000).to(rank), torch.ones(1000).to(rank))
    torch.tensor([2, 1]).npu().sort()
    dist.destroy_process_group()
if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
"""
    done, report = checked(tmp_path, script, "--compute", "none")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [each["ranks"] for each in report["findings"] if (each["kind"], each["op"]) == ("aicpu", "Sort")] == [[0, 1]]


def test_accelerate_is_shown_a_device_for_each_process():
    launch = ["-m", "accelerate.commands.accelerate_cli", "launch", "--num_processes", "2", "train.py"]
    assert visible_devices(launch) == {"ASCEND_RT_VISIBLE_DEVICES": "0,1"} and not visible_devices(launch[3:])


def test_the_pytest_option(tmp_path):
    tests = (
        f"import torch, torch_npu\ndef test_refused():\n    {REFUSED}def test_fine():\n    torch.ones(2).npu().neg()\n"
    )
    (tmp_path / "test_it.py").write_text(tests)
    done = python("-m", "pytest", "-q", "--ascend=310p", cwd=tmp_path)
    assert "1 failed, 1 passed" in done.stdout and "DT_BFLOAT16" in done.stdout, done.stdout + done.stderr


def test_the_pytest_option_sees_imports_and_teardowns(tmp_path):
    fixture = f"import pytest, torch\n@pytest.fixture\ndef late():\n    yield\n    {REFUSED}def test_it(late): pass\n"
    (tmp_path / "test_teardown.py").write_text(fixture)
    (tmp_path / "test_import.py").write_text("import torch\n" + REFUSED)
    done = python("-m", "pytest", "-q", "--ascend=DAV_2002", "--continue-on-collection-errors", cwd=tmp_path)
    assert "1 passed, 2 errors" in done.stdout, done.stdout + done.stderr


def test_the_pytest_plugin_imports_nothing_heavy():
    script = "import sys, opdispatch.pytest_plugin; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert python("-c", script).stdout == "set()\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("missing.py", "cannot read missing.py"),
        ("--arch 911 a.py", "unknown architecture"),
        ("--compute tourch a.py", "did you mean torch"),
        ("--fail-on refusal a.py", "did you mean refused"),
        ("--memory lots a.py", "like 64GiB"),
        ("--report a.py a.py", "also an input"),
        ("--report nowhere/report.json a.py", "no such folder"),
        ("--baseline trace.json a.py", "not a complete report"),
        ("--step 3 a.py", "no such option"),
    ],
)
def test_bad_usage_is_refused_before_the_script_runs(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.py").write_text("open('ran', 'w')")
    Path("trace.json").write_text(json.dumps({"version": 1, "clock": "host", "launches": []}))
    status, _, err = cli("check", *options.split())
    assert status == 2 and message in err and not Path("ran").exists()


def test_ddp_copies_its_buckets_back_unless_the_gradients_are_views(tmp_path):
    script = """
import torch, torch_npu
torch.distributed.init_process_group("hccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
def step(**options):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512).npu(), init_sync=False, **options)
    model(torch.ones(2, 512).npu()).backward(torch.ones(2, 512).npu())
step()
step(gradient_as_bucket_view=True)
"""
    done, report = checked(tmp_path, script)
    (copy,) = [each for each in report["findings"] if each["kernel"] == "TensorMove"]
    assert done.returncode == 0 and copy["count"] == 1 and "gradient_as_bucket_view" in copy["fix"]
