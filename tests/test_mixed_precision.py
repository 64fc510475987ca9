"""Autocast and loss scaling, where torch_npu differs from CUDA."""

import pickle

import pytest
import torch
import torch.nn.functional as F

import opdispatch as od
from opdispatch.registry import scope

aten = torch.ops.aten


def halves(*shape):
    return torch.full(shape, 0.5, dtype=torch.float16, device="npu")


def floats(*shape):
    return torch.full(shape, 0.5, device="npu")


def serious(report):
    return [(x.kind, x.op) for x in report.findings if x.kind not in ("hidden_copy", "porting")]


AUTOCAST = {
    "nearest": (lambda: F.interpolate(halves(1, 1, 2, 2), scale_factor=2), torch.float16),
    "bilinear": (lambda: F.interpolate(halves(1, 1, 2, 2), scale_factor=2, mode="bilinear"), torch.float16),
    "rms_norm": (lambda: F.rms_norm(halves(2, 4), [4]), torch.float16),
    "gru_cell": (lambda: aten._thnn_fused_gru_cell(floats(1, 6), floats(1, 6), floats(1, 2))[0], torch.float16),
    "frobenius_norm": (lambda: aten.frobenius_norm.dim(halves(2, 2), [0, 1]), torch.float32),
    "nuclear_norm": (lambda: aten.nuclear_norm(halves(2, 2)), torch.float32),
    "nuclear_norm.dim": (lambda: aten.nuclear_norm.dim(halves(2, 2), [0, 1]), torch.float32),
    "matrix_norm": (lambda: torch.linalg.matrix_norm(halves(2, 2), "fro"), torch.float32),
    "norm": (lambda: aten.norm.Scalar(halves(2, 2)), torch.float32),
    "norm.dim": (lambda: aten.norm.ScalarOpt_dim(halves(2, 2), 1, [0]), torch.float32),
}


@pytest.mark.parametrize("name", AUTOCAST)
def test_the_dtype_under_autocast(name):
    call, dtype = AUTOCAST[name]
    with od.check("910b"), torch.autocast("npu"):
        assert call().dtype == dtype


def test_the_lists_are_not_cudas():
    policies = scope.current_target().aten.autocast
    assert not {"linalg_vecdot", "vdot", "lstm.input", "lstm.data", "gru.input"} & set(policies)
    assert not [name for name in policies if name.startswith("upsample")]
    assert policies["_thnn_fused_lstm_cell"] == "lower"


def test_binary_cross_entropy_is_refused_only_under_autocast():
    with od.check("910b") as report, torch.autocast("npu"):
        F.binary_cross_entropy_with_logits(halves(2), floats(2))
        with torch.autocast("npu", enabled=False):
            expected = F.binary_cross_entropy(floats(2), floats(2))
        assert not serious(report)
        assert torch.nn.BCELoss()(halves(2), floats(2)).item() == expected.item()
    assert serious(report) == [("refused", None)]


def train(scaler, gradients, optimizer=torch.optim.SGD, device="npu", **options):
    """The scale after each step, and the last weights."""
    weight = torch.ones(2, device=device, requires_grad=True)
    stepper, scales = optimizer([weight], lr=0.25, **options), []
    for gradient in gradients:
        stepper.zero_grad()
        scaler.scale((weight * gradient).sum()).backward()
        scaler.step(stepper)
        scaler.update()
        scales.append(scaler.get_scale())
    return scales, weight.tolist()


@pytest.mark.parametrize("arch", ["910", "910b"])
@pytest.mark.parametrize("init_scale", [4.0, 2.0**127])
def test_the_vendors_scaler_follows_pytorchs_with_ordinary_ops(arch, init_scale):
    gradients, options = [1, 1, 1, float("inf"), 1, 1], {"init_scale": init_scale, "growth_interval": 2}
    expected = train(torch.amp.GradScaler("cpu", **options), gradients, device="cpu")
    with od.check(arch) as report, od.trace() as trace:
        scaler = torch.npu.amp.GradScaler(**options)
        assert train(scaler, gradients) == expected
        assert pickle.loads(pickle.dumps(scaler)).state_dict() == scaler.state_dict()
    assert not serious(report)
    assert "AmpUpdateScale" not in [launch.op for launch in trace.launches]


def test_a_scale_that_is_not_dynamic_stays():
    with od.check("910b"):
        scaler = torch.npu.amp.GradScaler(init_scale=4.0, growth_interval=1, dynamic=False)
        assert train(scaler, [1, float("inf"), 1])[0] == [4, 4, 4]


def test_the_vendors_scaler_raises_with_a_fused_optimiser():
    with od.check("910b") as report:
        train(torch.npu.amp.GradScaler(enabled=False), [1], torch.optim.AdamW, fused=True)
        assert not serious(report)
        with pytest.raises(TypeError, match="grad_scaler"):
            train(torch.npu.amp.GradScaler(), [1], torch.optim.AdamW, fused=True)
    assert serious(report) == [("refused", None)]


def test_transfer_to_npu_installs_the_vendors_scaler_until_the_check_ends():
    original = torch.cuda.amp.GradScaler
    with od.check("910b"):
        from torch_npu.contrib import transfer_to_npu  # noqa: F401

        assert torch.cuda.amp.GradScaler is torch.npu.amp.GradScaler
    assert torch.cuda.amp.GradScaler is original
