"""How the Ascend profiler spells columns, ops, kernels, cores and dtypes."""

import re
import string
from typing import NamedTuple

from opdispatch.core.dtypes import DTYPES
from opdispatch.core.specs import Core, Launch
from opdispatch.registry.facts import Registry

STEP = "Step Id"
DEVICE = "Device_id"
NAME = "Name"
KERNEL = "Type"
CORE = "Accelerator Core"
START = "Start Time(us)"
DURATION = "Duration(us)"
WAIT = "Wait Time(us)"
BLOCKS = "Block Num"
HOST_DURATION = "Host Duration(us)"  # ours, so that this machine's times never stand in the chip's columns
TENSORS = [f"{side} {part}" for side in ("Input", "Output") for part in ("Shapes", "Data Types", "Formats")]

MISSING = "N/A"
CORES: dict[str, Core] = {
    **dict.fromkeys(("AI_CORE", "AI_VECTOR_CORE", "MIX_AIC", "MIX_AIV", "DSA_SQE"), "AiCore"),
    "AI_CPU": "AiCpu",
}
CORE_NAMES = {"AiCore": "AI_CORE", "AiCpu": "AI_CPU", None: MISSING}
COMMUNICATION = ("HCCL", "COMMUNICATION")
DTYPE_NAMES = {name: name.upper() for name in DTYPES} | {"float32": "FLOAT", "float64": "DOUBLE", "bfloat16": "DT_BF16"}
DTYPES_BY_NAME = {name.upper(): name for name in DTYPES} | {
    spelled.removeprefix("DT_"): name for name, spelled in DTYPE_NAMES.items()
}
PLAIN_FORMATS = ("ND", "NCL", "NCHW", "NCDHW", "NULL", MISSING, "")  # none of them tiles or pads
# The profiler records these without their Inplace.
RECORDED_AS = {f"Inplace{op}": op for op in ("Add", "Adds", "Sub", "Div", "Divs")}
MOVEMENT = {
    "AsStrided",
    "BroadcastTo",
    "Cast",
    "Slice",
    "StridedSlice",
    "TensorMove",
    "TransData",
    "Transpose",
    "ViewCopy",
}
APIS = ("aclnn", "aclop")
COPY_PREFIX = "trans_"  # of a copy that the aclop path adds

# HCCL's own tasks, which a profile may list as on AiCpu or AiCore.
_COMMUNICATION_NAME = re.compile(r"hcom_|Hcom[A-Z]|(?!aclnn)\w+AicpuKernel$")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class Identity(NamedTuple):
    """What a profile's name for a launch says of it."""

    op: str | None
    kernel: str | None
    api: str
    hidden: bool


def is_communication(name: str, core_name: str) -> bool:
    return core_name in COMMUNICATION or bool(_COMMUNICATION_NAME.match(name))


def guarded(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def name_of(launch: Launch) -> str:
    """`<L2 op>_<L0 function>_<kernel>`. The middle part follows no pattern, so ours keeps a dropped Inplace."""
    if launch.op is None:
        if launch.kernel and launch.api == "aclop":
            prefix = COPY_PREFIX if launch.hidden else ""
            return f"{prefix}{launch.kernel}_0"
        return launch.kernel or MISSING
    api = "aclop" if launch.api == "aclop" else "aclnn"
    marker = "Inplace" if launch.op in RECORDED_AS else ""
    return api + RECORDED_AS.get(launch.op, launch.op) + _our_ending(marker, launch.kernel, launch.core)


def _our_ending(marker: str, kernel: str | None, core: Core | None) -> str:
    return f"_{marker}{kernel or ''}{core or ''}_{kernel or ''}"


def identify(name: str, kernel: str | None, core: Core | None, facts: Registry) -> Identity:
    """Read a launch's name. A Level0 capture has the kernel only there."""
    for api in APIS:
        if name.startswith(api):
            op, kernel = _op_and_kernel(name.removeprefix(api), kernel, core)
            return Identity(op, kernel, api, _is_hidden(op, kernel, facts))
    if kernel is None and name != MISSING:
        kernel = _kernel_in(name, facts)
    api = "aclnn" if name in (kernel, MISSING) else "aclop"
    return Identity(None, kernel, api, hidden=name.startswith(COPY_PREFIX))


def _op_and_kernel(name: str, kernel: str | None, core: Core | None) -> tuple[str, str | None]:
    for marker in ("Inplace", ""):
        ending = _our_ending(marker, kernel, core)
        if name.endswith(ending):
            op = name.removesuffix(ending)
            return (marker + op if marker + op in RECORDED_AS else op), kernel
    op, *later_parts = name.split("_")
    if kernel is None and later_parts:
        kernel = later_parts[-1]
    return op, kernel


def _kernel_in(name: str, facts: Registry) -> str | None:
    """From a name of the aclop path, such as Mul81, trans_Cast_5 or Conv2D1_MemSet."""
    numbered = next((part for part in reversed(name.split("_")) if part[:1].isalpha()), "")
    stem = numbered.rstrip(string.digits)
    # Some of the digits may be the kernel's own, as in MatMulV2, so the longest known name wins.
    for end in range(len(numbered), len(stem), -1):
        if numbered[:end] in facts.kernels:
            return numbered[:end]
    return stem or None


def _is_hidden(op_name: str, kernel: str | None, facts: Registry) -> bool:
    """A profile does not say, so this takes movement inside an op that is not itself that movement."""
    if kernel not in MOVEMENT:
        return False
    op = facts.ops.get(op_name.lower())
    if op is None:
        return True
    is_copy = any(facts.options(op, arch).is_copy for arch in facts.architectures.values())
    return not is_copy and op.kernel != kernel
