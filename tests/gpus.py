"""The GPU under test: a real one, or Numba's simulator under NUMBA_ENABLE_CUDASIM=1."""

import os

import numpy as np
import pytest

import opdispatch as od
from opdispatch.runtime.backends import devices

IS_SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"


def why_no_gpu():
    try:
        devices.named("cuda")
    except od.DispatchError as error:
        return str(error)
    return ""


needs_gpu = pytest.mark.skipif(bool(why_no_gpu()), reason=why_no_gpu())


def on_gpu(value):
    """A copy with the same strides of an array, or of each in a list. Anything else is passed on."""
    if isinstance(value, list):
        return list(map(on_gpu, value))
    return devices.moved(value, devices.named("cuda")) if isinstance(value, np.ndarray) else value


def on_host(array):
    return np.asarray(od.Tensor(array).to("cpu"))
