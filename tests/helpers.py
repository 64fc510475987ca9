"""Arrays, comparisons and launch lists for the tests."""

import contextlib
import importlib.util
import io
import json
import os
import subprocess
import sys
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import strategies as st

import opdispatch as od
from opdispatch.api import dispatch
from opdispatch.cli import main
from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.dtypes import BOOL, COMPLEX, DTYPES, INTEGER, REAL_OF, kind, widened
from opdispatch.runtime import backends

ARCHS = ("ascend910", "ascend310p", "ascend310b", "ascend910b", "ascend950")
GUARD = 0xA5
_IS_INSTALLED = {"hifloat8": importlib.util.find_spec("en_dtypes"), "complex32": hasattr(ml_dtypes, "complex32")}
RUNNABLE = [dtype for dtype in DTYPES if _IS_INSTALLED.get(dtype, True)]  # the rest can only be planned here


def sample(shape, dtype="float32", low=-4, high=4, seed=0):
    """Random values in [low, high)."""
    rng = np.random.default_rng([seed, *shape])
    if kind(dtype) == BOOL:
        values = rng.random(shape) < 0.5
    elif kind(dtype) == INTEGER:
        low = max(low, 0) if dtype.startswith("u") else low
        values = rng.integers(np.ceil(low), max(np.ceil(high), np.ceil(low) + 1), shape)
    else:
        values = rng.uniform(low, high, shape)
        values = values + 1j * rng.uniform(low, high, shape) if kind(dtype) == COMPLEX else values
    return np.asarray(values).astype(widened(dtype)).astype(numpy_dtype(dtype))


def edge_sample(shape, dtype, seed=0):
    """Zeros, infinities, NaN and the ends of the dtype's range, in a random order."""
    if kind(dtype) in (BOOL, COMPLEX):
        return sample(shape, dtype, seed=seed)
    if kind(dtype) == INTEGER:
        limits = np.iinfo(dtype)
        values = np.array([0, 1, limits.min, limits.max, max(limits.min, -1)], dtype)
    else:
        limits = ml_dtypes.finfo(numpy_dtype(dtype))
        values = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, limits.max, limits.min, limits.tiny], "f8")
    return np.resize(np.random.default_rng(seed).permutation(values), shape).astype(numpy_dtype(dtype))


def relaid(x, layout):
    """The same values in another layout; `broadcast` repeats the first slice instead."""
    if x.ndim == 0 or x.size == 0 or layout == "contiguous":
        return x
    if layout == "broadcast":
        return np.broadcast_to(x[:1], x.shape)
    room = np.zeros([2 * size + 1 for size in x.shape[::-1]], x.dtype).T
    view = room[(slice(1, None, 2),) * x.ndim] if layout == "strided" else np.flip(x.copy())
    view[...] = x
    return view


@st.composite
def views(draw, shape, dtype, writable=False):
    """A view of any order, step and direction into a larger random array."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 2, 3, -1] + [0] * (not writable))) for _ in shape]
    room = [size * abs(step) + 1 + draw(st.integers(0, 2)) for size, step in zip(shape, steps, strict=True)]
    base = sample([room[axis] for axis in order], dtype, seed=draw(st.integers(0, 9))).transpose(np.argsort(order))
    cut = base[(*(slice(None, None, step or None) for step in steps), ...)]
    cut = cut[(*(slice(size if step else 1) for size, step in zip(shape, steps, strict=True)), ...)]
    return cut if writable else np.broadcast_to(cut, shape)


shapes = st.lists(st.sampled_from([0, 1, 1, 2, 3, 5, 17, 33]), min_size=1, max_size=3).map(tuple)


class Guarded:
    """An output inside a larger block of guard bytes."""

    def __init__(self, shape, dtype, step=1):
        dtype, size = np.dtype(dtype), int(np.prod(shape))
        self._block = np.full((size * step + 64) * dtype.itemsize, GUARD, np.uint8)
        self.array = self._block.view(dtype)[32 : 32 + size * step : step].reshape(shape)
        self._own = self._block.reshape(-1, dtype.itemsize)[32 : 32 + size * step : step]

    def is_untouched(self):
        return bool((self._block == GUARD).all())

    def take(self):
        """The result, after checking that nothing round it was written."""
        result = self.array.copy()
        self._own[...] = GUARD
        assert self.is_untouched(), "a guard value was overwritten"
        return result


def to_torch(x):
    """A contiguous copy. PyTorch has no hifloat8, so that comes as float32."""
    if x.dtype.name == "hifloat8":
        return torch.from_numpy(x.astype("float32"))
    flat = torch.tensor(np.frombuffer(x.tobytes(), np.uint8))
    dtype = getattr(torch, x.dtype.name)
    return flat.view(dtype).reshape(x.shape) if x.size else torch.empty(x.shape, dtype=dtype)


def to_numpy(tensor):
    dtype = numpy_dtype(str(tensor.dtype).removeprefix("torch."))
    if tensor.numel() == 0:
        return np.empty(tensor.shape, dtype)
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().reshape(-1))
    return flat.view(torch.uint8).numpy().view(dtype).reshape(tensor.shape)


def assert_same(actual, expected, ulps=0, floor=1.0):
    """Equal shapes, dtypes and values. With `ulps`, within so many steps at max(|expected|, floor)."""
    actual, expected = (to_numpy(x) if isinstance(x, torch.Tensor) else np.asarray(x) for x in (actual, expected))
    assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name)
    dtype = actual.dtype.name
    actual, expected = actual.astype(widened(dtype)), expected.astype(widened(dtype))
    if ulps and kind(dtype) > INTEGER:
        error = ulps * float(ml_dtypes.finfo(numpy_dtype(REAL_OF.get(dtype, dtype))).eps)
        np.testing.assert_allclose(actual, expected, rtol=error, atol=error * floor)
    else:
        np.testing.assert_array_equal(actual, expected)


def launched(op, *args, **kwargs):
    """A call's kernels, with `@AiCpu` after those on that core."""
    launches = od.prepare(op, *args, **kwargs).launches
    return [launch.kernel + "@AiCpu" * (launch.core == "AiCpu") for launch in launches]


def generic_kernels():
    """Run every step in its NumPy form, as AiCpu launches do."""
    return dispatch.use_backend(backends.NUMPY)


def needs_aten(name):
    """Skips a test where this torch lacks the overload."""
    packet, _, overload = name.partition(".")
    is_present = hasattr(getattr(torch.ops.aten, packet, None), overload or "default")
    return pytest.mark.skipif(not is_present, reason=f"torch {torch.__version__} has no aten::{name}")


def python(*arguments, cwd=None, **environment):
    """Run Python in a new process."""
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, timeout=600)


def cli(*arguments):
    """The command line's exit status, stdout and stderr."""
    out, err = io.StringIO(), io.StringIO()
    argv = mock.patch.object(sys, "argv", ["opdispatch", *map(str, arguments)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as exit:
        main()
    return exit.value.code, out.getvalue(), err.getvalue()


def checked(folder, script, *options, launcher=(), script_arguments=()):
    """Run `opdispatch check` on a script in a folder. Returns the process and the report."""
    (folder / "script.py").write_text(script)
    report = folder / "report.json"
    command = [*launcher, "script.py", *script_arguments]
    done = python("-m", "opdispatch", "check", "--report", report, *options, *command, cwd=folder)
    assert report.exists(), done.stderr
    return done, json.loads(report.read_text())
