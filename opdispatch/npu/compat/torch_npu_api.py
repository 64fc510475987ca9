"""`torch.npu`, with the parts that the npu_*.py modules hold. A process has one device, whatever index it asks for."""

import contextlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch

from opdispatch.npu import state, switches
from opdispatch.npu.compat import npu_memory, versions
from opdispatch.npu.compat.npu_amp import *  # noqa: F403
from opdispatch.npu.compat.npu_graphs import *  # noqa: F403
from opdispatch.npu.compat.npu_memory import *  # noqa: F403
from opdispatch.npu.compat.npu_streams import *  # noqa: F403
from opdispatch.npu.compat.npu_tools import *  # noqa: F403
from opdispatch.registry.aten.facts import Behaviour
from opdispatch.reports.caveats import Caveat, folded

__path__: list[str] = []  # so that `torch.npu.amp` can be imported
random = utils = memory = streams = graphs = sys.modules[__name__]
matmul = switches.matmul
conv = switches.conv
CubeMathType = switches.CubeMathType
default_generators = (state.device.generator,)
_initialized = True  # or checkpointing would not save the generator


def _behaviour() -> Behaviour:
    return state.current_target().aten.behaviour


def _nothing(*args: Any, **kwargs: Any) -> None:
    """The simulated device needs no start, and has no options."""


init = _lazy_init = set_option = ipc_collect = _nothing


def _warn_without_aclop(request: str) -> None:
    arch = state.current_target().arch
    if not arch.traits.aclop:
        warnings.warn(f"{arch.name} has no aclop path, so {request} stays off", stacklevel=3)


class _Config:
    """Its setting can be written, but not read."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "allow_internal_format" and value:
            _warn_without_aclop(name)
        setattr(state.device.config, name, value)


config = _Config()


def is_available() -> bool:
    return device_count() > 0


is_initialized = is_available


def _is_in_bad_fork() -> bool:
    return False


def device_count() -> int:
    if not state.device.sessions:
        return 0
    visible = os.environ.get("ASCEND_RT_VISIBLE_DEVICES")
    if visible is None:
        return int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return len(visible.replace(",", " ").split())


def current_device() -> int:
    return state.device.index


def set_device(device: Any) -> None:
    index = device if isinstance(device, int) else torch.device(device).index
    state.device.index = index or 0


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    before = state.device.index
    set_device(before if device is None else device)
    try:
        yield
    finally:
        set_device(before)


def device_of(obj: Any) -> contextlib.AbstractContextManager[None]:
    """Every tensor is on the current device."""
    return device(None)


def can_device_access_peer(device_id: Any, peer_device_id: Any) -> bool:
    if session := state.current_session():
        session.add_caveat("links between chips are not modelled, so each is said to reach every other", "values")
    return device_id != peer_device_id


def get_device_name(device_name: Any = None) -> str:
    # Unless the devices are listed, a script may count on as many as its own machine has.
    if isinstance(device_name, int) and "ASCEND_RT_VISIBLE_DEVICES" in os.environ and device_name >= device_count():
        raise AssertionError("Invalid device id")
    return _behaviour().soc_name


def get_soc_version() -> int:
    return _behaviour().soc_version


def get_cann_version(module: str = "CANN") -> str:
    return versions.of_cann()


def get_device_properties(device_name: Any = None) -> SimpleNamespace:
    """The counts of cores are not among the facts, and are given as 1."""
    counts = dict.fromkeys(("cube_core_num", "vector_core_num", "multi_processor_count", "L2_cache_size"), 1)
    return SimpleNamespace(
        name=get_device_name(), total_memory=npu_memory.total_memory(), major=None, minor=None, uuid="", **counts
    )


def get_device_capability(device: Any = None) -> tuple[int, int] | None:
    chosen = re.fullmatch(r"(\d+)\.(\d+)", os.environ.get("TORCH_NPU_DEVICE_CAPABILITY", ""))
    if chosen is None:
        warnings.warn("the chip has no capability; set TORCH_NPU_DEVICE_CAPABILITY, to 8.0 for one", stacklevel=2)
        return None
    return int(chosen[1]), int(chosen[2])


def set_compile_mode(jit_compile: bool = False) -> None:
    if jit_compile:
        _warn_without_aclop("jit_compile")
    for session in state.device.sessions:
        session.jit_compile = jit_compile and bool(session.target.arch.traits.aclop)


def is_jit_compile_false() -> bool:
    chosen = state.device.sessions[-1].jit_compile if state.device.sessions else None
    return not (_behaviour().jit_compile if chosen is None else chosen)


def _use_compatible_impl(is_enable: bool) -> None:
    session = state.current_session()
    if session and is_enable and not _is_compatible() and any(session.run.calls.values()):
        text = "use_compatible_impl came after some calls, and on the chip an op keeps the route of its first call"
        session.run.caveats = folded([*session.run.caveats, Caveat(text, "refusal")])
    switches.compatibility.by_script = bool(is_enable)


def _is_compatible() -> bool:
    return switches.is_compatible(state.current_target())


def __getattr__(name: str) -> Any:
    """The names that only some releases have."""
    functions = {"use_compatible_impl": _use_compatible_impl, "are_compatible_impl_enabled": _is_compatible}
    if name not in functions:
        raise AttributeError(f"module 'torch.npu' has no attribute {name!r}")
    if not _behaviour().has_compatibility_switch:
        raise AttributeError(f"torch.npu has no {name} in this release of torch_npu")
    return functions[name]


def manual_seed(seed: int) -> None:
    state.device.generator.manual_seed(int(seed))


def seed() -> None:
    state.device.generator.seed()


manual_seed_all = manual_seed
seed_all = seed
initial_seed = state.device.generator.initial_seed


def get_rng_state(device: Any = "npu") -> torch.Tensor:
    return state.device.generator.get_state()


def set_rng_state(new_state: torch.Tensor, device: Any = "npu") -> None:
    state.device.generator.set_state(new_state.cpu())


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state() for _ in range(device_count())]


def set_rng_state_all(new_states: list[torch.Tensor]) -> None:
    set_rng_state(new_states[state.device.index % len(new_states)])


class TensorType(type):
    """The type of `FloatTensor` and its kin, each of which stands for the CPU's of its name."""

    def __call__(cls, *args: Any) -> torch.Tensor:
        return getattr(torch, cls.__name__)(*args).to("npu")

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, torch.Tensor) and x.is_npu and x.dtype == getattr(torch, cls.__name__).dtype


globals().update({name: TensorType(name, (), {}) for name in torch.cuda.__all__ if name.endswith("Tensor")})
