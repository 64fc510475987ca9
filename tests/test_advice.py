"""Fixes that can be applied, and that work."""

import random

import pytest
import torch
import torch.nn.functional as F
from helpers import ARCHS

import opdispatch as od
from opdispatch.reports.entries import entries
from opdispatch.reports.model import KINDS

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
# Each with its aten op's names for the tensors.
CALLS = [
    *[(["self", "other"], call) for call in (lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a | b)],
    *[(["self", "other"], call) for call in (lambda a, b: a < b, lambda a, b: torch.maximum(a, b))],
    *[(["self"], call) for call in (lambda a: a.abs(), lambda a: a.argmax(1), lambda a: a.cumsum(0), lambda a: -a)],
    *[(["self"], call) for call in (lambda a: a.sum(0), lambda a: F.pad(a, (0, 1)), lambda a: a.sort(), lambda a: ~a)],
    *[(["self"], call) for call in (lambda a: a.tril(), lambda a: a.softmax(1), lambda a: a.flip(0))],
    (["self", "mat2"], lambda a, b: torch.mm(a, b)),
    (["self", "mask"], lambda a, mask: a.masked_fill(mask, 1)),
    (["self", "dim", "index"], lambda a, dim, index: a.gather(dim, index)),
]


def findings_of(code, arch="910b"):
    with od.check(arch) as report:
        torch.npu.set_compile_mode(jit_compile=False)
        code()
    return report.findings


def findings_on(arch, call, arguments):
    def uploaded(x):
        if not isinstance(x, torch.Tensor):
            return x
        return x.to("npu") if x.is_contiguous() else x.T.to("npu").T

    found = findings_of(lambda: call(*map(uploaded, arguments.values())), arch)
    return [each for each in found if each.aten and each.aten != "aten::copy_"]


def random_argument(name, dtype, rng):
    if name == "dim":
        return 1
    usual = {"mask": "bool", "index": "int64"}.get(name) or rng.choice([dtype, dtype, rng.choice(DTYPES)])
    x = (torch.arange(16).view(4, 4) % 3).to(getattr(torch, usual))
    return x.T if rng.random() < 0.3 else x


def changed(x, change):
    return x.contiguous() if change.action == "contiguous" else x.to(getattr(torch, change.new))


def cause(finding):
    return finding.kind, finding.op, finding.kernel


def test_applying_a_fix_removes_its_finding_and_the_call_still_runs():
    rng = random.Random(0)
    actions = []
    for _ in range(120):
        (names, call), arch, dtype = rng.choice(CALLS), rng.choice(ARCHS), rng.choice(DTYPES)
        arguments = {name: random_argument(name, dtype, rng) for name in names}
        try:
            call(*arguments.values())
        except (RuntimeError, TypeError):
            continue
        before = findings_on(arch, call, arguments)
        for finding in before:
            for chip in finding.chips[:1]:
                assert cause(finding) not in map(cause, findings_on(chip, call, arguments)), finding
            if change := finding.change:
                fixed = {name: changed(x, change) if name in change.arguments else x for name, x in arguments.items()}
                call(*fixed.values())
                after = set(map(cause, findings_on(arch, call, fixed)))
                assert cause(finding) not in after, finding
                new_kinds = {kind for kind, _, _ in after - set(map(cause, before))}
                assert all(KINDS.index(kind) > KINDS.index(finding.kind) for kind in new_kinds), finding
                actions.append(change.action)
    assert len(actions) > 30 and set(actions) == {"swap", "cast", "cast_and_back", "contiguous"}


def test_one_operand_is_not_told_to_match_another():
    found = findings_of(lambda: torch.ones(4, 8, device="npu", dtype=torch.float16).argmax(1))
    assert found and not any(each.fix for each in found if each.kernel == "Cast")


def test_labels_stay_int64():
    (finding,) = findings_of(lambda: F.pad(torch.tensor([1, 2, 3], device="npu"), (0, 1)))
    assert finding.change.action == "cast_and_back" and "in `F.pad`" in finding.fix and "back to int64" in finding.fix


def test_contiguous_is_advised_only_where_it_cures():
    def code():
        w = torch.ones(256, 64, dtype=torch.float16, device="npu")
        torch.ones(1, 1, 64, dtype=torch.float16, device="npu") @ w.T
        w.T.exp()

    fixes = {(each.op, each.kernel): each.fix for each in findings_of(code, "310p")}
    assert "contiguous" not in fixes["Matmul", "TransData"]
    assert fixes["Exp", "Transpose"].startswith("for `w.T` in `.exp`, copy once with .contiguous()")


def test_the_arguments_of_a_backward_op_are_out_of_reach():
    def code():
        x = torch.ones(4, 8, device="npu", requires_grad=True)
        x.exp().T.backward(torch.ones(8, 4, device="npu"))

    copies = [each for each in findings_of(code) if each.backward]
    assert copies and not any(each.change for each in copies)


@pytest.mark.parametrize(
    "derive", [lambda x: x, lambda x: x.clone(), lambda x: (x | x)[:16], lambda x: torch.zeros_like(x)]
)
def test_findings_fold_under_the_line_that_their_tensors_came_from(derive, tmp_path):
    with od.check("910b") as report:
        torch.zeros(4, dtype=torch.uint8).to("npu")
        source = torch.zeros(16, device="npu").to(torch.uint8)
        flags = derive(source)
        flags.fill_(1)
        flags | flags
        flags & flags
        flags[torch.tensor([1], device="npu")] = 1
    report.save(tmp_path / "report.json")
    loaded = od.Report.load(tmp_path / "report.json")
    (folded,) = [each for each in entries(loaded.findings, loaded.runs[0]) if len(each.findings) > 3]
    assert folded.place.source.startswith("source =")
