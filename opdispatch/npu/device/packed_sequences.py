"""Packed sequences. On the chip their data keeps its padding: it has a row for every time step of every sequence."""

import functools
from typing import Any

import torch
from torch import Tensor

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import recurrent
from opdispatch.npu.torch_internals import aten

_PACK = "_pack_padded_sequence"
_PAD = "_pad_packed_sequence"
_DECOMPOSED_LAYERS = ("gru.data", "rnn_relu.data", "rnn_tanh.data")


def _report(overload: str, message: str, fix: str) -> None:
    state.report("porting", f"on the chip {message}", fix, f"aten::{overload}")


def _pack(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    if batch_first:
        x = x.transpose(0, 1)
    # PyTorch's kernel checks the lengths, and counts the batches.
    stand_in = torch.empty(x.shape[:2] if x.numel() else 0, device="cpu")
    _, batch_sizes = torch_internals.cpu_kernel(torch_internals.overload(_PACK))(stand_in, lengths, False)
    if not recurrent.is_element(batch_sizes).all():
        message = "pack_padded_sequence keeps the padding, so its data has longest length x batch rows"
        _report(_PACK, message, "mask the padding out of whatever reads .data, such as a loss")
    steps = torch.arange(len(batch_sizes), device="cpu").to(x.device)
    return x.index_select(0, steps).flatten(0, 1), batch_sizes


def _pad(data: Tensor, batch_sizes: Tensor, batch_first: bool, padding_value: float, total_length: int) -> Any:
    is_element = recurrent.is_element(batch_sizes)
    if len(data) != is_element.numel():
        message = "pad_packed_sequence only reshapes, which fails or mixes up data that has no padding"
        _report(_PAD, f"{message}; this check gave PyTorch's result", "pack the sequence on the device")
        return torch_internals.overload(_PAD).decompose(data, batch_sizes, batch_first, padding_value, total_length)
    if total_length > len(batch_sizes) or not is_element.all():
        message = "pad_packed_sequence only reshapes, and applies neither padding_value nor total_length"
        _report(_PAD, message, "fill the padding with masked_fill, and lengthen the result with F.pad")
    padded = data.unflatten(0, is_element.shape)
    if batch_first:
        padded = padded.transpose(0, 1)
    return aten.clone(padded, memory_format=torch.contiguous_format), is_element.sum(0)


def _decomposed_layer(overload: str, data: Tensor, batch_sizes: Tensor, *args: Any) -> Any:
    """PyTorch's own layer, which takes every row for an element."""
    if len(data) != int(batch_sizes.sum()):
        message = "this layer reads the padding of a packed sequence as elements; this check gave PyTorch's result"
        _report(overload, message, "give it the padded tensor, and mask its output")
    layer = torch_internals.overload(overload)
    return recurrent.skipping_padding(lambda rows: layer.decompose(rows, batch_sizes, *args), data, batch_sizes)


def register() -> None:
    for key in (torch_internals.KEY, torch_internals.AUTOGRAD_KEY):
        torch_internals.register(_PACK, _pack, key)
        torch_internals.register(_PAD, _pad, key)
        for overload in _DECOMPOSED_LAYERS:
            torch_internals.register(overload, functools.partial(_decomposed_layer, overload), key)
