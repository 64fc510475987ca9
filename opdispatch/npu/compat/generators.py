"""`torch.Generator("npu")`."""

from typing import Any

from opdispatch.npu.compat.cuda import redirected
from opdispatch.npu.torch_internals import Device, RealGenerator


class _DeviceGenerator(RealGenerator):
    """A CPU generator underneath, which is what the kernels need."""

    @property
    def device(self) -> Any:
        return Device("npu", 0)


class _GeneratorType(type(RealGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, RealGenerator)

    def __call__(cls, device: Any = "cpu") -> Any:
        if Device(redirected(device)).type == "npu":
            return _DeviceGenerator()
        return RealGenerator(device)


Generator = _GeneratorType("Generator", (RealGenerator,), {"__module__": "torch"})
