"""Pooling: routes, indices, refusals and large shapes."""

import contextlib

import numpy as np
import pytest
import torch.nn.functional as F
from helpers import assert_same, edge_sample, generic_kernels, launched, sample, to_torch
from hypothesis import given
from hypothesis import strategies as st

import opdispatch as od

V1 = "TransData MaxPoolWithArgmaxV1 TransData"
ASSIST = "AdaptiveAvgPool2dAssistMatrix@AiCpu BatchMatMulV2 BatchMatMulV2"


@pytest.mark.parametrize(
    ("op", "size", "dtype", "arch", "kernels"),
    [
        ("MaxPool2dWithMask", 2, "bfloat16", "910b", "MaxPool3DWithArgmaxV2"),
        ("MaxPool2dWithMask", 1, "bfloat16", "910b", f"Cast {V1} Cast"),
        ("MaxPool2dWithMask", 2, "float32", "910", f"Cast {V1} Cast"),
        ("MaxPool2dWithMask", 2, "float32", "310p", V1),
        ("MaxPool2dWithIndices", 2, "float32", "910b", "MaxPool3DWithArgmaxV2 Cast"),
        ("MaxPool2dWithIndices", 2, "float32", "950", "MaxPoolWithArgmaxV3"),
        ("AdaptiveAvgPool2d", 2, "float32", "310p", "Transpose AdaptiveAvgPool3d Transpose"),
        ("AdaptiveAvgPool2d", 2, "float32", "950", "AdaptiveAvgPool2d"),
        ("AdaptiveAvgPool2d", 2, "float16", "910", f"{ASSIST} Mul"),
        ("AdaptiveAvgPool2d", 2, "float32", "310b", f"Cast {ASSIST} Cast Mul"),
        ("AdaptiveAvgPool2d", 1, "float32", "910", "ReduceMean"),
    ],
)
def test_launches(op, size, dtype, arch, kernels):
    assert launched(op, od.TensorSpec([2, 3, 4, 6], dtype), size, arch=arch) == kernels.split()


@pytest.mark.parametrize(
    ("op", "shape", "attributes", "message"),
    [
        ("MaxPool2dWithMask", [2, 9, 9], (2, 2, 0, 2), "must be 1. No architecture"),
        ("MaxPool2dWithIndices", [2, 9, 9], (2, 2, 0, 2), "must be 1. Accepted on ascend950"),
        ("MaxPool2dWithIndices", [1, 1 << 16, 1 << 15], (2,), "the most is 2147483647"),
        ("MaxPool2dWithIndices", [2, 9, 9], (3, 1, 2), "at most half"),
        ("MaxPool2dWithIndices", [2, 9, 9], (10,), "does not fit"),
        ("MaxPool2dWithIndices", [2, 9, 9], ([],), "one value or 2"),
        ("MaxPool2dWithIndices", [2, 9, 9], (2, 1 << 70), "stride is"),
        ("MaxPool2dWithIndices", [9, 9], (2,), "must be .C, H, W."),
        ("AdaptiveAvgPool2d", [2, 0, 9], (2,), "above 0"),
        ("AdaptiveAvgPool2d", [2, 9, 9], (-1,), "output_size is"),
    ],
)
def test_refusals(op, shape, attributes, message):
    with pytest.raises(od.DispatchError, match=message):
        od.prepare(op, od.TensorSpec(shape, "float32"), *attributes)


def test_out_must_have_the_dtype_of_self():
    with pytest.raises(od.DispatchError, match="must be float32"):
        od.execute("AdaptiveAvgPool2d", sample((2, 4, 4)), 2, out=np.empty((2, 2, 2), "float16"))


def test_int32_indices_need_no_cast():
    x, out = sample((2, 4, 6)), (None, np.empty((2, 2, 3), "int32"))
    assert launched("MaxPool2dWithIndices", x, 2, out=out) == ["MaxPool3DWithArgmaxV2"]
    assert_same(
        od.execute("MaxPool2dWithIndices", x, 2, out=out)[1], od.execute("MaxPool2dWithMask", x, 2)[1].view("i4")
    )


def test_float32_is_pooled_in_float16_on_ascend910():
    x = sample((2, 6, 6))
    rounded = to_torch(x).half().float()
    assert_same(od.execute("MaxPool2dWithMask", x, 2, arch="910")[0], F.max_pool2d(rounded, 2))
    assert_same(od.execute("AdaptiveAvgPool2d", x, 3, arch="910"), F.adaptive_avg_pool2d(rounded, 3), ulps=2)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@given(pairs(1, 12), pairs(1, 4), pairs(1, 4), pairs(0, 1), pairs(1, 3), st.booleans(), st.booleans())
def test_any_window(sizes, kernel_size, stride, padding, dilation, ceil_mode, on_generic):
    x, window = edge_sample((2, *sizes), "float32"), (kernel_size, stride, padding, dilation, ceil_mode)
    try:
        expected = F.max_pool2d_with_indices(to_torch(x), *window)
    except RuntimeError:
        with pytest.raises(od.DispatchError):
            od.execute("MaxPool2dWithIndices", x, *window, arch="950")
        return
    with generic_kernels() if on_generic else contextlib.nullcontext():
        for pair in zip(od.execute("MaxPool2dWithIndices", x, *window, arch="950"), expected, strict=True):
            assert_same(*pair)


def test_large_images_on_several_threads(threads):
    x = sample((3, 17, 131, 257))
    averages = []
    for count in (1, 4):
        threads(count)
        expected = F.max_pool2d_with_indices(to_torch(x), 3, 2, 1)
        for pair in zip(od.execute("MaxPool2dWithIndices", x, 3, 2, 1), expected, strict=True):
            assert_same(*pair)
        averages.append(od.execute("AdaptiveAvgPool2d", x, [7, 9]))
    assert_same(*averages)
    assert_same(averages[0], F.adaptive_avg_pool2d(to_torch(x).double(), [7, 9]).float(), ulps=1)
