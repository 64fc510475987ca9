"""Which dtypes an op takes on a chip and on which core, found by planning its examples."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from opdispatch.core.dtypes import DTYPES, SCALAR_DTYPES, in_order
from opdispatch.core.errors import DispatchError
from opdispatch.core.notation import parse_call
from opdispatch.core.signature import REQUIRED, TENSOR_KINDS
from opdispatch.core.specs import TensorSpec
from opdispatch.planning import pipeline
from opdispatch.planning.ir import Plan, Scalar
from opdispatch.registry import scope
from opdispatch.registry.facts import Op
from opdispatch.registry.target import Target

# A core; or AsStrided's fallback, which is the generic ViewCopy; or accepted, on a core that is not known.
Support = Literal["AiCore", "AiCpu", "ViewCopy", "accepted"]

_PLAIN_ARGUMENTS = {**dict.fromkeys(TENSOR_KINDS, "T[2,3]"), "Tensor[]": "[T[2,3]]", "number[]": "[2]"}  # by kind


def example_texts(op: Op) -> Sequence[str]:
    required = [parameter for parameter in op.signature.parameters if parameter.default is REQUIRED]
    return op.examples or [" ".join(_PLAIN_ARGUMENTS.get(parameter.kind, "2") for parameter in required)]


def examples(op: Op, dtype: str) -> list[list[Any]]:
    """The op's plain calls on this dtype, each with a value for every parameter."""
    return parse_examples(op, example_texts(op), dtype)


def parse_examples(op: Op, texts: Iterable[str], dtype: str) -> list[list[Any]]:
    return [op.signature.bind(*parse_call(re.sub(r"(?<![\w.])T\b", dtype, text).split())) for text in texts]


def plan_example(op: Op, target: Target, values: list[Any]) -> Plan:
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
    outs = (None,) * len(op.signature.output_labels(values)) if op.written is None else op.written_among(values)
    return pipeline.plan_quietly(pipeline.Request(op, target, "aclnn", tuple(described), outs, op.written == 0), values)


def _support(op: Op, target: Target, dtype: str) -> Support | None:
    """The main kernel's core in the first example that is accepted and launches one."""
    core: Support | None = None
    for values in examples(op, dtype):
        try:
            launches = [launch for launch in plan_example(op, target, values).launches if not launch.hidden]
        except DispatchError:
            continue
        slow = [launch.kernel for launch in launches if launch.core == "AiCpu"]
        if not slow:
            core = "AiCore"
        elif op.kernel == "AsStrided" and slow[0] == "ViewCopy":
            core = "ViewCopy"
        else:
            core = "AiCpu"
        if launches:
            break
    return core


def accepts(op: Op, target: Target, dtype: str) -> bool:
    """Whether `support_on` has this dtype."""
    if op.can_run:
        return _support(op, target, dtype) is not None
    return dtype in support_on(target, op)


def supported_dtypes(
    op: str, arch: str | None = None, *, release: str | None = None, cann: str | None = None
) -> dict[str, str]:
    """From each dtype that a plain call accepts to "AiCore", "AiCpu", "ViewCopy", or "accepted" if that is unknown."""
    target = scope.current_target(arch, release, cann)
    return dict(support_on(target, target.registry.op(op)))


def support_on(target: Target, op: Op) -> dict[str, Support]:
    if op.can_run:
        return {dtype: support for dtype in DTYPES if (support := _support(op, target, dtype))}
    if target.arch.is_among(op.missing_on) or not op.accepts:
        return {}
    accepted, slow = target.dtypes(next(iter(op.accepts.values()))), target.dtypes(op.aicpu)
    others: Support = "AiCore" if op.aicpu.entries else "accepted"
    return {dtype: "AiCpu" if dtype in slow else others for dtype in in_order(accepted)}
