"""Evenly spaced values."""

import numpy as np

from opdispatch.kernels.formulas import cast
from opdispatch.kernels.jobs import Routine


def _arange(start: np.ndarray, step: np.ndarray, out: np.ndarray) -> None:
    values = np.arange(out.size, dtype=start.dtype)
    values *= step
    values += start
    out[...] = cast(values, out.dtype.name)


arange = Routine(_arange)
