"""The dtype to blame for a call that is refused or slow. npu/device/advice.py finds what to do about it."""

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


def substitutes(dtype: str) -> tuple[str, ...]:
    return _FOR_BFLOAT16 if dtype == "bfloat16" else _SUBSTITUTES[dtypes.kind(dtype)]


def _search(call: AclnnCall, target: Target, names: tuple[str, ...], is_refused: bool) -> Fix:
    if blamed := _replaceable_dtype(call, target, names, is_refused):
        return Fix(blamed, advice=None)
    if complex_names := [name for name in names if dtypes.is_complex(name)]:
        return Fix(complex_names[0], "compute on the real and imaginary parts (torch.view_as_real)")
    return NO_FIX


def _replaceable_dtype(call: AclnnCall, target: Target, names: tuple[str, ...], is_refused: bool) -> str | None:
    """The first without which the call keeps off AiCpu. Failing that, a refused call is better off on AiCpu."""
    slow = []
    for old in sorted(names, key=lambda name: name in _BLAMED_LAST):
        for new in substitutes(old):
            outcome = outcome_of(call, target, {old: new})
            if outcome.core == "AiCpu":
                slow.append(old)
            elif outcome.is_accepted:
                return old
    return slow[0] if is_refused and slow else None
