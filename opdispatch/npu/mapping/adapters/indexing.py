"""Reading and writing by index or mask."""

from typing import Any

import torch

from opdispatch.npu.mapping.calls import AclnnCall, Arguments, AtenOp, FromHost, Steps, dtype_name, like
from opdispatch.npu.mapping.standard import standard
from opdispatch.npu.mapping.steps import as_they_are, host_fallback, refuse_host_tensors, uploaded
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note


def _is_mask(index: Any) -> bool:
    return isinstance(index, torch.Tensor) and index.dtype in (torch.bool, torch.uint8)


def _prepare_indices(given: list[Any]) -> tuple[list[AclnnCall], list[Any]]:
    """The calls that turn masks into indices and give all indices one dtype, and the indices that result."""
    calls: list[AclnnCall] = []
    indices: list[Any] = []
    for each in uploaded(given):
        if _is_mask(each):
            calls.append(AclnnCall("NonzeroV2", [each], by_dtype=True, reads_values=True))
            found = like((each.numel(), each.dim()), torch.int64) if each.is_meta else each.nonzero()
            indices += found.T.contiguous().unbind()
        else:
            indices.append(each)
    if len({each.dtype for each in indices if each is not None}) > 1:
        for position, each in enumerate(indices):
            if each is not None and each.dtype == torch.int32:
                calls.append(AclnnCall("Cast", [each, torch.int64], is_hidden=True))
                indices[position] = each.long()
    return calls, indices


def index(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    yield from refuse_host_tensors(aten, arguments, ["self"], "Index")
    calls, indices = _prepare_indices(arguments["indices"])
    yield from calls
    yield AclnnCall("Index", [uploaded(arguments["self"]), indices], finish=as_they_are)


def is_masked_fill(arguments: Arguments, target: Target) -> bool:
    """Whether torch_npu makes one of an indexed assignment."""
    x, given, values = uploaded(arguments["self"]), arguments["indices"], uploaded(arguments["values"])
    is_one_mask = len(given) == 1 and _is_mask(given[0])
    if not is_one_mask or values.numel() != 1 or arguments["accumulate"]:
        return False
    return {dtype_name(x.dtype), dtype_name(values.dtype)} <= target.aten.behaviour.masked_fill_dtypes


def index_put(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    x, given, values = uploaded(arguments["self"]), arguments["indices"], uploaded(arguments["values"])
    if x.numel() == 0 or values.numel() == 0:
        return
    yield from refuse_host_tensors(aten, arguments, ["self"], "IndexPutImpl")
    if is_masked_fill(arguments, target):
        mask = given[0].bool()
        while mask.dim() < x.dim():  # a mask covers the leading axes
            mask = mask.unsqueeze(-1)
        value = 0 if values.is_meta else FromHost(values.reshape(()))
        yield AclnnCall("InplaceMaskedFillScalar", [x, mask, value], finish=as_they_are)
        return
    if isinstance(arguments["values"], FromHost):
        message = "the values of an indexed assignment are on the CPU, and torch_npu does not upload them"
        yield Note("refused", message, 'move them with .to("npu")', "IndexPutImpl")
    calls, indices = _prepare_indices(given)
    yield from calls
    yield AclnnCall("IndexPutImpl", [x, indices, values, arguments["accumulate"]], finish=as_they_are)


def _scatters_on_aicore(x: torch.Tensor, mask: torch.Tensor, source: torch.Tensor, target: Target) -> bool:
    masks = target.aten.behaviour.masked_scatter_masks
    if masks == "any" or mask.shape == x.shape:
        return True
    picks_whole_rows = mask.shape == (*x.shape[:-1], 1) and source.shape[-1:] == x.shape[-1:]
    return masks == "rows" and picks_whole_rows


def masked_scatter(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    x, mask, source = (uploaded(arguments[name]) for name in ("self", "mask", "source"))
    declined = None
    if not _scatters_on_aicore(x, mask, source, target):
        declined = f"a mask of {list(mask.shape)} is broadcast to {list(x.shape)}"
    for step in standard(aten, arguments, target):
        yield step._replace(declined=declined) if isinstance(step, AclnnCall) else step


def scatter_reduce(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    is_plain_sum = arguments["reduce"] == "sum" and arguments["include_self"]
    dtype = dtype_name(uploaded(arguments["self"]).dtype)
    if aten.outs or (is_plain_sum and dtype in target.aten.behaviour.scatter_sum_dtypes):
        yield from standard(aten, arguments, target)
    else:
        yield host_fallback(aten, arguments, "torch_npu has no kernel for this mode or dtype of")


def repeat_interleave(aten: AtenOp, arguments: Arguments, target: Target) -> Steps:
    op = aten.aclnn_op(target)
    yield from refuse_host_tensors(aten, arguments, aten.tensors, op)
    x, repeats, size = uploaded(arguments["self"]), uploaded(arguments["repeats"]), arguments["output_size"]
    if arguments["dim"] is None:
        yield AclnnCall(op.removesuffix("WithDim"), [x, repeats, size], finish=as_they_are)
    else:
        yield AclnnCall(op, [x, repeats, arguments["dim"], size], finish=as_they_are)
