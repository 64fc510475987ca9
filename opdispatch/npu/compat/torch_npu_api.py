"""`torch.npu`. A process has one simulated device, whatever index it asks for."""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch

from opdispatch.npu import state, switches
from opdispatch.npu.compat import grad_scaler, npu_memory, versions
from opdispatch.npu.compat.npu_memory import *  # noqa: F403
from opdispatch.registry.aten.facts import Behaviour
from opdispatch.reports.caveats import Caveat, folded

__path__: list[str] = []  # so that `torch.npu.amp` can be imported
random = utils = memory = sys.modules[__name__]
config = state.device.config
matmul = switches.matmul
conv = switches.conv
CubeMathType = switches.CubeMathType
default_generators = (state.device.generator,)
_initialized = True  # or checkpointing would not save the generator


def _behaviour() -> Behaviour:
    return state.current_target().aten.behaviour


def _nothing(*args: Any, **kwargs: Any) -> None:
    """The simulated device has no queue to wait for, and no options."""


init = _lazy_init = synchronize = set_option = set_stream = ipc_collect = _nothing
set_per_process_memory_fraction = _nothing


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


def get_device_capability(device: Any = None) -> None:
    return None


def is_bf16_supported(including_emulation: bool = False) -> bool:
    return _behaviour().reports_bfloat16


def is_support_inf_nan() -> bool:
    return _behaviour().has_inf_nan


def get_amp_supported_dtype() -> list[torch.dtype]:
    if is_bf16_supported():
        return [torch.float16, torch.bfloat16, torch.float32]
    return [torch.float16, torch.float32]


def set_compile_mode(jit_compile: bool = False) -> None:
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


class Event:
    """It records this machine's clock, as work is done by the time that it is queued."""

    synchronize = wait = _nothing

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self.record()

    def record(self, stream: Any = None) -> None:
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "Event") -> float:
        """In milliseconds."""
        return 1000 * (end._seconds - self._seconds)


class Stream(torch.Stream):
    synchronize = wait_stream = wait_event = _nothing
    npu_stream = 0

    def __new__(cls, device: Any = None, priority: int = 0, **kwargs: Any) -> "Stream":
        return super().__new__(cls, "npu")

    def query(self) -> bool:
        return True

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event


current_stream = default_stream = Stream
stream = contextlib.nullcontext


def is_current_stream_capturing() -> bool:
    return False


class _Autocast(torch.amp.autocast):
    def __init__(self, enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True) -> None:
        super().__init__("npu", dtype, enabled, cache_enabled)


amp = SimpleNamespace(
    autocast=_Autocast,
    GradScaler=grad_scaler.GradScaler,
    custom_fwd=functools.partial(torch.amp.custom_fwd, device_type="npu"),
    custom_bwd=functools.partial(torch.amp.custom_bwd, device_type="npu"),
)


class TensorType(type):
    """The type of `FloatTensor` and its kin, each of which stands for the CPU's of its name."""

    def __call__(cls, *args: Any) -> torch.Tensor:
        return getattr(torch, cls.__name__)(*args).to("npu")

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, torch.Tensor) and x.is_npu and x.dtype == getattr(torch, cls.__name__).dtype


globals().update({name: TensorType(name, (), {}) for name in torch.cuda.__all__ if name.endswith("Tensor")})
