"""Options of the families of registry.d/indexing.yaml."""

from typing import TYPE_CHECKING, Literal

from opdispatch.core.dtypes import DTYPES
from opdispatch.registry.options.base import NO_LIMIT, Count, Dtypes, Limit, Options, dtype_list, read_by, rule

if TYPE_CHECKING:
    DtypeName = str
else:
    DtypeName = Literal[tuple(DTYPES)]


class SortedIndexOptions(Options):
    """For ops with a kernel that wants its indices in order."""

    sorts_indices_as: DtypeName | None = rule(None, "the dtype that picks Sort's core; by default that of the indices")


@read_by("indexing.index_add")
class IndexAddOptions(SortedIndexOptions):
    scatter_add: Dtypes = dtype_list("these launch InplaceScatterAdd along the first dimension when alpha is 1")
    sorted: Dtypes = dtype_list("these launch Sort and InplaceIndexAddWithSorted when dim is 0")
    in_float32: Dtypes = dtype_list("these are cast to float32 and back for InplaceIndexAdd")


@read_by("indexing.index_copy")
class IndexCopyOptions(Options):
    index_put: Dtypes = dtype_list("these launch IndexPutV2, with no Transposes, when dim is not the first")


@read_by("scatter.scatter")
class ScatterOptions(SortedIndexOptions):
    rank_0_is_1: bool = rule(False, "a tensor of rank 0 may meet tensors of rank 1")
    transposes: Dtypes = dtype_list("for these, a dim other than the last is moved there and back")
    linear_index: Dtypes = dtype_list("for these, LinearIndex runs on the index first")
    moves_self: Dtypes = dtype_list("for these, TensorMove copies self, unless out is self")
    aicpu_in_float32: Dtypes = dtype_list("these are cast to float32 and back to add or multiply on AiCpu")
    aclop_value_in_float32: Dtypes = dtype_list("for these, the out= form of aclop passes a scalar through float32")

    v2_replace: Dtypes = dtype_list("what ScatterElementsV2 takes when it replaces, within its own list")
    v2_add: Dtypes = dtype_list("what ScatterElementsV2 takes when it adds, within its own list")
    v2_mul: Dtypes = dtype_list("what ScatterElementsV2 takes when it multiplies, within its own list")
    v2_equal_middle: bool = rule(False, "ScatterElementsV2 needs equal sizes but for the first and last dimensions")
    v2_row_limit: Count = rule(0, "unless 0, ScatterElementsV2 needs a matrix with rows shorter than this")
    v2_min_rows: Count = rule(0, "with `v2_row_limit`, it also needs so many rows of index")

    row_kernels: Dtypes = dtype_list("for these, an index expanded from a vector has kernels of its own")
    sorts_rows: bool = rule(False, "the row kernel is ScatterAddWithSorted, and not ScatterUpdate or ScatterAdd")
    sorted_max_rank: Limit = rule(NO_LIMIT, "the highest rank that ScatterAddWithSorted takes")
    sorted_rows_below: Limit = rule(NO_LIMIT, "ScatterAddWithSorted needs fewer rows of index than this")
    adds_unsorted: Dtypes = dtype_list("ScatterAddWithSorted adds these with no Sort before it")
    sorted_in_int32: Dtypes = dtype_list("these are cast to int32 and back for ScatterAddWithSorted")


@read_by("gather.gather")
class GatherOptions(Options):
    strided: Dtypes = dtype_list("these skip Contiguous")
    may_cast_index: Dtypes = dtype_list("for these, some large calls cast an int64 index to int32")
    last_dim_only: bool = rule(False, "a dim other than the last is moved there and back")
    slices_index: bool = rule(False, "Slice cuts the vector out of an expanded index")
    limits_size: bool = rule(False, "large data takes GatherElements off AiCore, by the four limits that follow")
    bytes_below: Limit = rule(NO_LIMIT, "AiCore needs a self of fewer bytes than this")
    length_below: Limit = rule(NO_LIMIT, "AiCore needs a self that is shorter than this along dim")
    large_bytes: Limit = rule(NO_LIMIT, "a self of more bytes may go to AiCpu, if the index is large too")
    large_index: Limit = rule(NO_LIMIT, "an index of more elements is large")


@read_by("gather.embedding")
class EmbeddingOptions(Options):
    own_kernel: Dtypes = dtype_list("a matrix of these launches Embedding in place of GatherV2")
    many_rows: Limit = rule(NO_LIMIT, "a look-up of at least so many long rows stays with GatherV2")
    long_row_bytes: Limit = rule(NO_LIMIT, "a row of at least so many bytes is long")


@read_by("gather.embedding_dense_backward")
class EmbeddingGradOptions(SortedIndexOptions):
    uncast: Dtypes = dtype_list("a grad of these is not cast to float32")
    uncast_if_large: Dtypes = dtype_list("a large grad of these may not be cast to float32")
    large_grad: Limit = rule(NO_LIMIT, "a grad of more elements is large")
    to_int64: Dtypes = dtype_list("indices of these are cast to int64; those of other dtypes but int64, to int32")
    v2_int32_indices: bool = rule(False, "EmbeddingDenseGradV2 has int64 indices cast to int32 too")
    v2_unsorted_width: Count = rule(0, "up to this width, EmbeddingDenseGradV2 needs no Sort and no ZerosLike")
    v2_unsorted_weights: Limit = rule(NO_LIMIT, "with a greater num_weights it needs them at any width")
    v2_zeros_like: bool = rule(True, "ZerosLike follows the Sort")
    v2_by_size: bool = rule(False, "thresholds that are not known choose between EmbeddingDenseGrad and its V2")


class AdvancedIndexOptions(Options):
    """For ops that take a list of indices."""

    index_check: bool = rule(False, "IndexCheck comes first")
    any_layout: bool = rule(
        False,
        "AiCore takes skipped dimensions anywhere, and may take strided tensors; "
        "IndexPutV2 takes indices of unequal shapes too",
    )
    strided_rank: Count = rule(0, "with `any_layout`, the highest rank at which strided tensors may skip Contiguous")


@read_by("advanced_indexing.index")
class IndexOptions(AdvancedIndexOptions):
    aicore_only: Dtypes = dtype_list("these have no AiCpu kernel, so a call that AiCore declines is refused")
    max_element_positions: Count = rule(0, "unless 0, the most positions on AiCore when every dimension is indexed")
    transposes_below: Count = rule(
        0, "indexed dimensions are moved to the front and back when the slices after them have fewer elements than this"
    )


@read_by("advanced_indexing.index_put")
class IndexPutOptions(AdvancedIndexOptions):
    skips_leading: bool = rule(False, "AiCore takes skipped leading dimensions")
    max_positions: Limit = rule(NO_LIMIT, "the most positions on AiCore")
    values_rank_below: Limit = rule(NO_LIMIT, "AiCore needs values of a lower rank than this")
    large_positions: Limit = rule(NO_LIMIT, "a call with more positions is large")
    large_slice: Limit = rule(NO_LIMIT, "so is one with more elements at each position")
    large_replace: Dtypes = dtype_list("what stays on AiCore in a large call that replaces")
    large_add: Dtypes = dtype_list("what stays on AiCore in a large call that accumulates")
    size_limited: Dtypes = dtype_list("sizes that are not known can send these to AiCpu")
    size_limited_axes: Limit = rule(
        NO_LIMIT, "without `any_layout`, they can do so for any dtype with many positions on more dimensions than this"
    )
    add_in_float32: Dtypes = dtype_list("these are cast to float32 and back to accumulate")
    add_in_int32: Dtypes = dtype_list("these are cast to int32 and back to accumulate")
    may_add_in_int32: Dtypes = dtype_list("so are these, for shapes that are not known")
    may_sort_add: Dtypes = dtype_list("for these, a large call that accumulates launches IndexPutWithSort")


@read_by("compaction.nonzero")
class NonzeroOptions(Options):
    rank_0_on_aicpu: bool = rule(False, "a self of rank 0 does not run on AiCore")


@read_by("interleave.flattened", "interleave.along_dim")
class InterleaveOptions(Options):
    broadcasts_int: bool = rule(False, "BroadcastTo makes a tensor of an integer repeats")
    v2: Dtypes = dtype_list("with a dim, these launch RepeatInterleaveV2")
    v2_min_rows: Count = rule(0, "RepeatInterleaveV2 starts at so many rows of output")
    v2_vectors: Dtypes = dtype_list("a vector with a count for each element takes RepeatInterleaveV2 only in these")
