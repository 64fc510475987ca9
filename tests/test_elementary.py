"""The vocabulary of scalar functions: float32 in a kernel against float64, over the whole range."""

import math
import re

import numba
import numpy as np
import pytest
from helpers import assert_same

from opdispatch.kernels.cpu import lowering
from opdispatch.kernels.scalar import PRIMITIVES, elementary

lowering.lower_imported_modules()

SPECIALS = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-45, -1e-45, 3e38], "f4")
# The float32 values that lie nearest to multiples of pi / 2, in several ranges.
NEAR_QUARTER_TURNS = np.array([16367173 * 2.0**72, 10741887 * 2.0**11, 16573937 * 2.0**-16, np.pi, np.pi / 2], "f4")
UNARY = ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh", "erf", "floor", "ceil", "trunc", "rint")


def sweep(step):
    codes = np.arange(0, 1 << 32, step).astype(np.uint32)
    return np.concatenate([codes.view(np.float32), SPECIALS, NEAR_QUARTER_TURNS])


def run(kernel, *inputs):
    """The kernel's result, after checking that its loop has vector instructions and no call."""
    out = np.empty_like(inputs[0])
    kernel(*inputs, out)
    body = re.search(r"(?s)^define.*?^}", kernel.inspect_llvm(kernel.signatures[0]), re.MULTILINE)[0]
    assert re.search(r"<\d+ x float>", body)
    assert not re.search(r"call [^@]*@(?!llvm\.)|@llvm\.(exp|log|sin|cos|pow|tanh)\.", body)
    return out


def assert_within_4_ulp(actual, exact):
    nearest = exact.astype(np.float32)
    is_special = ~np.isfinite(nearest) | (exact == 0)
    assert_same(actual[is_special], nearest[is_special])
    assert_same(np.signbit(actual[~np.isnan(exact)]), np.signbit(exact[~np.isnan(exact)]))
    assert (abs(actual - exact) / np.spacing(abs(nearest)))[~is_special].max() <= 4


@pytest.mark.parametrize("name", UNARY)
@np.errstate(all="ignore")
def test_one_argument(name, full):
    function, x = getattr(elementary, name), sweep(251 if full else 4093)

    @numba.njit(error_model="numpy")
    def kernel(x, out):
        for i in range(x.size):
            out[i] = function(x[i])

    exact = np.vectorize(math.erf) if name == "erf" else getattr(np, name)
    assert_within_4_ulp(run(kernel, x), exact(x.astype(np.float64)))
    assert_same(function(x[::97]), exact(x[::97].astype(np.float64)).astype(np.float32), ulps=4, floor=1e-38)


@np.errstate(all="ignore")
def test_power():
    @numba.njit(error_model="numpy")
    def kernel(x, y, out):
        for i in range(x.size):
            out[i] = elementary.power(x[i], y[i])

    rng = np.random.default_rng(0)
    bases = np.concatenate([sweep(8191), rng.uniform(0.99, 1.01, 100_000).astype("f4")])
    bases = bases[~np.isnan(bases)]
    in_range = (rng.uniform(-110, 95, bases.size) / np.log(abs(bases))).astype("f4")
    x = np.concatenate([bases, bases, np.repeat(SPECIALS, SPECIALS.size)])
    y = np.concatenate([in_range, np.rint(in_range), np.tile(SPECIALS, SPECIALS.size)])
    assert_within_4_ulp(run(kernel, x, y), np.power(x.astype(np.float64), y.astype(np.float64)))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "complex64"])
def test_like_keeps_the_precision(dtype):
    @numba.njit
    def kernel(x):
        return np.full(1, elementary.where(x[0] != 0, x[0] * elementary.like(x[0], 3), x[0]))

    x = np.array([2], dtype)
    assert_same(kernel(x), 3 * x)
    assert_same(x * elementary.like(x, 3), 3 * x)


def test_the_cpu_has_an_entry_for_each_primitive():
    assert set(lowering.PRIMITIVE_FORMS) == PRIMITIVES
