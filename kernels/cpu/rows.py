"""Vectorised sweeps along one row, for kernels that pass over a row several times while it is in the cache.

A sweep takes an `inline` function of a position and some operands, and the tuple of those operands.
"""

import struct
from typing import Any

import numpy as np
from numba.extending import register_jitable

from opdispatch.kernels.cpu.copies import stream_bytes
from opdispatch.kernels.cpu.folding import combine
from opdispatch.kernels.cpu.jit import OPTIONS, inline
from opdispatch.kernels.cpu.native import use_wide_vectors
from opdispatch.kernels.cpu.pointers import address_of, prefetch
from opdispatch.kernels.cpu.tiles import STREAM_BYTES, STREAMED_TILE_BYTES
from opdispatch.kernels.jobs import CACHE_LINE, Operand

STAGE_BYTES = STREAMED_TILE_BYTES
MIN_STREAMED_ROW_BYTES = 8 * CACHE_LINE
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
            part = combine("add", part, term(position, *operands))
        whole += part  # type: ignore[assignment]
    return whole


@sweep
def write(value: Any, operands: Any, size: int, out: Any, stage: Any, is_streamed: int, upcoming: Any) -> None:
    """Fill a row. A streamed one goes through `stage` in pieces, between which the upcoming input row is fetched."""
    use_wide_vectors()
    itemsize = address_of(out + 1) - address_of(out)
    start = 0
    while start < size:
        target = out + start
        count = size - start
        address = address_of(target)
        if is_streamed:
            # Each piece but the last ends on a cache line.
            target = stage
            count = min(count, (STAGE_BYTES - (address & (CACHE_LINE - 1))) // itemsize)
            for position in range(start, start + count, CACHE_LINE // itemsize):
                prefetch(upcoming + position)
        for position in range(count):
            target[position] = value(start + position, *operands)
        if is_streamed:
            stream_bytes(address_of(stage), address, count * itemsize)
        start += count


def streams(out: Operand, size: int) -> bool:
    """Whether a result in rows of this size is best written past the cache."""
    return out.nbytes >= STREAM_BYTES and size * out.itemsize >= MIN_STREAMED_ROW_BYTES


@inline
def element(position: int, x: Any) -> Any:
    return x[position]


@inline
def product(position: int, x: Any, y: Any) -> Any:
    return x[position] * y[position]


@inline
def _deviation(position: int, x: Any, centre: Any) -> Any:
    return x[position] - centre


@inline
def _squared_deviation(position: int, x: Any, centre: Any) -> Any:
    deviation = x[position] - centre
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
