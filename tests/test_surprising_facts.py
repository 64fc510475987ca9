"""Facts about aclnn ops that look like mistakes, or are easily got wrong."""

import numpy as np
import pytest

import opdispatch as od


def launches(op, *args, arch):
    return od.prepare(op, *args, arch=arch).launches


def kernels(op, *args, arch):
    return [launch.kernel for launch in launches(op, *args, arch=arch)]


def test_rsubs_drops_an_imaginary_part():
    result = od.execute("Rsubs", np.ones(2, "float32"), 3 + 2j, arch="910b")
    assert result.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("arch", "mode", "dtype"),
    [("910b", 0, "float32"), ("910b", 1, "float32"), ("910b", 2, "float64"), ("950", 0, "float64")],
)
def test_the_dtype_in_which_float64_is_divided(arch, mode, dtype):
    x = np.ones(2, "float64")
    division = next(launch for launch in launches("DivMod", x, x, mode, arch=arch) if not launch.hidden)
    assert division.inputs[0].dtype == dtype


def test_argsort_casts_its_indices_on_ascend950():
    assert kernels("Argsort", np.ones(8, "float32"), arch="950") == ["Sort", "Cast"]


@pytest.mark.parametrize(("k", "is_sorted", "casts"), [(2000, True, False), (2001, False, False), (2001, True, True)])
def test_topk_on_ascend950_casts_only_many_sorted_indices(k, is_sorted, casts):
    assert ("Cast" in kernels("Topk", np.ones(4096, "float32"), k, -1, True, is_sorted, arch="950")) == casts


def test_a_vector_norm_is_limited_by_its_cast():
    assert kernels("LinalgVectorNorm", np.ones(4, "float64"), arch="910b") == ["Cast", "LpNormV2", "Cast"]
    assert not {"complex64", "float8_e5m2"} & set(od.supported_dtypes("LinalgVectorNorm", "910b"))


def test_bernoulli_on_ascend950_leaves_aicore_only_for_float64():
    cores = od.supported_dtypes("InplaceBernoulli", "950")
    assert [dtype for dtype, core in cores.items() if core != "AiCore"] == ["float64"]


@pytest.mark.parametrize("arch", ["910b", "950"])
def test_wide_unsigned_integers_are_filled_on_aicore(arch):
    cores = od.supported_dtypes("InplaceFillScalar", arch)
    assert {cores[dtype] for dtype in ("uint16", "uint32", "uint64")} == {"AiCore"}


def test_a_number_modulo_a_tensor():
    x = np.array([3, 4], "int32")
    assert kernels("RemainderScalarTensor", 5.5, x, arch="910b") == ["BroadcastTo", "Cast", "FloorMod"]
    assert kernels("RemainderScalarTensor", 5.5, x, arch="950") == ["Cast", "FloorMod"]
    for dtype in ("int8", "complex64"):
        with pytest.raises(od.DispatchError, match="not implemented"):
            od.prepare("RemainderScalarTensor", 5, x.astype(dtype), arch="910b")


@pytest.mark.parametrize("op", ["GtScalar", "GeScalar"])
def test_float16_is_compared_in_float64_with_a_scalar_that_it_cannot_hold(op):
    assert launches(op, np.ones(2, "float16"), 0.1, arch="910b")[-1].inputs[0].dtype == "float64"
