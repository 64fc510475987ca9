"""Properties over any strides: right values, no stray write, and the same bits fused or not."""

import tracemalloc

import numpy as np
import pytest
import torch
from helpers import ARCHS, Guarded, assert_same, sample, shapes, to_torch, views
from hypothesis import given
from hypothesis import strategies as st

import opdispatch as od

DTYPES = st.sampled_from(["float32", "float16", "int32", "uint8", "float64"])


@given(st.data(), shapes, DTYPES, DTYPES, st.sampled_from(ARCHS))
def test_fused_mul_is_bit_identical_and_right(data, shape, first, second, arch):
    a, b = data.draw(views(shape, first)), data.draw(views(shape[data.draw(st.integers(0, len(shape) - 1)) :], second))
    expected = to_torch(a) * to_torch(b)
    layout = data.draw(views(shape, str(expected.dtype)[6:], writable=True))
    runs = []
    for fuse in (True, False):
        with od.trace() as trace:
            result = od.execute("Mul", a, b, out=layout, arch=arch, fuse=fuse).copy()
        assert_same(result, expected)
        layout[...] = 0
        runs.append((result.tobytes(), [(launch.kernel, launch.core) for launch in trace.launches]))
    assert runs[0] == runs[1]


@given(st.data(), shapes, st.sampled_from(["bool", "bfloat16", "float32", "int64", "complex128"]))
def test_copies_touch_nothing_outside_their_target(data, shape, dtype):
    source, target = data.draw(views(shape, dtype)), data.draw(views(shape, dtype, writable=True))
    expected = target.base.copy(order="K")
    offset = target.__array_interface__["data"][0] - target.base.__array_interface__["data"][0]
    if target.size:
        np.ndarray(shape, target.dtype, expected.ravel("K").view("u1"), offset, target.strides)[...] = source
    assert od.execute("ViewCopy", source, target) is target
    assert_same(target.base, expected)


@given(st.data(), shapes.filter(all), DTYPES, st.sampled_from(ARCHS))
def test_index_select(data, shape, dtype, arch):
    x, dim = data.draw(views(shape, dtype)), data.draw(st.integers(-len(shape), len(shape) - 1))
    index = data.draw(st.lists(st.integers(0, shape[dim] - 1), max_size=9))
    assert_same(od.execute("Select", x, index, dim, arch=arch), np.take(x, np.array(index, int), dim))


@given(st.data(), shapes.filter(all), st.sampled_from(["int32", "int64"]), st.sampled_from([0, 1, 2]))
def test_scatter_with_duplicates(data, shape, dtype, reduce):
    x, src = data.draw(views(shape, dtype)), data.draw(views(shape, dtype))
    dim = data.draw(st.integers(0, len(shape) - 1))
    index = sample([data.draw(st.integers(1, size)) for size in shape], "int64", 0, shape[dim])
    expected = x.copy()
    for place in np.ndindex(index.shape):
        target = (*place[:dim], index[place], *place[dim + 1 :])
        old, new = int(expected[target]), int(src[place])
        expected[target] = np.array([new, old + new, old * new][reduce] % 2**64, "uint64").astype(dtype)
    assert_same(od.execute("Scatter", x, dim, index, src, reduce, arch=data.draw(st.sampled_from(ARCHS))), expected)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
@pytest.mark.parametrize("shape", [(257, 1031), (2300, 2051), (70001, 3), (5, 70001)])
def test_large_odd_transposes(shape, dtype):
    x = sample(shape, dtype, 0, 200)
    out = Guarded(shape[::-1], x.dtype)
    od.execute("Contiguous", x.T, out=out.array)
    assert np.array_equal(out.take(), x.T)


def test_a_trace_shows_which_launches_ran_together():
    a, b = sample((40, 40), "int32"), sample((40, 40))
    for fuse, groups in ((True, [0, 0, 0]), (False, [0, 1, 2])):
        with od.trace() as trace:
            od.execute("Mul", a.T, b, fuse=fuse)
        assert [launch.group for launch in trace.launches] == groups
        assert sum(launch.duration_ns is not None for launch in trace.launches) == len(set(groups))


def test_a_fused_call_has_no_full_size_intermediate():
    a, b = sample((1900, 1900), "int32"), sample((1900, 1900))
    od.execute("Mul", a.T, b[::-1])
    tracemalloc.start()
    result = od.execute("Mul", a.T, b[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + (1 << 20)


def test_a_large_result_is_not_reused_while_a_view_of_it_lives():
    x = np.ones((2100, 2100), "float32")
    row = od.execute("Mul", x, 2)[5]
    others = [od.execute("Mul", x, 3) for _ in range(4)]
    assert (row == 2).all() and not any(np.shares_memory(row, other) for other in others)


@pytest.mark.parametrize("first", ["bool", "uint8", "int32", "float16", "float32", "complex64"])
def test_result_dtypes_are_pytorch_s(first):
    x = sample((3,), first)
    for other in (True, 2, 2.5, 1j, np.float64(2), np.array(2, "int64"), np.array(2.0), sample((3,), "int8")):
        theirs = to_torch(other) if isinstance(other, np.ndarray) else np.asarray(other).item()
        expected = str(torch.result_type(to_torch(x), theirs))[6:]
        if expected != "complex32":
            assert od.execute("Mul", x, other).dtype.name == od.execute("Mul", other, x).dtype.name == expected
