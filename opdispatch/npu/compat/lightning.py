"""Lightning does not know the device. Each lack is reported, and made up for, so that the job is checked all the same.

Trainer and Fabric each have a connector, with the same steps, which turns their arguments into a device.
"""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.npu.compat import patching, torch_npu_api, transfer
from opdispatch.npu.compat.patching import Patch, where_present
from opdispatch.registry.libraries import Pitfall, libraries

Function = Callable[..., Any]


def _report(pitfall: Pitfall, **terms: str) -> None:
    fix = f"{pitfall.fix.format(**terms)}; {libraries().lightning.recipe}"
    state.report("porting", pitfall.problem.format(**terms), fix)


def _accelerator(package: str) -> Any:
    base: Any = importlib.import_module(f"{package}.accelerators").Accelerator

    class OneNPU(base):
        def setup_device(self, device: torch.device) -> None: ...

        def teardown(self) -> None: ...

        def get_device_stats(self, device: torch.device) -> dict[str, Any]:
            return {}

        name = staticmethod(lambda: "npu")
        is_available = staticmethod(lambda: True)
        auto_device_count = staticmethod(lambda: 1)
        parse_devices = staticmethod(lambda devices: [0])
        get_parallel_devices = staticmethod(lambda devices: [torch.device("npu", 0)])

    return OneNPU()


def _is_registered(package: str, name: str) -> bool:
    accelerators = importlib.import_module(f"{package}.accelerators")
    return name in (getattr(accelerators, "AcceleratorRegistry", None) or accelerators.ACCELERATOR_REGISTRY)


def _mishap(package: str, accelerator: Any, strategy: Any) -> str | None:
    """What Lightning does in place of using the NPU, if the script has not taught it the device."""
    facts = libraries().lightning
    if not isinstance(accelerator, str) or accelerator not in facts.accelerators:
        return None
    if getattr(strategy, "accelerator", None):
        return None
    if accelerator == "npu":
        return None if _is_registered(package, accelerator) else facts.accelerators[accelerator]
    if transfer.is_imported():
        return None if torch_npu_api.get_device_capability() else facts.under_transfer
    return facts.accelerators[accelerator]


def _choosing_device(package: str, original: Function) -> Function:
    def read_arguments(connector: Any, *, accelerator: Any, strategy: Any, **others: Any) -> None:
        if outcome := _mishap(package, accelerator, strategy):
            _report(libraries().lightning.unknown_device, name=accelerator, outcome=outcome)
            accelerator = _accelerator(package)
            strategy = importlib.import_module(f"{package}.strategies").SingleDeviceStrategy("npu:0")
        original(connector, accelerator=accelerator, strategy=strategy, **others)

    return read_arguments


def _devices(connector: Any) -> list[torch.device]:
    """The NPUs that the accelerator has chosen."""
    return [device for device in connector._parallel_devices if getattr(device, "type", None) == "npu"]


def _choosing_strategy(package: str, original: Function) -> Function:
    def make_strategy(connector: Any) -> None:
        original(connector)
        devices, strategy = _devices(connector), connector.strategy
        if not devices:
            return
        strategies = importlib.import_module(f"{package}.strategies")
        if isinstance(strategy, strategies.SingleDeviceStrategy) and strategy.root_device.type == "cpu":
            _report(libraries().lightning.strategy_on_cpu)
            strategy._root_device = devices[0]
        if type(strategy) is strategies.DDPStrategy and not transfer.is_imported():
            _report(libraries().lightning.ddp_needs_cuda)

    return make_strategy


def _choosing_precision(package: str, original: Function) -> Function:
    def make_precision(connector: Any) -> Any:
        plugin = original(connector)
        mixed = importlib.import_module(f"{package}.plugins").MixedPrecision
        if _devices(connector) and type(plugin) is mixed and plugin.device == "cuda" and not transfer.is_imported():
            _report(libraries().lightning.precision_on_cuda, precision=plugin.precision)
            return mixed(plugin.precision, "npu")
        return plugin

    return make_precision


def _table(package: str, connector: type) -> list[Patch]:
    steps = (
        ("_check_config_and_set_final_flags", _choosing_device, "no name of an accelerator means the NPU"),
        ("_init_strategy", _choosing_strategy, "its strategies know only the CPU and GPUs"),
        ("_check_and_init_precision", _choosing_precision, "its mixed precision takes any accelerator for CUDA"),
    )
    return [Patch(where_present(connector, name), functools.partial(wrap, package), why) for name, wrap, why in steps]


def patch(package: str, stack: contextlib.ExitStack) -> None:
    """Patch one of Lightning's packages until the stack closes, if it has been imported."""
    path = libraries().lightning.connectors[package]
    module, _, name = f"{package}.{path}".rpartition(".")
    if connector := getattr(sys.modules.get(module), name, None):
        patching.apply(_table(package, connector), stack)
