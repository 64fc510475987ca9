"""The ops that draw dropout's mask, which has a bit for each element."""

import math
from collections.abc import Sequence

from opdispatch.core.errors import refusal
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.attention import DropoutOptions

_BITS_PER_BYTE = 8


def mask_bytes(elements: int, bits_multiple: int) -> int:
    return math.ceil(elements / bits_multiple) * bits_multiple // _BITS_PER_BYTE


def _new_mask(p: Planner[DropoutOptions], shape: Sequence[int], probability: float) -> Value:
    if not 0 <= probability <= 1:
        raise refusal(f"the probability is {probability}, but must lie in [0, 1]")
    if any(size < 0 for size in shape):
        raise refusal(f"shape is {list(shape)}, but must have no negative size")
    return p.new([mask_bytes(math.prod(shape), p.options.mask_bits_multiple)], "uint8")


def gen_mask(p: Planner[DropoutOptions], shape: Sequence[int], prob: float) -> Value:
    mask = _new_mask(p, shape, prob)
    if p.options.mask_kernel:
        p.caveat(f"{p.options.mask_kernel} and its core are known from the aclop path only", "core")
    listed.launch(p, [], [mask], kernel=p.options.mask_kernel, attributes={"prob": float(prob)})
    return mask


def fused(p: Planner[DropoutOptions], x: Value, prob: float) -> list[Value]:
    """One launch draws the mask and applies it."""
    results = [p.new(x.shape, x.dtype), _new_mask(p, x.shape, prob)]
    listed.launch(p, [x], results, attributes={"prob": float(prob)})
    return results
