"""Overlays, users' own ops, and the ops of which only the dtypes are known."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, cli, launched, python, sample

import opdispatch as od
from opdispatch import registry

ROOT = Path(__file__).parents[1]
OVERLAY = ROOT / "examples" / "my_chip.yaml"


def test_an_overlay_adds_a_chip_and_leaves_the_others_alone():
    od.load_registry(OVERLAY)
    ints, deep = sample((2,), "int64"), sample((1, 2, 1, 2, 1))
    assert [launched("Mul", x, x, arch=arch) for x in (ints, deep) for arch in ("lab", "910b")] == [
        ["Mul@AiCpu"],
        ["Mul"],
    ] * 2
    assert "max_rank: 4" in od.prepare("Mul", deep, deep, arch="lab").launches[0].reason
    assert launched("InplaceScatter", ints, 0, np.array([0, 1]), ints, arch="lab") == ["ScatterElements@AiCpu"]


def test_a_missing_op_takes_the_older_path_and_cached_plans_are_dropped(tmp_path):
    half, single = sample((4,), "float16"), sample((4,))
    od.execute("Mul", half, single, arch="950")
    (tmp_path / "old.yaml").write_text("kernels:\nops:\n  aclnnMuls: {missing_on: [910b, 950]}\n")
    od.load_registry(tmp_path / "old.yaml")
    with od.trace() as trace:
        assert_same(od.execute("Mul", half, single), half * single)
    assert [(launch.kernel, launch.api) for launch in trace.launches] == [("Cast", "aclop"), ("Mul", "aclop")]
    assert "aclnnMuls is missing" in trace.launches[0].reason
    with pytest.raises(od.DispatchError, match="no aclop path"):
        od.execute("Mul", half, single, arch="950")


def test_an_overlay_from_the_command_line_and_the_environment():
    done = python("-m", "opdispatch", "dtypes", "Mul", "--arch", "lab", "--json", OPDISPATCH_REGISTRY=str(OVERLAY))
    assert json.loads(done.stdout)["Mul"]["lab910b"]["int64"] == "AiCpu"
    assert cli("dtypes", "Mul", "--arch", "lab", "--json", "--registry", OVERLAY)[1] == done.stdout


def test_registry_check(tmp_path):
    assert "architectures: lab910b\nkernels: Mul\n" in cli("registry", "check", OVERLAY)[1]
    (tmp_path / "bad.yaml").write_text("kernels:\n  Mul: flaot16\n")
    status, _, err = cli("registry", "check", tmp_path / "bad.yaml")
    assert status == 2 and "bad.yaml:2" in err


def test_the_published_schema_is_current():
    assert cli("registry", "schema")[1] == (ROOT / "docs" / "overlay.schema.json").read_text()


def test_the_op_table_is_current():
    for page in ("ops", "options"):
        assert python(ROOT / "docs" / f"make_{page}.py").stdout == (ROOT / "docs" / f"{page}.md").read_text()


def test_a_long_tail_op_has_dtypes_and_no_kernel():
    assert od.supported_dtypes("Acos", "310p")["float64"] == "AiCpu"
    assert "bfloat16" not in od.supported_dtypes("InplaceAtan2", "310p")
    assert set(od.supported_dtypes("AdaptiveAvgPool3dBackward").values()) == {"accepted"}
    with pytest.raises(od.DispatchError, match="has no kernel") as caught:
        od.execute("Acos", sample((2,)))
    assert not caught.value.chip_refuses


def test_a_pointwise_op_fuses_and_falls_back_like_ours():
    @od.pointwise_op("Leak", dtypes="floats float64 int32", aicore={"all": "floats", "310p": "none"})
    def leak(x, y, slope=0.5):
        return x + y if x > 0 else slope * x

    x, y = sample((40, 30), "float16").T, sample((40,))
    expected = np.where(x > 0, x + y, np.float32(0.25) * x)
    with od.trace() as trace:
        assert_same(od.execute("Leak", x, y, slope=0.25), expected)
    assert [(launch.kernel, launch.group) for launch in trace.launches] == [("Transpose", 0), ("Cast", 0), ("Leak", 0)]
    assert launched("Leak", y, y, arch="310p") == ["Leak@AiCpu"]
    assert_same(od.execute("Leak", x, y, 0.25, arch="310p"), expected)
    assert_same(od.execute("InplaceLeak", x.astype("float32"), y, 0.25), expected)
    assert od.supported_dtypes("Leak")["float64"] == "AiCpu"
    with pytest.raises(od.DispatchError, match="not implemented for DT_INT8"):
        od.execute("Leak", sample((2,), "int8"), y[:2])


def test_a_long_tail_op_keeps_its_facts_when_it_gets_a_function():
    before = od.supported_dtypes("Asinh", "310p")
    od.pointwise_op("Asinh", result="floating")(lambda x: math.asinh(x))
    assert od.supported_dtypes("Asinh", "310p") == before
    assert_same(od.execute("Asinh", np.array([0, 3])), np.arcsinh(np.array([0, 3], "f")), ulps=2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_function_that_cannot_compile(dtype):
    od.pointwise_op("Broken")(lambda x: json.dumps(x))
    with pytest.raises(od.DispatchError, match="Numba cannot compile"):
        od.execute("Broken", sample((2,), dtype))


def test_a_built_in_op_cannot_be_replaced():
    with pytest.raises(od.DispatchError, match="built in"):
        od.pointwise_op("mul")(lambda x: x)


def test_a_general_op():
    def shape(x, lag=1):
        return od.TensorSpec((x.shape[0] - lag, *x.shape[1:]), x.dtype)

    @od.custom_op("Difference", shape=shape)
    def difference(x, lag, out):
        np.subtract(x[lag:], x[:-lag], out=out)

    x = sample((3, 9)).T
    assert launched("Difference", x) == ["Transpose", "Difference"]
    assert_same(od.execute("Difference", x, lag=2), x[2:] - x[:-2])


def test_a_pointwise_op_takes_its_scalars_unrounded_and_any_number_as_a_default():
    od.pointwise_op("Capped", dtypes=[np.float16, "int32"])(lambda x, gain=1.0, cap=math.inf: min(x * gain, cap))
    assert_same(od.execute("Capped", np.array([2**-10], "float16"), 2.0**17), np.array([128], "float16"))
    assert_same(od.execute("Capped", np.array([1, 5], "int32"), cap=2.5), np.array([1, 2.5], "float32"))


def test_the_aclnn_prefix_is_no_part_of_an_op_s_name():
    od.pointwise_op("aclnnTwice")(lambda x: 2 * x)
    assert_same(od.execute("Twice", np.ones(2)), od.execute("aclnnInplaceTwice", np.ones(2)))


def raising(x):
    if x < 0:
        raise ValueError
    return x


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("aclnnMul", lambda x: x, "Mul is built in"),
        ("Copy", lambda x: x, "InplaceCopy, which is built in"),
        (raising, raising, "takes the op's name"),
        ("Raising", raising, "may not raise"),
        ("Worded", lambda x, mode="up": x, "mode must be a number"),
    ],
)
def test_a_bad_pointwise_op_changes_nothing(name, function, message):
    before = registry.current()
    with pytest.raises(od.DispatchError, match=message):
        od.pointwise_op(name)(function)
    assert registry.current() is before


def test_a_general_op_with_optional_arguments():
    def shape(x, bias=None, times: int | None = None, label="a, b: c"):
        return x

    @od.custom_op("Shift", shape=shape)
    def shift(x, bias, times, label, out):
        out[...] = x * (times or 1) + (len(label) if bias is None else bias)

    x = sample((4,))
    assert_same(od.execute("Shift", x), x + 7)
    assert_same(od.execute("Shift", x, x[::-1], 2), 2 * x + x[::-1])


def test_a_rule_that_names_a_kernel_is_checked(tmp_path):
    (tmp_path / "bad.yaml").write_text("ops:\n  LayerNorm:\n    rules: {kernel: LayerNormV9}\n")
    with pytest.raises(od.DispatchError, match=r"bad.yaml:3: ops.LayerNorm.rules.kernel: unknown kernel 'LayerNormV9'"):
        od.load_registry(tmp_path / "bad.yaml")
