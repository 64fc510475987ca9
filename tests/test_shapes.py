"""Ops that rearrange, join, mask or fill: their routes, their refusals and their steps."""

import numpy as np
import pytest
from helpers import assert_same, launched, sample

import opdispatch as od
from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.notation import parse_call
from opdispatch.runtime import fusion


def call(text):
    op, *words = text.split()
    return (op, *parse_call(words)[0])


def many(spec, count):
    return f"[{','.join([spec] * count)}]"


@pytest.mark.parametrize(
    ("text", "arch", "kernels"),
    [
        ("Slice float32[4,6].T 0", "910", "Transpose StridedSliceV3"),
        ("SliceV2 float16[4,6] [0,1] [2,5] [0,1] [1,2]", "910b", "StridedSliceV3"),
        ("Permute float64[4,6] [1,0]", "950", "Transpose@AiCpu"),
        ("Expand float32[] []", "910b", ""),
        ("Expand float32[] []", "310b", "TensorMove"),
        ("Repeat float32[] [2,3]", "910b", "BroadcastTo Tile"),
        ("Repeat float32[2] [0]", "910b", ""),
        ("Flip bfloat16[4] [0]", "910b", "ReverseV2@AiCpu"),
        ("Roll float32[4,6] [1,1] [0,1]", "910b", "Roll Transpose Roll Transpose"),
        ("Roll float32[4,6] [1,1] [0,1]", "950", "Roll"),
        ("Roll float32[1,6] [1] [1]", "910b", "Roll"),
        ("Roll bool[4,6] [1]", "310b", "Cast Roll@AiCpu Cast"),
        ("ConstantPadNd bool[4] [1,1]", "910b", "Cast Cast PadV3 Cast"),
        ("ConstantPadNd float32[4,6,8] [-1,0,0,0,2,2]", "910b", "PadV3 StridedSlice StridedSlice"),
        ("ConstantPadNd int64[4] [-1,0]", "910b", "StridedSlice"),
        ("ConstantPadNd int64[4] [1,0]", "910b", "PadV3@AiCpu"),
        ("ConstantPadNd float32[4] [0,0]", "910b", ""),
        ("ConstantPadNd float32[0] [1,0]", "950", "Fill"),
        ("ConstantPadNd float8_e5m2[0] [1,0]", "950", "PadV3"),
        ("Cat [float16[2],float32[2]]", "910b", "Cast ConcatD"),
        ("Cat [float16[2],float32[0]]", "910b", "Cast"),
        (f"Cat {many('float32[2,3]', 32)}", "910b", "ConcatD"),
        (f"Cat {many('float32[2,3]', 40)}", "910b", "ConcatD ConcatD ConcatD"),
        (f"Cat {many('float32[2,8]', 40)}", "910b", "ConcatDV2"),
        (f"Cat {many('float32[2,8]', 40)} 1", "910b", "ConcatD ConcatD ConcatD"),
        (f"Cat {many('float32[2,8]', 40)}", "950", "ConcatD"),
        (f"Stack {many('float32[2]', 33)}", "950", "Pack Pack ConcatD"),
        ("Stack [complex128[2]]", "950", "Pack@AiCpu"),
        ("SWhere bool[4] bool[4] bool[4]", "910", "SelectV2"),
        ("SWhere uint8[4] float16[4] float32[4]", "910b", "Cast@AiCpu Cast SelectV2"),
        ("SWhere bool[4] float32[4] float64[]", "910b", "Cast@AiCpu SelectV2@AiCpu Cast@AiCpu"),
        ("InplaceMaskedFillScalar int64[4] bool[4] 1", "910b", "MaskedFill@AiCpu"),
        ("InplaceMaskedFillTensor int64[4] bool[4] int32[]", "950", "Cast MaskedFill"),
        ("InplaceTriu float32[4,6].T", "910b", "Transpose Triu Transpose"),
        ("Triu float32[0]", "910b", ""),
        ("InplaceFillScalar float32[4,6].T 1", "910b", "Fill Transpose"),
        ("InplaceFillTensor uint8[4] int32[1]", "910b", "Cast Fill@AiCpu"),
        ("InplaceZero float32[4,6].T", "910b", "Transpose ZerosLike Transpose"),
        ("InplaceZero float32[1,1,1,1,1,1,1,1,2]", "910b", "ZerosLike"),
        ("InplaceOne int64[4]", "950", "OnesLike@AiCpu"),
        ("Arange 0 4", "310b", "Range@AiCpu"),
        ("Arange 0 4.0", "310b", "Range"),
        ("InplaceCopy float32[4,6] float16[6]", "910b", "Cast BroadcastTo"),
        ("InplaceCopy float32[100000] float32[100000]", "910b", ""),
        ("InplaceCopy float32[100001] float32[100001]", "910b", "TensorMove"),
        ("InplaceCopy float8_e5m2[0] int8[0]", "910", ""),
        ("Cast float32[8] float32", "310p", "TensorMove"),
    ],
    ids=lambda value: value[:40],
)
def test_launches(text, arch, kernels):
    assert launched(*call(text), arch=arch) == kernels.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Slice float32[] 0", "rank 0"),
        ("Slice float32[4] 0 0 4 0", "step is 0"),
        ("SliceV2 float32[4,4] [0,0] [1,1] [1,-1]", "twice"),
        ("SliceV2 float32[4] [0,0] [1] [0]", "as long as axes"),
        ("Permute float32[2,3] [0]", "each of the 2"),
        ("Permute float32[2,3] [0,2]", "must lie in"),
        ("Expand float32[1,3] [2,-1]", "negative"),
        ("Expand float32[2,3] [1,3]", "does not broadcast"),
        ("Repeat float32[2,3] [2]", "2 to 8 entries"),
        ("Flip float32[2,3] [1,-1]", "twice"),
        ("Roll float32[2,3] [1,1]", "an entry for each"),
        ("ConstantPadNd float32[4] [1]", "pairs"),
        ("ConstantPadNd float32[4] [-5,9]", "crops more"),
        ("ConstantPadNd float8_e5m2[4] [-1,0]", "no negative pad"),
        ("Cat []", "at least one"),
        ("Cat [float32[2],none]", "no None"),
        ("Cat [float32[]]", "rank 0"),
        ("Cat [float32[2,3],float32[2,4]]", "only in dimension 0"),
        ("Cat [float64[2],complex64[2]]", "DT_COMPLEX128"),
        ("Stack [float32[2],float32[3]]", r"tensors\[1\] has the shape"),
        ("SWhere bool[2] float32[3] 0", "do not broadcast"),
        ("InplaceMaskedFillScalar float32[3] bool[2,3] 0", "does not broadcast"),
        ("InplaceMaskedFillTensor float32[3] bool[3] float32[1]", "rank 0"),
        ("Tril float32[0]", "at least 2"),
        ("Triu float32[3]", "at least 2"),
        ("InplaceFillTensor float32[3] float32[1,1]", "one element"),
        ("InplaceZero float64[1,1,1,1,1,1,1,1,2]", "rank 9"),
        ("Arange 0 4 -1", "point away"),
        ("Arange 0 4 0.5 int32", "must not be zero"),
        ("Arange 0 inf", "finite"),
        ("Arange 0 1e30", "more elements"),
        ("InplaceCopy float8_e5m2[2] int8[2]", "no AiCpu kernel"),
        ("Cast complex32[2] float32", "no AiCpu kernel"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(od.DispatchError, match=cause) as caught:
        od.prepare(*call(text), arch="950")
    assert caught.value.chip_refuses


@pytest.mark.parametrize("text", ["SWhere bool[2] bool[2] bool[2]", "Cat [float32[2]]", "Flip float32[2] [0]"])
def test_refuses_an_out_of_the_wrong_dtype(text):
    with pytest.raises(od.DispatchError, match="int32"):
        od.prepare(*call(text), out=od.TensorSpec([2], "int32"))


@pytest.mark.parametrize(
    ("text", "arch", "words"),
    [
        ("Permute float16[2,3,4] [0,2,1]", "910b", "TransposeV2"),
        ("Cat [float32[2,3]@[8,1],float32[2,3]] 1", "950", "skip Contiguous"),
        ("SliceV2 float32[4] [2] [2] [0]", "910b", "may still launch"),
        ("InplaceFillScalar uint16[2] 1", "910b", "promote"),
    ],
)
def test_caveats(text, arch, words):
    assert any(words in caveat for caveat in od.prepare(*call(text), arch=arch).caveats)


def test_fill_checks_the_promotion_of_a_typed_scalar():
    with pytest.raises(od.DispatchError, match="no promoted type"):
        od.execute("InplaceFillScalar", np.zeros(2, "float32"), np.array(1, "uint16"))


@pytest.mark.parametrize(("op", "arguments", "value"), [("InplaceFillScalar", [7], 7), ("InplaceOne", [], 1)])
def test_fills_an_expanded_self(op, arguments, value):
    row = np.zeros(5, "float32")
    od.execute(op, np.lib.stride_tricks.as_strided(row[1:], (2, 3), (0, 4)), *arguments)
    assert row.tolist() == [0, value, value, value, 0]


def test_arange_follows_its_scalars_and_its_out():
    for end in (3, 5, 3):
        assert_same(od.execute("Arange", 0, end), np.arange(end))
    assert_same(od.execute("Arange", end=2, out=np.empty(2, "float16")), np.arange(2, dtype="float16"))
    assert od.execute("Arange", 1 << 62, (1 << 62) + 2).tolist() == [1 << 62, (1 << 62) + 1]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_selects_move_bits(dtype):
    raw = f"uint{8 * numpy_dtype(dtype).itemsize}"
    codes = (np.arange(1 << 16, dtype=raw) * (0x10001 if dtype == "float32" else 1)).reshape(256, 256)
    x, mask = codes.view(numpy_dtype(dtype)), sample(codes.shape, "bool")
    assert_same(od.execute("SWhere", mask, x, x[::-1]).view(raw), np.where(mask, codes, codes[::-1]))
    assert_same(od.execute("Triu", x, -200).view(raw), np.triu(codes, -200))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Cat [float32[64,64],float16[64,64].T] 1", 2),
        ("SWhere bool[64,64] float32[64,64] 0.5", 1),
        ("SWhere bool[64,64].T bfloat16[64,64].T bfloat16[64,64]", 1),
        ("Repeat float32[64,64].T [2,2]", 1),
        ("Roll bool[64,64] [1] [1]", 2),
        ("InplaceZero float32[64,64].T", 1),
    ],
)
def test_writes_the_result_directly(text, count):
    steps = fusion.steps_of(od.prepare(*call(text))._plan, fuse=True)
    assert [step.outputs[0].is_intermediate for step in steps] == [False] * count


@pytest.mark.parametrize(
    ("op", "arguments", "expected"),
    [
        ("Flip", [[0]], np.flipud),
        ("Permute", [[1, 0]], np.transpose),
        ("Roll", [[5], [1]], lambda x: np.roll(x, 5, 1)),
        ("ConstantPadNd", [[1, -1]], lambda x: np.pad(x[:, :-1], [(0, 0), (1, 0)])),
    ],
)
def test_out_may_be_self(op, arguments, expected):
    x = sample((67, 67))
    wanted = expected(x).copy()
    assert_same(od.execute(op, x, *arguments, out=x), wanted)


def test_large_shapes_on_several_threads(threads):
    threads(3)
    x, y = (sample((2051, 2053), seed=seed) for seed in (0, 1))
    assert_same(od.execute("Cat", [x, y], 1), np.concatenate([x, y], 1))
    assert_same(od.execute("Stack", [x, y], -1), np.stack([x, y], -1))
    assert_same(od.execute("SWhere", x > 0, x, y), np.where(x > 0, x, y))
    assert_same(od.execute("Tril", x, 7), np.tril(x, 7))
    assert_same(od.execute("Roll", x, [3, -9], [0, 1]), np.roll(x, [3, -9], [0, 1]))
    assert_same(od.execute("ConstantPadNd", x, [1, 2, 3, 4]), np.pad(x, [(3, 4), (1, 2)]))
    assert_same(od.execute("InplaceMaskedFillScalar", y.copy(), x > 0, -np.inf), np.where(x > 0, -np.inf, y))
