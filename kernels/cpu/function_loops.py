"""Tile loops that apply a scalar function.

They take the inputs' dtypes as one string, in which a dtype marked with * has one element for each row.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.kernels.cpu.blocks import elements, write_row
from opdispatch.kernels.cpu.jit import loop
from opdispatch.kernels.cpu.native import use_wide_vectors, use_wide_vectors_if_free
from opdispatch.kernels.cpu.pointers import BYTES, I64, Pointer, load, pointer, value_type
from opdispatch.kernels.cpu.tile_programs import ADDRESS, AHEAD, COLUMN_STRIDE, FRAME_ENTRY, ROW_STRIDE


def _rows_of_inputs(is_ahead: bool) -> Any:
    """rows(frame, row, dtypes) is a tuple of a pointer to each input's row, or of the element that stands for it."""

    def rows(typing: Any, frame: Any, row: Any, dtypes: Any) -> Any:
        marked = dtypes.literal_value.split()
        readers = [Pointer(name.rstrip("*"), is_reader=True) for name in marked]
        kinds = [value_type(x.element) if name.endswith("*") else x for name, x in zip(marked, readers, strict=True)]
        result = types.Tuple(kinds)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def word(position: int, entry: int) -> Any:
                words = builder.bitcast(args[0], BYTES)
                return load(context, builder, words, I64(FRAME_ENTRY * position + entry), Pointer("int64", True))

            values = []
            for position, (kind, x) in enumerate(zip(kinds, readers, strict=True)):
                address = builder.add(word(position, ADDRESS), builder.mul(args[1], word(position, ROW_STRIDE)))
                if kind is x and is_ahead:
                    address = builder.add(address, word(position, AHEAD))
                start = builder.inttoptr(address, BYTES)
                values.append(start if kind is x else load(context, builder, start, I64(0), x))
            return context.make_tuple(builder, result, values)

        return result(frame, types.int64, dtypes), generate

    return intrinsic(prefer_literal=True)(rows)


_inputs = _rows_of_inputs(is_ahead=False)
_upcoming_inputs = _rows_of_inputs(is_ahead=True)


@loop
def plain_loop(function: Callable[..., Any], input_dtypes: str, dtype: str) -> Callable[..., int]:
    """For operands that are in the cache."""
    target_entry = FRAME_ENTRY * len(input_dtypes.split())

    def apply(rows: int, columns: int, frame: Any) -> int:
        use_wide_vectors_if_free()
        for row in range(rows):
            inputs = _inputs(frame, row, input_dtypes)
            target = pointer(frame[target_entry + ADDRESS] + row * frame[target_entry + ROW_STRIDE], dtype)
            for column in range(columns):
                target[column] = function(*elements(inputs, column))
        return 0

    return apply


@loop
def fetching_loop(
    function: Callable[..., Any], input_dtypes: str, dtype: str, is_streamed: bool, has_gaps: bool
) -> Callable[..., int]:
    """For operands that come from memory. The target may have gaps between its elements."""
    target_entry = FRAME_ENTRY * len(input_dtypes.split())
    itemsize = ITEMSIZE[dtype]

    def apply(rows: int, columns: int, frame: Any) -> int:
        use_wide_vectors()
        step = frame[target_entry + COLUMN_STRIDE] // itemsize if has_gaps else 1
        for row in range(rows):
            address = frame[target_entry + ADDRESS] + row * frame[target_entry + ROW_STRIDE]
            target = pointer(address, dtype)
            upcoming_target = pointer(address + frame[target_entry + AHEAD], dtype)
            inputs, upcoming = _inputs(frame, row, input_dtypes), _upcoming_inputs(frame, row, input_dtypes)
            write_row(function, inputs, upcoming, columns, target, upcoming_target, step, is_streamed)
        return 0

    return apply
