"""Index and IndexPutImpl. Integer indices are folded into row numbers, so one row kernel serves every form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from opdispatch.core import layouts
from opdispatch.core.errors import NO_KERNEL, refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.indexing import INDEX_DTYPES, new_result, put_rows, take_rows, unchanged
from opdispatch.planning.planner import Planner


@dataclass
class Selection:
    """What a list of indices picks. A mask counts as all set, so with one the shapes are upper bounds."""

    entries: list[Value | None]
    sizes: Shape  # of the indexed tensor, with a new axis for each mask of rank 0
    axes: list[int]  # those that are indexed
    positions: Shape  # the indices' broadcast shape

    @property
    def indices(self) -> list[Value]:
        return [entry for entry in self.entries if entry]

    @property
    def has_mask(self) -> bool:
        return any(index.dtype == "bool" for index in self.indices)

    @property
    def is_uneven(self) -> bool:
        return len({index.shape for index in self.indices}) > 1

    @property
    def has_gap(self) -> bool:
        return self.axes[-1] - self.axes[0] >= len(self.axes)

    @property
    def span(self) -> range:
        """The axes that a row number covers. With a gap the positions come first, so it starts at the front."""
        return range(0 if self.has_gap else self.axes[0], self.axes[-1] + 1)

    @property
    def rows(self) -> Shape:
        return (*self.positions, *(self.sizes[axis] for axis in self.span if axis not in self.axes))

    @property
    def shape(self) -> Shape:
        return (*self.sizes[: self.span.start], *self.rows, *self.sizes[self.span.stop :])

    def table(self, x: Value) -> Value:
        """A contiguous tensor as the axes before, in and after the span."""
        start, stop = self.span.start, self.span.stop
        return x.reshape([math.prod(part) for part in (self.sizes[:start], self.sizes[start:stop], self.sizes[stop:])])


def _entry(p: Planner, index: Value | None, label: str) -> Value | None:
    if index is None or (index.size == 0 and index.dtype not in ("bool", *INDEX_DTYPES)):
        return None
    p.require("indices", index.dtype, label)
    if index.size == 0:
        p.caveat(f"{label} is empty and picks nothing, as in PyTorch; aclnn itself reads that as None, a whole axis")
    return index


def _select(p: Planner, x: Value, indices: Sequence[Value | None]) -> Selection:
    entries = [_entry(p, index, f"indices[{at}]") for at, index in enumerate(indices)]
    if not any(entries):
        raise refusal("indices holds no tensor, but needs at least one")
    if (count := sum(entry.rank if entry and entry.dtype == "bool" else 1 for entry in entries)) > x.rank:
        raise refusal(f"indices covers {count} dimensions, but self has {x.rank}")
    sizes, axis = list(x.shape), 0
    axes: list[int] = []
    for at, entry in enumerate(entries):
        width = 1
        if entry and entry.dtype == "bool" and entry.rank == 0:
            sizes.insert(axis, 1)
        elif entry and entry.dtype == "bool":
            width = entry.rank
            if list(entry.shape) != (covered := sizes[axis : axis + width]):
                raise refusal(f"the mask indices[{at}] has the shape {list(entry.shape)}, but covers sizes {covered}")
        axes += range(axis, axis + width) if entry else ()
        axis += width
    positions = layouts.broadcast_shapes(*(entry.shape for entry in entries if entry and entry.dtype != "bool"))
    if counts := [entry.size for entry in entries if entry and entry.dtype == "bool"]:
        positions = (*positions[:-1], max(*counts, *positions[-1:], 1))
    return Selection(entries, tuple(sizes), axes, positions)


def _check_ranges(p: Planner, picked: Selection) -> None:
    if picked.has_mask or 0 in picked.positions:
        return
    for axis, index in enumerate(picked.entries):
        if index and (0 not in picked.shape or picked.sizes[axis] == 0):
            p.check_range(f"indices[{axis}]", index, -picked.sizes[axis], picked.sizes[axis])


def _row_numbers(p: Planner, picked: Selection) -> Value:
    shape, numbers = picked.rows, None
    later = len(shape) - len(picked.positions)  # the skipped axes that are still to come
    for axis in picked.span:
        if index := picked.entries[axis]:
            padding = len(shape) - len(picked.positions)
        else:
            index = p.new([picked.sizes[axis]], "int64")
            p.compute("count_up", [], [index])
            padding = later = later - 1
        index = index.view([*index.shape, *[1] * padding], [*index.strides, *[0] * padding])
        inputs = [*([numbers] if numbers else []), index, p.constant(picked.sizes[axis], "int64")]
        numbers = p.map("folded_index" if numbers else "wrapped_index", inputs, p.new(shape, "int64"))
    assert numbers
    return numbers


def _launch_check(p: Planner, indices: Sequence[Value]) -> None:
    integers = [index for index in indices if index.dtype != "bool"]
    if p.rule("index_check") and len({index.dtype for index in integers}) == 1:
        p.launch("IndexCheck", integers, integers)  # it makes nothing, and passes them on


def _index_objection(p: Planner, picked: Selection) -> str | None:
    if picked.has_mask or picked.is_uneven:
        return "Index needs integer indices of one shape for AiCore"
    if not p.rule("any_layout") and not all(picked.entries[picked.axes[0] :]):
        return f"Index cannot skip a dimension after an indexed one on AiCore on {p.arch.name}"
    limit = p.rule("max_element_positions")
    if limit and len(picked.axes) == len(picked.sizes) and math.prod(picked.positions) > limit:
        return f"Index takes at most {limit} single elements on AiCore on {p.arch.name}"
    return None


def _launch_index(p: Planner, x: Value, picked: Selection, result: Value) -> None:
    route, indices = p.route("Index", x.dtype, [x], _index_objection(p, picked)), picked.indices
    if route.core == "AiCpu" and x.dtype in p.listed("aicore_only"):
        raise refusal(f"{route.reason}, and it has no AiCpu kernel for {x.dtype}", NO_KERNEL)
    if not (route.core == "AiCore" and p.rule("any_layout") and x.rank <= 4 and len(indices) > 1):
        indices, x = [l0.contiguous(p, index) for index in indices], l0.contiguous(p, x)
    _launch_check(p, indices)
    first, rank = picked.axes[0], len(picked.positions)
    if route.core == "AiCpu" or p.rule("any_layout") or first == 0 or picked.table(x).shape[2] >= 32:
        p.launch(route, [x, *indices], [result])
        return
    x = l0.launch_transpose(p, x, [*picked.axes, *(axis for axis in range(x.rank) if axis not in picked.axes)])
    order = [*range(first, first + rank), *range(first), *range(first + rank, result.rank)]
    moved = p.new(result.permute(order).shape, x.dtype)
    p.launch(route, [x, *indices], [moved])
    p.launch("Transpose", [moved.permute([order.index(axis) for axis in range(result.rank)])], [result], hidden=True)


def index(p: Planner, x: Value, indices: list[Value | None]) -> Value:
    picked = _select(p, x, indices)
    _check_ranges(p, picked)
    # With a mask the bound is never empty, or the work that finds the true shape would be dropped.
    result = new_result(p, [max(size, picked.has_mask) for size in picked.shape], x.dtype)
    if result.size == 0:
        return result
    numbers = None if picked.has_mask else _row_numbers(p, picked)
    if x.size:
        _launch_index(p, x, picked, result)
    if numbers:
        return take_rows(p, picked.table(l0.packed(p, x)), numbers, result)
    p.is_data_dependent = True
    p.compute("index", [x, *picked.indices], [result], is_given=tuple(map(bool, picked.entries)))
    return result


def _put_objection(p: Planner, x: Value, picked: Selection, values: Value, mode: str) -> str | None:
    on, count = f"for AiCore on {p.arch.name}", math.prod(picked.positions)
    if picked.has_mask or values.rank == 8 or count > 60_000_000:
        return "IndexPutV2 takes no mask, no values of rank 8 and at most 60 million positions"
    if not p.rule("any_layout") and (picked.is_uneven or picked.has_gap):
        return f"IndexPutV2 needs indices of one shape on neighbouring dimensions {on}"
    if picked.axes[0] and not p.rule("skips_leading"):
        return f"IndexPutV2 needs the first dimension to be indexed {on}"
    if (count > 100 or math.prod(picked.shape) > 128 * count) and x.dtype not in p.listed(f"large_{mode}"):
        return f"IndexPutV2 in mode {mode} needs at most 100 positions of 128 elements of {x.dtype} {on}"
    return None


def _put_caveats(p: Planner, x: Value, picked: Selection, values: Value, accumulate: bool) -> None:
    """What sizes that are not known could change about a call that is shown on AiCore."""
    is_large = math.prod(picked.positions) > 100
    if x.dtype in p.listed("size_limited") or (len(picked.axes) > 4 and is_large and not p.rule("any_layout")):
        p.caveat("further size limits can replace IndexPutV2 with IndexPut on AiCpu")
    if accumulate and is_large and x.dtype in p.listed("may_sort_add") and picked.axes[0] == 0:
        p.caveat("a large accumulating call launches LinearIndexV2, Sort and IndexPutWithSort, with no Casts")
    if accumulate and x.dtype in p.listed("may_add_in_int32"):
        p.caveat(f"for some shapes {x.dtype} is cast to int32 and back")
    if not p.rule("any_layout"):
        if picked.axes[0]:
            p.caveat("skipped leading dimensions can add Transposes round IndexPutV2")
        return
    if is_large:
        p.caveat("some large calls sort the indices and launch IndexPutWithSortV2")
    if x.rank <= 4 and not all(each.is_contiguous for each in (x, values, *picked.indices)):
        p.caveat("IndexPutV2 may take these strided tensors as they are, with no copy in or out")


def _check_values(picked: Selection, values: Value) -> None:
    pairs = zip(reversed(values.shape), reversed(picked.shape), strict=False)
    if values.rank > len(picked.shape) or not (picked.has_mask or all(size in (1, full) for size, full in pairs)):
        raise refusal(f"values has the shape {list(values.shape)}, which does not broadcast to {list(picked.shape)}")


def index_put(p: Planner, x: Value, indices: list[Value | None], values: Value, accumulate: bool, _: bool) -> Value:
    """The last argument, `unsafe`, changes nothing here: indices are always checked."""
    p.require_same_dtype(self_ref=x, values=values)
    picked = _select(p, x, indices)
    if x.size == 0 or values.size == 0:
        return unchanged(p, x)
    _check_values(picked, values)
    if 0 in picked.shape:
        return unchanged(p, x)
    _check_ranges(p, picked)
    dtype, mode = x.dtype, "add" if accumulate else "replace"
    route = p.route("IndexPutV2", dtype, [x], _put_objection(p, x, picked, values, mode))
    if route.core == "AiCore":
        _put_caveats(p, x, picked, values, accumulate)
    x, values = l0.contiguous(p, x), l0.contiguous(p, values)
    given = [l0.contiguous(p, index) for index in picked.indices]
    _launch_check(p, given)
    for wide in ("float32", "int32"):
        if accumulate and dtype in p.listed(f"add_in_{wide}"):
            x, values = l0.cast(p, x, wide), l0.cast(p, values, wide)
    result, launched = p.assign(p.new(x.shape, x.dtype), x), [values, *given]
    numbers = None if picked.has_mask else _row_numbers(p, picked)
    if route.core == "AiCore":
        shapes = [picked.shape, *[picked.positions] * len(given)]
        pairs = zip(launched, shapes, strict=True)
        launched = [each if each.shape == shape else l0.broadcast_to(p, each, shape) for each, shape in pairs]
    p.launch(route, [x, *launched], [result])
    if numbers:
        whole = values.expand(picked.shape)
        put_rows(p, picked.table(result), numbers, whole if values.size == 1 else l0.packed(p, whole), mode)
    else:
        is_given = tuple(map(bool, picked.entries))
        p.compute("index_put", [values, *given], [result], is_given=is_given, combine=mode)
    return l0.cast(p, result, dtype)
