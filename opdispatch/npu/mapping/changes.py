"""Changes to an aten call's arguments that might mend a finding, and the arguments once one is made."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from opdispatch.npu.mapping.calls import Arguments, AtenOp, dtype_name, mapped, tensors_in
from opdispatch.npu.mapping.fixes import substitutes
from opdispatch.reports.model import Change
from opdispatch.reports.session import Note

# Labels, indices and masks, by the names that PyTorch's schemas give them.
_SELECTORS = ("index", "indices", "target", "mask", "attn_mask", "condition", "offsets", "repeats")
# Later calls need these for their labels, indices and masks, so they can be left for one call only.
_NEEDED_DTYPES = ("int64", "bool")
_LARGE = 1 << 18  # elements; a changed copy of a larger tensor has no data


def _dtypes_in(value: Any) -> set[str]:
    if isinstance(value, torch.dtype):
        return {dtype_name(value)}
    return {dtype_name(x.dtype) for x in tensors_in(value) if x.numel() or x.dim() != 1}


def _is_selector(name: str, value: Any) -> bool:
    return name in _SELECTORS and not any(x.is_floating_point() for x in tensors_in(value))


def _swaps(old: str, aten: AtenOp, arguments: Arguments) -> Iterator[Change]:
    holders = [name for name, value in arguments.items() if old in _dtypes_in(value)]
    selectors = [name for name in holders if _is_selector(name, arguments[name])]
    operands = [name for name in holders if name not in selectors]
    if old in _NEEDED_DTYPES:
        if operands and set(operands).isdisjoint(aten.written):
            yield from (Change("cast_and_back", operands, old, new) for new in substitutes(old))
        return
    if operands:
        yield from (Change("swap", operands, old, new) for new in substitutes(old))
    if selectors:
        yield Change("swap", selectors, old, "bool" if old == "uint8" else "int64")


def _promotion(inputs: Arguments) -> Iterator[Change]:
    operands = {name: x for name, x in inputs.items() if isinstance(x, torch.Tensor) and not _is_selector(name, x)}
    if len({x.dtype for x in operands.values()}) > 1:
        deciding = [x for x in operands.values() if x.dim()] or list(operands.values())
        common = functools.reduce(torch.promote_types, (x.dtype for x in deciding))
        others = [name for name, x in operands.items() if x.dtype != common]
        if all(torch.can_cast(operands[name].dtype, common) for name in others):
            yield Change("cast", others, new=dtype_name(common))


def _packings(inputs: Arguments) -> Iterator[Change]:
    views = [name for name, value in inputs.items() if not all(x.is_contiguous() for x in tensors_in(value))]
    yield from (Change("contiguous", [name]) for name in views)
    if len(views) > 1:
        yield Change("contiguous", views)


def candidates(note: Note, aten: AtenOp, arguments: Arguments) -> Iterator[Change]:
    """The likeliest first. None has been tried yet."""
    if note.dtype:
        yield from _swaps(note.dtype, aten, arguments)
    if aten.is_hidden:  # PyTorch chose this call's arguments
        return
    inputs = {name: value for name, value in arguments.items() if name not in aten.written}
    yield from _promotion(inputs)
    yield from _packings(inputs)
    if note.kernel == "MaskedScatter":
        yield Change("expand", ["mask"])


def _remade(x: torch.Tensor, dtype: torch.dtype, is_packed: bool) -> torch.Tensor:
    if x.numel() > _LARGE:
        strides = torch.empty(x.shape, device="meta").stride() if is_packed else x.stride()
        return torch.empty_strided(x.shape, strides, dtype=dtype, device="meta")
    return x.contiguous() if is_packed else x.to(dtype)


def applied(change: Change, arguments: Arguments) -> Arguments:
    @functools.cache  # a tensor that is given twice stays one
    def changed(x: torch.Tensor) -> torch.Tensor:
        if change.action == "expand":
            return _remade(x.expand(arguments["self"].shape), x.dtype, is_packed=True)
        if change.new is None:
            return _remade(x, x.dtype, is_packed=True)
        is_meant = change.old in (None, dtype_name(x.dtype))
        return _remade(x, getattr(torch, change.new), is_packed=False) if is_meant else x

    def changed_argument(value: Any) -> Any:
        return getattr(torch, str(change.new)) if isinstance(value, torch.dtype) else mapped(changed, value)

    return arguments | {name: changed_argument(arguments[name]) for name in change.arguments}


def copier(arguments: Arguments) -> Callable[[torch.Tensor], torch.Tensor]:
    """What makes tensors on which a call can be tried with no effect. If one is large, none has data."""
    if any(x.is_meta or x.numel() > _LARGE for x in tensors_in(list(arguments.values()))):
        return lambda x: torch.empty(x.shape, dtype=x.dtype, device="meta")
    return lambda x: x.detach().clone()
