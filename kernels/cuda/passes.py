"""A formula over strided operands as one kernel: in vectors along the target's rows, or in transposed tiles."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numba import cuda, types

from opdispatch.core.dtypes import ITEMSIZE, is_complex
from opdispatch.core.layouts import broadcast_strides
from opdispatch.kernels.cuda.calls import VECTOR_BYTES, CallMaker, KernelCall, Limits, Placing
from opdispatch.kernels.cuda.primitives import CODES, Access, Load, LoadLanes, StoreFormula, advanced, quotient
from opdispatch.kernels.cuda.walking import BATCH, axes_of, locate, sweeper, walk_of
from opdispatch.kernels.formulas import Formula
from opdispatch.kernels.jobs import Operand

MAX_LANES = 8
MAX_WORDS = 500  # of a kernel's arguments, which may take 4 KiB
BANK_BYTES = 4  # of shared memory
LEAST_TILE_SHARE = 4  # an axis must fill one of this many parts of a tile's edge
ONLY_MOVED = ("hifloat8", "complex32")
# Those with no division and no library function, for which Numba's complex forms can raise.
COMPLEX_FUNCTIONS = ("copy", "mul", "add", "axpy", "sub", "sub_scaled", "neg", "square", "conj", "where", "eq", "ne")


@functools.cache
def _row_kernel(load: LoadLanes, store: StoreFormula) -> Callable[..., None]:
    def read(state: Any, position: int) -> Any:
        addresses, sizes, strides, lane_strides = state
        here = locate(addresses, sizes, strides, position)
        return here[-1], load(here, lane_strides)

    def write(state: Any, item: Any) -> None:
        store(item[0], item[1])

    sweep = sweeper(read, write)

    def rows(addresses: Any, sizes: Any, strides: Any, count: int, lane_strides: Any) -> None:
        sweep((addresses, sizes, strides, lane_strides), cuda.grid(1), count, cuda.gridsize(1))

    return rows


def _pitch(edge: int, itemsize: int) -> int:
    """The elements from one column of a tile to the next: so many that a row's fall into different banks."""
    return edge + max(1, BANK_BYTES // itemsize)


@functools.cache
def _tile_kernel(load: LoadLanes, store: StoreFormula, staged: int, edge: int, threads: int) -> Callable[..., None]:
    """Input number `staged` is read down its columns into shared memory, and reaches the formula by value."""
    itemsize = ITEMSIZE[load.dtypes[staged]]
    load_staged = Load(itemsize)
    code_type = getattr(types, CODES[itemsize])
    pitch = _pitch(edge, itemsize)
    after_staged = staged + 1

    def read_column(state: Any, position: int) -> Any:
        _, corner, across, down, width, height = state
        column = quotient(position, edge)
        row = position - column * edge
        address = corner[staged] + min(column, width - 1) * across[staged] + min(row, height - 1) * down[staged]
        return column * pitch + row, load_staged(address)

    def stage(state: Any, item: Any) -> None:
        state[0][item[0]] = item[1]

    def read_row(state: Any, position: int) -> Any:
        tile, corner, across, down, width, _ = state
        row = quotient(position, edge)
        column = position - row * edge
        here = advanced(advanced(corner, down, row), across, min(column, width - 1))
        code: Any = np.int64(tile[column * pitch + row])
        inputs = here[:staged] + (code,) + here[after_staged:]  # noqa: RUF005 (Numba cannot unpack into a tuple)
        return column < width, here[-1], load(inputs, across)

    def write(state: Any, item: Any) -> None:
        is_inside, address, inputs = item
        if is_inside:
            store(address, inputs)

    fill, drain = sweeper(read_column, stage), sweeper(read_row, write)

    def tiles(addresses: Any, sizes: Any, strides: Any, count: int, across: Any, down: Any, extents: Any) -> None:
        # Sized at the launch. Numba's simulator can give each thread its own copy of an array of fixed size.
        tile = cuda.shared.array(0, code_type)
        thread = np.int64(cuda.threadIdx.x)
        for number in range(np.int64(cuda.blockIdx.x), count, cuda.gridDim.x):
            band = quotient(number, sizes[0])
            width = min(edge, extents[0] - (number - band * sizes[0]) * edge)
            height = min(edge, extents[1] - band % sizes[1] * edge)
            state = (tile, locate(addresses, sizes, strides, number), across, down, width, height)
            fill(state, thread, edge * edge, threads)
            cuda.syncthreads()
            drain(state, thread, height * edge, threads)
            cuda.syncthreads()

    return tiles


class _Pass:
    def __init__(self, formula: Formula, inputs: Sequence[Operand], target: Operand, limits: Limits) -> None:
        spread = [x._replace(strides=broadcast_strides(x.shape, x.strides, target.shape)) for x in inputs]
        self.operands = [*spread, target]
        self.axes = axes_of(target.shape, self.operands)
        self.store = StoreFormula(formula, tuple(x.dtype for x in inputs))
        self.limits = limits

    def call(self, placings: tuple[Placing, ...]) -> KernelCall:
        crosswise = next(self._crosswise_inputs(), None)
        return self._in_tiles(*crosswise, placings) if crosswise else self._in_rows(placings)

    def _crosswise_inputs(self) -> Iterator[tuple[int, int]]:
        """Each input that is contiguous along another axis than the target's innermost, and that axis."""
        inner = self.axes[0]
        for position, x in enumerate(self.operands[:-1]):
            if abs(inner.strides[position]) <= x.itemsize or x.itemsize == VECTOR_BYTES:
                continue
            for number, axis in enumerate(self.axes):
                fills_tiles = min(inner.size, axis.size) * LEAST_TILE_SHARE >= self.limits.tile
                if fills_tiles and abs(axis.strides[position]) == x.itemsize:
                    yield position, number

    def _in_tiles(self, staged: int, down_axis: int, placings: tuple[Placing, ...]) -> KernelCall:
        across, down = self.axes[0], self.axes[down_axis]
        outer = [axis for number, axis in enumerate(self.axes) if number not in (0, down_axis)]
        edge = self.limits.tile
        accesses = self._accesses(placings, lanes=1)
        accesses[staged] = "by_value"
        load = LoadLanes(self.store.dtypes, tuple(accesses), lanes=1)
        sizes, strides, count = walk_of([across.in_steps_of(edge), down.in_steps_of(edge), *outer])
        params = (sizes, strides, count, across.strides, down.strides, (across.size, down.size))
        kernel = _tile_kernel(load, self.store, staged, edge, self.limits.threads)
        itemsize = self.operands[staged].itemsize
        return KernelCall(kernel, min(count, self.limits.blocks), params, edge * _pitch(edge, itemsize) * itemsize)

    def _in_rows(self, placings: tuple[Placing, ...]) -> KernelCall:
        inner, *outer = self.axes
        widest = max(
            x.itemsize
            for x, stride in zip(self.operands, inner.strides, strict=True)
            if stride or x is self.operands[-1]
        )
        lanes = min(MAX_LANES, VECTOR_BYTES // widest)
        if inner.size % lanes or not self._is_vector(-1, placings, lanes):
            lanes = 1
        load = LoadLanes(self.store.dtypes, tuple(self._accesses(placings, lanes)), lanes)
        sizes, strides, count = walk_of([inner.in_steps_of(lanes), *outer])
        blocks = self.limits.blocks_for(count, BATCH)
        return KernelCall(_row_kernel(load, self.store), blocks, (sizes, strides, count, inner.strides))

    def _is_vector(self, position: int, placings: tuple[Placing, ...], lanes: int) -> bool:
        itemsize = self.operands[position].itemsize
        inner, *outer = (axis.strides[position] for axis in self.axes)
        are_rows_aligned = not any(stride % (lanes * itemsize) for stride in outer)
        return placings[position] == Placing.ALIGNED and inner == itemsize and are_rows_aligned

    def _accesses(self, placings: tuple[Placing, ...], lanes: int) -> list[Access]:
        return [self._access(position, placings, lanes) for position in range(len(self.store.dtypes))]

    def _access(self, position: int, placings: tuple[Placing, ...], lanes: int) -> Access:
        if placings[position] == Placing.BY_VALUE:
            return "by_value"
        if lanes == 1 or self.axes[0].strides[position] == 0:
            return "repeated"
        return "vector" if self._is_vector(position, placings, lanes) else "strided"


def _only_moves(formula: Formula | int, dtypes: Sequence[str], dtype: str) -> bool:
    if isinstance(formula, int):
        return dtypes[formula] == dtype
    return formula.function == "copy" and formula.dtype == dtype and _only_moves(formula.arguments[0], dtypes, dtype)


def can_compute(formula: Formula | int, dtypes: Sequence[str]) -> bool:
    """Whether a GPU has every function of a formula, for inputs of these dtypes. It has none of a user's own."""
    if isinstance(formula, int):
        return True
    involved = [formula.dtype, *(dtypes[x] if isinstance(x, int) else x.dtype for x in formula.arguments)]
    if not isinstance(formula.function, str) or any(dtype in ONLY_MOVED for dtype in involved):
        return False
    if any(map(is_complex, involved)) and formula.function not in COMPLEX_FUNCTIONS:
        return False
    return all(can_compute(argument, dtypes) for argument in formula.arguments)


def pass_calls(formula: Formula, inputs: Sequence[Operand], target: Operand, limits: Limits) -> CallMaker | None:
    """What writes the formula's value to a target that is not empty, or None if there is no kernel for it."""
    dtypes = [x.dtype for x in inputs]
    if len(inputs) == 1 and _only_moves(formula, dtypes, target.dtype):  # one kernel serves each item size
        code = CODES[target.itemsize]
        formula, inputs, target = (
            Formula("copy", code, (0,)),
            [inputs[0]._replace(dtype=code)],
            target._replace(dtype=code),
        )
    elif not can_compute(formula, dtypes):
        return None
    planned = _Pass(formula, inputs, target, limits)
    most_words = (len(planned.axes) + 3) * (len(planned.operands) + 1)
    return planned.call if most_words <= MAX_WORDS else None
