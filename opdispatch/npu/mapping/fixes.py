"""What would mend a call that is refused or slow, found by planning it with other dtypes and on other chips."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import torch

from opdispatch.core import dtypes
from opdispatch.core.cache import BoundedCache
from opdispatch.npu.mapping.calls import AclnnCall, dtype_name, tensors_in
from opdispatch.npu.mapping.plans import outcome_of
from opdispatch.registry.target import Target

# By kind, the dtypes to suggest, the least lossy first. Only floats hold integers on some kernels.
_SUBSTITUTES = {
    dtypes.BOOL: ("int32", "float32"),
    dtypes.INTEGER: ("int32", "int64", "float32"),
    dtypes.FLOATING: ("float32", "float16", "bfloat16"),
    dtypes.COMPLEX: ("complex64",),
}
_FOR_BFLOAT16 = ("float16", "float32")  # whoever chose it wants 16 bits
_BLAMED_LAST = ("float32", "int64", "bool")
_LEADING_ARGUMENTS = 3  # the layouts of later ones seldom bear on a fix


class Fix(NamedTuple):
    dtype: str | None  # the one to blame
    advice: str | None


NO_FIX = Fix(dtype=None, advice=None)


class FixFinder(Protocol):
    def __call__(self, call: AclnnCall, target: Target, is_refused: bool) -> Fix: ...


class _Swap(NamedTuple):
    old: str
    new: str
    is_slow: bool = False


_fixes: BoundedCache[tuple[Any, ...], Fix] = BoundedCache(4096)


def fix_for(call: AclnnCall, target: Target, is_refused: bool) -> Fix:
    """For a call that is refused, or else ends on AiCpu."""
    given = [x.dtype for x in tensors_in([call.args, call.out])]
    given += [x for x in call.args if isinstance(x, torch.dtype)]
    names = tuple(dict.fromkeys(map(dtype_name, given)))
    layouts = tuple((x.dim(), x.is_contiguous()) for x in tensors_in(call.args[:_LEADING_ARGUMENTS]))
    key = (target, call.op, is_refused, names, layouts)
    return _fixes.get(key) or _fixes.remember(key, _search(call, target, names, is_refused))


def no_fix(call: AclnnCall, target: Target, is_refused: bool) -> Fix:
    """For a verdict that nobody will read, which need not pay for the search."""
    return NO_FIX


def _search(call: AclnnCall, target: Target, names: tuple[str, ...], is_refused: bool) -> Fix:
    blamed = None
    ways = []
    complex_names = [name for name in names if dtypes.is_complex(name)]
    if swap := _best_swap(call, target, names, is_refused):
        blamed = swap.old
        suffix = " (on AiCpu)" if swap.is_slow else ""
        ways.append(f"use {swap.new} in place of {swap.old}{suffix}")
    elif complex_names:
        blamed = complex_names[0]
        ways.append("compute on the real and imaginary parts (torch.view_as_real)")
    if chips := list(_better_chips(call, target, is_refused)):
        ways.append(f"run on {' or '.join(chips)}")
    return Fix(blamed, ", or ".join(ways) or None)


def _best_swap(call: AclnnCall, target: Target, names: tuple[str, ...], is_refused: bool) -> _Swap | None:
    """The first that keeps the call off AiCpu. Failing that, a refused call is better off on AiCpu."""
    slow_swaps = []
    for old in sorted(names, key=lambda name: name in _BLAMED_LAST):
        substitutes = _FOR_BFLOAT16 if old == "bfloat16" else _SUBSTITUTES[dtypes.kind(old)]
        for new in substitutes:
            outcome = outcome_of(call, target, {old: new})
            if outcome.core == "AiCpu":
                slow_swaps.append(_Swap(old, new, is_slow=True))
            elif outcome.is_accepted:
                return _Swap(old, new)
    return slow_swaps[0] if is_refused and slow_swaps else None


def _better_chips(call: AclnnCall, target: Target, is_refused: bool) -> Iterator[str]:
    for other in target.on_each_chip():
        if other == target:
            continue
        outcome = outcome_of(call, other)
        is_better = outcome.is_accepted if is_refused else outcome.core == "AiCore"
        if is_better:
            yield other.arch.name
