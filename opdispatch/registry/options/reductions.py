"""Options of the families of registry.d/reductions.yaml."""

from opdispatch.registry.options.base import NO_LIMIT, Count, Dtypes, Limit, Options, dtype_list, read_by, rule
from opdispatch.registry.options.promotion import ScalarOptions


@read_by("reductions.reduce_sum", "reductions.mean")
class ReductionOptions(Options):
    strided: Dtypes = dtype_list("these skip Contiguous and Cast if their strides decrease")
    strided_rank: Count = rule(0, "the highest rank at which `strided` holds")


@read_by("reductions.prod")
class ProdOptions(ReductionOptions):
    in_float32: Dtypes = dtype_list("with these values of `dtype`, the product is taken in float32")
    uncast: Dtypes = dtype_list("with a `dtype` of float32, these enter the kernel with no Cast")


@read_by("reductions.extreme", "reductions.extreme_over")
class ExtremeOptions(ReductionOptions):
    largest: bool = rule(False, "the op looks for a maximum (for Any, a true value)")


@read_by("reductions.truth")
class TruthOptions(ExtremeOptions):
    uncast: Dtypes = dtype_list("these enter the kernel with no Cast to bool")
    keeps_dtype: bool = rule(False, "the kernel returns its input's dtype, and not bool")


@read_by("reductions.variance")
class VarianceOptions(Options):
    one_kernel: bool = rule(False, "ReduceVar runs in place of ReduceMean, Expand and ReduceStdV2Update")


@read_by("reductions.vector_norm", "reductions.norm")
class VectorNormOptions(ReductionOptions):
    uncast: Dtypes = dtype_list("these enter the kernel with no Cast, if the result has their dtype or float32")
    one_kernel: bool = rule(False, "LpNormV2 runs in place of LpNormReduceV2 and LpNormUpdateV3")
    never_casts: bool = rule(False, "LpNormV2 takes every accepted pair of dtypes itself")


@read_by("reductions.cumsum")
class CumsumOptions(Options):
    cube: Dtypes = dtype_list("these launch CumsumCube along the last dimension, when it has many long rows")
    cube_rows: Count = rule(0, "the fewest rows for CumsumCube")
    cube_length: Count = rule(0, "the shortest row for CumsumCube")


class OrderingOptions(Options):
    """For ops whose kernel compares elements, and may need another dtype for that."""

    in_float16: Dtypes = dtype_list("these are cast to float16 first")
    in_float32: Dtypes = dtype_list("these are cast to float32 first")
    in_int64: Dtypes = dtype_list("these are cast to int64 first")
    in_uint8: Dtypes = dtype_list("these are cast to uint8 first")


@read_by("sorting.extreme_with_index", "sorting.index_of_extreme")
class SearchOptions(OrderingOptions):
    largest: bool = rule(False, "the op looks for a maximum")
    int32_indices: bool = rule(False, "the kernel writes int32, whatever the indices' dtype")
    fills_scalar: bool = rule(False, "where only the index is returned, a self of rank 0 launches Fill")


class RowOrderingOptions(OrderingOptions):
    """For ops whose kernel orders the last dimension."""

    may_skip_transposes: bool = rule(False, "for shapes that are not known, other dimensions need no Transpose")


@read_by("sorting.sort", "sorting.argsort")
class SortOptions(RowOrderingOptions):
    int32_indices: bool = rule(False, "the kernel writes int32, whatever the indices' dtype")
    shortest_row: Count = rule(0, "the shortest row that Sort takes on AiCore")
    longest_row: Limit = rule(NO_LIMIT, "the longest row that Sort takes on AiCore")
    stable_ascending_on_aicpu: bool = rule(False, "a stable ascending Sort does not run on AiCore")
    no_single_elements: Dtypes = dtype_list("Argsort refuses these along a dimension of length 1")


@read_by("sorting.topk")
class TopkOptions(RowOrderingOptions):
    small_k: Count = rule(0, "a lower k launches twice")
    small_k_elements: Limit = rule(NO_LIMIT, "with a small k, a self of more elements stays uncast and runs on AiCpu")
    short_rows_on_aicpu: Dtypes = dtype_list("these leave AiCore with short rows, between two sizes")
    short_row: Count = rule(0, "a row of fewer elements is short")
    short_rows_above: Count = rule(0, "short rows leave AiCore when self has more elements than this")
    short_rows_below: Limit = rule(NO_LIMIT, "and fewer than this")
    topk_v3: Dtypes = dtype_list("these launch TopKV3 for a low k")
    topk_v3_below: Count = rule(0, "TopKV3 takes a k below this")
    radix: Dtypes = dtype_list("for these, RadixTopK may replace TopKV2, by thresholds that are not known")
    radix_above: Count = rule(0, "RadixTopK takes a k above this")
    int64_indices: bool = rule(False, "the kernel writes int64, unless it sorts more than `int64_sorted_k`")
    int64_sorted_k: Limit = rule(NO_LIMIT, "with a greater k, a sorted result has int32 indices")
    may_sort: bool = rule(False, "Sort may replace TopKV2, by thresholds that are not known")


@read_by("sorting.unique")
class UniqueOptions(Options):
    by_sorting: Dtypes = dtype_list("these launch Sort and UniqueConsecutive")


@read_by("sorting.histogram")
class HistogramOptions(Options):
    finds_range: bool = rule(False, "equal bounds launch ReduceMin and ReduceMax first")


@read_by("sorting.is_in")
class IsInOptions(ScalarOptions):
    """The element that is looked for is a scalar, which can promote the tensor."""
