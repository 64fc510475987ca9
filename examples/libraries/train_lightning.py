"""Lightning on Ascend: it needs an accelerator, a strategy and a precision plugin. See docs/libraries.md."""

import lightning as L
import torch
import torch_npu  # noqa: F401
from lightning.pytorch.accelerators import Accelerator
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy


class NPUAccelerator(Accelerator):
    def setup_device(self, device):
        torch.npu.set_device(device)

    def teardown(self):
        torch.npu.empty_cache()

    @staticmethod
    def parse_devices(devices):
        return list(devices) if isinstance(devices, list | tuple) else list(range(int(devices)))

    @staticmethod
    def get_parallel_devices(devices):
        return [torch.device("npu", index) for index in devices]

    @staticmethod
    def auto_device_count():
        return torch.npu.device_count()

    @staticmethod
    def is_available():
        return torch.npu.is_available()

    @staticmethod
    def name():
        return "npu"


class NPUDDPStrategy(DDPStrategy):
    def determine_ddp_device_ids(self):
        return None  # with ids, Lightning opens a CUDA stream


class Regression(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(16, 1)

    def training_step(self, batch):
        predicted = self.layer(batch)
        loss = torch.nn.functional.mse_loss(predicted, batch[:, :1])
        self.print(f"loss {loss.item():.4f} from {predicted.dtype} on {predicted.device.type}")
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=0.01)


def train(strategy):
    torch.manual_seed(0)
    trainer = L.Trainer(
        accelerator=NPUAccelerator(),
        strategy=strategy,
        plugins=MixedPrecision("16-mixed", "npu", torch.npu.amp.GradScaler(init_scale=1024)),
        max_steps=2,
        barebones=True,
    )
    trainer.fit(Regression(), torch.utils.data.DataLoader(torch.randn(32, 16), batch_size=8))


if __name__ == "__main__":
    has_several_chips = torch.npu.device_count() > 1
    train(NPUDDPStrategy(process_group_backend="hccl") if has_several_chips else SingleDeviceStrategy("npu:0"))
