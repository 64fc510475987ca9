"""Ops that fill or copy a tensor."""

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, Steps, like
from opdispatch.npu.mapping.steps import as_they_are, uploaded
from opdispatch.registry.target import Target


def copy(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield AclnnCall("InplaceCopy", [arguments["self"], arguments["src"]], finish=as_they_are, is_hidden=aten.is_hidden)


def cast(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    """The device passes a cast as a copy into its new result, which is all that it is in later releases."""
    dst, src = arguments["self"], arguments["src"]
    if op := aten.route(target).op:
        yield AclnnCall(op, [src, dst.dtype], [dst], as_they_are, is_hidden=aten.is_hidden)
    else:
        yield from copy(aten, arguments, target)


def ones(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    template = arguments.get("out", uploaded(arguments.get("self")))
    default_dtype = torch.get_default_dtype() if template is None else template.dtype
    shape = arguments["size"] if aten.base == "ones" else template.shape
    yield AclnnCall("InplaceOne", [like(shape, arguments.get("dtype") or default_dtype)])


def one_hot(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    x, classes = arguments["self"], arguments["num_classes"]
    if classes < 0:
        yield AclnnCall("Max", [x])
        has_values = x.numel() > 0 and not x.is_meta
        classes = int(x.max()) + 1 if has_values else 1
    yield AclnnCall("OneHot", [x, classes], finish=lambda result: [result.to(x.dtype)])
