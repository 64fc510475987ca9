"""timm on Ascend: name the device wherever timm's default is cuda. See docs/libraries.md."""

import timm
import timm.data
import timm.loss
import timm.optim
import timm.utils
import torch
import torch_npu  # noqa: F401

torch.manual_seed(0)
device = torch.device("npu")
model = timm.create_model("test_vit", img_size=32, depth=1, num_classes=10).to(device)
optimizer = timm.optim.create_optimizer_v2(model, "adamw", lr=1e-3)
scaler = timm.utils.NativeScaler(device="npu")  # the default is cuda, which turns scaling off
mixup = timm.data.Mixup(num_classes=10)
criterion = timm.loss.SoftTargetCrossEntropy()

batches = [(torch.randint(256, (4, 3, 32, 32), dtype=torch.uint8), torch.randint(10, (4,))) for _ in range(2)]
for images, labels in timm.data.loader.PrefetchLoader(batches, device=device):  # its default is cuda too
    images, targets = mixup(images, labels)
    with torch.autocast("npu", dtype=torch.float16):
        logits = model(images)
        loss = criterion(logits, targets)
    optimizer.zero_grad()
    scaler(loss, optimizer, clip_grad=1.0, parameters=model.parameters())
    print(f"loss {loss.item():.4f} from {logits.dtype} on {logits.device.type}, scale {scaler.state_dict()['scale']}")
