"""Reductions, scans and sorting: their routes, their refusals, and shapes that span many chunks and threads."""

import numpy as np
import pytest
import torch
from helpers import assert_same, launched, sample, to_torch
from references.reductions import tied

import opdispatch as od
from opdispatch.core.notation import parse_call


def parsed(call):
    op, *words = call.split()
    args, kwargs = parse_call(words)
    return [op, *args], kwargs


@pytest.mark.parametrize(
    ("arch", "call", "kernels"),
    [
        ("910b", "ReduceSum bool[4,8]", "Cast ReduceSum Cast"),
        ("910b", "ReduceSum bool[4096,4096]", "Cast ReduceSum"),
        ("910", "ReduceSum int32[4,8]", "Cast ReduceSum@AiCpu"),
        ("910b", "ReduceSum float32[4,8] dtype=bool", "Cast ReduceAny"),
        ("910b", "ReduceSum int32[]", "Cast"),
        ("910b", "ReduceSum float32[4,8]@[16,1] [1]", "Slice ReduceSum"),
        ("950", "ReduceSum float32[4,8]@[16,1] [1]", "ReduceSum"),
        ("950", "ReduceSum float32[4,8].T [1]", "Transpose ReduceSum"),
        ("950", "Mean float32[4,8]@[16,2] [0]", "ReduceMean"),
        ("950", "Mean float16[4,8]@[16,1] [0]", "Slice ReduceMean"),
        ("910b", "Mean float32[]", ""),
        ("910b", "Prod float16[8]", "Cast ReduceProd Cast"),
        ("910b", "Prod bool[8] bool", "Cast ReduceProd Cast"),
        ("950", "Prod bool[8] bool", "ReduceProd"),
        ("910b", "Prod bfloat16[8] float32", "Cast ReduceProd"),
        ("950", "Prod bfloat16[8] float32", "ReduceProd Cast"),
        ("910b", "Max bool[8]", "Cast ReduceMax Cast"),
        ("910b", "Amin bool[]", ""),
        ("910", "All float32[8]", "Cast ReduceAll"),
        ("910b", "All float32[8]", "ReduceAll Cast"),
        ("950", "All float16[8]", "ReduceAll"),
        ("910b", "Any bfloat16[8]", "ReduceAny Cast"),
        ("950", "Any float16[8]", "Cast ReduceAny"),
        ("950", "Any float32[8]@[2]", "ReduceAny"),
        ("910b", "VarCorrection float32[4,8] [1]", "ReduceMean Expand ReduceStdV2Update"),
        ("950", "VarCorrection float32[4,8] [1]", "ReduceVar"),
        ("910b", "VarCorrection float32[4,8].T [1] 4", "Fill"),
        ("910b", "LinalgVectorNorm float16[8] dtype=float32", "LpNormV2"),
        ("910b", "LinalgVectorNorm float16[8] dtype=bfloat16", "Cast LpNormV2 Cast"),
        ("310p", "Norm float16[8]", "Cast LpNormReduceV2 LpNormUpdateV3 Cast"),
        ("910b", "Cumsum float16[12800,512] 1", "CumsumCube"),
        ("910b", "Cumsum float16[12799,512] 1", "Cumsum"),
        ("910b", "Cumsum int32[8] 0", "Cast Cumsum@AiCpu"),
        ("910b", "MaxDim int64[4,8] 1", "ArgMaxWithValue Cast"),
        ("950", "MinDim int64[4,8] 1", "ArgMinWithValue"),
        ("310p", "MaxDim int64[4,8] 1", "Cast@AiCpu ArgMaxWithValue Cast Cast@AiCpu"),
        ("910b", "ArgMax float32[4,8] 1", "ArgMaxV2 Cast"),
        ("950", "ArgMax float32[4,8] 1", "ArgMaxV2"),
        ("910b", "ArgMin int32[4,8] 1", "Cast ArgMin"),
        ("310p", "ArgMin float32[4,8] 1", "ArgMin Cast"),
        ("910b", "ArgMin float32[] 0", "Fill"),
        ("910", "Sort float32[4,8]", "Cast Sort Cast Cast"),
        ("910b", "Sort float32[4,8] dim=0", "Transpose Sort Transpose Transpose Cast"),
        ("910b", "Sort int32[4,8]", "Sort@AiCpu Cast"),
        ("950", "Sort bfloat16[4,8]", "Sort"),
        ("910b", "Sort float32[4,1]", "Fill"),
        ("310b", "Sort float32[4,8] true", "Sort@AiCpu Cast"),
        ("310b", "Sort float32[4,8] true -1 true", "Sort Cast"),
        ("310b", "Argsort float32[100001]", "Sort@AiCpu Cast"),
        ("910b", "Argsort float32[4,1]", "Sort@AiCpu Cast"),
        ("910b", "Argsort float32[4,8] 0", "Transpose Sort Transpose Cast"),
        ("910b", "Topk float32[4,64] 8", "TopKV2 Cast"),
        ("910b", "Topk float32[4,64] 7", "TopKV2 TopKV2 GatherElements Cast"),
        ("950", "Topk float32[4,64] 7", "TopKV2"),
        ("910b", "Topk float32[64,4] 7 0", "Transpose TopKV2 Transpose Transpose Cast"),
        ("910", "Topk float32[4,64] 8", "Cast TopKV2 Cast Cast"),
        ("910", "Topk float32[40000] 2", "TopK@AiCpu TopK@AiCpu GatherElements Cast"),
        ("310p", "Topk float16[4,64] 15", "TopKV3 Cast"),
        ("950", "Topk int64[4000,21] 8", "TopK@AiCpu"),
        ("950", "Topk int64[4000,22] 8", "TopKV2"),
        ("910b", "Histc float32[8]", "ReduceMin ReduceMax HistogramV2 Cast"),
        ("910b", "Histc int32[8] 4 0 9", "HistogramV2"),
        ("910", "Histc float32[8]", "Histogram@AiCpu Cast"),
        ("950", "IsInTensorScalar int32[8] 0.5", "Cast Equal"),
        ("910b", "IsInTensorScalar int32[8] 0.5 invert=true", "Cast@AiCpu NotEqual@AiCpu"),
        ("910b", "Unique2 int32[8]", "UniqueWithCountsAndSorting@AiCpu"),
        ("950", "Unique2 int32[8] true true", "Sort UniqueConsecutive AdjacentDifference Cumsum ScatterElementsV2"),
    ],
)
def test_launches(arch, call, kernels):
    args, kwargs = parsed(call)
    assert launched(*args, **kwargs, arch=arch) == kernels.split()


@pytest.mark.parametrize(
    ("arch", "call", "message"),
    [
        ("910b", "ReduceSum float32[2,3] [1,-1]", "names a dimension twice"),
        ("910b", "Amax float32[2,3] [2]", r"dim is 2, but must lie in \[-2, 1\]"),
        ("910b", "ReduceSum float32[2,3] dtype=float32 out=float16[]", "out is float16, but must be float32"),
        ("910b", "Mean float32[2,3] dtype=int32", "cannot be cast to int32"),
        ("910b", "Mean float32[2,3] dtype=complex64 out=float32[]", "cannot be cast to float32"),
        ("910b", "Max float32[0]", "no element"),
        ("910b", "ArgMax float32[3,0] 1", "no element"),
        ("910b", "Norm float32[0] inf", "no element"),
        ("910b", "Norm float32[3] 1j", "must be real"),
        ("910b", "Norm uint16[3] out=float32[]", "no promoted type"),
        ("950", "LinalgVectorNorm float32[3] dtype=float16", "must be float32 or the dtype of self"),
        ("910b", "Amin float32[3] out=float16[]", "must have the dtype of self"),
        ("910b", "Argsort bfloat16[3,1]", "length 1"),
        ("910b", "Topk float32[3] 4", r"k is 4, but must lie in \[0, 3\]"),
        ("910b", "Topk float32[3] -1", "k is -1"),
        ("910b", "Histc float32[3] 0", "bins is 0"),
        ("910b", "Histc float32[3] 4 2 1", "may not exceed"),
        ("910b", "Histc float32[3] 4 0 nan", "must be finite"),
        ("910b", "Histc int32[3] 4 out=float32[4]", "must be an integer dtype"),
    ],
)
def test_refusals(arch, call, message):
    args, kwargs = parsed(call)
    with pytest.raises(od.DispatchError, match=message) as caught:
        od.prepare(*args, **kwargs, arch=arch)
    assert caught.value.chip_refuses


def test_a_histogram_of_infinite_data_writes_nothing():
    out = np.full(4, 7, "int32")
    with pytest.raises(od.DispatchError, match="must be finite"):
        od.execute("Histc", np.array([1, np.inf], "f"), 4, out=out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("arch", "op", "x", "args", "expected"),
    [
        ("910", "Sort", np.array([2049, 2048], "f"), (), ([2048, 2048], [0, 1])),
        ("910", "Topk", np.array([2048, 2049], "f"), (1,), ([2048], [0])),
        ("310p", "MaxDim", np.array([1 << 24, (1 << 24) + 1]), (0,), (1 << 24, 0)),
        ("950", "Prod", np.array([683, 3], "float16"), ("float32",), 2048),
        ("910b", "Norm", np.array([1 + 1e-12]), (), 1),
    ],
)
def test_narrowings_are_followed_and_reported(arch, op, x, args, expected):
    executor = od.prepare(op, x, *args, arch=arch)
    np.testing.assert_array_equal(executor.run(), expected)
    assert any("float16" in caveat or "float32" in caveat for caveat in executor.caveats)


def on_any_threads(threads, *call, **kwargs):
    threads(1)
    alone = od.execute(*call, **kwargs)
    threads(3)
    np.testing.assert_equal(od.execute(*call, **kwargs), alone)
    return alone


LARGE = [((301, 4999), [0]), ((37, 40001), [1]), ((70001, 3), [0]), ((3, 517, 263), [1]), ((1100003,), [0])]


@pytest.mark.parametrize(("shape", "dims"), [*LARGE, ((131, 5, 7, 3, 129), [0, 2, 4]), ((150, 33, 140, 2), [0, 2])])
def test_large_reductions(threads, shape, dims):
    x, axes = sample(shape, low=100, high=101), tuple(dims)
    for op, function, ulps in [("ReduceSum", np.sum, 4), ("Mean", np.mean, 4), ("VarCorrection", np.var, 8)]:
        exact = function(x.astype("float64"), axes).astype("float32")
        assert_same(on_any_threads(threads, op, x, dims, 0), exact, ulps)
    x.flat[::100003] = np.nan
    assert_same(on_any_threads(threads, "Amin", x, dims), x.min(axes))


@pytest.mark.parametrize(("shape", "dims"), LARGE)
def test_large_searches(threads, shape, dims):
    x = sample(shape, low=-300, high=300).round()
    for _ in range(2):
        for op, function in [("MaxDim", torch.max), ("MinDim", torch.min)]:
            for pair in zip(on_any_threads(threads, op, x, *dims), function(to_torch(x), *dims), strict=True):
                assert_same(*pair)
        x.flat[20011::20011] = np.nan


@pytest.mark.parametrize(("shape", "dims"), [*LARGE, ((1400, 3001), [1])])
def test_large_scans(threads, shape, dims):
    x = sample(shape, low=0, high=1)
    assert_same(on_any_threads(threads, "Cumsum", x, *dims), x.cumsum(*dims, "float64").astype("float32"), ulps=4)


@pytest.mark.parametrize("k", [1, 50, 64, 65, 512, 513])
@pytest.mark.parametrize("largest", [True, False])
def test_topk_of_awkward_rows(threads, k, largest):
    ramp = np.arange(3001, dtype="float32")
    awkward = [ramp, -ramp, 0 * ramp, ramp % 256, ramp % 64 == 5, np.nan * ramp, np.where(ramp < 2990, -np.inf, ramp)]
    x = np.concatenate([np.array(awkward, "float32"), tied((8, 3001), "float32"), sample((60, 3001))])
    expected = to_torch(x).sort(stable=True, descending=largest)
    for result, wanted in zip(on_any_threads(threads, "Topk", x, k, 1, largest), expected, strict=True):
        assert_same(result, wanted[:, :k])


@pytest.mark.parametrize("dtype", ["int64", "uint32", "uint64"])
@pytest.mark.parametrize("size", [67, 600])
def test_sorting_the_ends_of_an_integer_range(dtype, size):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.resize(np.array([high, low, 1, high - 1, high // 2 + 1, low + 1], dtype), size)
    assert_same(od.execute("Sort", x, arch="950")[1], x.argsort(kind="stable"))
    assert_same(od.execute("Topk", x, 30, arch="950")[0], np.sort(x)[:-31:-1])
