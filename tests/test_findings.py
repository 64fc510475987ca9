"""What `check` finds, and where it says that it is."""

import pytest
import torch
import torch.nn.functional as F

import opdispatch as od
from opdispatch import registry
from opdispatch.npu import facts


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
    ("910b", lambda: torch.maximum(ones(2), torch.tensor(2.0)), {"refused Maximum"}),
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
    ("910b", lambda: ones(2).lgamma(), {"host_fallback None"}),
    ("910b", lambda: ones(3).var(correction=0.5), {"host_fallback None"}),
    ("910b", lambda: ones(2).scatter_reduce(0, ones(2, dtype=torch.long), ones(2), "amax"), {"host_fallback None"}),
    ("910b", lambda: torch.fft.rfft(ones(4)), {"not_modelled None"}),
    ("910b", lambda: F.gelu(ones(2), approximate="tanh"), {"precision Gelu"}),
    ("950", lambda: F.gelu(ones(2), approximate="tanh"), set()),
    ("910b", lambda: torch.ones(2, device="cuda:0").cuda(), {"porting None"}),
    ("910b", lambda: torch.compile(lambda x: x + 1)(ones(2)), {"porting None"}),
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
    assert refusal.fix == "use float16 in place of bfloat16, or run on ascend910b or ascend950"
    (copy,) = found(lambda: [ones(4, 8)[:, :2].neg() for _ in range(2)])
    assert (copy.kernel, copy.bytes) == ("Slice", 2 * 8 * 4)


def test_a_backward_op_is_reported_at_its_forward_line_with_the_library_line():
    def train():
        loss = F.nll_loss(ones(2, 3).requires_grad_(), ones(2, dtype=torch.long))
        loss.backward()

    (finding,) = [finding for finding in found(train) if finding.backward]
    assert finding.source.startswith("loss = F.nll_loss") and finding.library.startswith("torch/nn/functional.py:")


def test_jit_compile_leads_the_report_until_it_is_turned_off():
    with od.check("310p") as report:
        ones(2, dtype=torch.bfloat16).neg(), ones(2).neg()
    assert "jit_compile" in str(report).splitlines()[3] and not found(lambda: ones(2).neg(), "310p")


def test_one_dtype_is_one_entry_under_the_line_where_it_came_in():
    with od.check("310p") as report:
        torch.npu.set_compile_mode(jit_compile=False)
        x = torch.ones(4, 4, dtype=torch.bfloat16).npu()
        for function in (torch.neg, torch.exp, torch.sum, torch.tanh, lambda x: x @ x):
            function(x)
    lines = str(report).splitlines()
    assert sum(line.startswith("refused") for line in lines) == 1 and "x = torch.ones(4, 4" in lines[2]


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


def test_an_error_of_the_script_s_own_is_pytorch_s():
    with od.check(compute="opdispatch") as report, pytest.raises(IndexError):
        F.embedding(torch.tensor([5]).npu(), ones(2, 2))
    assert not report.findings


def test_the_mapping_names_known_ops():
    named = {name for names in facts.CALLS.values() for name in names}
    assert {name for name in named if name.lower() not in registry.current().ops} == {"RemainderScalarTensor"}
