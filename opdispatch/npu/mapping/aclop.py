"""Calls that take the older aclop path, where aclnn's checks do not apply and the outcome is not known."""

from opdispatch.core.errors import NO_KERNEL
from opdispatch.npu.mapping.calls import AclnnCall, dtype_name, tensors_in
from opdispatch.planning.pipeline import missing_ops
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note


def aclop_note(cause: str, target: Target, fix: str | None = None, op: str | None = None) -> Note:
    """What becomes of a call that torch_npu sends down that path."""
    if not target.arch.traits.aclop:
        message = f"{cause}, so the call needs the aclop path, which {target.arch.name} does not have"
        return Note("refused", message, fix, op, status=NO_KERNEL)
    message = f"{cause}, so the call takes the aclop path, where its outcome is unknown"
    return Note("not_modelled", message, fix, op, code="aclop")


def note_of_absent_op(call: AclnnCall, target: Target) -> Note:
    """For a call of an aclnn op that no CANN has."""
    note = aclop_note(f"torch_npu asks for aclnn{call.op}, which CANN's sources lack", target, op=call.op)
    fix = "put the device tensor on the left" if call.op in target.aten.mirrored.values() else None
    if note.kind == "refused":
        return note._replace(fix=fix)
    return note._replace(message=f"{note.message}; if torch_npu does not guard this call, it raises", fix=fix)


def note_of_missing_op(call: AclnnCall, target: Target) -> Note | None:
    """If the registry marks the op as missing on this chip."""
    missing = missing_ops(target.registry.op(call.op), target)
    if not missing:
        return None
    return aclop_note(f"aclnn{missing[0]} is missing on {target.arch.name}", target, op=call.op)


def has_absent_dtype(call: AclnnCall, target: Target) -> bool:
    """Whether the call is refused on either path, since the chip cannot compute in one of its dtypes."""
    absent = target.aten.behaviour.absent_dtypes
    return any(dtype_name(x.dtype) in absent for x in tensors_in([call.args, call.out]))
