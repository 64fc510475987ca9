"""Carrying one call out, on host aliases of its tensors."""

import dataclasses
from collections.abc import Sequence

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.compat.distributed import agreement, values
from opdispatch.npu.compat.distributed.agreement import Intent
from opdispatch.npu.compat.distributed.calls import Call
from opdispatch.npu.compat.distributed.wire import COLLECTIVES, Message, Wire
from opdispatch.npu.mapping.calls import dtype_name
from opdispatch.reports.session import Note


class Exchange:
    """It is made on the script's thread, and may run on another. Without a wire, the other ranks are made up."""

    def __init__(self, call: Call, ranks: Sequence[int], wire: Wire | None) -> None:
        self.ranks, self.wire = ranks, wire
        self.source = call.peer  # of a receive, once it has run
        self._session, self._site = state.current_session(), state.site()
        self._written = [torch_internals.memory_of(x) for x in call.outputs if x.is_npu]
        self._is_placeholder = any(torch_internals.memory_of(x).is_placeholder for x in call.inputs if x.is_npu)

        aliases = {id(x): torch_internals.on_host(x).detach() for x in call.tensors}
        packed = {key: alias.contiguous() for key, alias in aliases.items()}
        self._unpacked = [(aliases[id(x)], packed[id(x)]) for x in call.outputs if not x.is_contiguous()]
        outputs, inputs = [packed[id(x)] for x in call.outputs], [packed[id(x)] for x in call.inputs]
        self.call = dataclasses.replace(call, outputs=outputs, inputs=inputs)
        self._parts = call.kind.parts(self.call)

    def collective(self) -> None:
        intent = agreement.intent_of(self.call, self._parts, self.ranks)
        own = self._message_for(self.call.rank, intent)
        own = own._replace(tensors=[x if x is None else x.clone() for x in own.tensors])  # an output may overlap them
        arrived = self._swapped(own, self.wire) if self.wire else [own] * self.call.size
        intents = [Intent(*message.about) for message in arrived]
        if self.wire:
            self._report(agreement.disagreement(self.call.kind.name, intents, self.ranks))
        if all(other.action == intent.action for other in intents):
            self._deliver(arrived)
            self._finish(arrived)

    def send(self, tag: int) -> None:
        if self.wire and self.call.peer is not None:
            for work in self.wire.post(Message(None, self.call.inputs, self._is_placeholder), self.call.peer, tag):
                work.wait()

    def receive(self, tag: int) -> None:
        out = self.call.outputs[0]
        if self.wire:
            self.source, message = self.wire.fetch(self.call.peer, tag)
        else:
            message = Message(None, [torch.zeros_like(out)])
            if self.source is None:
                self.source = (self.call.rank + 1) % self.call.size
        for piece in message.tensors:
            if piece is not None:
                self._compare(piece, self.ranks[self.source], out)
                values.deliver(piece, out)
        self._finish([message])

    def _compare(self, piece: torch.Tensor, sender: int, out: torch.Tensor) -> None:
        receiver = self.ranks[self.call.rank]
        if piece.dtype != out.dtype:
            sent, expected = dtype_name(piece.dtype), dtype_name(out.dtype)
            difference = f"rank {sender} sends {sent}, where rank {receiver} expects {expected}"
            self._report(agreement.refusal("recv", difference))
        elif piece.numel() != out.numel():
            difference = agreement.size_difference(sender, piece.numel(), receiver, out.numel())
            self._report(agreement.refusal("recv", difference))

    def _message_for(self, rank: int, intent: Intent) -> Message:
        pieces = [part.sends[rank] for part in self._parts]
        pieces = [x if x is None else values.premultiplied(x, self.call) for x in pieces]
        return Message(intent, pieces, self._is_placeholder)

    def _swapped(self, own: Message, wire: Wire) -> list[Message]:
        """Every rank's message for this one. All hear from all, so that all see the same disagreement."""
        others = [rank for rank in range(self.call.size) if rank != self.call.rank]
        works = [work for rank in others for work in wire.post(self._message_for(rank, own.about), rank, COLLECTIVES)]
        arrived = [wire.fetch(rank, COLLECTIVES)[1] for rank in others]
        arrived.insert(self.call.rank, own)
        for work in works:
            work.wait()
        return arrived

    def _deliver(self, arrived: Sequence[Message]) -> None:
        for position, part in enumerate(self._parts):
            pieces = [message.tensors[position] for message in arrived]
            if not self.call.kind.reduces:
                for piece, out in zip(pieces, part.receives, strict=True):
                    if piece is not None and out is not None:
                        values.deliver(piece, out)
            elif (out := part.receives[0]) is not None:
                values.deliver_reduced([piece for piece in pieces if piece is not None], out, self.call.reduce_op)

    def _finish(self, arrived: Sequence[Message]) -> None:
        for alias, packed in self._unpacked:
            alias.copy_(packed)
        if any(message.is_placeholder for message in arrived):
            for memory in self._written:
                memory.is_placeholder = True

    def _report(self, note: Note | None) -> None:
        if note and self._session:
            self._session.add(note, self.call.kind.aten, self._site)
