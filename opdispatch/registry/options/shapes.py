"""Options of the families of registry.d/shapes.yaml."""

from typing import Annotated

from pydantic import Field

from opdispatch.registry.options.base import Count, Dtypes, Options, Positive, dtype_list, read_by, rule

GroupSize = Annotated[int, Field(ge=2)]  # groups of one would never shorten a list
ZeroOrOne = Annotated[int, Field(ge=0, le=1)]


@read_by("joining.cat", "joining.stack")
class JoinOptions(Options):
    group_size: GroupSize = rule(2, "the most inputs that one launch joins")
    aligned_groups: GroupSize | None = rule(
        None, "the most for ConcatDV2, which takes long lists of aligned rows along the first dimension"
    )
    row_alignment: Positive = rule(1, "for ConcatDV2, a row is aligned if its bytes are a multiple of this")
    reads_strided: bool = rule(False, "Cat's kernel can take some strided inputs with no Contiguous")
    strided_inputs: Count = rule(0, "the most inputs with which `reads_strided` holds")


@read_by("rearranging.roll")
class RollOptions(Options):
    single_launch: bool = rule(False, "one Roll shifts every dimension, with no Transpose")
    in_int8: Dtypes = dtype_list("these are cast to int8 for Roll, and back")


@read_by("padding.constant_pad")
class PadOptions(Options):
    pad_only: Dtypes = dtype_list("these take no negative pad, and no Fill for an empty self")
    in_int8: Dtypes = dtype_list("these are cast to int8 for PadV3, and back")


@read_by("masking.tril", "masking.triu")
class TriangleOptions(Options):
    empty_vector: bool = rule(False, "an empty self may have rank 1")


@read_by("filling.fill_like")
class FillLikeOptions(Options):
    value: ZeroOrOne = rule(0, "what the op fills with, 0 or 1")
