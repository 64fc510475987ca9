"""Cost grows no faster than the work. These count calls and bytes."""

import sys
import tracemalloc

import numpy as np
import pytest

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.runtime.backends.cpu import CpuBackend
from opdispatch.runtime.backends.plain_numpy import NumpyBackend
from opdispatch.traces.joining import joined


def calls_made(work, size):
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        work(size)
    finally:
        sys.setprofile(None)
    return count


def cat(count):
    od.execute("Cat", [np.ones(3, "f4") for _ in range(count)])


def stack_strided(count):
    od.execute("Stack", [np.ones(6, "f4")[::2] for _ in range(count)], out=np.empty((count, 3), "f4"))


def chain_of_gradients(count):
    result = od.Tensor(np.ones(1, "f4"), requires_grad=True)
    for _ in range(count):
        result = od.execute("Mul", result, 1.0)
    result.backward()


def join_traces(count):
    joined([od.Trace([od.Launch("Mul", "Mul", "AiCore", call=0, group=0)])] * count)


@pytest.mark.parametrize("work", [cat, stack_strided, chain_of_gradients, join_traces])
def test_eight_times_the_items_cost_about_eight_times_the_calls(work):
    with dispatch.use_backend(NumpyBackend()):
        work(3)
        assert calls_made(work, 400) < 9 * calls_made(work, 50)


REDUCTIONS = [
    ("ReduceSum", "bool", (), np.sum),
    ("ReduceSum", "int8", ([0],), lambda x: x.sum(0)),
    ("ReduceSum", "float16", ([1], False, "float32"), lambda x: x.sum(1, "f4")),
    ("Mean", "uint8", ([1], False, "float32"), lambda x: x.mean(1)),
    ("Amax", "bool", ([1],), lambda x: x.max(1)),
    ("Any", "int8", ([1],), lambda x: x.any(1)),
    ("LinalgVectorNorm", "int8", (2.0, [1], False, "float32"), lambda x: np.linalg.norm(x.astype("f8"), axis=1)),
    ("ArgMin", "int8", (1,), lambda x: x.argmin(1)),
    ("MaxDim", "bool", (1,), lambda x: x.max(1)),
    ("Cumsum", "bool", (1,), lambda x: x.cumsum(1)),
    ("Cumsum", "int8", (0,), lambda x: x.cumsum(0)),
]


def result_and_extra_bytes(*call):
    od.execute(*call)  # compiles
    tracemalloc.start()
    try:
        result = od.execute(*call)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return result, peak - kept


@pytest.mark.parametrize("backend", [CpuBackend(), NumpyBackend()], ids=["native", "numpy"])
@pytest.mark.parametrize(("op", "dtype", "arguments", "reference"), REDUCTIONS)
def test_a_narrow_input_is_not_widened_whole(backend, op, dtype, arguments, reference, monkeypatch):
    monkeypatch.setattr("opdispatch.runtime.buffer_pool.LARGE", 1 << 40)  # a reused block would not be counted
    dispatch.runner_for.cache_clear()
    x = np.random.default_rng(0).integers(-100, 100, (2000, 2051), "i1").astype(dtype)
    with dispatch.use_backend(backend):
        result, extra = result_and_extra_bytes(op, x, *arguments)
    dispatch.runner_for.cache_clear()
    assert extra < x.nbytes
    np.testing.assert_allclose(result[0] if isinstance(result, tuple) else result, reference(x), rtol=1e-6)


def test_a_histogram_is_counted_in_blocks():
    x = np.resize(np.arange(4, dtype="i1"), 8_000_000)
    counts, extra = result_and_extra_bytes("Histc", x, 4, 0, 0)
    assert extra < x.nbytes
    assert counts.tolist() == [np.array(2_000_000).astype(counts.dtype)] * 4


def test_a_running_sum_carries_across_blocks():
    x = np.ones(300_000, "i1")
    with dispatch.use_backend(NumpyBackend()):
        assert np.array_equal(od.execute("Cumsum", x, 0), x.cumsum())
