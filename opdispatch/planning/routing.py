"""The L0 look-up: which kernel and core take a dtype on a chip, and why."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opdispatch.core.dtypes import chip_name, in_order
from opdispatch.core.errors import NO_KERNEL, Diagnosis, refusal
from opdispatch.core.specs import Core
from opdispatch.planning.ir import Value
from opdispatch.registry.facts import Kernel
from opdispatch.registry.target import Target

PREDICATES: dict[str, Callable[[Value, Any], bool]] = {
    "min_rank": lambda x, limit: x.rank >= limit,
    "max_rank": lambda x, limit: x.rank <= limit,
    "min_elements": lambda x, limit: x.size >= limit,
    "max_elements": lambda x, limit: x.size <= limit,
    "max_bytes": lambda x, limit: x.nbytes <= limit,
    "last_dim_multiple_of": lambda x, factor: x.shape[-1] % factor == 0,
    "contiguous": lambda x, wanted: x.is_contiguous == wanted,
}


class Route(NamedTuple):
    kernel: str
    core: Core | None  # None if it is not known
    reason: str


def _objection(target: Target, kernel: Kernel, dtype: str, result_dtype: str, inputs: Sequence[Value]) -> str | None:
    """Why the kernel cannot run on AiCore, if it cannot."""
    arch = target.arch
    if kernel.targets:
        if dtype not in kernel.targets or result_dtype not in target.dtypes(kernel.targets[dtype]):
            return f"{dtype} to {result_dtype} is not an AiCore pair of {kernel.name} on {arch.name}"
    elif dtype not in (listed := target.dtypes(kernel.aicore)):
        if not listed:
            return f"{kernel.name} has no AiCore kernel on {arch.name}"
        return f"{dtype} is not in {kernel.name}'s AiCore list on {arch.name} ({' '.join(in_order(listed))})"
    conditions = {name: limit for each in kernel.when.on(arch) for name, limit in each.items()}
    for name, limit in conditions.items():
        for x in inputs:
            # A scalar operand has no rank, size or layout to object to.
            if limit is not None and x.rank and not PREDICATES[name](x, limit):
                return f"{x.spec} fails the condition {name}: {limit} of {kernel.name} on {arch.name}"
    return None


def _no_kernel_wording(target: Target, kernel: Kernel, dtype: str) -> str | None:
    """The chip's words, if the kernel takes this dtype in no call."""
    listed = target.dtypes(kernel.aicore) | target.dtypes(kernel.aicpu)
    if kernel.targets or dtype in listed:
        return None
    return (
        f"Io input dtype or format is not supported, get io input info is x({chip_name(dtype)}, ND) "
        f"but supported list is: {' '.join(f'x({chip_name(each)}, ND)' for each in in_order(listed))}"
    )


def route(
    target: Target,
    name: str,
    dtype: str,
    result_dtype: str,
    inputs: Sequence[Value] = (),
    declined: str | None = None,
) -> Route:
    """Follow a kernel's fallbacks until one takes the call. `declined` is a family's reason to skip the first."""
    reasons: list[str] = []
    while True:
        kernel = target.registry.kernels[name]
        objection = _objection(target, kernel, dtype, result_dtype, inputs) or declined
        if objection is None:
            taken = (
                f"{dtype} to {result_dtype} is an AiCore pair" if kernel.targets else f"{dtype} is in the AiCore list"
            )
            return Route(name, "AiCore", "; ".join([*reasons, f"{taken} of {name} on {target.arch.name}"]))
        reasons.append(objection)
        if kernel.otherwise in ("aicpu", "error"):
            break
        name, declined = kernel.otherwise, None
    takes_it = not kernel.aicpu.entries or {dtype, result_dtype} <= target.dtypes(kernel.aicpu)
    if kernel.otherwise == "error" or not takes_it:
        cause = f"{'; '.join(reasons)}, and {name} has no AiCpu kernel for it"
        raise refusal(Diagnosis(cause, wording=_no_kernel_wording(target, kernel, dtype)), NO_KERNEL)
    return Route(kernel.aicpu_kernel or name, "AiCpu", "; ".join(reasons))
