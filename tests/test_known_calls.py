"""A call that the device has seen before skips no check, and reads no stale alias."""

import pytest
import torch

import opdispatch as od
from opdispatch.npu.allocator import LONGEST_JOURNAL, Allocator


def numbers(*shape, dtype=torch.float32):
    return torch.arange(torch.Size(shape).numel()).reshape(shape).to(dtype)


def refusals(report):
    return [finding.message for finding in report.findings if finding.kind == "refused"]


def test_an_overlap_is_refused_after_the_same_call_passed_without_one():
    with od.check("910b") as report:
        x, y = numbers(8).npu(), numbers(8).npu()
        for _ in range(3):
            torch.neg(x[:4], out=y[2:6])
        assert not refusals(report)
        torch.neg(x[:4], out=x[2:6])
        assert x.tolist() == [0, 1, 0, -1, -2, -3, 6, 7]
    assert len(refusals(report)) == 1


def test_a_repeated_refusal_is_counted_and_raised_each_time():
    with od.check("910b", strict=True) as report:
        x = numbers(2, 2, dtype=torch.int32).npu()
        for _ in range(3):
            with pytest.raises(od.DispatchError):
                x @ x
    assert [finding.count for finding in report.findings if finding.kind == "refused"] == [3]


CHANGES = {
    "transposed": lambda x: x.t_(),
    "shrunk": lambda x: x.resize_(2),
    "written as out": lambda x: torch.add(x.new_ones(5, 5), 1, out=x.resize_(0)),
    "given other data": lambda x: setattr(x, "data", x.new_ones(3, 3)),
    "another dtype": lambda x: setattr(x, "data", x.view(torch.int32)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_tensor_that_is_changed_in_place_is_read_as_it_is_now(change):
    def job(device):
        x = numbers(3, 3).to(device) + 1
        before = [x + x for _ in range(3)]
        CHANGES[change](x)
        return [each.tolist() for each in (*before, x + x, x + x.detach())]

    with od.check("910b"):
        assert job("npu") == job("cpu")


def test_a_call_that_fails_after_resizing_its_alias_leaves_the_tensor_as_it_was():
    with od.check("910b"):
        x, batches = numbers(1).npu() + 1, numbers(2, 2, 2).npu()
        with pytest.raises(RuntimeError):
            x.addbmm_(batches, batches.long())
        assert (x + 0).shape == x.shape


@pytest.fixture
def restored_default_dtype():
    yield
    torch.set_default_dtype(torch.float32)


def test_a_call_is_judged_again_under_another_default_dtype(restored_default_dtype):
    with od.check("910b") as report:
        torch.linspace(0, 1, 2, device="npu")
        assert not report.findings
        torch.set_default_dtype(torch.float64)
        torch.linspace(0, 1, 2, device="npu")
    assert [finding.kind for finding in report.findings] == ["aicpu"]


def test_a_hollow_result_follows_the_default_dtype(restored_default_dtype):
    with od.check("910b", compute="none"):
        counts = torch.ones(4096, device="npu").argsort()
        for dtype in (torch.float32, torch.float16, torch.float32):
            torch.set_default_dtype(dtype)
            assert [(counts / 2).dtype for _ in range(2)] == [dtype, dtype]


def test_a_lazy_conjugate_is_not_taken_for_its_base():
    def job(device):
        x = (numbers(2, 2) * (1 + 2j)).to(device)
        return [(x @ other).tolist() for other in (x.detach(), x.detach(), x.conj(), x.detach())]

    with od.check("910b"):
        assert job("npu") == job("cpu")


def test_a_shape_that_comes_from_the_values_is_not_remembered():
    with od.check("910b"):
        found = [torch.tensor(row).npu().nonzero().flatten().tolist() for row in ([1, 0, 0], [0, 1, 0], [1, 1, 1])]
    assert found == [[0], [1], [0, 1, 2]]


def test_a_tensor_that_was_read_in_inference_mode_can_be_trained():
    with od.check("910b"):
        weight = numbers(2, 2).npu().requires_grad_()
        with torch.inference_mode():
            weight.t() @ weight
        (weight.t() * 2).sum().backward()
        torch.optim.SGD([weight], lr=1).step()
        assert weight.tolist() == [[-2, -1], [0, 1]]


def test_a_placeholder_is_followed_through_a_call_that_had_real_values():
    with od.check("910b", compute="none") as report:
        real, made_up = torch.ones((), device="npu"), torch.ones(4096, device="npu").sum()
        assert all(real > 0 for _ in range(3)) and not report.findings
        bool(made_up > 0)
    assert [finding.kind for finding in report.findings] == ["not_modelled"]


def test_each_repeated_result_has_its_own_memory_and_origin():
    with od.check("910b", compute="none") as report:
        x = torch.ones(64, 64, dtype=torch.float64, device="npu")
        before = torch.npu.memory_allocated()
        results = [x + 1 for _ in range(3)]
        assert torch.npu.memory_allocated() - before == 3 * (x.nbytes + 512)
        assert len({each.data_ptr() for each in results}) == 3
        results[-1] @ results[-1]
    assert "torch.ones(64, 64" in next(each for each in report.findings if each.kind == "refused").origin.source


def test_the_allocators_journal_does_not_grow():
    allocator = Allocator()
    for _ in range(4 * LONGEST_JOURNAL):
        allocator.in_use(workspace=100)
    assert allocator.usage.allocation.added > 3 * LONGEST_JOURNAL
    assert allocator.usage.allocation.peak == 1
