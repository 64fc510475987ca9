"""The two phases, the plan cache, and what belongs to a thread or a task."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import Guarded, assert_same, python, sample

import opdispatch as od
from opdispatch.api import dispatch


def test_prepare_writes_nothing_and_run_sees_current_contents():
    a, b, out = sample((3, 4)), sample((4,)), Guarded((3, 4), "float32")
    executor = od.prepare("Mul", a, b, out=out.array)
    assert out.is_untouched() and "Mul" in str(executor)
    for _ in range(3):
        a += 1
        assert executor.run() is out.array
        assert_same(out.take(), a * b)
    assert_same(executor.run(a + 1, b), (a + 1) * b)
    assert out.is_untouched()


def test_a_plan_from_specs_runs_on_matching_arrays_only():
    executor = od.prepare("Mul", od.TensorSpec((4, 3), "float16", strides=(1, 4)), 2.0)
    x = sample((3, 4), "float16")
    assert_same(executor.run(x.T), x.T * 2)
    with pytest.raises(od.DispatchError, match="was prepared as"):
        executor.run(x.T.copy())
    with pytest.raises(od.DispatchError, match="has no data"):
        executor.run()


def test_each_run_gives_a_new_result():
    executor = od.prepare("Mul", sample((4,)), other=3)
    assert not np.shares_memory(executor.run(), executor.run())


def test_scalars_share_a_plan_unless_the_route_depends_on_them():
    x = sample((7,), "float16")
    assert od.prepare("Mul", x, 1.5).launches is od.prepare("Mul", x, 2.5).launches
    for value in (1.5, 2.5, 0.1, 1.5):
        assert_same(od.execute("Mul", x, value, arch="950"), (x.astype("f") * np.float32(value)).astype("e"))
    assert [len(od.prepare("Add", x, x, alpha).launches[0].inputs) for alpha in (1, 2, 1)] == [2, 3, 2]


def test_the_plan_cache_is_bounded(monkeypatch):
    caches = [dispatch._plans, dispatch._fast_path.shortcuts]
    for cache in caches:
        monkeypatch.setattr(cache, "capacity", 8)
    for size in range(1, 40):
        od.execute("Mul", np.ones(size, "float32"), 2)
    assert all(0 < len(cache) <= 8 for cache in caches)


def test_traces_and_architectures_nest():
    x = sample((2,))
    with od.trace() as outer, od.use_arch("310P"):
        od.execute("Mul", x, x)
        with od.trace() as inner, od.use_arch("A5"):
            od.execute("Mul", x, x)
            od.execute("Mul", x, x, arch="910A")
        od.execute("Mul", x, x)
    assert [launch.arch for launch in inner.launches] == ["ascend950", "ascend910"]
    assert [launch.arch for launch in outer.launches] == ["ascend310p", "ascend950", "ascend910", "ascend310p"]


def test_tasks_keep_their_own_trace_and_architecture():
    async def work(arch):
        with od.trace() as trace, od.use_arch(arch):
            for _ in range(2):
                await asyncio.sleep(0)
                od.execute("Mul", sample((2,)), 2)
        return [launch.arch for launch in trace.launches]

    async def both():
        return await asyncio.gather(work("910"), work("950"))

    assert asyncio.run(both()) == [["ascend910"] * 2, ["ascend950"] * 2]


def test_calls_from_several_threads(threads):
    threads(3)

    def work(seed):
        a, b = sample((600, 600), seed=seed), sample((600, 600), seed=seed + 50)
        with od.trace() as trace:
            is_right = all(np.array_equal(od.execute("Mul", a.T, b), a.T * b) for _ in range(10))
        return is_right, len(trace.launches)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(6))) == [(True, 20)] * 6


def test_the_last_write_wins_on_any_number_of_threads(threads):
    index, src = sample((700, 700), "int64", 0, 5), sample((700, 700))
    for dim in (0, 1):
        expected = np.zeros_like(src)
        np.put_along_axis(expected, index, src, dim)
        for count in (1, 2, 7):
            threads(count)
            assert_same(od.execute("Scatter", np.zeros_like(src), dim, index, src), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_call():
    script = """
import os, numpy as np, opdispatch as od
x = np.ones((1500, 1500), "f")
od.execute("Mul", x, x)
if not (child := os.fork()):
    os._exit(int(od.execute("Mul", x.T, 2).min()) + 40)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), od.get_num_threads())
"""
    assert python("-c", script, OPDISPATCH_NUM_THREADS="3").stdout == "42 3\n"


def test_the_environment_gives_the_default_architecture():
    script = "import opdispatch as od; print(od.prepare('Mul', od.TensorSpec([2], 'int8'), 2).launches[0].arch)"
    assert python("-c", script, OPDISPATCH_ARCH="Atlas 300I").stdout == "ascend310p\n"


def test_an_attribute_given_as_an_array_is_read_on_each_call():
    x = sample((3, 3), "int32")
    for dim in (0, 0, 1):
        assert_same(od.execute("Cumsum", x, np.array(dim)), x.cumsum(dim, "int64"))


def test_a_data_dependent_op_fills_the_start_of_an_out_of_the_upper_bound_s_shape():
    x, out = np.arange(6, dtype="float32"), np.zeros(6, "float32")
    assert od.execute("MaskedSelect", x, x > 3, out=out).tolist() == [4, 5] == out[:2].tolist()


def test_running_statistics_are_updated_in_any_byte_order():
    x, mean, variance = sample((4, 3)), np.zeros(3, ">f4"), np.ones(3, ">f4")
    od.execute("BatchNorm", x, None, None, mean, variance, True, 1.0)
    assert_same(mean.astype("float32"), x.mean(0), ulps=8)


def test_cached_calls_tell_layouts_attributes_and_outs_apart():
    x = sample((4, 4), "int32")
    for _ in range(2):
        for view in (x, x.T, x[::-1], x[:2], x.view("uint32").astype("int64"), x.astype(">i4")):
            for dims in ([0], [1], [0, 1]):
                assert_same(od.execute("Flip", view, dims), np.flip(view, dims).astype(view.dtype.name))
        square = x.copy()
        assert_same(od.execute("Flip", square, [0], out=x.copy()), x[::-1])
        assert_same(od.execute("Flip", square, [0], out=square), x[::-1])
