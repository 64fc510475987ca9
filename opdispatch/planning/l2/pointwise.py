"""Ops that are one scalar function. `promoted` plans the ordinary ones, and other families reuse its steps.

The steps are `operands_of`, `dtypes_of`, `inputs_of` and `launch_and_cast`. PointwiseOptions says how ops differ.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opdispatch.core import layouts
from opdispatch.core.dtypes import DTYPES, REAL_OF, promote, widened
from opdispatch.core.errors import refusal
from opdispatch.core.layouts import Shape
from opdispatch.core.specs import Attribute
from opdispatch.planning import l0
from opdispatch.planning.ir import Scalar, Value
from opdispatch.planning.l2.promotion import by_policy, floating, result_type
from opdispatch.planning.planner import Planner
from opdispatch.registry.options.base import Dtypes
from opdispatch.registry.options.pointwise import PointwiseOptions

Operands = Sequence[Value | Scalar]
Attributes = Mapping[str, Attribute]


def tensors_of(operands: Operands) -> list[Value]:
    return [x for x in operands if isinstance(x, Value)]


def shape_of(operands: Operands) -> Shape:
    """The shape that the tensors broadcast to. Tensors that do not are refused."""
    return layouts.broadcast_shapes(*(x.shape for x in tensors_of(operands)))


def operands_of(p: Planner[PointwiseOptions], *arguments: Any) -> list[Value | Scalar]:
    """The arguments that were given. A number that stands for a tensor is uploaded."""
    parameters = p.op.signature.parameters
    given = [(parameter, x) for parameter, x in zip(parameters, arguments, strict=False) if x is not None]
    tensor_arguments = [x for parameter, x in given if parameter.kind == "Tensor"]
    operands: dict[str, Value | Scalar] = {}
    for parameter, x in given:
        if isinstance(x, Scalar) and parameter.kind == "Tensor":
            x = p.constant(x, result_type(*tensor_arguments))
            if parameter.name not in p.op.deferred:
                p.require(parameter.name, x.dtype)
        operands[parameter.name] = x
    _check_agreement(p, {name: x for name, x in operands.items() if isinstance(x, Value)})
    return list(operands.values())


def _check_agreement(p: Planner[PointwiseOptions], tensors: dict[str, Value]) -> None:
    if p.options.same_dtype:
        p.require_same_dtype(**tensors)
    if p.options.same_shape and len({x.shape for x in tensors.values()}) > 1:
        shapes = " and ".join(str(list(x.shape)) for x in tensors.values())
        raise refusal(f"{' and '.join(tensors)} must have one shape, but have {shapes}")


def _promoting_operands(p: Planner[PointwiseOptions], operands: Operands) -> Operands:
    """The operands that have a say in the dtype."""
    return tensors_of(operands) if p.options.scalars == "coefficients" else operands


def _result_dtype(p: Planner[PointwiseOptions], dtype: str) -> str:
    """The dtype that the op gives for inputs of this one."""
    match p.options.result:
        case None:
            return dtype
        case "floating":
            return floating(dtype)
        case "numeric":
            return floating(dtype) if dtype == "bool" else dtype
        case "real":
            return REAL_OF.get(dtype, dtype)
        case fixed_dtype:
            return fixed_dtype


def out_dtype_of(p: Planner[PointwiseOptions], operands: Operands) -> str:
    result = p.options.result
    if result is not None and result in DTYPES:
        return p.out_dtype(result)
    if p.options.out != "same":
        as_in_pytorch = result_type(*_promoting_operands(p, operands))
        return p.out_dtype(_result_dtype(p, as_in_pytorch))
    required = _result_dtype(p, promote(*(x.dtype for x in tensors_of(operands))))
    out_dtype = p.out_dtype(required)
    if out_dtype != required:
        raise refusal(f"{p.op.signature.outputs[0]} is {out_dtype}, but must be {required}")
    return out_dtype


def promoted_dtype(p: Planner[PointwiseOptions], operands: Operands) -> str:
    """The operands' common dtype on this chip, checked against the lists that are `deferred`."""
    named = list(zip(p.op.signature.names, operands, strict=False))
    for name, x in named:
        if x.dtype in p.options.checked:
            p.require(name, x.dtype)
    dtype = _common_dtype(p, operands)
    for name, x in named:
        if name in p.op.deferred:
            p.require(name, dtype, name if x.dtype == dtype else "the promoted type")
    return dtype


def _common_dtype(p: Planner[PointwiseOptions], operands: Operands) -> str:
    tensors = tensors_of(operands)
    dtype = result_type(*tensors) if p.options.weak_0d else promote(*(x.dtype for x in tensors))
    scalars = [x for x in _promoting_operands(p, operands) if isinstance(x, Scalar)]
    if not scalars:
        return dtype
    if p.options.scalars is None:
        return result_type(*operands)
    for scalar in scalars:
        dtype = by_policy(p, p.options.scalars, dtype, scalar)
    return dtype


def converted_dtype(operands: Operands, dtype: str, uncast: Dtypes, conversions: Mapping[str, Dtypes]) -> str | None:
    """What these lists make of a promoted dtype, if they say anything."""
    first = operands[0].dtype
    if first in uncast and all(x.dtype == first for x in operands):
        return first
    return next((target for target, sources in conversions.items() if dtype in sources), None)


def compute_dtype(p: Planner[PointwiseOptions], operands: Operands, dtype: str, out_dtype: str) -> str:
    """The dtype that the kernel is given for this promoted one."""
    converted = converted_dtype(operands, dtype, p.options.uncast, p.options.conversions())
    if converted == "out":
        return out_dtype
    if converted is not None:
        return converted
    return floating(dtype) if p.options.result == "floating" else dtype


def check_out(p: Planner, subject: str, out_dtype: str, *, result: str, promoted: str, first: str) -> None:
    """Refuse an out that `subject`, the value of an `out` rule, cannot be cast to."""
    match subject:
        case "result":
            p.require_castable(result, out_dtype)
        case "promoted":
            p.require_castable(promoted, out_dtype)
        case "first":
            p.require_castable(first, out_dtype, "self")


def dtypes_of(p: Planner[PointwiseOptions], operands: Operands) -> tuple[str, str]:
    """The dtype that the kernel is given, and that of out."""
    promoted = promoted_dtype(p, operands)
    out_dtype = out_dtype_of(p, operands)
    dtype = compute_dtype(p, operands, promoted, out_dtype)
    check_out(p, p.options.out, out_dtype, result=_result_dtype(p, dtype), promoted=promoted, first=operands[0].dtype)
    return dtype, out_dtype


def note_narrowing(p: Planner, given: str, dtype: str) -> None:
    p.narrowing(f"the chip computes in {dtype}, which cannot hold every {given}")


def pack_and_cast(p: Planner, operands: Operands, dtype: str | None, *, strided: bool = False) -> list[Value]:
    """Operands as a kernel takes them: contiguous unless `strided`, then cast unless `dtype` is None."""
    shape_of(operands)  # tensors that do not broadcast are refused before any launch
    if not strided:
        operands = [l0.contiguous(p, x) if isinstance(x, Value) else x for x in operands]
    inputs = []
    for x in operands:
        target = dtype or x.dtype
        inputs.append(p.constant(x, target) if isinstance(x, Scalar) else l0.cast(p, x, target))
    return inputs


def _is_mixed(p: Planner[PointwiseOptions], operands: Operands) -> bool:
    """Whether the kernel takes these operands' dtypes side by side, with no Cast."""
    return all(x.dtype in p.options.mixed for x in operands)


def _pack(p: Planner[PointwiseOptions], x: Value | Scalar, dtype: str) -> Value | Scalar:
    if isinstance(x, Scalar):
        return x
    stays_strided = p.options.strided and x.dtype == dtype and p.on_aicore(str(p.op.kernel), dtype)
    return x if stays_strided else l0.contiguous(p, x)


def _broadcast(p: Planner[PointwiseOptions], x: Value | Scalar, shape: Shape) -> Value | Scalar:
    if isinstance(x, Scalar):
        return x
    is_broadcast = p.options.broadcasts == "all" or x.shape != shape
    return l0.broadcast_to(p, x, shape) if is_broadcast else x


def inputs_of(p: Planner[PointwiseOptions], operands: Operands, dtype: str) -> list[Value]:
    """The operands after the chip's Contiguous, BroadcastTo and Cast."""
    shape = shape_of(operands)
    packed = [_pack(p, x, dtype) for x in operands]
    shapes_differ = any(x.shape != shape for x in tensors_of(packed))
    if p.options.broadcasts and shapes_differ:
        packed = [_broadcast(p, x, shape) for x in packed]
    if _is_mixed(p, operands):
        return pack_and_cast(p, packed, None, strided=True)
    scalars_are_unrounded = p.options.scalars in (None, "coefficients")
    scalar_dtype = widened(dtype) if scalars_are_unrounded else dtype
    return [p.constant(x, scalar_dtype) if isinstance(x, Scalar) else l0.cast(p, x, dtype) for x in packed]


def launch_converting(
    p: Planner,
    kernel: str,
    function: str | Callable[..., Any],
    inputs: Sequence[Value],
    dtype: str,
    result_dtype: str | None = None,
    attributes: Attributes | None = None,
) -> Value:
    """As l0.pointwise, for a kernel that itself converts its inputs to `dtype`."""
    converted = [x if widened(x.dtype) == widened(dtype) else p.assign(p.new(x.shape, dtype), x) for x in inputs]
    result = p.launch_new(kernel, inputs, shape_of(inputs), result_dtype or dtype, attributes=attributes)
    return p.map(function, converted, result)


def _kernel_for(p: Planner[PointwiseOptions], dtype: str) -> str:
    for kernel, dtypes in p.options.substitute_kernels().items():
        if dtype in dtypes:
            return kernel
    return p.op.kernel or p.op.name


def launch_and_cast(
    p: Planner[PointwiseOptions],
    inputs: Sequence[Value],
    dtype: str,
    out_dtype: str,
    function: str | None = None,
    attributes: Attributes | None = None,
) -> Value:
    """The op's own launch, and the Cast to out. `function` replaces the op's own."""
    if dtype in p.options.unproven:
        p.caveat(f"this op checks no dtype on {p.arch.name}, and a kernel for {dtype} may not exist", "refusal")
    kernel = _kernel_for(p, dtype)
    gives_dtype_of_self = p.options.mixed_gives_self and _is_mixed(p, inputs)
    result_dtype = inputs[0].dtype if gives_dtype_of_self else _result_dtype(p, dtype)
    if p.options.result == "floating":
        dtype = floating(dtype)
    result = launch_converting(p, kernel, function or p.op.function, inputs, dtype, result_dtype, attributes)
    return l0.cast(p, result, out_dtype)


def promote_and_launch(
    p: Planner[PointwiseOptions], operands: Operands, function: str | None = None, attributes: Attributes | None = None
) -> Value:
    """Every step that follows `operands_of`."""
    dtype, out_dtype = dtypes_of(p, operands)
    inputs = inputs_of(p, operands, dtype)
    return launch_and_cast(p, inputs, dtype, out_dtype, function, attributes)


def promoted(p: Planner[PointwiseOptions], *arguments: Any) -> Value:
    """Promote, Contiguous, Cast, one launch of the op's function, and Cast to out: for any tensors and scalars."""
    return promote_and_launch(p, operands_of(p, *arguments))


def unary(p: Planner[PointwiseOptions], x: Value) -> Value:
    """As `promoted`, but for dtypes whose result is known without the kernel."""
    out_dtype = out_dtype_of(p, [x])
    if x.dtype in p.options.untouched:
        p.returns_self = True
        return x
    if x.dtype in p.options.copied:
        return l0.contiguous(p, x)
    if x.dtype in p.options.always_true:
        return l0.filled(p, x.shape, True, out_dtype)
    return promote_and_launch(p, [x])


def clamp(p: Planner[PointwiseOptions], x: Value, low: Scalar | None, high: Scalar | None) -> Value:
    if low is None and high is None:
        raise refusal("at least one of clip_value_min and clip_value_max must be given")
    operands = operands_of(p, x, low, high)
    if high is None:
        return promote_and_launch(p, operands, "maximum")
    if low is None:
        return promote_and_launch(p, operands, "minimum")
    return promote_and_launch(p, operands)


def addcmul(p: Planner[PointwiseOptions], x: Value, first: Value, second: Value, value: Scalar) -> Value:
    """x + value * first * second."""
    operands: Operands = [x, first, second, value]
    dtype, out_dtype = dtypes_of(p, operands)
    inputs = inputs_of(p, operands, dtype)
    fits_axpy = dtype in p.options.axpy_v2 and shape_of([x, second]) == x.shape
    if fits_axpy and p.guard(value, is_one):
        *tensors, _value = inputs
        return l0.cast(p, l0.pointwise(p, "AxpyV2", "axpy", tensors), out_dtype)
    return launch_and_cast(p, inputs, dtype, out_dtype)


def is_one(value: complex) -> bool:
    return value == 1
