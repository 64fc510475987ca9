"""Vectorised sweeps along one row, for kernels that pass over a row several times while it is in the cache.

A sweep takes an `inline` function and a tuple of its operands, in which a pointer stands for each of its elements.
"""

import struct
from typing import Any

import numpy as np
from numba.extending import register_jitable

from opdispatch.kernels.cpu import traffic
from opdispatch.kernels.cpu.blocks import elements, write_row
from opdispatch.kernels.cpu.folding import combine
from opdispatch.kernels.cpu.jit import OPTIONS, inline
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.jobs import Operand

SUMMED_IN_FLOAT32 = 4096  # terms; the sums of such pieces are added in float64

# A sweep is vectorised before its caller is, so it must ask for wide vectors itself, and then cannot be inlined.
sweep = register_jitable(forceinline=False, **OPTIONS)


@sweep
def total(term: Any, operands: Any, size: int) -> float:
    use_wide_vectors()
    whole = 0.0
    for start in range(0, size, SUMMED_IN_FLOAT32):
        part = np.float32(0)
        for position in range(start, min(start + SUMMED_IN_FLOAT32, size)):
            part = combine("add", part, term(*elements(operands, position)))
        whole += part  # type: ignore[assignment]
    return whole


@sweep
def write(function: Any, operands: Any, upcoming: Any, size: int, out: Any, is_streamed: int) -> None:
    """Fill a row, while the upcoming input rows are fetched."""
    use_wide_vectors()
    write_row(function, operands, upcoming, size, out, traffic.ahead_of(out), 1, is_streamed != 0)


def streams(out: Operand, size: int) -> bool:
    """Whether a result in rows of this size is best written past the cache."""
    return out.nbytes >= traffic.STREAM_BYTES and size * out.itemsize >= traffic.MIN_STREAMED_ROW_BYTES


@inline
def element(x: Any) -> Any:
    return x


@inline
def product(x: Any, y: Any) -> Any:
    return x * y


@inline
def _deviation(x: Any, centre: Any) -> Any:
    return x - centre


@inline
def _squared_deviation(x: Any, centre: Any) -> Any:
    deviation = x - centre
    return deviation * deviation


@inline
def mean_and_squares(x: Any, size: int) -> tuple[float, float]:
    """A row's mean, and the sum of its squared deviations, by the corrected two-pass method."""
    centre = np.float32(total(element, (x,), size) / size)
    error = total(_deviation, (x, centre), size) / size
    squares = total(_squared_deviation, (x, centre), size) - size * error * error
    return centre + error, 0.0 if squares < 0 else squares


def as_word(number: float) -> int:
    """A float64's bits, as a job's params are 64-bit integers."""
    return struct.unpack("q", struct.pack("d", number))[0]
