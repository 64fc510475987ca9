"""What HCCL takes, through torch_npu's process group. These stand in aten.yaml with the other rules and lists."""

from opdispatch.registry.options.base import Dtypes, Settings, dtype_list, rule


class HcclRules(Settings):
    hccl_reduced_dtypes: Dtypes = dtype_list("the dtypes of all_reduce, reduce and reduce_scatter")
    hccl_reduced_as_int32: Dtypes = dtype_list("the dtypes that all_reduce and reduce cast to int32 and back")
    hccl_moved_dtypes: Dtypes = dtype_list("the dtypes of the collectives that reduce nothing, and of send and recv")
    hccl_average_dtypes: Dtypes = dtype_list("the dtypes in which AVG works")
    hccl_premul_sum_dtypes: Dtypes = dtype_list("the dtypes in which PREMUL_SUM works")
    hccl_bitwise_dtypes: Dtypes = dtype_list("the dtypes in which BAND, BOR and BXOR work")
    hccl_no_scattered_product: Dtypes = dtype_list("the dtypes in which reduce_scatter_tensor has no PRODUCT")

    hccl_takes_strided: bool = rule(False, "a collective's tensors need not be contiguous")
    hccl_takes_host_tensors: bool = rule(False, "a collective's tensors may be on the host")
    hccl_receives_from_any: bool = rule(False, "recv needs no source")
    hccl_splits_scalars: bool = rule(False, "all_to_all_single splits a 0-d tensor evenly")
    hccl_emulates_gather: bool = rule(False, "gather is an all_gather, with a warning")
