"""What the chip takes and a CPU kernel rejects runs on, with the chip's shapes, dtypes and rounding."""

import copy

import pytest
import torch
import torch.nn.functional as F
from helpers import needs_aten
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only

import opdispatch as od

aten = torch.ops.aten


@pytest.fixture(params=["torch", "none"])
def report(request):
    torch.manual_seed(0)
    with od.check("910b", compute=request.param) as report:
        yield report
    assert not messages(report, "refused")


def messages(report, kind):
    return [finding.message for finding in report.findings if finding.kind == kind]


def each(function, values):
    return tree_map_only(torch.Tensor, function, values)


def npu(*values):
    return each(lambda x: x.detach().npu().requires_grad_(x.requires_grad), values)


def assert_same(on_device, expected, **tolerances):
    assert_close(each(torch.Tensor.cpu, on_device), expected, **tolerances)


def with_gradients(function, *args):
    results = tree_leaves(function(*args))
    inputs = [x for x in tree_leaves(args) if getattr(x, "requires_grad", False)]
    if not inputs:
        return results
    weights = (torch.arange(results[0].numel()) % 5).view(results[0].shape).to(results[0])
    return [*results, *torch.autograd.grad(results[0], inputs, weights)]


def leaf(*shape, dtype=torch.float32):
    return torch.randn(shape).to(dtype).requires_grad_()


INDEXED = {
    "nll_loss": lambda: (F.nll_loss, leaf(2, 3), torch.tensor([2, 0])),
    "nll_loss2d": lambda: (F.cross_entropy, leaf(1, 3, 1, 2), torch.tensor([[[2, 0]]])),
    "multilabel": lambda: (F.multilabel_margin_loss, torch.randn(1, 3), torch.tensor([[2, -1, 0]])),
    "put_": lambda: (lambda x, at: x.clone().put_(at, x[:2]), torch.randn(3), torch.tensor([2, 0])),
    "take": lambda: (torch.take, leaf(3), torch.tensor([2, 0])),
    "index_copy": lambda: (lambda x, at: x.index_copy(0, at, x[:2]), leaf(3), torch.tensor([2, 0])),
}


@pytest.mark.parametrize("name", INDEXED)
def test_indices_may_be_int32(report, name):
    function, x, indices = INDEXED[name]()
    assert_same(with_gradients(function, *npu(x, indices.int())), with_gradients(function, x, indices))


def test_integers_are_computed_as_floats_and_truncated(report):
    x = torch.tensor([-5, 2, 5], dtype=torch.int32).npu()
    out = x.new_empty(0)
    for y in (F.hardsigmoid(x), aten.hardsigmoid.out(x, out=out), out, F.hardsigmoid(x, inplace=True), x):
        assert (y.tolist(), y.dtype) == ([0, 0, 1], torch.int32)
    assert F.pad((x > 0)[None], (1, 0), "reflect").tolist() == [[False, False, False, True]]


def test_gather_and_scatter_take_int32_indices(report):
    x, index = npu(torch.tensor([1.0, 2.0]), torch.tensor([1, 0], dtype=torch.int32))
    assert x.gather(0, index).tolist() == x.clone().scatter_(0, index, x).tolist() == [2, 1]
    assert x.clone().scatter_add_(0, index, x).tolist() == [3, 3]


def test_errors_that_the_chip_shares_stay():
    with od.check("910b"):
        with pytest.raises(RuntimeError, match="not implemented for 'Long'"):
            F.hardsigmoid(torch.ones(2, dtype=torch.int64).npu())
        with pytest.raises(RuntimeError, match="not implemented for 'Half'"):  # on the host
            torch.special.bessel_j0(torch.ones(2).half().npu())
        with pytest.raises(RuntimeError, match="can't be cast"):
            torch.erf(torch.ones(2).half().npu(), out=torch.ones(2).int().npu())
        with pytest.raises(IndexError):
            F.nll_loss(torch.ones(1, 2).npu(), torch.tensor([2]).int().npu())


def test_mixed_floats_that_the_facts_are_silent_on_run_with_a_finding(report):
    x, weight = torch.randn(2, 2).half(), torch.rand(2, 2)
    assert_same(aten._prelu_kernel(*npu(x, weight)), aten._prelu_kernel(x.float(), weight).half())
    assert any("float16 with float32" in message for message in messages(report, "not_modelled"))


@pytest.mark.parametrize("compute", ["torch", "opdispatch", "none"])
@pytest.mark.parametrize("rows", [2, 600])
def test_results_have_the_chips_dtypes_and_shapes(compute, rows):
    with od.check("910b", compute=compute) as report:
        x, one = torch.zeros(rows, 4).npu(), torch.ones(4).npu()
        labels = torch.zeros(rows, dtype=torch.int32).npu()
        assert F.one_hot(labels, 3).dtype == torch.int32
        assert F.nll_loss(x, labels).shape == ()
        assert F.hardsigmoid(labels).dtype == torch.int32
        assert torch._softmax(x.half(), 1, True).dtype == torch.float32
        assert torch._softmax_backward_data(x, x, 1, torch.float16).dtype == torch.float16
        _, mean, invstd = torch.native_batch_norm(x, one, one, one, one, False, 0.1, 1e-5)
        assert mean.shape == invstd.shape == (4,)
        assert torch.renorm(x, 0, 0, 1).shape == x.shape
        assert aten._thnn_fused_lstm_cell(x, x, x[:, :1])[2].shape == x.shape
        assert F.max_pool3d(x.view(1, 1, -1, 2, 2), 2, return_indices=True)[1].dtype == torch.int32
    assert not messages(report, "refused")


def test_max_pool3d_is_differentiated_and_undone_through_int32_indices(report):
    def pool_and_unpool(x):
        return F.max_unpool3d(*F.max_pool3d(x, 2, return_indices=True), 2)

    x = leaf(1, 1, 2, 4, 2)
    assert_same(with_gradients(pool_and_unpool, *npu(x)), with_gradients(pool_and_unpool, x))


def resized(mode):
    return lambda x: F.interpolate(x, scale_factor=1.7, mode=mode)


def sampled(x, grid):
    return F.grid_sample(x, grid, align_corners=False)


ROUNDED_ONCE = {
    "grid_sample_2d": (sampled, (1, 2, 8, 8), (1, 4, 4, 2)),
    "grid_sample_3d": (sampled, (1, 1, 4, 4, 4), (1, 3, 3, 3, 3)),
    "logits": (lambda x: F.binary_cross_entropy_with_logits(x, torch.full_like(x, 0.25)), (9, 9)),
    "linear": (resized("linear"), (1, 2, 30)),
    "trilinear": (resized("trilinear"), (1, 1, 3, 3, 3)),
    "transposed": (lambda x, w: aten.slow_conv_transpose2d(x, w, [3, 3]), (1, 4, 4, 4), (4, 2, 3, 3)),
    "prod": (lambda x: x.detach().prod(0), (6, 20)),
    "matmul": (torch.matmul, (5, 1, 3, 4), (6, 4, 3)),
    "add_relu": (lambda x: torch._add_relu(x.detach(), x.detach(), alpha=0.3), (20,)),
    "inverse": (lambda x: torch.inverse(x.detach(), out=x.new_empty(0)), (3, 3)),
    "multilabel": (lambda x: F.multilabel_margin_loss(x.detach(), torch.ones_like(x).long()), (3, 9)),
}


@pytest.mark.parametrize("name", ROUNDED_ONCE)
def test_float16_is_computed_in_float32_and_rounded_once(report, name):
    function, *shapes = ROUNDED_ONCE[name]
    args = [leaf(*shape, dtype=torch.float16) for shape in shapes]
    if not function(*each(torch.Tensor.float, args)).requires_grad:
        args = each(torch.Tensor.detach, args)
    expected = with_gradients(function, *each(torch.Tensor.float, args))
    assert_same(with_gradients(function, *npu(*args)), each(torch.Tensor.half, expected), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_commonest_ops_round_once(dtype):
    functions = {
        "add": lambda x, y: x + 0.3,
        "mul": lambda x, y: x * 0.3,
        "div": lambda x, y: x / 0.3,
        "lerp": lambda x, y: x.lerp(y, 0.3),
        "addcmul": lambda x, y: x.addcmul(x, y, value=0.3),
        "addcdiv": lambda x, y: x.addcdiv(x, y, value=0.3),
        "mean": lambda x, y: x.mean(0),
        "softmax": lambda x, y: x.softmax(0),
        "log_softmax": lambda x, y: x.log_softmax(1),
        "silu_backward": aten.silu_backward,
        "gelu_backward": aten.gelu_backward,
    }
    args = torch.randn(2, 37, 70, generator=torch.Generator().manual_seed(0)).to(dtype).unbind()
    shares = {}  # of the elements that differ; float32 itself may differ in its last bit
    with od.check("910b"):
        for name, function in functions.items():
            once = function(*each(torch.Tensor.float, args)).to(dtype)
            shares[name] = (function(*npu(*args)).cpu() != once).float().mean().item()
    assert not {name: share for name, share in shares.items() if share > 0.01}


def test_running_statistics_are_updated_in_16_bits(report):
    layer, x = nn.BatchNorm1d(3), torch.randn(8, 3).half()
    on_device = copy.deepcopy(layer).half().npu()
    assert_same(on_device(x.npu()), layer(x.float()).half())
    assert_same(on_device.running_mean, layer.running_mean.half())


def test_moved_values_keep_their_bits(report):
    bits = torch.tensor([0x7C01, 0x7D55, -1], dtype=torch.int16)  # NaNs, which a conversion would change
    x, at = npu(bits.view(torch.float16), torch.arange(3))
    for moved in (x.clone(), x[at], torch.cat([x]), x.flip(0).flip(0), x.gather(0, at), torch.where(at >= 0, x, x)):
        assert moved.cpu().view(torch.int16).equal(bits)


def test_foreach_rounding(report):
    x, y, z = torch.randn(3, 200).bfloat16()
    for function in (torch._foreach_add, torch._foreach_sub):
        once = function([x.float()], [y.float()], alpha=0.3)[0].bfloat16()
        assert function(*npu([x], [y]), alpha=0.3)[0].cpu().equal(once)
    x, y, z = torch.randn(3, 200).half()
    assert torch._foreach_sub(*npu([x], [y]), alpha=0.3)[0].cpu().equal(x - y * 0.3)
    for scalars in ([0.75], torch.tensor([0.75]), torch.tensor([0.75]).half()):
        tensors, *operands = npu([x], [y], [z])
        assert torch._foreach_addcdiv(tensors, *operands, scalars)[0].cpu().equal(x + y / z * 0.75)
        torch._foreach_addcdiv_(tensors, *operands, scalars)
        assert tensors[0].cpu().equal(x + y / z * 0.75)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.LSTMCell])
def test_lstms_take_float16_with_float32_weights(report, kind):
    layer, x = kind(3, 2).half().float(), torch.randn(4, 3).half()
    on_device = copy.deepcopy(layer).npu()
    output, expected = on_device(x.npu())[0], layer(x.float())[0]
    assert_same(output, expected.half())
    output.sum().backward()
    expected.sum().backward()
    assert_same([p.grad for p in on_device.parameters()], [p.grad for p in layer.parameters()], rtol=2e-3, atol=2e-3)


def test_the_fused_lstm_cell(report):
    def plain(inputs, hiddens, cx, *biases):
        return torch.lstm_cell(inputs + hiddens, (cx * 0, cx), torch.eye(8), torch.zeros(8, 2), *biases)

    for args in ([leaf(3, 8), leaf(3, 8), leaf(3, 2), *biases] for biases in ([], [leaf(8), leaf(8)])):
        fused = with_gradients(lambda *args: aten._thnn_fused_lstm_cell(*args)[:2], *npu(*args))
        assert_same(fused, with_gradients(plain, *args))


def test_ops_with_no_cpu_kernel(report):
    x, weight, one = torch.randn(1, 2, 3, 3), torch.randn(4, 1, 2, 2), torch.ones(2)
    out = torch.empty(0).npu()
    assert torch.batch_norm_elemt(*npu(x, one, one, one, one * 2), 1e-5, out=out) is out
    assert_same(out, (x - 1) * 2 + 1)
    convolved = aten._conv_depthwise2d(*npu(x, weight), [2, 2], None, [1, 1], [0, 0], [1, 1])
    assert_same(convolved, F.conv2d(x, weight, groups=2))


@needs_aten("mm.dtype_out")
def test_a_product_is_written_in_a_wider_dtype(report):
    matrix, out = torch.randn(3, 3).half(), torch.empty(0).npu()
    assert_same(torch.mm(*npu(matrix, matrix), torch.float32, out=out), matrix.float() @ matrix.float())


def test_ops_with_no_cpu_kernel_on_the_newest_chip():
    with od.check("950"):
        x = torch.tensor([1.0, 2.0])
        assert aten._masked_scale(*npu(x, torch.tensor([0, 1], dtype=torch.uint8)), 2.0).tolist() == [0, 4]
        left, right = torch.ones(3, 2).to(torch.float8_e4m3fn), torch.ones(2, 2, 1).to(torch.float8_e4m3fn)
        args = npu(left, right, torch.tensor([1.0, 2.0, 3.0]), x[:, None], torch.tensor([1, 3]).int())
        assert aten._scaled_grouped_mm(*args).tolist() == [[2], [8], [12]]


def test_renorm_counts_with_p_0(report):
    x = torch.tensor([[3.0, 4.0], [0.0, 5.0]]).npu()
    for y in (x.renorm(0, 0, 1), torch.renorm(x, 0, 0, 1, out=x.new_empty(0)), x.renorm_(0, 0, 1)):
        assert_same(y, torch.tensor([[1.5, 2.0], [0.0, 5.0]]))


def test_quantised_tensors_are_dequantised(report):
    args = torch.randn(2, 3), torch.tensor([0.1, 0.01]), torch.tensor([10, 0]), 0, torch.qint8
    on_device, expected = torch.quantize_per_channel(*npu(*args)), torch.quantize_per_channel(*args)
    assert_same((on_device.dequantize(), on_device.int_repr()), (expected.dequantize(), expected.int_repr()))


def test_gathered_statistics_are_float16_only_if_input_and_mean_are(report):
    x, stats, counts = npu(torch.ones(2, 3), torch.ones(2, 3), torch.ones(2))
    for given, means, dtype in ((x.half(), stats.half(), torch.float16), (x.half(), stats, torch.float32)):
        results = torch.batch_norm_gather_stats_with_counts(given, means, means, None, None, 0.1, 1e-5, counts)
        assert [each.dtype for each in results] == [dtype, dtype]


def test_the_target_of_a_loss_on_logits_has_no_gradient(report):
    x, target = npu(leaf(3), leaf(3))
    F.binary_cross_entropy_with_logits(x, target).backward()
    assert x.grad is not None and target.grad is None
    assert len(messages(report, "porting")) == 1 and not messages(report, "not_modelled")


def test_packed_sequences_keep_their_padding(report):
    x = torch.randn(2, 4, 3)
    pack_padded_sequence(x.npu(), [4, 4], batch_first=True)
    assert not messages(report, "porting")
    packed = pack_padded_sequence(x.npu(), [3, 1], batch_first=True)
    assert packed.batch_sizes.tolist() == [2, 1, 1]
    assert_same(packed.data, x.transpose(0, 1)[:3].flatten(0, 1))
    padded, lengths = pad_packed_sequence(packed, batch_first=True, padding_value=9, total_length=4)
    assert_same((padded, lengths), (x[:, :3], torch.tensor([3, 1])))
    assert len(messages(report, "porting")) == 2


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers_run_on_packed_sequences(report, kind):
    def run(layer, x):
        output, state = layer(pack_padded_sequence(x, [1, 3, 2], enforce_sorted=False))
        return pad_packed_sequence(output), state

    layer, x = kind(3, 2, bidirectional=True), leaf(4, 3, 3)
    assert_same(with_gradients(run, copy.deepcopy(layer).npu(), *npu(x)), with_gradients(run, layer, x))
