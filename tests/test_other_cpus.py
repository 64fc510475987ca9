"""Kernels compiled for a CPU with fewer instructions than this one may have."""

import platform
from pathlib import Path

import pytest
from helpers import python
from llvmlite import binding

AVX2 = ("sse2", "avx", "avx2", "fma", "f16c")
has_avx2 = platform.machine() == "x86_64" and all(map(binding.get_host_cpu_features().get, AVX2))


@pytest.mark.parametrize(
    "features",
    [(), pytest.param(AVX2, marks=pytest.mark.skipif(not has_avx2, reason="this CPU lacks AVX2"))],
    ids=["baseline", "AVX2"],
)
def test_large_kernels_are_right(features, tmp_path):
    cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in features)}
    done = python(str(Path(__file__).with_name("large_values.py")), NUMBA_CACHE_DIR=str(tmp_path), **cpu)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("is right") == 10
