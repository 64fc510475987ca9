"""The fused norms, rotations, activations, loss and optimiser step: their limits, and the shapes of their results."""

import math
from collections.abc import Sequence

from opdispatch.core.dtypes import ITEMSIZE
from opdispatch.core.errors import TILING_FAILED, refusal
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.limits import at_most, require_broadcast, require_one_of, require_rank, require_shape
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.fused import FusedOptions, RotaryOptions

BLOCK_BYTES = 32


def _choose_path(p: Planner[FusedOptions] | Planner[RotaryOptions]) -> None:
    if p.options.takes_aclop:
        p.api, p.api_reason = "aclop", "aclop path; "
        p.caveat("this call takes the aclop path, of which only the manual's limits are known", "refusal")


def _normalised(p: Planner, x: Value, gamma: Value) -> list[Value]:
    leading = max(x.rank - gamma.rank, 0)
    require_shape("gamma", gamma, x.shape[leading:])
    return [p.new(x.shape, x.dtype), p.new((*x.shape[:leading], *[1] * gamma.rank), "float32")]


def rms_norm(p: Planner, x: Value, gamma: Value) -> list[Value]:
    results = _normalised(p, x, gamma)
    if gamma.dtype != x.dtype:
        p.caveat("the kernel is not known to take a gamma of another dtype than x", "refusal")
    listed.launch(p, [x, gamma], results)
    return results


def add_rms_norm(p: Planner, x1: Value, x2: Value, gamma: Value) -> list[Value]:
    p.require_same_dtype(x1=x1, x2=x2, gamma=gamma)
    require_shape("x2", x2, x1.shape)
    if not x1.size:
        raise refusal("x1 is empty, which the kernel does not take")
    results = [*_normalised(p, x1, gamma), p.new(x1.shape, x1.dtype)]
    listed.launch(p, [x1, x2, gamma], results)
    return results


def _check_rotated(p: Planner[RotaryOptions], name: str, x: Value, **tables: Value) -> None:
    require_rank(name, x, 3, 4)
    head_size = x.shape[-1]
    if head_size % 2:
        raise refusal(f"the head size is {head_size}, but must be even")
    at_most("the head size", head_size, p.options.max_head_size)
    require_one_of("the head size", head_size, p.options.head_sizes)
    for label, table in tables.items():
        require_broadcast(label, table, x.shape)


def _check_repeats(p: Planner[RotaryOptions], x: Value, table: Value) -> None:
    """The call names no layout. The batch and the heads are the dimensions along which the table is repeated."""
    if table.rank == x.rank and math.prod(table.shape[:-1]) > 1:
        for size, own in zip(x.shape[:-1], table.shape[:-1], strict=True):
            if own == 1:
                at_most("the batch size or the head count", size, p.options.max_repeats)


def _check_tiling(p: Planner[RotaryOptions], x: Value, table: Value) -> None:
    """Of the half mode, for [B,N,S,D] with tables of [1,1,S,D]."""
    if x.rank != 4 or table.shape != (1, 1, *x.shape[2:]) or min(x.shape[:3]) <= 1:
        return
    batch, heads, length, head_size = x.shape
    if head_size // 2 * ITEMSIZE[x.dtype] % BLOCK_BYTES == 0:
        limit = p.options.repeats_per_position * length
    elif head_size < p.options.unaligned_head_size:
        limit = math.ceil(length / p.options.vector_cores) // 2
        p.caveat("a chip with more vector cores needs a longer sequence for heads of this size", "refusal")
    else:
        return
    what = f"tiling fails in the layout BNSD, though not in BSND: for {length} positions, batch times heads"
    at_most(what, batch * heads, limit, TILING_FAILED)


def rotary(p: Planner[RotaryOptions], x: Value, r1: Value, r2: Value, mode: str) -> Value:
    if not p.options.any_mode:
        require_one_of("rotary_mode", mode, "half interleave")
    _check_rotated(p, "x", x, r1=r1, r2=r2)
    _check_repeats(p, x, r1)
    if mode == "half":
        _check_tiling(p, x, r1)
    if not x.dtype == r1.dtype == r2.dtype or not x.rank == r1.rank == r2.rank:
        p.caveat("the kernel is not known to take tables of another dtype or rank than x", "refusal")
    _choose_path(p)
    return listed.launch_new(p, [x, r1, r2], x.shape, x.dtype)


def rotary_pair(
    p: Planner[RotaryOptions], query: Value, key: Value, cos: Value, sin: Value, layout: str
) -> list[Value]:
    p.require_same_dtype(query=query, key=key, cos=cos, sin=sin)
    require_one_of("layout", layout, p.options.layouts)
    for name, x in (("query", query), ("key", key)):
        _check_rotated(p, name, x, cos=cos, sin=sin)
    results = listed.outputs_like(p, [query, key])
    listed.launch(p, [query, key, cos, sin], results)
    return results


def gated(p: Planner, x: Value, dim: int) -> list[Value]:
    axis = p.dim(dim, x.rank)
    shape = list(x.shape or [1])
    if shape[axis] % 2:
        raise refusal(f"x has the size {shape[axis]} in dimension {dim}, which does not split into halves")
    shape[axis] //= 2
    results = [p.new(shape, x.dtype) for _ in p.op.signature.outputs]
    listed.launch(p, [x], results)
    return results


def activation(p: Planner, x: Value) -> Value:
    return listed.launch_new(p, [x], x.shape, x.dtype)


def masked_softmax(p: Planner[FusedOptions], x: Value, mask: Value, fixed_triu_mask: bool) -> Value:
    if fixed_triu_mask:
        raise refusal("fixed_triu_mask must stay False")
    require_broadcast("mask", mask, x.shape)
    for size in x.shape[-2:]:
        at_most("one of the last two sizes of x", size, p.options.max_size)
        if size % p.options.size_multiple:
            raise refusal(f"x has the size {size}, but its last two must be multiples of {p.options.size_multiple}")
    _choose_path(p)
    return listed.launch_new(p, [x, mask], x.shape, x.dtype)


def cross_entropy(
    p: Planner[FusedOptions], x: Value, target: Value, weight: Value | None, reduction: str
) -> list[Value]:
    require_rank("input", x, 2)
    require_one_of("reduction", reduction, "mean sum none")
    rows, classes = x.shape
    at_most("the number of rows", rows, p.options.max_size)
    require_shape("target", target, [rows])
    if weight:
        require_shape("weight", weight, [classes])
    results = [p.new([rows if reduction == "none" else 1], x.dtype), p.new(x.shape, x.dtype)]
    listed.launch(p, [x, target, weight], results)
    return results


def adam_w(
    p: Planner[FusedOptions], grad: Value, out: Sequence[Value] | None, max_grad_norm: Value | None, amsgrad: bool
) -> list[Value]:
    if not out or len(out) != len(p.op.signature.outputs):
        raise refusal("the step works only in place, so it needs out=(var, m, v)")
    if amsgrad and not max_grad_norm:
        raise refusal("amsgrad needs max_grad_norm")
    for name, x in zip(p.op.signature.outputs, out, strict=True):
        require_shape(name, x, grad.shape)
    _choose_path(p)
    results = listed.outputs_like(p, out)
    listed.launch(p, [*out, grad, max_grad_norm], results)
    return results


def gradients(p: Planner, inputs: Sequence[Value], grad: Value) -> list[Value]:
    """The backward kernel of a fused op, whose limits are taken to be those of the forward one."""
    p.caveat("the backward kernel is shown with the forward call's floating inputs, though it may read other tensors")
    results = listed.outputs_like(p, inputs)
    listed.launch(p, [grad, *inputs], results)
    return results
