"""Small transformers models on the device, in processes of their own, as transformers looks for it only once."""

import json

import pytest
from helpers import checked

MODELS = """
import copy, json, sys, torch, torch_npu, transformers as tf

text = dict(vocab_size=64, pad_token_id=0, bos_token_id=1, eos_token_id=None)
layers = dict(hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=4)
torch.manual_seed(0)
ids, mask = torch.randint(3, 64, (2, 7)), torch.tensor([[1] * 7, [0, 0] + [1] * 5])
tokens = dict(input_ids=ids, attention_mask=mask, labels=ids)
images = dict(pixel_values=torch.randn(2, 3, 32, 32), labels=torch.tensor([0, 1]))
models = [
    (tf.GPT2LMHeadModel(tf.GPT2Config(n_embd=32, n_layer=2, n_head=4, **text)), tokens),
    (tf.LlamaForCausalLM(tf.LlamaConfig(num_key_value_heads=2, **layers, **text)), tokens),
    (tf.BertForMaskedLM(tf.BertConfig(**layers, **text)), tokens),
    (tf.T5ForConditionalGeneration(tf.T5Config(d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4,
        decoder_start_token_id=0, attn_implementation="eager", **text)), tokens),
    (tf.ViTForImageClassification(tf.ViTConfig(image_size=32, patch_size=8, **layers)), images),
    (tf.ResNetForImageClassification(tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])), images),
]
for on_cpu, batch in models:
    model = copy.deepcopy(on_cpu.eval()).to("npu")
    on_device = {name: x.to("npu") for name, x in batch.items()}
    actual, expected = model(**on_device), on_cpu(**batch)
    seen = mask.bool() if batch is tokens else ...
    torch.testing.assert_close(actual.logits.cpu()[seen], expected.logits[seen], rtol=1e-3, atol=1e-4)
    actual.loss.backward(), expected.loss.backward()
    for mine, theirs in zip(model.parameters(), on_cpu.parameters(), strict=True):
        if theirs.grad is not None:
            torch.testing.assert_close(mine.grad.cpu(), theirs.grad, rtol=1e-2, atol=1e-4)
    if model.can_generate():
        generated = model.generate(ids.npu(), attention_mask=mask.npu(), max_new_tokens=4)
        assert generated.tolist() == on_cpu.generate(ids, attention_mask=mask, max_new_tokens=4).tolist()
    optimizer, before = torch.optim.AdamW(model.parameters()), next(model.parameters()).detach().cpu()
    model.train()(**on_device).loss.backward()
    optimizer.step()
    assert not torch.equal(next(model.parameters()).cpu(), before)
"""


@pytest.mark.parametrize("compute", ["torch", "opdispatch"])
def test_six_models(compute, tmp_path):
    done, report = checked(tmp_path, MODELS, "--compute", compute)
    assert done.returncode == 0, done.stdout + done.stderr
    calls = report["runs"][0]["calls"]
    assert calls["not_modelled"] <= 0.02 * sum(calls.values())


TINY_LLAMA = """
import os; os.environ["HF_HUB_OFFLINE"] = "1"
import sys, torch, transformers as tf
config = tf.LlamaConfig(vocab_size=64, hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=4)
ids = torch.randint(64, (64, 8))
rows = [dict(input_ids=row, labels=row) for row in ids]
"""


def test_trainer_and_accelerate(tmp_path):
    script = """
def train(steps, **options):
    arguments = tf.TrainingArguments("out", max_steps=steps, bf16=True)
    trainer = tf.Trainer(tf.LlamaForCausalLM(config), arguments, train_dataset=rows)
    trainer.train(**options)
    assert trainer.model.device.type == "npu" and trainer.state.global_step == steps
    return trainer

train(5).save_model("saved")
train(7, resume_from_checkpoint="out/checkpoint-5")
model = tf.LlamaForCausalLM.from_pretrained("saved", device_map="npu")
assert model.device.type == tf.LlamaForCausalLM.from_pretrained("saved", device_map="cuda").device.type == "npu"

from accelerate import Accelerator
accelerator = Accelerator(mixed_precision="bf16")
loader = torch.utils.data.DataLoader(rows, batch_size=16, num_workers=2, pin_memory=True)
model, optimizer, loader = accelerator.prepare(model, torch.optim.AdamW(model.parameters()), loader)
losses = []
for batch in [*loader] * 2:
    loss = model(**batch).loss
    accelerator.backward(loss)
    accelerator.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step(), optimizer.zero_grad()
    losses.append(loss.item())
assert losses[4] < losses[0]
accelerator.save_state("state"), accelerator.load_state("state")
"""
    done, _ = checked(tmp_path, TINY_LLAMA + script)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_7b_llama_with_shapes_only(tmp_path):
    script = """
import json, resource, torch, torch_npu, transformers as tf
model = tf.LlamaForCausalLM(tf.LlamaConfig()).to(torch.bfloat16).to("npu")
weights = torch.npu.memory_allocated() - sum(x.nbytes for x in model.buffers())
assert 0 < weights - 2 * model.num_parameters() < 1 << 20 and weights > 13e9
ids, mask = torch.randint(32000, (2, 64)).npu(), torch.ones(2, 64, dtype=torch.long).npu()
mask[1, :5] = 0
assert model.generate(ids, attention_mask=mask, max_new_tokens=3).shape == (2, 67)
loss = model.train()(ids, attention_mask=mask, labels=ids).loss
loss.backward()
torch.optim.AdamW(model.parameters()).step()
value = loss.item()
if value / 2 > 100:
    raise SystemExit("diverged")
print(json.dumps([torch.npu.max_memory_allocated(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""
    done, report = checked(tmp_path, script, "--compute", "none", "--memory", "32GiB")
    assert done.returncode == 1, done.stdout + done.stderr
    peak, resident_kib = json.loads(done.stdout.splitlines()[0])
    assert peak == report["runs"][0]["peak_bytes"] > 4 * 13e9 and resident_kib < 2 << 20
    by_line = {(each["kind"], each["source"]): each["message"] for each in report["findings"]}
    assert "placeholder" in by_line["not_modelled", "if value / 2 > 100:"]
    assert "out of memory" in by_line["refused", "torch.optim.AdamW(model.parameters()).step()"]


def test_a_checkpoint_is_not_read_with_shapes_only(tmp_path):
    import safetensors.torch
    import torch

    safetensors.torch.save_file({"big": torch.full((64, 64), 7.0), "small": torch.full((4,), 7.0)}, tmp_path / "w.st")
    script = """
import copy, torch, safetensors.torch
for device in ("cpu", "npu"):
    loaded = safetensors.torch.load_file("w.st", device=device)
    assert loaded["big"].shape == (64, 64) and loaded["big"][0, 0].item() != 7 and loaded["small"][0].item() == 7
assert hasattr(copy.deepcopy(torch.nn.Linear(512, 512)).weight.untyped_storage(), "is_hollow")
"""
    done, _ = checked(tmp_path, script, "--compute", "none")
    assert done.returncode == 0, done.stderr
