"""Values of the ops that torch_npu has and PyTorch implements only for CUDA, on host tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _by_channel(values: Tensor | None, x: Tensor, default: float = 0) -> Any:
    return default if values is None else values.view(-1, *[1] * (x.dim() - 2))


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _all_but_channels(x: Tensor) -> list[int]:
    return [0, *range(2, x.dim())]


def _stats(x: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(x), _all_but_channels(x), correction=0)
    return mean, (variance + eps).rsqrt()


def _gathered_stats(
    x: Tensor, means: Tensor, invstds: Tensor, kept_mean: Any, kept_var: Any, momentum: float, eps: float, counts: Any
) -> tuple[Tensor, Tensor]:
    total = _wide(counts).sum()
    shares = _wide(counts)[:, None] / total
    mean = (shares * means).sum(0)
    variance = (shares * ((invstds**-2 - eps).nan_to_num(posinf=0) + (means - mean) ** 2)).sum(0)
    for kept, new in ((kept_mean, mean), (kept_var, variance * total / (total - 1))):
        if kept is not None:
            kept.lerp_(new.to(kept.dtype), momentum)
    return mean, (variance + eps).rsqrt()


def _normalised(x: Tensor, weight: Any, bias: Any, mean: Tensor, invstd: Tensor, eps: float) -> Tensor:
    scale = _by_channel(invstd, x) * _by_channel(weight, x, 1)
    return ((x - _by_channel(mean, x)) * scale + _by_channel(bias, x)).to(x.dtype)


def _gradient_sums(grad: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Any, *wanted: bool) -> Any:
    plain, centred = (each.sum(_all_but_channels(x)) for each in (_wide(grad), grad * (x - _by_channel(mean, x))))
    dtype = plain.dtype if weight is None else weight.dtype
    return plain, centred, (centred * invstd).to(dtype), plain.to(dtype, copy=True)


def _input_gradient(
    grad: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Any, plain: Tensor, centred: Tensor, counts: Tensor
) -> Tensor:
    mean, invstd, plain, centred = (_by_channel(each, x) for each in (mean, invstd, plain, centred))
    correction = (plain + (x - mean) * invstd**2 * centred) / counts.sum()
    return ((grad - correction) * invstd * _by_channel(weight, x, 1)).to(x.dtype)


def _gates(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _gru_cell(inputs: Tensor, hiddens: Tensor, hx: Tensor, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    (*from_input, new_input), (*from_hidden, new_hidden) = (
        _gates(*pair).chunk(3, 1) for pair in ((inputs, input_bias), (hiddens, hidden_bias))
    )
    reset, update = ((a + b).sigmoid() for a, b in zip(from_input, from_hidden, strict=True))
    new = (new_input + reset * new_hidden).tanh()
    return new + update * (hx - new), torch.cat([reset, update, new, hx, new_hidden], 1)


def _gru_cell_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    reset, update, new, hx, new_hidden = workspace.chunk(5, 1)
    for_new = aten.tanh_backward(grad * (1 - update), new)
    shared = aten.sigmoid_backward(for_new * new_hidden, reset), aten.sigmoid_backward(grad * (hx - new), update)
    inputs, hiddens = torch.cat([*shared, for_new], 1), torch.cat([*shared, for_new * reset], 1)
    return inputs, hiddens, grad * update, inputs.sum(0), hiddens.sum(0)


def _with_out_dtype(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def compute(*args: Any, **options: Any) -> Tensor:
        return product(*map(_wide, args[:-1]), **options).to(args[-1])

    return compute


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "batch_norm_stats": _stats,
    "batch_norm_gather_stats_with_counts": _gathered_stats,
    "batch_norm_elemt": _normalised,
    "batch_norm_backward_reduce": _gradient_sums,
    "batch_norm_backward_elemt": _input_gradient,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
    **{f"{name}.dtype": _with_out_dtype(getattr(torch, name)) for name in ("mm", "bmm", "addmm", "baddbmm")},
    "histc": lambda x, *args: aten.histc(x if x.is_floating_point() else x.double(), *args).to(x.dtype),
}
