"""Options of the families of registry.d/attention.yaml."""

from opdispatch.registry.options.base import NO_LIMIT, Limit, Options, Positive, read_by, rule


@read_by("attention.score", "attention.score_grad")
class AttentionOptions(Options):
    max_head_size: Limit = rule(NO_LIMIT, "the widest head")
    documented_heads: Limit = rule(NO_LIMIT, "the most query heads that the manual allows")
    wider_values: bool = rule(False, "value heads may be wider than query and key heads")
    checks_mask_shape: bool = rule(True, "a mask must be [Sq,Skv], [1,1,Sq,Skv], [B,1,Sq,Skv] or [B,N,Sq,Skv]")
    causal_mask_size: Positive = rule(1, "the side of the square mask that the causal sparse modes take")
    statistics_width: Positive = rule(1, "the last size of the softmax statistics")


@read_by("dropout.gen_mask", "dropout.fused")
class DropoutOptions(Options):
    mask_bits_multiple: Positive = rule(8, "the mask is padded to a multiple of this many bits")
    mask_kernel: str | None = rule(None, "the kernel that draws the mask, where it is not the op's usual one")
