"""Elementwise ops and activations."""

from opdispatch.npu import switches
from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import finishing_with, uploaded
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note


def rounding(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """Integers are only copied."""
    x = uploaded(arguments["self"])
    if x.is_floating_point() or x.is_complex():
        yield from standard(aten, arguments, target)
    elif "self" not in aten.written:
        yield AclnnCall("InplaceCopy", [like(x.shape, x.dtype), x])


def gelu(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    passes_approximate = switches.chosen_op("Gelu", target) != "Gelu"
    if arguments["approximate"] == "none" or passes_approximate:
        yield from standard(aten, arguments, target)
        return
    op = aten.aclnn_op(target)
    message = f"{op} is not told approximate='tanh', so the chip uses its own formula"
    yield Note("precision", message, "set TORCH_NPU_USE_COMPATIBLE_IMPL=1, which selects GeluV2", op)
    yield from finishing_with(None, standard(aten, arguments, target))
