"""What matrix products and convolutions share: the cube unit's precision, and its float32 sums."""

from collections.abc import Sequence

from opdispatch.core.errors import DispatchError, refusal
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.products import CubeOptions


def common_dtype(*operands: Value) -> str:
    """The operands' dtype, or float32 if they differ."""
    return operands[0].dtype if len({x.dtype for x in operands}) == 1 else "float32"


def compute_dtype(p: Planner[CubeOptions], dtype: str, cube_math_type: int | None) -> str:
    """The dtype in which the cube unit takes operands of this one."""
    number = p.options.cube_math_type if cube_math_type is None else cube_math_type
    modes = p.options.cube_modes.split()
    if not 0 <= number < len(modes):
        raise DispatchError(f"cube_math_type is {number}, but must lie in [0, {len(modes) - 1}]")
    mode = modes[number]
    if mode == "float16" and dtype in p.options.lowered:
        p.narrowing(f"{dtype} is computed in float16 on {p.arch.name} with cube_math_type {number}")
        return "float16"
    if mode == "refused" and dtype == "float32":
        allowed = " or ".join(str(other) for other, name in enumerate(modes) if name not in ("refused", "unknown"))
        raise refusal(f"cube_math_type is {number}, but float32 needs {allowed} here, and is then computed in float16")
    if mode == "hf32" and dtype == "float32":
        p.caveat(
            f"float32 is computed in the less precise HF32 mode on {p.arch.name} with cube_math_type {number}; "
            "its rounding is not known, so the values here are float32's",
            "values",
        )
    if mode == "unknown":
        p.caveat(f"what cube_math_type {number} does on {p.arch.name} is not known; here it keeps the dtype", "refusal")
    return dtype


def accumulator(p: Planner, result: Value) -> Value:
    """Where the float32 sums for a result go."""
    return result if result.dtype == "float32" else p.new(result.shape, "float32")


def finish(p: Planner, sums: Value, result: Value, bias: Value | None = None) -> Value:
    """Add the bias to an accumulator, and round once."""
    if bias:
        return p.map("add", [sums, bias], result)
    return result if sums is result else p.assign(result, sums)


def note_empty(p: Planner, operands: Sequence[Value]) -> None:
    if not all(x.size for x in operands):
        p.caveat("with an empty operand there is nothing to multiply, and what the chip launches then is not known")
