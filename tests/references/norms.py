"""Most of these run in float64: PyTorch's own rounding in long sums and on flat channels is larger than ours."""

import torch

from references import Reference

aten = torch.ops.aten
POSITIVE = (0.5, 2)
LINES = ("[5,67] 1", "[3,131] -1", "[2,9,19] 1", "[3,300] 0", "[4,1] 1", "[0,3] 1", "[3,0] 1", "[] 0")


def wide(*tensors):
    return [None if x is None else x.double() for x in tensors]


def rounded(results, *dtypes):
    return tuple(None if x is None else x.to(dtype) for x, dtype in zip(results, dtypes, strict=True))


def first(*tensors):
    return next(x for x in tensors if x is not None)


def masked(results, mask):
    return [x if is_wanted else None for x, is_wanted in zip(results, mask, strict=True)]


def softmax(function):
    return Reference(lambda x, dim: function(*wide(x), dim).to(x.dtype), tuple(f"T{line}" for line in LINES), ulps=4)


def softmax_backward(function, output):
    return Reference(
        lambda grad, y, dim: function(*wide(grad, y), dim, torch.float64).to(y.dtype),
        tuple(f"T{line.split()[0]} T{line}" for line in LINES),
        {"output": output},
        ulps=8,
        edges=False,
    )


def layer_norm(x, shape, weight, bias, eps):
    results = aten.native_layer_norm(*wide(x), shape, *wide(weight, bias), eps)
    return rounded(results, x.dtype, torch.float32, torch.float32)


def layer_norm_backward(grad, x, shape, mean, rstd, weight, bias, mask):
    weight = first(weight, torch.ones(shape, dtype=x.dtype))
    bias = first(bias, weight)
    results = aten.native_layer_norm_backward(*wide(grad, x), shape, *wide(mean, rstd, weight, bias), mask)
    return rounded(results, x.dtype, weight.dtype, bias.dtype)


def rms_norm(x, gamma, eps):
    """In float32, where the squares of the largest values overflow."""
    dims = list(range(-gamma.dim(), 0))
    rstd = torch.rsqrt(x.float().square().mean(dims, keepdim=True) + eps)
    return torch.rms_norm(x.float(), gamma.shape, gamma.float(), eps).to(x.dtype), rstd


def group_norm(x, gamma, beta, *attributes):
    return rounded(aten.native_group_norm(*wide(x, gamma, beta), *attributes), *[x.dtype] * 3)


def batch_norm(x, weight, bias, mean, variance, training, momentum, eps):
    results = aten.native_batch_norm(*wide(x, weight, bias, mean, variance), training, momentum, eps)
    dtype = first(weight, bias, mean, variance, x).dtype
    return rounded(masked(results, [True, training, training]), x.dtype, dtype, dtype)


def batch_norm_backward(grad, x, weight, *others):
    *statistics, training, eps, mask = others
    results = aten.native_batch_norm_backward(*wide(grad, x, weight, *statistics), training, eps, mask)
    return rounded(results, x.dtype, *[first(weight, x).dtype] * 2)


def nll_loss(x, target, weight, reduction, ignored):
    results = aten.nll_loss_forward(x.float(), target.long(), weight.float(), reduction, ignored)
    return rounded(masked(results, [True, reduction != 0]), x.dtype, x.dtype)


def nll_loss_backward(grad, x, target, weight, reduction, ignored, total):
    arguments = (grad.float(), x.float(), target.long(), weight.float(), reduction, ignored, total.float())
    return aten.nll_loss_backward(*arguments).to(x.dtype)


REFERENCES = {
    "Softmax": softmax(torch.softmax),
    "LogSoftmax": softmax(torch.log_softmax),
    "SoftmaxBackward": softmax_backward(aten._softmax_backward_data, (0, 0.1)),
    "LogSoftmaxBackward": softmax_backward(aten._log_softmax_backward_data, (-6, -2)),
    "LayerNorm": Reference(
        layer_norm,
        (
            "T[5,67] [67] T[67] T[67] 0.01",
            "T[2,3,5,27] [5,27] float32[5,27] float32[5,27]",
            "T[3,19] [19]",
            "T[19] [19] none T[19]",
            "T[0,3] [3] T[3]",
            "T[2,0] [0]",
        ),
        ulps=8,
        edges=False,
    ),
    "LayerNormBackward": Reference(
        layer_norm_backward,
        (
            "T[5,300] T[5,300] [300] float32[5,1] float32[5,1] T[300] T[300]",
            "T[2,3,23] T[2,3,23] [3,23] T[2,1,1] T[2,1,1] float32[3,23] float32[3,23] [false,true,true]",
            "T[3,19] T[3,19] [19] float32[3,1] float32[3,1] none none [true,false,false]",
            "T[0,3] T[0,3] [3] float32[0,1] float32[0,1] T[3] T[3]",
        ),
        {"mean": (-1, 1), "rstd": (0.3, 0.6)},
        ulps=8,
        edges=False,
    ),
    "RmsNorm": Reference(
        rms_norm, ("T[5,67] T[67] 0.01", "T[2,5,27] float32[5,27]", "T[131] T[131]", "T[0,3] T[3]"), ulps=4
    ),
    "GroupNorm": Reference(
        group_norm,
        (
            "T[2,6,5,7] T[6] T[6] 2 6 35 3 0.01",
            "T[3,8] none T[8] 3 8 1 1",
            "T[1,2,67] none none 1 2 67 2",
            "T[0,4,3] T[4] T[4] 0 4 3 2",
        ),
        ulps=8,
        edges=False,
    ),
    "BatchNorm": Reference(
        batch_norm,
        (
            "T[3,2,67] float32[2] float32[2] float32[2] float32[2] true 0.3 0.01",
            "T[19,5] none none none none true",
            "T[2,65,3,3] T[65] T[65] T[65] T[65] true",
            "T[2,3,2,3,7] none T[3] T[3] T[3] false",
        ),
        {"running_mean": (-1, 1), "running_var": POSITIVE},
        ulps=8,
        edges=False,
    ),
    "BatchNormBackward": Reference(
        batch_norm_backward,
        (
            "T[3,2,67] T[3,2,67] float32[2] none none float32[2] float32[2] true",
            "T[19,5] T[19,5] none none none T[5] T[5] true 1e-5 [true,false,false]",
            "T[2,3,35] T[2,3,35] T[3] T[3] T[3] T[0] T[0] false 0.01",
            "T[2,3,4] T[2,3,4] T[3] T[3] T[3] none none false 0.01 [false,true,true]",
        ),
        {"running_mean": (-1, 1), "running_var": POSITIVE, "save_mean": (-1, 1), "save_invstd": (0.3, 0.6)},
        ulps=16,
        edges=False,
    ),
    "NLLLoss": Reference(
        nll_loss,
        (
            "T[67,5] int32[67] T[5] mean 1",
            "T[67,5] uint8[67] T[5] sum",
            "T[19,3] int64[19] T[3] 0 0",
            "T[5] int64[] T[5] 0",
            "T[0,3] int64[0] T[3] mean",
            "T[0,3] int64[0] T[3] 0",
        ),
        {"self": (-4, 0), "target": (0, 3), "weight": POSITIVE},
        ulps=4,
        edges=False,
    ),
    "NLLLossBackward": Reference(
        nll_loss_backward,
        (
            "T[] T[67,5] int32[67] T[5] mean 1 T[]",
            "T[1] T[67,5] uint8[67] T[5] sum -100 T[]",
            "T[19] T[19,3] int64[19] T[3] 0 0 T[]",
            "T[] T[5] int64[] T[5] 0 -100 T[]",
            "T[] T[0,3] int64[0] T[3] mean -100 T[]",
        ),
        {"target": (0, 3)},
        ulps=2,
    ),
}
