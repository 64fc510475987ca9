"""`torch.npu.memory`: what the allocator tells a script."""

from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.npu.allocator import Gauge, Pool, Span, allocator

__all__ = [
    "caching_allocator_alloc",
    "caching_allocator_delete",
    "empty_cache",
    "get_allocator_backend",
    "get_per_process_memory_fraction",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]

DEFAULT_MEMORY = 64 << 30

_held: dict[int, torch.Tensor] = {}  # what caching_allocator_alloc gave, by address


def total_memory() -> int:
    session = state.current_session()
    return (session and session.memory) or DEFAULT_MEMORY


def set_per_process_memory_fraction(fraction: float, device: Any = None) -> None:
    """It limits only a memory that the check was told."""
    if not isinstance(fraction, float):
        raise TypeError(f"the fraction must be a float, not {type(fraction).__name__}")
    if not 0 <= fraction <= 1:
        raise ValueError(f"the fraction must be from 0 to 1, not {fraction}")
    if session := state.current_session():
        session.memory_fraction = fraction
        allocator.settle()
        allocator.capacity = session.memory_limit


def get_per_process_memory_fraction(device: Any = None) -> float:
    session = state.current_session()
    return session.memory_fraction if session else 1.0


def caching_allocator_alloc(size: int, device: Any = None, stream: Any = None) -> int:
    tensor = torch.empty(size, dtype=torch.uint8, device="npu")
    _held[tensor.data_ptr()] = tensor
    return tensor.data_ptr()


def caching_allocator_delete(mem_ptr: int) -> None:
    if _held.pop(mem_ptr, None) is None:
        raise RuntimeError(f"invalid device pointer: {mem_ptr:#x}")


def memory_allocated(device: Any = None) -> int:
    return allocator.in_use()


def max_memory_allocated(device: Any = None) -> int:
    allocator.settle()
    return allocator.usage.allocated_bytes.peak


def memory_reserved(device: Any = None) -> int:
    allocator.settle()
    return allocator.usage.reserved_bytes.current


def max_memory_reserved(device: Any = None) -> int:
    allocator.settle()
    return allocator.usage.reserved_bytes.peak


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """What is cached is not free."""
    return max(0, total_memory() - memory_reserved()), total_memory()


def empty_cache() -> None:
    allocator.empty_cache()


def reset_peak_memory_stats(device: Any = None) -> None:
    allocator.collect()
    for gauge in allocator.gauges():
        gauge.peak = gauge.current


def reset_accumulated_memory_stats(device: Any = None) -> None:
    allocator.collect()
    allocator.retries = 0
    for gauge in allocator.gauges():
        gauge.reset_totals()


memory_cached = memory_reserved
max_memory_cached = max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats


def _as_of_now(amount: int) -> dict[str, int]:
    """The figures of an amount whose history is not kept."""
    gauge = Gauge()
    gauge.add(amount)
    return gauge.figures()


def _split_gaps(pool: Pool) -> list[int]:
    """The sizes of the gaps that `empty_cache` cannot give back."""
    return [size for size, address in pool.gaps if (size, address) not in pool.segments]


def memory_stats_as_nested_dict(device: Any = None) -> dict[str, Any]:
    stats: dict[str, Any] = {}
    with allocator.lock:
        allocator.collect()
        small, large = allocator.small, allocator.large
        for name, usage, pools in (
            ("all", allocator.usage, [small, large]),
            ("small_pool", small.usage, [small]),
            ("large_pool", large.usage, [large]),
        ):
            gaps = [size for pool in pools for size in _split_gaps(pool)]
            figures = {key: gauge.figures() for key, gauge in vars(usage).items()}
            figures |= {
                "active": usage.allocation.figures(),
                "active_bytes": usage.allocated_bytes.figures(),
                "inactive_split": _as_of_now(len(gaps)),
                "inactive_split_bytes": _as_of_now(sum(gaps)),
            }
            for key, value in figures.items():
                stats.setdefault(key, {})[name] = value
    oversize = {"max_split_size": -1, "oversize_allocations": _as_of_now(0), "oversize_segments": _as_of_now(0)}
    return {"num_alloc_retries": allocator.retries, "num_ooms": 0, **oversize, **stats}


def _flattened(stats: dict[str, Any], prefix: str = "") -> dict[str, int]:
    flat: dict[str, int] = {}
    for name, value in stats.items():
        flat.update(_flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value})
    return flat


def memory_stats(device: Any = None) -> dict[str, int]:
    return dict(sorted(_flattened(memory_stats_as_nested_dict()).items()))


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    stats = memory_stats().items()
    return "\n".join(f"{name}: {figure}" for name, figure in stats if not (abbreviated and "_pool." in name))


def _described(segment: Span, gap_sizes: dict[int, int], kind: str) -> dict[str, Any]:
    blocks: list[dict[str, Any]] = []
    address = segment.address
    while address < segment.address + segment.size:
        if block := allocator.blocks.get(address):
            size, requested, condition = block.size, block.requested, "active_allocated"
        else:
            size, requested, condition = gap_sizes[address], 0, "inactive"
        blocks.append({"address": address, "size": size, "requested_size": requested, "state": condition, "frames": []})
        address += size
    allocated = sum(each["size"] for each in blocks if each["requested_size"])
    return {
        "device": 0,
        "address": segment.address,
        "total_size": segment.size,
        "allocated_size": allocated,
        "active_size": allocated,
        "requested_size": sum(each["requested_size"] for each in blocks),
        "stream": 0,
        "segment_type": kind,
        "is_expandable": False,
        "frames": [],
        "blocks": blocks,
    }


def memory_snapshot() -> list[dict[str, Any]]:
    segments = []
    with allocator.lock:
        allocator.collect()
        for kind, pool in (("small", allocator.small), ("large", allocator.large)):
            gap_sizes = {address: size for size, address in pool.gaps}
            segments += [_described(segment, gap_sizes, kind) for segment in pool.segments]
    return sorted(segments, key=lambda segment: segment["address"])


def get_allocator_backend() -> str:
    return "native"
