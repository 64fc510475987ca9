"""`npu_change_data_ptr`, which moves no data and launches nothing."""

import torch

from opdispatch.api.tensor import REPOINTABLE
from opdispatch.core.errors import refusal
from opdispatch.npu import torch_internals
from opdispatch.npu.mapping.calls import dtype_name


def npu_change_data_ptr(dst: torch.Tensor, src: torch.Tensor, index: int) -> int:
    """Point dst at src's memory, from element `index` on."""
    mine = torch_internals.memory_of(dst)
    theirs = torch_internals.memory_of(src)
    start = index * dst.element_size()
    size = dst.untyped_storage().nbytes()
    if index < 0 or dst.dtype != src.dtype or dtype_name(dst.dtype) not in REPOINTABLE:
        raise refusal(f"npu_change_data_ptr needs an index of 0 or more, and one dtype of {', '.join(REPOINTABLE)}")
    if start + size > theirs.storage.nbytes():  # the chip's own test misses some overruns, and reads past the end
        raise refusal(f"npu_change_data_ptr: dst's storage overruns src's from element {index} on")
    mine.forget_host()
    mine.replaced = mine.replaced or mine.storage
    mine.storage = torch.UntypedStorage(size, device="meta") if theirs.is_meta else theirs.storage[start : start + size]
    mine.is_meta = theirs.is_meta
    mine.is_placeholder = theirs.is_placeholder
    return 0
