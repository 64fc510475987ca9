"""The npu_* functions: their limits, their releases, and how a run goes on where they are not computed."""

import pytest
from helpers import checked

import opdispatch as od
from opdispatch import registry
from opdispatch.registry.npu_functions import known, operators
from opdispatch.reports.verdict import Verdict

torch = pytest.importorskip("torch")


def t(*shape, dtype=torch.float16):
    return torch.ones(*shape, dtype=dtype).npu()


def mask(*shape):
    return torch.zeros(*shape, dtype=torch.bool).npu()


def messages(report, kind):
    return " | ".join(finding.message for finding in report.findings if finding.kind == kind)


def run(code, arch="910b", **options):
    with od.check(arch, **options) as report:
        import torch_npu

        code(torch_npu)
    return report


def rotary(*shape):
    return lambda n: n.npu_rotary_mul(t(*shape), *[t(1, 1, *shape[2:])] * 2)


def infer(shape, **options):
    return lambda n: n.npu_fused_infer_attention_score(*[t(*shape)] * 3, **options)


def packed(query_ends, key_ends):
    lengths = {"actual_seq_qlen": query_ends, "actual_seq_kvlen": key_ends}
    return lambda n: n.npu_fusion_attention(*[t(8, 1, 16)] * 3, 1, "TND", **lengths)


def int8(*shape):
    return t(*shape, dtype=torch.int8)


PACKED = {"num_heads": 2, "input_layout": "TND", "actual_seq_lengths": [4], "actual_seq_lengths_kv": [4]}


@pytest.mark.parametrize(
    ("arch", "code", "cause"),
    [
        ("910b", lambda n: n.npu_rms_norm(t(2, 8), None), "gamma is None"),
        ("910b", lambda n: n.npu_rms_norm(t(2, 8), torch.ones(8).half()), "gamma is on the CPU"),
        ("910b", lambda n: n.npu_add_rms_norm(t(2, 8), t(2, 8), t(8).float()), "must have the dtype"),
        ("910b", lambda n: n.npu_add_rms_norm(t(0, 8), t(0, 8), t(8)), "empty"),
        ("910b", rotary(8, 32, 16, 128), "tiling"),
        ("910b", rotary(8, 16, 16, 128), None),
        ("950", rotary(8, 32, 16, 128), None),
        ("910b", rotary(2, 2, 16, 72), "tiling"),
        ("910b", rotary(2, 2, 400, 72), None),
        ("910b", rotary(1, 2, 2, 896), "the most is 895"),
        ("910b", rotary(1, 1000, 2, 2), "the most is 999"),
        ("310p", rotary(1, 2, 2, 64), "must be 128"),
        ("910b", lambda n: n.npu_rotary_mul(*[t(1, 2, 2, 8)] * 3, "quarter"), "half or interleave"),
        ("910b", lambda n: n.npu_apply_rotary_pos_emb(*(t(1, 2, 1, 32) for _ in range(4))), "64 or 128"),
        ("950", lambda n: n.npu_apply_rotary_pos_emb(*(t(1, 2, 1, 32) for _ in range(4))), None),
        ("910b", lambda n: n.npu_swiglu(t(2, 5)), "halves"),
        ("310p", lambda n: n.npu_swiglu(t(2, 4)), None),
        ("310p", lambda n: n.npu_fast_gelu(t(2, dtype=torch.bfloat16)), "DT_BF"),
        ("910b", lambda n: n.npu_scaled_masked_softmax(t(1, 1, 32, 48), mask(1, 1, 32, 48)), "multiples of 32"),
        ("310p", lambda n: n.npu_fusion_attention(*[t(1, 4, 32)] * 3, 2, "BSH"), "not implemented"),
        (
            "910b",
            lambda n: n.npu_fusion_attention(*[t(1, 4, 32)] * 3, 2, "BSH", None, None, mask(4, 4), sparse_mode=2),
            "2048",
        ),
        (
            "910b",
            lambda n: n.npu_fusion_attention(*[t(1, 4, 32)] * 3, 2, "BSH", atten_mask=mask(4, 4), sparse_mode=4),
            None,
        ),
        ("910b", lambda n: n.npu_fusion_attention(*[t(1, 257, 1, 16)] * 3, 257, "BNSD"), "at most 256"),
        ("910b", packed([5, 3], [5, 8]), "actual_seq_qlen must be cumulative"),
        ("910b", packed([5, 8], [5, 13]), "actual_seq_kvlen must be cumulative"),
        ("910b", packed([5, 8, 0], [5, 8, 0]), None),
        ("910b", infer((3, 2, 64), **PACKED), "must be cumulative"),
        ("310p", lambda n: n.npu_prompt_flash_attention(*[t(1, 16, 32)] * 3, num_heads=2), None),
        ("310p", lambda n: n.npu_prompt_flash_attention(*[t(129, 1, 16)] * 3), "the most is 128"),
        ("910b", lambda n: n.npu_incre_flash_attention(*[t(1, 2, 16)] * 3), "the most is 1"),
        ("910b", infer((1, 2, 1024)), "the most is 512"),
        ("910b", infer((4, 2, 96), **PACKED), "tiling takes only"),
        ("910b", infer((4, 2, 192), **PACKED), None),
        ("910b", lambda n: infer((4, 2, 64), atten_mask=mask(2048, 2048), **PACKED)(n), "last two sizes"),
        ("910b", lambda n: infer((2, 4, 16), atten_mask=mask(2, 1, 1, 4))(n), "last two sizes"),
        ("910b", lambda n: n.npu_grouped_matmul([t(2, 4)], [t(1, 4, 4)], group_list=t(1).long()), "needs group_type"),
        ("910b", lambda n: n.npu_grouped_matmul([t(1, 1)] * 129, [t(1, 1)] * 129), "the most is 128"),
        ("910b", lambda n: n.npu_moe_gating_top_k_softmax(t(2, 2000), None, 1025), "the most is 1024"),
        ("910b", lambda n: n.npu_cross_entropy_loss(t(2, 4), t(2).int()), "target not implemented"),
        ("910b", lambda n: n.npu_dynamic_quant(t(2, 4).float()), "input not implemented"),
        ("910b", lambda n: n.npu_silu(t(2).int()), "first tensor of npu_silu is int32"),
        ("910b", lambda n: n.npu_mish(t(2).int()), None),
    ],
)
def test_limits(arch, code, cause):
    refused = messages(run(code, arch), "refused")
    assert cause in refused if cause else not refused


def test_a_refusal_is_kept_when_the_formula_fails_too():
    with od.check("910b") as report, pytest.raises(RuntimeError):
        torch.ops.npu.npu_apply_adam_w(*[0.5] * 7, t(2), None, False, False)
    assert "needs out" in messages(report, "refused")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (packed([5, 8], [8]), "of one length"),
        (lambda n: n.npu_grouped_matmul([t(2, 4)], [t(3, 4, 4)], group_list=t(2).long(), group_type=0), "3 matrices"),
        (lambda n: n.npu_quant_matmul(int8(2, 4, 8), int8(3, 8, 4), t(4).float()), "does not broadcast"),
        (lambda n: n.npu_quant_matmul(int8(4, 8), int8(8, 4), t(3).float()), "scale has 3 values"),
    ],
)
def test_operands_that_do_not_match_are_named(code, cause):
    with od.check("910b") as report, pytest.raises((RuntimeError, ValueError)):
        code(torch.ops.npu)
    assert cause in messages(report, "refused")


def test_lengths_that_leave_tokens_out_get_a_caveat():
    assert any("before the last token" in caveat.text for caveat in run(packed([3, 5], [3, 5])).runs[0].caveats)


def test_an_int32_product_is_scaled_by_column_and_by_token():
    def code(n):
        options = {"pertoken_scale": torch.tensor([1.0, 2, 3, 4]).npu(), "output_dtype": torch.int32}
        y = n.npu_quant_matmul(int8(2, 2, 8), int8(8, 1), t(1).float() * 2, **options)
        assert y.flatten().tolist() == [16, 32, 48, 64]

    assert any("unscaled" in caveat.text for caveat in run(code).runs[0].caveats)


def test_a_packed_scale_gives_placeholders():
    def code(n):
        assert n.npu_quant_matmul(int8(2, 8), int8(8, 4), t(4).long(), output_dtype=torch.float16).shape == (2, 4)

    assert "scale packed in 64 bits" in messages(run(code), "not_modelled")


def test_a_gradient_that_the_chip_lacks_is_found_only_when_it_is_needed():
    with od.check("910b") as report:
        x = t(2, 8).requires_grad_()
        y = torch.ops.npu.npu_add_rms_norm.default(x, x, t(8))[0]
        assert not messages(report, "refused")
        y.sum().backward()
    assert "no backward for npu_add_rms_norm" in messages(report, "refused")


def test_a_mean_loss_with_options_has_no_gradient():
    def code(n):
        n.npu_cross_entropy_loss(t(2, 4).requires_grad_(), t(2).long(), label_smoothing=0.1)[0].backward()

    assert "label_smoothing" in messages(run(code), "refused")


def test_autocast_leaves_the_arguments_alone():
    with od.check("910b"), torch.autocast("npu"):
        x = t(1, 4, 32).float()
        assert torch.ops.npu.npu_fusion_attention(x, x, x, 2, "BSH")[0].dtype == torch.float32


def test_results_are_written_in_place():
    with od.check("910b"), torch.inference_mode():
        q, k = t(1, 2, 1, 64), t(1, 2, 1, 64)
        results = torch.ops.npu.npu_apply_rotary_pos_emb(q, k, t(1, 2, 1, 64), t(1, 2, 1, 64))
        assert results[0] is q and k.cpu()[0, 0, 0, [0, -1]].tolist() == [0, 2]


def test_an_option_that_is_not_computed_is_reported():
    def code(n):
        x = t(1, 4, 32)
        assert n.npu_fusion_attention(x, x, x, 2, "BSH", prefix=[1], sparse_mode=5)[0].shape == x.shape

    assert "prefix, sparse_mode=5" in messages(run(code), "not_modelled")


def test_names_follow_the_release_in_force():
    with od.check("910b"):
        import torch_npu

        assert hasattr(torch_npu, "npu_gelu_mul") and hasattr(torch.ops.npu, "npu_gelu_mul")
        assert not hasattr(torch_npu, "npu_made_up") and not hasattr(torch_npu, "npu_quant_all_reduce")
        with od.check("910b", release="7.2.0") as report:
            assert not hasattr(torch.ops.npu, "npu_gelu_mul")
            with pytest.raises(ImportError):
                from torch_npu import npu_gelu_mul  # noqa: F401
    assert not report.findings
    assert any("npu_gelu_mul, which is in 7.3.0 and later" in caveat.text for caveat in report.runs[0].caveats)


def test_the_run_goes_on_with_placeholders():
    def code(n):
        x, cache = t(2, 8).requires_grad_(), t(4)
        n.npu_gelu_mul(x).sum().backward()
        assert n.npu_gelu_mul(x).shape == (2, 4) and x.grad.shape == x.shape
        assert n.npu_scatter_nd_update_(cache, t(1, 1).long(), t(1)) is cache

    report = run(code)
    assert "npu_scatter_nd_update_" in messages(report, "not_modelled")
    assert Verdict.of(report.findings, report.runs[0]).text == "would run, as far as is modelled"


def test_a_stop_is_no_pass_even_if_the_script_catches_it():
    with od.check("910b") as report, pytest.raises(od.DispatchError, match="npu_ffn is not simulated"):
        torch.ops.npu.npu_ffn(t(2, 2))
    assert Verdict.of(report.findings, report.runs[0]).exit_status(["refused"]) == 4


def test_the_report_takes_the_blame_for_a_stop(tmp_path):
    done, _ = checked(tmp_path, "import torch, torch_npu\ntorch_npu.npu_ffn(torch.ones(2).half().npu())")
    said = " ".join((done.stdout + done.stderr).split())
    assert "no fault of the script's" in said and "script failed" not in said and done.returncode == 3


def test_a_script_that_ends_at_an_absent_name_is_refused(tmp_path):
    _, report = checked(tmp_path, "import torch_npu\ntorch_npu.npu_gelu_mul", "--release", "7.2.0")
    (finding,) = report["findings"]
    assert (finding["kind"], finding["line"]) == ("refused", 2) and "7.3.0" in finding["message"]


def test_the_facts_name_what_exists():
    for overload, operator in operators().items():
        assert overload.partition(".")[0] in known().functions
        assert all(
            registry.current().op(op).family for op in filter(None, [*operator.calls.values(), operator.backward])
        )
