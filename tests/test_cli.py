import json
from pathlib import Path

import numpy as np
import pytest
from helpers import ARCHS, assert_same, checked, cli, python, sample

import opdispatch as od


def test_archs():
    status, out, _ = cli("archs")
    assert status == 0 and all(arch in out for arch in ARCHS) and "DAV_2201" in out


def test_dtypes():
    rows = {line.split()[0]: line.split()[1:] for line in cli("dtypes", "mul")[1].splitlines() if line}
    assert rows["bfloat16"] == ["refused"] * 3 + ["AiCore"] * 2
    assert rows["float64"] == ["AiCpu"] * 4 + ["AiCore"]
    listed = json.loads(cli("dtypes", "Mul", "--arch", "A2", "--json")[1])
    assert listed == {"Mul": {"ascend910b": od.supported_dtypes("Mul", "ascend910b")}}


def test_explain():
    plan = json.loads(cli("explain", "Mul", "float16[512,1024].T", "float32[1024,512]", "--json")[1])
    assert [launch["kernel"] for launch in plan["launches"]] == ["Transpose", "Mul"]
    assert plan["workspace_size"] == 1 << 20
    assert "Muls on ascend950" in cli("explain", "Mul", "float16[4]", "-2.5", "--arch", "950")[1]


def test_run_and_trace_show(tmp_path):
    a, y, trace = tmp_path / "a.npy", tmp_path / "y.npy", tmp_path / "run.json"
    np.save(a, sample((3, 4)).T)
    assert cli("run", "Mul", a, a, "-o", y, "--trace", trace)[0] == 0
    assert_same(np.load(y), np.load(a) ** 2)
    status, out, _ = cli("trace", "show", trace)
    assert status == 0 and "Transpose" in out


def test_bfloat16_files(tmp_path):
    a, y = tmp_path / "a.npy", tmp_path / "y.npy"
    np.save(a, np.array([1.5, -2], "float32"))
    cli("run", "Cast", a, "bfloat16", "-o", y)
    assert "y.npy:bfloat16" in cli("run", "Mul", y, "2")[2]
    cli("run", "Cast", f"{y}:bfloat16", "float32", "-o", a)
    assert np.load(a).tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("explain Mul bfloat16[2] 2 --arch 310p", 1, "DT_BFLOAT16"),
        ("explain Mull float32[2] 2", 2, "did you mean Mul"),
        ("explain Mul float23[2] 2", 2, "did you mean float32"),
        ("explain Mul float32[2,x] 2", 2, "whole numbers"),
        ("dtypes Mul --arch 999", 2, "unknown architecture"),
        ("run Mul missing.npy 2", 2, "cannot read missing.npy"),
        ("trace show missing.json", 2, "cannot read missing.json"),
    ],
)
def test_one_clear_message(words, status, message):
    actual, out, err = cli(*words.split())
    assert (actual, out) == (status, "") and message in err and err.count("\n") == 1


@pytest.mark.parametrize("example", sorted(Path(__file__).parents[1].glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run(example, tmp_path):
    done = python(example, cwd=tmp_path)
    assert done.returncode == 0 and done.stdout, done.stderr


def test_run_passes_over_results_that_the_call_does_not_make(tmp_path):
    x, path = sample((2, 3)), tmp_path / "x.npy"
    np.save(path, x)
    assert cli("run", "BatchNorm", path, "-o", tmp_path / "y.npy")[0] == 0
    assert_same(np.load(tmp_path / "y.npy"), od.execute("BatchNorm", x)[0])
    status, _, err = cli("run", "BatchNorm", path, "-o", tmp_path / "y.npy", "-o", tmp_path / "z.npy")
    assert status == 2 and "gives 1 result," in err
    status, _, err = cli("run", "Sort", path, "-o", tmp_path / "z.npy", "-o", tmp_path / "z.npy")
    assert status == 2 and "one file twice" in err and not (tmp_path / "z.npy").exists()


def test_the_word_none_names_a_mode():
    assert cli("explain", "GeluBackwardV2", "float16[4]", "float16[4]", "none")[0] == 0
    assert cli("explain", "GeluV2", "float16[4]", "none")[0] == 0


def test_warmup_of_an_op_without_a_kernel():
    status, _, err = cli("warmup", "Acos")
    assert status == 2 and "no kernel to compile" in err


def test_the_check_example(tmp_path):
    done, report = checked(tmp_path, (Path(__file__).parents[1] / "examples" / "check" / "train.py").read_text())
    assert done.returncode == 1, done.stderr
    assert {"refused", "aicpu", "host_fallback", "porting"} <= {finding["kind"] for finding in report["findings"]}


def test_version():
    assert cli("--version")[:2] == (0, f"opdispatch {od.__version__}\n")


def test_registry_show(tmp_path):
    status, out, _ = cli("registry", "show", "mul", "--arch", "DAV_2201")
    lines = out.splitlines()
    assert status == 0 and lines[0] == "Mul on ascend910b"
    assert {"accepts:", "rules:", "  is_copy: false"} <= set(lines) and max(map(len, lines)) <= 120
    (tmp_path / "overlay.yaml").write_text("ops:\n  Mul: {rules: {is_copy: true}}\n")
    assert "  is_copy: true" in cli("registry", "show", "Mul", "--registry", tmp_path / "overlay.yaml")[1]
    status, _, err = cli("registry", "show", "Mull")
    assert status == 2 and "did you mean Mul" in err


def test_explain_shows_attributes():
    call = ["explain", "GroupNorm", "float32[2,4,3]", "float32[4]", "float32[4]", 2, 4, 3, 2, 1e-5]
    assert "groups=2" in cli(*call)[1]
    assert {"groups": 2} in [launch.get("attributes") for launch in json.loads(cli(*call, "--json")[1])["launches"]]
    (plain,) = json.loads(cli("explain", "Neg", "float32[2]", "--json")[1])["launches"]
    assert "attributes" not in plain and plain["inputs"] == [{"shape": [2], "dtype": "float32", "strides": [1]}]


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("DAV_1001", "ascend910"),
        ("DAV_2002", "ascend310p"),
        ("DAV_3002", "ascend310b"),
        ("dav_2201", "ascend910b"),
        ("DAV_3510", "ascend950"),
    ],
)
def test_cann_s_names_for_chips(name, arch):
    assert list(json.loads(cli("dtypes", "Neg", "--arch", name, "--json")[1])["Neg"]) == [arch]
    assert json.loads(cli("explain", "Neg", "float32[2]", "--arch", name, "--json")[1])["arch"] == arch
    with od.use_arch(name) as full_name:
        assert full_name == arch


def test_cann_s_names_in_an_overlay_the_environment_and_run(tmp_path):
    (tmp_path / "overlay.yaml").write_text(
        "architectures:\n  lab: {extends: DAV_3510}\n  DAV_2002: {aliases: [edge]}\n"
        "kernels:\n  Mul: {aicore: {DAV_3510: -float32}}\n"
    )
    od.load_registry(tmp_path / "overlay.yaml")
    cores = {arch: od.supported_dtypes("Mul", arch)["float32"] for arch in ("lab", "950", "DAV_2201")}
    assert cores == {"lab": "AiCpu", "950": "AiCpu", "DAV_2201": "AiCore"}
    assert "Mul on ascend310p" in cli("registry", "show", "Mul", "--arch", "edge")[1]
    assert "Mul on ascend950" in cli("registry", "show", "Mul", "--arch", "DAV_3510")[1]
    assert "ascend310p" in python("-m", "opdispatch", "registry", "show", "Mul", OPDISPATCH_ARCH="DAV_2002").stdout
    np.save(tmp_path / "a.npy", sample((3, 4)))
    assert "ascend310b" in cli("run", "Mul", tmp_path / "a.npy", tmp_path / "a.npy", "--arch", "DAV_3002")[1]


def test_check_runs_once_for_a_chip_with_two_names(tmp_path):
    _, report = checked(tmp_path, "pass", "--arch", "DAV_2002", "--arch", "310p")
    assert [run["arch"] for run in report["runs"]] == ["ascend310p"]
