"""The probe: its script, its runs on the simulated device and on a mock of a faulty one, and its overlays."""

import ast
import io
import json
import runpy
import sys

import pytest
import yaml
from helpers import cli, python

import opdispatch as od
from opdispatch import registry

MACHINE = {"chip": "Ascend910B3", "torch": "2.13.0", "torch_npu": "2.13.0", "cann": None}

PLANTED = """
ops:
  Mul: {accepts: {self other out: {910b: -int16}}}  # and so its twin
  InplaceAdd: {accepts: {self: -int8}}  # the twin alone
  Sub: {accepts: {other: -float64}}
  InplaceSub: {accepts: {other: +float64}}  # all but the twin
  Softmax: {accepts: {self out: +int32 -bfloat16}}
  Softplus: {accepts: {self: +float64 -float16}}
  Addbmm: {accepts: {self: +float64}}
"""
PLANTED_OPS = ["Mul", "InplaceMul", "Add", "InplaceAdd", "Sub", "InplaceSub", "Softmax", "Softplus", "Addbmm"]

# Stands for torch and torch_npu on a chip where Abs goes wrong in a different way for each of some dtypes.
FAULTY_TORCH = """
import os, sys, time, types
__version__ = "2.7.1"
open("starts", "a").write("x")
bool, int8, int16, int32, int64, uint8, float32 = "bool int8 int16 int32 int64 uint8 float32".split()
is_broken = False

class Tensor:
    def to(self, where):
        if where != "npu":
            self.dtype = where
        return self
    def cpu(self):
        assert not is_broken

def ones(shape):
    return Tensor()

def _abs(x):
    global is_broken
    if x.dtype == int8:
        os._exit(9)
    if x.dtype == int16:
        time.sleep(600)
    if x.dtype == int32:
        is_broken = True
        raise RuntimeError("a kernel crashed in /home/secret")
    if x.dtype == int64:
        raise RuntimeError("/home/secret: call aclnnAbs failed, detail:EZ1001: self not implemented for DT_INT64")
    if x.dtype == uint8:
        os.write(2, b"The operator 'aten::abs.out' is not currently supported on the NPU backend and will fall back")

ops = types.SimpleNamespace(aten=types.SimpleNamespace(abs=_abs))
npu = types.SimpleNamespace(
    synchronize=lambda: None,
    set_compile_mode=lambda jit_compile: None,
    config=types.SimpleNamespace(),
    get_device_name=lambda index: "Ascend910B4",
)
"""


def written(folder, *ops):
    assert cli("probe", "script", *ops, "-o", folder / "probe.py")[0] == 0
    return folder / "probe.py"


def saved(folder, results, **machine):
    content = {"format": "opdispatch probe", "version": 1, "machine": MACHINE | machine, "results": results}
    (folder / "seen.json").write_text(json.dumps(content))
    return folder / "seen.json"


def overlay_of(seen):
    """What the command printed, and the overlay's facts."""
    status, out, err = cli("probe", "overlay", seen, "-o", seen.with_name("chip.yaml"))
    assert status == 0, err
    content = yaml.safe_load(seen.with_name("chip.yaml").read_text())
    return out, {key: value for key, value in content.items() if key not in ("version", "source")}


def table_with(overlay, ops):
    before = registry.current()
    od.load_registry(overlay)
    table = {op: od.supported_dtypes(op, "910b") for op in ops}
    registry.install(before)
    return table


def refusal(by, dtype, argument="self"):
    return {"outcome": "refused", "by": by, "cause": "dtype", "dtype": dtype, "argument": argument}


def test_the_script_is_for_python_3_8_and_needs_only_torch(tmp_path):
    tree = ast.parse(written(tmp_path).read_text(), feature_version=(3, 8))
    imported = {each.name for node in ast.walk(tree) if isinstance(node, ast.Import) for each in node.names}
    imported |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert imported <= sys.stdlib_module_names
    assert len(runpy.run_path(str(tmp_path / "probe.py"))["CALLS"]) >= 300


@pytest.mark.parametrize(("op", "words"), [("Mull", "did you mean Mul"), ("ForeachAbs", "no PyTorch call")])
def test_an_op_that_cannot_be_probed_is_named(tmp_path, op, words):
    status, _, err = cli("probe", "script", op, "-o", tmp_path / "probe.py")
    assert status == 2 and words in err and not (tmp_path / "probe.py").exists()


def test_the_round_trip_finds_exactly_what_was_planted(tmp_path):
    pytest.importorskip("torch")
    written(tmp_path, *PLANTED_OPS)
    (tmp_path / "planted.yaml").write_text(PLANTED)
    command = "check --strict --arch 910b --registry planted.yaml probe.py -o seen.json"
    done = python("-m", "opdispatch", *command.split(), cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    out, facts = overlay_of(tmp_path / "seen.json")
    assert "9 differences" in out
    assert {op: entry["accepts"] for op, entry in facts["ops"].items()} == {
        "Mul": {"self": {"ascend910b": "-int16"}},
        "InplaceAdd": {"self": {"ascend910b": "-int8"}},
        "Sub": {"other": {"ascend910b": "-float64"}},
        "InplaceSub": {"other": {"ascend910b": "+float64"}},
        "Softmax": {"self": {"ascend910b": "+int32 -bfloat16"}, "out": {"ascend910b": "+int32"}},
        "Softplus": {"self": {"ascend910b": "+float64 -float16"}},
        "Addbmm": {"self": {"ascend910b": "+float64"}},
    }
    assert table_with(tmp_path / "chip.yaml", PLANTED_OPS) == table_with(tmp_path / "planted.yaml", PLANTED_OPS)


def test_with_nothing_planted_every_op_agrees(tmp_path, full, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("opdispatch.npu.device.recording.advised", lambda note, *_: note)  # slow, and unread here
    probe = runpy.run_path(str(written(tmp_path)))
    attempt = probe["attempt"]
    dtypes = probe["DTYPES"] if full else ["int16", "float32"]
    with od.check("910b", strict=True):
        machine = probe["start_device"](torch)
        results = {op: {each: attempt(torch, op, each, io.BytesIO()) for each in dtypes} for op in probe["CALLS"]}
    assert sum(by_dtype["float32"]["outcome"] == "accepted" for by_dtype in results.values()) >= 400
    out, facts = overlay_of(saved(tmp_path, results, **machine))
    assert facts == {} and "0 differences" in out


def test_it_goes_on_after_a_crash_or_a_hang_and_resumes(tmp_path):
    written(tmp_path, "Abs")
    (tmp_path / "torch.py").write_text(FAULTY_TORCH)
    (tmp_path / "torch_npu.py").write_text("__version__ = '2.7.1.post2'")
    assert python("probe.py", "-o", "seen.json", "--timeout", "3", cwd=tmp_path).returncode == 0
    text = (tmp_path / "seen.json").read_text()
    seen = json.loads(text)
    assert seen["machine"] == {"chip": "Ascend910B4", "torch": "2.7.1", "torch_npu": "2.7.1.post2", "cann": None}
    outcomes = [result["outcome"] for result in seen["results"]["Abs"].values()]
    assert outcomes[:7] == ["accepted", "crashed", "hung", "crashed", "refused", "host", "no_input"]
    assert seen["results"]["Abs"]["int64"] == refusal("Abs", "int64")
    assert "secret" not in text and "/" not in text
    assert (tmp_path / "starts").read_text() == "xxxx"

    del seen["results"]["Abs"]["float32"]
    (tmp_path / "seen.json").write_text(json.dumps(seen))
    assert "1 calls to make" in python("probe.py", "-o", "seen.json", cwd=tmp_path).stdout
    assert json.loads((tmp_path / "seen.json").read_text()) == json.loads(text)


def test_the_script_spares_a_file_that_is_not_its_own(tmp_path):
    written(tmp_path, "Abs")
    (tmp_path / "notes.json").write_text("[1]")
    assert python("probe.py", "-o", "notes.json", cwd=tmp_path).returncode == 2
    assert (tmp_path / "notes.json").read_text() == "[1]"


@pytest.mark.parametrize(
    "result",
    [
        {"outcome": "refused", "by": "Abs", "cause": "other", "status": 561103},
        refusal("Cast", "float32"),
        *({"outcome": outcome} for outcome in ("failed", "no_input", "crashed", "hung")),
    ],
)
def test_a_failure_that_is_not_about_the_dtype_of_this_op_changes_nothing(tmp_path, result):
    assert overlay_of(saved(tmp_path, {"Abs": {"float32": result}}))[1] == {}


def test_the_chip_spells_arguments_in_its_own_way(tmp_path):
    seen = saved(tmp_path, {"TanhBackward": {"float16": refusal("TanhBackward", "float16", "gradInput")}})
    assert overlay_of(seen)[1] == {"ops": {"TanhBackward": {"accepts": {"grad_input": {"ascend910b": "-float16"}}}}}


def test_an_argument_that_had_no_list_gets_one_that_spares_other_chips(tmp_path):
    seen = saved(tmp_path, {"Div": {"int32": refusal("Div", "float32", "out")}})
    assert overlay_of(seen)[1] == {"ops": {"Div": {"accepts": {"out": {"all": "any", "ascend910b": "-float32"}}}}}


def test_an_op_that_fell_back_goes_to_the_host(tmp_path):
    torch = pytest.importorskip("torch")
    overlay_of(saved(tmp_path, {"Tan": {"bool": {"outcome": "host", "by": "tan"}, "int8": {"outcome": "accepted"}}}))
    od.load_registry(tmp_path / "chip.yaml")
    with od.check("910b") as report:
        torch.ones(2).to("npu").tan()
    assert [finding.kind for finding in report.findings] == ["host_fallback"]


def test_the_facts_are_those_of_the_release_that_the_file_names(tmp_path):
    out, _ = overlay_of(saved(tmp_path, {}, chip="Ascend310P3", torch_npu="2.7.1.post2", cann="9.0.0"))
    assert "ascend310p" in out and "7.3.0" in out and "9.0.0" in out


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:-20], "not a complete"),
        (lambda text: '{"version": 1, "findings": []}', "format"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "has version 2"),
        (lambda text: text.replace("Ascend910B3", "H100"), "--arch"),
    ],
)
def test_a_bad_file_gets_one_message_and_writes_nothing(tmp_path, spoil, words):
    seen = saved(tmp_path, {"Abs": {"float32": {"outcome": "accepted"}}})
    seen.write_text(spoil(seen.read_text()))
    status, out, err = cli("probe", "overlay", seen, "-o", tmp_path / "chip.yaml")
    assert (status, out, len(err.splitlines())) == (2, "", 1) and words in err
    assert not (tmp_path / "chip.yaml").exists()
