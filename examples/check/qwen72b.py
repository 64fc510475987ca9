"""Does Qwen2-72B train on 64 chips? It needs no weights, and no network.

opdispatch check --compute none --world-size 64 --memory 64GiB examples/check/qwen72b.py [LAYERS]
"""

import sys

import torch
import torch.distributed as dist
import torch_npu  # noqa: F401
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from transformers import Qwen2Config, Qwen2ForCausalLM

config = Qwen2Config(
    vocab_size=152064,
    hidden_size=8192,
    intermediate_size=29568,
    num_hidden_layers=int(sys.argv[1]) if len(sys.argv) > 1 else 80,
    num_attention_heads=64,
    num_key_value_heads=8,
    use_cache=False,
)

dist.init_process_group("hccl")
with torch.device("meta"):
    model = Qwen2ForCausalLM(config)
weights = model.num_parameters()
for module in (*model.model.layers, model):
    fully_shard(module, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
model.to_empty(device="npu")  # a real job would now load a checkpoint
optimizer = torch.optim.AdamW(model.parameters())

for _ in range(2):
    tokens = torch.randint(config.vocab_size, (1, 1024), device="npu")
    model(tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

moments = 2 * torch.float32.itemsize * weights // dist.get_world_size()
print(f"{weights:,} weights; AdamW's two moments should take {moments:,} bytes on each chip")
dist.destroy_process_group()
