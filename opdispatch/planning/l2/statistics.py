"""Reductions and order statistics that have launches only."""

from typing import Any

from opdispatch.core.dtypes import FLOATING, kind
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.planning import l0, listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.promotion import floating
from opdispatch.planning.l2.reductions import Reduction, reduction
from opdispatch.planning.planner import Planner


def _over(p: Planner, *arguments: Any) -> Reduction:
    """What the op's `dim` and `keepdim` ask for. With no `dim`, every dimension is reduced."""
    named = listed.by_name(p, arguments)
    dim = named.get("dim")
    return reduction(p, arguments[0], (dim,) if isinstance(dim, int) else dim, named.get("keepdim", False))


def _launch_in(p: Planner, x: Value, shape: Shape, dtype: str) -> Value:
    return listed.launch_new(p, [l0.cast(p, l0.contiguous(p, x), dtype)], shape, dtype, by=x.dtype)


def _accumulated(p: Planner, x: Value, dtype: str | None) -> str:
    """The dtype that was asked for, or else that of out. With neither, integers and bools give int64."""
    return dtype or p.out_dtype(x.dtype if kind(x.dtype) >= FLOATING else "int64")


def values(p: Planner, x: Value, *others: Any) -> list[Value]:
    """Each output has the dtype of x."""
    over = _over(p, x, *others)
    results = listed.new_outputs(p, over.shape, [x.dtype] * len(p.outs))
    listed.launch(p, [x], results, attributes=over.attributes)
    return results


def value_and_index(p: Planner, x: Value, *others: Any) -> list[Value]:
    over = _over(p, x, *others)
    p.caveat("the launches that pick the result from the sorted values are not shown")
    results = listed.new_outputs(p, over.shape, [x.dtype, "int64"])
    listed.launch(p, [x], results, attributes=over.attributes)
    return results


def log_sum_exp(p: Planner, x: Value, *others: Any) -> Value:
    return _launch_in(p, x, _over(p, x, *others).shape, floating(x.dtype))


def accumulate(p: Planner, x: Value, dim: int | Shape | None, keepdim: bool, dtype: str | None) -> Value:
    return _launch_in(p, x, _over(p, x, dim, keepdim, dtype).shape, _accumulated(p, x, dtype))


def scan(p: Planner, x: Value, dim: int, dtype: str | None) -> Value:
    p.dim(dim, x.rank)
    return _launch_in(p, x, x.shape, _accumulated(p, x, dtype))


def vector_product(p: Planner, x: Value, vector: Value) -> Value:
    """The product of a vector or a matrix with a vector."""
    if vector.rank != 1 or x.shape[-1:] != vector.shape:
        raise refusal(f"the shapes {list(x.shape)} and {list(vector.shape)} cannot be multiplied")
    return listed.launch_new(p, [x, vector], x.shape[:-1], x.dtype)
