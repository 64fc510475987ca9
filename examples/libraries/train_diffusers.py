"""diffusers on Ascend: it finds torch_npu by itself, and then calls its fused ops. See docs/libraries.md."""

import torch
import torch_npu  # noqa: F401
from diffusers import DDPMScheduler, UNet2DConditionModel

torch.manual_seed(0)
unet = UNet2DConditionModel(
    block_out_channels=(32,),
    down_block_types=("CrossAttnDownBlock2D",),
    up_block_types=("UpBlock2D",),
    mid_block_type=None,
    layers_per_block=1,
    attention_head_dim=2,
    cross_attention_dim=32,
).to("npu")
scheduler = DDPMScheduler()
optimizer = torch.optim.AdamW(unet.parameters(), lr=1e-4)

latents, noise = torch.randn(2, 2, 4, 8, 8).to("npu")
prompts = torch.randn(2, 4, 32).to("npu")
timesteps = torch.randint(scheduler.config.num_train_timesteps, (2,)).to("npu")
with torch.autocast("npu", dtype=torch.bfloat16):
    predicted = unet(scheduler.add_noise(latents, noise, timesteps), timesteps, prompts).sample
    loss = torch.nn.functional.mse_loss(predicted, noise)
loss.backward()
optimizer.step()
print(f"loss {loss.item():.4f} from {predicted.dtype} on {predicted.device.type}")

scheduler.set_timesteps(2)
sample = noise
with torch.no_grad():
    for timestep in scheduler.timesteps:
        sample = scheduler.step(unet(sample, timestep, prompts).sample, timestep, sample).prev_sample
print(f"sampled {tuple(sample.shape)}")
