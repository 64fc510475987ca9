"""How the Ascend profiler spells ops, kernels, cores and dtypes."""

import functools
import re

from opdispatch import registry
from opdispatch.core.dtypes import DTYPES
from opdispatch.core.specs import Core, Launch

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


def name_of(launch: Launch) -> str:
    """`<L2 op>_<L0 function>_<kernel>`. The middle part follows no pattern, so ours keeps a dropped Inplace."""
    if launch.op is None:
        if launch.kernel and launch.api == "aclop":
            return f"{'trans_' * launch.hidden}{launch.kernel}_0"
        return launch.kernel or MISSING
    middle = f"{'Inplace' * (launch.op in RECORDED_AS)}{launch.kernel or ''}{launch.core or ''}"
    prefix = "aclop" if launch.api == "aclop" else "aclnn"
    return f"{prefix}{RECORDED_AS.get(launch.op, launch.op)}_{middle}_{launch.kernel or ''}"


def _kernel_in(name: str) -> str | None:
    """From a name of the aclop path, such as Mul81, trans_Cast_5 or Conv2D1_MemSet."""
    word = next((word for word in reversed(name.split("_")) if word[:1].isalpha()), "")
    known = (word[:end] for end in range(len(word), 0, -1) if not word[end:].strip("0123456789"))
    return next((each for each in known if each in registry.current().kernels), word.rstrip("0123456789")) or None


@functools.lru_cache(1 << 14)
def parse_name(name: str, kernel: str | None, core: Core | None) -> tuple[str | None, str | None, str]:
    """The op, the kernel and the api. A Level0 capture has the kernel only in the name."""
    if not name.startswith(("aclnn", "aclop")):
        kernel = kernel or (None if name == MISSING else _kernel_in(name))
        return None, kernel, "aclnn" if name in (kernel, MISSING) else "aclop"
    api, rest = name[:5], name[5:]
    for marker in ("Inplace", ""):
        if rest.endswith(ending := f"_{marker}{kernel or ''}{core or ''}_{kernel or ''}"):
            op = rest.removesuffix(ending)
            return f"{marker}{op}" if f"{marker}{op}" in RECORDED_AS else op, kernel, api
    parts = rest.split("_")
    return parts[0], kernel or (parts[-1] if len(parts) > 1 else None), api


@functools.lru_cache(1 << 14)
def is_hidden(name: str, op: str | None, kernel: str | None) -> bool:
    """A profile does not say, so this takes movement inside an op that is not itself that movement."""
    if op is None:
        return bool(re.match("trans_", name))
    known = registry.current().ops.get(op.lower())
    return kernel in MOVEMENT and not (known and ("is_copy" in known.rules or known.kernel == kernel))
