"""What a check adds from the source, and the scan's facts held against the simulated device."""

import dataclasses
import functools

import torch
from helpers import checked

import opdispatch as od
from opdispatch.registry.porting import porting
from opdispatch.registry.scope import current_target
from opdispatch.reports.model import Finding, Report, Run, mark_known
from opdispatch.reports.verdict import exit_status
from opdispatch.scanning import scanner, sources

SCRIPT = """\
import torch, helper
device = (
    "cuda"
)
x = torch.ones(2).to(device)
torch.linalg.eig(torch.eye(2))
if len(x) > 2:
    x.cuda()
    torch.nan_to_num(x)
"""


def test_a_check_adds_the_lines_that_did_not_run(tmp_path):
    (tmp_path / "helper.py").write_text("import torch\ndef wait():\n    torch.cuda.synchronize()\n")
    (tmp_path / "never_loaded.py").write_text("x.cuda()\n")
    done, report = checked(tmp_path, SCRIPT, "--arch", "310p", "--html", "page.html")
    found = {(each["file"], each["line"], each["kind"], each["ran"]) for each in report["findings"]}
    assert {each for each in found if not each[3]} == {
        ("helper.py", 3, "porting", False),
        ("script.py", 8, "porting", False),
        ("script.py", 9, "refused", False),
    }
    assert ("script.py", 5, "porting", True) in found
    assert done.returncode == 0 and "would be refused" not in done.stdout
    assert "script.py:8  did not run" in done.stdout and "did not run" in (tmp_path / "page.html").read_text()


def test_a_baseline_from_before_scans_still_passes():
    met = Finding("porting", "ascend910b", None, None, None, 1, "a.py", 9, "needs CUDA", "x.cuda()")

    def status_under(baseline):
        unreached = dataclasses.replace(met, line=2, ran=False)
        report = Report([dataclasses.replace(met), unreached], [Run("ascend910b", used_device=True)])
        mark_known(report, baseline)
        return exit_status(report, ["porting"])

    assert status_under(Report([met])) == 0
    assert status_under(Report([], is_scanned=True)) == 1


def test_the_shared_names_are_those_of_the_simulated_device():
    facts = porting()
    with od.check():
        for name in facts.shared_names:
            functools.reduce(getattr, name.split("."), torch.npu)
        offered = {name for name in torch.cuda.__all__ if hasattr(torch.npu, name)}
    by_hand = {name.removeprefix("torch.cuda.") for name in facts.by_hand}
    assert offered - facts.shared_names - by_hand <= {"graphs"}


def arguments_for(name):
    x = torch.eye(2, device="npu")
    if name.endswith("pool3d"):
        return torch.ones(1, 1, 2, 2, 2, device="npu"), 2
    special = {
        "lcm": (x.long(), x.long()),
        "polygamma": (1, x),
        "logcumsumexp": (x, 0),
        "householder_product": (x, x[0]),
        "multi_margin_loss": (x, x[0].long()),
    }
    binary = "binomial copysign fmax fmin heaviside hypot igamma igammac nextafter lstsq solve huber_loss"
    binary += " gammainc gammaincc xlog1py zeta"
    last = name.rpartition(".")[2]
    return special.get(last, (x, x) if last in binary.split() else (x,))


def test_a_scan_says_of_each_listed_call_what_a_check_says(tmp_path):
    wrong = []
    for arch in ("910b", "310p"):
        target = current_target(arch)
        for name in porting().calls:
            source = sources.Source(tmp_path / "a.py", f"import torch\n{name}(x)", "utf-8")
            kinds = {use.kind for use in scanner.scan_source(source, target).uses}
            if arch == "310p" and "refused" not in kinds:
                continue
            with od.check(arch=arch, release="latest") as report:
                torch.npu.set_compile_mode(jit_compile=False)
                functools.reduce(getattr, name.split(".")[1:], torch)(*arguments_for(name))
            met = {each.kind for each in report.findings}
            if not kinds <= met or (arch == "910b" and "host_fallback" in met - kinds):
                wrong.append((arch, name, kinds, met))
    assert not wrong


def test_watching_lines_spares_ops_and_leaves_a_debugger_on(tmp_path):
    script = """\
import sys, threading, torch
def on_host():
    torch.linalg.eig(torch.eye(2))
def debugger(*_): pass
x = torch.ones(2, device="npu")
traced = []
def note(frame, event, _):
    if event == "call" and frame.f_code.co_name == "_compute":
        traced.append(sys.gettrace())
sys.setprofile(note)
x + x
sys.setprofile(None)
assert traced == [None], traced
sys.settrace(debugger)
thread = threading.Thread(target=on_host)
thread.start(), thread.join()
assert sys.gettrace() is debugger
"""
    done, report = checked(tmp_path, script)
    assert done.returncode == 0, done.stderr
    assert report["findings"] == []


def test_a_listed_package_whose_absence_ends_the_script_is_named(tmp_path):
    done, report = checked(tmp_path, "exec('import cudf')\n")
    assert done.returncode == 3
    assert [each["message"].split()[0] for each in report["findings"]] == ["cudf"]
