"""Options of the families of registry.d/norms.yaml."""

from opdispatch.registry.options.base import Count, Dtypes, KernelName, Options, dtype_list, read_by, rule


@read_by("norms.layer_norm", "norms.fast_layer_norm", "norms.layer_norm_backward", "norms.rms_norm")
class RowNormOptions(Options):
    kernel: KernelName | None = rule(None, "the main kernel, in place of LayerNormV3, LayerNormGradV3 or RmsNorm")
    needs_affine: bool = rule(False, "LayerNorm launches a Fill for a missing weight or bias")
    some_sizes_take: KernelName | None = rule(None, "the kernel that LayerNorm launches for a few normalized sizes")
    is_split: bool = rule(False, "LayerNorm's gradients take two kernels: one for the input, one for weight and bias")
    float32_gamma: Dtypes = dtype_list("the dtypes of x that RmsNorm takes with a float32 gamma")


@read_by("channel_norms.batch_norm", "channel_norms.batch_norm_backward", "channel_norms.group_norm")
class ChannelNormOptions(Options):
    always_fused: bool = rule(False, "BatchNormV3, or BatchNormGradV3, takes every call")
    fused_from_channels: Count | None = rule(
        None, "BatchNormV3 takes training on NCHW input with at least this many channels"
    )
    is_split: bool = rule(False, "GroupNorm's kernel gives the variance, and Add and Rsqrt turn that into rstd")
    in_float32: Dtypes = dtype_list("GroupNorm casts these to float32 for its kernel")


@read_by("losses.nll_loss", "losses.nll_loss_backward")
class LossOptions(Options):
    kernel: KernelName | None = rule(None, "the main kernel, in place of NLLLoss or NLLLossGrad")
    in_float32: Dtypes = dtype_list("inputs that are cast to float32 for the kernel")
    target_in_int32: Dtypes = dtype_list("targets that are cast to int32 for the kernel")
