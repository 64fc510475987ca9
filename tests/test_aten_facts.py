"""The aten mapping as facts: its validation, its amendments, and what `check` makes of them."""

import dataclasses
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

import opdispatch as od
from opdispatch import registry
from opdispatch.npu import torch_internals
from opdispatch.npu.mapping.adapters import ADAPTERS
from opdispatch.registry import scope


@pytest.fixture
def overlay(tmp_path):
    with od.check():  # the first check fixes the ops that autocast sees, so it must see the built-in facts
        pass

    def load(text):
        (tmp_path / "mine.yaml").write_text(text)
        od.load_registry(tmp_path / "mine.yaml")

    return load


def causes(report):
    return [(finding.kind, finding.op or finding.aten) for finding in report.findings]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("list: {uploads: abs}", "unknown key"),
        ("lists: {uplaods: abs}", "did you mean uploads"),
        ("lists: {exact_out: -mm.ot}", "did you mean mm.out"),
        ("rules: {fused_forech: true}", "did you mean fused_foreach"),
        ("rules: {fused_foreach: {910z: true}}", "unknown architecture"),
        ("rules: {attention_max_heads: {310p: many}}", "valid integer"),
        ("dtypes: {masked_fill_dtypes: flaot32}", "unknown dtype"),
        ("autocast: {lowr: abs}", "did you mean lower"),
        ("instead: {310p: {Gelu: GeluV22}}", "did you mean GeluV2"),
        ("mirrored: {EqTensr: EqScalar}", "did you mean EqTensor"),
        ("ops: {Abss: abs}", "did you mean Abs"),
        ("ops: {Abs: abs, Neg: abs}", "named twice"),
        ("ops: {Add Adds Abs: abs}", "one aclnn op, or two"),
        ("ops: {none: abs.ot}", "did you mean abs.out"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(overlay, entry, complaint):
    before = registry.current()
    with pytest.raises(od.DispatchError, match=rf"mine\.yaml:3: aten\..*{complaint}"):
        overlay(f"version: 1\naten:\n  {entry}\n")
    assert registry.current() is before


def test_an_overlay_adds_and_removes(overlay):
    before = scope.current_target("950")
    overlay("""
aten:
  rules: {fused_foreach: {950: false}}
  dtypes: {masked_fill_dtypes: -int8}
  instead: {950: {Gelu: none}}
  lists: {exact_out: +addmm.* -mm.out}
  autocast: {float32: +mm -exp}
  ops: {none: erf, Neg: sgn}
""")
    facts = scope.current_target("950").aten
    assert not facts.behaviour.fused_foreach and scope.current_target("910b").aten.behaviour.fused_foreach
    assert before.aten.behaviour.masked_fill_dtypes - facts.behaviour.masked_fill_dtypes == {"int8"}
    assert (before.aten.on_chip("Gelu"), facts.on_chip("Gelu")) == ("GeluV2", "Gelu")
    assert [facts.route(name).exact_out for name in ("addmm.out", "mm.out", "bmm.out")] == [True, False, True]
    assert [facts.autocast.get(name) for name in ("mm", "exp", "bmm")] == ["float32", None, "lower"]
    assert [facts.route(name).op for name in ("erf", "erf.out", "sgn")] == [None, "Erf", "Neg"]


@pytest.mark.parametrize(
    ("text", "function", "cause"),
    [
        ("kernels: {Neg: -float32}", torch.neg, ("aicpu", "Neg")),
        ("ops: {Neg: {accepts: {self: -float32}}}", torch.neg, ("refused", "Neg")),
        ("ops: {Trace: {accepts: {self: -float32}}}", torch.trace, ("refused", "Trace")),
        ("aten: {ops: {none: trace}}", torch.trace, ("host_fallback", "aten::trace")),
        ("aten: {lists: {on_host: +neg}}", torch.neg, ("host_fallback", "aten::neg")),
    ],
)
def test_an_overlay_inside_a_check_changes_the_verdict_on_a_shape_already_seen(overlay, text, function, cause):
    with od.check("910b") as report:
        x = torch.ones(2, 2, device="npu")
        function(x)
        assert not report.findings
        overlay(text)
        function(x)
    assert causes(report) == [cause]


def test_a_new_route_takes_an_op_off_the_host(overlay):
    with od.check("910b") as report:
        x = torch.ones(2, device="npu")
        torch.lgamma(x)
        overlay("aten: {ops: {Erf: lgamma.out}}")
        torch.lgamma(x)
    assert [(finding.kind, finding.count) for finding in report.findings] == [("host_fallback", 1)]


def test_the_limits_of_fused_attention_are_facts(overlay):
    def is_fused():
        with od.check("910b"), od.trace() as trace:
            x = torch.ones(1, 2, 4, 8, device="npu")
            F.scaled_dot_product_attention(x, x, x)
        return "FlashAttentionScore" in [launch.op for launch in trace.launches]

    assert is_fused()
    overlay("aten: {rules: {attention_max_head_size: 4}}")
    assert not is_fused()


def test_an_op_with_launches_alone_is_computed_by_torch():
    def launches_only(p, x):
        return p.launch_new("Neg", [x], x.shape, x.dtype)

    with registry.amending() as facts:
        facts.ops["neg"] = dataclasses.replace(facts.op("Neg"), family=launches_only)
    with od.check("910b", compute="opdispatch") as report, od.trace() as trace:
        assert (-torch.tensor([1.0, 2.0]).npu()).tolist() == [-1, -2]
    assert [launch.kernel for launch in trace.launches] == ["Neg"]
    assert not report.findings and report.runs[0].calls["not_modelled"] == 0


@pytest.mark.skipif(torch.__version__ < "2.13", reason="the facts name ops that an older torch lacks")
def test_the_lists_and_adapters_name_real_ops():
    facts = scope.current_target().aten
    ours = ("npu_", "scaled_dot_product_attention_backward", "binary_cross_entropy_with_logits_backward")
    for name in {*ADAPTERS, *facts.autocast, *facts.arguments}.union(*facts.lists.values()):
        if name.startswith(ours):
            continue
        if name.endswith(".*") or "." not in name:
            assert hasattr(torch.ops.aten, name.removesuffix(".*")), name
        else:
            assert torch_internals.overload(name) is not None, name


def test_the_facts_are_read_on_demand_and_without_torch():
    code = """
import sys
from opdispatch.registry import scope
target = scope.current_target()
assert "opdispatch.registry.aten" not in sys.modules
assert target.aten.route("add.Tensor").scalar_op == "Adds"
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
