"""The dtypes and layouts in which routines are fast on a CPU.

A plan gives a routine its operands as the chip has them. The copies that suit this machine are added here, before
fusion, so that they merge with the copies and casts that precede them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeGuard

from opdispatch.core.dtypes import widened
from opdispatch.core.layouts import by_stride
from opdispatch.core.specs import TensorSpec
from opdispatch.planning.ir import Buffer, Compute, Map, Plan, Value

SHORT_RUN = 32  # a channel in shorter runs than this is gathered before it is reduced


class _Work:
    """The work as it is rewritten."""

    def __init__(self) -> None:
        self.nodes: list[Map | Compute] = []
        self._widened: dict[Value, Value] = {}

    def copied(self, x: Value, dtype: str, order: Sequence[int]) -> Value:
        """A dense copy whose axes lie in memory in this order, outermost first."""
        dense = Value.of(Buffer(TensorSpec(x.permute(order).shape, dtype)))
        copy = dense.permute([order.index(axis) for axis in range(x.rank)])
        if x.size:
            self.nodes.append(Map("copy", (x,), (copy,), None, ()))
        return copy

    def widened(self, x: Value) -> Value:
        """A dense tensor's values in float32, in the same order in memory. Routines share one copy."""
        if x.dtype == widened(x.dtype):
            return x
        if x not in self._widened:
            order = range(x.rank) if x.is_contiguous else by_stride(x.strides)
            self._widened[x] = self.copied(x, "float32", order)
        return self._widened[x]

    def original(self, x: Value) -> Value:
        """The view that x is a copy of, through any number of copies that keep the dtype."""
        for node in reversed(self.nodes):
            is_copy = isinstance(node, Map) and node.function == "copy"
            if is_copy and node.outputs == (x,) and node.inputs[0].dtype == x.dtype:
                x = node.inputs[0].expand(x.shape)
        return x


def _blas_reads(x: Value) -> bool:
    if x.dtype != "float32" or x.rank < 2:
        return False
    rows, columns = x.shape[-2:]
    row_step, column_step = x.strides[-2:]
    is_row_major = column_step == 1 and row_step >= columns
    is_column_major = row_step == 1 and column_step >= rows
    return is_row_major or is_column_major


def _blas_operand(work: _Work, x: Value) -> Value:
    """The view that the chip packed into x, if BLAS can read it in place. Otherwise x, with narrow floats widened."""
    original = work.original(x)
    return original if _blas_reads(original) else work.widened(x)


def _for_matmul(work: _Work, node: Compute) -> Compute:
    a, b = node.inputs
    (out,) = node.outputs
    if a.rank > 2 and b.rank <= 2 and a.size and a.is_contiguous:
        # One tall product is faster than a batch of short ones.
        rows = a.size // a.shape[-1]
        a = a.reshape([rows, a.shape[-1]])
        out = out.reshape([rows, *b.shape[1:]])
    return replace(node, inputs=(_blas_operand(work, a), _blas_operand(work, b)), outputs=(out,))


def _in_float32(work: _Work, node: Compute) -> Compute:
    return replace(node, inputs=tuple(work.widened(x) for x in node.inputs))


def _gathered_by_channel(work: _Work, block: Value) -> Value:
    """If a channel's elements lie in many short runs, a copy with one run for each channel."""
    outer, channels, inner = block.shape
    if outer == 1 or inner >= SHORT_RUN:
        return block
    channels_first = [1, 0, 2]
    gathered = work.copied(block, block.dtype, channels_first).permute(channels_first)
    return gathered.reshape([1, channels, outer * inner])


def _in_long_runs(work: _Work, node: Compute) -> Compute:
    """Each (outer, channels, inner) block with the same channels, in runs that are long enough for vectors."""
    return replace(node, inputs=tuple(_gathered_by_channel(work, x) if x.rank == 3 else x for x in node.inputs))


def _with_packed_source(work: _Work, node: Compute) -> Compute:
    source, *others = node.inputs
    if source.is_contiguous:
        return node
    packed = work.copied(source, source.dtype, range(source.rank))
    return replace(node, inputs=(packed, *others))


_BY_ROUTINE: dict[str, Callable[[_Work, Compute], Compute]] = {
    "matmul": _for_matmul,
    "reduce": _with_packed_source,
    "correlate": _in_float32,
    "correlate_transposed": _in_float32,
    "convolution_weight_gradient": _in_float32,
    "sum_channels": _in_float32,
    "channel_moments": _in_long_runs,
    "channel_affine_gradients": _in_long_runs,
}


def _needs_preparing(node: Map | Compute) -> TypeGuard[Compute]:
    return isinstance(node, Compute) and node.routine in _BY_ROUTINE


def with_host_operands(plan: Plan) -> Plan:
    if not any(map(_needs_preparing, plan.work)):
        return plan
    work = _Work()
    for node in plan.work:
        if _needs_preparing(node):
            node = _BY_ROUTINE[node.routine](work, node)
        work.nodes.append(node)
    return replace(plan, work=tuple(work.nodes))
