"""Memory as the allocator counts it, and what the peak was for."""

import copy
import gc
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import opdispatch as od
from opdispatch.npu.allocator import Allocator
from opdispatch.output.text import size_text
from opdispatch.registry.scope import current_target

MIB = 1 << 20
LAYER = 256 * 256 * 4 + 512  # a weight of `layers`, as it is allocated


@pytest.fixture(autouse=True)
def no_garbage():
    gc.collect()


def nbytes(size):
    return torch.empty(size, dtype=torch.uint8, device="npu")


def layers():
    return nn.Sequential(*(nn.Linear(256, 256, bias=False) for _ in range(4)))


def fresh_allocator():
    allocator = Allocator()
    allocator.rules = current_target("910b").aten.behaviour
    return allocator


class Owner:
    pass


@pytest.mark.parametrize(
    ("arch", "cann", "size", "counted"),
    [
        ("910b", None, 0, 0),
        ("910b", None, 480, 512),
        ("910b", None, 481, 1024),
        ("950", None, 512, 512),
        ("950", "9.1.0", 512, 512),
        ("950", "9.0.0", 512, 1024),
    ],
)
def test_a_request_is_padded_and_rounded(arch, cann, size, counted):
    with od.check(arch, cann=cann):
        before = torch.npu.memory_allocated()
        kept = nbytes(size)
        assert (torch.npu.memory_allocated() - before, kept.nbytes) == (counted, size)


@pytest.mark.parametrize(
    ("size", "segment"), [(1, 2), (MIB - 32, 2), (MIB, 20), (9 * MIB, 20), (10 * MIB - 32, 10), (10 * MIB, 12)]
)
def test_the_size_of_a_segment(size, segment):
    allocator = fresh_allocator()
    allocator.in_use(size)
    allocator.settle()
    assert allocator.usage.reserved_bytes.current == segment * MIB


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 30 * MIB) | st.integers(1, MIB))))
def test_blocks_and_gaps_fill_the_segments_and_all_is_given_back(requests):
    allocator, owners = fresh_allocator(), {}
    for slot, size in requests:
        owners[slot] = Owner()
        allocator.allocate(owners[slot], size)
        in_use = allocator.in_use()
        if slot % 2:  # so that spare blocks are also used again
            continue
        allocator.collect()
        gaps = sum(size for size, _ in allocator.small.gaps + allocator.large.gaps)
        assert in_use + gaps == allocator.usage.reserved_bytes.current and len(allocator.blocks) == len(owners)
    owners.clear()
    allocator.empty_cache()
    assert not any(gauge.current for gauge in allocator.gauges())


def test_freed_memory_stays_reserved_until_the_cache_is_emptied():
    with od.check(memory="1GiB"):
        npu = torch.npu
        npu.empty_cache()
        npu.reset_peak_memory_stats()
        npu.reset_accumulated_memory_stats()
        before = npu.memory_reserved()
        for _ in range(3):
            nbytes(31 * MIB)
        assert npu.memory_reserved() == npu.max_memory_reserved() == before + 32 * MIB
        assert npu.mem_get_info() == (1024 * MIB - npu.memory_reserved(), 1024 * MIB)
        stats = npu.memory_stats()
        assert (stats["allocation.large_pool.freed"], stats["segment.all.allocated"]) == (3, 1)
        assert stats["allocated_bytes.all.peak"] == npu.memory_stats_as_nested_dict()["allocated_bytes"]["all"]["peak"]
        kept = nbytes(100)
        snapshot = npu.memory_snapshot()
        assert sum(each["total_size"] for each in snapshot) == npu.memory_reserved()
        assert sum(each["allocated_size"] for each in snapshot) == npu.memory_allocated()
        del kept
        npu.empty_cache()
        assert npu.memory_reserved() == before < npu.max_memory_reserved()
        npu.reset_peak_memory_stats()
        assert npu.max_memory_reserved() == before


def test_a_full_device_empties_its_cache_before_it_refuses():
    with od.check(memory="200MiB") as report:
        torch.npu.empty_cache()
        torch.npu.reset_accumulated_memory_stats()
        nbytes(100 * MIB)
        kept = [nbytes(120 * MIB)]
        assert torch.npu.memory_stats()["num_alloc_retries"] == 1 and not report.findings
        kept.append(nbytes(100 * MIB))
    assert [finding.kind for finding in report.findings] == ["refused"]


def test_segments_past_the_limit_are_a_caveat():
    with od.check(memory="200MiB") as report:
        torch.npu.empty_cache()
        nbytes(150 * MIB)
        kept = [nbytes(30 * MIB)]  # it pins the cached segment
        kept.append(nbytes(130 * MIB))
    assert not report.findings and any("segments" in caveat.text for caveat in report.runs[0].caveats)


@pytest.fixture
def parts_of():
    """A report's parts, less what earlier tests left on the device: PyTorch may never free FSDP1's parameters."""
    with od.check() as earlier:
        nbytes(1)
    left = vars(earlier.runs[0].peak_parts)

    def own_parts(report):
        run = report.runs[0]
        parts = vars(run.peak_parts)
        assert sum(parts.values()) == run.peak_bytes and run.peak_parts.other >= 0
        return SimpleNamespace(**{name: size - left[name] for name, size in parts.items()})

    return own_parts


@pytest.mark.parametrize("compute", ["torch", "none"])
@pytest.mark.parametrize("options", [{"foreach": False}, {"foreach": True}, {"fused": True}])
def test_the_parts_of_a_first_step_with_accumulation(compute, options, parts_of):
    def train():
        model = layers().npu()
        optimiser = torch.optim.AdamW(model.parameters(), **options)
        for _ in range(2):
            model(torch.ones(2, 256, device="npu")).sum().backward()
        optimiser.step()
        optimiser.zero_grad()

    with od.check(compute=compute) as report:
        train()
    parts = parts_of(report)
    assert parts.parameters == parts.gradients == 4 * LAYER
    assert parts.optimiser == pytest.approx(8 * LAYER, abs=4 * 512)  # a fused one counts its steps on the device
    sizes = {name: size_text(size) for name, size in vars(report.runs[0].peak_parts).items()}
    line = "parameters {parameters}, gradients {gradients}, optimiser state {optimiser}".format(**sizes)
    assert line in " ".join(str(report).split())


def test_what_comes_after_the_peak_is_no_part_of_it(parts_of):
    with od.check() as report:
        model = layers().npu()
        nbytes(64 * MIB)
        model(torch.ones(2, 256, device="npu")).sum().backward()
        torch.optim.Adam(model.parameters()).step()
    parts = parts_of(report)
    assert (parts.parameters, parts.gradients, parts.optimiser) == (4 * LAYER, 0, 0)


def test_copied_and_tied_weights_of_a_model_that_is_gone(parts_of):
    with od.check() as report:
        with torch.device("npu"):
            model = layers()
        model[1].weight = model[0].weight
        twin = copy.deepcopy(model)
        nbytes(64 * MIB)
        del model, twin
    assert parts_of(report).parameters == 6 * LAYER


def test_the_parts_of_a_sharded_model_are_its_shards(parts_of):
    from torch.distributed.fsdp import fully_shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    with od.check() as report:
        torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
        try:
            model = layers()
            for module in (*model, model):
                fully_shard(module)
            optimiser = torch.optim.AdamW(model.parameters())
            model(torch.ones(2, 256, device="npu")).sum().backward()
            optimiser.step()
            nbytes(64 * MIB)
        finally:
            torch.distributed.destroy_process_group()
    parts, shards = parts_of(report), 4 * (128 * 256 * 4 + 512)
    assert (parts.parameters, parts.gradients, parts.optimiser) == (shards, shards, 2 * shards)


@pytest.mark.parametrize("memory, is_refused", [("12MiB", False), ("5MiB", True)])
def test_the_padding_of_a_convolution_of_few_channels_is_no_refusal(memory, is_refused):
    with od.check(memory=memory, compute="none") as report:
        image, weight = (torch.empty(1, 1, side, side, dtype=torch.half, device="npu") for side in (1024, 1))
        torch.nn.functional.conv2d(image, weight)
    assert any(finding.kind == "refused" for finding in report.findings) == is_refused
    assert is_refused or any("padding" in caveat.text for caveat in report.runs[0].caveats)
