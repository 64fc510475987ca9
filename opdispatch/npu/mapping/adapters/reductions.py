"""Reductions and searches."""

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import host_fallback, refuse_host_tensors, uploaded
from opdispatch.registry.target import Target


def variance(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    correction = 1 if arguments["correction"] is None else arguments["correction"]
    if float(correction).is_integer():
        yield from standard(aten, arguments | {"correction": int(correction)}, target)
    else:
        yield host_fallback(aten, arguments, "torch_npu takes only a whole correction in")


def count_nonzero(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield AclnnCall("NeScalar", [arguments["self"], 0])
    yield AclnnCall("ReduceSum", [like(arguments["self"].shape, torch.bool), arguments["dim"]])


def _compares_all_pairs(elements: torch.Tensor, tests: torch.Tensor) -> bool:
    """PyTorch's own rule of thumb for when that is quicker than sorting."""
    return tests.numel() < int(10 * elements.numel() ** 0.145)


def isin(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    elements, tests = uploaded(arguments["elements"]), uploaded(arguments["test_elements"])
    yield from refuse_host_tensors(aten, arguments, aten.tensors, "EqTensor")
    if _compares_all_pairs(elements, tests):
        compare, reduce = ("NeTensor", "All") if arguments["invert"] else ("EqTensor", "Any")
        yield AclnnCall(compare, [elements.unsqueeze(-1), tests.flatten()])
        yield AclnnCall(reduce, [like((*elements.shape, tests.numel()), torch.bool), [-1]])
        return
    if not arguments["assume_unique"]:
        yield AclnnCall("Unique", [elements], by_dtype=True)
        yield AclnnCall("Unique", [tests], by_dtype=True)
    joined = like([elements.numel() + tests.numel()], torch.result_type(elements, tests))
    yield AclnnCall("Sort", [joined, True])
