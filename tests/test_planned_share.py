"""How much of a real job is fully planned, and not judged by its dtypes alone."""

import json

from helpers import checked

TRAINING_STEPS = """
import json, torch, torch_npu, transformers as tf
import opdispatch as od
from torch import nn

class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs))
        self.skip = nn.Sequential(nn.AvgPool2d(stride), nn.Conv2d(inputs, outputs, 1), nn.BatchNorm2d(outputs))

    def forward(self, x):
        return (self.body(x) + self.skip(x)).relu()

def resnet():
    return nn.Sequential(
        nn.Conv2d(3, 8, 7, 2, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1),
        Block(8, 8, 1), Block(8, 16, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10))

sizes = dict(vocab_size=64, hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=4)
ids, mask = torch.randint(3, 64, (2, 8)).npu(), torch.tensor([[1] * 8, [1] * 6 + [0] * 2]).npu()
images, labels = torch.randn(2, 3, 32, 32).npu(), torch.tensor([0, 1]).npu()

def text_loss(model):
    return model(input_ids=ids, attention_mask=mask, labels=ids).loss

models = {
    "Llama": (lambda: tf.LlamaForCausalLM(tf.LlamaConfig(num_key_value_heads=2, **sizes)), text_loss),
    "BERT": (lambda: tf.BertForMaskedLM(tf.BertConfig(**sizes)), text_loss),
    "ResNet": (resnet, lambda model: nn.functional.cross_entropy(model(images), labels)),
}
counts = {}
for name, (build, loss_of) in models.items():
    for precision in ("float32", "bfloat16"):
        model = build().npu().train()
        optimizer = torch.optim.AdamW(model.parameters())
        with od.check("ascend910b", strict=True) as report:
            with torch.autocast("npu", torch.bfloat16, enabled=precision == "bfloat16"):
                loss = loss_of(model)
            loss.backward()
            optimizer.step()
        counts[f"{name} {precision}"] = report.runs[0].calls
with open("counts.json", "w") as file:
    json.dump(counts, file)
"""


def test_training_steps_are_fully_planned(tmp_path):
    done, _ = checked(tmp_path, TRAINING_STEPS, "--arch", "ascend910b")
    assert done.returncode == 0, done.stdout + done.stderr
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert len(counts) == 6
    for step, calls in counts.items():
        assert calls["planned"] >= 0.99 * sum(calls.values()) > 0, (step, counts)


LAYERS = """
import torch, torch_npu, torch.nn.functional as F

def rand(*shape):
    return (torch.rand(shape) * 0.8 + 0.1).npu()

def trains(function, *shapes):
    contiguous = [rand(*shape) for shape in shapes]
    transposed = [rand(*shape[::-1]).permute(*reversed(range(len(shape)))) for shape in shapes]
    for inputs in (contiguous, transposed):
        function(*(x.requires_grad_() for x in inputs)).sum().backward()

for dims in (1, 2, 3):
    sizes = (6, 7, 8)[:dims]
    for shape in ((2, 3, *sizes), (3, *sizes)):
        for pool in ("avg", "max"):
            trains(lambda x: getattr(F, f"{pool}_pool{dims}d")(x, 3, 2, 1, ceil_mode=True), shape)
            trains(lambda x: getattr(F, f"{pool}_pool{dims}d")(x, 2), shape)
            trains(lambda x: getattr(F, f"adaptive_{pool}_pool{dims}d")(x, 4), shape)
        pool, unpool = getattr(F, f"max_pool{dims}d"), getattr(F, f"max_unpool{dims}d")
        trains(lambda x: unpool(*pool(x, 2, return_indices=True), 2, output_size=sizes), shape)
        for mode in ("reflect", "replicate"):
            trains(lambda x: F.pad(x, (2, 1) * dims, mode), shape)
    for mode in ("nearest", "nearest-exact", ("linear", "bilinear", "trilinear")[dims - 1]):
        trains(lambda x: F.interpolate(x, scale_factor=1.5, mode=mode), (2, 3, *sizes))
for mode in ("bilinear", "bicubic"):
    for antialias in (False, True):
        trains(lambda x: F.interpolate(x, (3, 9), mode=mode, antialias=antialias), (2, 3, 6, 7))
F.affine_grid(rand(2, 2, 3), (2, 3, 4, 5), align_corners=True)
trains(lambda x, grid: F.grid_sample(x, grid, align_corners=True), (2, 3, 6, 7), (2, 4, 5, 2))
trains(lambda x, grid: F.grid_sample(x, grid, align_corners=False), (2, 3, 4, 5, 6), (2, 2, 3, 4, 3))

for name in "celu elu glu hardshrink hardsigmoid hardswish hardtanh logsigmoid mish softplus softshrink".split():
    trains(getattr(F, name), (3, 4))
for name in "elu hardswish hardtanh leaky_relu mish".split():
    trains(lambda x: getattr(F, name)(x * 2, inplace=True), (3, 4))
for name in "acos asinh erfinv expm1 frac log1p logit nan_to_num nansum std tan trunc".split():
    trains(getattr(torch, name), (3, 4))
for name in "atan2 fmod logaddexp xlogy".split():
    trains(getattr(torch, name), (3, 1), (4,))
    trains(lambda x, y: getattr(torch, name)(x, y.half()), (3, 1), (4,))
for name in "binary_cross_entropy mse_loss smooth_l1_loss".split():
    for reduction in ("none", "mean"):
        trains(lambda x: getattr(F, name)(x, rand(3, 4), reduction=reduction), (3, 4))
F.kl_div(rand(3, 4), rand(3, 4), reduction="batchmean"), F.l1_loss(rand(3, 4), rand(3, 4))
F.binary_cross_entropy_with_logits(rand(3, 4), rand(3, 4), pos_weight=rand(4))
trains(lambda x: F.cross_entropy(x, torch.randint(3, (2, 4, 5)).npu()), (2, 3, 4, 5))
trains(lambda x, weight, bias: F.group_norm(x, 2, weight, bias), (2, 4, 5), (4,), (4,))
trains(lambda x: F.group_norm(x, 2), (2, 4, 5))
trains(F.prelu, (2, 4, 5), (4,))
trains(torch.mv, (3, 4), (4,))
trains(lambda x: x.unfold(1, 2, 2), (3, 4))
trains(lambda x: x.logsumexp(1) + x.median(1).values + x.kthvalue(2).values, (3, 4))
trains(lambda x: sum(torch.var_mean(x, 1)), (3, 4))

x, counts = rand(3, 4), torch.arange(1, 5).npu()
x.clone().xlogy_(x).xlogy_(2).log1p_().logit_().fmod_(2).clamp_(x, x).lerp_(x, x).round_(decimals=1)
torch.xlogy(2, x), torch.isclose(x, x), x.signbit(), x.aminmax(), x.aminmax(dim=0, keepdim=True), x.nanmean(1)
torch.atan(x, out=torch.empty(0).npu()), torch.log2(x, out=x.half()), x.median()
rand(0, 4).log1p(), rand().std(correction=0)
counts | 1, counts ^ 3, counts.gcd(counts), counts.asinh(), counts.fmod(1.5), counts.prod(0), counts.int().cumprod(0)
(counts > 1) | True, (counts > 1).logical_xor(x), counts.clamp(x, x), counts.prod(0, dtype=torch.float32)
"""


def test_layers_beyond_those_of_the_models_are_fully_planned(tmp_path):
    done, report = checked(tmp_path, LAYERS, "--arch", "ascend910b")
    assert done.returncode == 0, done.stdout + done.stderr
    calls = report["runs"][0]["calls"]
    assert calls["planned"] == sum(calls.values()), done.stdout + done.stderr
