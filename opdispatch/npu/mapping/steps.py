"""What adapters make their steps from."""

from collections.abc import Callable, Iterable
from typing import Any

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, FromHost, Steps, tensors_in
from opdispatch.reports.session import Note


def as_they_are(*results: Any) -> Any:
    """The `finish` of a call whose results are the aten op's."""
    return results


def finishing_with(finish: Callable[..., Any] | None, steps: Steps) -> Steps:
    """The same steps, with another `finish` on the call that gives the results. With None, PyTorch computes them."""
    for step in steps:
        if isinstance(step, AclnnCall) and step.finish:
            yield step._replace(finish=finish)
        else:
            yield step


def uploaded(value: Any) -> Any:
    """An argument as it is once its host tensors are on the device."""
    if isinstance(value, list):
        return [uploaded(member) for member in value]
    return value.tensor if isinstance(value, FromHost) else value


def host_fallback(aten: AtenOp, arguments: Arguments, cause: str = "torch_npu has no kernel for") -> Note:
    sizes = [tensor.numel() * tensor.element_size() for tensor in tensors_in(list(arguments.values()))]
    message = f"{cause} {aten.name}, so its tensors are copied to the host, computed there and copied back"
    fix = "write it with ops that the NPU has"
    # The result is not known yet, and is taken to be as large as the largest argument.
    return Note("host_fallback", message, fix, nbytes=sum(sizes), returned_bytes=max(sizes, default=0))


def _is_from_host(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_from_host, value))
    return isinstance(value, FromHost)


def refuse_host_tensors(aten: AtenOp, arguments: Arguments, names: Iterable[str], op: str) -> Steps:
    """The refusal, if any of these arguments is on the host."""
    on_host = [name for name in names if _is_from_host(arguments[name])]
    if on_host:
        message = f"{on_host[0]} is on the CPU, and torch_npu expects all tensors of {aten.name} on the same device"
        wording = f"Expected all tensors to be on the same device, but {on_host[0]} is on the CPU"
        yield Note("refused", message, f'move {on_host[0]} with .to("npu")', op, wording=wording)


def refuse_host_generator(aten: AtenOp, arguments: Arguments, op: str) -> Steps:
    generator = arguments.get("generator")
    if generator is not None and generator.device.type == "cpu":
        message = f"generator is the CPU's, and {aten.name} on the device takes only one of the device"
        yield Note("refused", message, 'make it with torch.Generator("npu")', op)
