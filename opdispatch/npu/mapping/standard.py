"""From an aten call to aclnn's, by its route alone: arguments, host scalars and outputs."""

import re
from typing import Any

import torch

from opdispatch.npu import switches
from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, FromHost, Steps, dtype_name, like, tensors_in
from opdispatch.npu.mapping.steps import as_they_are, refuse_host_tensors, uploaded
from opdispatch.registry.aten.facts import Route
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note

_ONLY_IN_ATEN = ("generator", "layout", "device", "pin_memory", "memory_format")
_ONLY_IN_ACLNN = ("seed", "offset", "cube_math_type")
_READ_ON_HOST = ("batch_sizes",)  # of a packed sequence


def standard(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """The call of an op that torch_npu hands straight to aclnn."""
    route = aten.route(target)
    name, arguments = _with_host_scalars(aten, arguments, target)
    is_scalar_form = name != route.op
    name = switches.chosen_op(name, target)
    op = target.registry.ops.get(name.lower())
    is_planned = op is not None and op.family is not None and not route.dtype_only

    on_device = [each for each in (*aten.tensors, *aten.outs) if each not in _READ_ON_HOST]
    if is_scalar_form and _is_host_scalar(arguments[aten.tensors[-1]]):
        on_device.remove(aten.tensors[-1])
    yield from refuse_host_tensors(aten, arguments, on_device, name)
    arguments = arguments | {each: uploaded(arguments[each]) for each in on_device}
    if route.exact_out:
        yield from _refuse_other_out_dtype(aten, arguments, name)

    if op is None:
        yield AclnnCall(name, [], by_dtype=True)
    elif is_planned:
        yield _planned_call(op, aten, arguments, target)
    else:
        yield _call_by_dtype(op, aten, arguments)


def _is_host_scalar(value: Any) -> bool:
    return isinstance(value, int | float | complex) or (isinstance(value, FromHost) and value.tensor.dim() == 0)


def _uploaded_inputs(aten: AtenOp, arguments: Arguments, route: Route) -> list[str]:
    """The names of the inputs that torch_npu uploads if they are on the host."""
    inputs = [name for name in aten.tensors if name not in aten.written]
    if route.uploads:
        return inputs
    if route.uploads_scalars:
        return [name for name in inputs if _is_host_scalar(arguments[name])]
    if route.uploads_last_scalar:
        return [name for name in inputs[-1:] if _is_host_scalar(arguments[name])]
    return []


def _with_host_scalars(aten: AtenOp, arguments: Arguments, target: Target) -> tuple[str, Arguments]:
    """The aclnn op to call, and arguments in which a host scalar is only where that op takes one."""
    facts, route, op = target.aten, aten.route(target), aten.aclnn_op(target)
    if names := _uploaded_inputs(aten, arguments, route):
        return op, arguments | {name: uploaded(arguments[name]) for name in names}
    scalars = [name for name in aten.tensors if name not in aten.written and _is_host_scalar(arguments[name])]
    if not scalars or route.scalar_op is None:
        return op, arguments
    first, last = aten.tensors[0], aten.tensors[-1]
    if scalars != [first]:
        return route.scalar_op, arguments

    # The scalar is on the left.
    if route.refuses_first_scalar:
        return op, arguments
    if op in facts.mirrored:
        return facts.mirrored[op], arguments | {first: arguments[last], last: arguments[first]}
    value = uploaded(arguments[first])
    if torch.as_tensor(value, device="cpu").dtype != torch.bool:
        op = facts.scalar_first.get(op, op)
    converted = torch.as_tensor(value, dtype=torch.result_type(value, arguments[last]), device="cpu")
    takes_number = op != route.op and target.registry.op(op).family is not None
    return op, arguments | {first: converted.item() if takes_number else converted}


def _refuse_other_out_dtype(aten: AtenOp, arguments: Arguments, op: str) -> Steps:
    x, given = arguments["self"], arguments["out"].dtype
    wanted = torch.result_type(x, arguments["exponent"]) if "exponent" in arguments else x.dtype
    if given != wanted:
        message = f"out is {dtype_name(given)}, and torch_npu takes only {dtype_name(wanted)} there for {aten.name}"
        yield Note("refused", message, "leave out= out, and cast the result", op)


def _planned_call(op: Op, aten: AtenOp, arguments: Arguments, target: Target) -> AclnnCall:
    offered = aten.route(target).arguments or [name for name in arguments if name not in (*aten.outs, *_ONLY_IN_ATEN)]
    parameters = [name for name in op.signature.names if name not in _ONLY_IN_ACLNN]
    passed = offered[: len(parameters)]
    args = [arguments.get(name) for name in passed]
    if "cube_math_type" in op.signature.names:
        defaults = [None] * (op.signature.names.index("cube_math_type") - len(args))
        args += [*defaults, switches.cube_mode(target, aten.route(target).convolves)]

    outs = [] if op.is_inplace else aten.destinations(arguments)
    drops_dtype = any(arguments.get(name) and name not in passed for name in ("dtype", "out_dtype"))
    has_other_outputs = len(outs) not in (0, len(op.signature.outputs))
    if drops_dtype or has_other_outputs:
        return AclnnCall(op.name, args)
    return AclnnCall(op.name, args, outs or None, as_they_are)


def _call_by_dtype(op: Op, aten: AtenOp, arguments: Arguments) -> AclnnCall:
    """The tensor whose dtype is checked, and then the operands whose promoted dtype may serve in its place."""
    operands = [arguments.get("self"), arguments["other"]] if "other" in arguments else []
    tensors = [x for x in operands if isinstance(x, torch.Tensor)]
    return AclnnCall(op.name, [_main_tensor(op, aten, arguments), *tensors], by_dtype=True)


def _common_spelling(name: str) -> str:
    """An argument's name without what differs between aten and aclnn."""
    return re.sub("_(ref|optional)$|_", "", name).replace("input", "self")


def _main_tensor(op: Op, aten: AtenOp, arguments: Arguments) -> torch.Tensor:
    """The tensor that the op's dtype list is about."""
    wanted = _common_spelling(next(iter(op.accepts), "self"))
    namesakes = [name for name in arguments if _common_spelling(name) == wanted]
    candidates = [arguments[name] for name in (*namesakes, *aten.tensors, *aten.outs)]
    tensor = next(tensors_in([each for each in candidates if not isinstance(each, FromHost)]), None)
    if tensor is None:
        return like((), arguments.get("dtype") or torch.get_default_dtype())
    return tensor
