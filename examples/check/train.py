"""A small CUDA training script with some surprises for an Ascend chip. Run it through the check:

opdispatch check --arch 910b examples/check/train.py
"""

import torch
from torch import nn

device = torch.device("cuda")
model = nn.Sequential(nn.Linear(16, 32), nn.SiLU(), nn.Linear(32, 4)).to(device)
optimizer = torch.optim.AdamW(model.parameters())
frequencies = torch.linspace(0, 1, 8, dtype=torch.float64).to(device)

for _ in range(3):
    x = torch.randn(64, 16, device=device) * frequencies.repeat_interleave(2).float()
    target = torch.randint(4, (64,), device=device).sort().values
    loss = nn.functional.huber_loss(model(x)[:, 0], target.float())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.2f}")
