"""What torch_npu would raise or warn at a finding, in its own forms. A strict check says these."""

import os
import time

from opdispatch.core.errors import INVALID_ARGUMENT, MISSING_ARGUMENT
from opdispatch.output.text import size_text


def failed_call(function: str, op: str, status: int, cause: str) -> str:
    """An error of aclnn's. The chip's names a line of torch_npu's source, which we do not have."""
    is_parameter = status in (MISSING_ARGUMENT, INVALID_ARGUMENT)
    label = "AclNN_Parameter_Error(EZ1001)" if is_parameter else "EZ9999"
    call = f"call aclnn{op} failed, error code is {status}"
    return f"{function}:opdispatch:0 NPU function error: {call} {label}: {cause}"


def failed_check(cause: str, is_collective: bool) -> str:
    """An error of torch_npu's own, with the trailer that it puts on each."""
    module = "ERR02007 DIST" if is_collective else "ERR01007 OPS"
    process = f"PID:{os.getpid()}, Device:0, RankID:{os.environ.get('RANK', -1)}"
    return f"{cause}\n[ERROR] {time.strftime('%Y-%m-%d-%H:%M:%S')} ({process}) {module} feature not supported"


def out_of_memory(wanted: int, device: int, capacity: int, allocated: int, reserved: int) -> str:
    """The amounts are in bytes."""
    amounts = (
        f"{size_text(capacity)} total capacity; {size_text(allocated)} already allocated; "
        f"{size_text(allocated)} current active; {size_text(max(capacity - allocated, 0))} free; "
        f"{size_text(reserved)} reserved in total by PyTorch"
    )
    return f"NPU out of memory. Tried to allocate {size_text(wanted)} (NPU {device}; {amounts})"


def host_fallback(aten: str) -> str:
    return (
        f"CAUTION: The operator '{aten}' is not currently supported on the NPU backend "
        "and will fall back to run on the CPU."
    )
