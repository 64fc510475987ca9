"""Values of the ops that torch_npu has and PyTorch implements only for CUDA, on host tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _by_channel(values: Tensor | None, x: Tensor, default: float = 0) -> Any:
    """Values for each channel, shaped to broadcast against x."""
    return default if values is None else values.view(-1, *[1] * (x.dim() - 2))


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _all_but_channels(x: Tensor) -> list[int]:
    return [0, *range(2, x.dim())]


def _stats(x: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(x), _all_but_channels(x), correction=0)
    return mean, (variance + eps).rsqrt()


def _gathered_stats(
    x: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Any,
    running_var: Any,
    momentum: float,
    eps: float,
    counts: Any,
) -> tuple[Tensor, Tensor]:
    """The statistics of the whole batch, from those of each rank's share."""
    total = _wide(counts).sum()
    shares = _wide(counts)[:, None] / total
    mean = (shares * means).sum(0)
    variances = (invstds**-2 - eps).nan_to_num(posinf=0)
    variance = (shares * (variances + (means - mean) ** 2)).sum(0)
    if running_mean is not None:
        running_mean.lerp_(mean.to(running_mean.dtype), momentum)
    if running_var is not None:
        unbiased = variance * total / (total - 1)
        running_var.lerp_(unbiased.to(running_var.dtype), momentum)
    return mean, (variance + eps).rsqrt()


def _normalised(x: Tensor, weight: Any, bias: Any, mean: Tensor, invstd: Tensor, eps: float) -> Tensor:
    scale = _by_channel(invstd, x) * _by_channel(weight, x, 1)
    return ((x - _by_channel(mean, x)) * scale + _by_channel(bias, x)).to(x.dtype)


def _gradient_sums(grad: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Any, *wanted: bool) -> Any:
    """The two sums that the input's gradient needs, then the gradients of the weight and the bias."""
    axes = _all_but_channels(x)
    plain = _wide(grad).sum(axes)
    centred = (grad * (x - _by_channel(mean, x))).sum(axes)
    dtype = plain.dtype if weight is None else weight.dtype
    return plain, centred, (centred * invstd).to(dtype), plain.to(dtype, copy=True)


def _input_gradient(
    grad: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Any, plain: Tensor, centred: Tensor, counts: Tensor
) -> Tensor:
    mean, invstd, plain, centred = (_by_channel(each, x) for each in (mean, invstd, plain, centred))
    correction = (plain + (x - mean) * invstd**2 * centred) / counts.sum()
    return ((grad - correction) * invstd * _by_channel(weight, x, 1)).to(x.dtype)


def _gates(gates: Tensor, bias: Tensor | None) -> tuple[Tensor, ...]:
    """The parts for the reset gate, the update gate and the new state."""
    biased = gates if bias is None else gates + bias
    return biased.chunk(3, 1)


def _gru_cell(inputs: Tensor, hiddens: Tensor, hx: Tensor, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    """The next state, and a workspace for the backward op."""
    reset_input, update_input, new_input = _gates(inputs, input_bias)
    reset_hidden, update_hidden, new_hidden = _gates(hiddens, hidden_bias)
    reset = (reset_input + reset_hidden).sigmoid()
    update = (update_input + update_hidden).sigmoid()
    new = (new_input + reset * new_hidden).tanh()
    return new + update * (hx - new), torch.cat([reset, update, new, hx, new_hidden], 1)


def _gru_cell_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    reset, update, new, hx, new_hidden = workspace.chunk(5, 1)
    for_new = aten.tanh_backward(grad * (1 - update), new)
    for_reset = aten.sigmoid_backward(for_new * new_hidden, reset)
    for_update = aten.sigmoid_backward(grad * (hx - new), update)
    inputs = torch.cat([for_reset, for_update, for_new], 1)
    hiddens = torch.cat([for_reset, for_update, for_new * reset], 1)
    return inputs, hiddens, grad * update, inputs.sum(0), hiddens.sum(0)


def _with_out_dtype(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def compute(*args: Any, **options: Any) -> Tensor:
        *operands, out_dtype = args
        return product(*map(_wide, operands), **options).to(out_dtype)

    return compute


def _histogram(x: Tensor, *args: Any) -> Tensor:
    floats = x if x.is_floating_point() else x.double()
    return aten.histc(floats, *args).to(x.dtype)


# By overload.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "batch_norm_stats": _stats,
    "batch_norm_gather_stats_with_counts": _gathered_stats,
    "batch_norm_elemt": _normalised,
    "batch_norm_backward_reduce": _gradient_sums,
    "batch_norm_backward_elemt": _input_gradient,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
    "mm.dtype": _with_out_dtype(torch.mm),
    "bmm.dtype": _with_out_dtype(torch.bmm),
    "addmm.dtype": _with_out_dtype(torch.addmm),
    "baddbmm.dtype": _with_out_dtype(torch.baddbmm),
    "histc": _histogram,
}
