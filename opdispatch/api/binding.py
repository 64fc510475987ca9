"""From what a caller passed to a Request for the planner, and the values that a run will need."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opdispatch.api.tensor import Tensor
from opdispatch.core import arrays
from opdispatch.core.dtypes import SCALAR_DTYPES, kind
from opdispatch.core.errors import DispatchError, in_call, refusal
from opdispatch.core.signature import TENSOR_KINDS, Parameter
from opdispatch.core.specs import TensorSpec, whole_numbers
from opdispatch.planning.ir import Scalar
from opdispatch.planning.pipeline import Request, Stored
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target


@dataclass
class BoundCall:
    """A bound call. A tensor's slot in `values` holds an array, or None where only a spec was given."""

    request: Request
    arguments: list[Any]  # as given, in the order of the parameters
    values: list[Any]
    given_outs: list[Any]
    outs: list[Any] = field(default_factory=list)  # the arrays that the steps write
    is_plain: bool = True  # `values` and `outs` are the very objects that were given


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number | np.generic) and not isinstance(value, np.flexible)


def _is_scalar(value: Any) -> bool:
    return _is_number(value) or (isinstance(value, np.ndarray) and value.ndim == 0)


def _scalar(name: str, value: Any, slot: int) -> Scalar:
    if not _is_scalar(value):
        raise DispatchError(f"{name} must be a number, not {_described(value)}")
    if isinstance(value, np.ndarray):
        return Scalar(arrays.name_of(value.dtype), True, slot)
    if isinstance(value, np.generic):
        dtype = SCALAR_DTYPES[kind(arrays.name_of(value.dtype))]
    else:
        kinds = zip((bool, numbers.Integral, numbers.Real, numbers.Number), SCALAR_DTYPES, strict=True)
        dtype = next(dtype for number_type, dtype in kinds if isinstance(value, number_type))
    if dtype == "int64" and not -(1 << 63) <= int(value) < 1 << 63:
        raise DispatchError(f"{name} does not fit a signed 64-bit integer; pass it as a float or a 0-d array")
    return Scalar(dtype, False, slot)


def _described(value: Any) -> str:
    return f"an array of shape {list(value.shape)}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"


def _tensor(name: str, value: Any) -> tuple[TensorSpec | Stored, np.ndarray | None]:
    if isinstance(value, TensorSpec | Stored):
        return value, None
    if not isinstance(value, np.ndarray | Tensor) or isinstance(value, np.ma.MaskedArray):
        raise DispatchError(f"{name} must be a NumPy array, a Tensor or a TensorSpec, not {_described(value)}")
    try:
        array = arrays.workable(np.asarray(value))
    except DispatchError as error:
        raise refusal(f"{name}: {error}") from None
    spec = arrays.spec_of(array)
    return Stored(spec, value.storage_offset, value.storage_size) if isinstance(value, Tensor) else spec, array


def _form(target: Target, op: Op, arguments: Sequence[Any]) -> tuple[Op, int | None]:
    """The op or its scalar twin, and the position of a left-hand operand that may be a scalar."""
    if op.scalar_form is None:
        return op, None
    twin = target.registry.op(op.scalar_form)
    pairs = zip(op.signature.parameters, twin.signature.parameters, strict=True)
    position = next(at for at, (mine, theirs) in enumerate(pairs) if mine.kind != theirs.kind)
    left = 0 if position == 1 and not op.is_inplace else None
    if not _is_scalar(arguments[position]):
        return op, left
    if left != 0 or not _is_number(arguments[0]):
        return twin, None
    # With a scalar on both sides, one has to be the tensor: a 0-d array before a number.
    if _is_number(arguments[position]):
        raise DispatchError("both operands are numbers, but one must be an array")
    return op, left


def _argument(parameter: Parameter, value: Any, slot: int, may_be_scalar: bool) -> tuple[Any, Any]:
    """What the planner sees of one argument, and what its slot holds."""
    if value is None:
        return None, None
    if parameter.kind == "Scalar" or (may_be_scalar and _is_scalar(value)):
        return _scalar(parameter.name, value, slot), value
    if parameter.kind == "Operand" and _is_number(value):
        return _scalar(parameter.name, value, slot), value
    if parameter.kind == "Index" and isinstance(value, list | tuple | range) and not isinstance(value, Stored):
        indices = whole_numbers(value, parameter.name)
        value = np.array([min(max(index, -(1 << 63)), (1 << 63) - 1) for index in indices], np.int64)
    if parameter.kind == "Storage" and isinstance(value, Tensor):
        value = value.as_strided([value.storage_size], [1])
    if parameter.kind in TENSOR_KINDS:
        return _tensor(parameter.name, value)
    return parameter.attribute(value), value


def _given_outs(op: Op, arguments: Sequence[Any], out: Any) -> list[Any]:
    count = len(op.signature.outputs)
    if op.written is not None:
        if out is not None and out is not arguments[op.written]:
            raise DispatchError(f"it writes {op.signature.names[op.written]}, and takes no other out")
        return [arguments[op.written]]
    outs = [None] * count if out is None else list(out) if isinstance(out, tuple | list) else [out]
    if len(outs) != count:
        raise DispatchError(f"out needs one array for each of {', '.join(op.signature.outputs)}")
    return outs


def bind(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], out: Any, target: Target, api: str) -> BoundCall:
    op = target.registry.op(name)
    if not isinstance(api, str) or api not in ("aclnn", "aclop"):
        raise DispatchError(f"{op.name} on {target.arch.name}: api must be 'aclnn' or 'aclop', not {api!r:.80}")
    if op.family is None:
        return BoundCall(Request(op, target, api, (), ()), [], [], [])  # the planner says why it cannot run
    try:
        arguments = op.signature.bind(args, kwargs)
        op, left = _form(target, op, arguments)
        described: list[Any] = []
        values: list[Any] = []
        members = []
        for slot, (parameter, value) in enumerate(zip(op.signature.parameters, arguments, strict=True)):
            if parameter.kind == "Tensor[]" and value is not None:
                if not isinstance(value, list | tuple):
                    raise DispatchError(f"{parameter.name} must be a list of arrays, not {_described(value)}")
                pairs = [None if x is None else _tensor(f"{parameter.name}[{at}]", x) for at, x in enumerate(value)]
                seen, held = tuple(pair and pair[0] for pair in pairs), None
                members += [pair[1] for pair in pairs if pair]
            else:
                seen, held = _argument(parameter, value, slot, may_be_scalar=slot == left)
            described.append(seen)
            values.append(held)
        given_outs = _given_outs(op, arguments, out)
        if op.written is not None:
            outs = [(described[op.written], values[op.written])]
        else:
            outs = [(None, None) if each is None else _tensor("out", each) for each in given_outs]
    except DispatchError as error:
        raise in_call(error, op.name) from None
    out_arrays = [array for _, array in outs]
    is_alias = isinstance(values[0], np.ndarray) and out_arrays[0] is not None
    out_is_self = (
        op.written == 0
        or given_outs[0] is arguments[0] is not None
        or (is_alias and arrays.is_same_view(values[0], out_arrays[0]))
    )
    out_specs = tuple(spec.spec if isinstance(spec, Stored) else spec for spec, _ in outs)
    is_plain = all(a is b for a, b in zip((*arguments, *given_outs), (*values, *out_arrays), strict=True))
    written = [repr(x) for x, each in zip(described, op.signature.parameters, strict=True) if each.kind == "number"]
    request = Request(op, target, api, tuple(described), out_specs, out_is_self, " ".join(written))
    return BoundCall(request, arguments, values + members, given_outs, out_arrays, is_plain)
