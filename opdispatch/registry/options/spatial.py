"""Options of the pooling, resizing and padding ops that have launches only."""

from opdispatch.registry.options.base import Count, Options, Positive, read_by, rule


@read_by(
    "pools.average",
    "pools.average_backward",
    "pools.maximum",
    "pools.adaptive_average",
    "pools.adaptive_maximum",
    "pools.unpool",
    "resizing.upsample_backward",
    "resizing.grid_sample",
    "resizing.grid_sample_backward",
    "resizing.reflect",
    "resizing.replicate",
)
class SpatialOptions(Options):
    spatial_dims: Positive = rule(2, "over how many of the last dimensions the op works")


@read_by("resizing.upsample")
class UpsampleOptions(SpatialOptions):
    unguarded_shrink: Count = rule(
        0, "unless 0, the kernel is not made for an axis that shrinks more than so many fold"
    )
    crashing_shrink: Count = rule(0, "unless 0, the kernel was reported to crash where an axis shrinks so many fold")


@read_by("pools.maximum_backward", "pools.adaptive_average_backward")
class PoolGradientOptions(SpatialOptions):
    private_format_kernel: str | None = rule(None, "a max pool's gradient takes this kernel, with TransData round it")
    only_for_unit_window: bool = rule(False, "`private_format_kernel` serves only a 1x1 window")
    channels_last: bool = rule(False, "an adaptive average's gradient runs between two Transposes")
