"""The interface between a Runner and its back end."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import assert_same, python, sample

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.runtime import backends
from opdispatch.runtime.runner import Runner

NUMPY = backends.NUMPY


class Remote:
    """An array that shows no more than the interface promises, as one on another device would."""

    def __init__(self, array):
        self.hidden = array
        self.flags = SimpleNamespace(writeable=array.flags.writeable, c_contiguous=array.flags.c_contiguous)


class RemoteBackend(backends.Backend):
    def __init__(self):
        self.waits = 0

    def actions(self, step, slots):
        (action,) = NUMPY.actions(step, slots)
        return [lambda held: action([getattr(x, "hidden", None) for x in held])]

    def allocator(self, spec):
        return lambda: Remote(NUMPY.allocator(spec)())

    def upload(self, value, dtype):
        return Remote(np.array(value, dtype))

    def may_overlap(self, first, second):
        return NUMPY.may_overlap(first.hidden, second.hidden)

    def overlaps(self, first, second):
        return NUMPY.overlaps(first.hidden, second.hidden)

    def is_same_view(self, first, second):
        return NUMPY.is_same_view(first.hidden, second.hidden)

    def byte_bounds(self, array):
        return NUMPY.byte_bounds(array.hidden)

    def synchronize(self):
        self.waits += 1


def remote_call(backend, op, *args):
    """A Runner for a call, and the values to run it on."""
    prepared = od.prepare(op, *args)
    values = [Remote(x) if isinstance(x, np.ndarray) else x for x in prepared._call.values]
    return Runner(prepared._plan, True, backend), values


def test_a_runner_touches_arrays_only_through_its_back_end():
    x, backend = sample([4, 4]), RemoteBackend()
    expected = 2 * x.T
    runner, values = remote_call(backend, "Muls", x.T, 2.0)
    assert_same(runner.run_afresh(values).hidden, expected)
    timings = []
    runner.run(values, [Remote(x)], timings)  # out overlaps the input
    assert_same(x, expected)
    assert backend.waits == len(timings) + 1


def test_outs_are_refused_on_any_back_end():
    memory = sample([6])
    runner, values = remote_call(RemoteBackend(), "Neg", memory[:4])
    with pytest.raises(od.DispatchError, match="overlaps part"):
        runner.run(values, [Remote(memory[2:])])


def test_choosing_a_back_end_takes_effect_on_a_call_already_cached():
    steps = []

    class Counting(type(NUMPY)):
        def actions(self, step, slots):
            return [lambda held: steps.append(step), *super().actions(step, slots)]

    x = sample([3])
    od.execute("Neg", x)
    with dispatch.use_backend(Counting()):
        assert_same(od.execute("Neg", x), -x)
    od.execute("Neg", x)
    assert len(steps) == 1


def test_scalar_functions_run_on_numpy_without_numba():
    script = """
import sys, numpy as np, opdispatch as od
from opdispatch.api import dispatch
from opdispatch.runtime import backends
with dispatch.use_backend(backends.NUMPY):
    print(od.prepare("Sigmoid", np.zeros(1, "f")).run(), "numba" in sys.modules)
"""
    assert python("-c", script).stdout == "[0.5] False\n"
