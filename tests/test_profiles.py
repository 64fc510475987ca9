"""A profile's devices, steps and formats, and diffs against it."""

import json
import random

import pytest
from helpers import cli

import opdispatch as od
from opdispatch import registry
from opdispatch.traces import alignment, diff

HEADER = (
    "Step Id,Device_id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Num,"
    "Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types,Output Formats"
)
TENSORS = '"""1,3,4,4;""",FLOAT;DT_UNDEFINED,NCHW;NULL,"""1,1,4,4,16""",FLOAT,NC1HWC0:1'
ROWS = [  # step, device, op and kernel; the devices take turns
    ("", 0, "Neg", "Neg"),
    (1, 0, "Mul", "Cast"),
    (1, 1, "Abs", "Abs"),
    (1, 0, "Mul", "Mul"),
    (2, 0, "Exp", "Exp"),
    ("2.0", 1, "Exp", "Exp"),
]
PROFILE = f"{HEADER}\n" + "".join(
    f"{step},{device},aclnn{op}_X_{kernel},{kernel},AI_CORE,{10 * at},4,0,8,{TENSORS}\n"
    for at, (step, device, op, kernel) in enumerate(ROWS)
)


@pytest.fixture
def real(tmp_path):
    (tmp_path / "profile.csv").write_text(PROFILE)
    out = cli("trace", "import", tmp_path / "profile.csv", "-o", tmp_path / "real.json")[1]
    assert "2 devices (0, 1)" in out and "2 steps (1, 2)" in out
    return tmp_path / "real.json"


def test_import_keeps_devices_steps_and_formats(real):
    launches = od.Trace.load(real).launches
    assert [(x.step, x.device) for x in launches] == [(None, 0), (1, 0), (1, 1), (1, 0), (2, 0), (2, 1)]
    assert [x.call for x in launches] == [0, 1, 2, 1, 3, 4]
    assert list(map(str, launches[0].inputs + launches[0].outputs)) == [
        "float32[1,3,4,4]",
        "float32[1,1,4,4,16]:NC1HWC0",
    ]


def test_export_has_the_full_header_and_round_trips(real, tmp_path):
    cli("trace", "export", real, "--format", "csv", "-o", tmp_path / "out.csv")
    header, *rows = (tmp_path / "out.csv").read_text().splitlines()
    assert header == HEADER
    assert [float(row.split(",")[7]) for row in rows] == [0, 6, 0, 16, 6, 26]  # each waits for its own device
    cli("trace", "import", tmp_path / "out.csv", "-o", tmp_path / "again.json")
    assert od.Trace.load(tmp_path / "again.json").launches == od.Trace.load(real).launches


def test_every_command_selects(real, tmp_path):
    picks, out = ("--device", "0", "--step", "1"), tmp_path / "out"
    assert "Left out 4 launches" in cli("trace", "import", tmp_path / "profile.csv", "-o", out, *picks)[1]
    assert [x.kernel for x in od.Trace.load(out).launches] == ["Cast", "Mul"]
    assert "device 0: 2 launches" in cli("trace", "show", real, *picks)[1]
    cli("trace", "export", real, "--format", "csv", "-o", out, *picks)
    assert len(out.read_text().splitlines()) == 3
    od.Trace([od.Launch("Mul", kernel, "AiCore") for kernel in ("Cast", "Mul")]).save(out)
    assert cli("trace", "diff", out, real, *picks)[1].startswith("Agreement: 100.0%")
    status, _, err = cli("trace", "show", real, "--device", "7")
    assert status == 2 and "the choices are 0, 1" in err
    status, _, err = cli("trace", "show", out, "--step", "1")
    assert status == 2 and "no launch has its step recorded" in err


def test_devices_stay_apart(real, tmp_path):
    out = cli("trace", "show", real)[1]
    assert "device 0: 4 launches" in out and "device 1: 2 launches" in out
    out = cli("trace", "diff", real, real)[1]
    assert "Device 0:\nAgreement: 100.0% (4 the same)" in out and "Device 1:\nAgreement: 100.0% (2 the same)" in out
    cli("trace", "export", real, "--format", "chrome", "-o", tmp_path / "out")
    assert {event["pid"] for event in json.loads((tmp_path / "out").read_text())["traceEvents"]} == {1, 2}
    cli("trace", "export", real, "--format", "html", "-o", tmp_path / "out")
    assert "device 1" in (tmp_path / "out").read_text()


@pytest.mark.parametrize(("good", "bad", "message"), [("2.0,1", "2,x", "Device_id is 'x'"), (";NULL", "", "formats")])
def test_a_bad_device_or_format_is_named(tmp_path, good, bad, message):
    (tmp_path / "bad.csv").write_text(PROFILE.replace(good, bad))
    status, _, err = cli("trace", "import", tmp_path / "bad.csv", "-o", tmp_path / "out")
    assert status == 2 and message in err


@pytest.mark.parametrize(("arch", "agreement"), [(None, 1), ("ascend910b", 1), ("ascend950", 0)])
def test_tuned_kernels_count_as_one_only_where_tuning_picks(arch, agreement):
    planned = od.Trace([od.Launch("Mm", "MatMulV2", "AiCore", arch="ascend910b")])
    other = od.Trace([od.Launch("Mm", "MatMulV3", "AiCore", arch=arch)], "chip")
    assert diff.compare(planned, other, registry.current()).agreement == agreement


def common_pairs(first, second):
    return [(left + at, right + at) for left, right, size in alignment.common(first, second) for at in range(size)]


@pytest.mark.parametrize("kinds", [3, 1000])
def test_long_unlike_lists_align_by_windows(monkeypatch, kinds):
    rng = random.Random(0)
    first = rng.choices(range(kinds), k=3000)
    second = [x if rng.random() < 0.7 else rng.randrange(kinds) for x in first if rng.random() < 0.9]
    exact = len(common_pairs(first, second))
    for name, small in {"MOST_EXACT_CELLS": 100, "MOST_EDITS": 10, "WINDOW": 128}.items():
        monkeypatch.setattr(alignment, name, small)
    pairs = common_pairs(first, second)
    assert all(first[left] == second[right] for left, right in pairs) and len(pairs) > 0.98 * exact
    assert all(list(side) == sorted(set(side)) for side in zip(*pairs, strict=True))
    assert not common_pairs(first, [kinds] * 2000)


def test_a_diff_ranks_where_estimate_and_measurement_differ(tmp_path):
    x = (od.TensorSpec([1024], "float32"),)
    times = {"Abs": 2_000, "Exp": 900_000, "Neg": 50_000}
    real = [od.Launch(name, name, "AiCore", x, x, duration_ns=time) for name, time in times.items()]
    od.Trace([*real, od.Launch(None, "Novelty", "AiCore", duration_ns=1)], "chip").save(tmp_path / "real.json")
    huge = (od.TensorSpec([1 << 30], "float32"),)  # its estimate is not that of the recorded Abs
    od.Trace([od.Launch("Abs", "Abs", "AiCore", huge, huge), od.Launch("Exp", "Exp", "AiCore", x, x)]).save(
        tmp_path / "run.json"
    )
    for files in (["run.json", "real.json"], ["real.json", "run.json"]):
        out = cli("trace", "diff", *(tmp_path / name for name in files), "--soc", "910B2")[1]
        ranking = out.partition("differ most")[2]
        assert ranking.index("Exp") < ranking.index("Neg") < ranking.index("Abs")
        assert "on 910B2" in ranking and "leaves out 1 launch" in ranking
    assert "differ most" not in cli("trace", "diff", tmp_path / "run.json", tmp_path / "run.json")[1]
