"""Moving data that does not fit in the cache: fetching it ahead of its use, and streaming results past the cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from opdispatch.kernels.cpu.jit import inline
from opdispatch.kernels.cpu.pointers import BYTES, I32, I64, address_of, pointer_like, prefetch, reader
from opdispatch.kernels.jobs import CACHE_LINE

FETCH_RUN = 128  # elements that a loop which cannot hold a prefetch takes between two
FETCH_BYTES = 4 << 20  # a job that moves less is served well enough by the cache and the hardware's prefetcher
FOLD_FETCH_BYTES = 32 << 20  # in place of FETCH_BYTES for a reduction along rows, which only reads
STREAM_BYTES = 16 << 20  # a larger result would not stay in the cache anyway
MIN_STREAMED_ROW_BYTES = 1 << 10  # the lines at a row's ends cannot be streamed
AHEAD_BYTES = 2 << 10  # about what a core takes in while one load is on its way from memory
LONG_ROW_BYTES = 8 << 10  # a row that is fetched a whole row ahead must stay in the nearest cache until then


def emit_streamed_store(builder: Any, vector: Any, address: Any) -> None:
    """Whole cache lines, which then need not be read in only to be overwritten."""
    store = builder.store(vector, builder.inttoptr(address, vector.type.as_pointer()), align=CACHE_LINE)
    store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))


@intrinsic
def copy_bytes(typing: Any, source: Any, target: Any, count: Any) -> Any:
    """copy_bytes(source, target, count) is memmove, on addresses."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        move = builder.module.declare_intrinsic("llvm.memmove", [BYTES, BYTES, I64])
        source_bytes = builder.inttoptr(args[0], BYTES)
        target_bytes = builder.inttoptr(args[1], BYTES)
        is_volatile = ir.IntType(1)(0)
        builder.call(move, [target_bytes, source_bytes, args[2], is_volatile])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 3), generate


@inline
def ahead_of(place: Any) -> Any:
    """Where to fetch, for a kernel that walks on from a pointer."""
    return pointer_like(address_of(place) + AHEAD_BYTES, place)


@inline
def far_ahead_of(place: Any) -> Any:
    """The same for a kernel that only reads, and so gets there twice as soon."""
    return ahead_of(ahead_of(place))


@inline
def fetch(first: Any, count: int) -> None:
    """Ask for `count` elements from a pointer on."""
    for address in range(address_of(first), address_of(first + count), CACHE_LINE):
        prefetch(reader(address, "uint8"))
