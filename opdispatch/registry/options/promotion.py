"""Options of every family in which a scalar meets a tensor."""

from typing import Literal

from opdispatch.registry.options.base import Dtypes, Options, dtype_list, rule

ScalarPolicy = Literal["coefficients", "full", "kind", "complex", "floating", "single", "exact"]


class ScalarOptions(Options):
    scalars: ScalarPolicy | None = rule(
        None,
        "when a scalar promotes the tensor. By default as in PyTorch, and with `coefficients` never; it is then passed "
        "unrounded. With the others it is rounded to the compute dtype, and `narrow_scalars` overrides them: "
        "`full` always; `kind` if it is of a higher kind; `complex` also if either is complex; `floating` if it is "
        "floating and the tensor is not; `single` unless the tensor is floating, with float64 counted as float32; "
        "`exact` always, but for a float64 value that a floating tensor's dtype all but holds",
    )
    narrow_scalars: bool | None = rule(None, "overrides the chip's trait of this name")
    bool_by_float64_in_float32: bool = rule(False, "a bool tensor with a float64 scalar runs in float32")
    unpaired: Dtypes = dtype_list("a self of these dtypes is refused with a scalar of any other")
