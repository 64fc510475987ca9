"""What the attention functions share: layouts, masks, and the weighted sum. Operands here are [B, N, S, D]."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from opdispatch.npu import state
from opdispatch.npu.compat.npu_functions.formulas.base import NotComputed
from opdispatch.planning.l2.attention import BAND, BOTTOM_RIGHT_CAUSAL, LAYOUTS, TOP_LEFT_CAUSAL, spans

# The permutation that gives [B, N, S, D] from each layout, once the heads are split off. Packed tokens are one batch.
_ORDERS = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (1, 2, 0, 3), "TND": (0, 2, 1, 3)}


def to_bnsd(x: Tensor, layout: str, heads: int) -> Tensor:
    if layout not in LAYOUTS:
        raise NotComputed(f"the layout {layout!r}")
    if "H" in layout:
        x = x.unflatten(-1, (heads, -1))
    if "T" in layout:
        x = x.unsqueeze(0)
    return x.permute(_ORDERS[layout])


def from_bnsd(x: Tensor, layout: str) -> Tensor:
    if layout not in LAYOUTS:
        raise NotComputed(f"the layout {layout!r}")
    x = x.permute([_ORDERS[layout].index(axis) for axis in range(4)])
    if "T" in layout:
        return x.squeeze(0)
    return x.flatten(-2) if "H" in layout else x


class Masking(NamedTuple):
    mask: Tensor | None  # true where a key is hidden
    sparse_mode: int
    before: int  # how many keys a query sees before its own position
    after: int

    def hidden(self, rows: int, columns: int) -> Tensor | None:
        if self.mask is None or self.sparse_mode > BAND:
            return None
        device = self.mask.device
        ahead = torch.arange(columns, device=device) - torch.arange(rows, device=device).unsqueeze(-1)
        if self.sparse_mode in (BOTTOM_RIGHT_CAUSAL, BAND):
            ahead = ahead - (columns - rows)
        if self.sparse_mode in (TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL):
            return ahead > 0
        outside = (ahead > self.after) | (ahead < -self.before)
        if self.sparse_mode == BAND:
            return outside
        hidden = self.mask[..., :rows, :columns].bool()
        if self.sparse_mode == 0 and not hidden.is_meta and (outside & ~hidden).any():
            message = "the mask shows keys outside the band of pre and next tokens, and the chip may skip them"
            state.report("not_modelled", message, "widen the band, or use sparse_mode=1")
        return hidden


class Attended(NamedTuple):
    output: Tensor
    peak: Tensor  # the largest score of each row
    total: Tensor  # the sum of exp(score - peak)


def attend(
    operands: Sequence[Tensor],
    scale: float,
    masking: Masking,
    bias: Tensor | None = None,
    sink: Tensor | None = None,
    dropout: float = 0.0,
) -> Attended:
    """In float32. A row that sees no key gives zeros."""
    query, key, value = (x.float() for x in operands)
    key, value = (x.repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value))
    scores = query @ key.mT
    scores = (scores if bias is None else scores + bias.float()) * scale
    hidden = masking.hidden(*scores.shape[-2:])
    if hidden is not None:
        scores = scores.masked_fill(hidden, -torch.inf)
    # One more column, of no value, holds the sink. Without one it keeps the peak finite.
    spare = scores.new_full((*scores.shape[:-1], 1), -torch.inf) if sink is None else sink.float().view(-1, 1, 1)
    scores = torch.cat([scores, spare.expand(*scores.shape[:-1], 1)], -1)
    peak = scores.detach().amax(-1, keepdim=True).clamp(min=torch.finfo(torch.float32).min)
    weights = (scores - peak).exp()
    total = weights.sum(-1, keepdim=True)
    weights = weights[..., :-1] / total.clamp(min=0.5)  # the total is 1 or more, unless no key is seen
    return Attended(F.dropout(weights, dropout) @ value, peak, total)


def packed(x: Tensor, ends: Sequence[int] | None) -> list[Tensor]:
    """The sequences that lie end to end in x."""
    return [x[:, :, span] for span in spans(ends or [x.shape[2]])]


def padded(part: Attended, length: int) -> Attended:
    return Attended(*(F.pad(x, (0, 0, 0, length - x.shape[2])) for x in part))


def joined(parts: Sequence[Attended], dim: int) -> Attended:
    return Attended(*(torch.cat(each, dim) for each in zip(*parts, strict=True)))
