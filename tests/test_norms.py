"""Softmax, the norms and the NLL loss: launches by chip, refusals, running statistics, and large or extreme inputs."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import ARCHS, Guarded, assert_same, generic_kernels, launched, sample, to_torch
from references.norms import REFERENCES

import opdispatch as od
from opdispatch.core.notation import parse_call


def call(text):
    op, *words = text.split()
    return op, *parse_call(word.replace("f32", "float32").replace("f16", "float16") for word in words)[0]


LAYER_BACKWARD = "LayerNormBackward f16[2,3] f16[2,3] [3] f16[2,1] f16[2,1]"
BATCH = "BatchNorm f32[2,{0},3,3] f32[{0}] f32[{0}] f32[{0}] f32[{0}] {1}"
BATCH_BACKWARD = "BatchNormBackward f32[2,3,4,4] f32[2,3,4,4] f32[3] f32[3] f32[3] f32[3] f32[3]"
GROUP = "GroupNorm f16[2,4,3] f16[4] f16[4] 2 4 3 2"
NLL_BACKWARD = "NLLLossBackward f32[] f32[2,3] int64[2] f32[3] 1 -100 f32[]"


@pytest.mark.parametrize(
    ("text", "arch", "kernels"),
    [
        ("Softmax f32[3,2].T 0", "910b", "Transpose SoftmaxV2"),
        ("Softmax float64[2,3] 1", "950", "SoftmaxV2@AiCpu"),
        ("LayerNorm f16[2,3] [3]", "910b", "Fill Fill LayerNormV3"),
        ("LayerNorm f16[2,3] [3] f32[3]", "910", "Fill LayerNormV3"),
        ("LayerNorm f16[2,3] [3]", "950", "LayerNormV4"),
        (LAYER_BACKWARD, "910b", "Fill Cast Cast LayerNormGradV3"),
        (f"{LAYER_BACKWARD} f16[3]", "310p", "LayerNormXBackpropV3 LayerNormBetaGammaBackpropV2"),
        ("RmsNorm f16[2,3] f32[3]", "910b", "RmsNorm"),
        (BATCH.format(64, "true"), "910b", "BatchNormV3"),
        (BATCH.format(63, "true"), "910b", "BNTrainingReduce BNTrainingUpdate"),
        (BATCH.format(64, "true"), "910", "BNTrainingReduce BNTrainingUpdate"),
        (BATCH.format(64, "false"), "910b", "BNInfer"),
        (BATCH.format(3, "false"), "950", "BatchNormV3"),
        ("BatchNorm f16[2,3] none none f16[3] f16[3]", "310p", "Fill Fill Cast Cast BNInfer"),
        ("BatchNorm f16[2,3] f16[3] f16[3] f16[3] f16[3] true", "950", "Cast " * 4 + "BatchNormV3" + " Cast" * 4),
        (f"{BATCH_BACKWARD} true", "910b", "BNTrainingUpdateGrad BNTrainingReduceGrad"),
        (f"{BATCH_BACKWARD} false", "910b", "BNTrainingUpdateGrad BNInferGrad"),
        (f"{BATCH_BACKWARD} true", "950", "BatchNormGradV3"),
        (f"{BATCH_BACKWARD} false 1e-5 [true,false,true]", "950", "BatchNormGradV3 ReduceSum"),
        ("GroupNorm f16[2,4,3] none none 2 4 3 2", "910b", "OnesLike ZerosLike GroupNormSilu"),
        (GROUP, "310b", "GroupNorm Add Rsqrt"),
        (GROUP, "910", "Cast Cast Cast GroupNorm Add Rsqrt Cast Cast Cast"),
        ("NLLLoss f16[2,3] uint8[2] f16[3]", "910b", "Cast Cast Cast MemSet NLLLoss Cast Cast"),
        ("NLLLoss f16[2,3] int64[2] f16[3] 0", "910b", "Cast Cast MemSet NLLLoss Cast"),
        ("NLLLoss f16[2,3] uint8[2] f16[3]", "950", "NLLLoss"),
        (NLL_BACKWARD, "910b", "Cast NLLLossGrad"),
        (NLL_BACKWARD, "310p", "Cast NLLLossGrad310p"),
        (NLL_BACKWARD, "950", "NLLLossGrad"),
    ],
)
def test_launches(text, arch, kernels):
    assert launched(*call(text), arch=arch) == kernels.split()


def test_only_log_softmax_computes_in_the_dtype_of_out():
    x, out = od.TensorSpec([2, 3], "float16"), od.TensorSpec([2, 3], "float64")
    assert launched("Softmax", x, 1, out=out)[0] == "SoftmaxV2"
    assert launched("LogSoftmax", x, 1, out=out)[-1] == "LogSoftmaxV2@AiCpu"


def test_routes_that_depend_on_sizes_carry_a_caveat():
    assert "LayerNormV4" in od.prepare(*call("LayerNorm f32[2,3] [3]")).caveats[0]
    assert not od.prepare(*call("LayerNorm f32[2,3] [3]"), arch="910").caveats
    assert "5-D" in od.prepare(*call("BatchNorm f32[2,3,2,2,2]")).caveats[0]


@pytest.mark.parametrize(
    ("text", "arch", "message"),
    [
        ("Softmax f32[2,3] 2", "910b", "dim is 2"),
        ("SoftmaxBackward f16[2,3] f32[2,3] 1", "910b", "must have the dtype of grad_output"),
        ("LogSoftmaxBackward f32[2,4] f32[2,3] 1", "910b", "grad_output has the shape"),
        ("LayerNorm f32[2,3] [2]", "910b", "does not end in it"),
        ("LayerNorm f32[3] [1,3]", "910b", "does not end in it"),
        ("LayerNorm f32[3] []", "910b", "normalized_shape is empty"),
        ("LayerNorm f32[2,3] [3] f32[2]", "910b", "weight has the shape"),
        ("LayerNorm f32[2,3] [3] f16[3]", "910b", "weight is float16"),
        ("LayerNorm f16[2,3] [3] f16[3] f32[3]", "910b", "bias is float32"),
        ("LayerNormBackward f32[2,3] f32[2,3] [3] f32[1] f32[2]", "910b", "mean has the shape"),
        (f"{LAYER_BACKWARD} none none [true]", "910b", "output_mask has 1"),
        ("RmsNorm f16[2,3] f32[3]", "310p", "gamma is float32.*Accepted on ascend910b, ascend950"),
        ("BatchNorm f32[3]", "910b", "channel dimension"),
        ("BatchNorm f32[2,3] f32[2]", "910b", "weight has the shape"),
        ("BatchNorm f32[2,3] none none f32[3]@[0] f32[3] true", "910b", "running_mean has a zero stride"),
        ("BatchNormBackward f32[2,3] f32[2,3] f16[3]", "950", "weight is float16"),
        ("GroupNorm f16[2,4] f32[4] none 2 4 1 2", "910b", "gamma is float32"),
        ("GroupNorm f32[2,4] none none 2 4 2 2", "910b", "do not describe"),
        ("GroupNorm f32[2,4] none none 2 4 1 0", "910b", "group is 0"),
        ("NLLLoss f32[2,3] int64[3] f32[3]", "910b", "target has the shape"),
        ("NLLLoss f32[2,3] int64[2] f16[3]", "910b", "weight is float16"),
        ("NLLLoss f32[2,3] int64[2] f32[3] 3", "910b", "reduction is 3"),
        ("NLLLossBackward f32[] f32[2,3] int64[2] f32[3] 0 -100 f32[]", "910b", "grad_output has the shape"),
    ],
)
def test_refusals(text, arch, message):
    with pytest.raises(od.DispatchError, match=message) as caught:
        od.prepare(*call(text), arch=arch)
    assert caught.value.chip_refuses


@pytest.mark.parametrize("bad", [3, -1, (1 << 32) + 1])
def test_a_target_out_of_range_writes_nothing(bad):
    x, target, weight, one = sample([2, 3]), np.array([-100, bad]), sample([3]), sample([1])
    out = Guarded([2, 3], "float32")
    with pytest.raises(od.DispatchError, match=rf"target\[1\] is {bad}"):
        od.execute("NLLLossBackward", one, x, target, weight, total_weight=one, out=out.array)
    with pytest.raises(od.DispatchError, match=rf"target\[1\] is {bad}"):
        od.execute("NLLLoss", x, target, weight)
    assert out.is_untouched()


def test_the_loss_refuses_an_integer_out():
    with pytest.raises(od.DispatchError, match="cannot be cast to int32"):
        od.prepare(*call("NLLLoss f32[2,3] int64[2] f32[3]"), out=(od.TensorSpec([], "int32"), None))


@pytest.mark.parametrize("size", [0, 3])
def test_inference_writes_only_output(size):
    mean, variance, saved = sample([3]), sample([3], low=1), [Guarded([size], "int32") for _ in range(2)]
    od.execute("BatchNorm", sample([4, 3]), None, None, mean, variance, out=(None, *(each.array for each in saved)))
    assert all(each.is_untouched() for each in saved)
    assert_same(mean, sample([3]))


def trained(x, mean, variance, weight=None):
    """PyTorch's output and running statistics after one step. In float32 they would vary with its thread count."""
    tensors = [None if each is None else to_torch(each).double() for each in (x, mean, variance, weight)]
    output = F.batch_norm(*tensors, training=True, momentum=0.25)
    return [each.numpy().astype(x.dtype) for each in (output, *tensors[1:3])]


@pytest.mark.parametrize("arch", [arch for arch in ARCHS if arch != "ascend310b"])
@pytest.mark.parametrize(("dtype", "step", "fuse"), [("float32", 1, True), ("float32", 2, False), ("float16", 2, True)])
def test_training_updates_the_running_statistics(arch, dtype, step, fuse):
    x, running = sample([4, 3, 35], dtype), [Guarded([3], dtype, step) for _ in range(2)]
    mean, variance = (each.array for each in running)
    mean[...], variance[...] = 1, 2
    for _ in range(3):  # later calls take the shortcut
        expected = trained(x, mean, variance)
        out, *_ = od.execute("BatchNorm", x, None, None, mean, variance, True, 0.25, arch=arch, fuse=fuse)
        for result, wanted in zip((out, mean, variance), expected, strict=True):
            assert_same(result, wanted, ulps=4)
    assert all(each.take().any() for each in running)


@pytest.mark.parametrize("is_in_place", [False, True])
def test_running_statistics_may_be_other_inputs_too(is_in_place):
    x, mean, variance = sample([3, 4]).T, sample([3]), sample([3], low=1)
    expected = trained(x, mean, variance, weight=variance)
    out = x if is_in_place else np.empty_like(x)
    od.execute("BatchNorm", x, variance, None, mean, variance, True, 0.25, out=(out, None, None))
    for result, wanted in zip((out, mean, variance), expected, strict=True):
        assert_same(result, wanted, ulps=4)


def test_running_statistics_that_cannot_be_written_are_refused():
    x, mean, variance, out = sample([4, 3]), sample([3]), sample([3], low=1), Guarded([4, 3], "float32")
    od.execute("BatchNorm", x, None, None, mean.copy(), variance, True)
    variance.flags.writeable = False
    for second, outs, message in [
        (variance, None, "running_var is read-only"),
        (variance, (out.array, None, None), "running_var is read-only"),
        (mean, None, "running_var .* overlaps"),
        (variance.copy(), (out.array, mean, None), "running_mean .* overlaps"),
    ]:
        with pytest.raises(od.DispatchError, match=message):
            od.execute("BatchNorm", x, None, None, mean, second, True, out=outs)
        assert_same(mean, sample([3]))
        assert out.is_untouched()


def test_an_empty_batch_leaves_the_running_statistics():
    mean, variance = sample([3]), sample([3], low=1)
    assert od.execute("BatchNorm", sample([0, 3]), None, None, mean, variance, True)[0].shape == (0, 3)
    assert_same(np.stack([mean, variance]), np.stack([sample([3]), sample([3], low=1)]))


@pytest.fixture(params=["native", "generic"])
def each_form(request):
    if request.param == "native":
        yield
    else:
        with generic_kernels():
            yield


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "LayerNorm"])
def test_infinities_and_nan_stay_in_their_rows(op, each_form):
    x = sample([7, 150])
    x[0], x[1, 3:], x[2, 70], x[3, 149], x[4, 0], x[5] = -np.inf, -np.inf, np.inf, np.nan, -np.nan, x[5] - 1e4
    if op == "LayerNorm":
        assert_same(od.execute(op, x, [150])[0], F.layer_norm(to_torch(x).double(), [150]).float(), ulps=4000)
    else:
        expected = REFERENCES[op].function(to_torch(x), 1)
        assert_same(od.execute(op, x, 1), expected, ulps=4)
        assert_same(od.execute(op, x.T, 0), expected.T, ulps=4)


def test_variance_survives_a_large_mean(each_form):
    x = sample([3, 20011]) + np.float32(1e6)
    expected = (1 / np.sqrt(x.astype("float64").var(1) + 1e-5)).astype("float32")
    assert_same(od.execute("LayerNorm", x, [20011])[2][:, 0], expected, ulps=4, floor=0)
    assert_same(od.execute("BatchNorm", x[None], training=True)[2], expected, ulps=4, floor=0)
    assert not od.execute("LayerNorm", np.full([2, 20011], 1000.1, "float32"), [20011])[0].any()


@pytest.mark.parametrize(
    ("text", "ulps"),
    [
        ("Softmax f32[1403,3001] 1", 8),
        ("Softmax f32[3,301,1001] 1", 4),
        ("LogSoftmax f32[29,151001] 1", 16),
        ("SoftmaxBackward f32[1403,3001] f32[1403,3001] 1", 128),
        ("LayerNorm f32[1403,3001] [3001] f32[3001] f32[3001] 1e-5", 16),
        ("RmsNorm bfloat16[2803,3001] bfloat16[3001] 1e-6", 4),
        ("LayerNormBackward f32[99,3001] f32[99,3001] [3001] f32[99,1] f32[99,1] none none [1,1,1]", 256),
        ("GroupNorm f32[3,6,20011] f32[6] f32[6] 3 6 20011 3 1e-5", 16),
        ("BatchNorm f32[5,7,9001] f32[7] f32[7] none none true 0.1 1e-5", 16),
    ],
)
def test_large_inputs_on_any_number_of_threads(text, ulps, threads):
    op, *specs = call(text)
    arguments = [
        sample(x.shape, x.dtype, -1, 1, seed) if isinstance(x, od.TensorSpec) else x for seed, x in enumerate(specs)
    ]
    expected = REFERENCES[op].function(*(to_torch(x) if isinstance(x, np.ndarray) else x for x in arguments))
    expected = [expected] if isinstance(expected, torch.Tensor) else expected
    runs = []
    for count in (1, 3):
        threads(count)
        outs = [Guarded(x.shape, arguments[0].dtype if x.itemsize == 2 else "float32") for x in expected]
        od.execute(op, *arguments, out=[out.array for out in outs])
        runs.append([out.take() for out in outs])
    for alone, shared, wanted in zip(*runs, expected, strict=True):
        assert_same(shared, alone)
        assert_same(alone, wanted, ulps, floor=0 if op == "Softmax" else 1)
