"""A small GPT trainer as it is written for CUDA. docs/tutorial.md ports it. With no GPU it trains on the CPU."""

import os

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

TEXT = b"the quick brown fox jumps over the lazy dog. " * 40
VOCABULARY, WIDTH, HEADS, LAYERS, CONTEXT = 128, 64, 4, 2, 32
BATCH, STEPS = 8, 6  # a batch is shared among the ranks


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.projection = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.zeros(CONTEXT, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))

    def forward(self, tokens):
        return self.head(self.blocks(self.tokens(tokens) + self.positions))


def batches(rank, world_size):
    windows = torch.tensor(list(TEXT)).unfold(0, CONTEXT + 1, 1)
    generator = torch.Generator().manual_seed(0)
    for _ in range(STEPS):
        starts = torch.randint(len(windows), (BATCH,), generator=generator)
        yield windows[starts[rank::world_size]]


def main():
    rank = int(os.environ.get("RANK", 0))
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    world_size = int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device(f"cuda:{local_rank}" if torch.cuda.is_available() else "cpu")
    is_accelerated = device.type == "cuda"
    if is_accelerated:
        torch.cuda.set_device(device)
        print(f"rank {rank} has compute capability {torch.cuda.get_device_capability()}")

    torch.manual_seed(0)
    model = GPT().to(device)
    if world_size > 1:
        dist.init_process_group("nccl" if is_accelerated else "gloo")
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, fused=is_accelerated)
    scaler = torch.cuda.amp.GradScaler(init_scale=1024, enabled=is_accelerated)

    for step, batch in enumerate(batches(rank, world_size)):
        batch = batch.to(device)
        with torch.autocast("cuda", dtype=torch.float16, enabled=is_accelerated):
            logits = model(batch[:, :-1])
            loss = F.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
        total = torch.tensor(loss.item(), dtype=torch.float64, device=device)
        if world_size > 1:
            dist.all_reduce(total)

        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        if rank == 0:
            print(f"step {step}: loss {total.item() / world_size:.4f}, {logits.dtype}, scale {scaler.get_scale():g}")

    if world_size > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
