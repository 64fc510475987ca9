"""What the device does differently under each release of torch_npu. Each test names a release on either side."""

import contextlib

import pytest
import torch
import torch.nn.functional as F

import opdispatch as od

aten = torch.ops.aten
TWO = torch.tensor(2.0)


@contextlib.contextmanager
def under(release, arch="910b", **options):
    with od.check(arch, release=release, **options) as report:
        yield report


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).to("npu")


def kinds(release, code, **options):
    with under(release, **options) as report:
        code()
    return {finding.code or finding.kind for finding in report.findings} - {"hidden_copy"}


def calls(release, code):
    """The aclnn ops that launch something, in order."""
    with under(release), od.trace() as trace:
        code()
    return list(dict.fromkeys(launch.op for launch in trace.launches))


def attend(mask_shape=None, head_size=64, dtype=torch.bfloat16):
    q = ones(2, 4, 8, head_size, dtype=dtype)
    mask = None if mask_shape is None else ones(*mask_shape, dtype=torch.bool)
    return F.scaled_dot_product_attention(q, q, q, attn_mask=mask)


def scaled_product():
    x = ones(16, 16, dtype=torch.float8_e4m3fn)
    aten._scaled_mm(x, x.t(), ones(), ones(), out_dtype=torch.bfloat16)


def index(*values):
    return torch.tensor(values).to("npu")


@pytest.mark.parametrize(
    ("code", "last", "kind", "cured_in"),
    [
        (lambda: ones(2).scatter_reduce(0, index(0, 0), ones(2), "sum"), "26.1.0", "host_fallback", "latest"),
        (lambda: torch.repeat_interleave(index(1, 2)), "26.1.0", "host_fallback", "latest"),
        (lambda: torch.bitwise_left_shift(index(1).int(), index(1).int()), "26.1.0", "host_fallback", "latest"),
        (lambda: torch.nn.GRU(4, 4).npu().requires_grad_(False)(ones(2, 1, 4)), "26.1.0", "aclop", "latest"),
        (lambda: attend((2, 1, 1, 8)), "26.0.0", "refused", "26.1.0"),
        (lambda: ones(2, dtype=torch.int32).ceil(), "26.0.0", "refused", "26.1.0"),
        (lambda: ones(2, dtype=torch.int32).trunc_(), "26.0.0", "refused", "26.1.0"),
        (lambda: ones(2, dtype=torch.int8).round_(), "26.0.0", "refused", "26.1.0"),
        (lambda: TWO > ones(2), "26.0.0", "refused", "26.1.0"),  # noqa: SIM300
        (lambda: torch.ne(ones(2), TWO, out=ones(2, dtype=torch.bool)), "26.0.0", "refused", "26.1.0"),
        (lambda: ones(2) % TWO, "26.0.0", "refused", "26.1.0"),
        (lambda: aten._log_softmax(ones(2), 0, False, out=ones(2)), "26.0.0", "host_fallback", "26.1.0"),
        (lambda: aten._fused_sdp_choice(*[ones(1, 1, 2, 8)] * 3), "26.0.0", "host_fallback", "26.1.0"),
        (lambda: ones(2) ** TWO, "7.3.0", "refused", "26.0.0"),
        (lambda: ones(2).fmod_(TWO), "7.3.0", "refused", "26.0.0"),
        (lambda: aten._thnn_fused_lstm_cell(ones(1, 8), ones(1, 8), ones(1, 2)), "7.3.0", "refused", "26.0.0"),
        (lambda: aten.gelu_(ones(2)), "7.3.0", "host_fallback", "26.0.0"),
        (lambda: torch.linalg.cholesky(ones(1, 1)), "7.3.0", "host_fallback", "26.0.0"),
        (lambda: ones(2, dtype=torch.int32) << 1, "7.3.0", "aclop", "26.0.0"),
        (lambda: torch.cdist(ones(2, 2), ones(2, 2)), "7.3.0", "aclop", "26.0.0"),
        (lambda: torch.logspace(0, 1, 2, device="npu"), "7.3.0", "aclop", "26.0.0"),
        (lambda: F.conv2d(ones(1, 1, 3, 3), ones(1, 1, 2, 2)), "7.3.0", "aclop", "26.0.0"),  # by private formats
        (lambda: ones(2, dtype=torch.bool) ^ ones(2, dtype=torch.bool), "7.1.0", "aclop", "7.2.0"),
        (lambda: F.adaptive_avg_pool1d(ones(1, 4), 2), "7.1.0", "aclop", "7.2.0"),
        (lambda: aten.unfold_backward(ones(3, 2), [4], 0, 2, 1), "7.1.0", "host_fallback", "7.2.0"),
    ],
)
def test_a_fault_ends_with_a_release(code, last, kind, cured_in):
    assert kind in kinds(last, code)
    assert kind not in kinds(cured_in, code)


@pytest.mark.parametrize(
    "code",
    [
        lambda: (ones(2) ** 2, 2 ** ones(2), ones(2) % 2, 2 % ones(2), ones(2).fmod(2), ones(2) > TWO),
        lambda: (ones(2).ceil_(), ones(2).round_(), ones(2).trunc_(), ones(2, dtype=torch.int32).round()),
        lambda: F.gelu(ones(2).requires_grad_()).sum().backward(),
        lambda: (ones(2, 2).nanmean(0), aten.split_with_sizes_copy(ones(3), [1, 2])),
        lambda: ones(2).index_fill(0, index(0), 2),
    ],
)
@pytest.mark.parametrize("release", ["7.1.0", "7.2.0", "26.0.0"])
def test_the_plain_forms_work_in_old_releases(release, code):
    assert kinds(release, code) == set()


def test_an_op_that_a_release_cannot_serve_is_refused_whatever_this_torch_has():
    with under("26.0.0") as report, contextlib.suppress(NotImplementedError):
        scaled_product()
    assert "refused" in [finding.kind for finding in report.findings if finding.aten == "aten::_scaled_mm"]


@pytest.mark.parametrize(("release", "is_contiguous"), [("7.3.0", True), ("26.0.0", True), ("26.1.0", False)])
def test_strides_of_new_tensors(release, is_contiguous):
    with under(release):
        host = torch.arange(6.0).view(2, 3).t()
        x = host.to("npu")
        assert x.stride() == x.cpu().stride() == host.stride()
        made = [x.clone(), x.half(), x.to("npu", torch.int32), torch.empty_like(x), torch.zeros_like(x)]
        assert [y.is_contiguous() for y in made] == [is_contiguous] * len(made)
        assert [y.tolist() for y in made[:3]] == [host.tolist()] * 3


def test_an_old_to_keeps_strides_only_when_asked():
    with under("7.3.0"):
        x = ones(2, 3).t()
        assert x.to("cpu", torch.float16).is_contiguous() and x.to(torch.ones(1)).is_contiguous()
        assert x.to("npu", torch.float16, memory_format=torch.preserve_format).stride() == x.stride()
        assert x.to(x.device, x.dtype) is x


@pytest.mark.parametrize(("release", "op"), [("7.3.0", "Cast"), ("26.0.0", "InplaceCopy")])
def test_the_op_behind_a_cast(release, op):
    assert calls(release, lambda: ones(2).requires_grad_().half().backward(ones(2, dtype=torch.float16)))[:1] == [op]
    assert calls(release, lambda: ones(2).to("npu", torch.float16)) == ["InplaceCopy"]


@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
def test_an_old_cast_has_values_and_a_gradient(compute):
    with under("7.3.0", compute=compute) as report:
        x = torch.tensor([1.5, -2.0]).npu().requires_grad_()
        y = x.half()
        (y * y).sum().backward()
        assert (y.dtype, y.tolist(), x.grad.tolist()) == (torch.float16, [1.5, -2], [3, -4])
    assert not [finding for finding in report.findings if finding.aten == "aten::to.dtype"]


@pytest.mark.parametrize(("release", "is_same"), [("7.3.0", True), ("26.0.0", False)])
def test_an_old_cast_ignores_copy(release, is_same):
    with under(release) as report:
        x = ones(2)
        assert (x.to(x.dtype, copy=True) is x) == is_same
    assert [finding.kind for finding in report.findings] == (["porting"] if is_same else [])


def test_an_old_cholesky_has_the_backward_pass_of_its_parts():
    found = kinds("7.3.0", lambda: torch.linalg.cholesky(ones(1, 1).requires_grad_()).sum().backward())
    assert "host_fallback" in found and "not_modelled" not in found


def test_dropout_in_place_draws_a_mask_of_bits_in_old_releases():
    def drop():
        F.dropout(ones(8), inplace=True)

    assert calls("7.3.0", drop) == ["DropoutGenMaskV2", "DropoutDoMask"]
    assert calls("26.0.0", drop)[0] == "InplaceBernoulli"
    assert calls("7.3.0", lambda: F.dropout(ones(8), training=False)) == []


@pytest.mark.parametrize("inplace", [False, True])
def test_whole_dropout_gives_the_gradient_of_its_own_mask(inplace):
    with under("7.3.0"):
        x = ones(64).requires_grad_()
        y = F.dropout(x * 1, 0.75, inplace=inplace)
        y.sum().backward()
        assert set(y.tolist()) == {0, 4} and x.grad.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("code", "fused_in", "plain_in"),
    [
        (lambda: attend((4, 8, 8)), "26.1.0", "26.0.0"),
        (lambda: attend(head_size=6, dtype=torch.float32), "26.1.0", "latest"),
    ],
)
def test_when_attention_is_fused(code, fused_in, plain_in):
    assert "FlashAttentionScore" in calls(fused_in, code)
    assert "FlashAttentionScore" not in calls(plain_in, code)


@pytest.mark.parametrize(("release", "op"), [("26.1.0", "IndexPutImpl"), ("latest", "InplaceMaskedFillScalar")])
def test_assigning_a_number_by_mask(release, op):
    def assign():
        x = ones(2)
        x[torch.tensor([True, False]).npu()] = 5
        assert x.tolist() == [5, 1]

    assert calls(release, assign)[-1] == op
    assert "refused" not in kinds(release, assign)


@pytest.mark.parametrize(("release", "kind"), [("26.1.0", "host_fallback"), ("latest", "refused")])
def test_only_the_latest_sources_can_forbid_the_fallback(monkeypatch, release, kind):
    monkeypatch.setenv("TORCH_NPU_FALLBACK_CPU_DISABLE", "1")
    assert kinds(release, lambda: torch.lgamma(ones(2))) == {kind}


@pytest.mark.parametrize(("release", "exists"), [("7.3.0", False), ("26.0.0", True)])
def test_the_compatibility_switch_is_recommended_and_read_only_where_it_exists(monkeypatch, release, exists):
    with under(release) as report:
        assert hasattr(torch.npu, "use_compatible_impl") == exists
        F.gelu(ones(2), approximate="tanh")
    (finding,) = report.findings
    assert finding.fix.startswith("set TORCH_NPU_USE_COMPATIBLE_IMPL") == exists

    monkeypatch.setenv("TORCH_NPU_USE_COMPATIBLE_IMPL", "1")
    ops = calls(release, lambda: F.gelu(ones(2, 2) @ ones(2, 2)))
    assert ops == (["Mm", "GeluV2"] if exists else ["Matmul", "Gelu"])


def test_routes_follow_the_innermost_check():
    def clones_contiguous():
        return ones(2, 3).t().clone().is_contiguous()

    with under("latest"):
        with under("7.3.0"):
            assert clones_contiguous()
        assert not clones_contiguous()
