"""The format of a program over tiles, and the driver that runs one.

A tile is a block of rows and columns of the target, and is one unit of the job. An instruction names a loop and
where its operands lie: in an input, in the target, or in the thread's scratch, which holds intermediate tiles. For
each instruction the driver fills a frame with the tile's addresses and strides, and calls the loop. The first
instructions, the prelude, compute what is the same for every element, and run only for a range's first tile.
"""

from collections.abc import Callable
from typing import Any

from opdispatch.kernels.cpu.jit import task
from opdispatch.kernels.cpu.native import call, stack_words
from opdispatch.kernels.cpu.pointers import address_of

MAX_AXES = 66

# A frame has these entries for each operand of a loop, all in bytes. AHEAD leads to what will be wanted soon.
ADDRESS, ROW_STRIDE, COLUMN_STRIDE, AHEAD, FRAME_ENTRY = range(5)
FRAME_WORDS = 32 * FRAME_ENTRY

# A program is this header, the shape, then the instructions. The shape's last axes are the rows and the columns.
AXES, TILE_ROWS, TILE_COLUMNS, PRELUDE, INSTRUCTIONS, SHAPE = range(6)
# An instruction is this header, then for each operand its data index (or IN_SCRATCH), an offset, its AHEAD and the
# strides.
LOOP, ARITY, IS_FLAT, PLACES = range(4)
DATA_INDEX, OFFSET, PLACE_AHEAD, STRIDES = range(4)
IN_SCRATCH = -1


@task
def driver() -> Callable[..., int]:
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
            corner[axis] = 0
            if rest:  # dividing would show in a tiny job's time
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
                    frame[FRAME_ENTRY * operand + AHEAD] = program[at + PLACE_AHEAD]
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
