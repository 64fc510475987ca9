"""The ops that route tokens to experts and back: their limits, and the shapes of their results."""

from opdispatch.core.errors import refusal
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.limits import at_most, require_rank, require_shape
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.fused import ExpertOptions


def _check_tokens(p: Planner[ExpertOptions], tokens: Value, padded_mode: bool) -> None:
    require_rank("the tensor of tokens", tokens, 2)
    if padded_mode:
        raise refusal("padded_mode must stay False")
    if tokens.dtype not in p.options.documented:
        p.caveat(f"the vendor's manual does not list {tokens.dtype} for this op", "refusal")


def permute(p: Planner[ExpertOptions], tokens: Value, indices: Value, kept: int, padded_mode: bool) -> list[Value]:
    _check_tokens(p, tokens, padded_mode)
    require_rank("indices", indices, 1, 2)
    require_shape("indices", indices, (tokens.shape[0], *indices.shape[1:]))
    if indices.rank == 2:
        at_most("the number of experts for each token", indices.shape[1], p.options.max_chosen)
    rows = len(range(indices.size)[: kept or None])
    results = [p.new([rows, tokens.shape[1]], tokens.dtype), p.new([indices.size], "int32")]
    listed.launch(p, [tokens, indices], results)
    return results


def unpermute(p: Planner[ExpertOptions], rows: Value, places: Value, probs: Value | None, padded_mode: bool) -> Value:
    _check_tokens(p, rows, padded_mode)
    if probs:
        require_rank("probs", probs, 2)
        require_shape("sorted_indices", places, [probs.size])
    tokens = probs.shape[0] if probs else places.size
    return listed.launch_new(p, [rows, places, probs], [tokens, rows.shape[1]], rows.dtype)


def gate(p: Planner[ExpertOptions], x: Value, finished: Value | None, k: int) -> list[Value]:
    require_rank("x", x, 2, 3)
    if k < 1:
        raise refusal(f"k is {k}, but must be 1 or more")
    at_most("k", k, min(p.options.max_chosen, x.shape[-1]))
    if finished:
        require_shape("finished", finished, x.shape[:-1])
    results = listed.new_outputs(p, (*x.shape[:-1], k), [x.dtype, "int32", "int32"])
    listed.launch(p, [x, finished], results)
    return results


def init_routing(p: Planner, x: Value, row_idx: Value, expert_idx: Value, active_num: int) -> list[Value]:
    require_rank("x", x, 2)
    require_rank("expert_idx", expert_idx, 2)
    (tokens, width), chosen = x.shape, expert_idx.shape[1]
    require_shape("expert_idx", expert_idx, [tokens, chosen])
    require_shape("row_idx", row_idx, [tokens, chosen])
    if active_num < 0:
        raise refusal(f"active_num is {active_num}, but may not be negative")
    expanded = p.new([min(tokens, active_num) * chosen, width], x.dtype)
    results = [expanded, p.new([row_idx.size], "int32"), p.new([row_idx.size], "int32")]
    listed.launch(p, [x, row_idx, expert_idx], results)
    return results


def finalize_routing(
    p: Planner,
    rows: Value,
    places: Value,
    skip1: Value | None,
    skip2: Value | None,
    bias: Value | None,
    scales: Value | None,
    experts: Value | None,
) -> Value:
    require_rank("expanded_permuted_rows", rows, 2, 3)
    if scales:
        require_rank("scales", scales, 2)
        require_shape("expanded_src_to_dst_row", places, [scales.size])
    if bias and not experts:
        raise refusal("bias needs export_for_source_row")
    shape = [scales.shape[0] if scales else places.size, rows.shape[-1]]
    for name, skip in (("skip1", skip1), ("skip2", skip2)):
        if skip:
            require_shape(name, skip, shape)
    return listed.launch_new(p, [rows, places, skip1, skip2, bias, scales, experts], shape, rows.dtype)
