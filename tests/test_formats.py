"""Narrow floats convert exactly, in the kernels and in the fallback."""

import contextlib

import numpy as np
import pytest
import torch
from helpers import assert_same, generic_kernels, python, to_torch

import opdispatch as od
from opdispatch.core.arrays import numpy_dtype

NARROW = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]


def every_value(dtype):
    itemsize = numpy_dtype(dtype).itemsize
    return np.arange(1 << 8 * itemsize).astype(f"u{itemsize}").view(numpy_dtype(dtype))


@pytest.fixture(params=[contextlib.nullcontext, generic_kernels], ids=["numba", "numpy"])
def either_core(request):
    with request.param():
        yield


@pytest.mark.parametrize("dtype", NARROW)
def test_every_value_widens_and_comes_back(dtype, either_core):
    codes = every_value(dtype)
    wide = od.execute("Cast", codes, "float32", arch="950")
    assert_same(wide, to_torch(codes).float())
    back, is_number = od.execute("Cast", wide, dtype, arch="950"), ~np.isnan(wide)
    assert back[is_number].tobytes() == codes[is_number].tobytes()
    assert np.isnan(back[~is_number].astype("float32")).all()


@pytest.mark.parametrize("dtype", NARROW)
def test_ties_and_their_neighbours_round_as_in_pytorch(dtype, either_core):
    values = np.unique(every_value(dtype).astype("float32"))
    values = values[np.isfinite(values)].astype("float64")
    ties = np.append((values[1:] + values[:-1]) / 2, [1e38, -1e38, 65520, 464, 1e-45]).astype("float32")
    probes = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    expected = torch.from_numpy(probes)
    if dtype == "float8_e4m3fn":
        expected = expected.clamp(-448, 448)  # an older PyTorch gives NaN, where a newer one saturates
    assert_same(od.execute("Cast", probes, dtype, arch="950"), expected.to(getattr(torch, dtype)))


def test_float16_is_exact_on_a_cpu_without_f16c(tmp_path):
    script = """
import numpy as np, opdispatch as od
codes = np.arange(65536).astype("u2").view("f2")
np.testing.assert_array_equal(od.execute("Cast", codes, "float32"), codes.astype("f4"))
probes = np.random.default_rng(0).integers(0, 1 << 32, 1 << 18).astype("u4").view("f4")
np.testing.assert_array_equal(od.execute("Cast", probes, "float16"), probes.astype("f2"))
"""
    done = python("-c", script, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0, done.stderr
