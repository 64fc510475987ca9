"""Which dtypes an op takes on a chip and on which core, found by planning its examples."""

import re
from collections.abc import Iterable
from typing import Any

from opdispatch import registry
from opdispatch.core.dtypes import DTYPES, SCALAR_DTYPES, in_order
from opdispatch.core.errors import DispatchError
from opdispatch.core.notation import parse_call
from opdispatch.core.signature import REQUIRED, TENSOR_KINDS
from opdispatch.core.specs import TensorSpec
from opdispatch.planning import pipeline
from opdispatch.planning.ir import Plan, Scalar
from opdispatch.registry import scope
from opdispatch.registry.facts import Architecture, Op


def examples(op: Op, dtype: str) -> list[list[Any]]:
    """The op's plain calls on this dtype, each with a value for every parameter."""
    required = [parameter for parameter in op.signature.parameters if parameter.default is REQUIRED]
    texts = op.examples or [" ".join("T[2,3]" if parameter.kind in TENSOR_KINDS else "2" for parameter in required)]
    return parse_examples(op, texts, dtype)


def parse_examples(op: Op, texts: Iterable[str], dtype: str) -> list[list[Any]]:
    return [op.signature.bind(*parse_call(re.sub(r"(?<![\w.])T\b", dtype, text).split())) for text in texts]


def plan_example(op: Op, arch: Architecture, values: list[Any]) -> Plan:
    described: list[Any] = []
    for slot, (parameter, value) in enumerate(zip(op.signature.parameters, values, strict=True)):
        if value is None or isinstance(value, TensorSpec):
            described.append(value)
        elif parameter.is_attribute:
            described.append(parameter.attribute(value))
        elif parameter.kind == "Tensor[]":
            described.append(tuple(value))
        else:
            described.append(Scalar(SCALAR_DTYPES[(bool, int, float, complex).index(type(value))], slot=slot))
    outs = (None,) * len(op.signature.outputs) if op.written is None else (values[op.written],)
    return pipeline.plan_quietly(pipeline.Request(op, arch, "aclnn", tuple(described), outs, op.written == 0), values)


def _core(op: Op, arch: Architecture, dtype: str) -> str | None:
    """The main kernel's core in the first example that is accepted and launches one."""
    core = None
    for values in examples(op, dtype):
        try:
            launches = [launch for launch in plan_example(op, arch, values).launches if not launch.hidden]
        except DispatchError:
            continue
        slow = [launch.kernel for launch in launches if launch.core == "AiCpu"]
        core = "AiCore" if not slow else "ViewCopy" if (op.kernel, slow[0]) == ("AsStrided", "ViewCopy") else "AiCpu"
        if launches:
            break
    return core


def supported_dtypes(op: str, arch: str | None = None) -> dict[str, str]:
    """From each dtype that a plain call accepts to "AiCore", "AiCpu", "ViewCopy", or "accepted" if that is unknown."""
    facts = registry.current()
    entry, chip = facts.op(op), scope.architecture(arch)
    if entry.family is not None:
        return {dtype: core for dtype in DTYPES if (core := _core(entry, chip, dtype))}
    if chip.is_among(entry.missing_on) or not entry.accepts:
        return {}
    accepted, slow = facts.dtypes(next(iter(entry.accepts.values())), chip), facts.dtypes(entry.aicpu, chip)
    others = "AiCore" if entry.aicpu.entries else "accepted"
    return {dtype: "AiCpu" if dtype in slow else others for dtype in in_order(accepted)}
