"""RepeatInterleave in its five forms. Without output_size, a tensor of counts makes the shape depend on the data."""

import math

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.indexing import take_rows
from opdispatch.planning.planner import Planner


def _length(p: Planner, size: int, repeats: Value | int, output_size: int | None) -> int | None:
    """Check the counts for so many rows. Returns how many rows they make, if that is known without the data."""
    if isinstance(repeats, int) and repeats < 0:
        raise refusal(f"repeats is {repeats}, but may not be negative")
    if isinstance(repeats, Value) and (repeats.rank > 1 or repeats.size not in (1, size)):
        raise refusal(f"repeats has the shape {list(repeats.shape)}, but must be one count, or a vector of {size}")
    if isinstance(repeats, int) or size == 0:
        length = size * repeats if isinstance(repeats, int) else 0
        if output_size not in (None, length):
            raise refusal(f"output_size is {output_size}, but repeats gives {length}")
        return length
    if output_size is None:
        p.is_data_dependent = True
        p.caveat("without output_size the result has no bound; the shapes here take each count to be 1")
    elif output_size < 0:
        raise refusal(f"output_size is {output_size}, but may not be negative")
    elif repeats.size == 1 and output_size % size:
        raise refusal(f"output_size is {output_size}, but one count can only give a multiple of {size}")
    else:
        counts = repeats if repeats.rank else repeats.reshape([1])
        p.check("check_repeats", [counts], size=size, output_size=output_size)
    return output_size


def _result(p: Planner, shape: tuple[int, ...], dim: int, length: int | None, dtype: str) -> Value:
    if length is None:  # never empty, or the work that finds the true shape would be dropped
        return p.new([max(size, 1) for size in shape], dtype)
    return p.new([*shape[:dim], length, *shape[dim + 1 :]], dtype)


def _launch(p: Planner, kernel: str, x: Value, repeats: Value | int, result: Value) -> None:
    if isinstance(repeats, int):
        repeats = p.constant(repeats, "int64")
        is_broadcast = p.rule("broadcasts_int")
    else:
        is_broadcast = repeats.rank == 0
    if x.rank == 0:
        x = p.launch_new("BroadcastTo", [x], [1], x.dtype, hidden=True)
    if is_broadcast:
        repeats = p.launch_new("BroadcastTo", [repeats], [1], repeats.dtype, hidden=True)
    if x.dtype != "bool":
        p.launch(kernel, [x, repeats], [result])
        return
    as_bytes = p.launch_new("Cast", [x], x.shape, "int8", hidden=True)
    p.launch("Cast", [p.launch_new(kernel, [as_bytes, repeats], result.shape, "int8")], [result], hidden=True)


def _repeat(p: Planner, kernel: str, x: Value, repeats: Value | int, dim: int, result: Value) -> Value:
    """Launch and work, for a contiguous x that is flattened if the result has rank 1."""
    repeats = l0.contiguous(p, repeats) if isinstance(repeats, Value) else repeats
    source = x.reshape([x.size]) if result.rank == 1 else x
    rows = None
    if isinstance(repeats, Value) and repeats.size > 1 and not p.is_data_dependent:
        rows = p.new([result.shape[dim]], "int64")
        p.compute("repeat_positions", [repeats], [rows])
    if x.size:
        _launch(p, kernel, x, repeats, result)
    if isinstance(repeats, Value) and p.is_data_dependent:
        p.compute("repeat", [source, repeats.reshape([repeats.size])], [result], dim=dim)
    elif rows:
        take_rows(p, l0.around(source, dim), rows, result)
    else:
        outer, size, inner = l0.around(source, dim).shape
        copies = result.reshape([outer, size, result.shape[dim] // size, inner])
        p.map("copy", [source.reshape([outer, size, 1, inner])], copies)
    return result


def flattened(p: Planner, x: Value, repeats: Value | int, output_size: int | None) -> Value:
    length = _length(p, x.size, repeats, output_size)
    result = _result(p, (x.size,), 0, length, x.dtype)
    if result.size == 0:
        return result
    x = l0.contiguous(p, x)
    if length == x.size and (isinstance(repeats, int) or repeats.size == 1):
        return x.reshape([x.size])
    return _repeat(p, "RepeatInterleave", x, repeats, 0, result)


def _is_v2(p: Planner, x: Value, repeats: Value | int, dim: int, length: int) -> bool:
    if p.listed("v2") and max(x.shape) >= 1 << 31:
        return True
    if x.rank == 1 and isinstance(repeats, Value) and repeats.size == x.size and x.dtype != "int64":
        return False
    if x.dtype in p.listed("v2") and p.is_data_dependent:
        p.caveat("the counts decide between RepeatInterleave and RepeatInterleaveV2")
    return x.dtype in p.listed("v2") and length * math.prod(x.shape[:dim]) >= 256 and length < (1 << 31) - 1


def along_dim(p: Planner, x: Value, repeats: Value | int, dim: int, output_size: int | None) -> Value:
    if x.rank == 0:
        raise refusal("self has rank 0, but must have a dimension to repeat along")
    dim = p.dim(dim, x.rank)
    result = _result(p, x.shape, dim, _length(p, x.shape[dim], repeats, output_size), x.dtype)
    if result.size == 0:
        return result
    x = l0.contiguous(p, x)
    if repeats == 1:
        return x
    kernel = "RepeatInterleaveV2" if _is_v2(p, x, repeats, dim, result.shape[dim]) else "RepeatInterleave"
    return _repeat(p, kernel, x, repeats, dim, result)


def positions(p: Planner, repeats: Value, output_size: int | None) -> Value:
    if repeats.rank != 1:
        raise refusal(f"repeats has the shape {list(repeats.shape)}, but must have rank 1")
    result = _result(p, repeats.shape, 0, _length(p, repeats.size, repeats, output_size), repeats.dtype)
    if result.size == 0:
        return result
    numbers = p.launch_new("Range", [], repeats.shape, repeats.dtype)
    p.compute("count_up", [], [numbers])
    repeats = l0.contiguous(p, repeats)
    p.launch("RepeatInterleave", [numbers, l0.cast(p, repeats, "int64")], [result])
    if p.is_data_dependent:
        p.compute("repeat", [numbers, repeats], [result], dim=0)
    else:
        p.compute("repeat_positions", [repeats], [result])
    return result
