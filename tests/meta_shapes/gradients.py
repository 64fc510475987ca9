import torch

from meta_shapes import Row

aten = torch.ops.aten


def gradients_of(forward):
    return lambda grad, *inputs: torch.autograd.grad(forward(*(x.requires_grad_() for x in inputs)), inputs, grad)


def batch_norm_gradients(grad, x, mean, invstd, weight, *_):
    """The halves of a synchronised batch norm have no meta kernels, but give the gradients of a plain one."""
    return aten.native_batch_norm_backward(grad, x, weight, None, None, mean, invstd, True, 1e-5, [True] * 3)


ROWS = [
    Row("HardsigmoidBackward", "T[2,3] T[2,3]", aten.hardsigmoid_backward),
    Row("HardswishBackward", "T[2,3] T[2,3]", aten.hardswish_backward),
    Row("MishBackward", "T[2,3] T[2,3]", aten.mish_backward),
    Row("HardswishBackwardV2", "T[2,3] T[2,3]", aten.hardswish_backward),
    Row("HardshrinkBackward", "T[2,3] T[2,3]", aten.hardshrink_backward),
    Row("SoftshrinkBackward", "T[2,3] T[2,3]", aten.softshrink_backward),
    Row("HardtanhBackward", "T[2,3] T[2,3]", aten.hardtanh_backward),
    Row("EluBackward", "T[2,3] 1 1 1 false T[2,3]", aten.elu_backward),
    Row("LeakyReluBackward", "T[2,3] T[2,3]", aten.leaky_relu_backward),
    Row("SoftplusBackward", "T[2,3] T[2,3]", aten.softplus_backward),
    Row("LogitGrad", "T[2,3] T[2,3]", aten.logit_backward),
    Row("LogSigmoidBackward", "T[2,3] T[2,3] T[2,3]", aten.log_sigmoid_backward),
    Row("GluBackward", "T[2,3] T[2,6]", aten.glu_backward),
    Row("PreluBackward", "T[2,3] T[2,3] T[1,3]", gradients_of(aten._prelu_kernel)),
    Row("ConvTbcBackward", "T[3,2,6] T[5,2,4] T[3,4,6] T[6]", aten.conv_tbc_backward),
    Row("MseLossBackward", "T[] T[2,3] T[2,3]", aten.mse_loss_backward),
    Row("SoftMarginLossBackward", "T[] T[2,3] T[2,3]", aten.soft_margin_loss_backward),
    Row("SmoothL1LossBackward", "T[] T[2,3] T[2,3]", aten.smooth_l1_loss_backward),
    Row("BinaryCrossEntropyBackward", "T[] T[2,3] T[2,3]", aten.binary_cross_entropy_backward),
    Row("NLLLoss2dBackward", "T[] T[2,3,4,5] int64[2,4,5] T[3] 1 -100 T[]", aten.nll_loss2d_backward),
    Row("UnfoldGrad", "T[2,3,2] [2,6] 1 2 2", aten.unfold_backward),
    Row("GroupNormBackward", "T[2,6,5] T[2,6,5] T[2,3] T[2,3] T[6] 2 6 5 3", aten.native_group_norm_backward),
    Row(
        "GroupNormBackward",
        "T[2,6,5] T[2,6,5] T[2,3] T[2,3] none 2 6 5 3 [true,false,false]",
        aten.native_group_norm_backward,
    ),
    Row(
        "BatchNormElemtBackward",
        "T[2,3,5] T[2,3,5] T[3] T[3] T[3] T[3] T[3] int32[1]",
        lambda *arguments: batch_norm_gradients(*arguments)[0],
    ),
    Row(
        "BatchNormReduceBackward",
        "T[2,3,5] T[2,3,5] T[3] T[3] T[3] true true true",
        lambda *arguments: (None, None, *batch_norm_gradients(*arguments)[1:]),
    ),
]
