"""From what a caller passed to a Request for the planner, and the values that a run will need."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opdispatch.api.tensor import Tensor, data_of, is_array
from opdispatch.api.wrong_types import is_masked, not_a_list, not_a_number, not_an_array
from opdispatch.core import arrays
from opdispatch.core.dtypes import SCALAR_DTYPES, kind
from opdispatch.core.errors import DispatchError, in_call, refusal
from opdispatch.core.signature import TENSOR_KINDS, Parameter
from opdispatch.core.specs import PLAIN_FORMAT, TensorSpec, whole_numbers
from opdispatch.planning.ir import Scalar
from opdispatch.planning.pipeline import Request, Stored
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target
from opdispatch.runtime.backends.device_arrays import DeviceArray

INT64_MIN, INT64_MAX = -(1 << 63), (1 << 63) - 1


@dataclass
class BoundCall:
    """A bound call. A tensor's slot in `values` holds an array, or None where only a spec was given."""

    request: Request
    arguments: list[Any]  # as given, in the order of the parameters
    values: list[Any]
    given_outs: list[Any]
    outs: list[Any] = field(default_factory=list)  # the arrays that the steps write
    is_plain: bool = True  # `values` and `outs` are the very objects that were given, and on the host
    has_device_arrays: bool = False


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number | np.generic) and not isinstance(value, np.flexible)


def _is_scalar(value: Any) -> bool:
    return _is_number(value) or (isinstance(value, np.ndarray) and value.ndim == 0)


def _scalar(name: str, value: Any, slot: int) -> Scalar:
    if not _is_scalar(value) or is_masked(value):
        raise not_a_number(name, value)
    if isinstance(value, np.ndarray):
        return Scalar(arrays.name_of(value.dtype), True, slot)
    if isinstance(value, np.generic):
        dtype = SCALAR_DTYPES[kind(arrays.name_of(value.dtype))]
    else:
        kinds = zip((bool, numbers.Integral, numbers.Real, numbers.Number), SCALAR_DTYPES, strict=True)
        dtype = next(dtype for number_type, dtype in kinds if isinstance(value, number_type))
    if dtype == "int64" and not INT64_MIN <= int(value) <= INT64_MAX:
        raise DispatchError(f"{name} does not fit a signed 64-bit integer; pass it as a float or a 0-d array")
    return Scalar(dtype, False, slot)


def _tensor(name: str, value: Any) -> tuple[TensorSpec | Stored, np.ndarray | DeviceArray | None]:
    if isinstance(value, TensorSpec) and value.format != PLAIN_FORMAT:
        raise DispatchError(
            f"{name} has the format {value.format}, but calls are planned for {PLAIN_FORMAT} tensors only"
        )
    if isinstance(value, TensorSpec | Stored):
        return value, None
    if not is_array(value) or is_masked(value):
        raise not_an_array(name, value, "a NumPy array, an opdispatch.Tensor or a TensorSpec")
    try:
        array = data_of(value)
        if isinstance(array, np.ndarray):
            array = arrays.workable(array)
    except DispatchError as error:
        raise refusal(f"{name}: {error}") from None
    spec = array.spec if isinstance(array, DeviceArray) else arrays.spec_of(array)
    if isinstance(value, Tensor):
        return Stored(spec, value.storage_offset, value.storage_size), array
    return spec, array


def _choose_form(target: Target, op: Op, arguments: Sequence[Any]) -> tuple[Op, bool]:
    """The op or its scalar twin, and whether its first operand may be a scalar."""
    if op.scalar_form is None:
        return op, False
    twin = target.registry.op(op.scalar_form)
    pairs = zip(op.signature.parameters, twin.signature.parameters, strict=True)
    scalar_position = next(at for at, (mine, theirs) in enumerate(pairs) if mine.kind != theirs.kind)
    first_may_be_scalar = scalar_position == 1 and not op.is_inplace
    if not _is_scalar(arguments[scalar_position]):
        return op, first_may_be_scalar
    if not (first_may_be_scalar and _is_number(arguments[0])):
        return twin, False
    # With a scalar on both sides, one has to be the tensor: a 0-d array before a number.
    if _is_number(arguments[scalar_position]):
        raise DispatchError("both operands are numbers, but one must be an array")
    return op, True


def _tensor_list(name: str, members: Any) -> tuple[tuple[Any, ...], list[Any]]:
    """What the planner sees of a list of tensors, in which None is a gap, and the arrays of those that are there."""
    if not isinstance(members, list | tuple):
        raise not_a_list(name, members)
    specs: list[Any] = []
    held = []
    for position, member in enumerate(members):
        if member is None:
            specs.append(None)
        else:
            spec, array = _tensor(f"{name}[{position}]", member)
            specs.append(spec)
            held.append(array)
    return tuple(specs), held


def _argument(parameter: Parameter, value: Any, slot: int, may_be_scalar: bool) -> tuple[Any, Any]:
    """What the planner sees of one argument, and what its slot holds."""
    if value is None:
        return None, None
    if parameter.kind == "Scalar" or (may_be_scalar and _is_scalar(value)):
        held = np.asarray(value) if isinstance(value, np.ndarray) else value  # a subclass makes the call not plain
        return _scalar(parameter.name, value, slot), held
    if parameter.kind == "Operand" and _is_number(value):
        return _scalar(parameter.name, value, slot), value
    if parameter.kind == "Index" and isinstance(value, list | tuple | range) and not isinstance(value, Stored):
        indices = whole_numbers(value, parameter.name)
        # An index too large for int64 is out of range when clamped too, and is refused as such.
        value = np.array([min(max(index, INT64_MIN), INT64_MAX) for index in indices], np.int64)
    if parameter.kind == "Storage" and isinstance(value, Tensor):
        value = value.as_strided([value.storage_size], [1])
    if parameter.kind in TENSOR_KINDS:
        return _tensor(parameter.name, value)
    return parameter.attribute(value), value


def _given_outs(op: Op, arguments: Sequence[Any], out: Any) -> list[Any]:
    if op.written is not None:
        if out is not None and out is not arguments[op.written]:
            raise DispatchError(f"it writes {op.signature.names[op.written]}, and takes no other out")
        return list(op.written_among(arguments))
    labels = op.signature.output_labels(arguments)
    if out is None:
        return [None] * len(labels)
    outs = list(out) if isinstance(out, tuple | list) else [out]
    if len(outs) != len(labels):
        wanted = f"the {len(labels)} results" if op.signature.returns_list else ", ".join(labels)
        raise DispatchError(f"out needs one array for each of {wanted}")
    return outs


def bind(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], out: Any, target: Target, api: str) -> BoundCall:
    op = target.registry.op(name)
    if not isinstance(api, str) or api not in ("aclnn", "aclop"):
        raise DispatchError(f"{op.name} on {target.arch.name}: api must be 'aclnn' or 'aclop', not {api!r:.80}")
    if op.family is None:
        return BoundCall(Request(op, target, api, (), ()), [], [], [])  # the planner says why it cannot run
    try:
        arguments = op.signature.bind(args, kwargs)
        op, first_may_be_scalar = _choose_form(target, op, arguments)
        return _bind_arguments(op, arguments, out, target, api, first_may_be_scalar)
    except DispatchError as error:
        raise in_call(error, op.name) from None


def _bind_arguments(
    op: Op, arguments: list[Any], out: Any, target: Target, api: str, first_may_be_scalar: bool
) -> BoundCall:
    described: list[Any] = []
    values: list[Any] = []
    list_members = []  # their slots follow those of the arguments
    numbers_as_written = []
    for slot, (parameter, value) in enumerate(zip(op.signature.parameters, arguments, strict=True)):
        if parameter.kind == "Tensor[]" and value is not None:
            seen, members = _tensor_list(parameter.name, value)
            held = None
            list_members += members
        else:
            seen, held = _argument(parameter, value, slot, may_be_scalar=first_may_be_scalar and slot == 0)
        described.append(seen)
        values.append(held)
        if parameter.kind == "number":
            numbers_as_written.append(repr(seen))

    given_outs = _given_outs(op, arguments, out)
    if not given_outs:
        raise refusal("the list of tensors is empty, but needs at least one")
    if op.written is not None and not op.signature.returns_list:
        outs = [(described[op.written], values[op.written])]
    else:
        outs = [(None, None) if each is None else _tensor("out", each) for each in given_outs]
    out_specs = tuple(spec.spec if isinstance(spec, Stored) else spec for spec, _ in outs)
    out_arrays = [array for _, array in outs]

    is_same_object = arguments[0] is not None and given_outs[0] is arguments[0]
    out_is_self = op.written == 0 or is_same_object or _is_same_view(values[0], out_arrays[0])
    is_plain = all(given is held for given, held in zip((*arguments, *given_outs), (*values, *out_arrays), strict=True))
    request = Request(op, target, api, tuple(described), out_specs, out_is_self, " ".join(numbers_as_written))
    values += list_members
    on_device = any(isinstance(held, DeviceArray) for held in (*values, *out_arrays))
    return BoundCall(request, arguments, values, given_outs, out_arrays, is_plain and not on_device, on_device)


def _is_same_view(first: Any, second: Any) -> bool:
    if isinstance(first, DeviceArray) and isinstance(second, DeviceArray):
        return first.backend.is_same_view(first, second)
    return isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and arrays.is_same_view(first, second)
