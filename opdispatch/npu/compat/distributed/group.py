"""The process group of a checked job: it judges each call as HCCL would, and then carries it out.

It is written in Python because a kernel of the dispatcher is not told the reduce op in every version of PyTorch.
"""

import functools
import threading
import time
import warnings
from collections.abc import Callable, Hashable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat.distributed import calls, rules
from opdispatch.npu.compat.distributed.calls import Call, Kind
from opdispatch.npu.compat.distributed.exchange import Exchange
from opdispatch.npu.compat.distributed.wire import Wire
from opdispatch.npu.compat.distributed.work import Batch, Work
from opdispatch.npu.device import recording
from opdispatch.npu.mapping.calls import tensors_in
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.npu.torch_internals import distributed
from opdispatch.reports.session import Note

Method = Callable[..., Any]


class Backends(NamedTuple):
    """What a script asked a group to run on."""

    name: str
    by_device: dict[str, str]
    is_fake: bool = False  # the other ranks do not exist


def _or_on_gloo(method: Method) -> Method:
    """Leave a call to gloo itself, if it has only host tensors and the script gave the host a back end."""

    @functools.wraps(method)
    def choose(group: "Group", *args: Any, **kwargs: Any) -> Any:
        if group.on_host is not None and not any(x.is_npu for x in tensors_in([args, list(kwargs.values())])):
            return distributed.method_of(group.on_host, method.__name__)(*args, **kwargs)
        return method(group, *args, **kwargs)

    return choose


def _reduction(opts: Any) -> dict[str, Any]:
    """From a call's options, or from the bare op that the short form of a method takes."""
    op = getattr(opts, "reduceOp", opts)
    name = getattr(getattr(op, "op", op), "name", "SUM")
    return {"reduce_op": name, "factor": distributed.factor_of(op) if name == "PREMUL_SUM" else 1.0}


def _plain(tensors: Any) -> list[torch.Tensor]:
    """The result of a functional collective is a wrapper, and so is a DTensor."""
    plain = [distributed.awaited(x) for x in tensors_in(tensors)]
    for x in plain:
        if x.is_npu and not torch_internals.has_memory(x):
            raise RuntimeError(f"a process group takes plain tensors, not a {type(x).__name__}")
    return plain


def _root(opts: Any, root: int) -> int:
    return opts if isinstance(opts, int) else getattr(opts, "rootRank", root)


@distributed.with_every_spelling
class Group(dist.ProcessGroup):
    def __init__(
        self, backends: Backends, store: Any, rank: int, ranks: Sequence[int], timeout: timedelta | None
    ) -> None:
        size = len(ranks)
        super().__init__(rank, size)
        self.backends, self.ranks = backends, ranks
        self.on_host: Any = None
        self._store = store
        self._wire: Wire | None = None
        self._last_threads: dict[Hashable, threading.Thread] = {}  # calls that share a key run in order
        self._batch: Batch | None = None
        if backends.is_fake:
            backend = distributed.fake_backend(rank, size)
        else:
            backend = dist.ProcessGroupGloo(store, rank, size, timeout)
            if size > 1:
                self._wire = Wire(backend)
            if "cpu" in backends.by_device:
                self.on_host = dist.ProcessGroup(store, rank, size)
                distributed.serve(self.on_host, "cpu", backend)
        for device_type in backends.by_device:
            distributed.serve(self, device_type, backend)

    def name(self) -> str:
        return self.backends.by_device.get("npu", self.backends.name)

    getBackendName = name  # what C++ asks

    def get_group_store(self) -> Any:
        return self._store

    @_or_on_gloo
    def allreduce(self, tensors: Any, opts: Any = None, op: Any = None, timeout: Any = None) -> Work:
        return self._start(calls.ALL_REDUCE, tensors, tensors, **_reduction(opts or op))

    @_or_on_gloo
    def allreduce_coalesced(self, tensors: Any, opts: Any = None) -> Work:
        return self._start(calls.ALL_REDUCE, tensors, tensors, **_reduction(opts))

    @_or_on_gloo
    def reduce(self, tensors: Any, opts: Any = None, op: Any = None, root: int = 0) -> Work:
        return self._start(calls.REDUCE, tensors, tensors, peer=_root(opts, root), **_reduction(op or opts))

    @_or_on_gloo
    def reduce_scatter(self, outputs: Any, inputs: Any, opts: Any = None, op: Any = None) -> Work:
        return self._start(calls.REDUCE_SCATTER, outputs, inputs, **_reduction(opts or op))

    @_or_on_gloo
    def reduce_scatter_single(self, output: Any, input: Any, opts: Any = None) -> Work:
        return self._start(calls.REDUCE_SCATTER_TENSOR, output, input, **_reduction(opts))

    @_or_on_gloo
    def reduce_scatter_single_coalesced(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        return self._start(calls.REDUCE_SCATTER_TENSOR, outputs, inputs, **_reduction(opts))

    @_or_on_gloo
    def broadcast(self, tensors: Any, opts: Any = None, root: int = 0) -> Work:
        peer = _root(opts, root)
        return self._start(calls.BROADCAST, tensors, tensors if peer == self.rank() else [], peer=peer)

    @_or_on_gloo
    def allgather(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        return self._start(calls.ALL_GATHER, outputs, inputs)

    @_or_on_gloo
    def allgather_coalesced(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        return self._start(calls.ALL_GATHER, outputs, inputs)

    @_or_on_gloo
    def all_gather_single(self, output: Any, input: Any, opts: Any = None) -> Work:
        return self._start(calls.ALL_GATHER_TENSOR, output, input)

    @_or_on_gloo
    def all_gather_single_coalesced(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        return self._start(calls.ALL_GATHER_TENSOR, outputs, inputs)

    @_or_on_gloo
    def gather(self, outputs: Any, inputs: Any, opts: Any = None, root: int = 0) -> Work:
        return self._start(calls.GATHER, outputs, inputs, peer=_root(opts, root))

    @_or_on_gloo
    def gather_single(self, output: Any, input: Any, opts: Any = None) -> Work:
        peer = _root(opts, 0)
        return self._start(calls.GATHER_TENSOR, output if peer == self.rank() else [], input, peer=peer)

    @_or_on_gloo
    def scatter(self, outputs: Any, inputs: Any, opts: Any = None, root: int = 0) -> Work:
        return self._start(calls.SCATTER, outputs, inputs, peer=_root(opts, root))

    @_or_on_gloo
    def alltoall(self, outputs: Any, inputs: Any, opts: Any = None) -> Work:
        return self._start(calls.ALL_TO_ALL, outputs, inputs)

    @_or_on_gloo
    def all_to_all_single(
        self, output: Any, input: Any, output_splits: Any, input_splits: Any, opts: Any = None
    ) -> Work:
        splits: dict[str, Any] = {"output_splits": output_splits or (), "input_splits": input_splits or ()}
        return self._start(calls.ALL_TO_ALL_SINGLE, output, input, **splits)

    @_or_on_gloo
    def send(self, tensors: Any, dstRank: int, tag: int = 0) -> Work:
        return self._start(calls.SEND, [], tensors, tag, peer=dstRank)

    @_or_on_gloo
    def recv(self, tensors: Any, srcRank: int, tag: int = 0) -> Work:
        return self._start(calls.RECV, tensors, [], tag, peer=srcRank)

    @_or_on_gloo
    def recv_anysource(self, tensors: Any, tag: int = 0) -> Work:
        return self._start(calls.RECV, tensors, [], tag)

    def barrier(self, opts: Any = None, timeout: Any = None) -> Any:
        if self.on_host is None:
            return self._start(calls.BARRIER, [], [])
        on_host = dist.BarrierOptions()  # with no device named
        on_host.timeout = timeout or getattr(opts, "timeout", on_host.timeout)
        return self.on_host.barrier(on_host)

    def monitored_barrier(self, timeout: Any = None, wait_all_ranks: bool = False) -> None:
        if self.on_host is not None:
            self.on_host.monitored_barrier(timeout, wait_all_ranks=wait_all_ranks)

    def start_batch(self, device: Any) -> None:
        self._batch = Batch()

    def end_batch(self, device: Any) -> Batch | None:
        batch, self._batch = self._batch, None
        return batch

    def _start(self, kind: Kind, outputs: Any, inputs: Any, tag: int = 0, **settings: Any) -> Work:
        call = Call(kind, _plain(outputs), _plain(inputs), self.rank(), self.size(), **settings)
        if call.peer is not None and not 0 <= call.peer < call.size:
            raise ValueError(f"{kind.name} names rank {call.peer}, in a group of {call.size}")
        with torch_internals.no_torch_function():
            self._record(call)
            exchange = Exchange(call, self.ranks, self._wire)
        job: Callable[[], None] = exchange.collective
        queue: Hashable = None
        if kind in (calls.SEND, calls.RECV):
            job = functools.partial(exchange.send if kind is calls.SEND else exchange.receive, tag)
            queue = kind.name, call.peer, tag
        work = Work(call.outputs, exchange)
        if self._wire:
            self._last_threads = {key: thread for key, thread in self._last_threads.items() if thread.is_alive()}
            self._last_threads[queue] = work.start(job, after=self._last_threads.get(queue))
        else:
            work.run(job)
        if self._batch is not None:
            self._batch.members.append(work)
        return work

    def _record(self, call: Call) -> None:
        session = state.current_session()
        is_for_host = "cpu" in self.backends.by_device and not any(x.is_npu for x in call.tensors)
        if session is None or is_for_host:
            return
        if self.backends.by_device.get("npu") in ("hccl", "fake"):
            verdict = rules.verdict_on(call, session.target)
            if rules.emulates_gather(call, session.target):
                warnings.warn("HCCL has no gather, so torch_npu gathers to every rank", stacklevel=1)
        else:
            message = f"whether the back end {self.backends.name} takes the device's tensors is not known"
            verdict = Verdict([Note("not_modelled", message, 'use the back end "hccl"')], coverage="not_modelled")
        recording.record(session, call.kind.aten, verdict, time.perf_counter_ns())
