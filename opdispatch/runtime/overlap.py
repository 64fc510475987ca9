"""The checks on outputs that depend on where the arrays lie in memory."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from opdispatch.core.errors import DispatchError, refusal
from opdispatch.planning.ir import Plan


def check_outs(plan: Plan, values: Sequence[Any], outs: Sequence[Any]) -> None:
    """Refuse an out that is read-only, overlaps another, or covers a contiguous input only in part."""
    label = "self" if plan.out_is_self else "out"
    written = [out for out in outs if out is not None]
    if any(np.shares_memory(*pair) for pair in itertools.combinations(written, 2)):
        raise DispatchError(f"{plan.op}: two of the outputs overlap")
    for out in written:
        if not out.flags.writeable:
            raise DispatchError(f"{plan.op}: {label} is read-only")
        for name, buffer in plan.inputs:
            given = values[buffer.slot or 0]
            if given is None or not (out.flags.c_contiguous and given.flags.c_contiguous):
                continue
            (low, high), (given_low, given_high) = byte_bounds(out), byte_bounds(given)
            if np.may_share_memory(out, given) and not (low <= given_low and given_high <= high):
                raise refusal(f"{plan.op}: {label} overlaps part, but not all, of {name}; copy one of them first")
