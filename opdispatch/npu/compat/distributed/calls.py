"""The collectives, each as what one rank sends to every rank and receives from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

Tensors = Sequence[torch.Tensor]
ByRank = Sequence[torch.Tensor | None]


class Part(NamedTuple):
    """One tensor's share of a call. In a reduction, all that arrives is meant for one output."""

    sends: ByRank
    receives: ByRank


class Kind(NamedTuple):
    name: str  # as scripts know it
    aten: str
    parts: Callable[["Call"], list[Part]]
    reduces: bool = False


@dataclass(frozen=True)
class Call:
    kind: Kind
    outputs: Tensors
    inputs: Tensors
    rank: int  # in the group, as is `peer`
    size: int
    peer: int | None = None  # the root, or the other end of a send or a receive
    reduce_op: str | None = None
    factor: float | torch.Tensor = 1.0  # of PREMUL_SUM
    output_splits: Sequence[int] = ()
    input_splits: Sequence[int] = ()

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [*self.inputs, *self.outputs]

    @property
    def is_root(self) -> bool:
        return self.rank == self.peer

    def everyone(self, x: torch.Tensor) -> ByRank:
        return [x] * self.size

    def nobody(self) -> ByRank:
        return [None] * self.size

    def peer_only(self, x: torch.Tensor) -> ByRank:
        return [x if rank == self.peer else None for rank in range(self.size)]

    def one_each(self, tensors: Tensors) -> ByRank:
        if len(tensors) != self.size:
            raise ValueError(f"{self.kind.name} needs a tensor for each of {self.size} ranks, and got {len(tensors)}")
        return tensors

    def pieces(self, x: torch.Tensor, rows: Sequence[int] = ()) -> ByRank:
        return self.one_each(x.split(list(rows))) if rows else x.view(-1).tensor_split(self.size)


def _all_reduce(call: Call) -> list[Part]:
    return [Part(call.everyone(x), call.everyone(x)) for x in call.outputs]


def _reduce(call: Call) -> list[Part]:
    return [Part(call.peer_only(x), call.everyone(x) if call.is_root else call.nobody()) for x in call.outputs]


def _broadcast(call: Call) -> list[Part]:
    return [Part(call.everyone(x) if call.is_root else call.nobody(), call.peer_only(x)) for x in call.outputs]


def _all_gather(call: Call) -> list[Part]:
    """With several inputs, the outputs are all of rank 0's, then all of rank 1's."""
    count = len(call.inputs)
    return [Part(call.everyone(x), call.one_each(call.outputs[at::count])) for at, x in enumerate(call.inputs)]


def _all_gather_tensor(call: Call) -> list[Part]:
    return [Part(call.everyone(x), call.pieces(out)) for out, x in zip(call.outputs, call.inputs, strict=True)]


def _gather(call: Call) -> list[Part]:
    return [Part(call.peer_only(call.inputs[0]), call.one_each(call.outputs) if call.is_root else call.nobody())]


def _gather_tensor(call: Call) -> list[Part]:
    return [Part(call.peer_only(call.inputs[0]), call.pieces(call.outputs[0]) if call.is_root else call.nobody())]


def _scatter(call: Call) -> list[Part]:
    return [Part(call.one_each(call.inputs) if call.is_root else call.nobody(), call.peer_only(call.outputs[0]))]


def _reduce_scatter(call: Call) -> list[Part]:
    return [Part(call.one_each(call.inputs), call.everyone(call.outputs[0]))]


def _reduce_scatter_tensor(call: Call) -> list[Part]:
    return [Part(call.pieces(x), call.everyone(out)) for out, x in zip(call.outputs, call.inputs, strict=True)]


def _all_to_all(call: Call) -> list[Part]:
    return [Part(call.one_each(call.inputs), call.one_each(call.outputs))]


def _all_to_all_single(call: Call) -> list[Part]:
    return [Part(call.pieces(call.inputs[0], call.input_splits), call.pieces(call.outputs[0], call.output_splits))]


def _no_parts(call: Call) -> list[Part]:
    return []


ALL_REDUCE = Kind("all_reduce", "c10d::allreduce_", _all_reduce, reduces=True)
REDUCE = Kind("reduce", "c10d::reduce_", _reduce, reduces=True)
REDUCE_SCATTER = Kind("reduce_scatter", "c10d::reduce_scatter_", _reduce_scatter, reduces=True)
REDUCE_SCATTER_TENSOR = Kind("reduce_scatter_tensor", "c10d::_reduce_scatter_base_", _reduce_scatter_tensor, True)
BROADCAST = Kind("broadcast", "c10d::broadcast_", _broadcast)
ALL_GATHER = Kind("all_gather", "c10d::allgather_", _all_gather)
ALL_GATHER_TENSOR = Kind("all_gather_into_tensor", "c10d::_allgather_base_", _all_gather_tensor)
GATHER = Kind("gather", "c10d::gather_", _gather)
GATHER_TENSOR = Kind("gather", "c10d::gather_", _gather_tensor)
SCATTER = Kind("scatter", "c10d::scatter_", _scatter)
ALL_TO_ALL = Kind("all_to_all", "c10d::alltoall_", _all_to_all)
ALL_TO_ALL_SINGLE = Kind("all_to_all_single", "c10d::alltoall_base_", _all_to_all_single)
BARRIER = Kind("barrier", "c10d::barrier", _no_parts)
SEND = Kind("send", "c10d::send", _no_parts)
RECV = Kind("recv", "c10d::recv_", _no_parts)
