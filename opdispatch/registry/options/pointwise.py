"""Options of the families of registry.d/pointwise.yaml. Quotients and powers build on them."""

from typing import TYPE_CHECKING, Literal

from opdispatch.core.dtypes import DTYPES
from opdispatch.registry.options.base import Dtypes, dtype_list, read_by, rule
from opdispatch.registry.options.promotion import ScalarOptions

CastCheck = Literal["result", "promoted", "first", "unchecked"]

if TYPE_CHECKING:  # a type checker cannot read a Literal that is made from a tuple
    ResultRule = str
else:
    ResultRule = Literal[("floating", "numeric", "real", *DTYPES)]


@read_by(
    "pointwise.promoted",
    "pointwise.unary",
    "pointwise.clamp",
    "pointwise.addcmul",
    "activations.gelu",
    "activations.gelu_backward",
    "activations.gelu_backward_v2",
    "activations.threshold_backward",
    "comparison.unless_empty",
    "comparison.extremum",
)
class PointwiseOptions(ScalarOptions):
    """Ops that are one scalar function. A list is of the promoted type, unless it speaks of inputs."""

    result: ResultRule | None = rule(
        None,
        "the result's dtype, by default the promoted one: a dtype, or `floating` (bool and integers give float32), "
        "`numeric` (bool alone does) or `real` (a complex dtype gives that of its parts)",
    )
    out: CastCheck | Literal["same"] = rule(
        "result",
        "what must be castable to out: the `result`, the `promoted` type or the `first` input; "
        "or else out is `unchecked`, or the `same` as the result",
    )
    weak_0d: bool = rule(False, "a 0-d tensor promotes one of higher rank only if it is of a higher kind")
    strided: bool = rule(False, "an input that has the compute dtype skips Contiguous, if that dtype runs on AiCore")
    broadcasts: Literal["all", "smaller"] | None = rule(
        None, "when shapes differ, `all` inputs or the `smaller` ones get BroadcastTo"
    )
    same_dtype: bool = rule(False, "the tensors must have one dtype")
    same_shape: bool = rule(False, "the tensors must have one shape")
    mixed_gives_self: bool = rule(False, "`mixed` inputs give the dtype of self")
    integers_as_out: bool = rule(
        False,
        "for Maximum and Minimum, inputs of one integer dtype run in that of out, "
        "if it is narrower or of the other signedness",
    )

    checked: Dtypes = dtype_list("inputs of these dtypes are also checked themselves, though they are `deferred`")
    unproven: Dtypes = dtype_list("the chip lets these pass unchecked, and may have no kernel")
    uncast: Dtypes = dtype_list("inputs that all have the same one of these dtypes go to the kernel as they are")
    mixed: Dtypes = dtype_list("inputs of any mix of these dtypes go to the kernel as they are")

    in_out: Dtypes = dtype_list("these run in the dtype of out")
    in_bool: Dtypes = dtype_list("these run in bool")
    in_int8: Dtypes = dtype_list("these run in int8")
    in_int32: Dtypes = dtype_list("these run in int32")
    in_int64: Dtypes = dtype_list("these run in int64")
    in_uint8: Dtypes = dtype_list("these run in uint8")
    in_float16: Dtypes = dtype_list("these run in float16")
    in_float32: Dtypes = dtype_list("these run in float32")
    in_float64: Dtypes = dtype_list("these run in float64")

    ComplexAbs: Dtypes = dtype_list("these launch ComplexAbs in place of the op's own kernel")
    LogicalAnd: Dtypes = dtype_list("these launch LogicalAnd in place of the op's own kernel")
    LogicalNot: Dtypes = dtype_list("these launch LogicalNot in place of the op's own kernel")
    LogicalOr: Dtypes = dtype_list("these launch LogicalOr in place of the op's own kernel")
    NotEqual: Dtypes = dtype_list("these launch NotEqual in place of the op's own kernel")

    copied: Dtypes = dtype_list("in `pointwise.unary`, these launch a copy in place of the kernel")
    untouched: Dtypes = dtype_list("in `pointwise.unary`, these launch nothing")
    always_true: Dtypes = dtype_list("in `pointwise.unary`, these launch Fill in place of the kernel")
    axpy_v2: Dtypes = dtype_list("for Addcmul, these launch AxpyV2 when value is 1")
    only_at_zero: Dtypes = dtype_list("for ThresholdBackward, these need a threshold of 0")

    def conversions(self) -> dict[str, Dtypes]:
        """The promoted dtypes that run in another one, by that dtype or "out". The first match counts."""
        return {
            "out": self.in_out,
            "bool": self.in_bool,
            "int8": self.in_int8,
            "int32": self.in_int32,
            "int64": self.in_int64,
            "uint8": self.in_uint8,
            "float16": self.in_float16,
            "float32": self.in_float32,
            "float64": self.in_float64,
        }

    def substitute_kernels(self) -> dict[str, Dtypes]:
        """The dtypes that launch another kernel than the op's own, by that kernel."""
        return {
            "ComplexAbs": self.ComplexAbs,
            "LogicalAnd": self.LogicalAnd,
            "LogicalNot": self.LogicalNot,
            "LogicalOr": self.LogicalOr,
            "NotEqual": self.NotEqual,
        }
