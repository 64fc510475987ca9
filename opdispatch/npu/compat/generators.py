"""`torch.Generator("npu")`."""

from typing import Any

from opdispatch.npu.compat.cuda import redirected
from opdispatch.npu.torch_internals import Device, DeviceGenerator, RealGenerator


class _GeneratorType(type(RealGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, RealGenerator)

    def __call__(cls, device: Any = "cpu") -> Any:
        if Device(redirected(device)).type == "npu":
            return DeviceGenerator()
        return RealGenerator(device)


Generator = _GeneratorType("Generator", (RealGenerator,), {"__module__": "torch"})
