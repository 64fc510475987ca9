"""What differs between chips for all ops alike."""

from opdispatch.registry.options.base import Count, Positive, Settings, rule


class Traits(Settings):
    aclop: bool = rule(False, "the older, non-aclnn path exists")
    narrow_scalars: bool = rule(False, "a floating scalar counts as float32, and a complex one as complex64")
    memory_copy_bytes: Count = rule(0, "up to this size, TensorMove is a device memory copy and no launch")
    view_copy_any_layout: bool = rule(False, "the dtype alone decides ViewCopy's core")
    view_copy_max_rank: Count = rule(0, "ViewCopy runs on AiCore up to this many axes that cannot be merged")
    view_copy_min_run: Count = rule(0, "with over two such axes, the innermost needs this many adjacent elements")
    as_strided_row_multiple: Positive = rule(1, "a permuted box with rows of a multiple of this takes AsStrided")
    slice_v2_elements: Count = rule(0, "above this size, a Slice may be a SliceV2")
    float32_tile_width: Positive = rule(16, "how many float32 elements lie side by side in a private format's tile")
    cleared_kernels: str = rule("", "on AiCore, a MemSet precedes these kernels, which are separated by spaces")
