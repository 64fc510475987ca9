"""Values of the ops that no CPU kernel has, or for which the chip gives other results, on host tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import grouped_products, recurrent
from opdispatch.npu.device.conversions import wide, write_back
from opdispatch.npu.mapping.calls import tensors_in

aten = torch.ops.aten
Function = Callable[..., Any]

RENORM_EPSILON = 1e-7  # PyTorch adds this to a norm before it divides by it


def _by_channel(values: Tensor | None, x: Tensor, default: float = 0) -> Any:
    """Values for each channel, shaped to broadcast against x."""
    return default if values is None else values.view(-1, *[1] * (x.dim() - 2))


def _all_but_channels(x: Tensor) -> list[int]:
    return [0, *range(2, x.dim())]


def _stats(x: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(wide(x), _all_but_channels(x), correction=0)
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
    dtype = torch.float16 if x.dtype == means.dtype == torch.float16 else torch.float32
    means, invstds = wide(means), wide(invstds)
    total = wide(counts).sum()
    shares = wide(counts)[:, None] / total
    mean = (shares * means).sum(0)
    variances = (invstds**-2 - eps).nan_to_num(posinf=0)
    variance = (shares * (variances + (means - mean) ** 2)).sum(0)
    if running_mean is not None:
        running_mean.lerp_(mean.to(running_mean.dtype), momentum)
    if running_var is not None:
        unbiased = variance * total / (total - 1)
        running_var.lerp_(unbiased.to(running_var.dtype), momentum)
    return mean.to(dtype), (variance + eps).rsqrt().to(dtype)


def _normalised(x: Tensor, weight: Any, bias: Any, mean: Tensor, invstd: Tensor, eps: float) -> Tensor:
    scale = _by_channel(wide(invstd), x) * _by_channel(weight, x, 1)
    return ((wide(x) - _by_channel(mean, x)) * scale + _by_channel(bias, x)).to(x.dtype)


def _gradient_sums(grad: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Any, *wanted: bool) -> Any:
    """The two sums that the input's gradient needs, then the gradients of the weight and the bias."""
    axes = _all_but_channels(x)
    plain = wide(grad).sum(axes)
    centred = (grad * (wide(x) - _by_channel(mean, x))).sum(axes)
    dtype = plain.dtype if weight is None else weight.dtype
    return plain, centred, (centred * invstd).to(dtype), plain.to(dtype, copy=True)


def _input_gradient(
    grad: Tensor, x: Tensor, mean: Tensor, invstd: Tensor, weight: Any, plain: Tensor, centred: Tensor, counts: Tensor
) -> Tensor:
    mean, invstd, plain, centred = (_by_channel(wide(each), x) for each in (mean, invstd, plain, centred))
    correction = (plain + (x - mean) * invstd**2 * centred) / counts.sum()
    return ((grad - correction) * invstd * _by_channel(weight, x, 1)).to(x.dtype)


def _batch_norm(
    x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, momentum: float, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """In inference too, there are saved statistics for each channel."""
    y, saved_mean, saved_invstd = aten.native_batch_norm(x, weight, bias, mean, variance, training, momentum, eps)
    if training:
        return y, saved_mean, saved_invstd
    return y, saved_mean.new_zeros(x.shape[1]), saved_invstd.new_zeros(x.shape[1])


def _softmax(name: str) -> Function:
    normalise = torch_internals.overload(name)

    def compute(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
        result = normalise(wide(x) if x.is_floating_point() else x, dim, False)
        return result if half_to_float else result.to(x.dtype)

    return compute


def _softmax_backward(name: str) -> Function:
    gradient = torch_internals.overload(name)

    def compute(grad: Tensor, output: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
        grad = wide(grad)
        return gradient(grad, wide(output), dim, grad.dtype).to(input_dtype)

    return compute


def _one_hot(x: Tensor, num_classes: int = -1) -> Tensor:
    return aten.one_hot(x.long() if x.dtype == torch.int32 else x, num_classes).to(x.dtype)


def _max_pool3d(*args: Any) -> tuple[Tensor, Tensor]:
    pooled, indices = aten.max_pool3d_with_indices(*args)
    return pooled, indices.int() if state.current_target().aten.behaviour.int32_max_pool3d_indices else indices


def _renorm(x: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """With p=0, the norm counts the elements that are not zero."""
    if p != 0:
        return aten.renorm(x, p, dim, maxnorm)
    aten.renorm(x.to("meta"), 1, dim, maxnorm)  # for PyTorch's other checks
    counts = (x != 0).sum([axis for axis in range(x.dim()) if axis != dim % x.dim()], keepdim=True).to(x.dtype)
    return torch.where(counts > maxnorm, x * maxnorm / (counts + RENORM_EPSILON), x)


def _depthwise_convolution(x: Tensor, weight: Tensor, kernel_size: Any, bias: Any, *geometry: Any) -> Tensor:
    stride, padding, dilation = geometry
    return torch.conv2d(x, weight, bias, stride, padding, dilation, groups=x.shape[1])


def _masked_scale(x: Tensor, mask: Tensor, scale: float) -> Tensor:
    return (x * mask * scale).to(x.dtype)


def _with_out_dtype(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def compute(*args: Any, **options: Any) -> Tensor:
        *operands, out_dtype = args
        return product(*map(wide, operands), **options).to(out_dtype)

    return compute


def _histogram(x: Tensor, *args: Any) -> Tensor:
    floats = x if x.is_floating_point() else x.double()
    return aten.histc(floats, *args).to(x.dtype)


def _writing(function: Function, *out_names: str) -> Function:
    """The out= form of a function."""

    def compute(*args: Any, **options: Any) -> Any:
        outs = [options.pop(name) for name in out_names]
        results = function(*args, **options)
        for out, result in zip(outs, tensors_in(results), strict=True):
            if not torch.can_cast(result.dtype, out.dtype):
                raise RuntimeError(f"result type {result.dtype} can't be cast to the desired output type {out.dtype}")
            write_back(out, result)
        return outs[0] if len(outs) == 1 else tuple(outs)

    return compute


def _in_place(function: Function) -> Function:
    return lambda x, *args: x.copy_(function(x, *args))


# By overload. These choose the dtypes that they compute in, and those of their results.
FUNCTIONS: dict[str, Function] = {
    "batch_norm_stats": _stats,
    "batch_norm_gather_stats_with_counts": _gathered_stats,
    "batch_norm_elemt": _normalised,
    "batch_norm_backward_reduce": _gradient_sums,
    "batch_norm_backward_elemt": _input_gradient,
    "batch_norm_elemt.out": _writing(_normalised, "out"),
    "_softmax": _softmax("_softmax"),
    "_softmax.out": _writing(_softmax("_softmax"), "out"),
    "_log_softmax": _softmax("_log_softmax"),
    "_log_softmax.out": _writing(_softmax("_log_softmax"), "out"),
    "_softmax_backward_data": _softmax_backward("_softmax_backward_data"),
    "_softmax_backward_data.out": _writing(_softmax_backward("_softmax_backward_data"), "grad_input"),
    "_log_softmax_backward_data": _softmax_backward("_log_softmax_backward_data"),
    "_log_softmax_backward_data.out": _writing(_softmax_backward("_log_softmax_backward_data"), "out"),
    "one_hot": _one_hot,
    "max_pool3d_with_indices": _max_pool3d,
    "max_pool3d_with_indices.out": _writing(_max_pool3d, "out", "indices"),
    "lstm.data": recurrent.packed_lstm,
    "lstm.input": recurrent.lstm,
    "lstm_cell": recurrent.lstm_cell,
    "_scaled_grouped_mm": grouped_products.scaled,
    "_scaled_grouped_mm_v2": grouped_products.scaled_by_recipe,
    "mm.dtype": _with_out_dtype(torch.mm),
    "bmm.dtype": _with_out_dtype(torch.bmm),
    "addmm.dtype": _with_out_dtype(torch.addmm),
    "baddbmm.dtype": _with_out_dtype(torch.baddbmm),
    "mm.dtype_out": _writing(_with_out_dtype(torch.mm), "out"),
    "bmm.dtype_out": _writing(_with_out_dtype(torch.bmm), "out"),
    "addmm.dtype_out": _writing(_with_out_dtype(torch.addmm), "out"),
    "baddbmm.dtype_out": _writing(_with_out_dtype(torch.baddbmm), "out"),
    "histc.out": _writing(_histogram, "out"),
    "histc": _histogram,
}

# By overload. These work in one dtype, so their arguments are converted as a CPU kernel's are.
FORMULAS: dict[str, Function] = {
    "native_batch_norm": _batch_norm,
    "native_batch_norm.out": _writing(_batch_norm, "out", "save_mean", "save_invstd"),
    "renorm": _renorm,
    "renorm.out": _writing(_renorm, "out"),
    "renorm_": _in_place(_renorm),
    "_conv_depthwise2d": _depthwise_convolution,
    "_conv_depthwise2d.out": _writing(_depthwise_convolution, "out"),
    "_masked_scale": _masked_scale,
    "_thnn_fused_gru_cell": recurrent.gru_cell,
    "_thnn_fused_gru_cell_backward": recurrent.gru_cell_backward,
    "_thnn_fused_lstm_cell": recurrent.fused_lstm_cell,
    "_thnn_fused_lstm_cell_backward_impl": recurrent.fused_lstm_cell_backward,
}
