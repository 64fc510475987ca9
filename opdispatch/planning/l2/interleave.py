"""RepeatInterleave in its five forms. Without output_size, a tensor of counts makes the shape depend on the data."""

import math

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.indexing import BEYOND_INT32, at_least_1d, take_rows
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.indexing import InterleaveOptions


def _require_output_size(output_size: int | None, length: int) -> int:
    if output_size not in (None, length):
        raise refusal(f"output_size is {output_size}, but repeats gives {length}")
    return length


def _repeated_length(p: Planner, size: int, repeats: Value | int, output_size: int | None) -> int | None:
    """Check the counts for so many rows. Returns how many rows they make, if that is known without the data."""
    if isinstance(repeats, int):
        if repeats < 0:
            raise refusal(f"repeats is {repeats}, but may not be negative")
        return _require_output_size(output_size, size * repeats)
    if repeats.rank > 1 or repeats.size not in (1, size):
        raise refusal(f"repeats has the shape {list(repeats.shape)}, but must be one count, or a vector of {size}")
    if size == 0:
        return _require_output_size(output_size, 0)
    if output_size is None:
        p.is_data_dependent = True
        p.caveat("without output_size the result has no bound; the shapes here take each count to be 1")
    elif output_size < 0:
        raise refusal(f"output_size is {output_size}, but may not be negative")
    elif repeats.size == 1 and output_size % size:
        raise refusal(f"output_size is {output_size}, but one count can only give a multiple of {size}")
    else:
        p.check("check_repeats", [at_least_1d(repeats)], size=size, output_size=output_size)
    return output_size


def _new_repeated(p: Planner, shape: tuple[int, ...], dim: int, length: int | None, dtype: str) -> Value:
    if length is None:  # never empty, or the work that finds the true shape would be dropped
        return p.new([max(size, 1) for size in shape], dtype)
    return p.new([*shape[:dim], length, *shape[dim + 1 :]], dtype)


def _launch_repeat(
    p: Planner[InterleaveOptions], kernel: str, x: Value, repeats: Value | int, dim: int, result: Value
) -> None:
    if isinstance(repeats, int):
        repeats = p.constant(repeats, "int64")
        needs_vector = p.options.broadcasts_int
    else:
        needs_vector = repeats.rank == 0
    if x.rank == 0:
        x = p.launch_new("BroadcastTo", [x], [1], x.dtype, hidden=True)
    if needs_vector:
        repeats = p.launch_new("BroadcastTo", [repeats], [1], repeats.dtype, hidden=True)
    attributes = {"axis": dim}
    if x.dtype != "bool":
        p.launch(kernel, [x, repeats], [result], attributes=attributes)
        return
    as_bytes = p.launch_new("Cast", [x], x.shape, "int8", hidden=True)
    repeated = p.launch_new(kernel, [as_bytes, repeats], result.shape, "int8", attributes=attributes)
    p.launch("Cast", [repeated], [result], hidden=True)


def _repeat(
    p: Planner[InterleaveOptions], kernel: str, x: Value, repeats: Value | int, dim: int, result: Value
) -> Value:
    """Launch and work, for a contiguous x that is flattened if the result has rank 1."""
    if isinstance(repeats, Value):
        repeats = l0.contiguous(p, repeats)
    source = x.reshape([x.size]) if result.rank == 1 else x
    rows = None  # for each row of the result, the one that it copies
    if isinstance(repeats, Value) and repeats.size > 1 and not p.is_data_dependent:
        rows = p.new([result.shape[dim]], "int64")
        p.compute("repeat_positions", [repeats], [rows])
    if x.size:
        _launch_repeat(p, kernel, x, repeats, dim, result)
    if isinstance(repeats, Value) and p.is_data_dependent:
        p.compute("repeat", [source, repeats.reshape([repeats.size])], [result], dim=dim)
    elif rows is not None:
        take_rows(p, l0.around(source, dim), rows, result)
    else:
        outer, size, inner = l0.around(source, dim).shape
        count = result.shape[dim] // size
        copies = result.reshape([outer, size, count, inner])
        p.map("copy", [source.reshape([outer, size, 1, inner])], copies)
    return result


def flattened(p: Planner[InterleaveOptions], x: Value, repeats: Value | int, output_size: int | None) -> Value:
    length = _repeated_length(p, x.size, repeats, output_size)
    result = _new_repeated(p, (x.size,), 0, length, x.dtype)
    if result.size == 0:
        return result
    x = l0.contiguous(p, x)
    has_one_count = isinstance(repeats, int) or repeats.size == 1
    if has_one_count and length == x.size:
        return x.reshape([x.size])
    return _repeat(p, "RepeatInterleave", x, repeats, 0, result)


def _takes_v2(p: Planner[InterleaveOptions], x: Value, repeats: Value | int, dim: int, length: int) -> bool:
    """Whether the kernel is RepeatInterleaveV2, for a result of this length along dim."""
    chip_has_v2 = bool(p.options.v2)
    if chip_has_v2 and max(x.shape) >= BEYOND_INT32:
        return True
    if x.dtype not in p.options.v2:
        return False
    has_count_per_element = x.rank == 1 and isinstance(repeats, Value) and repeats.size == x.size
    if has_count_per_element and x.dtype not in p.options.v2_vectors:
        return False
    if p.is_data_dependent:
        p.caveat("the counts decide between RepeatInterleave and RepeatInterleaveV2")
    output_rows = length * math.prod(x.shape[:dim])
    largest_int32 = BEYOND_INT32 - 1
    return output_rows >= p.options.v2_min_rows and length < largest_int32


def along_dim(
    p: Planner[InterleaveOptions], x: Value, repeats: Value | int, dim: int, output_size: int | None
) -> Value:
    if x.rank == 0:
        raise refusal("self has rank 0, but must have a dimension to repeat along")
    dim = p.dim(dim, x.rank)
    length = _repeated_length(p, x.shape[dim], repeats, output_size)
    result = _new_repeated(p, x.shape, dim, length, x.dtype)
    if result.size == 0:
        return result
    x = l0.contiguous(p, x)
    if repeats == 1:
        return x
    kernel = "RepeatInterleaveV2" if _takes_v2(p, x, repeats, dim, result.shape[dim]) else "RepeatInterleave"
    return _repeat(p, kernel, x, repeats, dim, result)


def positions(p: Planner, repeats: Value, output_size: int | None) -> Value:
    """The form with no self: each position of repeats, as often as its count says."""
    if repeats.rank != 1:
        raise refusal(f"repeats has the shape {list(repeats.shape)}, but must have rank 1")
    length = _repeated_length(p, repeats.size, repeats, output_size)
    result = _new_repeated(p, repeats.shape, 0, length, repeats.dtype)
    if result.size == 0:
        return result
    numbers = p.launch_new("Range", [], repeats.shape, repeats.dtype)
    p.compute("count_up", [], [numbers])
    repeats = l0.contiguous(p, repeats)
    p.launch("RepeatInterleave", [numbers, l0.cast(p, repeats, "int64")], [result], attributes={"axis": 0})
    if p.is_data_dependent:
        p.compute("repeat", [numbers, repeats], [result], dim=0)
    else:
        p.compute("repeat_positions", [repeats], [result])
    return result
