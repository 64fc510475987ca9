"""Tile loops that only move bits, one for each kind of layout."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.cpu.jit import loop
from opdispatch.kernels.cpu.pointers import I32, I64, RAW, pointer, prefetch, reader
from opdispatch.kernels.cpu.tile_programs import FRAME_ENTRY
from opdispatch.kernels.jobs import CACHE_LINE

SHORT_ROW = 8  # rows up to this long are unrolled
SHUFFLE_BYTES = 16  # a shuffle is fast within this much of a register
MAX_TRANSPOSED_ITEMSIZE = 8
MIN_TRANSPOSED_COLUMNS = 9
COMPILED_STEPS = (-1, 0, 1, 2)  # source steps, in elements, that get a loop of their own

# The frame of a copy loop. Strides are in bytes.
SOURCE, SOURCE_ROW_STRIDE, SOURCE_COLUMN_STRIDE, SOURCE_AHEAD = range(FRAME_ENTRY)
TARGET, TARGET_ROW_STRIDE, TARGET_COLUMN_STRIDE, TARGET_AHEAD = range(FRAME_ENTRY, 2 * FRAME_ENTRY)


def copy_loop(itemsize: int, columns: int, source: Sequence[int], target: Sequence[int]) -> int:
    """The best loop for a tile, given each side's row and column strides in bytes."""
    raw = RAW[itemsize]
    source_row_stride, source_column_stride = source
    _, target_column_stride = target
    writes_runs = target_column_stride == itemsize
    reads_runs = source_column_stride == itemsize
    reads_crosswise = source_row_stride == itemsize and source_column_stride not in (0, itemsize)
    suits_blocks = itemsize <= MAX_TRANSPOSED_ITEMSIZE and columns >= MIN_TRANSPOSED_COLUMNS
    if writes_runs and reads_crosswise and suits_blocks:
        return _transpose(raw)
    if columns <= SHORT_ROW:
        return _short_rows(raw, columns) if reads_runs and writes_runs else _strided(raw, None, None)
    # A step known when compiling lets the loop vectorise. For stores with gaps that is slower, as they are masked.
    if not writes_runs:
        return _strided(raw, None, None)
    source_step = source_column_stride // itemsize
    return _strided(raw, source_step if source_step in COMPILED_STEPS else None, 1)


@loop
def _strided(raw: str, known_source_step: int | None, known_target_step: int | None) -> Callable[..., int]:
    itemsize = ITEMSIZE[raw]

    def copy(rows: int, columns: int, frame: Any) -> int:
        source_step = frame[SOURCE_COLUMN_STRIDE] // itemsize if known_source_step is None else known_source_step
        target_step = frame[TARGET_COLUMN_STRIDE] // itemsize if known_target_step is None else known_target_step
        for row in range(rows):
            source = reader(frame[SOURCE] + row * frame[SOURCE_ROW_STRIDE], raw)
            target = pointer(frame[TARGET] + row * frame[TARGET_ROW_STRIDE], raw)
            for column in range(columns):
                target[column * target_step] = source[column * source_step]
        return 0

    return copy


@intrinsic(prefer_literal=True)
def _move_bytes(typing: Any, source: Any, target: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), count.literal_value).as_pointer()
        builder.store(builder.load(builder.inttoptr(args[0], block), align=1), builder.inttoptr(args[1], block), 1)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, count), generate


@loop
def _short_rows(raw: str, length: int) -> Callable[..., int]:
    row_bytes = length * ITEMSIZE[raw]

    def copy(rows: int, columns: int, frame: Any) -> int:
        source, source_stride = frame[SOURCE], frame[SOURCE_ROW_STRIDE]
        target, target_stride = frame[TARGET], frame[TARGET_ROW_STRIDE]
        source_ahead, target_ahead = source + frame[SOURCE_AHEAD], target + frame[TARGET_AHEAD]
        for row in range(rows):
            prefetch(reader(source_ahead + row * source_stride, raw))
            prefetch(reader(target_ahead + row * target_stride, raw))
            _move_bytes(source + row * source_stride, target + row * target_stride, row_bytes)
        return 0

    return copy


@intrinsic(prefer_literal=True)
def _transpose_block(typing: Any, source: Any, source_stride: Any, target: Any, target_stride: Any, size: Any) -> Any:
    """Turn 2n source runs of 16 bytes into n target runs of 32, where n items make 16 bytes.

    Runs i and n + i share a register, so that every shuffle stays inside its 128-bit half.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = SHUFFLE_BYTES // size.literal_value
        item = ir.IntType(8 * size.literal_value)

        def place(base: Any, stride: Any, run: int, length: int) -> Any:
            address = builder.add(base, builder.mul(stride, I64(run)))
            return builder.inttoptr(address, ir.VectorType(item, length).as_pointer())

        def shuffle(first: Any, second: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))

        def interleaved(start: int) -> list[int]:
            picks = [half + start + lane for half in (0, lanes) for lane in range(lanes // 2)]
            return [pick + side for pick in picks for side in (0, 2 * lanes)]

        runs = [builder.load(place(args[0], args[1], run, lanes), align=1) for run in range(2 * lanes)]
        vectors = [shuffle(runs[run], runs[lanes + run], list(range(2 * lanes))) for run in range(lanes)]
        for _ in range(lanes.bit_length() - 1):
            pairs = zip(vectors[: lanes // 2], vectors[lanes // 2 :], strict=True)
            vectors = [shuffle(*pair, interleaved(start)) for pair in pairs for start in (0, lanes // 2)]
        for run, vector in enumerate(vectors):
            builder.store(vector, place(args[2], args[3], run, 2 * lanes), align=1)
        return context.get_dummy_value()

    return types.none(*[types.int64] * 4, size), generate


@loop
def _transpose(raw: str) -> Callable[..., int]:
    itemsize = ITEMSIZE[raw]
    block_rows = SHUFFLE_BYTES // itemsize
    block_columns = 2 * block_rows

    def transpose(rows: int, columns: int, frame: Any) -> int:
        source, source_stride = frame[SOURCE], frame[SOURCE_COLUMN_STRIDE]
        target, target_stride = frame[TARGET], frame[TARGET_ROW_STRIDE]
        if rows < block_rows or columns < block_columns:
            for row in range(rows):
                for column in range(columns):
                    item = reader(source + column * source_stride, raw)[row]
                    pointer(target + row * target_stride, raw)[column] = item
            return 0
        # The last block of each side steps back to overlap its neighbour, so there is no remainder.
        for next_column in range(0, columns, block_columns):
            column = min(next_column, columns - block_columns)
            runs = source + column * source_stride
            for next_row in range(0, rows, block_rows):
                row = min(next_row, rows - block_rows)
                if next_row * itemsize % CACHE_LINE == 0:
                    for run in range(block_columns, 2 * block_columns):
                        prefetch(reader(runs + run * source_stride, raw) + row)
                corner = target + row * target_stride + column * itemsize
                _transpose_block(runs + row * itemsize, source_stride, corner, target_stride, itemsize)
        return 0

    return transpose
