"""Gathers, scatters, masks and repeats: their launches, their refusals, and shapes that several threads share."""

import numpy as np
import pytest
import torch
from helpers import Guarded, assert_same, launched, sample, to_torch

import opdispatch as od
from opdispatch.core.notation import parse_call


def call(text):
    op, *words = text.split()
    args, kwargs = parse_call(words)
    return op, args, kwargs


def ints(*values):
    return np.array(values, "int64")


@pytest.mark.parametrize(
    ("arch", "text", "expected"),
    [
        ("910b", "ScatterAdd float32[4,3] 1 int64[4,3] float32[4,3]", "LinearIndex ScatterElementsV2"),
        ("950", "ScatterAdd float32[4,3] 0 int64[2,3]@[1,0] float32[2,3]", "ScatterAdd"),
        ("910b", "IndexAdd float32[999,999].T 0 int64[0] float32[0,999]", ""),
        ("910b", "IndexCopy float32[999,999] 0 int64[2] float32[2,999]", "TensorMove ScatterUpdate"),
        ("910b", "IndexCopy float32[999,999].T 0 int64[2] float32[2,999]", "Transpose ScatterUpdate"),
        ("910b", "InplaceIndexCopy float32[999,999] 0 int64[2] float32[2,999]", "ScatterUpdate"),
        ("910b", "IndexCopy int8[4,3] 1 int64[2] int8[4,2]", "Transpose Transpose ScatterUpdate@AiCpu Transpose"),
        ("950", "IndexCopy float64[4,3] 1 int64[2] float64[4,2]", "IndexPutV2"),
        ("910b", "Gather float32[4,3] 1 int64[4,2]", "Cast GatherElementsV2"),
        ("910b", "Gather float32[4,3] 1 int64[3,2]", "GatherElements"),
        ("910b", "Gather bool[4,3] 0 int64[2,3]", "Transpose Transpose GatherElements@AiCpu Transpose"),
        ("910b", "Gather float32[4,3] 0 int64[2,3]@[1,0]", "Slice GatherV2"),
        ("950", "Gather float32[4,3] 0 int64[2,3]@[1,0]", "GatherV2"),
        ("950", "Gather float32[4,3].T 0 int64[2,3]", "GatherElements"),
        ("910", "Gather int8[2,1073741824] 1 int64[2,1]", "GatherElements@AiCpu"),
        ("910b", "Gather float32[4,3] 0 float32[0]", ""),
        ("910b", "Embedding float32[9,8] int64[2]", "GatherV2"),
        ("950", "Embedding float32[9,512] int64[31]", "Embedding"),
        ("950", "Embedding float32[9,512] int64[32]", "GatherV2"),
        ("910", "EmbeddingDenseBackward float16[2,8] int64[2] 9", "Cast EmbeddingDenseGrad Cast"),
        ("910b", "EmbeddingDenseBackward float32[2,512] int64[2] 9", "Cast MemSet EmbeddingDenseGradV2"),
        ("910b", "EmbeddingDenseBackward float32[2,513] int32[2] 9", "Sort ZerosLike MemSet EmbeddingDenseGradV2"),
        ("950", "EmbeddingDenseBackward float16[1,8] int64[1] 9", "ZerosLike EmbeddingDenseGradV2"),
        ("910b", "EmbeddingDenseBackward float16[0,8] int64[0] 9", "ZerosLike"),
        ("950", "OneHot uint8[4] 3", "OneHot"),
        ("910b", "Index float32[4,3] [int64[2],int64[2]]", "IndexCheck Index"),
        ("910b", "Index float32[4,3] [int64[2],int32[1]]", "Index@AiCpu"),
        ("910b", "Index float32[4,3] [bool[4]]", "Index@AiCpu"),
        ("910", "Index float32[4,3,31] [none,int64[2]]", "Transpose Index Transpose"),
        ("910", "Index float32[4,3,32] [float32[0],int64[2]]", "Index"),
        ("910", "Index float32[4,3,2] [int64[2],none,int64[2]]", "Index@AiCpu"),
        ("950", "Index float32[4,3,2].T [int64[2],none,int64[2]]", "Index"),
        ("310p", "Index float32[4] [int64[500001]]", "Index@AiCpu"),
        (
            "910b",
            "IndexPutImpl float16[4,3] [int64[2]] float16[3] true",
            "IndexCheck Cast Cast BroadcastTo IndexPutV2 Cast",
        ),
        ("910b", "IndexPutImpl int64[4] [int64[100]] int64[100]", "IndexCheck IndexPutV2"),
        ("910b", "IndexPutImpl int64[4] [int64[101]] int64[]", "IndexCheck IndexPut@AiCpu"),
        ("910", "IndexPutImpl float32[4,129] [int64[2]] float32[2,129]", "IndexPut@AiCpu"),
        ("910", "IndexPutImpl float32[4,129] [int64[2]] float32[2,129] true", "IndexPutV2"),
        ("310p", "IndexPutImpl float32[4,3] [none,int64[2]] float32[4,2]", "IndexPut@AiCpu"),
        ("950", "IndexPutImpl bool[4,3] [int64[2],int64[1]] bool[2] true", "BroadcastTo IndexPutV2"),
        ("950", "IndexPutImpl uint8[4] [bool[4]] uint8[1] true", "Cast Cast IndexPut@AiCpu Cast"),
        ("910b", "MaskedSelect float32[4,3] bool[3]", "BroadcastTo BroadcastTo MaskedSelectV3"),
        ("310p", "MaskedSelect float32[4,3] bool[3]", "MaskedSelect@AiCpu"),
        ("950", "MaskedSelect float32[3] uint8[3] out=float16[3]", "Cast Cast MaskedSelectV3"),
        ("910b", "Nonzero float32[]", "NonZero@AiCpu"),
        ("950", "Nonzero float32[]", "NonZero"),
        ("910b", "RepeatInterleaveInt bool[4] 2", "BroadcastTo Cast RepeatInterleave Cast"),
        ("950", "RepeatInterleaveInt float32[] 2", "BroadcastTo RepeatInterleave"),
        ("910b", "RepeatInterleave float32[4] int64[1] 4", ""),
        ("910b", "RepeatInterleaveIntWithDim float32[64,2] 2 1", "BroadcastTo RepeatInterleaveV2"),
        ("910b", "RepeatInterleaveWithDim float32[4] int64[4] 0 256", "RepeatInterleave"),
        ("910b", "RepeatInterleaveWithDim int64[4] int64[4] 0 256", "RepeatInterleaveV2"),
        ("910b", "RepeatInterleaveTensor int32[4] 9", "Range Cast RepeatInterleave"),
    ],
)
def test_launches(arch, text, expected):
    op, args, kwargs = call(text)
    assert launched(op, *args, arch=arch, **kwargs) == expected.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Nonzero float32[4]", "depends on the data"),
        ("Index float32[4] [bool[4]]", "depends on the data"),
        ("RepeatInterleaveTensor int64[4]", "no bound"),
        ("Index float32[4] [int64[0]]", "picks nothing"),
        ("Gather float32[4,3] 0 int64[2,3]", "no Transposes"),
        ("IndexPutImpl float32[4] [int64[999]] float32[999] true", "IndexPutWithSort"),
    ],
)
def test_caveats(text, words):
    op, args, _ = call(text)
    assert any(words in caveat for caveat in od.prepare(op, *args).caveats)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Gather float32[4,3] 0 int64[2]", "rank"),
        ("Gather float32[4,3] 0 int64[2,4]", "exceeds"),
        ("IndexCopy float32[4,3] 0 int64[2] float32[3,3]", "source has the shape"),
        ("Embedding float32[4,3] int64[1,1,1,1,1,1,1,1]", "rank 9"),
        ("EmbeddingDenseBackward float32[4,3] int64[5] 9", "a row for each"),
        ("OneHot int64[4] -1", "num_classes"),
        ("OneHot int64[4] 3 1 0 -2", "axis"),
        ("OneHot int64[4] 3 float32[1] float16[1]", "dtype of on_value"),
        ("Index float32[4] [none]", "no tensor"),
        ("Index float32[4] [int64[1],int64[1]]", "covers 2 dimensions"),
        ("Index float32[4] [bool[3]]", "the mask"),
        ("Index float32[4] [uint8[4]]", "DT_UINT8"),
        ("Index float32[4,4] [int64[2],int64[3]]", "do not broadcast"),
        ("Index complex64[4] [bool[4]] arch=ascend950", "no AiCpu kernel"),
        ("IndexPutImpl float32[4] [int64[2]] float32[3]", "does not broadcast"),
        ("Nonzero bool[2147483648]", "below 2"),
        ("RepeatInterleaveInt float32[4] -1", "negative"),
        ("RepeatInterleaveInt float32[4] 2 9", "gives 8"),
        ("RepeatInterleave float32[4] int64[1] 9", "multiple of 4"),
        ("RepeatInterleaveWithDim float32[4] int64[3] 0", "vector of 4"),
        ("RepeatInterleaveIntWithDim float32[] 2 0", "rank 0"),
    ],
)
def test_refusals(text, words):
    op, args, kwargs = call(text)
    with pytest.raises(od.DispatchError, match=words) as caught:
        od.prepare(op, *args, **kwargs)
    assert caught.value.chip_refuses


X = sample((4,))


@pytest.mark.parametrize(
    ("op", "args", "shape"),
    [
        ("Gather", (X, 0, ints(0, -1)), (2,)),
        ("Gather", (X[:0], 0, ints(0)), (1,)),
        ("Embedding", (X, ints(4)), (1,)),
        ("EmbeddingDenseBackward", (X, ints(1 << 32), 3), (3, 4)),
        ("EmbeddingDenseBackward", (X, np.array([7.0]), 3), (3, 4)),
        ("OneHot", (ints(0, 3), 3, 1.0), (2, 3)),
        ("Index", (X, [ints(0, -5)]), (2,)),
        ("Index", (X[:0], [ints(0)]), (1,)),
        ("Index", (X.reshape(2, 2), [np.ones(2, bool), ints(0, 2)]), (2,)),
        ("IndexCopy", (X, 0, ints(4), X[:1]), (4,)),
        ("RepeatInterleave", (X, ints(1, 1, 1, 9), 5), (5,)),
        ("RepeatInterleave", (X, ints(1, -1, 1, 4), 5), (5,)),
        ("RepeatInterleave", (X, ints(*[1 << 62] * 4), 0), (0,)),
        ("RepeatInterleave", (X, ints(2), 4), (4,)),
        ("RepeatInterleave", (X, ints(1 << 62)), (4,)),
    ],
)
def test_bad_data_writes_nothing(op, args, shape):
    out = Guarded(shape, "float32")
    with pytest.raises(od.DispatchError, match=r"out of|repeats|memory"):
        od.execute(op, *args, out=out.array)
    assert out.is_untouched()


@pytest.mark.parametrize("accumulate", [False, True])
@pytest.mark.parametrize(
    ("indices", "count"), [([ints(0, 2)], 2), ([np.ones(2, bool), ints(0, 2)], 2), ([np.eye(2, dtype=bool)], 3)]
)
def test_a_refused_index_put_leaves_self_alone(indices, count, accumulate):
    x = np.zeros((2, 2), "float32")
    with pytest.raises(od.DispatchError, match=r"out of|do not fit"):
        od.execute("IndexPutImpl", x, indices, X[:count], accumulate)
    assert not x.any()


@pytest.mark.parametrize("is_set", [False, True])
def test_tensors_of_rank_0(is_set):
    mask = od.Tensor(np.array(is_set))
    assert_same(od.execute("Index", X, [mask]), X[is_set])
    assert od.execute("Nonzero", mask).shape == (int(is_set), 0)
    assert_same(od.execute("Gather", od.Tensor(X[0, ...]), 0, ints(0, 0)), X[[0, 0]])


def test_a_prepared_call_follows_the_mask():
    mask = np.zeros(4, bool)
    executor = od.prepare("MaskedSelect", X, mask)
    assert executor.run().shape == (0,)
    mask[1:] = True
    assert_same(executor.run(), X[1:])


@pytest.mark.parametrize("arch", ["910b", "950"])
def test_repeated_float16_updates_add_up_in_float32(arch):
    ones, index = np.ones((4096, 2), "float16"), np.zeros(4096, "int64")
    assert od.execute("EmbeddingDenseBackward", ones, index, 1, arch=arch).tolist() == [[4096, 4096]]
    assert od.execute("IndexPutImpl", ones[:1] * 0, [index], ones, True, arch=arch).tolist() == [[4096, 4096]]


@pytest.mark.parametrize("count", [1, 3])
def test_large_calls_on_any_number_of_threads(count, threads):
    threads(count)
    x, rows = sample((7, 301, 259)), sample((1001,), "int64", 0, 301)
    for dim in range(3):
        index = sample(x.shape, "int64", 0, x.shape[dim])
        assert_same(od.execute("Gather", x, dim, index), np.take_along_axis(x, index, dim))
    assert_same(od.execute("Index", x, [rows % 7, None, rows - 259]), x[rows % 7, :, rows - 259])

    values, replaced, added = sample((7, 1001, 259)), x.copy(), x.copy()
    replaced[:, rows] = values
    np.add.at(added, (slice(None), rows), values)
    assert_same(od.execute("IndexCopy", x, 1, rows, values), replaced)
    assert_same(od.execute("IndexPutImpl", x.copy(), [None, rows], values, True), added)
    table = torch.zeros(301, 259).index_add_(0, to_torch(rows), to_torch(values[0]))
    assert_same(od.execute("EmbeddingDenseBackward", values[0], rows, 301), table)

    for mask in (x > 0, x > 3.999, x > -9):
        assert_same(od.execute("MaskedSelect", x, mask), x[mask])
        assert_same(od.execute("Nonzero", mask), np.argwhere(mask))
    repeats = rows[:301] % 7
    assert_same(od.execute("RepeatInterleaveWithDim", x, repeats, 1, int(repeats.sum())), x.repeat(repeats, 1))
