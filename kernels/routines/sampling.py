"""Random draws, by NumPy's generators, and the unpacking of a dropout mask."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.core.dtypes import INTEGER, kind, widened
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jobs import BadData, Routine, ceil_div


def _drawing(draw: Callable[..., np.ndarray], inputs: int = 0) -> Routine:
    """A routine that takes its inputs, then a seed and an offset or neither, then the output."""

    def generic(*operands: np.ndarray, **params: Any) -> None:
        *key, out = operands[inputs:]
        # Each pair starts a stream of its own, so calls share no values however close their offsets are.
        seed = np.array(key, "<u8").view("<u4") if key else None
        values = draw(np.random.default_rng(seed), *operands[:inputs], out, **params)
        out[...] = cast(values, out.dtype.name).reshape(out.shape)

    return Routine(generic)


def _rounded_below(values: np.ndarray, dtype: str, low: float, high: float) -> np.ndarray:
    """Round to a floating dtype. A value that reaches the end of the range wraps to its start, as in PyTorch."""
    values = cast(values, dtype)
    values[widen(values).real >= np.array([high], np.float64)] = cast(np.array(low), dtype)
    return values


def _normal(rng: np.random.Generator, out: np.ndarray, *, mean: float, std: float) -> np.ndarray:
    values = rng.standard_normal(out.size, np.dtype(widened(out.dtype.name)))
    values *= std
    values += mean
    return values


def _uniform(rng: np.random.Generator, out: np.ndarray, *, low: float, high: float) -> np.ndarray:
    return _rounded_below(rng.uniform(low, high, out.size), out.dtype.name, low, high)


def _integers(rng: np.random.Generator, out: np.ndarray, *, low: int, high: int, lost_bits: int) -> np.ndarray:
    """The values are the multiples of 2 ** lost_bits in the range, or its start if it holds none."""
    last = (high - 1) >> lost_bits
    first = min(ceil_div(low, 1 << lost_bits), last)
    values = np.maximum(rng.integers(first, last, out.size, endpoint=True) << lost_bits, low)
    return values if kind(out.dtype.name) <= INTEGER else _rounded_below(values, out.dtype.name, low, high)


def _bernoulli(rng: np.random.Generator, prob: np.ndarray, out: np.ndarray) -> np.ndarray:
    return rng.random(out.size) < prob


def _multinomial(rng: np.random.Generator, given: np.ndarray, out: np.ndarray, *, replacement: bool) -> np.ndarray:
    weights = np.atleast_2d(given).astype(np.float64)
    count = out.shape[-1]
    is_bad = ~np.isfinite(weights) | (weights < 0)
    if is_bad.any():
        raise BadData(f"self holds {weights[is_bad][0]}, but weights must be finite and not negative")
    largest = weights.max(1, keepdims=True)
    if not largest.all():
        raise BadData(f"row {largest.argmin()} of self has only zero weights")
    weights /= largest
    if replacement or count == 1:
        bounds = weights.cumsum(1)
        # Complex numbers sort by their real part first, so one search serves all rows.
        rows = np.arange(len(weights))[:, None]
        keys = rows + 1j * (bounds / bounds[:, -1:])
        points = rows + 1j * rng.random((len(weights), count))
        return np.searchsorted(keys.ravel(), points, side="right") - rows * weights.shape[1]
    # Drawing without replacement is a race: each category arrives after an exponential time, at its weight's rate.
    arrivals = rng.standard_exponential(weights.shape) / weights
    earliest = np.argpartition(arrivals, count - 1)[:, :count]
    order = np.take_along_axis(arrivals, earliest, axis=1).argsort()
    return np.take_along_axis(earliest, order, axis=1)


def _unpack_bits(mask: np.ndarray, out: np.ndarray) -> None:
    out[...] = np.unpackbits(mask, count=out.size, bitorder="little").view(bool).reshape(out.shape)


normal = _drawing(_normal)
uniform = _drawing(_uniform)
integers = _drawing(_integers)
bernoulli = _drawing(_bernoulli, inputs=1)
multinomial = _drawing(_multinomial, inputs=1)
unpack_bits = Routine(_unpack_bits)
