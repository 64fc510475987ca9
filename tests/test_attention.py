"""Fused attention and dropout on the device: their launches, and the kernel's limits."""

import pytest

import opdispatch as od

torch = pytest.importorskip("torch")
F = torch.nn.functional
attend = F.scaled_dot_product_attention


def ones(*shape, dtype=torch.float16):
    return torch.ones(*shape, dtype=dtype).npu()


def checked(code, arch="910b"):
    """The launches, and the messages of any refusals."""
    with od.check(arch) as report, od.trace() as trace:
        code()
    assert all(launch.outputs for launch in trace.launches if launch.op.startswith(("Flash", "Dropout")))
    return trace.launches, [finding.message for finding in report.findings if finding.kind == "refused"]


def shapes(specs):
    return [tuple(spec.shape) for spec in specs]


def fusion_attention(*args, **kwargs):
    import torch_npu

    return torch_npu.npu_fusion_attention(*args, **kwargs)[0]


def test_a_causal_grouped_step_has_the_kernels_and_shapes_of_a_profile():
    def step():
        q, kv = ones(6, 1, 64).requires_grad_(), ones(6, 1, 32)
        y = fusion_attention(q, kv, kv, 4, "SBH", atten_mask=ones(2048, 2048, dtype=torch.bool), sparse_mode=2)
        y.backward(ones(6, 1, 64))

    (forward, backward, *_), refused = checked(step)
    q, kv, mask, statistic = (6, 1, 64), (6, 1, 32), (2048, 2048), (1, 4, 6, 8)
    assert (forward.kernel, backward.kernel, refused) == ("FlashAttentionScore", "FlashAttentionScoreGrad", [])
    assert shapes(forward.inputs) == [q, kv, kv, mask]
    assert shapes(forward.outputs) == [statistic, statistic, q]
    assert shapes(backward.inputs) == [q, kv, kv, q, mask, statistic, statistic, q]
    assert shapes(backward.outputs) == [q, kv, kv]
    expected = {"heads": 4, "key_heads": 2, "layout": "SBH", "causal": True, "keep_prob": 1.0}
    assert dict(forward.attributes) == dict(backward.attributes) == expected


@pytest.mark.parametrize(
    ("arch", "ops"),
    [
        ("910b", "DropoutGenMaskV2 FlashAttentionScore DropoutGenMaskV2 FlashAttentionScoreGrad"),
        ("950", "FlashAttentionScoreV4 FlashAttentionScoreGradV4"),
    ],
)
def test_attention_with_dropout(arch, ops):
    def step():
        q = ones(2, 2, 9, 8).requires_grad_()
        torch.autograd.grad(attend(q, q.detach(), q.detach(), dropout_p=0.1), q, ones(2, 2, 9, 8))

    launches, _ = checked(step, arch)
    assert [launch.op for launch in launches] == ops.split()
    assert all(shapes(launch.outputs) == [(48,)] for launch in launches if launch.op == "DropoutGenMaskV2")


@pytest.mark.parametrize(("width", "is_refused"), [(8, False), (16, False), (32, True)])
def test_values_may_be_no_wider_than_keys(width, is_refused):
    for code in (
        lambda: attend(ones(1, 2, 3, 16), ones(1, 2, 3, 16), ones(1, 2, 3, width)),
        lambda: fusion_attention(ones(1, 3, 32), ones(1, 3, 32), ones(1, 3, 2 * width), 2, "BSH"),
    ):
        _, refused = checked(code)
        assert ["no wider" in message for message in refused] == ([True] if is_refused else [])


@pytest.mark.parametrize(
    ("shape", "expanded"),
    [
        ((3, 5), (3, 5)),
        ((1, 1, 3, 5), (1, 1, 3, 5)),
        ((2, 1, 3, 5), (2, 1, 3, 5)),
        ((2, 4, 3, 5), (2, 4, 3, 5)),
        ((2, 1, 1, 5), (2, 1, 3, 5)),
        ((1, 4, 3, 5), (2, 4, 3, 5)),
        ((4, 3, 5), (2, 4, 3, 5)),
    ],
)
def test_only_scaled_dot_product_attention_expands_a_mask(shape, expanded):
    def operands():
        return ones(2, 4, 3, 8), ones(2, 4, 5, 8), ones(2, 4, 5, 8)

    launches, refused = checked(lambda: attend(*operands(), ones(*shape, dtype=torch.bool)))
    assert not refused and shapes(launches[-1].inputs)[-1] == expanded
    _, refused = checked(lambda: fusion_attention(*operands(), 4, "BNSD", atten_mask=ones(*shape, dtype=torch.bool)))
    assert bool(refused) == (shape != expanded)


def test_mask_expansion_and_the_float32_head_size_are_facts(tmp_path):
    def run(*mask_shape, width=8):
        def code():
            q = ones(2, 2, 3, width, dtype=torch.float32)
            attend(q, q, q, ones(*mask_shape, dtype=torch.bool))

        launches, refused = checked(code)
        if refused:
            return "refused"
        return "fused" if launches[-1].op == "FlashAttentionScore" else "plain"

    assert [run(2, 1, 1, 3), run(2, 3, 3), run(3, 3, width=6)] == ["fused", "fused", "plain"]
    overlay = tmp_path / "mine.yaml"
    overlay.write_text("aten: {rules: {attention_expands_masks: false, attention_float32_head_multiple: 1}}")
    od.load_registry(overlay)
    assert [run(2, 1, 1, 3), run(2, 3, 3), run(3, 3, width=6)] == ["refused", "plain", "fused"]


def test_fewer_key_heads_need_no_enable_gqa():
    q, kv = torch.randn(1, 4, 3, 8), torch.randn(1, 2, 3, 8)
    with od.check("910b") as report:
        result = attend(q.npu(), kv.npu(), kv.npu()).cpu()
    torch.testing.assert_close(result, attend(q, kv, kv, enable_gqa=True))
    assert not report.findings


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("910", "StatelessDropOutGenMask:AiCpu DropOutDoMask:AiCore"),
        ("910b", "DSAGenBitMask:AiCore DropOutDoMask:AiCore"),
        ("950", "DropOutV3:AiCore"),
    ],
)
def test_dropout_launches_its_mask(arch, expected):
    launches, _ = checked(lambda: F.dropout(ones(3, 50), 0.5), arch)
    assert [f"{launch.kernel}:{launch.core}" for launch in launches] == expected.split()
    assert str(launches[0].outputs[-1]) == "uint8[32]"


@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_one_seed_gives_one_mask_in_place_and_out_of_place(compute, dtype, is_transposed):
    with od.check("910b", compute=compute):
        masks = []
        for inplace in (False, True):
            x = ones(20, 30, dtype=dtype)
            torch.manual_seed(3)
            masks.append(F.dropout(x.t() if is_transposed else x, 0.3, inplace=inplace).cpu() != 0)
    assert torch.equal(*masks) and 0.5 < masks[0].float().mean() < 0.9
