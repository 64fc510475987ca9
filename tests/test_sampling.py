"""Random ops: their routes, their distributions and their seeds."""

import math

import numpy as np
import pytest
from helpers import ARCHS, Guarded, assert_same, launched
from test_shapes import call

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.core.arrays import numpy_dtype

COUNT = 40_000
OLDER_UNIFORM = "StatelessRandomUniformV2@AiCpu"


def drawn(op, dtype, *arguments, arch="910b", seed=1, offset=0):
    x = np.zeros(COUNT, numpy_dtype(dtype))
    assert od.execute(op, x, *arguments, seed=seed, offset=offset, arch=arch) is x
    return x.real.astype("float64")


def assert_shares(values, shares):
    """Each whole number from 0 on has its share, within five standard errors."""
    shares, counts = np.array(shares), np.bincount(values.astype(int), minlength=len(shares))
    assert (abs(counts - shares * values.size) <= 5 * np.sqrt(values.size * shares * (1 - shares))).all()


@pytest.mark.parametrize(
    ("text", "arch", "kernels"),
    [
        ("InplaceNormal float16[4]", "910b", "DSARandomNormal Cast"),
        ("InplaceNormal int32[4]", "910b", "Cast DSARandomNormal Cast"),
        ("InplaceNormal float16[4]", "950", "StatelessRandomNormalV3"),
        ("InplaceNormal float64[4]", "950", "StatelessRandomNormalV2@AiCpu Mul Add@AiCpu"),
        ("InplaceNormal float32[4]", "910", "StatelessRandomNormalV2@AiCpu Mul Add"),
        ("InplaceUniform bfloat16[4]", "910b", "DSARandomUniform"),
        ("InplaceUniform float64[4]", "910b", "DSARandomUniform Cast@AiCpu"),
        ("InplaceUniform float64[4]", "950", "StatelessRandomUniformV2 Muls Add Cast@AiCpu"),
        ("InplaceUniform float16[4]", "310p", f"{OLDER_UNIFORM} Muls Add"),
        ("InplaceRandom float32[4]", "910b", "DSARandomUniform Cast Cast"),
        ("InplaceRandom bool[4]", "910b", "DSARandomUniform Round Cast"),
        ("InplaceRandom bfloat16[4]", "950", "StatelessRandomUniformV3"),
        ("InplaceRandom int32[4]", "910", f"{OLDER_UNIFORM} Muls Sub Muls Sub Cast"),
        ("InplaceBernoulli float32[4]", "910b", "DSAGenBitMask Fill DropOutDoMask"),
        ("InplaceBernoulli bool[4]", "910b", "DSAGenBitMask Fill DropOutDoMask Cast"),
        ("InplaceBernoulli float32[4] 0.0", "910b", "ZerosLike"),
        ("InplaceBernoulli int64[4] 1.0", "910b", "OnesLike@AiCpu"),
        ("InplaceBernoulli float32[4] 1.0", "910", "StatelessBernoulli@AiCpu"),
        ("Multinomial float32[5000] 1", "910b", "MultinomialWithReplacement@AiCpu"),
        ("Multinomial float32[5001] 1", "310p", "MultinomialWithReplacement@AiCpu"),
        ("Multinomial float64[5001] 1", "950", "MultinomialWithReplacement@AiCpu"),
        ("Multinomial float16[5001] 1 true", "910b", "DSARandomUniform Sub Log Abs Add Cast RealDiv ArgMaxV2 Cast"),
        ("Multinomial float32[5001] 2", "910b", "DSARandomUniform Sub Log Abs Add RealDiv TopKV2 Cast"),
        (
            "Multinomial float16[5001] 2 true",
            "910b",
            "DSARandomUniform ReduceSum RealDiv Cumsum Cast GreaterEqual Cast ReduceSum",
        ),
        ("Multinomial float32[4] 2", "950", "StatelessExponential RealDiv TopKV2"),
        ("Multinomial float32[4] 2 true", "950", "ReduceSum RealDiv Cumsum StatelessSampleMultinomial"),
        ("DropoutDoMask float32[4] uint8[16] 0.5", "910b", "DropOutDoMask"),
        ("DropoutDoMask float32[4] uint8[16] 0", "910b", ""),
        ("DropoutDoMask float32[4] uint8[16] 1", "910b", "ZerosLike"),
    ],
)
def test_launches(text, arch, kernels):
    assert launched(*call(text), arch=arch) == kernels.split()


def test_a_python_float_as_probability_stays_on_aicore():
    x = od.TensorSpec([4], "float32")
    assert launched("InplaceBernoulli", x, np.array(0.5, "float32"), arch="950") == ["StatelessBernoulli"]
    assert launched("InplaceBernoulli", x, 0.5, arch="950") == ["StatelessBernoulli"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("InplaceNormal float32[4] 0 -1", "std is -1"),
        ("InplaceNormal float32[4] 0 1 0.5", "seed must be a whole number"),
        ("InplaceUniform float32[4] 1 0", "from <= to"),
        ("InplaceUniform float16[4] 0 1e6", "fit float16"),
        ("InplaceRandom int64[4] 3 3", "from < to"),
        ("InplaceRandom uint8[4] 0 257", "to <= 256"),
        ("InplaceBernoulli float32[4] nan", "prob must lie"),
        ("Multinomial float32[2,2,2] 1", "rank 1 or 2"),
        ("Multinomial float32[4] 5", "without replacement"),
        ("Multinomial float32[4] 0 true", "positive"),
        ("DropoutDoMask float32[129] uint8[16]", "a bit for each"),
        ("DropoutDoMask float32[4] uint8[16] 2", "must lie"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(od.DispatchError, match=cause):
        od.prepare(*call(text))


def test_dropout_takes_only_a_floating_out():
    arguments = call("DropoutDoMask float32[4] uint8[16]")
    assert launched(*arguments, out=od.TensorSpec([4], "float16")) == ["DropOutDoMask", "Cast"]
    with pytest.raises(od.DispatchError, match="integer or bool"):
        od.prepare(*arguments, out=od.TensorSpec([4], "int32"))


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [np.inf, 1], [0, 0]])
def test_bad_weights_write_nothing(weights):
    out = Guarded([2, 1], "int64")
    with pytest.raises(od.DispatchError, match="weights"):
        od.execute("Multinomial", np.array([[1, 1], weights], "float32"), 1, out=out.array)
    assert out.is_untouched()


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_continuous_distributions(dtype, arch):
    below = [0.5 + math.erf(z / math.sqrt(2)) / 2 for z in (-math.inf, -2, -1, 0, 1, 2, math.inf)]
    assert_shares(np.digitize(drawn("InplaceNormal", dtype, 3, 2, arch=arch), [-1, 1, 3, 5, 7]), np.diff(below))
    assert_shares(np.floor(drawn("InplaceUniform", dtype, -2, 3, arch=arch) + 2), [0.2] * 5)


@pytest.mark.parametrize("arch", ARCHS)
def test_discrete_distributions(arch):
    for dtype in od.supported_dtypes("InplaceRandom", arch):
        low, count = (0, 2) if dtype == "bool" else (3, 5) if dtype == "uint8" else (-2, 5)
        assert_shares(drawn("InplaceRandom", dtype, low, low + count, arch=arch) - low, [1 / count] * count)
    for dtype in od.supported_dtypes("InplaceBernoulli", arch):
        for prob in (0.0, 0.3, 1.0):
            assert_shares(drawn("InplaceBernoulli", dtype, prob, arch=arch), [1 - prob, prob])


def test_rounding_never_reaches_the_end_of_the_range():
    assert drawn("InplaceUniform", "bfloat16").max() < 1
    assert drawn("InplaceRandom", "bfloat16", 0, 1024).max() < 1024
    assert set(drawn("InplaceRandom", "int32", (1 << 30) + 1, (1 << 30) + 3)) == {(1 << 30) + 1}
    assert set(drawn("InplaceRandom", "int8")) == set(range(128))


def test_draws_in_float32_where_the_chip_does():
    for op, dtype, arguments in [("InplaceUniform", "float64", []), ("InplaceRandom", "int64", [0, 1 << 40])]:
        values = drawn(op, dtype, *arguments)
        assert_same(values.astype("float32").astype("float64"), values)
        assert any("drawn in float32" in each for each in od.prepare(op, np.zeros(2, dtype), *arguments).caveats)
    values = drawn("InplaceNormal", "float64", arch="950")
    assert (values.astype("float32") != values).any()


def test_multinomial_follows_its_weights():
    weights = np.array([[1, 0, 3, 4], [0, 5, 5, 0]], "float32")
    for row, picks in zip(weights, od.execute("Multinomial", weights, COUNT, True, 1), strict=True):
        assert_shares(picks, row / row.sum())
    rows = np.broadcast_to(weights[0], (COUNT, 4))
    assert_shares(od.execute("Multinomial", rows, 1, seed=1)[:, 0], weights[0] / 8)
    picks = od.execute("Multinomial", rows, 3, seed=1)
    assert (np.sort(picks) == [0, 2, 3]).all()
    assert_shares(picks[:, 0], weights[0] / 8)
    assert_shares(picks[picks[:, 0] == 3, 1], [0.25, 0, 0.75, 0])


@pytest.mark.parametrize("op", ["InplaceNormal", "InplaceUniform", "InplaceRandom", "InplaceBernoulli", "Multinomial"])
def test_a_seed_and_an_offset_repeat_a_draw(op, threads):
    def draw(**key):
        return od.execute(op, np.ones(200, "float32"), *[200] * (op == "Multinomial"), **key).tobytes()

    dispatch._plans.clear()
    keys = [(1, 0), (1, 4), (2, 0), (0, 1), (1 << 32, 0), (-1, 0)]
    first = [draw(seed=seed, offset=offset) for seed, offset in keys]
    assert len(dispatch._plans) == 1
    threads(3)
    assert [draw(seed=seed, offset=offset) for seed, offset in keys] == first
    assert len({*first, draw(), draw(), draw()}) == len(keys) + 3


def test_a_prepared_call_with_no_seed_draws_afresh():
    executor = od.prepare("InplaceUniform", np.zeros(9, "float32"))
    assert len({executor.run().tobytes() for _ in range(3)}) == 3
