"""Writing a row of a function's values at the speed of the memory.

A core gets that speed only while loads and stores are on their way at all times. So each step asks for a few cache
lines that lie ahead, computes one block of lines in registers, and stores it. LLVM vectorises no loop that holds a
prefetch, so a block is an inner loop that it is told to turn into a single step.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from opdispatch.core.dtypes import ITEMSIZE, widened
from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.cpu.native import stack_words
from opdispatch.kernels.cpu.pointers import (
    BYTES,
    I32,
    I64,
    Pointer,
    address_of,
    as_bits,
    emit_prefetch,
    load,
    pointer_like,
    prefetch,
    store,
    value_type,
)
from opdispatch.kernels.cpu.threads import WORD_BYTES
from opdispatch.kernels.cpu.traffic import copy_bytes, emit_streamed_store, fetch
from opdispatch.kernels.jobs import CACHE_LINE

BLOCK_BYTES = 2 * CACHE_LINE  # two chains of arithmetic keep the vector units busy, and more would spill registers
BLOCK_WORDS = BLOCK_BYTES // WORD_BYTES
MIN_ALIGNED_ROW_BYTES = 32 * BLOCK_BYTES  # a shorter row does not repay a block that only reaches a line's start
MAX_LANES = 64  # LLVM ignores a wish for more


def _lanes(dtype: str) -> int:
    """The elements of a block. They fill whole cache lines."""
    computed = min(MAX_LANES, BLOCK_BYTES // ITEMSIZE[widened(dtype)])
    return max(computed, CACHE_LINE // ITEMSIZE[dtype])


@intrinsic
def _block_size(typing: Any, out: Any) -> Any:
    return types.int64(out), lambda context, builder, signature, args: I64(_lanes(out.element))


@intrinsic
def elements(typing: Any, operands: Any, position: Any) -> Any:
    """A tuple with each pointer's element at this position, and each other operand as it is."""
    result = types.Tuple([value_type(x.element) if isinstance(x, Pointer) else x for x in operands])

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = zip(operands, cgutils.unpack_tuple(builder, args[0]), strict=True)
        values = [load(context, builder, value, args[1], x) if isinstance(x, Pointer) else value for x, value in given]
        return context.make_tuple(builder, result, values)

    return result(operands, types.int64), generate


@inline
def _value_at(function: Any, operands: Any, position: int) -> Any:
    return function(*elements(operands, position))


def _loop_hints(module: Any, lanes: int) -> Any:
    """Unrolled first, the loop would stay scalar. A width alone is a wish, so LLVM is silent where it cannot comply."""
    width = module.add_metadata([ir.MetaDataString(module, "llvm.loop.vectorize.width"), I32(lanes)])
    stays_rolled = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    hints = ir.MDValue(module, [], str(len(module.metadata)))
    hints.operands = (hints, width, stays_rolled)  # LLVM wants a loop's node to begin with itself
    return hints


@intrinsic
def _put_block(typing: Any, function: Any, operands: Any, start: Any, target: Any, is_streamed: Any) -> Any:
    """Store a block of the function's values, from position `start` on, at the pointer `target`."""
    value_at = typing.resolve_value_type(_value_at)
    call_type = typing.resolve_function_type(value_at, (function, operands, types.int64), {})
    lanes = _lanes(target.element)
    block_type = ir.VectorType(I64, lanes * ITEMSIZE[target.element] // WORD_BYTES)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *function_and_operands, first, address, streams = args
        block = cgutils.alloca_once(builder, block_type)
        with cgutils.for_range(builder, I64(lanes)) as loop:
            position = builder.add(first, loop.index)
            result = context.get_function(value_at, call_type)(builder, [*function_and_operands, position])
            store(context, builder, builder.bitcast(block, BYTES), loop.index, result, call_type.return_type, target)
            last = builder.block
        last.terminator.set_metadata("llvm.loop", _loop_hints(builder.module, lanes))
        vector = builder.load(block)
        with builder.if_else(streams) as (streamed, cached):
            with streamed:
                emit_streamed_store(builder, vector, builder.ptrtoint(address, I64))
            with cached:
                # Stores of one type would be merged into one, which would not stream.
                as_bytes = builder.bitcast(vector, ir.VectorType(ir.IntType(8), block_type.count * WORD_BYTES))
                builder.store(as_bytes, builder.bitcast(address, as_bytes.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(function, operands, types.int64, target, types.boolean), generate


@intrinsic
def _fetch_block(typing: Any, upcoming: Any, start: Any, out: Any) -> Any:
    """Ask for a block of each pointer in a tuple."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for x, base in zip(upcoming, cgutils.unpack_tuple(builder, args[0]), strict=True):
            if isinstance(x, Pointer):
                first = builder.gep(base, [builder.mul(args[1], I64(ITEMSIZE[x.element]))])
                for line in range(math.ceil(_lanes(out.element) * ITEMSIZE[x.element] / CACHE_LINE)):
                    emit_prefetch(builder, builder.gep(first, [I64(line * CACHE_LINE)]))
        return context.get_dummy_value()

    return types.none(upcoming, types.int64, out), generate


@inline
def _fetch_if_split(edge: Any) -> None:
    """A line that a row fills only in part is not streamed, so it has to be read."""
    if address_of(edge) & (CACHE_LINE - 1):
        prefetch(edge)


@inline
def write_row(
    function: Any, operands: Any, upcoming: Any, size: int, out: Any, upcoming_out: Any, step: int, is_streamed: Any
) -> None:
    """out[position * step] = function(*elements(operands, position)), while the rows at `upcoming` are fetched.

    The first and the last block are computed whole, and stored in part. So an operand may be the very row `out`.
    """
    lanes = _block_size(out)
    if size < lanes:
        for position in range(size):
            out[position * step] = _value_at(function, operands, position)
        return
    itemsize = address_of(out + 1) - address_of(out)
    stage = pointer_like(address_of(stack_words(BLOCK_WORDS)), out)
    if is_streamed:
        _fetch_if_split(upcoming_out)
        _fetch_if_split(upcoming_out + size)
    seeks_lines = is_streamed or (step == 1 and size * itemsize >= MIN_ALIGNED_ROW_BYTES)
    done = 0
    while done < size:
        start = min(done, size - lanes)
        target = out + done * step
        past_line = address_of(target) & (CACHE_LINE - 1) if seeks_lines else 0
        count = min(size - done, lanes - past_line // itemsize)
        is_whole = count == lanes and step == 1
        _fetch_block(upcoming, start, out)
        if not is_streamed:
            fetch(upcoming_out + done * step, lanes * step)
        _put_block(function, operands, start, target if is_whole else stage, is_streamed and is_whole and not past_line)
        if step != 1:
            for position in range(count):
                as_bits(target)[position * step] = as_bits(stage)[done - start + position]
        elif not is_whole:
            copy_bytes(address_of(stage + (done - start)), address_of(target), count * itemsize)
        done += count
