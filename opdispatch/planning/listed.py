"""The main launch of an op that has no kernel of ours. The op's own lists give its core."""

from collections.abc import Mapping, Sequence
from typing import Any

from opdispatch.core.specs import Attribute
from opdispatch.planning import l0
from opdispatch.planning.ir import Value
from opdispatch.planning.planner import Planner
from opdispatch.planning.routing import Route


def by_name(p: Planner, arguments: Sequence[Any]) -> dict[str, Any]:
    """The arguments of a family that serves ops of several signatures."""
    return dict(zip(p.op.signature.names, arguments, strict=True))


def new_outputs(p: Planner, shape: Sequence[int], dtypes: Sequence[str]) -> list[Value]:
    """A result of one shape for each output. The dtype of a caller's out outranks the one given here."""
    return [p.new(shape, p.out_dtype(dtype, position)) for position, dtype in enumerate(dtypes)]


def outputs_like(p: Planner, models: Sequence[Value]) -> list[Value]:
    return [p.new(x.shape, p.out_dtype(x.dtype, position)) for position, x in enumerate(models)]


def route(p: Planner, dtype: str, kernel: str | None = None) -> Route:
    """Where the main kernel runs, if the op's main argument has this dtype."""
    op = p.op
    if kernel is None and not op.is_kernel_known:
        p.caveat("which kernels this op launches is not known, so one launch under its own name stands for them")
    kernel = kernel or op.kernel or op.twin_of or op.name
    if not op.aicpu.entries:
        p.caveat(f"more than the dtype decides whether {kernel} runs on AiCore or on AiCpu, so its core is not known")
        return Route(kernel, None, "its core is not known")
    if dtype in p.target.dtypes(op.aicpu):
        return Route(kernel, "AiCpu", f"{dtype} ends on AiCpu on {p.arch.name}")
    return Route(kernel, "AiCore", f"{dtype} ends on AiCore on {p.arch.name}")


def launch(
    p: Planner,
    inputs: Sequence[Value | None],
    outputs: Sequence[Value | None],
    *,
    by: str | None = None,
    kernel: str | None = None,
    attributes: Mapping[str, Attribute] | None = None,
) -> None:
    """Pack the inputs, and record the main launch. The dtype `by`, or else the first input's, picks its core.

    An input or an output that is None is left out.
    """
    packed = [l0.contiguous(p, x) for x in inputs if x is not None]
    written = [x for x in outputs if x is not None]
    main = route(p, by or (packed or written)[0].dtype, kernel)
    p.launch(main, packed, written, attributes=attributes)


def launch_new(
    p: Planner,
    inputs: Sequence[Value | None],
    shape: Sequence[int],
    dtype: str,
    *,
    by: str | None = None,
    attributes: Mapping[str, Attribute] | None = None,
) -> Value:
    """`launch` into the op's one result, and a Cast if the caller's out has another dtype."""
    result, out_dtype = p.new(shape, dtype), p.out_dtype(dtype)
    p.require_castable(dtype, out_dtype)
    launch(p, inputs, [result], by=by, attributes=attributes)
    return l0.cast(p, result, out_dtype)
