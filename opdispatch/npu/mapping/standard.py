"""From an aten call to aclnn's, by aten.yaml: arguments, host scalars and outputs."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from opdispatch import registry
from opdispatch.npu.mapping import facts
from opdispatch.npu.mapping.calls import Aten, Call, Host, dtype_name, like, tensors_in
from opdispatch.registry.facts import Architecture, Op
from opdispatch.reports.session import Note

Arguments = dict[str, Any]
Steps = Iterator[Call | Note]

_OPTIONS = ("generator", "layout", "device", "pin_memory", "memory_format")


def as_they_are(*results: Any) -> Any:
    return results


def is_host_scalar(value: Any) -> bool:
    return isinstance(value, int | float | complex) or (isinstance(value, Host) and value.tensor.dim() == 0)


def uploaded(value: Any) -> Any:
    if isinstance(value, list):
        return [uploaded(member) for member in value]
    return value.tensor if isinstance(value, Host) else value


def host_fallback(aten: Aten, arguments: Arguments, cause: str = "torch_npu has no kernel for") -> Note:
    nbytes = sum(tensor.numel() * tensor.element_size() for tensor in tensors_in(list(arguments.values())))
    message = f"{cause} {aten.name}, so its tensors are copied to the host, computed there and copied back"
    return Note("host_fallback", message, "write it with ops that the NPU has", nbytes=nbytes)


def _spelling(name: str) -> str:
    return re.sub("_(ref|optional)$|_", "", name).replace("input", "self")


def _main_tensor(op: Op, aten: Aten, arguments: Arguments) -> torch.Tensor | None:
    """The tensor whose dtype the op's list is about."""
    wanted = _spelling(next(iter(op.accepts), "self"))
    names = [name for name in arguments if _spelling(name) == wanted] + aten.tensors + aten.outs
    tensor = next(tensors_in([arguments[name] for name in names if not isinstance(arguments[name], Host)]), None)
    return like((), arguments.get("dtype") or torch.get_default_dtype()) if tensor is None else tensor


def by_dtype(name: str, aten: Aten, arguments: Arguments) -> Call:
    op = registry.current().ops.get(name.lower())
    operands = [arguments.get("self"), arguments["other"]] if "other" in arguments else []
    promoted = [x for x in operands if isinstance(x, torch.Tensor)]
    return Call(name, [op and _main_tensor(op, aten, arguments), *promoted], by_dtype=True)


def _with_host_scalars(aten: Aten, arguments: Arguments, arch: Architecture) -> tuple[str, Arguments]:
    """The aclnn op to call, and arguments in which a host scalar is only where that op takes one."""
    main, *scalar_form = aten.calls
    scalars = [name for name in aten.tensors if is_host_scalar(arguments[name])]
    if aten.is_in("uploads"):
        return main, {name: uploaded(value) for name, value in arguments.items()}
    if main.removeprefix("Inplace") in facts.MIRRORED and facts.holds("uploads_compared_scalars", arch):
        return main, arguments | {name: uploaded(arguments[name]) for name in scalars}
    if not scalars or not scalar_form:
        return main, arguments
    first, last = aten.tensors[0], aten.tensors[-1]
    if scalars == [first] and main in facts.MIRRORED:
        return facts.MIRRORED[main], arguments | {first: arguments[last], last: arguments[first]}
    if scalars == [first]:
        value = uploaded(arguments[first])
        dtype = torch.result_type(value, arguments[last])
        is_bool = torch.as_tensor(value, device="cpu").dtype == torch.bool
        name = main if is_bool else facts.SCALAR_FIRST.get(main, main)
        return name, arguments | {first: torch.as_tensor(value, dtype=dtype, device="cpu")}
    return scalar_form[0], arguments


def _is_from_host(value: Any) -> bool:
    return isinstance(value, Host) or (isinstance(value, list) and any(map(_is_from_host, value)))


def strays(aten: Aten, arguments: Arguments, names: Iterable[str], op: str) -> Steps:
    """The refusal, if any of these arguments is on the host."""
    if stray := next((name for name in names if _is_from_host(arguments[name])), None):
        message = f"{stray} is on the CPU, and torch_npu expects all tensors of {aten.name} on the same device"
        yield Note("refused", message, f'move {stray} with .to("npu")', op)


def _exact_out(aten: Aten, arguments: Arguments, op: str) -> Steps:
    x, given = arguments["self"], arguments["out"].dtype
    wanted = torch.result_type(x, arguments["exponent"]) if "exponent" in arguments else x.dtype
    if given != wanted:
        message = f"out is {dtype_name(given)}, and torch_npu takes only {dtype_name(wanted)} there for {aten.name}"
        yield Note("refused", message, "leave out= out, and cast the result", op)


def standard(aten: Aten, arguments: Arguments, arch: Architecture) -> Steps:
    """The call of an op that torch_npu hands straight to aclnn."""
    name, arguments = _with_host_scalars(aten, arguments, arch)
    is_scalar_form, name = name != aten.calls[0], facts.on_chip(name, arch)
    op = registry.current().ops.get(name.lower())
    is_planned = op is not None and op.family is not None and not aten.is_in("dtype_only")
    # Optimisers keep step counts and scalar lists on the host, and their ops read them there.
    is_list_op = any(isinstance(arguments[each], list) for each in aten.tensors) and not is_planned
    if not is_list_op:
        scalars = [each for each in aten.tensors[-1:] if is_scalar_form and is_host_scalar(arguments[each])]
        tensors = [each for each in (*aten.tensors, *aten.outs) if each not in scalars]
        yield from strays(aten, arguments, tensors, name)
        arguments = arguments | {each: uploaded(arguments[each]) for each in tensors}
    if aten.is_in("exact_out"):
        yield from _exact_out(aten, arguments, name)
    if op is None or not is_planned:
        yield by_dtype(name, aten, arguments)
        return
    names = facts.ARGUMENTS.get(aten.base) or [each for each in arguments if each not in (*aten.outs, *_OPTIONS)]
    names = names[: len([each for each in op.signature.names if each not in ("seed", "offset", "cube_math_type")])]
    written = [] if op.is_inplace else [arguments[each] for each in aten.outs or aten.written[:1]]
    has_own_dtype = any(arguments.get(each) and each not in names for each in ("dtype", "out_dtype"))
    is_whole = not has_own_dtype and len(written) in (0, len(op.signature.outputs))
    args = [arguments.get(each) for each in names]
    yield Call(name, args, written if is_whole and written else None, as_they_are if is_whole else None)
