"""Matrix products and convolution."""

from opdispatch.npu import state, switches
from opdispatch.npu.mapping.calls import Arguments, AtenOp, Steps
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import finishing_with, uploaded
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note


def matrix_product(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    steps = standard(aten, arguments, target)
    dtypes = {uploaded(arguments[name]).dtype for name in aten.tensors}
    if len(dtypes) > 1:
        # torch_npu gives a mixed product its first operand's dtype, where aclnn's own default is the promoted one.
        steps = finishing_with(None, steps)
    yield from steps


def convolution(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    chip = target.aten.behaviour
    prefers_aclop = state.allows_private_formats(target) and not switches.is_compatible(target)
    if prefers_aclop and len(arguments["stride"]) <= chip.aclop_convolution_max_dims:
        message = "with private formats allowed, convolution takes the aclop path; this report shows the aclnn one"
        yield Note("not_modelled", message, "set torch.npu.config.allow_internal_format = False", code="aclop")
    yield from standard(aten, arguments, target)
