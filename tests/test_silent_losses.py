"""What is on with CUDA and silently off on the device, and portable code, which has no finding."""

import runpy
import textwrap

import pytest
from helpers import checked

import opdispatch as od
from opdispatch.reports import sites

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

START = 'import torch\nx = torch.ones(2, 2, device="npu")\n'
LIBRARY = """
import torch
class Scaler:
    def __init__(self, device="cuda"):
        self.scaler = torch.amp.GradScaler(device=device)
def probing_scaler():
    return torch.amp.GradScaler("npu", enabled=torch.cuda.is_available())
@torch.cuda.amp.autocast()
def product(x):
    return x @ x
def in_float32(x):
    with torch.autocast(x.device.type, enabled=False):
        return x @ x
"""


@pytest.fixture
def porting(tmp_path, monkeypatch):
    """The porting findings of a script, which has an installed library as `lib`."""
    installed = tmp_path / "site-packages"
    installed.mkdir()
    (installed / "lib.py").write_text(LIBRARY)
    monkeypatch.setattr(sites, "_INSTALLED", (*sites._INSTALLED, f"{installed}/"))

    def run(text):
        script = tmp_path / "script.py"
        script.write_text(START + textwrap.dedent(text))
        with od.check("910b") as report:
            library = runpy.run_path(str(installed / "lib.py"), run_name="lib")
            runpy.run_path(str(script), {"lib": library})
        return [each for each in report.findings if each.kind == "porting"]

    return run


@pytest.mark.parametrize(
    "text",
    [
        'on = str(x.device).startswith("cuda")  # here\nwith torch.autocast("npu", enabled=on): x @ x',
        'with torch.autocast("npu", enabled=x.device.type == "cuda"): x @ x  # here',
        'kind = "cuda" if "cuda" in str(x.device) else "cpu"  # here\nwith torch.autocast(kind): x @ x',
        'on = False\nif x.device.type == "cuda":  # here\n  on = True\ntorch.npu.amp.GradScaler(enabled=on).scale(x)',
        'gpu = x.device.type == "cuda"  # here\non = gpu and True\ntorch.amp.GradScaler("npu", enabled=on).scale(x)',
        'scaler = lib["Scaler"]()  # here\nscaler.scaler.scale(x)',
        'scaler = lib["probing_scaler"]()  # here\nscaler.scale(x)',
        'lib["product"](x)  # here',
        "if x.is_cuda: x = x.half()  # here",
    ],
)
def test_a_loss_is_found_at_the_line_to_edit(porting, text):
    (finding,) = porting(text)
    assert finding.source.endswith("# here") and finding.fix


@pytest.mark.parametrize(
    "text",
    [
        'with torch.autocast("npu", enabled=False): x @ x',
        'on = False\nwith torch.autocast("npu", enabled=on): x @ x',
        'on = False and x.device.type in ("cuda", "npu")\ntorch.amp.GradScaler("npu", enabled=on).scale(x)',
        'lib["Scaler"]("npu").scaler.scale(x)',
        'lib["Scaler"]()',
        'lib["in_float32"](x)',
        "assert x.is_cuda or x.is_npu",
        "if x.is_cuda: assert False\nelif x.is_npu: pass",
        'if torch.cuda.is_available(): d = "cuda"\nelif torch.npu.is_available(): d = "npu"\nassert d == "npu"',
        'd = "cuda" if torch.cuda.is_available() else "npu"\nassert d == "npu"',
        "has_gpu = torch.cuda.is_available()\nhas_chip = torch.npu.is_available()\nassert not has_gpu",
        """
        def best():
            if torch.cuda.is_available():
                return "cuda"
            if hasattr(torch, "npu") and torch.npu.is_available():
                return "npu"
        x.to(best())
        """,
    ],
)
def test_portable_or_deliberate_code_has_no_finding(porting, text):
    assert not porting(text)


def test_a_half_ported_probe_is_still_found(porting):
    assert porting('d = "npu" if torch.cuda.is_available() else "cpu"')


def test_a_test_of_the_devices_name_is_found_though_it_ran_and_an_older_baseline_still_passes(tmp_path):
    script = START + 'if x.device.type == "cuda": x = x.half()\nassert x.device.type in ("cuda", "npu")\n'
    od.Report([]).save(tmp_path / "old.json")
    done, report = checked(tmp_path, script, "--arch", "910b", "--fail-on", "porting", "--baseline", "old.json")
    assert [(each["line"], each["code"], each["ran"]) for each in report["findings"]] == [(3, "cuda_test", True)]
    assert done.returncode == 0
