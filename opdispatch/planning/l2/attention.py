"""Fused attention and its gradient: the kernel's limits, and the shapes of its results."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import Attribute
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.attention import AttentionOptions

# Batch, Sequence, Number of heads, and D for their size. H is N and D as one, and T is B and S as one.
LAYOUTS = ("BNSD", "BSND", "BSH", "SBH", "TND")
# Values of sparse_mode.
TOP_LEFT_CAUSAL = 2
BOTTOM_RIGHT_CAUSAL = 3
BAND = 4  # later ones have prefixes, or split the sequence among chips
COMPRESSED_MODES = (TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL, BAND)  # the mask is one fixed square
UNCOVERED_TOKENS = "the cumulative lengths end before the last token, and what the chip makes of the rest is not known"


class Sizes(NamedTuple):
    """Of one operand. Packed sequences count as one."""

    batch: int
    heads: int
    length: int
    head_size: int


class Problem(NamedTuple):
    layout: str
    query: Sizes
    key: Sizes
    value: Sizes

    @property
    def scores_shape(self) -> Shape:
        return self.query.batch, self.query.heads, self.query.length, self.key.length

    @property
    def result_shape(self) -> Shape:
        batch, heads, length, _ = self.query
        width = self.value.head_size
        by_letter = {"B": batch, "N": heads, "S": length, "T": length, "D": width, "H": heads * width}
        return tuple(by_letter[letter] for letter in self.layout)

    def statistics_shape(self, width: int) -> Shape:
        batch, heads, length, _ = self.query
        return (length, heads, width) if self.layout == "TND" else (batch, heads, length, width)

    @property
    def mask_shapes(self) -> list[Shape]:
        """Those that the kernel takes, the smallest first."""
        batch, heads, rows, columns = self.scores_shape
        return list(dict.fromkeys((*leading, rows, columns) for leading in ((), (1, 1), (batch, 1), (batch, heads))))


def _quotient(name: str, total: int, part: int) -> int:
    if part < 1 or total % part:
        raise refusal(f"the last size of {name} is {total}, which does not split by {part} into whole heads")
    return total // part


def problem_of(query: Sequence[int], key: Sequence[int], value: Sequence[int], heads: int, layout: str) -> Problem:
    """From the operands' shapes."""
    if layout not in LAYOUTS:
        raise refusal(f"input_layout is {layout!r:.20}, but must be one of {', '.join(LAYOUTS)}")
    if not len(query) == len(key) == len(value) == len(layout):
        raise refusal(f"query, key and value must have rank {len(layout)} in the layout {layout}")
    q, k, v = (dict(zip(layout, shape, strict=True)) for shape in (query, key, value))
    if "H" in layout:
        head_size = _quotient("query", q["H"], heads)
        key_heads = _quotient("key", k["H"], head_size)
        q |= {"N": heads, "D": head_size}
        k |= {"N": key_heads, "D": head_size}
        v |= {"N": key_heads, "D": _quotient("value", v["H"], key_heads)}
    if q["N"] != heads:
        raise refusal(f"head_num is {heads}, but query has {q['N']} heads")
    length = "T" if "T" in layout else "S"
    return Problem(layout, *(Sizes(x.get("B", 1), x["N"], x[length], x["D"]) for x in (q, k, v)))


def check_grouping(problem: Problem) -> None:
    """What every attention kernel needs of its operands."""
    _, query, key, value = problem
    if query.head_size != key.head_size:
        raise refusal(f"query heads are {query.head_size} wide and key heads {key.head_size}, but must be of one size")
    if key.heads < 1 or query.heads % key.heads:
        raise refusal(f"query has {query.heads} heads, which is no multiple of key's {key.heads}")
    if key.length != value.length:
        raise refusal(f"key has {key.length} positions and value {value.length}, but they must have as many")


def _check_heads(p: Planner[AttentionOptions], problem: Problem) -> None:
    _, query, key, value = problem
    check_grouping(problem)
    if value.head_size > key.head_size and not p.options.wider_values:
        raise refusal(f"value heads are {value.head_size} wide, but may be no wider than key heads, {key.head_size}")
    if query.head_size > p.options.max_head_size:
        raise refusal(f"heads are {query.head_size} wide, but the most is {p.options.max_head_size:.0f}")
    if key.heads != value.heads or not query.batch == key.batch == value.batch:
        p.caveat("the kernel is not known to broadcast a batch, or heads between key and value", "refusal")
    if query.heads > p.options.documented_heads:
        p.caveat(f"the vendor's manual allows at most {p.options.documented_heads:.0f} heads", "refusal")


def spans(ends: Sequence[int]) -> list[slice]:
    """Of packed sequences, from their cumulative lengths."""
    return [slice(start, end) for start, end in itertools.pairwise([0, *ends])]


def check_ends(name: str, ends: Sequence[int], tokens: int) -> None:
    """Of packed sequences. Zeros may pad the list."""
    used = [end for end in ends if end]
    if used != sorted(used) or max(ends) > tokens:
        raise refusal(f"{name} must be cumulative lengths, which rise to at most the {tokens} tokens that are packed")


def check_compressed_mask(p: Planner, mask: Value, sparse_mode: int, side: int) -> None:
    if mask.shape[-2:] == (side, side) and mask.size == side * side:
        return
    if sparse_mode != BAND:
        wanted = f"sparse_mode {sparse_mode} takes [{side}, {side}] whatever the lengths"
        raise refusal(f"atten_mask has the shape {list(mask.shape)}, but {wanted}")
    p.caveat(f"sparse_mode {BAND} may take only a mask of [{side}, {side}], as the causal modes do", "refusal")


def _check_mask(p: Planner[AttentionOptions], problem: Problem, mask: Value, sparse_mode: int) -> None:
    if sparse_mode in COMPRESSED_MODES:
        check_compressed_mask(p, mask, sparse_mode, p.options.causal_mask_size)
    elif sparse_mode > BAND:
        p.caveat(f"the mask's shape is not checked in sparse_mode {sparse_mode}", "refusal")
    elif problem.layout == "TND":
        p.caveat("the mask's shape is not checked against the lengths of packed sequences", "refusal")
    elif p.options.checks_mask_shape and mask.shape not in problem.mask_shapes:
        shapes = " or ".join(str(list(shape)) for shape in problem.mask_shapes)
        raise refusal(
            f"atten_mask has the shape {list(mask.shape)}, and the kernel does not broadcast: it takes {shapes}"
        )


def _checked(
    p: Planner[AttentionOptions], operands: Sequence[Value], heads: int, layout: str, mask: Value | None, mode: int
) -> Problem:
    query, key, value = operands
    p.require_same_dtype(query=query, key=key, value=value)
    problem = problem_of(query.shape, key.shape, value.shape, heads, layout)
    _check_heads(p, problem)
    if mask:
        _check_mask(p, problem, mask, mode)
    return problem


def _is_causal(mask: Value | None, sparse_mode: int) -> bool:
    """Without a mask, the kernel ignores the mode."""
    return mask is not None and sparse_mode in (TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL)


def _attributes(problem: Problem, mask: Value | None, keep_prob: float, sparse_mode: int) -> dict[str, Attribute]:
    if not 0 <= keep_prob <= 1:
        raise refusal(f"keep_prob is {keep_prob}, but must lie in [0, 1]")
    return {
        "heads": problem.query.heads,
        "key_heads": problem.key.heads,
        "layout": problem.layout,
        "causal": _is_causal(mask, sparse_mode),
        "keep_prob": float(keep_prob),
    }


def score(
    p: Planner[AttentionOptions],
    query: Value,
    key: Value,
    value: Value,
    heads: int,
    layout: str,
    pse: Value | None,
    drop_mask: Value | None,
    mask: Value | None,
    keep_prob: float,
    sparse_mode: int,
) -> list[Value]:
    problem = _checked(p, [query, key, value], heads, layout, mask, sparse_mode)
    statistics = problem.statistics_shape(p.options.statistics_width)
    results = [p.new(statistics, "float32"), p.new(statistics, "float32"), p.new(problem.result_shape, query.dtype)]
    inputs = [query, key, value, pse, drop_mask, mask]
    listed.launch(p, inputs, results, attributes=_attributes(problem, mask, keep_prob, sparse_mode))
    return results


def score_grad(
    p: Planner[AttentionOptions],
    query: Value,
    key: Value,
    value: Value,
    grad: Value,
    softmax_max: Value,
    softmax_sum: Value,
    attended: Value,
    heads: int,
    layout: str,
    pse: Value | None,
    drop_mask: Value | None,
    mask: Value | None,
    keep_prob: float,
    sparse_mode: int,
) -> list[Value]:
    problem = _checked(p, [query, key, value], heads, layout, mask, sparse_mode)
    results = [p.new(x.shape, x.dtype) for x in (query, key, value)]
    inputs = [query, key, value, grad, pse, drop_mask, mask, softmax_max, softmax_sum, attended]
    listed.launch(p, inputs, results, attributes=_attributes(problem, mask, keep_prob, sparse_mode))
    return results
