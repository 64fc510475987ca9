"""Each computed npu_* function against a formula of its own here, in values, shapes and gradients."""

import math
from typing import NamedTuple

import pytest

import opdispatch as od
from opdispatch.registry.npu_functions import operators

torch = pytest.importorskip("torch")
F = torch.nn.functional
torch.manual_seed(0)
SQUARE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)


class Case(NamedTuple):
    name: str
    args: list
    reference: object  # takes the args, and gives the leading results
    options: dict = {}  # noqa: RUF012


def r(*shape, dtype=torch.float32):
    return torch.randn(*shape).to(dtype)


def half(*shape):
    return r(*shape, dtype=torch.float16)


def ints(values):
    return torch.tensor(values, dtype=torch.int32)


def attention(q, k, v, visible=None, scale=1.0):
    """On [B, N, S, D]."""
    wide = [x.double() for x in (q, k, v)]
    return F.scaled_dot_product_attention(*wide, visible, scale=scale, enable_gqa=True).to(q.dtype)


def bsh(q, k, v, **options):
    operands = [x.unflatten(-1, (-1, 8)).transpose(1, 2) for x in (q, k, v)]
    return attention(*operands, **options).transpose(1, 2).flatten(2)


def tnd(q, k, v, *_):
    def sequence(span):
        visible = torch.ones(5, 5, dtype=torch.bool).tril()[span, span]
        return attention(*(x[None, span].transpose(1, 2) for x in (q, k, v)), visible, 0.1)[0].transpose(0, 1)

    return torch.cat([sequence(slice(0, 2)), sequence(slice(2, 5))])


def with_statistics(q, k, v, *_):
    scores = q @ k.mT
    peak = scores.amax(-1, keepdim=True)
    return attention(q, k, v), *(x.repeat(1, 1, 1, 8) for x in (peak, (scores - peak).exp().sum(-1, keepdim=True)))


def with_sink(q, k, v, *_):
    weights = (q @ k.mT).exp()
    return weights / (weights.sum(-1, keepdim=True) + SINK.exp().view(2, 1, 1)) @ v


def paged(q, k, v):
    rows = [bsh(q[[at]], *(x[TABLE[at].long()].view(1, -1, 8)[:, :n] for x in (k, v))) for at, n in enumerate([7, 3])]
    return torch.cat(rows)


def normalised(x, gamma):
    return F.rms_norm(x, gamma.shape, gamma, 1e-6), (x.var(-1, correction=0) + x.mean(-1) ** 2 + 1e-6)[
        ..., None
    ] ** -0.5


def rotated(x, cos, sin, mode="half"):
    size = x.shape[-1] // 2
    turn, eye = torch.tensor([[0.0, 1], [-1, 0]]), torch.eye(size)
    return x * cos + x @ (torch.kron(turn, eye) if mode == "half" else torch.kron(eye, turn)) * sin


def adam_w(*args, state):
    parameter = torch.nn.Parameter(state[0].clone())
    parameter.grad = args[7]
    optimiser = torch.optim.AdamW([parameter], 0.1, (0.9, 0.99), 1e-8, 0.01)
    moments = {"exp_avg": state[1].clone(), "exp_avg_sq": state[2].clone()}
    optimiser.state[parameter] = {"step": torch.tensor(2.0), **moments}
    optimiser.step()
    return parameter.detach(), *moments.values()


def finalised(rows, skip1, skip2, bias, scales, places, experts):
    slots = [scales[:, [k]] * (rows[places[3 * k : 3 * k + 3].long()] + bias[experts[:, k].long()]) for k in range(2)]
    return skip1 + sum(slots)


def quantised(x):
    scale = x.float().abs().max(-1).values / 127
    return (x.float() / scale[:, None]).round().char(), scale


def packed_int4(x):
    words = sum((x[..., at::8].long() % 16) << 4 * at for at in range(8))
    return torch.where(words >= 1 << 31, words - (1 << 32), words).int()


SINK, TABLE, STATE, PSE = r(2), ints([[2, 0], [1, 3]]), [r(4), r(4), r(4).abs()], r(2, 2, 3, 5)
EXPERTS, ROW_IDS = ints([[2, 0], [1, 0], [0, 2]]), ints([[0, 3], [1, 4], [2, 5]])
INT4, BYTES, BIAS = torch.randint(-8, 8, (8, 16)), torch.randint(-99, 99, (8, 8)).char(), r(2, 4)
MASK = torch.tensor([[0, 1, 0, 0, 1], [1, 0, 0, 1, 0], [0, 0, 1, 0, 0]]).bool()
BAND = torch.ones(3, 5, dtype=torch.bool).tril(2).triu(1)
QKV, BSH = [r(2, 2, 3, 8), r(2, 2, 5, 8), r(2, 2, 5, 8)], [half(2, 3, 16), half(2, 5, 8), half(2, 5, 8)]
DECODING = [half(2, 1, 16), half(4, 4, 8), half(4, 4, 8)]
HEADS = {"num_heads": 2, "num_key_value_heads": 1}
FUSED = "npu_fusion_attention"


def masked(mode, visible, **options):
    options |= {"atten_mask": SQUARE if mode > 1 else MASK, "sparse_mode": mode}
    return Case(FUSED, [*QKV, 2, "BNSD"], lambda q, k, v, *_: attention(q, k, v, visible), options)


CASES = [
    Case(FUSED, [*QKV, 2, "BNSD"], with_statistics),
    Case(FUSED, [*QKV, 2, "BNSD"], with_sink, {"sink": SINK}),
    Case(FUSED, [*QKV, 2, "BNSD", PSE], lambda q, k, v, *a: attention(q, k, v, a[2].double() / 2, 0.5), {"scale": 0.5}),
    masked(0, ~MASK),
    masked(1, ~MASK),
    masked(2, torch.ones_like(MASK).tril()),
    masked(3, torch.ones_like(MASK).tril(2)),
    masked(4, BAND, pre_tockens=1, next_tockens=0),
    Case(FUSED, [*(x.float() for x in BSH), 2, "BSH"], lambda q, k, v, *_: bsh(q, k, v), {"sparse_mode": 3}),
    Case(
        FUSED,
        [*(x.float().transpose(0, 1) for x in BSH), 2, "SBH"],
        lambda *a: bsh(*(x.transpose(0, 1) for x in a[:3])).transpose(0, 1),
    ),
    Case(
        FUSED,
        [r(5, 2, 8), r(5, 1, 8), r(5, 1, 8), 2, "TND"],
        tnd,
        {"actual_seq_qlen": (2, 5), "actual_seq_kvlen": (2, 5), "atten_mask": SQUARE, "sparse_mode": 3, "scale": 0.1},
    ),
    Case("npu_prompt_flash_attention", BSH, lambda *a: bsh(*a, scale=0.3), HEADS | {"scale_value": 0.3}),
    Case(
        "npu_prompt_flash_attention",
        BSH,
        lambda *a: bsh(*a, visible=~MASK),
        HEADS | {"atten_mask": MASK.expand(2, 1, 3, 5), "next_tokens": 99},
    ),
    Case(
        "npu_incre_flash_attention",
        DECODING,
        paged,
        HEADS | {"block_table": TABLE, "block_size": 4, "actual_seq_lengths": [7, 3]},
    ),
    Case(
        "npu_incre_flash_attention",
        [DECODING[0], *BSH[1:]],
        lambda *a: bsh(*a, visible=~MASK[:2, None, None]),
        HEADS | {"atten_mask": MASK[:2]},
    ),
    Case(
        "npu_fused_infer_attention_score",
        [x.half() for x in QKV],
        lambda q, k, v: (attention(q, k, v), (q.float() @ k.float().mT).logsumexp(-1, keepdim=True)),
        {"num_heads": 2, "input_layout": "BNSD", "softmax_lse_flag": True},
    ),
    Case(
        "npu_fused_infer_attention_score",
        [half(5, 2, 64), half(5, 1, 64), half(5, 1, 64)],
        tnd,
        HEADS
        | {"input_layout": "TND", "actual_seq_lengths": [2, 5], "actual_seq_lengths_kv": [2, 5]}
        | {"atten_mask": SQUARE, "sparse_mode": 3, "scale": 0.1},
    ),
    Case("npu_rms_norm", [r(3, 8), r(8)], normalised),
    Case("npu_add_rms_norm", [r(3, 8), r(3, 8), r(8)], lambda a, b, gamma: (*normalised(a + b, gamma), a + b)),
    Case("npu_gemma_rms_norm", [r(3, 8), r(8)], lambda x, gamma: normalised(x, 1 + gamma)),
    Case("npu_rotary_mul", [r(2, 3, 2, 8), r(1, 3, 1, 8), r(1, 3, 1, 8)], rotated),
    Case("npu_rotary_mul", [r(2, 3, 2, 8), r(1, 3, 1, 8), r(1, 3, 1, 8), "interleave"], rotated),
    Case(
        "npu_apply_rotary_pos_emb",
        [r(1, 3, 2, 64), r(1, 3, 1, 64), r(1, 3, 1, 64), r(1, 3, 1, 64)],
        lambda q, k, *tables: (rotated(q, *tables), rotated(k, *tables)),
    ),
    Case("npu_swiglu", [r(4, 3), 0], lambda x, dim: x[:2] / (1 + (-x[:2]).exp()) * x[2:]),
    Case("npu_geglu", [r(3, 4)], lambda x: x[:, :2] * F.gelu(x[:, 2:], approximate="tanh")),
    Case("npu_geglu", [r(3, 4), -1, 0, True], lambda x, *_: (F.gelu(x[:, :2]) * x[:, 2:], F.gelu(x[:, :2]))),
    Case("npu_gelu", [r(3, 4)], lambda x: x * (1 + (x / math.sqrt(2)).erf()) / 2),
    Case("npu_fast_gelu", [r(3, 4)], lambda x: x / (1 + (-1.702 * x).exp())),
    Case(
        "npu_scaled_masked_softmax",
        [r(1, 2, 32, 32), SQUARE[None, None, :32, :32].clone(), 0.5],
        lambda x, mask, scale: F.normalize((x * scale).exp() * ~mask, p=1, dim=-1),
    ),
    Case("npu_grouped_matmul", [[r(2, 3), r(5, 6)], [r(3, 4), r(6, 2)]], lambda x, w: [x[0] @ w[0], x[1] @ w[1]]),
    Case(
        "npu_grouped_matmul",
        [[r(5, 3)], [r(2, 3, 4)]],
        lambda x, w: torch.cat([x[0][:2] @ w[0][0] + BIAS[0], x[0][2:] @ w[0][1] + BIAS[1]]),
        {"group_list": torch.tensor([2, 3]), "group_list_type": 1, "group_type": 0, "split_item": 2, "bias": [BIAS]},
    ),
    Case(
        "npu_grouped_matmul",
        [[half(5, 3)], [half(3, 4), half(3, 4)]],
        lambda x, w: [x[0][:2] @ w[0], x[0][2:] @ w[1]],
        {"group_list": [2, 5], "split_item": 1},
    ),
    Case(
        "npu_grouped_matmul",
        [[r(3, 5)], [r(5, 4)]],
        lambda x, w: torch.stack([x[0][:, :2] @ w[0][:2], x[0][:, 2:] @ w[0][2:]]),
        {"group_list": torch.tensor([2, 5]), "group_type": 2, "split_item": 3},
    ),
    Case("npu_moe_token_permute", [r(3, 4), EXPERTS], lambda x, _: (x[[0, 1, 2, 1, 0, 2]], ints([4, 0, 3, 1, 2, 5]))),
    Case(
        "npu_moe_token_unpermute",
        [r(6, 4), ints([4, 0, 3, 1, 2, 5]), r(3, 2)],
        lambda x, _, probs: x[[4, 3, 2]] * probs[:, :1] + x[[0, 1, 5]] * probs[:, 1:],
    ),
    Case(
        "npu_moe_gating_top_k_softmax",
        [r(3, 4), None, 2],
        lambda x, *_: (x.softmax(-1).topk(2).values, x.topk(2).indices.int(), ROW_IDS),
    ),
    Case(
        "npu_moe_init_routing",
        [r(3, 4), ROW_IDS, EXPERTS, 3],
        lambda x, *_: (x[[0, 1, 2, 1, 0, 2]], ints([4, 3, 2, 0, 1, 5]), ints([0, 0, 0, 1, 2, 2])),
    ),
    Case(
        "npu_moe_finalize_routing",
        [r(6, 4), r(3, 4), None, r(3, 4), r(3, 2), ints([4, 3, 2, 0, 1, 5]), EXPERTS],
        finalised,
    ),
    Case(
        "npu_cross_entropy_loss",
        [r(3, 4), torch.tensor([1, 0, 3])],
        lambda x, y: ((x.logsumexp(1) - x[range(3), y]).mean().view(1), x - x.logsumexp(1, keepdim=True)),
    ),
    Case(
        "npu_apply_adam_w",
        [0.9**2, 0.99**2, 0.1, 0.01, 0.9, 0.99, 1e-8, r(4), None, False, False],
        lambda *args: adam_w(*args, state=STATE),
        {"out": STATE},
    ),
    Case("npu_dynamic_quant", [half(3, 8)], quantised),
    Case(
        "npu_quant_matmul",
        [BYTES, BYTES, r(8) / 100],
        lambda a, b, scale: ((a.long() @ b.long() + 5) * scale).half(),
        {"bias": ints([5] * 8), "output_dtype": torch.float16},
    ),
    Case(
        "npu_weight_quant_batchmatmul",
        [half(3, 8), packed_int4(INT4), half(16), half(16)],
        lambda x, _, scale, offset: (x.float() @ ((INT4 + offset.float()) * scale.float())).half(),
    ),
    Case("npu_dtype_cast", [r(3), torch.float16], lambda x, dtype: x.half()),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def copied(value, device, requires_grad=False):
    if isinstance(value, list):
        return [copied(member, device, requires_grad) for member in value]
    if not isinstance(value, torch.Tensor):
        return value
    return value.clone().to(device).requires_grad_(requires_grad and value.is_floating_point())


def listed(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def on_device(case, args):
    import torch_npu

    return listed(getattr(torch_npu, case.name)(*args, **{key: copied(x, "npu") for key, x in case.options.items()}))


def gradients(result, args):
    weights = torch.linspace(-1, 2, result.numel()).view(result.shape).to(result.device, result.dtype)
    return torch.autograd.grad(result, [x for x in args if getattr(x, "requires_grad", False)], weights)


def test_every_computed_function_has_a_case():
    assert {case.name for case in CASES} == {name.partition(".")[0] for name in operators()}


@each_case
@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
def test_values_and_gradients(case, compute):
    has_gradient = operators()[case.name].backward is not None
    host_args = copied(case.args, "cpu", has_gradient)
    expected = listed(case.reference(*host_args))
    with od.check("910b", compute=compute) as report, od.trace() as trace:
        args = copied(case.args, "npu", has_gradient)
        actual = on_device(case, args)[: len(expected)]
        if has_gradient:
            actual += gradients(actual[0], args)
            expected += gradients(expected[0], host_args)
        actual = [x.detach().cpu() for x in actual]
    for ours, theirs in zip(actual, expected, strict=True):
        tolerance = 4e-3 if ours.dtype == torch.float16 else 1e-4
        torch.testing.assert_close(ours, theirs.detach(), rtol=tolerance, atol=tolerance)
    assert not [finding.message for finding in report.findings if finding.kind in ("refused", "not_modelled")]
    assert len([launch for launch in trace.launches if not launch.hidden]) >= (2 if has_gradient else 1)


@each_case
def test_shapes_alone_give_the_same_shapes(case, monkeypatch):
    monkeypatch.setattr("opdispatch.npu.device.shape_only.LARGE", 0)
    expected = listed(case.reference(*case.args))
    has_gradient = operators()[case.name].backward is not None
    with od.check("910b", compute="none"):
        args = copied(case.args, "npu", has_gradient)
        actual = on_device(case, args)
        if has_gradient:
            assert gradients(actual[0], args)[0].shape == args[0].shape
    assert [(x.shape, x.dtype) for x in actual[: len(expected)]] == [(x.shape, x.dtype) for x in expected]
