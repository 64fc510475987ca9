"""Elementwise ops and activations."""

from opdispatch.npu import switches
from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import finishing_with, uploaded
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note


def rounding(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    x = uploaded(arguments["self"])
    if x.is_floating_point() or x.is_complex() or not target.aten.behaviour.rounding_copies_integers:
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
    if target.aten.behaviour.has_compatibility_switch:
        fix = f"set {switches.COMPATIBLE_VARIABLE}=1, which selects GeluV2"
    else:
        fix = "write the formula out with torch.tanh, if it has to be that one"
    yield Note("precision", message, fix, op)
    yield from finishing_with(None, standard(aten, arguments, target))
