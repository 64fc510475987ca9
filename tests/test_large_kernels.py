"""The kernels for data beyond the cache, which fetch ahead and stream, on tensors small enough to try many layouts."""

import numpy as np
import pytest
import torch
from helpers import assert_same, sample, to_torch
from hypothesis import given
from hypothesis import strategies as st

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.kernels.cpu import traffic
from opdispatch.runtime import backends

UNTOUCHED = 0xA5
# Round the ends of a block, of a streamed row and of a tile.
widths = st.sampled_from([1, 5, 31, 32, 33, 64, 65, 255, 257, 700, 1029, 4096, 4099, 4133])
heights = st.sampled_from([1, 2, 7, 131])
offsets = st.integers(0, 70)


@pytest.fixture(autouse=True, scope="module", params=["fetched", "streamed"])
def _every_tensor_is_large(request):
    with pytest.MonkeyPatch.context() as patch, dispatch.use_backend(backends.CPU):
        patch.setattr(traffic, "FETCH_BYTES", 0)
        patch.setattr(traffic, "FOLD_FETCH_BYTES", 0)
        patch.setattr(traffic, "STREAM_BYTES", 0 if request.param == "streamed" else 1 << 40)
        dispatch.runner_for.cache_clear()
        yield
        dispatch.runner_for.cache_clear()


def assert_writes(expected, call, offset, step=1, padding=0):
    """`call(out)` writes just these values, wherever `out` begins in a cache line."""
    rows, columns = expected.shape
    strides = ((columns * step + padding) * expected.itemsize, step * expected.itemsize)
    memories = [np.full(rows * strides[0] + 512, UNTOUCHED, "u1") for _ in range(2)]
    out, wanted = (np.ndarray(expected.shape, expected.dtype, x, 128 + offset, strides) for x in memories)
    call(out)
    wanted[...] = expected
    np.testing.assert_array_equal(*memories)


@given(heights, widths, offsets, st.sampled_from([1, 2, 3, 40]), st.sampled_from([0, 3]), st.data())
def test_a_product_into_any_rows(rows, columns, offset, step, padding, data):
    a = sample((rows, columns), "float32")
    b = data.draw(st.sampled_from([a[::-1], a[0], a[:, :1], np.float32(3), np.asfortranarray(a)]))
    assert_writes(a * b, lambda out: od.execute("Mul", a, b, out=out), offset, step, padding)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "complex128"])
@given(heights, widths, offsets, st.sampled_from([0, 3]), st.data())
def test_copies_of_each_layout(dtype, rows, columns, offset, padding, data):
    x = sample((rows, 2 * columns), dtype)
    layouts = [x[:, :columns], x[:, ::2], x[:, :columns].copy("F"), np.broadcast_to(x[:, :1], (rows, columns))]
    source = data.draw(st.sampled_from(layouts))
    assert_writes(source, lambda out: od.execute("ViewCopy", source, out), offset, padding=padding)


@pytest.mark.parametrize(("source", "dtype"), [("float32", "float16"), ("uint8", "float64"), ("float64", "bool")])
@given(heights, widths, offsets)
def test_casts_between_widths(source, dtype, rows, columns, offset):
    x = sample((rows, columns), source)
    assert_writes(x.astype(dtype), lambda out: od.execute("Cast", x, dtype, out=out, arch="950"), offset)


@given(heights, widths, st.integers(0, 16))
def test_in_place_each_element_is_multiplied_once(rows, columns, skipped):
    x = sample((rows, skipped + columns), "float32")[:, skipped:]
    factors = sample((columns,), "float32")
    expected = x * factors
    assert_same(od.execute("InplaceMul", x, factors), expected)


@given(heights, widths, offsets)
def test_selecting_rows(rows, columns, offset):
    x, index = sample((9, columns), "float16"), np.arange(rows) * 5 % 9
    assert_writes(x[index], lambda out: od.execute("IndexSelect", x, 0, index, out=out), offset)


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("shape", [(300, 257), (1500, 130), (3, 2100)])
def test_scatters_and_gathers(shape, dim):
    x, target = sample(shape, "float32"), np.zeros(shape, "float32")
    index = np.random.default_rng(0).integers(0, shape[dim], shape)
    expected = torch.zeros(shape).scatter_add_(dim, to_torch(index), to_torch(x))
    assert_same(od.execute("ScatterAdd", target, dim, index, x), expected, ulps=8)
    assert_same(od.execute("Gather", x, dim, index), np.take_along_axis(x, index, dim))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("columns", [5, 33, 257, 1029, 4133])
def test_row_routines(columns, dtype):
    x, weight = sample((7, columns), dtype), sample((columns,), dtype)
    wide, wide_weight = to_torch(x).double(), to_torch(weight).double()
    normalized = torch.nn.functional.layer_norm(wide, [columns], wide_weight, wide_weight)
    for actual, expected, floor in [
        (od.execute("Softmax", x, 1), wide.softmax(1), 1e-3),
        (od.execute("Cumsum", x, 1), wide.cumsum(1), 100),
        (od.execute("LayerNorm", x, [columns], weight, weight, 1e-5)[0], normalized, 4),
    ]:
        assert_same(actual, expected.to(to_torch(x).dtype), ulps=16 if dtype == "float32" else 2, floor=floor)
