"""Results that NumPy 1's promotion by value would change, and dtypes that an old ml_dtypes lacks."""

import ml_dtypes
import numpy as np
import pytest
from helpers import assert_same, generic_kernels

import opdispatch as od
from opdispatch.core import arrays
from opdispatch.kernels.formulas import Formula, evaluate
from opdispatch.kernels.routines import sampling, tallies


def test_a_0d_operand_counts_with_its_dtype():
    indices, size = np.array([2**30], np.int32), np.array(4, np.int64)
    assert evaluate(Formula("mul", "int64", (0, 1)), [indices, size]).tolist() == [2**32]


def test_0d_tensors_give_a_0d_result():
    x = od.Tensor(np.array(3, np.float32))
    with generic_kernels():
        assert_same(od.execute("Mul", x, x), np.array(9, np.float32))


def test_a_draw_just_below_an_end_that_float32_cannot_hold_is_kept():
    below = np.array([0.7], np.float32)
    assert sampling._rounded_below(below.astype(np.float64), "float32", 0.0, 0.7) == below


def test_a_histogram_of_equal_large_values_widens_its_range_in_float32():
    counts = np.empty(3, np.int64)
    tallies.histogram.generic(np.full(5, 1e10, np.float32), counts, low=0, high=0)
    assert counts.tolist() == [0, 5, 0]


def test_a_dtype_that_ml_dtypes_lacks_is_planned_and_running_it_says_what_to_install(monkeypatch):
    monkeypatch.delattr(ml_dtypes, "complex32", raising=False)
    arrays.numpy_dtype.cache_clear()
    planned = od.prepare("Cast", od.TensorSpec((7, 13), "complex64"), "complex32", arch="950")
    assert [launch.kernel for launch in planned.launches] == ["Cast"]
    with pytest.raises(od.DispatchError, match="pip install --upgrade ml_dtypes") as caught:
        od.execute("Cast", np.ones((7, 13), np.complex64), "complex32", arch="950")
    assert not caught.value.chip_refuses
