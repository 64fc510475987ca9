"""A formula over strided operands, run as one pass over cache-sized tiles.

The formula becomes a short program of compiled loops, which one driver calls by address for each tile. So what
compiles is a loop for each function, cast and layout, and not one for each combination of them.

A tile is a block of rows and columns of the target, and is one unit of the job. An instruction names a loop and
where its operands lie: in an input, in the target, or in the thread's scratch, which holds intermediate tiles. For
each instruction the driver fills a frame with the tile's addresses and strides, and calls the loop. The first
instructions, the prelude, compute what is the same for every element, and run only for a range's first tile.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numba import types
from numba.extending import intrinsic

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.layouts import broadcast_strides, merge_axes
from opdispatch.kernels.cpu import copies
from opdispatch.kernels.cpu.jit import loop, task
from opdispatch.kernels.cpu.lowering import compilable
from opdispatch.kernels.cpu.native import call, stack_words, use_wide_vectors
from opdispatch.kernels.cpu.pointers import BYTES, I64, Pointer, address_of, load, pointer, value_type
from opdispatch.kernels.formulas import Formula
from opdispatch.kernels.jobs import CACHE_LINE, Job, Operand, ceil_div

TILE_BYTES = 16 << 10
STREAMED_TILE_BYTES = 2 << 10  # so small that one tile's stores overlap the next one's loads
TRANSPOSED_ROW_BYTES = 512
TRANSPOSED_TILE_BYTES = 128 * TRANSPOSED_ROW_BYTES
NARROW_COLUMNS = 16  # with fewer columns, a tile is packed so that loops can run over it as one row
SMALL_TILE = 4 * NARROW_COLUMNS  # elements; fewer do not pay for the calls
MIN_STREAMED_RUN_BYTES = 512
STREAM_BYTES = 16 << 20  # a larger result would not stay in the cache anyway
MAX_AXES = 66

# A frame has these entries for each operand of a loop.
ADDRESS, ROW_STRIDE, COLUMN_STRIDE, FRAME_ENTRY = range(4)
FRAME_WORDS = 32 * FRAME_ENTRY

# A program is this header, the shape, then the instructions. The shape's last axes are the rows and the columns.
AXES, TILE_ROWS, TILE_COLUMNS, PRELUDE, INSTRUCTIONS, SHAPE = range(6)
# An instruction is this header, then for each operand its data index (or IN_SCRATCH), an offset and the strides.
LOOP, ARITY, IS_FLAT, PLACES = range(4)
DATA_INDEX, OFFSET, STRIDES = range(3)
IN_SCRATCH = -1


@intrinsic(prefer_literal=True)
def _read_inputs(typing: Any, frame: Any, row: Any, column: Any, dtypes: Any) -> Any:
    """A tuple of each input's element at this row and column. A dtype marked with * has one element for a row."""
    marked = dtypes.literal_value.split()
    names = [name.rstrip("*") for name in marked]
    result = types.Tuple([value_type(name) for name in names])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = builder.bitcast(args[0], BYTES)
        values = []
        for position, name in enumerate(names):
            entry = FRAME_ENTRY * position
            base = load(context, builder, entries, I64(entry + ADDRESS), Pointer("int64", True))
            stride = load(context, builder, entries, I64(entry + ROW_STRIDE), Pointer("int64", True))
            start = builder.inttoptr(builder.add(base, builder.mul(args[1], stride)), BYTES)
            column = args[2] if marked[position] == name else I64(0)
            values.append(load(context, builder, start, column, Pointer(name, True)))
        return context.make_tuple(builder, result, values)

    return result(frame, types.int64, types.int64, dtypes), generate


@loop
def _apply(function: Callable[..., Any], input_dtypes: str, dtype: str) -> Callable[..., int]:
    target_entry = FRAME_ENTRY * len(input_dtypes.split())

    def apply(rows: int, columns: int, frame: Any) -> int:
        use_wide_vectors()
        for row in range(rows):
            target = pointer(frame[target_entry + ADDRESS] + row * frame[target_entry + ROW_STRIDE], dtype)
            for column in range(columns):
                target[column] = function(*_read_inputs(frame, row, column, input_dtypes))
        return 0

    return apply


@task
def _driver() -> Callable[..., int]:
    def run_tiles(begin: int, end: int, data: Any, program: Any, scratch: int) -> int:
        axes = program[AXES]
        tile_rows, tile_columns = program[TILE_ROWS], program[TILE_COLUMNS]
        all_rows, all_columns = program[SHAPE + axes - 2], program[SHAPE + axes - 1]
        corner = stack_words(MAX_AXES)  # the index of the tile's first element
        frame = stack_words(FRAME_WORDS)
        rest = begin
        for axis in range(axes - 1, -1, -1):
            if axis == axes - 1:
                step = tile_columns
            elif axis == axes - 2:
                step = tile_rows
            else:
                step = 1
            steps = (program[SHAPE + axis] + step - 1) // step
            corner[axis] = rest % steps * step
            rest //= steps
        first = 0  # the number of the instruction that a tile starts with
        first_at = SHAPE + axes  # and where that lies in the program
        for _ in range(begin, end):
            at = first_at
            for number in range(first, program[INSTRUCTIONS]):
                rows = min(tile_rows, all_rows - corner[axes - 2])
                columns = min(tile_columns, all_columns - corner[axes - 1])
                code = program[at + LOOP]
                arity = program[at + ARITY]
                is_flat = program[at + IS_FLAT]
                at += PLACES
                for operand in range(arity):
                    address = scratch + program[at + OFFSET]
                    if program[at + DATA_INDEX] != IN_SCRATCH:
                        address = data[program[at + DATA_INDEX]]
                        for axis in range(axes):
                            address += corner[axis] * program[at + STRIDES + axis]
                    at += STRIDES + axes
                    frame[FRAME_ENTRY * operand + ADDRESS] = address
                    frame[FRAME_ENTRY * operand + ROW_STRIDE] = program[at - 2]  # the last two strides
                    frame[FRAME_ENTRY * operand + COLUMN_STRIDE] = program[at - 1]
                if number < program[PRELUDE]:  # the same for every tile, so done once, on one element
                    rows, columns = 1, 1
                    first = number + 1
                    first_at = at
                if is_flat:
                    rows, columns = 1, rows * columns
                call(code, (rows, columns, address_of(frame)))
            # Move to the next tile, carrying into outer axes as an odometer does.
            axis = axes - 1
            corner[axis] += tile_columns
            while axis > 0 and corner[axis] >= program[SHAPE + axis]:
                corner[axis] = 0
                axis -= 1
                corner[axis] += tile_rows if axis == axes - 2 else 1
        return 0

    return run_tiles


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
        self.shape, strides, is_crosswise = _arrange(target, inputs)
        *self.inputs, self.target = (
            _Place(index, 0, tuple(step * x.itemsize for step in steps), x.dtype)
            for index, (x, steps) in enumerate(zip((*inputs, target), strides, strict=True))
        )
        rows, columns = self.shape[-2:]
        itemsize = max(x.itemsize for x in (*inputs, target) if x.size > 1 or x is target)
        if is_crosswise and columns > NARROW_COLUMNS:
            self.columns = min(columns, TRANSPOSED_ROW_BYTES // itemsize)
            self.rows = min(rows, TRANSPOSED_TILE_BYTES // (self.columns * itemsize))
        else:
            is_streamed = target.nbytes >= STREAM_BYTES and not is_crosswise
            tile_bytes = STREAMED_TILE_BYTES if is_streamed else TILE_BYTES
            self.columns = min(columns, tile_bytes // itemsize)
            self.rows = min(rows, tile_bytes // (self.columns * itemsize))
        self.is_narrow = columns < NARROW_COLUMNS
        self.scratch = 0
        self.constants = {place for place in self.inputs if not any(place.strides)}
        self.prelude: list[list[int]] = []
        self.body: list[list[int]] = []
        has_long_runs = self.target.is_run and self.columns * target.itemsize >= MIN_STREAMED_RUN_BYTES
        can_stream = self.is_dense(self.target) or has_long_runs
        if target.nbytes >= STREAM_BYTES and can_stream:
            self.emit(copies.stream_loop(), [self.in_runs(self.evaluate(formula))], self.target)
        else:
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

    def emit(self, code: int, sources: Sequence[_Place], target: _Place) -> _Place:
        places = [*sources, target]
        is_flat = all(self.is_dense(place) or place in self.constants for place in places)
        instruction = [code, len(places), is_flat]
        for place in places:
            instruction += [place.operand, place.offset, *place.strides]
        if target.operand == IN_SCRATCH and not any(target.strides):
            self.constants.add(target)
        if target in self.constants:
            self.prelude.append(instruction)
        else:
            self.body.append(instruction)
        return target

    def copy(self, source: _Place, target: _Place) -> _Place:
        # Dense tiles are copied as one long row, whatever their width.
        is_flat = self.is_dense(target) and (self.is_dense(source) or source in self.constants)
        columns = TILE_BYTES if is_flat else self.columns
        code = copies.copy_loop(ITEMSIZE[source.dtype], columns, source.strides[-2:], target.strides[-2:])
        return self.emit(code, [source], target)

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
            code = _apply(compilable(formula.function), dtypes, formula.dtype)
            if self.constants.issuperset(sources):
                one = self.new_tile(formula.dtype)._replace(strides=(0,) * len(self.shape))
                result = self.emit(code, sources, one)
            elif target and self.suits_loops(target):
                return self.emit(code, sources, target)
            else:
                result = self.emit(code, sources, self.new_tile(formula.dtype))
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
        _driver(),
        units=math.prod(outer) * ceil_div(rows, compiler.rows) * ceil_div(columns, compiler.columns),
        params=[*header, *compiler.shape, *(number for instruction in instructions for number in instruction)],
        cost=target.size * sum(x.itemsize for x in (*inputs, target) if x.size > 1),
        scratch=compiler.scratch,
    )
