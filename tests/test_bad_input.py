"""Bad input gets a clear error with nothing written, and odd input the right result."""

import ml_dtypes
import numpy as np
import pytest
from helpers import Guarded, assert_same, sample

import opdispatch as od

X = sample((4, 6))


def test_a_dtype_refusal_has_the_chip_s_wording_and_names_the_chips_that_take_it():
    with pytest.raises(od.DispatchError) as caught:
        od.execute("aclnnmul", sample((2,), "bfloat16"), sample((2,)), arch="Ascend310P3")
    assert "self not implemented for DT_BFLOAT16, should be in dtype support list [DT_BOOL," in str(caught.value)
    assert "Accepted on ascend910b, ascend950" in str(caught.value)
    assert (caught.value.status, caught.value.chip_refuses) == (161002, True)


@pytest.mark.parametrize("bad", [-1, 50, 2**62])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_last_of_millions_of_indices_is_checked_on_a_cache_hit_too(bad, dtype):
    index, x, out = np.zeros(2_000_000, "int64"), sample((50,), dtype), Guarded((2_000_000,), dtype)
    src, before = np.ones(len(index), dtype), x.copy()
    od.execute("IndexSelect", x, 0, index, out=out.array)
    out.take()
    index[-1] = bad
    with pytest.raises(od.DispatchError, match=rf"index\[1999999\] is {bad}"):
        od.execute("IndexSelect", x, 0, index, out=out.array)
    with pytest.raises(od.DispatchError, match="out of range"):
        od.execute("InplaceScatter", x, 0, index, src)
    assert out.is_untouched() and (x == before).all()


@pytest.mark.parametrize(
    ("size", "stride", "offset"),
    [((25,), (1,), 0), ((2,), (1,), 23), ((2,), (-1,), 0), ((5,), (2**62,), 0), ((2,), (1,), -1), ((1,), (1,), 2**64)],
)
def test_a_view_outside_its_array(size, stride, offset):
    with pytest.raises(od.DispatchError, match="outside a storage of 24"):
        od.execute("AsStrided", X, size, stride, offset)


def test_an_array_s_storage_is_its_own_span():
    with pytest.raises(od.DispatchError, match="outside a storage of 6"):
        od.execute("AsStrided", X[1], (7,), (1,))


@pytest.mark.parametrize(
    ("call", "message", "chip_refuses"),
    [
        (lambda: od.execute("Mull", X, X), "did you mean Mul", False),
        (lambda: od.execute("Mul", X, X, arch="ascend901b"), "did you mean ascend910b", False),
        (lambda: od.execute("Mul", X, X, out=np.broadcast_to(X, X.shape)), "read-only", False),
        (lambda: od.execute("Mul", X, X, out=X.T.copy()), r"shape \[6, 4\]", True),
        (lambda: od.execute("Mul", X, X, out=np.ndarray((4, 6), "f", X.copy(), 0, (0, 4))), "zero stride", True),
        (lambda: od.execute("Mul", X, X, out=np.zeros((4, 6), "int32")), "cannot be cast to int32", True),
        (lambda: od.execute("Mul", X, X.T), "do not broadcast", True),
        (lambda: od.execute("Mul", np.ones((1,) * 9), np.ones(1)), "rank 9", True),
        (lambda: od.execute("Mul", X), "other is missing", True),
        (lambda: od.execute("Mul", 2, 3), "both operands are numbers", False),
        (lambda: od.execute("Mul", X, X, api=[]), "api must be", False),
        (lambda: [od.execute("Norm", X, order) for order in (2, 2**2000)], "64", False),
        (lambda: od.execute("Expand", X[:1, None], [2**62, 0, 6]), "lacks the memory", False),
        (lambda: od.execute("Mul", X, "2"), "not a str", False),
        (lambda: od.execute("Mul", X, 2**70), "64", False),
        (lambda: od.execute("Mul", X, od.TensorSpec((4, 6), "float32")), "has no data", False),
        (lambda: od.execute("InplaceMul", 2.0, X), "must be a NumPy array", False),
        (lambda: od.execute("AsStrided", X, (2**25, 2**25), (0, 0)), "lacks the memory", False),
        (lambda: od.execute("SelectRange", X, 1, 3, 3), "low < high", True),
        (lambda: od.execute("Select", X, [0], 2), "dim is 2", True),
        (lambda: od.set_num_threads(0), "thread count", False),
    ],
)
def test_refusals(call, message, chip_refuses):
    with pytest.raises(od.DispatchError, match=message) as caught:
        call()
    assert caught.value.chip_refuses == chip_refuses


def test_a_cache_hit_still_checks_overlap_and_writability():
    memory, out = np.arange(12, dtype="float32"), np.empty(8, "float32")
    od.execute("Mul", memory[:8], 2.0, out=out)
    with pytest.raises(od.DispatchError, match="part, but not all"):
        od.execute("Mul", memory[:8], 2.0, out=memory[4:])
    out.flags.writeable = False
    with pytest.raises(od.DispatchError, match="read-only"):
        od.execute("Mul", memory[:8], 2.0, out=out)
    assert (memory == np.arange(12)).all()


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("size", [5, 700])
def test_other_aliasing_gives_the_unaliased_result(size, fuse):
    x = sample((size, size))
    for left, right in [(x, x.T), (x, x), (x, x[0]), (x[:, 1::2], x[:, :-1:2]), (x[::-1], x), (x[1:, 1:], x[:-1, :-1])]:
        x[...] = sample((size, size))
        expected = left * right
        assert_same(od.execute("InplaceMul", left, right, fuse=fuse), expected)
    order = np.arange(size)[::-1].copy()
    expected = x[order]
    assert_same(od.execute("IndexSelect", x, 0, order, out=x, fuse=fuse), expected)


def test_an_index_that_is_also_the_target():
    x = np.array([3, 2, 1, 0])
    assert od.execute("InplaceScatter", x, 0, x, np.array([100, 200, 300, 400])).tolist() == [400, 300, 200, 100]


def test_unaligned_and_byte_swapped_arrays():
    unaligned = np.zeros(4 * 1000 + 1, "uint8")[1:].view("float32")
    unaligned[...] = values = sample((1000,))
    swapped, field = values.astype(">f4"), np.zeros(1000, "u1,f4")["f1"]
    for out in (field, swapped.copy(), unaligned):
        assert od.execute("Mul", unaligned, swapped, out=out) is out
        assert (out == values * values).all()


def test_an_out_with_a_zero_stride_is_refused_where_the_data_gives_the_shape():
    out = np.lib.stride_tricks.as_strided(np.zeros(1, "float32"), [X.size], [0])
    with pytest.raises(od.DispatchError, match="zero stride"):
        od.execute("MaskedSelect", X, np.ones(X.shape, bool), out=out)
    assert not out.any()


@pytest.mark.parametrize("mask", [[X, X, X], ["no", "no", "no"]])
def test_a_mask_holds_only_flags(mask):
    with pytest.raises(od.DispatchError, match="output_mask must be"):
        od.prepare("LayerNormBackward", X, X, [6], X[:, :1], X[:, :1], output_mask=mask)


def test_any_numpy_scalar_is_a_number():
    expected = od.execute("LayerNorm", X, [6], eps=0.5)[0]
    assert_same(od.execute("LayerNorm", X, [6], eps=ml_dtypes.bfloat16(0.5))[0], expected)
