"""Putting what arrives into a collective's outputs. Whatever does not fit is cast, cut or padded, so a run goes on."""

import functools
from collections.abc import Sequence

import numpy as np
import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.compat.distributed.calls import Call
from opdispatch.npu.device import shape_only

_UFUNCS: dict[str | None, np.ufunc] = {
    "SUM": np.add,
    "AVG": np.add,
    "PREMUL_SUM": np.add,
    "PRODUCT": np.multiply,
    "MIN": np.minimum,
    "MAX": np.maximum,
}
_BITWISE: dict[str | None, np.ufunc] = {"BAND": np.bitwise_and, "BOR": np.bitwise_or, "BXOR": np.bitwise_xor}


def _fitted(piece: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    """As a flat tensor of the output's dtype and size."""
    flat = (shape_only.made_up(piece) if piece.is_meta else piece).reshape(-1).to(out.dtype)
    if flat.numel() >= out.numel():
        return flat[: out.numel()]
    return torch.cat([flat, flat.new_zeros(out.numel() - flat.numel())])


def deliver(piece: torch.Tensor, out: torch.Tensor) -> None:
    if not out.is_meta:
        out.copy_(_fitted(piece, out).view(out.shape))


def _widened(x: torch.Tensor) -> torch.Tensor:
    return x.float() if x.is_floating_point() and x.dtype != torch.float64 else x


def premultiplied(x: torch.Tensor, call: Call) -> torch.Tensor:
    """Each rank has a factor of its own."""
    if call.reduce_op != "PREMUL_SUM" or x.is_meta:
        return x
    factor = torch_internals.on_host(call.factor).item() if isinstance(call.factor, torch.Tensor) else call.factor
    return (_widened(x) * factor).to(x.dtype)


def deliver_reduced(pieces: Sequence[torch.Tensor], out: torch.Tensor, reduce_op: str | None) -> None:
    """By NumPy, which has every op in the wide unsigned dtypes."""
    has_bits = not (out.is_floating_point() or out.is_complex())
    ufunc = (_UFUNCS | _BITWISE if has_bits else _UFUNCS).get(reduce_op)
    if out.is_meta or ufunc is None:
        return
    with np.errstate(all="ignore"):
        total = functools.reduce(ufunc, (_widened(_fitted(piece, out)).numpy() for piece in pieces))
        if reduce_op == "AVG" and has_bits:
            total = (total - np.fmod(total, len(pieces))) // len(pieces)  # towards zero
        elif reduce_op == "AVG":
            total = total / len(pieces)
    deliver(torch.from_numpy(total), out)
