"""The CUDA back end gives the CPU's values, on a GPU or on the simulator."""

import numpy as np
import pytest
from gpus import IS_SIMULATED, needs_gpu, on_gpu, on_host
from helpers import assert_same, edge_sample, generic_kernels, sample, views
from hypothesis import given, settings
from hypothesis import strategies as st
from test_every_op import OPS, arguments_for, as_tuple, calls_of, reference_of

import opdispatch as od
from opdispatch.core.arrays import numpy_dtype

pytestmark = needs_gpu

# On either side of a vector, a block and a tile.
SIZES = [0, 1, 2, 3, 4, 5, 8, 9] if IS_SIMULATED else [0, 1, 2, 5, 8, 64, 65, 130, 260]
shapes = st.lists(st.sampled_from(SIZES), min_size=1, max_size=3 if IS_SIMULATED else 2).map(tuple)
full_shapes = shapes.filter(all)
# On a GPU most examples compile a kernel.
examples = settings(max_examples=60 if IS_SIMULATED else 15)
ROWS, COLUMNS = (5, 16) if IS_SIMULATED else (130, 1024)


@pytest.fixture(autouse=True)
def quick_host(quick_switches):
    """The host's own kernels are not under test, so none is compiled."""
    with generic_kernels():
        yield


def check(op, *args, ulps=0, **options):
    """Compare the two devices, and return the transfers that the GPU's call made."""
    moved = [on_gpu(x) for x in args]
    with od.trace() as theirs:
        expected = od.execute(op, *args, **options)
    with od.trace() as ours:
        actual = od.execute(op, *moved, **options)
    assert_same(on_host(actual), expected, ulps)
    assert [x.kernel for x in ours.launches] == [x.kernel for x in theirs.launches]
    return ours.transfers


@examples
@given(st.data(), shapes, st.sampled_from(["float16", "bfloat16", "float32", "int32"]), st.booleans())
def test_mul_of_any_views_into_any_view(data, shape, dtype, fuse):
    a = data.draw(views(shape, dtype))
    b = data.draw(views(shape[data.draw(st.integers(0, len(shape) - 1)) :], "float32"))
    out = data.draw(views(shape, "float32", writable=True))
    storage = od.Tensor(on_gpu(out))
    od.execute("Mul", on_gpu(a), on_gpu(b), out=storage, fuse=fuse)
    od.execute("Mul", a, b, out=out)
    whole = [storage.storage_size], [1]
    assert_same(on_host(storage.as_strided(*whole)), od.Tensor(out).as_strided(*whole))  # with the gaps


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
def test_transposes_with_ragged_tiles(dtype):
    x = sample([2, ROWS, COLUMNS + 3], dtype)
    assert not check("Cast", x.transpose(0, 2, 1), dtype)
    assert not check("Cast", x[:, ::-1, ::-1].transpose(2, 0, 1), dtype)


def test_a_transpose_is_fused_with_a_cast_and_a_product():
    a, b = sample([COLUMNS, ROWS], "float16"), sample([ROWS, COLUMNS])
    assert not check("Mul", a.T, b)
    assert not check("Mul", b, a.T)
    assert not check("Mul", a.T, 1.5)


@pytest.mark.parametrize("start", [0, 1, 4, 7])
def test_vectors_at_any_alignment(start):
    x = sample([ROWS, COLUMNS])
    assert not check("SelectRange", x, 1, start, start + COLUMNS // 2)
    flat, out = on_gpu(x.ravel()), on_gpu(np.zeros(x.size, "float32"))
    od.execute("Mul", flat[8:16], flat[start : start + 8], out=out[start : start + 8])
    assert_same(on_host(out[start : start + 8]), x.ravel()[8:16] * x.ravel()[start : start + 8])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_casts_of_narrow_floats(dtype):
    x = np.concatenate([edge_sample([16], "float32"), sample([COLUMNS], low=-500, high=500), sample([8]) / 1e5])
    assert not check("Cast", x.astype("float32"), dtype, arch="ascend950")
    assert not check("Cast", edge_sample([16], dtype), "float32", arch="ascend950")


@examples
@given(st.data(), full_shapes, st.sampled_from(["int8", "float16", "float32", "int64"]), st.sampled_from(SIZES))
def test_index_select(data, shape, dtype, count):
    dim = data.draw(st.integers(0, len(shape) - 1))
    index = sample([count], data.draw(st.sampled_from(["int32", "int64"])), 0, shape[dim])
    check("IndexSelect", data.draw(views(shape, dtype)), dim, index)


@pytest.mark.parametrize("dim", [0, 1])
def test_long_gathers_stay_on_the_gpu(dim):
    x = sample([ROWS, COLUMNS], "float16")
    assert not check("IndexSelect", x, dim, sample([COLUMNS], "int64", 0, x.shape[dim]))
    assert not check("Gather", x, dim, sample(x.shape, "int64", 0, x.shape[dim]))


@examples
@given(st.data(), full_shapes, st.sampled_from(["float16", "float32"]), st.sampled_from(["none", "add", "multiply"]))
def test_scatter_with_repeated_indices(data, shape, dtype, reduce):
    dim = data.draw(st.integers(0, len(shape) - 1))
    index = sample(shape, "int64", 0, shape[dim])
    check("Scatter", sample(shape, dtype), dim, index, data.draw(views(shape, dtype)), reduce)


@pytest.mark.parametrize("reduce", ["none", "add"])
def test_scatter_into_a_line_longer_than_shared_memory(reduce):
    size = 40 if IS_SIMULATED else 30_000
    index = sample([2, size], "int64", 0, size)
    assert not check("Scatter", sample([2, size]), 1, index, sample([2, size], seed=1), reduce, arch="ascend950")


@pytest.mark.parametrize("bad", [-COLUMNS - 1, COLUMNS, 1 << 40])
def test_a_bad_index_is_refused_before_any_write(bad):
    x, index = sample([ROWS, COLUMNS]), np.zeros([ROWS, COLUMNS], "int64")
    index[-1, -1] = bad
    target = on_gpu(x)
    with pytest.raises(od.DispatchError, match=f"is {bad}, which is out of range"):
        od.execute("InplaceScatter", target, 1, on_gpu(index), on_gpu(-x))
    with pytest.raises(od.DispatchError, match=f"is {bad}, which is out of range"):
        od.execute("IndexSelect", on_gpu(-x), 1, on_gpu(index[-1]), out=target)
    assert_same(on_host(target), x)
    assert not check("IndexSelect", x, 1, index[0])


def test_an_out_that_overlaps_its_input():
    x = sample([COLUMNS, COLUMNS])
    tensor = od.Tensor(x).to("cuda")
    od.execute("Mul", tensor.as_strided(x.shape, [1, COLUMNS]), tensor, out=tensor)
    assert_same(on_host(tensor), x.T * x)
    flat = on_gpu(x.ravel())
    with pytest.raises(od.DispatchError, match="overlaps part"):
        od.execute("Neg", flat[:4], out=flat[2:6])


def test_a_result_whose_shape_depends_on_the_data_fills_part_of_out():
    x, out = np.array([1, -2, 3], "float32"), on_gpu(np.zeros(3, "float32"))
    assert_same(on_host(od.execute("MaskedSelect", on_gpu(x), on_gpu(x > 0), out=out)), x[x > 0])
    assert on_host(out).tolist() == [1, 3, 0]


def bytes_in(values):
    return sum(x.nbytes for x in values if isinstance(x, od.TensorSpec))


def as_tensors(arguments):
    return [od.Tensor(x) if hasattr(x, "ndim") else x for x in arguments]


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if reference_of(op).function])
def test_every_op(name):
    op, reference = OPS[name], reference_of(OPS[name])
    arch = next(arch for arch in ("ascend910b", "ascend950", "ascend910") if od.supported_dtypes(name, arch))
    listed = list(od.supported_dtypes(name, arch))
    dtype = "float32" if "float32" in listed else listed[0]
    _, values = next(calls_of(op, dtype))
    if IS_SIMULATED and bytes_in(values) > 100_000:
        pytest.skip("its example is too large for the simulator")
    arguments = arguments_for(op, values, dtype, reference, "contiguous")
    actual = od.execute(name, *as_tensors(map(on_gpu, arguments)), arch=arch)
    expected = od.execute(name, *as_tensors(arguments), arch=arch)
    ulps = reference.ulps(dtype, arch) if callable(reference.ulps) else reference.ulps
    for ours, theirs in zip(as_tuple(actual), as_tuple(expected), strict=True):
        if theirs is None:
            assert ours is None
        else:
            assert_same(on_host(ours), theirs, ulps, reference.floor)


def test_results_have_their_numpy_dtype():
    assert od.execute("Cast", on_gpu(sample([2])), "bfloat16").dtype == numpy_dtype("bfloat16")
