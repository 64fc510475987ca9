"""Attention for prefill and decoding: the kernels' limits, and the shape of the result."""

from collections.abc import Sequence

from opdispatch.core.dtypes import is_floating
from opdispatch.core.errors import TILING_FAILED, DispatchError, refusal
from opdispatch.core.specs import Attribute
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.attention import (
    COMPRESSED_MODES,
    LAYOUTS,
    UNCOVERED_TOKENS,
    Problem,
    check_compressed_mask,
    check_ends,
    check_grouping,
    problem_of,
    spans,
)
from opdispatch.planning.l2.limits import at_most
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.fused import InferenceAttentionOptions

InferencePlanner = Planner[InferenceAttentionOptions]


def _gathered_shape(cache: Value, table: Value, layout: str, key_heads: int) -> list[int]:
    """Of a paged cache, once its blocks lie in the query's layout. It is [blocks, size, H] or [blocks, N, size, D]."""
    if cache.rank not in (3, 4) or table.rank != 2:
        raise DispatchError("opdispatch knows a paged cache only of rank 3 or 4, with a block_table of rank 2")
    head_size = cache.shape[-1] if cache.rank == 4 else cache.shape[-1] // max(key_heads, 1)
    batch, length = table.shape[0], table.shape[1] * cache.shape[-2]
    by_letter = {"B": batch, "S": length, "T": length, "N": key_heads, "D": head_size, "H": key_heads * head_size}
    return [by_letter[letter] for letter in layout]


def _check_sizes(p: InferencePlanner, problem: Problem, key_heads: int, is_paged: bool) -> None:
    _, query, key, value = problem
    check_grouping(problem)
    if key.heads != key_heads:
        raise refusal(f"key has {key.heads} heads, but num_key_value_heads, or else num_heads, is {key_heads}")
    at_most("the head size", max(query.head_size, value.head_size), p.options.max_head_size)
    at_most("the number of query heads", query.heads, p.options.max_heads)
    at_most("the number of query heads for each key head", query.heads // key.heads, p.options.max_head_ratio)
    at_most("the batch size", query.batch, p.options.max_batch)
    if not is_paged:
        at_most("the length of a sequence", max(query.length, key.length), p.options.max_length)
    if p.options.decodes_only:
        at_most("the length of the query", query.length, 1)


def _check_packed_heads(p: InferencePlanner, problem: Problem) -> None:
    width, value_width = problem.query.head_size, problem.value.head_size
    sizes = str(width) if width == value_width else f"{width}/{value_width}"
    allowed = p.options.packed_head_sizes.split()
    if width == p.options.packed_head_size_in_doubt:
        p.caveat(f"in the layout TND, the manual allows heads of {width} only in a case of its own", "refusal")
    elif allowed and sizes not in allowed:
        message = f"the head size is {sizes}, but in the layout TND the tiling takes only {', '.join(allowed)}"
        raise refusal(message, TILING_FAILED)


def _check_packed_mask(mask: Value, query_ends: Sequence[int], key_ends: Sequence[int]) -> None:
    """Whether the lengths are the totals or those of the longest sequences is not known, so either passes."""
    totals = (query_ends[-1], key_ends[-1])
    longest = tuple(max(span.stop - span.start for span in spans(ends)) for ends in (query_ends, key_ends))
    if mask.shape[-2:] not in (totals, longest):
        message = f"atten_mask has the shape {list(mask.shape)}, but its last two sizes must be the lengths, {totals}"
        raise refusal(message, TILING_FAILED)


def _check_mask(p: InferencePlanner, problem: Problem, mask: Value, mode: int, is_paged: bool) -> None:
    rows, columns = problem.query.length, problem.key.length
    is_decoding = rows == 1
    if mode in COMPRESSED_MODES:
        if not is_decoding:
            check_compressed_mask(p, mask, mode, p.options.causal_mask_size)
    elif problem.layout == "TND" or is_paged:
        p.caveat("the mask's shape is not fully checked against the lengths of packed or paged sequences", "refusal")
    elif is_decoding and mask.rank == 2 and mask.shape[1] == columns:
        return  # [B, Skv]
    elif mask.shape[-2:] != (rows, columns):
        is_too_small = mask.rank < 2 or mask.shape[-2] < rows or mask.shape[-1] < columns
        if is_too_small or p.options.exact_mask:
            message = f"atten_mask has the shape {list(mask.shape)}, but its last two sizes must be {rows}, {columns}"
            raise refusal(message, TILING_FAILED)
        p.caveat("the kernel is not known to take a mask that is larger than the scores", "refusal")


def score(
    p: InferencePlanner,
    query: Value,
    key: Value,
    value: Value,
    heads: int,
    layout: str,
    key_heads: int,
    mask: Value | None,
    sparse_mode: int,
    block_table: Value | None,
    query_lengths: Sequence[int] | None,
    key_lengths: Sequence[int] | None,
) -> Value:
    layout, _, result_layout = layout.partition("_")
    if layout not in LAYOUTS:
        raise DispatchError(f"opdispatch has no facts on the layout {layout!r:.20}")
    key_heads = key_heads or heads
    shapes = [_gathered_shape(x, block_table, layout, key_heads) if block_table else x.shape for x in (key, value)]
    problem = problem_of(query.shape, shapes[0], shapes[1], heads, layout)
    p.require_same_dtype(key=key, value=value)
    if key.dtype in ("float16", "bfloat16", "float32"):  # any other is a quantised cache
        p.require_same_dtype(query=query, key=key)
    if not is_floating(query.dtype) and problem.query.length == 1:
        raise refusal(f"query is {query.dtype}, which is taken only for prefill")
    _check_sizes(p, problem, key_heads, is_paged=bool(block_table))
    if layout == "TND":
        _check_packed_heads(p, problem)
        if not (query_lengths and key_lengths):
            raise refusal("the layout TND needs actual_seq_lengths and actual_seq_lengths_kv")
        check_ends("actual_seq_lengths", query_lengths, problem.query.length)
        if not block_table:  # a paged cache has plain lengths
            check_ends("actual_seq_lengths_kv", key_lengths, problem.key.length)
        if max(query_lengths) < problem.query.length:
            p.caveat(UNCOVERED_TOKENS, "refusal")
        if mask and sparse_mode not in COMPRESSED_MODES and p.options.exact_mask and not block_table:
            _check_packed_mask(mask, query_lengths, key_lengths)
    if mask:
        _check_mask(p, problem, mask, sparse_mode, is_paged=bool(block_table))
    shape = problem._replace(layout=result_layout or layout).result_shape
    attributes: dict[str, Attribute] = {"heads": heads, "key_heads": key_heads, "layout": layout}
    dtype = query.dtype if is_floating(query.dtype) else "float16"
    return listed.launch_new(p, [query, key, value, mask, block_table], shape, dtype, attributes=attributes)
