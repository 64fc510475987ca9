"""Messages between the ranks of a group, over gloo. Each describes itself, so no mismatch can abort a process."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from opdispatch.npu.mapping.calls import dtype_name
from opdispatch.npu.torch_internals.distributed import source_of

FIRST_TAG = 1 << 30  # above those of the script's own messages between host tensors
COLLECTIVES = -1  # their tag, where a script's are 0 or more


class Message(NamedTuple):
    about: Any  # what JSON can hold
    tensors: Sequence[torch.Tensor | None]  # contiguous; of one on "meta", only the dtype and the size are sent
    is_placeholder: bool = False


def _has_data(x: torch.Tensor) -> bool:
    return not x.is_meta and x.numel() > 0


def _bytes_of(x: torch.Tensor) -> torch.Tensor:
    return x.as_strided([x.numel()], [1]).view(torch.uint8)


class Wire:
    def __init__(self, gloo: Any) -> None:
        self._gloo = gloo

    def post(self, message: Message, rank: int, tag: int) -> list[Any]:
        """Start to send. Gives the works to wait for."""
        forms = [x if x is None else (dtype_name(x.dtype), x.numel(), x.device.type) for x in message.tensors]
        head = bytearray(json.dumps([message.about, forms, message.is_placeholder]).encode())
        buffers = [torch.tensor([len(head)], device="cpu"), torch.frombuffer(head, dtype=torch.uint8)]
        buffers += [_bytes_of(x) for x in message.tensors if x is not None and _has_data(x)]
        return [self._gloo.send([buffer], rank, FIRST_TAG + tag) for buffer in buffers]

    def fetch(self, rank: int | None, tag: int) -> tuple[int, Message]:
        """The next message of this rank, or of any, and who sent it."""
        length = torch.empty(1, dtype=torch.int64, device="cpu")
        if rank is None:
            work = self._gloo.recv_anysource([length], FIRST_TAG + tag)
            work.wait()
            rank = source_of(work)
        else:
            self._fill(length, rank, tag)
        head = self._fill(torch.empty(int(length), dtype=torch.uint8, device="cpu"), rank, tag)
        about, forms, is_placeholder = json.loads(head.numpy().tobytes())
        tensors = [None if form is None else self._fill(_empty(*form), rank, tag) for form in forms]
        return rank, Message(about, tensors, is_placeholder)

    def _fill(self, x: torch.Tensor, rank: int, tag: int) -> torch.Tensor:
        if _has_data(x):
            self._gloo.recv([_bytes_of(x)], rank, FIRST_TAG + tag).wait()
        return x


def _empty(dtype: str, elements: int, device: str) -> torch.Tensor:
    return torch.empty(elements, dtype=getattr(torch, dtype), device=device)
