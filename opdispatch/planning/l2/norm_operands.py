"""What the norms and losses share: checks on their many operands, and optional outputs."""

from collections.abc import Sequence

from opdispatch.core.errors import refusal
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner

GRAD_INPUT, GRAD_WEIGHT, GRAD_BIAS = range(3)  # positions in output_mask, and among the outputs


def present(**tensors: Value | None) -> dict[str, Value]:
    """The optional tensors that were given."""
    return {name: x for name, x in tensors.items() if x}


def require_shape(shape: tuple[int, ...], source: str, /, **tensors: Value | None) -> None:
    """`source` tells the user where the shape comes from."""
    for name, x in present(**tensors).items():
        if x.shape != shape:
            raise refusal(f"{name} has the shape {list(x.shape)}, but must have {source}, {list(shape)}")


def require_size(size: int, unit: str, /, **tensors: Value | None) -> None:
    """Each tensor must hold one element for each `unit`, in any shape."""
    for name, x in present(**tensors).items():
        if x.size != size:
            raise refusal(f"{name} has the shape {list(x.shape)}, but needs one element for each {unit}, {size} in all")


def require_own_or_float32(dtype: str, /, **tensors: Value | None) -> None:
    for name, x in present(**tensors).items():
        if x.dtype not in (dtype, "float32"):
            raise refusal(f"{name} is {x.dtype}, but must be float32 or have the dtype of input, {dtype}")


def require_mask(mask: Sequence[bool]) -> None:
    if len(mask) != 3:
        raise refusal(f"output_mask has {len(mask)} entries, but needs one for each of the 3 gradients")


def note_if_empty(p: Planner, x: Value) -> None:
    if not x.size:
        p.caveat("the input is empty; what the chip launches for the outputs that are not is unknown")


def in_float32(p: Planner, x: Value) -> Value:
    """For a kernel that widens a tensor by itself: no Cast is launched."""
    return x if x.dtype == "float32" else p.assign(p.new(x.shape, "float32"), x)


def cast_output(p: Planner, position: int, result: Value, dtype: str, is_wanted: bool = True) -> Value | None:
    """A result in the dtype of the caller's output, or else in this one."""
    return l0.cast(p, result, p.out_dtype(dtype, position)) if is_wanted else None
