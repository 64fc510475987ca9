"""`torch.npu`, storage formats and `transfer_to_npu`."""

import importlib
import sysconfig

import pytest
import torch
from torch import nn

import opdispatch as od


def ones(*shape):
    return torch.ones(shape, device="npu")


def kinds(report):
    return [finding.kind for finding in report.findings]


def caveats(report):
    return " ".join(caveat.text for caveat in report.runs[0].caveats)


def in_library(package, function, expression):
    """The value of an expression, in a function of an installed package."""
    scope = {"__name__": f"{package}.utils", "torch": torch}
    file = f"{sysconfig.get_path('purelib')}/{package}/utils.py"
    exec(compile(f"def {function}(): return {expression}", file, "exec"), scope)
    return scope[function]()


def test_the_switches_of_autocast():
    with od.check():
        assert (torch.npu.is_autocast_enabled(), torch.npu.get_autocast_dtype()) == (False, torch.float16)
        with torch.autocast("npu", enabled=False):
            torch.npu.set_autocast_enabled(True)
            torch.npu.set_autocast_dtype(torch.bfloat16)
            assert (ones(2, 2) @ ones(2, 2)).dtype == torch.bfloat16


def test_what_is_pretended_is_said_and_an_unknown_name_is_absent():
    with od.check() as report:
        with torch.npu.device_of(ones(1)), torch.npu.StreamContext(torch.npu.Stream()):
            torch.npu.mstx.range_end(torch.npu.mstx().range_start("step"))
        assert torch.npu.utilization() == 0 and not hasattr(torch.npu, "made_up")
        assert not hasattr(torch.npu.config, "allow_internal_format")
        assert torch.npu.utils.npu_check_overflow(ones(2) / 0) and not torch.npu.utils.npu_check_overflow(1.0)
    assert not report.findings and "utilization" in caveats(report)


@pytest.mark.parametrize(("arch", "kind"), [("910b", "refused"), ("310b", "not_modelled")])
def test_the_overflow_flag(arch, kind):
    with od.check(arch) as report:
        if kind == "refused":
            with pytest.raises(RuntimeError):
                torch.npu.get_npu_overflow_flag()
        else:
            assert torch.npu.get_npu_overflow_flag() is False
    assert kinds(report) == [kind]


def test_a_share_of_the_memory_is_a_limit():
    with od.check(memory="1GiB", compute="none") as report:
        torch.npu.set_per_process_memory_fraction(0.25)
        address = torch.npu.caching_allocator_alloc(300 << 20)
        torch.npu.caching_allocator_delete(address)
        assert torch.npu.memory_allocated() < 300 << 20
    assert kinds(report) == ["refused"]


def test_a_graph_is_not_modelled_and_refuses_the_aclop_path():
    with od.check() as report:
        graph = torch.npu.NPUGraph()
        with torch.npu.graph(graph):
            assert torch.npu.is_current_stream_capturing() and (ones(2) + 1).tolist() == [2, 2]
        graph.replay()
        assert kinds(report) == ["not_modelled"] * 2 and not torch.npu.is_current_stream_capturing()
        torch.npu.config.allow_internal_format = True
        with torch.npu.graph(graph):
            torch.conv2d(ones(1, 1, 3, 3), ones(1, 1, 2, 2))
    assert "refused" in kinds(report)


@pytest.mark.parametrize(
    ("backend", "kind"), [("npu", "not_modelled"), ("inductor", "not_modelled"), ("cudagraphs", "porting")]
)
def test_compiled_code_runs(backend, kind):
    with od.check() as report:
        assert torch.compile(lambda x: x + 1, backend=backend)(ones(2)).tolist() == [2, 2]
    assert kinds(report) == [kind]


def test_a_format_is_cast_and_read():
    with od.check() as report:
        import torch_npu

        x = ones(1, 2, 2, 2).requires_grad_()
        y = torch.ops.npu.npu_format_cast(x, 2)
        assert (torch_npu.get_npu_format(x), torch_npu.get_npu_format(y)) == (torch_npu.Format.NCHW, 2)
        y.backward(3 * x.detach())
        assert torch.equal(y, x) and torch.equal(x.grad, 3 * x)
        with pytest.warns(UserWarning, match="allow_internal_format"):
            assert torch_npu.get_npu_format(torch_npu.npu_format_cast(x, 29)) == 2
    assert not report.findings and "format" in caveats(report)


def test_calls_on_a_private_format():
    with od.check() as report:
        import torch_npu

        torch.npu.config.allow_internal_format = True
        x = torch_npu.npu_format_cast(ones(2, 2), torch_npu.Format.FRACTAL_NZ)
        assert torch_npu.get_npu_format(x) == 29 and x.tolist() == [[1, 1], [1, 1]] and not report.findings
        x.neg()
        torch._foreach_norm([x])
        torch_npu.npu_format_cast_(x, 2).neg()
        weights = [nn.Conv2d(2, 2, 1, groups=groups).npu().weight for groups in (1, 2)]
        assert [str(torch_npu.get_npu_format(weight)) for weight in weights] == ["FRACTAL_Z", "NCHW"]
    assert kinds(report) == ["not_modelled", "refused"]


@pytest.mark.filterwarnings("ignore:.*capability")
def test_transfer_to_npu(monkeypatch):
    script = torch.jit.script
    with od.check() as report:
        assert not in_library("timm", "choose", "torch.cuda.is_available()")
        importlib.import_module("torch_npu.contrib.transfer_to_npu")
        assert in_library("timm", "is_usable", "torch.cuda.is_available()")
        assert in_library("accelerate", "choose", "torch.cuda.is_available()")
        assert not in_library("accelerate", "is_cuda_available", "torch.cuda.is_available()")
        assert torch.cuda.get_device_capability() is None is torch.cuda.get_device_properties(0).major
        monkeypatch.setenv("TORCH_NPU_DEVICE_CAPABILITY", "8.6")
        assert torch.cuda.get_device_capability() == (8, 6)
        assert torch.distributed.is_nccl_available() and torch.jit.script(ones) is ones
        assert torch.cuda.DoubleTensor([1]).dtype == torch.float32
        device = torch.device("cuda")
        assert device.type == "cuda" and nn.Linear(2, 2).to(device).weight.is_npu
        assert torch.ones(2, device=device).is_npu and torch.Generator(device).device.type == "npu"
        with device:
            assert torch.ones(2).is_npu
        with torch.cuda.amp.autocast(), torch.cuda.device(device):
            assert (ones(2, 2) @ ones(2, 2)).dtype == torch.float16
    assert not report.findings and torch.jit.script is script
