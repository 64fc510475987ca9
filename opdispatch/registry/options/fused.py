"""Options of the families of registry.d/fused.yaml."""

from typing import Annotated

from pydantic import Field

from opdispatch.registry.options.base import (
    NO_LIMIT,
    Count,
    Dtypes,
    Limit,
    Options,
    Positive,
    dtype_list,
    read_by,
    rule,
)

Sizes = Annotated[str, Field(pattern=r"^[\d/ ]*$")]  # with spaces between them; empty allows any


@read_by("inference_attention.score")
class InferenceAttentionOptions(Options):
    max_head_size: Limit = rule(NO_LIMIT, "the widest head")
    max_heads: Limit = rule(NO_LIMIT, "the most query heads")
    max_head_ratio: Limit = rule(NO_LIMIT, "the most query heads for each key head")
    max_batch: Limit = rule(NO_LIMIT, "the largest batch")
    max_length: Limit = rule(NO_LIMIT, "the longest sequence or cache")
    decodes_only: bool = rule(False, "the query has one position")
    causal_mask_size: Positive = rule(1, "the side of the square mask that the causal sparse modes take")
    exact_mask: bool = rule(False, "in sparse modes 0 and 1, a mask's last two sizes are the query and key lengths")
    packed_head_sizes: Sizes = rule("", "the head sizes of the TND layout; 192/128 has a narrower value")
    packed_head_size_in_doubt: Count = rule(0, "a head size of the TND layout that only the manual gives")


@read_by("fused_layers.masked_softmax", "fused_layers.cross_entropy", "fused_layers.adam_w")
class FusedOptions(Options):
    takes_aclop: bool = rule(False, "torch_npu reaches this kernel by the aclop path")
    max_size: Limit = rule(NO_LIMIT, "the largest of the sizes that the op limits")
    size_multiple: Positive = rule(1, "the last two sizes are multiples of this")


@read_by("fused_layers.rotary", "fused_layers.rotary_pair")
class RotaryOptions(Options):
    takes_aclop: bool = rule(False, "torch_npu reaches this kernel by the aclop path")
    head_sizes: Sizes = rule("", "the only head sizes")
    layouts: str = rule("", "the only layouts")
    max_head_size: Limit = rule(NO_LIMIT, "the widest head")
    max_repeats: Limit = rule(NO_LIMIT, "the largest batch, and the most heads")
    any_mode: bool = rule(False, "modes other than half and interleave pass")
    repeats_per_position: Limit = rule(NO_LIMIT, "in BNSD with aligned halves, B * N is at most this many times S")
    unaligned_head_size: Count = rule(0, "in BNSD, narrower heads with unaligned halves need a long sequence")
    vector_cores: Positive = rule(1, "the fewest vector cores that share that sequence")


@read_by("fused_products.grouped", "fused_products.quantised", "fused_products.weight_quantised")
class FusedProductOptions(Options):
    max_size: Limit = rule(NO_LIMIT, "the largest inner size of a matrix")
    max_rank: Limit = rule(NO_LIMIT, "the highest rank of an operand")
    max_tensors: Limit = rule(NO_LIMIT, "the longest list")
    needs_group_type: bool = rule(False, "group_type must come with a group_list")
    float32_bias: Dtypes = dtype_list("the dtypes of x whose bias must be float32")


@read_by("experts.permute", "experts.unpermute", "experts.gate")
class ExpertOptions(Options):
    max_chosen: Limit = rule(NO_LIMIT, "the most experts for each token")
    documented: Dtypes = dtype_list("the dtypes in the manual; the others that are accepted carry a caveat")
