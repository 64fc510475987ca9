"""A cached call has the outcome of a first one."""

import enum
import random
from fractions import Fraction

import numpy as np
import pytest

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.runtime.backends.plain_numpy import NumpyBackend


class Sub(np.ndarray):
    pass


Name = enum.Enum("Name", {"mul": "Mul", "chip": "ascend910b"}, type=str)


def matrix():
    return np.arange(1, 5, dtype="f4").reshape(2, 2)


def read_only():
    array = matrix()
    array.flags.writeable = False
    return array


NUMBERS = [0, 1, 2, True, False, 1.0, 0.0, -0.0, 1j, 2**63, -(2**63) - 1, 10**400, Fraction(1), np.True_]
NUMBERS += [np.dtype(code).type(value) for code in "bBhHiIlLqQefd" for value in (0, 1)]
NUMBERS += [np.uint64(2**63), np.ulonglong(2**64 - 1), np.array(1), np.array(2**63, "u8"), np.ma.masked]
NUMBERS += [np.array(2.0).view(Sub), matrix().view(Sub), np.ma.array(1.0)]
ONES = (1, 1.0, True, np.int64(1), np.float64(1), np.True_, Fraction(1), np.array(1))
LISTS = [container([one]) for container in (list, tuple) for one in ONES] + [range(1, 2), 1, 1.0, []]


def with_outs(kind):
    memory = np.arange(8, dtype="f4")
    x = memory[:4].reshape(2, 2)
    outs = {"other": matrix(), "self": x, "view": x[:], "part": memory[2:6].reshape(2, 2), "read-only": read_only()}
    return od.execute("Mul", x, 2.0, out=outs[kind])


CALLS = {
    "scalar": (lambda value: od.execute("Mul", matrix(), value), NUMBERS),
    "first scalar": (lambda value: od.execute("Sub", value, matrix()), NUMBERS),
    "guarded scalar": (lambda value: od.execute("Add", matrix(), matrix(), value), NUMBERS),
    "in place": (lambda value: od.execute("InplaceMul", matrix(), value), NUMBERS),
    "int": (lambda value: od.execute("Cumsum", matrix(), value), NUMBERS),
    "flag": (lambda value: od.execute("ReduceSum", matrix(), [0], value), NUMBERS),
    "list": (lambda value: od.execute("ReduceSum", matrix(), value), LISTS),
    "out": (with_outs, ["other", "self", "view", "part", "read-only"]),
    "op": (lambda value: od.execute(value, matrix(), 2.0), ["Mul", Name.mul]),
    "arch": (lambda value: od.execute("Abs", matrix(), arch=value), [910, 910.0, "ascend910b", Name.chip, []]),
    "api": (lambda value: od.execute("Abs", matrix(), api=value), ["aclnn", "aclop", b"aclnn", None, []]),
    "fuse": (lambda value: od.execute("Abs", matrix(), fuse=value), [True, 1.0, 0, None, []]),
}


def outcome(call, value):
    try:
        result = call(value)
    except od.DispatchError as error:
        return str(error), error.status, error.chip_refuses
    return type(result), result.dtype, result.shape, result.tobytes()


def cold_outcome(call, value):
    dispatch._fast_path.shortcuts.clear()
    dispatch._plans.clear()
    return outcome(call, value)


@pytest.mark.parametrize("name", CALLS)
def test_no_earlier_call_changes_an_outcome(name):
    call, values = CALLS[name]
    with dispatch.use_backend(NumpyBackend()):
        cold = [cold_outcome(call, value) for value in values]
        for seed in range(4):
            dispatch._fast_path.shortcuts.clear()
            for position in random.Random(seed).sample(2 * list(range(len(values))), 2 * len(values)):
                assert outcome(call, values[position]) == cold[position], values[position]


def test_zeros_of_either_sign_have_their_own_shortcuts():
    @od.custom_op("Stamp", shape=lambda x, value=1.0: x)
    def stamp(x, value, out):
        out[...] = value

    signs = [np.signbit(od.execute("Stamp", matrix(), zero)).all() for zero in (0.0, -0.0, 0.0)]
    assert signs == [False, True, False]


def test_an_executor_notices_an_array_that_was_changed_in_place():
    x = matrix().copy()
    executor = od.prepare("Mul", x, 2.0)
    executor.run()
    x.resize(1, refcheck=False)
    with pytest.raises(od.DispatchError, match="was prepared as"):
        executor.run()


def test_an_executor_keeps_the_dims_that_it_was_prepared_with():
    dims = [0]
    executor = od.prepare("ReduceSum", matrix(), dims)
    dims[0] = 1
    assert executor.run().tolist() == executor.run().tolist() == [4, 6]
