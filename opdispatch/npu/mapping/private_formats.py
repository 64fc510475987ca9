"""What becomes of a call on a tensor that the script has cast to a private format."""

import dataclasses

from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.registry.target import Target
from opdispatch.reports.session import Note

_FIX = "cast it back with torch_npu.npu_format_cast(x, torch_npu.Format.ND)"


def amended(verdict: Verdict, operator: str, is_refused: bool, target: Target) -> Verdict:
    """The verdict on ordinary tensors, with a note. Which ops take such a tensor is mostly not among the facts."""
    if is_refused:
        message = "this op exists only as aclnn, and raises on a tensor in a private format"
        note = Note("refused", message, _FIX, wording=f"Current operator {operator} do not support internal format.")
        return dataclasses.replace(verdict, notes=[*verdict.notes, note], is_refused=True)
    otherwise = "takes the aclop path or raises" if target.arch.traits.aclop else "raises"
    message = f"a tensor is in a private format; unless this op is made for that, it {otherwise}"
    note = Note("not_modelled", message, _FIX)
    return dataclasses.replace(verdict, notes=[*verdict.notes, note], coverage="not_modelled")
