"""Compiling ahead of time, by building the runners of each op's examples."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from opdispatch.core.dtypes import dtype_name
from opdispatch.core.errors import NO_KERNEL, DispatchError
from opdispatch.core.signature import Parameter
from opdispatch.core.specs import TensorSpec
from opdispatch.kernels.cpu.fingerprints import fingerprinter
from opdispatch.planning import dtype_support
from opdispatch.registry import scope
from opdispatch.registry.facts import Op
from opdispatch.runtime import backends
from opdispatch.runtime.runner import Runner

# The loops that copy, and the thread pool, depend on the layout and the size and not on the op.
_STRIDES = ((1, 4096), (8192, 1), (8192, 2), (12288, 3), (1, 0))
_GROWTH = 512


def _choices(parameter: Parameter, value: Any) -> Sequence[Any]:
    """An example's argument, and others that may take another kernel."""
    if parameter.kind == "Scalar":
        return [value, 1.5]
    if parameter.name in ("dim", "dims"):
        return [value, 0, 1]
    return range(len(parameter.choices)) if parameter.choices else [value]


def _enlarged(parameter: Parameter, value: Any) -> Any:
    """Long rows and large tensors take other loops than an example's few elements."""
    if isinstance(value, TensorSpec):
        return TensorSpec([size * _GROWTH if size > 1 else size for size in value.shape], value.dtype)
    if parameter.kind == "Tensor[]":
        return [_enlarged(parameter, member) for member in value]
    return [size * _GROWTH for size in value] if parameter.name == "normalized_shape" else value


def _calls(op: Op, dtypes: Sequence[str]) -> Iterator[list[Any]]:
    parameters = op.signature.parameters
    for dtype in dtypes:
        for example in dtype_support.examples(op, dtype):
            for values in itertools.product(*map(_choices, parameters, example)):
                yield list(values)
                if all(len(x.shape) <= 2 for x in values if isinstance(x, TensorSpec)):
                    yield list(map(_enlarged, parameters, values))
        if op.name == "Cast":
            yield from ([TensorSpec([64], dtype), target] for target in dtypes)
        if op.name == "Contiguous":
            yield from ([TensorSpec((4096, 4096), dtype, strides)] for strides in _STRIDES)


def compilations(ops: Sequence[str], dtypes: Sequence[str], arch: str | None) -> list[Callable[[], Any]]:
    """One function for each call that the chip accepts, which compiles its kernels."""
    target = scope.current_target(arch)
    facts = target.registry
    names = [dtype_name(dtype) for dtype in dtypes]
    if ops:
        chosen = [facts.op(name) for name in (*ops, "Cast", "Contiguous")]
    else:
        chosen = [op for op in facts.ops.values() if op.can_run]
    pending: list[Callable[[], Any]] = [fingerprinter]
    for op in chosen:
        if not op.can_run:
            raise DispatchError(f"{op.name} has no kernel to compile, as opdispatch cannot run it", NO_KERNEL)
        for values in _calls(op, names):
            with contextlib.suppress(DispatchError):
                plan = dtype_support.plan_example(op, target, values)
                if plan.is_runnable:
                    pending.append(functools.partial(Runner, plan, fuse=True, backend=backends.CPU))
    return pending
