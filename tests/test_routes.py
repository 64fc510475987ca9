"""What torch_npu does before aclnn is reached: host tensors, detours, the aclop path and its errors."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import opdispatch as od

aten = torch.ops.aten
ZERO, TRUE = torch.tensor(0.0), torch.tensor(True)
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "lt_")
HOST, ACLOP = {"host_fallback"}, {"aclop"}


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).to("npu")


def doubles(*shape):
    return ones(*shape, dtype=torch.float64)


def flags(*shape):
    return ones(*shape, dtype=torch.bool)


def indices(*shape):
    return torch.zeros(shape, dtype=torch.int64).to("npu")


def checked(code, arch="910b", jit_compile=False, **options):
    with od.check(arch, **options) as report:
        torch.npu.set_compile_mode(jit_compile=jit_compile)
        code()
    return report


def kinds(code, arch="910b", **options):
    found = {each.code or each.kind for each in checked(code, arch, **options).findings}
    return found - {"hidden_copy", "precision"}


def differentiate(function, x):
    result = function(x.requires_grad_())
    result.backward(torch.ones(result.shape, dtype=result.dtype).to(result.device))


def shrunk(mode, before):
    differentiate(lambda x: F.interpolate(x, (2, 1), mode=mode, antialias=True), ones(1, 1, 4, before))


def recur(module, dtype=torch.float32):
    module.to(dtype).npu()(ones(2, 1, 4, dtype=dtype))


def svd_into(x):
    torch.linalg.svd(x, out=tuple(x.new_empty(0) for _ in range(3)))


@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
@pytest.mark.parametrize("function", [torch.maximum, torch.minimum, torch.max, torch.min, torch.atan2])
def test_either_operand_may_be_a_host_scalar(function, compute):
    def code():
        x = torch.tensor([-1.0, 2.0]).half()
        for got, expected in [
            (function(x.npu(), ZERO), function(x, ZERO)),
            (function(ZERO, x.npu()), function(ZERO, x)),
            (function(ZERO, x.npu(), out=ones(2).half()), function(ZERO, x)),
        ]:
            torch.testing.assert_close(got.cpu(), expected)
        differentiate(lambda x: function(x, ZERO) + function(ZERO, x), ones(2))

    assert not kinds(code, compute=compute)
    assert kinds(lambda: function(ones(2), torch.ones(2))) == {"refused"}


CASES = [
    # Host tensors
    ("910b", lambda: ones(2).atan2_(ZERO), set()),
    ("910b", lambda: (flags(2).logical_and(TRUE), flags(2).logical_and_(TRUE)), set()),
    ("910b", lambda: torch.logical_and(flags(2), TRUE, out=flags(2)), set()),
    ("910b", lambda: (flags(2).logical_or(TRUE), flags(2).logical_or_(TRUE)), set()),
    ("910b", lambda: torch.logical_or(flags(2), TRUE, out=flags(2)), {"refused"}),
    ("910b", lambda: torch.logical_and(TRUE, flags(2)), {"refused"}),
    ("910b", lambda: (ones(2).masked_fill(flags(2), ZERO), ones(2).half().masked_fill_(flags(2), ZERO)), set()),
    ("910b", lambda: ones(2).masked_fill(TRUE, ZERO), {"refused"}),
    ("910b", lambda: (ones(2).index_fill(0, indices(1), ZERO), ones(2).index_fill_(0, indices(1), ZERO)), set()),
    ("310p", lambda: (ones(2).index_fill(0, indices(1), 1), ones(2).index_fill_(0, indices(1), 1)), set()),
    ("910b", lambda: (torch.remainder(5.5, indices(2) + 2), torch.remainder(ZERO, ones(2), out=ones(2))), set()),
    ("950", lambda: ones(2).bernoulli_(ZERO), set()),
    ("910b", lambda: ones(2).clamp(min=ZERO), {"refused"}),
    ("910b", lambda: ones(2).addcmul(ones(2), ZERO), {"refused"}),
    ("910b", lambda: ones(2).index_put_([indices(1)], ZERO), {"refused"}),
    ("910b", lambda: torch.where(TRUE, ones(2), ZERO), set()),
    ("910b", lambda: torch.where(TRUE.expand(2), ones(2), ones(2)), {"refused"}),
    ("910b", lambda: torch.where(flags(2), ones(2), torch.ones(2)), {"refused"}),
    ("950", lambda: (torch.ones(2).maximum(ones(2)), ones(2).minimum(torch.ones(2))), set()),
    (
        "950",
        lambda: [getattr(ones(2), name)(torch.ones(2)) for name in COMPARISONS],
        set(),
    ),
    ("950", lambda: torch.ones(2).lt_(ones(2)), {"refused"}),
    ("910b", lambda: torch.zeros(2).index_put_([indices(2)], torch.ones(2), accumulate=True), set()),
    ("910b", lambda: torch.zeros(2).__setitem__(flags(2), 1), set()),
    ("910b", lambda: torch.zeros(2).index_put_([indices(2)], ones(2)), {"refused"}),
    ("910b", lambda: nn.LSTM(4, 2).npu()(torch.ones(2, 1, 4)), {"refused"}),
    ("910b", lambda: torch.tensor(0.0).add_(ones()), {"refused"}),
    ("910b", lambda: torch.tensor(0.0).mul_(ones()), {"refused"}),
    ("910b", lambda: nn.GRU(4, 2)(ones(2, 1, 4)), {"refused"}),
    # Served by torch_npu itself
    ("910b", lambda: aten._fused_sdp_choice(*[ones(1, 1, 2, 8)] * 3), {"not_modelled"}),
    # To the host
    ("310p", lambda: shrunk("bilinear", 4), HOST),
    ("910b", lambda: shrunk("bicubic", 50), set()),
    ("910b", lambda: shrunk("bicubic", 51), HOST),
    ("950", lambda: shrunk("bilinear", 51), HOST),
    ("310p", lambda: (differentiate(torch.logit, ones(2)), ones(2).logit_()), HOST),
    ("910b", lambda: differentiate(torch.logit, ones(2)), set()),
    ("910", lambda: differentiate(lambda x: x.unfold(0, 2, 1), ones(3)), HOST),
    ("910b", lambda: differentiate(nn.AdaptiveMaxPool3d(1), doubles(1, 1, 2, 2, 2)), HOST),
    ("910b", lambda: torch.var_mean(ones(3), correction=0.5), HOST),
    ("910b", lambda: torch.var_mean(ones(3)), set()),
    ("910b", lambda: torch.scatter_reduce(ones(2), 0, indices(2), ones(2), "amax", out=ones(2)), set()),
    ("910b", lambda: aten._masked_softmax(ones(1, 1, 2, 2), flags(1, 1, 2, 2), 3, 2), set()),
    ("910b", lambda: aten._masked_softmax(ones(1, 1, 2, 2), flags(1, 1, 2, 2), 2, 2), HOST),
    ("910b", lambda: aten._masked_softmax(ones(1, 1, 2, 2), flags(2, 2), 3, 0), HOST),
    ("910b", lambda: aten._masked_softmax(ones(2, 2), flags(2, 2), 1, 2), HOST),
    # Refused by torch_npu
    ("910b", lambda: torch.linalg.svd(doubles(2, 2)), {"refused"}),
    ("910b", lambda: torch.linalg.svd(ones(2, 2)), {"aicpu"}),
    ("910b", lambda: svd_into(doubles(2, 2)), {"aicpu"}),
    ("910b", lambda: F.interpolate(doubles(1, 1, 2, 2), 4, mode="bilinear"), {"refused"}),
    # To aclop
    ("910b", lambda: nn.LSTMCell(4, 2).npu()(ones(1, 4)), ACLOP),
    ("950", lambda: nn.LSTMCell(4, 2).npu()(ones(1, 4)), {"refused"}),
    ("310p", lambda: differentiate(nn.MaxPool3d(2), ones(1, 1, 2, 2, 2)), ACLOP),
    ("910b", lambda: aten.slow_conv3d_forward(*[ones(1, 1, 1, 1, 1)] * 2, [1] * 3, None, [1] * 3, [0] * 3), ACLOP),
    ("910b", lambda: (recur(nn.LSTM(4, 2)), recur(nn.GRU(4, 2, 2))), set()),
    ("910b", lambda: recur(nn.LSTM(4, 2, 2, bias=False)), ACLOP),
    ("910b", lambda: recur(nn.LSTM(4, 2, bias=False)), ACLOP),
    ("910b", lambda: recur(nn.LSTM(4, 2, bidirectional=True)), ACLOP),
    ("910b", lambda: recur(nn.LSTM(4, 2, proj_size=1)), ACLOP),
    ("910b", lambda: recur(nn.LSTM(4, 2), torch.bfloat16), ACLOP),
    ("910b", lambda: recur(nn.GRU(4, 2), torch.bfloat16), ACLOP),
    ("310p", lambda: F.conv2d(doubles(1, 1, 2, 2), doubles(1, 1, 1, 1)), ACLOP),
    ("910b", lambda: torch.ge(ZERO, ones(2)), ACLOP),
    ("950", lambda: torch.ge(ZERO, ones(2)), set()),
    # Broadcast masks
    ("910b", lambda: ones(2, 3).masked_scatter_(flags(2, 3), ones(6)), set()),
    ("910b", lambda: ones(2, 3).masked_scatter_(flags(2, 1), ones(2, 3)), set()),
    ("910b", lambda: ones(2, 3).masked_scatter_(flags(2, 1), ones(6)), {"aicpu"}),
    ("910b", lambda: ones(2, 3).masked_scatter_(flags(3), ones(2, 3)), {"aicpu"}),
    ("310p", lambda: ones(2, 3).masked_scatter_(flags(2, 1), ones(2, 3)), {"aicpu"}),
    ("950", lambda: ones(2, 3).masked_scatter_(flags(3), ones(6)), set()),
]


@pytest.mark.parametrize(("arch", "code", "expected"), CASES, ids=range(len(CASES)))
def test_routes(arch, code, expected):
    assert kinds(code, arch) == expected


@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
def test_a_draw_on_the_device_needs_a_generator_of_the_device(compute):
    def draw(generator):
        torch.randn(2, device="npu", generator=generator)
        torch.randperm(2, device="npu", generator=generator)
        ones(2).multinomial(1, generator=generator)

    def with_each_kind():
        generator = torch.Generator("npu").manual_seed(1)
        for each in (generator, generator.clone_state(), copy.deepcopy(generator), torch.npu.default_generators[0]):
            draw(each)

    assert "refused" not in kinds(with_each_kind, compute=compute)
    assert "refused" in kinds(lambda: draw(torch.Generator()), compute=compute)


def test_the_copies_that_torch_npu_serves_itself():
    def code():
        x = aten._copy_from_and_resize(torch.arange(3.0), ones(0))
        clone = aten._lazy_clone(x)
        x.zero_()
        assert (clone.device.type, clone.tolist()) == ("npu", [0, 1, 2])

    assert not checked(code).findings


def test_an_lstm_of_mixed_dtypes_takes_the_aclop_path():
    assert kinds(lambda: nn.LSTM(4, 2).npu()(ones(2, 1, 4).half())) == ACLOP


def test_the_routes_hold_where_only_shapes_are_kept():
    def code():
        assert ones(64, 64).maximum(torch.ones(64, 64)).shape == (64, 64)
        assert ones(64, 64).masked_fill(flags(64), ZERO).shape == (64, 64)
        differentiate(lambda x: x.renorm(2, 0, 1), ones(64, 64))
        assert torch.fft.fftshift(ones(64, 64, dtype=torch.complex64)).dtype == torch.complex64

    assert not kinds(code, "950", compute="none")


def test_a_call_on_the_aclop_path_is_not_counted_as_planned():
    (run,) = checked(lambda: F.conv2d(ones(1, 1, 2, 2), ones(1, 1, 1, 1)), "310p").runs
    assert run.calls == {"planned": 2, "dtype_only": 0, "not_modelled": 1}  # the uploads are planned


def test_with_jit_compile_turned_on_only_a_dtype_that_the_chip_lacks_is_refused():
    assert kinds(lambda: doubles(2).expm1(), jit_compile=True) == ACLOP
    assert checked(lambda: ones(2).neg(), jit_compile=True).runs[0].calls["not_modelled"] == 1
    assert "refused" in kinds(lambda: ones(2, dtype=torch.bfloat16) * 2, "310p", jit_compile=True)

    def turn_it_off():
        doubles(2).expm1()
        torch.npu.set_compile_mode(jit_compile=False)
        doubles(2).expm1()

    assert "refused" in kinds(turn_it_off, jit_compile=True)


@pytest.mark.parametrize(("op", "function"), [("Expm1", torch.expm1), ("Trace", torch.trace), ("Mul", lambda x: x * x)])
def test_a_missing_aclnn_op_takes_the_aclop_path_where_there_is_one(tmp_path, op, function):
    (tmp_path / "mine.yaml").write_text(f"ops: {{{op}: {{missing_on: newer}}}}")
    od.load_registry(tmp_path / "mine.yaml")
    assert kinds(lambda: function(ones(2, 2))) == ACLOP
    assert kinds(lambda: function(ones(2, 2)), "950") == {"refused"}


def test_the_fallback_for_unregistered_ops_can_be_disabled(monkeypatch):
    monkeypatch.setenv("TORCH_NPU_FALLBACK_CPU_DISABLE", "1")
    assert kinds(lambda: ones(2).lgamma()) == {"refused"}
    assert kinds(lambda: ones(3).var(correction=0.5)) == HOST


def test_a_custom_op_goes_to_the_host_and_is_refused_if_that_has_no_kernel():
    library = torch.library.Library("routes", "DEF")
    for name, key in [("logit", "CPU"), ("cuda_only", "CUDA")]:
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, torch.neg, key)
    assert kinds(lambda: torch.ops.routes.logit(ones(2))) == HOST
    with od.check() as report, pytest.raises(NotImplementedError):
        torch.ops.routes.cuda_only(ones(2))
    assert report.findings[0].kind == "refused"


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("function", [lambda x: x.renorm(2, 0, 3), lambda x: (x * 1).renorm_(3, -1, 4)])
def test_renorm_is_differentiated_without_float64(function, dtype):
    x = torch.arange(6.0, dtype=dtype).view(2, 3)

    def code():
        on_device = x.npu()
        differentiate(function, on_device)
        differentiate(function, x)
        torch.testing.assert_close(on_device.grad.cpu(), x.grad, atol=1e-3, rtol=1e-3)

    assert not kinds(code)


@pytest.mark.parametrize("shift", [torch.fft.fftshift, torch.fft.ifftshift])
@pytest.mark.parametrize("dtype", [torch.complex64, torch.float32])
def test_a_spectrum_is_shifted(shift, dtype):
    x = torch.randn(3, 5, dtype=dtype, generator=torch.Generator().manual_seed(0))

    def code():
        on_device = x.npu().requires_grad_()
        shifted = shift(on_device)
        assert torch.equal(shifted.detach().cpu(), shift(x))
        shifted.backward(shifted.detach())
        assert torch.equal(on_device.grad.cpu(), x)

    assert not kinds(code)


def test_a_convolution_of_no_channels_launches_nothing():
    with od.check("910b") as report:
        x, weight = ones(2, 0, 4, 4).requires_grad_(), ones(3, 0, 1, 1).requires_grad_()
        with od.trace() as trace:
            y = F.conv2d(x, weight)
            y.backward(torch.empty_like(y))
    assert y.shape == (2, 0, 4, 4) and weight.grad.shape == weight.shape
    assert not trace.launches and not report.findings


@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
def test_random_floats_may_start_at_the_least_int64(compute):
    def code():
        assert ones(8).random_(-(2**63), 7).cpu().max() < 7

    assert not kinds(code, compute=compute)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("code", "error_type", "message"),
    [
        (lambda: ones(2).sum(3), RuntimeError, "Dimension out of range"),
        (lambda: ones(2).norm(dim=3), RuntimeError, "Dimension out of range"),
        (lambda: ones(2).addcmul(ones(3), ones(3)), RuntimeError, "must match the size"),
        (lambda: ones(2).addcdiv_(ones(3), ones(3)), RuntimeError, "must match the size"),
        (lambda: indices(2).add_(ones(2)), RuntimeError, "can't be cast to the desired output type"),
        (lambda: indices(2).div_(2), RuntimeError, "can't be cast to the desired output type"),
        (lambda: torch.mul(ones(2), ones(2), out=indices(2)), RuntimeError, "can't be cast to the desired output"),
        (lambda: F.layer_norm(ones(2, 3), [4]), RuntimeError, "Given normalized_shape"),
        (lambda: ones(2).histc(0), RuntimeError, "bins must be > 0"),
        (lambda: ones(3, 3)[indices(2), indices(3)], IndexError, "could not be broadcast together"),
        (lambda: ones(3, 3).index_put_([indices(2), indices(3)], ones(1)), IndexError, "could not be broadcast"),
        (lambda: torch._foreach_add([ones(2)], []), RuntimeError, "same number"),
        (lambda: torch._foreach_clamp_min_([ones(2)], []), RuntimeError, "same number"),
    ],
)
def test_the_error_is_that_of_pytorch_where_the_chip_gives_that(code, error_type, message, strict):
    with pytest.raises(error_type, match=message):
        checked(code, strict=strict)


def test_any_other_refusal_is_that_of_aclnn_and_writes_nothing():
    with od.check("910b", strict=True):
        x = doubles(2)
        with pytest.raises(od.DispatchError, match="aclnnInplaceExpm1"):
            x.expm1_()
        assert x.tolist() == [1, 1]
