"""What a list of indices picks from a tensor. Integer indices fold into row numbers, which one routine serves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from opdispatch.core import layouts
from opdispatch.core.dtypes import INTEGER, kind
from opdispatch.core.errors import NO_KERNEL, refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.indexing import INDEX_DTYPES
from opdispatch.planning.planner import Planner


def is_mask(entry: Value | None) -> bool:
    return entry is not None and entry.dtype == "bool"


@dataclass
class Selection:
    """What a list of indices picks. A mask counts as all set, so with one the shapes are upper bounds."""

    entries: list[Value | None]  # None skips an axis
    sizes: Shape  # of the indexed tensor, with a new axis for each mask of rank 0
    axes: list[int]  # those that are indexed
    positions: Shape  # the indices' broadcast shape

    @property
    def indices(self) -> list[Value]:
        return [entry for entry in self.entries if entry is not None]

    @property
    def is_given(self) -> tuple[bool, ...]:
        """For each entry, whether it is an index."""
        return tuple(entry is not None for entry in self.entries)

    @property
    def position_count(self) -> int:
        return math.prod(self.positions)

    @property
    def has_mask(self) -> bool:
        return any(is_mask(index) for index in self.indices)

    @property
    def has_unequal_shapes(self) -> bool:
        return len({index.shape for index in self.indices}) > 1

    @property
    def skips_leading(self) -> bool:
        return self.axes[0] > 0

    @property
    def has_gap(self) -> bool:
        """Whether a skipped axis lies between two indexed ones."""
        return self.axes[-1] - self.axes[0] >= len(self.axes)

    @property
    def span(self) -> range:
        """The axes that a row number covers. With a gap the positions come first, so it starts at the front."""
        start = 0 if self.has_gap else self.axes[0]
        return range(start, self.axes[-1] + 1)

    @property
    def rows(self) -> Shape:
        """The shape of the row numbers: the positions, then the axes that are skipped within the span."""
        skipped = [self.sizes[axis] for axis in self.span if axis not in self.axes]
        return (*self.positions, *skipped)

    @property
    def row_length(self) -> int:
        return math.prod(self.sizes[self.span.stop :])

    @property
    def shape(self) -> Shape:
        """The shape of what is picked."""
        return (*self.sizes[: self.span.start], *self.rows, *self.sizes[self.span.stop :])

    def table(self, x: Value) -> Value:
        """A contiguous tensor as the axes before, in and after the span."""
        start, stop = self.span.start, self.span.stop
        return x.reshape([math.prod(self.sizes[:start]), math.prod(self.sizes[start:stop]), self.row_length])


def _checked_entry(p: Planner, index: Value | None, label: str) -> Value | None:
    """An index, or None for a skipped axis. An empty tensor of a dtype that cannot index also stands for None."""
    if index is None:
        return None
    if index.size == 0 and index.dtype not in ("bool", *INDEX_DTYPES):
        return None
    p.require("indices", index.dtype, label)
    if kind(index.dtype) > INTEGER:
        raise refusal(f"{label} is {index.dtype}, which passes the op's check, but no kernel indexes by it", NO_KERNEL)
    if index.dtype not in ("bool", *INDEX_DTYPES):
        p.caveat(f"indices of {index.dtype} are read as positions here; whether the kernel can is not known", "refusal")
    if index.size == 0:
        doubt = f"{label} is empty and picks nothing, as in PyTorch; aclnn itself reads that as None, a whole axis"
        p.caveat(doubt, "values")
    return index


def _sizes_and_axes(x: Value, entries: Sequence[Value | None]) -> tuple[Shape, list[int]]:
    """The `sizes` and `axes` of a Selection. A mask covers as many axes as it has."""
    sizes = list(x.shape)
    axes: list[int] = []
    axis = 0
    for place, entry in enumerate(entries):
        width = 1
        if entry is not None:
            if is_mask(entry) and entry.rank == 0:
                sizes.insert(axis, 1)
            elif is_mask(entry):
                width = entry.rank
                shape = list(entry.shape)
                covered = sizes[axis : axis + width]
                if shape != covered:
                    raise refusal(f"the mask indices[{place}] has the shape {shape}, but covers sizes {covered}")
            axes.extend(range(axis, axis + width))
        axis += width
    return tuple(sizes), axes


def _positions(indices: Sequence[Value]) -> Shape:
    """The shape that the indices broadcast to, where a mask is a vector as long as it has elements."""
    shape = layouts.broadcast_shapes(*(index.shape for index in indices if not is_mask(index)))
    mask_sizes = [index.size for index in indices if is_mask(index)]
    if not mask_sizes:
        return shape
    longest = max(*mask_sizes, *shape[-1:], 1)
    return (*shape[:-1], longest)


def select(p: Planner, x: Value, indices: Sequence[Value | None]) -> Selection:
    """Check a list of indices against the shape of x."""
    entries = [_checked_entry(p, index, f"indices[{place}]") for place, index in enumerate(indices)]
    tensors = [entry for entry in entries if entry is not None]
    if not tensors:
        raise refusal("indices holds no tensor, but needs at least one")
    covered = sum(entry.rank if entry and is_mask(entry) else 1 for entry in entries)
    if covered > x.rank:
        raise refusal(f"indices covers {covered} dimensions, but self has {x.rank}")
    sizes, axes = _sizes_and_axes(x, entries)
    return Selection(entries, sizes, axes, _positions(tensors))


def check_ranges(p: Planner, picked: Selection) -> None:
    """Refuse an integer index outside its axis. With a mask, the routine itself does that."""
    if picked.has_mask or picked.position_count == 0:
        return
    picks_elements = 0 not in picked.shape
    for axis, index in enumerate(picked.entries):
        size = picked.sizes[axis]
        if index is not None and (picks_elements or size == 0):
            p.check_range(f"indices[{axis}]", index, -size, size)


def _with_trailing_axes(x: Value, count: int) -> Value:
    """A view with so many more axes of size 1."""
    return x.view([*x.shape, *[1] * count], [*x.strides, *[0] * count])


def row_numbers(p: Planner, picked: Selection) -> Value:
    """The work of folding integer indices into one index along the middle axis of `picked.table`."""
    skipped_count = len(picked.rows) - len(picked.positions)
    skipped_to_come = skipped_count
    numbers = None
    for axis in picked.span:
        index = picked.entries[axis]
        if index is not None:
            index = _with_trailing_axes(index, skipped_count)
        else:
            whole_axis = p.new([picked.sizes[axis]], "int64")
            p.compute("count_up", [], [whole_axis])
            skipped_to_come -= 1
            index = _with_trailing_axes(whole_axis, skipped_to_come)
        size = p.constant(picked.sizes[axis], "int64")
        target = p.new(picked.rows, "int64")
        if numbers is None:
            numbers = p.map("wrapped_index", [index, size], target)
        else:
            numbers = p.map("folded_index", [numbers, index, size], target)
    assert numbers is not None
    return numbers
