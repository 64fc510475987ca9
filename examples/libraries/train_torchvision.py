"""torchvision on Ascend: its models and transforms run there, and its C++ ops on the host. See docs/libraries.md."""

import torch
import torch_npu  # noqa: F401
from torchvision import models, ops
from torchvision.transforms import v2

torch.manual_seed(0)
backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3, padding=1), models.resnet.BasicBlock(16, 16)).to("npu")
head = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(16 * 2 * 2, 4)).to("npu")
optimizer = torch.optim.SGD([*backbone.parameters(), *head.parameters()], lr=0.01)
prepare = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Resize(16), v2.Normalize([0.5] * 3, [0.25] * 3)])

image = prepare(torch.randint(256, (1, 3, 32, 32), dtype=torch.uint8).to("npu"))
boxes = torch.tensor([[0.0, 0, 8, 8], [1, 1, 8, 8], [6, 6, 15, 15]], device="npu")
scores = torch.tensor([0.9, 0.8, 0.7], device="npu")
with torch.autocast("npu", dtype=torch.bfloat16):
    features = backbone(image)
    # On CUDA, autocast gives these two ops float32. On the NPU it does not.
    kept = ops.nms(boxes.float(), scores.float(), iou_threshold=0.5)
    regions = ops.roi_align(features.float(), [boxes[kept]], output_size=2)
    predicted = head(regions)
    loss = torch.nn.functional.smooth_l1_loss(predicted, boxes[kept] / 16)
loss.backward()
optimizer.step()
print(f"loss {loss.item():.4f} from {predicted.dtype} on {predicted.device.type}, kept {kept.tolist()}")
