"""What HCCL makes of one rank's call. The facts are in registry.d/aten.yaml."""

from collections.abc import Iterator

import torch

from opdispatch.npu import torch_internals
from opdispatch.npu.compat.distributed import calls
from opdispatch.npu.compat.distributed.calls import Call
from opdispatch.npu.mapping.calls import AclnnCall, Steps, dtype_name, like
from opdispatch.npu.mapping.upgrades import upgrade_text
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.registry.aten.hccl import HcclRules
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note


def _goes_through_int32(call: Call, dtype: str, rules: HcclRules) -> bool:
    return call.kind in (calls.ALL_REDUCE, calls.REDUCE) and dtype in rules.hccl_reduced_as_int32


def _dtypes(call: Call, rules: HcclRules) -> frozenset[str]:
    if call.kind in (calls.ALL_REDUCE, calls.REDUCE):
        return rules.hccl_reduced_dtypes | rules.hccl_reduced_as_int32
    return rules.hccl_reduced_dtypes if call.kind.reduces else rules.hccl_moved_dtypes


def _dtypes_of_reduce_op(call: Call, rules: HcclRules) -> tuple[frozenset[str], str]:
    """With what to do about any other dtype."""
    dtypes = _dtypes(call, rules)
    match call.reduce_op:
        case "AVG":
            return dtypes & rules.hccl_average_dtypes, "use SUM, and divide afterwards"
        case "PREMUL_SUM":
            return dtypes & rules.hccl_premul_sum_dtypes, "multiply first, and use SUM"
        case "BAND" | "BOR" | "BXOR":
            return dtypes & rules.hccl_bitwise_dtypes, "use MIN or MAX on flags, or all_gather and combine the results"
        case "PRODUCT" if call.kind is calls.REDUCE_SCATTER_TENSOR:
            return dtypes - rules.hccl_no_scattered_product, "cast to a 32-bit dtype first"
    return dtypes, ""


def _dtype_refusals(call: Call, dtype: str, target: Target) -> Iterator[Note]:
    rules = target.aten.behaviour
    what, allowed, fix = call.kind.name, _dtypes(call, rules), "cast to a dtype that it takes"
    if dtype in allowed:
        what = f"{what} with {call.reduce_op}"
        allowed, fix = _dtypes_of_reduce_op(call, rules)
    if dtype not in allowed:
        takes = f"it takes {', '.join(sorted(allowed))}" if allowed else "it takes that op in no dtype"
        message = f"HCCL on {target.arch.name} has no {what} of {dtype}; {takes}"
        wording = f"HCCL {call.kind.name}: Unsupported data type {dtype}"
        yield Note("refused", message, fix, dtype=dtype, wording=wording)


def _size_refusals(call: Call) -> Iterator[Note]:
    if call.kind is calls.ALL_GATHER_TENSOR:
        pairs = zip(call.outputs, call.inputs, strict=True)
    elif call.kind is calls.REDUCE_SCATTER_TENSOR:
        pairs = zip(call.inputs, call.outputs, strict=True)
    else:
        return
    for whole, piece in pairs:
        if whole.numel() != piece.numel() * call.size:
            message = f"{call.kind.name} has {whole.numel()} elements for {call.size} pieces of {piece.numel()}"
            yield Note("refused", message, "pad every rank's piece to one size")


def _splits_scalar(call: Call) -> bool:
    if call.kind is not calls.ALL_TO_ALL_SINGLE:
        return False
    sides = ((call.inputs[0], call.input_splits), (call.outputs[0], call.output_splits))
    return any(x.dim() == 0 and not splits for x, splits in sides)


def _refusals(call: Call, target: Target) -> Iterator[Note]:
    rules, name = target.aten.behaviour, call.kind.name
    if not rules.hccl_takes_host_tensors and any(x.is_cpu for x in call.tensors):
        fix = 'move it with .to("npu"), or use a group with the back end "gloo"'
        yield Note("refused", f"{name} got a tensor on the CPU, and an hccl group takes only the device's", fix)
    if not rules.hccl_takes_strided and not all(x.is_contiguous() for x in call.tensors):
        yield Note("refused", f"{name} got a tensor that is not contiguous, which HCCL refuses", "use .contiguous()")
    if call.kind is calls.RECV and call.peer is None and not rules.hccl_receives_from_any:
        yield Note("refused", "HCCL has no recv without a source", "give src")
    if _splits_scalar(call) and not rules.hccl_splits_scalars:
        yield Note("refused", f"HCCL's {name} cannot split a 0-d tensor", "use .reshape(1)")
    yield from _size_refusals(call)
    for dtype in dict.fromkeys(dtype_name(x.dtype) for x in call.tensors):
        yield from _dtype_refusals(call, dtype, target)


def _with_cures(note: Note, call: Call, target: Target) -> Note:
    """Add the chips, and the first later release, that take this dtype."""
    dtype = note.dtype
    if dtype is None:
        return note
    fixes = [str(note.fix)]
    if chips := [each.arch.name for each in target.on_each_chip() if not any(_dtype_refusals(call, dtype, each))]:
        fixes.append(f"run on {' or '.join(chips)}")
    if later := next((each for each in target.later_releases() if not any(_dtype_refusals(call, dtype, each))), None):
        fixes.append(upgrade_text(target.release, later.release))
    return note._replace(fix=", or ".join(fixes))


def _casts(call: Call, rules: HcclRules) -> Steps:
    for x in call.outputs:
        if _goes_through_int32(call, dtype_name(x.dtype), rules):
            yield AclnnCall("Cast", [torch_internals.on_host(x), torch.int32], is_hidden=True)
            yield AclnnCall("Cast", [like(x.shape, torch.int32), x.dtype], is_hidden=True)


def emulates_gather(call: Call, target: Target) -> bool:
    return call.kind in (calls.GATHER, calls.GATHER_TENSOR) and target.aten.behaviour.hccl_emulates_gather


def verdict_on(call: Call, target: Target) -> Verdict:
    if refusals := [_with_cures(note, call, target) for note in _refusals(call, target)]:
        return Verdict(refusals, is_refused=True)
    if emulates_gather(call, target) and not call.is_root:
        return Verdict(workspace=call.size * call.inputs[0].nbytes)
    verdict = judge(_casts(call, target.aten.behaviour), target)
    verdict.notes = [note._replace(fix="keep it in int32, which HCCL reduces as it is") for note in verdict.notes]
    return verdict
