"""A formula over strided operands, run as one pass over cache-sized tiles.

The formula becomes a short program of compiled loops, which one driver calls by address for each tile. So what
compiles is a loop for each function, cast and layout, and not one for each combination of them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.layouts import broadcast_strides, merge_axes
from opdispatch.kernels.cpu import copies, traffic
from opdispatch.kernels.cpu.function_loops import fetching_loop, plain_loop
from opdispatch.kernels.cpu.lowering import compilable
from opdispatch.kernels.cpu.pointers import RAW
from opdispatch.kernels.cpu.tile_programs import IN_SCRATCH, driver
from opdispatch.kernels.formulas import Formula, Function
from opdispatch.kernels.jobs import CACHE_LINE, Job, Operand, ceil_div

TILE_BYTES = 16 << 10
TRANSPOSED_ROW_BYTES = 18 * CACHE_LINE  # with a power of two, a column's lines would evict each other from the cache
TRANSPOSED_TILE_BYTES = 192 * TRANSPOSED_ROW_BYTES  # many rows, so that each run read from memory is long
CACHED_TRANSPOSED_TILE_BYTES = 32 * TRANSPOSED_ROW_BYTES  # fits the nearest cache
NARROW_COLUMNS = 16  # with fewer columns, a tile is packed so that loops can run over it as one row
SMALL_TILE = 4 * NARROW_COLUMNS  # elements; fewer do not pay for the calls
MIN_FETCHED_COLUMNS = 64


class _Place(NamedTuple):
    """Where a tile of an operand or an intermediate lies. Strides are in bytes."""

    operand: int
    offset: int
    strides: tuple[int, ...]
    dtype: str

    @property
    def is_run(self) -> bool:
        return self.strides[-1] == ITEMSIZE[self.dtype]


def _arrange(target: Operand, inputs: Sequence[Operand]) -> tuple[list[int], list[list[int]], bool]:
    """The shape to walk and each operand's strides, the target's last, and whether an input is read crosswise."""
    strides = [broadcast_strides(x.shape, x.strides, target.shape) for x in (*inputs, target)]
    order = sorted(range(len(target.shape)), key=lambda axis: -abs(target.strides[axis]))
    shape, merged = merge_axes([target.shape[axis] for axis in order], [[s[axis] for axis in order] for s in strides])
    while len(shape) < 2:
        shape = [1, *shape]
        merged = [[0, *steps] for steps in merged]
    # The axes along which some input is contiguous although the target is not.
    crosswise = [steps.index(1) for steps in merged[:-1] if 1 in steps and abs(steps[-1]) > 1]
    row_axis = len(shape) - 2
    if crosswise and shape[crosswise[0]] * shape[-1] >= SMALL_TILE:
        row_axis = crosswise[0]
    elif shape[-2] * shape[-1] < SMALL_TILE:
        row_axis = max(range(len(shape) - 1), key=shape.__getitem__)
    for values in (shape, *merged):
        values.insert(len(shape) - 2, values.pop(row_axis))
    return shape, merged, bool(crosswise)


class _Compiler:
    """Chooses the tile's size, and turns a formula into the instructions of `prelude` and `body`."""

    def __init__(self, formula: Formula, inputs: Sequence[Operand], target: Operand) -> None:
        self.shape, strides, self.is_crosswise = _arrange(target, inputs)
        *self.inputs, self.target = (
            _Place(index, 0, tuple(step * x.itemsize for step in steps), x.dtype)
            for index, (x, steps) in enumerate(zip((*inputs, target), strides, strict=True))
        )
        rows, columns = self.shape[-2:]
        itemsize = max(x.itemsize for x in (*inputs, target) if x.size > 1 or x is target)
        self.cost = target.size * sum(x.itemsize for x in (*inputs, target) if x.size > 1)
        if self.is_crosswise and columns > NARROW_COLUMNS:
            tile_bytes = TRANSPOSED_TILE_BYTES if self.cost >= traffic.FETCH_BYTES else CACHED_TRANSPOSED_TILE_BYTES
            self.columns = min(columns, TRANSPOSED_ROW_BYTES // itemsize)
            self.rows = min(rows, tile_bytes // (self.columns * itemsize))
        else:
            self.columns = min(columns, TILE_BYTES // itemsize)
            self.rows = min(rows, TILE_BYTES // (self.columns * itemsize))
        self.is_narrow = columns < NARROW_COLUMNS
        self.scratch = 0
        self.constants = {place for place in self.inputs if not any(place.strides)}
        self.prelude: list[list[int]] = []
        self.body: list[list[int]] = []
        self.is_large = target.nbytes >= traffic.STREAM_BYTES
        self.evaluate(formula, self.target)

    def is_dense(self, place: _Place) -> bool:
        whole_rows = self.columns == self.shape[-1]
        return place.is_run and whole_rows and place.strides[-2] == self.columns * ITEMSIZE[place.dtype]

    def suits_loops(self, place: _Place) -> bool:
        return self.is_dense(place) if self.is_narrow and self.rows > 1 else place.is_run

    def is_repeated(self, place: _Place) -> bool:
        """Whether one element serves each run of a function's loop."""
        return place.strides[-1] == 0 and (place.strides[-2] == 0 or not self.is_narrow)

    def new_tile(self, dtype: str) -> _Place:
        row_bytes = self.columns * ITEMSIZE[dtype]
        outer_strides = (0,) * (len(self.shape) - 2)
        place = _Place(IN_SCRATCH, self.scratch, (*outer_strides, row_bytes, ITEMSIZE[dtype]), dtype)
        self.scratch += ceil_div(self.rows * row_bytes, CACHE_LINE) * CACHE_LINE
        return place

    def is_flat(self, places: Sequence[_Place]) -> bool:
        """Whether a loop can take the tile as one long row."""
        return all(self.is_dense(place) or place in self.constants for place in places)

    def is_in_memory(self, place: _Place) -> bool:
        """Whether a tile may have to come from beyond the cache."""
        return self.cost >= traffic.FETCH_BYTES and place.operand != IN_SCRATCH and place not in self.constants

    def can_fetch(self, places: Sequence[_Place]) -> bool:
        """Whether a fetching loop suits these operands, the target last."""
        has_long_rows = self.columns >= MIN_FETCHED_COLUMNS or self.is_flat(places)
        writes_each_line = 0 < places[-1].strides[-1] <= CACHE_LINE
        return has_long_rows and writes_each_line and any(map(self.is_in_memory, places))

    def can_stream(self, sources: Sequence[_Place], target: _Place) -> bool:
        has_long_runs = target.is_run and self.columns * ITEMSIZE[target.dtype] >= traffic.MIN_STREAMED_ROW_BYTES
        return self.is_large and target is self.target and (has_long_runs or self.is_flat([*sources, target]))

    def ahead(self, place: _Place) -> int:
        """The bytes from an element to one that will be wanted soon."""
        if not self.is_in_memory(place):
            return 0
        row_stride, column_stride = place.strides[-2:]
        row_bytes = self.columns * abs(column_stride)
        is_next_below = self.rows > 1 or self.columns == self.shape[-1]
        if is_next_below and 0 < row_bytes <= traffic.LONG_ROW_BYTES:
            return row_stride * ceil_div(traffic.AHEAD_BYTES, row_bytes)
        return traffic.AHEAD_BYTES if column_stride > 0 else -traffic.AHEAD_BYTES

    def emit(self, code: int, sources: Sequence[_Place], target: _Place) -> _Place:
        places = [*sources, target]
        instruction = [code, len(places), self.is_flat(places)]
        for place in places:
            instruction += [place.operand, place.offset, self.ahead(place), *place.strides]
        if target.operand == IN_SCRATCH and not any(target.strides):
            self.constants.add(target)
        if target in self.constants:
            self.prelude.append(instruction)
        else:
            self.body.append(instruction)
        return target

    def copy(self, source: _Place, target: _Place) -> _Place:
        is_plain = source.is_run or self.is_repeated(source)
        if is_plain and target.is_run and self.can_fetch([source, target]):
            raw = RAW[ITEMSIZE[source.dtype]]
            marked = f"{raw}*" if self.is_repeated(source) else raw
            return self.emit(self.function_loop("copy", marked, raw, [source], target), [source], target)
        # A transpose writes many rows at once, which memory takes slowly.
        turns_into_memory = self.is_crosswise and target.is_run and self.is_in_memory(target)
        if not is_plain and (turns_into_memory or self.can_stream([], target)):
            return self.copy(self.copy(source, self.new_tile(source.dtype)), target)
        # Dense tiles are copied as one long row, whatever their width.
        columns = TILE_BYTES if self.is_dense(target) and self.is_flat([source]) else self.columns
        code = copies.copy_loop(ITEMSIZE[source.dtype], columns, source.strides[-2:], target.strides[-2:])
        return self.emit(code, [source], target)

    def function_loop(self, function: Function, dtypes: str, dtype: str, sources: list[_Place], target: _Place) -> int:
        if not self.can_fetch([*sources, target]):
            return plain_loop(compilable(function), dtypes, dtype)
        return fetching_loop(compilable(function), dtypes, dtype, self.can_stream(sources, target), not target.is_run)

    def in_runs(self, place: _Place) -> _Place:
        return place if self.suits_loops(place) else self.copy(place, self.new_tile(place.dtype))

    def evaluate(self, formula: Formula | int, target: _Place | None = None) -> _Place:
        """Emit what computes the formula, into `target` if there is one, and return where the result lies."""
        if isinstance(formula, int):
            result = self.inputs[formula]
        elif formula.function == "copy" and self.dtype_of(formula.arguments[0]) == formula.dtype:
            return self.evaluate(formula.arguments[0], target)
        else:
            places = [self.evaluate(argument) for argument in formula.arguments]
            sources = [x if self.is_repeated(x) else self.in_runs(x) for x in places]
            dtypes = " ".join(f"{x.dtype}*" if self.is_repeated(x) else x.dtype for x in sources)
            if self.constants.issuperset(sources):
                result = self.new_tile(formula.dtype)._replace(strides=(0,) * len(self.shape))
            elif target and (self.suits_loops(target) or self.can_fetch([*sources, target])):
                result, target = target, None
            else:
                result = self.new_tile(formula.dtype)
            self.emit(self.function_loop(formula.function, dtypes, formula.dtype, sources, result), sources, result)
        return self.copy(result, target) if target else result

    def dtype_of(self, formula: Formula | int) -> str:
        return self.inputs[formula].dtype if isinstance(formula, int) else formula.dtype


def tiled_job(formula: Formula, inputs: Sequence[Operand], target: Operand) -> Job:
    """The job that writes the formula's value to `target`. Inputs broadcast to its shape."""
    compiler = _Compiler(formula, inputs, target)
    *outer, rows, columns = compiler.shape
    instructions = compiler.prelude + compiler.body
    header = [len(compiler.shape), compiler.rows, compiler.columns, len(compiler.prelude), len(instructions)]
    return Job(
        driver(),
        units=math.prod(outer) * ceil_div(rows, compiler.rows) * ceil_div(columns, compiler.columns),
        params=[*header, *compiler.shape, *(number for instruction in instructions for number in instruction)],
        cost=compiler.cost,
        scratch=compiler.scratch,
    )
