"""Arrays on a GPU: how they come and go, their streams, and gradients across devices."""

import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gpus import IS_SIMULATED, needs_gpu, on_gpu, on_host
from helpers import assert_same, generic_kernels, sample

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.runtime.backends import devices, dlpack
from opdispatch.runtime.backends.cuda import foreign

pytestmark = [needs_gpu, pytest.mark.usefixtures("quick_switches")]
needs_cuda_torch = pytest.mark.skipif(IS_SIMULATED or not torch.cuda.is_available(), reason="PyTorch has no GPU")
X = sample([3, 4])


class ByInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


class ByDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(("wrap", "dtype"), [(ByInterface, "float16"), (ByDlpack, "bfloat16"), (ByDlpack, "int32")])
def test_foreign_arrays_are_read_and_written_in_place(wrap, dtype):
    x = sample([3, 4], dtype)
    given, out = wrap(on_gpu(x[::-1].T)), wrap(on_gpu(np.zeros((4, 3), x.dtype)))
    with od.trace() as trace:
        assert od.execute("Add", given, given, out=out) is out
    assert not trace.transfers
    assert_same(on_host(out), x[::-1].T + x[::-1].T)


def test_repeated_calls_skip_binding_and_see_new_arrays(monkeypatch):
    def calls(x):
        own, out = on_gpu(x), on_gpu(np.zeros_like(x))
        assert od.execute("Mul", own, 2.0, out=out) is out and od.execute("InplaceAdd", own, out) is own
        return on_host(od.execute("Neg", own))

    calls(X)
    with monkeypatch.context() as patch:
        patch.setattr(dispatch, "bind", None)
        assert_same(calls(X + 1), -((X + 1) + 2 * (X + 1)))
    assert_same(on_host(od.execute("Mul", on_gpu(X), 3.0)), 3 * X)


def test_an_executor_runs_on_other_arrays():
    executor = od.prepare("Neg", od.TensorSpec(X.shape, "float32"), out=od.TensorSpec(X.shape, "float32"))
    assert_same(on_host(executor.run(on_gpu(X))), -X)


def test_a_producers_stream_is_waited_for_and_then_waits(monkeypatch):
    gpu, orders = devices.named("cuda").gpu, []
    monkeypatch.setattr(gpu, "order", lambda earlier, later: orders.append((earlier, later)))
    result = od.execute("Neg", ByInterface(on_gpu(X), stream=77))
    od.execute("Neg", ByInterface(on_gpu(X), version=2, stream=None))
    result.__dlpack__(stream=88)
    assert orders == [(77, 1), (1, 77), (1, 88)]


def test_a_tensor_follows_its_producer_to_another_stream(monkeypatch):
    gpu, orders = devices.named("cuda").gpu, []
    monkeypatch.setattr(gpu, "order", lambda earlier, later: orders.append((earlier, later)))
    producer = ByInterface(on_gpu(X), stream=77)
    tensor = od.Tensor(producer)
    producer.__cuda_array_interface__["stream"] = 78
    od.execute("Neg", tensor)
    assert orders == [(78, 1), (1, 78)]


def test_a_pytorch_tensor_is_read_with_its_own_devices_stream(monkeypatch):
    """One on the host stands in, and no kernel runs."""
    backend, tensor = devices.named("cuda"), torch.ones(3, 4, dtype=torch.bfloat16)[1:].T
    streams = {tensor.device: SimpleNamespace(cuda_stream=0)}
    monkeypatch.setattr(foreign, "backend_of", lambda ordinal: backend)
    monkeypatch.setattr(torch.cuda, "current_stream", streams.get)
    array = foreign.adopted(tensor)
    assert (array.address, array.spec) == (tensor.data_ptr(), od.TensorSpec((4, 2), "bfloat16", (1, 4)))
    assert array.queue() == 1
    streams[tensor.device].cuda_stream = 77
    assert array.queue() == 77


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (torch.ones(2, requires_grad=True), "detach"),
        (torch.ones(2, dtype=torch.complex64).conj(), "resolve_conj"),
        (torch.ones(2).to_sparse(), "sparse"),
        (torch.empty(2, dtype=torch.float8_e4m3fnuz), "no dtype float8_e4m3fnuz"),
    ],
)
def test_pytorch_tensors_that_cannot_be_shared(tensor, message):
    with pytest.raises(od.DispatchError, match=message):
        foreign.adopted(tensor)


def test_a_producer_lives_until_the_work_is_done(monkeypatch):
    backend, progress = devices.named("cuda"), SimpleNamespace(is_done=False)
    monkeypatch.setattr(backend.gpu, "milestone", lambda: lambda: progress.is_done)
    producer = ByInterface(on_gpu(X))
    watched = weakref.ref(producer)
    od.execute("Neg", producer)
    del producer
    od.execute("Neg", on_gpu(X))
    gc.collect()
    was_kept = watched() is not None
    progress.is_done = True
    backend.synchronize()
    assert was_kept and watched() is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": 1}, "has a mask"),
        ({"typestr": ">f4"}, "byte order"),
        ({"strides": (6, 2)}, "whole elements"),
        ({"data": (0, False)}, "no memory"),
    ],
)
def test_arrays_that_a_gpu_cannot_read(changes, message):
    with pytest.raises(od.DispatchError, match=message):
        od.execute("Neg", ByInterface(on_gpu(X), **changes))


def test_a_read_only_out_is_refused():
    array = on_gpu(X)
    with pytest.raises(od.DispatchError, match="read-only"):
        od.execute("Neg", on_gpu(X), out=ByInterface(array, data=(array.address, True)))


def test_only_an_index_may_be_on_another_device():
    with pytest.raises(od.DispatchError, match="self is on cuda:0 and other is on cpu"):
        od.execute("Mul", on_gpu(X), X)
    with pytest.raises(od.DispatchError, match="self is on cpu and out is on cuda:0"):
        od.prepare("Neg", X, out=on_gpu(X))
    index = np.array([2, 0])
    for given in (index, [2, 0], [2, 0]):
        assert_same(on_host(od.execute("IndexSelect", on_gpu(X), 0, given)), X[index])
    with generic_kernels():
        for _ in range(2):
            assert_same(od.execute("IndexSelect", X, 0, on_gpu(index)), X[index])


def test_a_trace_shows_and_saves_the_transfers_of_a_fallback(tmp_path):
    x = on_gpu(sample([3], "int16"))
    with od.trace() as trace, generic_kernels():
        od.execute("Mul", x, x, arch="ascend910b")
    assert [launch.core for launch in trace.launches] == ["AiCpu"]
    assert [transfer[:3] for transfer in trace.transfers] == [("cuda:0", "cpu", 6)] * 2 + [("cpu", "cuda:0", 6)]
    assert "6 bytes from cuda:0 to cpu" in str(trace)
    trace.save(tmp_path / "trace.json")
    assert od.Trace.load(tmp_path / "trace.json").transfers == trace.transfers


def test_gradients_follow_a_tensor_across_devices():
    def gradients(device):
        x, w = od.Tensor(X, requires_grad=True), od.Tensor(X[0], requires_grad=True)
        y = od.execute("Mul", x.to(device), w.to(device))
        y = od.execute("SelectRange", od.execute("IndexSelect", y, 0, [2, 2, 0]), 1, 1, 3)
        assert y.device == device
        y.to("cpu").backward(sample([3, 2]))
        return x.grad, w.grad

    with generic_kernels():
        for ours, theirs in zip(gradients("cuda:0"), gradients("cpu"), strict=True):
            assert_same(ours, theirs)


def test_data_on_a_gpu_is_not_read_by_accident():
    with pytest.raises(od.DispatchError, match=r'to\("cpu"\)'):
        np.asarray(od.Tensor(X).to("cuda"))
    with pytest.raises(od.DispatchError, match="no cuda:999"):
        od.Tensor(X).to("cuda:999")


@pytest.mark.parametrize("dtype", ["bool", "int64", "bfloat16", "complex64"])
def test_capsules_agree_with_pytorchs(dtype):
    theirs = torch.ones(3, 4).to(getattr(torch, dtype))[1:].T
    borrowed = dlpack.borrow(theirs, None)
    assert borrowed[:2] == (theirs.data_ptr(), od.TensorSpec((4, 2), dtype, (1, 4)))
    stand_in = np.zeros(2, f"u{theirs.itemsize}")
    ours = torch.from_dlpack(dlpack.capsule_of(stand_in, dtype, (1, 0)))
    assert (ours.dtype, ours.data_ptr()) == (theirs.dtype, stand_in.ctypes.data)


@needs_cuda_torch
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_pytorch_on_a_stream_of_its_own(dtype):
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(4096, 4096, dtype=dtype, device="cuda")
        od.execute("Mul", x.T, x)  # compiled now, so that the next call overtakes the additions
        for _ in range(100):
            x += 1
        result = od.execute("Mul", x.T, x)
        x.zero_()
        taken = torch.from_dlpack(result)
        assert taken.data_ptr() == result.address and torch.equal(taken, torch.full_like(x, 100) * 100)


@needs_cuda_torch
def test_offsets_beyond_32_bits():
    x = torch.zeros(5, 1 << 30, dtype=torch.uint8, device="cuda")
    x[:, -1] = torch.arange(5)
    assert on_host(od.execute("Cast", x[:, -1], "float32")).tolist() == [0, 1, 2, 3, 4]


@needs_cuda_torch
def test_cupy_on_a_stream_of_its_own():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        result = od.execute("Neg", cupy.asarray(X)[::-1])
        taken = cupy.asarray(result)
        assert taken.data.ptr == result.address
        assert_same(taken.get(), -X[::-1])
