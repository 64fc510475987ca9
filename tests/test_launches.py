"""The launches that the chip would make, as its facts give them."""

import numpy as np
import pytest
from helpers import ARCHS, assert_same, launched, sample
from numpy.lib.stride_tricks import sliding_window_view

import opdispatch as od
from opdispatch.core.specs import parse_spec as spec

X = sample((12, 128))


def test_transposed_mul():
    a, b = sample((3000, 3000)), sample((3000, 3000), seed=1)
    for arch, kernels in (("ascend910b", ["Transpose", "Mul"]), ("ascend950", ["Mul"])):
        with od.trace() as trace:
            assert_same(od.execute("Mul", a.T, b, arch=arch), a.T * b)
        assert [(launch.kernel, launch.core, launch.arch) for launch in trace.launches] == [
            (kernel, "AiCore", arch) for kernel in kernels
        ]


def test_bfloat16_as_strided_falls_back_on_ascend910():
    x = sample((6,), "bfloat16")
    assert launched("AsStrided", x, (2, 2), (1, 2), arch="910") == ["ViewCopy@AiCpu"]
    assert launched("AsStrided", x, (2, 2), (1, 2), arch="910b") == ["AsStrided"]
    assert od.supported_dtypes("AsStrided", "910")["bfloat16"] == "ViewCopy"


@pytest.mark.parametrize(
    ("view", "kernels"),
    [
        (X, []),
        (X[None], []),
        (X[::-1], ["AsStrided"]),
        (np.broadcast_to(X[0], (4, 128)), ["BroadcastTo"]),
        (np.broadcast_to(X[0] > 0, (4, 128)), ["Cast", "BroadcastTo", "Cast"]),
        (X.T, ["Transpose"]),
        (X[:, 2:7], ["Slice"]),
        (X[0, ::2], ["Slice"]),
        (X.reshape(3, 4, 128)[:, :, :64].transpose(1, 0, 2), ["AsStrided"]),
        (X[:, 2:7].T, ["Slice", "Transpose"]),
        (X[:, ::2], ["StridedSlice"]),
        (X[:, ::2].T, ["StridedSlice", "Transpose"]),
        (sample((4, 9))[:, ::2], ["AsStrided"]),
        (sliding_window_view(X[0], 5), ["AsStrided"]),
    ],
)
def test_contiguous(view, kernels):
    assert launched("Contiguous", view) == kernels
    result = od.execute("Contiguous", view)
    assert_same(result, view)
    assert result.flags.c_contiguous and (result is view) == (not kernels)


def test_a_step_past_the_end_of_a_known_storage_takes_as_strided():
    assert launched("Contiguous", od.Tensor(sample((9,))).as_strided([5], [2])) == ["AsStrided"]


@pytest.mark.parametrize(
    ("out", "arch", "last"),
    [
        ("float32[4,6]", "910b", []),
        ("float32[6,4].T", "910b", ["Transpose"]),
        ("float32[4,6]@[9,1]", "910b", ["ViewCopy"]),
        ("float32[4,6]@[30,2]", "910b", ["ViewCopy@AiCpu"]),
        ("float32[4,6]@[30,2]", "950", ["ViewCopy"]),
        ("float16[4,6]", "910b", ["Cast"]),
    ],
)
def test_write_back(out, arch, last):
    x = spec("float32[4,6]")
    assert launched("Mul", x, x, out=spec(out), arch=arch) == ["Mul", *last]


def test_mul_routes():
    half, single, double = (spec(f"{dtype}[4]") for dtype in ("float16", "float32", "float64"))
    assert launched("Mul", half, single) == ["Mul"]
    assert launched("Mul", spec("int32[4]"), single) == ["Cast", "Mul"]
    assert launched("Mul", double, double) == ["Mul@AiCpu"]
    assert launched("Mul", double, double, arch="950") == ["Mul"]
    assert launched("Mul", spec("bfloat16[4]"), 1.5) == ["Muls"]
    assert launched("Mul", spec("float32[0]"), 2) == []
    assert [od.prepare("Mul", *operands).launches[0].op for operands in ((single, 2), (2, single))] == ["Muls", "Mul"]


def test_a_scalar_is_rounded_to_float16_first_except_on_ascend950():
    x = np.array([0.25], "float16")
    assert [od.execute("Mul", x, 65536.0, arch=arch)[0] for arch in ("910b", "950")] == [np.inf, 16384]


def test_the_core_of_a_cast_depends_on_the_pair():
    assert launched("Cast", spec("int64[4]"), "float32", arch="310p") == ["Cast@AiCpu"]
    assert launched("Cast", spec("int64[4]"), "float16", arch="310p") == ["Cast"]


def test_scatter_along_the_first_dimension():
    x, index = spec("float32[8,8]"), spec("int64[8,8]")
    assert launched("InplaceScatter", x, 0, index, x) == [
        *["Transpose"] * 3,
        "LinearIndex",
        "ScatterElementsV2",
        "Transpose",
    ]


def test_workspace_reuses_dead_intermediates():
    x, size = spec("int32[32,32].T"), 32 * 32 * 4
    assert od.prepare("Mul", spec("float32[32,32]"), 2.0).workspace_size == 0
    assert launched("Mul", x, spec("float32[32,32]"), out=spec("float32[32,32].T")) == [
        "Transpose",
        "Cast",
        "Mul",
        "Transpose",
    ]
    assert od.prepare("Mul", x, spec("float32[32,32]"), out=spec("float32[32,32].T")).workspace_size == 2 * size


def test_aclop_mul_casts_both_operands():
    half, single = sample((4,), "float16"), sample((4,))
    assert launched("Mul", half, single, api="aclop") == ["Cast", "Mul"]
    assert_same(od.execute("Mul", half, single, api="aclop"), half * single)


def test_aclop_scatter():
    x, index = sample((3, 4), "float16"), np.array([[1], [0], [3]])
    expected = x.copy()
    np.put_along_axis(expected, index, 7, 1)
    assert launched("Scatter", x, 1, index, np.full((3, 1), 7, "int32"), api="aclop") == [
        "Cast",
        "Cast",
        "ScatterElements@AiCpu",
        "Cast",
    ]
    assert_same(od.execute("Scatter", x, 1, index, np.full((3, 1), 7, "int32"), api="aclop"), expected)
    assert_same(od.execute("InplaceScatter", x.T.copy().T, 1, index, 7, api="aclop"), expected)


def test_aclop_scatter_keeps_a_value_exact_and_says_that_the_chip_would_not():
    executor = od.prepare("Scatter", np.zeros(2, "int64"), 0, np.array([1]), 2**24 + 1, api="aclop")
    assert executor.run()[1] == 2**24 + 1
    assert any("float32" in caveat for caveat in executor.caveats)


def test_ascend950_has_no_aclop_path():
    with pytest.raises(od.DispatchError, match="no aclop path"):
        od.execute("Mul", X, X, api="aclop", arch="950")


@pytest.mark.parametrize("arch", ARCHS)
def test_every_launch_has_a_reason(arch):
    launches = od.prepare("Mul", spec("int16[4,3].T"), spec("float64[3,4]"), arch=arch).launches
    assert len(launches) == 3 and all(arch in launch.reason for launch in launches)
