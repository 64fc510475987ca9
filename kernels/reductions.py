"""Reductions over the middle axis of a contiguous (outer, size, inner) block."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opdispatch.dtypes import ITEMSIZE, widened
from opdispatch.kernels.formulas import cast, widen
from opdispatch.kernels.jit import task
from opdispatch.kernels.jobs import Job, Operand, Routine, ceil_div
from opdispatch.kernels.memory import pointer, reader

WIDTH = 1024


def _sum_generic(source: np.ndarray, out: np.ndarray) -> None:
    wide = widen(source)
    out[...] = cast(wide.sum(1, dtype=wide.dtype), out.dtype.name)


@task
def _sum_task(dtype: str, wide: str) -> Callable[..., int]:
    def add_up(begin: int, end: int, data: Any, params: Any, scratch: int) -> int:
        size, inner = params[0], params[1]
        totals, blocks = pointer(scratch, wide), (inner + WIDTH - 1) // WIDTH
        for unit in range(begin, end):
            outer, first = unit // blocks, unit % blocks * WIDTH
            width = min(WIDTH, inner - first)
            for column in range(width):
                totals[column] = 0
            for row in range(outer * size, (outer + 1) * size):
                source = reader(data[0], dtype) + (row * inner + first)
                for column in range(width):
                    totals[column] += source[column]
            out = pointer(data[1], dtype) + (outer * inner + first)
            for column in range(width):
                out[column] = totals[column]
        return 0

    return add_up


def _sum_native(source: Operand, out: Operand) -> list[Job]:
    outer, size, inner = source.shape
    wide = "float64" if widened(source.dtype) == "float32" else widened(source.dtype)
    units = outer * ceil_div(inner, WIDTH)
    return [Job(_sum_task(source.dtype, wide), units, [size, inner], source.nbytes, WIDTH * ITEMSIZE[wide])]


reduce_sum = Routine(_sum_generic, _sum_native)
