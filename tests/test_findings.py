"""What `check` finds, and where it says that it is."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

import opdispatch as od

attend = F.scaled_dot_product_attention


def ones(*shape, dtype=torch.float32):
    return torch.ones(*shape, dtype=dtype).to("npu")


def found(code, arch="910b", **options):
    with od.check(arch, **options) as report:
        torch.npu.set_compile_mode(jit_compile=False)
        code()
    return report.findings


CASES = [
    ("910b", lambda: ones(2, dtype=torch.float64).repeat_interleave(2), {"refused RepeatInterleaveInt"}),
    ("910b", lambda: ones(2, dtype=torch.float64).expm1(), {"refused Expm1"}),
    ("910b", lambda: ones(2, dtype=torch.float64).acos(), {"aicpu Acos"}),
    ("910b", lambda: ones(2, dtype=torch.complex128) * ones(2, dtype=torch.complex128), {"aicpu Mul"}),
    ("950", lambda: ones(2, dtype=torch.float64) * 2, set()),
    ("310p", lambda: ones(2, dtype=torch.bfloat16) + 1, {"refused Adds"}),
    ("310p", lambda: ones(16, 16, dtype=torch.half) @ ones(16, 16, dtype=torch.half), set()),
    ("910b", lambda: ones(2) * torch.tensor(2.0), set()),
    ("910b", lambda: torch.tensor(2.0) > ones(2), set()),
    ("910b", lambda: ones(2) * torch.ones(2), {"refused Mul"}),
    ("910b", lambda: torch.maximum(ones(2), torch.ones(2)), {"refused Maximum"}),
    ("910b", lambda: torch.where(ones(2) > 0, ones(2), torch.tensor(2.0)), set()),
    ("910b", lambda: ones(3)[torch.tensor([0, 2])], set()),
    ("910b", lambda: ones(2).double(), {"precision None"}),
    ("910b", lambda: torch.nn.Linear(2, 2).npu().to(torch.float64), {"precision None"}),
    ("910b", lambda: ones(2, 3).t().contiguous(), set()),
    ("910b", lambda: ones(2, 3).t().reshape(-1), {"hidden_copy InplaceCopy"}),
    ("910b", lambda: ones(2, 3).t().cpu(), {"hidden_copy InplaceCopy"}),
    ("910b", lambda: ones(2, dtype=torch.int32).half(), set()),
    ("910b", lambda: ones(2, dtype=torch.int32) * ones(2), {"hidden_copy Mul"}),
    ("910b", lambda: ones(1, 2, 2, 2).to(memory_format=torch.channels_last), {"refused None"}),
    ("910b", lambda: ones(1, 2, 2, 2).contiguous(memory_format=torch.channels_last), {"refused None"}),
    ("910b", lambda: ones(1, 2, 2, 2).clone(memory_format=torch.channels_last), set()),
    ("910b", lambda: ones(1).expand(3).add_(1), {"refused InplaceAdd"}),
    ("910b", lambda: (x := ones(4))[1:].mul_(x[:-1]), {"refused InplaceMul"}),
    ("910b", lambda: torch.mul((x := ones(4))[1:], ones(3), out=x[:-1]), {"refused Mul"}),
    ("910b", lambda: torch.mul(ones(3), (x := ones(4))[1:], out=x[:-1]), set()),
    ("910b", lambda: (x := ones(2, dtype=torch.long)).index_copy_(0, x, x), {"refused InplaceIndexCopy"}),
    ("910b", lambda: (x := ones(2)).index_put_([torch.tensor([1, 0])], x), {"refused IndexPutImpl"}),
    ("910b", lambda: (x := ones(2, dtype=torch.bool)).__setitem__(x, False), set()),
    (
        "910b",
        lambda: torch.pow(ones(2), 2, out=ones(2).half()),
        {"refused PowTensorScalar", "hidden_copy PowTensorScalar"},
    ),
    ("910b", lambda: ones(2).eq_(torch.tensor(1.0)), {"refused InplaceEqTensor", "hidden_copy InplaceEqTensor"}),
    ("950", lambda: torch.ge(ones(2), torch.tensor(1.0), out=ones(2, dtype=torch.bool)), set()),
    ("910b", lambda: torch.tensor(2.0) >= ones(2), {"not_modelled LessScalar"}),
    ("910b", lambda: torch.tensor(2.0) + ones(2), set()),
    ("910b", lambda: torch.tensor(2) + ones(2, dtype=torch.int16), {"refused AddV3"}),
    ("910b", lambda: torch.ones(3)[ones(2, dtype=torch.long)], {"refused Index"}),
    ("910b", lambda: attend(*[ones(1, 1, 2, 4)] * 3, torch.ones(2, 2).bool()), {"refused FlashAttentionScore"}),
    ("910b", lambda: ones(2, 2).index_select(0, ones(2, 2, dtype=torch.int32)[:, 0]), {"hidden_copy IndexSelect"}),
    ("910b", lambda: (x := ones(1, 2, 2, 2)).resize_as_(x, memory_format=torch.channels_last), {"refused None"}),
    ("910b", lambda: F.max_pool2d(ones(1, 1, 4, 4), 2, return_indices=True), {"porting None"}),
    ("910b", lambda: F.max_pool2d(ones(1, 1, 4, 4), 2), set()),
    ("910b", lambda: torch.nn.DataParallel(torch.nn.PReLU().npu())(torch.ones(2, 2)), {"not_modelled None"}),
    ("910b", lambda: ones(2).lgamma(), {"host_fallback None"}),
    ("910b", lambda: ones(3).var(correction=0.5), {"host_fallback None"}),
    ("910b", lambda: ones(2).scatter_reduce(0, ones(2, dtype=torch.long), ones(2), "amax"), {"host_fallback None"}),
    ("910b", lambda: torch.fft.rfft(ones(4)), {"not_modelled None"}),
    ("910b", lambda: F.gelu(ones(2), approximate="tanh"), {"precision Gelu"}),
    ("950", lambda: F.gelu(ones(2), approximate="tanh"), set()),
    ("910b", lambda: torch.ones(2, device="cuda:0").cuda(), {"porting None"}),
    ("910b", lambda: torch.compile(lambda x: x + 1)(ones(2)), {"not_modelled None"}),
]


@pytest.mark.parametrize(("arch", "code", "expected"), CASES, ids=range(len(CASES)))
@pytest.mark.parametrize("compute", ["torch", "opdispatch", "none"])
def test_cases(arch, code, expected, compute):
    findings = found(code, arch, compute=compute)
    assert {f"{finding.kind} {finding.op}" for finding in findings} == expected
    assert all((finding.file, finding.line) == (findings[0].file, code.__code__.co_firstlineno) for finding in findings)


def test_a_float32_product_is_narrowed_on_ascend310p():
    assert "precision" in {finding.kind for finding in found(lambda: ones(2, 2) @ ones(2, 2), "310p")}


def test_findings_are_counted_and_carry_a_fix_from_the_registry():
    (refusal,) = found(lambda: [ones(size, dtype=torch.bfloat16).neg() for size in (1, 2, 3)], "310p")
    assert (refusal.count, refusal.aten, refusal.dtype) == (3, "aten::neg", "bfloat16")
    assert refusal.change.advice == "use float16 in place of bfloat16, or run on ascend910b or ascend950"
    (copy,) = found(lambda: [ones(4, 8)[:, :2].neg() for _ in range(2)])
    assert (copy.kernel, copy.bytes) == ("Slice", 2 * 8 * 4)


def test_a_backward_op_is_reported_at_its_forward_line_with_the_library_line():
    def train():
        loss = F.nll_loss(ones(2, 3).requires_grad_(), ones(2, dtype=torch.long))
        loss.backward()

    (finding,) = [finding for finding in found(train) if finding.backward]
    assert finding.source.startswith("loss = F.nll_loss") and finding.library.startswith("torch/nn/functional.py:")


def test_a_hook_is_reported_at_its_own_line():
    def hook(grad):
        return grad.lgamma()

    def train():
        y = ones(2).requires_grad_() * 2
        y.register_hook(hook)
        y.backward(ones(2))

    assert [(finding.source, finding.backward) for finding in found(train)] == [("return grad.lgamma()", True)]


def test_shapes_only_gives_no_stale_memory_and_says_where_a_shape_was_made_up():
    with od.check(compute="none") as report:
        torch.full((64, 64), 7)
        x = ones(64, 64)
        assert x.long().max().item() == 0 and x[0].clone().tolist() == [1] * 64
        x[ones(2, dtype=torch.long)], x[ones(64, dtype=torch.bool)]
        x[x > 0]
    assert [each.source for each in report.findings if "decided a shape" in each.message] == ["x[x > 0]"]


def test_shapes_only_computes_no_large_result_of_small_inputs():
    with od.check(compute="none"):
        x = ones(1000)
        assert x.repeat(1 << 20, 1 << 10).numel() == 1000 << 30
        assert torch.empty(0, device="npu").resize_(2000)[0].item() == 1


def test_an_inner_check_keeps_the_compile_mode():
    with od.check("310p"):
        torch.npu.set_compile_mode(jit_compile=False)
        with od.check("310p") as report:
            ones(2).neg()
    assert not report.findings


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (lambda: ones(2).to_sparse(), "not_modelled"),
        (lambda: torch.ones(2).to_sparse().to("npu"), "not_modelled"),
        (lambda: torch.cuda.CUDAGraph(), "porting"),
        (lambda zeros=torch.zeros: zeros(2, device="cuda"), "porting"),
    ],
)
def test_what_stops_the_script_is_in_the_report(code, kind):
    with od.check() as report, pytest.raises((RuntimeError, AssertionError)):
        code()
    assert [finding.kind for finding in report.findings] == [kind]


def test_jit_compile_leads_the_report_until_it_is_turned_off():
    with od.check("310p") as report:
        ones(2, dtype=torch.bfloat16).neg(), ones(2).neg()
    assert "jit_compile" in str(report).splitlines()[4] and not found(lambda: ones(2).neg(), "310p")


def test_one_dtype_is_one_entry_under_the_line_where_it_came_in():
    with od.check("310p") as report:
        torch.npu.set_compile_mode(jit_compile=False)
        x = torch.ones(4, 4, dtype=torch.bfloat16).npu()
        for function in (torch.neg, torch.exp, torch.sum, torch.tanh, lambda x: x @ x):
            function(x)
    lines = str(report).splitlines()
    assert sum(line.startswith("refused") for line in lines) == 1 and "x = torch.ones(4, 4" in lines[3]


def test_strict_raises_at_the_calling_line_with_nothing_written():
    with od.check("310p", strict=True):
        x = ones(2, dtype=torch.bfloat16)
        with pytest.raises(RuntimeError, match=r"call aclnnInplaceMuls failed, error code is 161002.*DT_BFLOAT16"):
            x.mul_(2)
        assert x.tolist() == [1, 1]


def test_cuda_is_redirected_for_the_script_and_not_for_libraries():
    with od.check() as report:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        with torch.autocast("cuda", torch.bfloat16):
            y = torch.nn.Linear(2, 2).cuda()(torch.ones(2, 2, device=device))
        torch.cuda.synchronize()
        assert (y.device, y.dtype) == (device, torch.bfloat16) and isinstance(y.device, torch.device)
        assert torch.cuda.FloatTensor([1]).is_npu and torch.ones(1).type(torch.cuda.HalfTensor).dtype == torch.half
        assert not torch.backends.cuda.is_built() or torch.version.cuda
    assert len({finding.line for finding in report.findings if finding.kind == "porting"}) == 5


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_older_cuda_idioms():
    with od.check() as report:
        assert not ones(2).is_cuda and not report.findings

        class Wide(torch.autograd.Function):
            forward = staticmethod(torch.cuda.amp.custom_fwd(lambda ctx, x: x.neg(), cast_inputs=torch.float32))

        with torch.cuda.amp.autocast():
            assert Wide.apply(ones(2).half()).dtype == torch.float32
        weight, scaler = ones(2).requires_grad_(), torch.cuda.amp.GradScaler()
        scaler.scale(weight.sum()).backward()
        scaler.step(torch.optim.SGD([weight], 1.0))
        assert scaler.is_enabled() and weight.tolist() == [0, 0]
        assert weight.is_cuda and isinstance(weight, torch.cuda.FloatTensor) and not torch.ones(2).is_cuda
        with torch.cuda.nvtx.range("step"):
            assert torch.cuda.get_device_properties(0).major == 8 and torch.cuda.memory.memory_allocated() > 0
        assert torch.fft.fftfreq(4, device="cuda").is_npu
    assert {finding.kind for finding in report.findings} <= {"porting", "hidden_copy"}


def test_a_device_named_elsewhere_is_redirected():
    def chosen(name):
        assert torch.device.__name__ == "device" and isinstance(torch.device(type=name), torch.device | str)
        return torch.device(name)

    with od.check():
        assert chosen("cuda") == ones(1).device and chosen("cpu").type == "cpu"


def test_a_thread_without_user_code_is_reported_at_the_line_that_waits():
    with ThreadPoolExecutor() as pool:
        (finding,) = found(lambda: pool.submit(torch.lgamma, ones(2)).result())
    assert "pool.submit" in finding.source


def test_an_error_of_the_script_s_own_is_pytorch_s():
    with od.check(compute="opdispatch") as report, pytest.raises(IndexError):
        F.embedding(torch.tensor([5]).npu(), ones(2, 2))
    assert not report.findings
