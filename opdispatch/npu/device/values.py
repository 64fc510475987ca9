"""Computing an op's values on host aliases, with PyTorch's CPU kernels or with ours."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from opdispatch import registry
from opdispatch.api.dispatch import execute
from opdispatch.api.tensor import Tensor
from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.errors import DispatchError
from opdispatch.npu import state
from opdispatch.npu.device import host_kernels
from opdispatch.npu.mapping.calls import Aten, Call, dtype_name, mapped, tensors_in
from opdispatch.npu.mapping.verdicts import aclnn_arguments, plan_of
from opdispatch.registry.facts import Architecture
from opdispatch.traces import open_traces

_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32}
_FLOAT32_OUTPUTS = {"native_layer_norm": (1, 2)}  # torch_npu keeps these statistics wide


@contextlib.contextmanager
def drawing_from(generator: torch.Generator) -> Iterator[None]:
    """Let CPU kernels draw from this generator, and leave the CPU's own as it was."""
    host_state = torch.default_generator.get_state()
    torch.default_generator.set_state(generator.get_state())
    try:
        yield
    finally:
        generator.set_state(torch.default_generator.get_state())
        torch.default_generator.set_state(host_state)


def _wider(dtype: torch.dtype, widest_float: torch.dtype) -> torch.dtype:
    if dtype.is_floating_point:
        return widest_float
    unsigned = (torch.uint16, torch.uint32, torch.uint64)
    return torch.complex64 if dtype == torch.complex32 else torch.int64 if dtype in unsigned else dtype


def _host_kernel(aten: Aten) -> Callable[..., Any]:
    return host_kernels.FUNCTIONS.get(aten.overload, aten.function)


def _widened(aten: Aten, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Compute in dtypes that every CPU kernel has, and round the results."""
    tensors = list(tensors_in([args, list(kwargs.values())]))
    widest_float = torch.float64 if any(x.dtype == torch.float64 for x in tensors) else torch.float32
    wide = {x: x.to(_wider(x.dtype, widest_float)) for x in tensors}
    given = [*filter(None, [kwargs.get("dtype")]), *(x.dtype for x in tensors)]
    narrow = {_wider(dtype, widest_float): dtype for dtype in reversed(given)}
    kwargs = kwargs | {"dtype": _wider(kwargs["dtype"], widest_float)} if kwargs.get("dtype") else kwargs
    results = _host_kernel(aten)(*mapped(wide.get, args), **mapped(wide.get, kwargs))
    arguments = aten.bind(args, kwargs)
    written = {wide[x]: x for x in tensors_in([arguments[name] for name in aten.written])}
    for computed, x in written.items():
        if computed is not x:
            (x if x.shape == computed.shape else x.resize_(computed.shape)).copy_(computed)
    written |= {results[position]: results[position] for position in _FLOAT32_OUTPUTS.get(aten.base, ())}
    return mapped(lambda x: written[x] if x in written else x.to(narrow.get(x.dtype, x.dtype)), results)


def by_torch(aten: Aten, args: Sequence[Any], kwargs: dict[str, Any], is_planned: bool) -> Any:
    """`is_planned` says that the chip's own checks were made, so that the CPU's stricter ones need not hold."""
    for position in aten.strict_tensors:
        # PyTorch wraps a number for its own calls, but takes one back from Python only for a few ops.
        if position < len(args) and isinstance(number := args[position], int | float | complex):
            dtype = torch.result_type(next(tensors_in([args, list(kwargs.values())])), number)
            args = [*args[:position], torch.tensor(number, dtype=dtype, device="cpu"), *args[position + 1 :]]
    is_widened = aten.is_widened and aten.overload not in host_kernels.FUNCTIONS
    if is_widened and any(x.element_size() == 2 for x in tensors_in(args)):
        return _widened(aten, args, kwargs)
    try:
        return _host_kernel(aten)(*args, **kwargs)
    except RuntimeError as error:
        if not (is_planned or isinstance(error, NotImplementedError)):
            raise
        try:
            return _widened(aten, args, kwargs)
        except RuntimeError:
            raise error from None


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    # Unlike Tensor.numpy, DLPack leaves the storage resizable.
    tensor, name = tensor.detach().resolve_conj().resolve_neg(), dtype_name(tensor.dtype)
    bits = tensor if hasattr(np, name) else tensor.view(_BITS[tensor.element_size()])
    return np.from_dlpack(bits).view(numpy_dtype(name))


def _to_torch(array: np.ndarray) -> torch.Tensor:
    # PyTorch cannot resize memory that NumPy owns, so this copies.
    tensor = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device="cpu")
    to_numpy(tensor)[...] = array
    return tensor


def by_opdispatch(aten: Aten, call: Call, arguments: dict[str, Any], arch: Architecture) -> Any:
    """Run the call that gives an op's results."""
    assert call.finish

    @functools.cache
    def operand(tensor: torch.Tensor) -> Any:
        return to_numpy(tensor) if tensor.dim() else Tensor(to_numpy(tensor))  # a bare 0-d array would be a scalar

    op, named = registry.current().op(call.op), aclnn_arguments(call, operand, {})
    if "seed" in op.signature.names:
        generator = arguments.get("generator") or state.generator
        named["seed"] = int(torch.randint(1 << 62, (), generator=generator, device="cpu"))
    written = [arguments[name] for name in aten.outs or aten.written[:1]]
    outs = call.out and [
        out.resize_(spec.shape) if out.shape != spec.shape else out for out, spec in _planned_outs(call, arch)
    ]
    token = open_traces.set(())  # the verdict's launches are recorded, in every mode
    try:
        returned = execute(call.op, out=outs and mapped(operand, outs), arch=arch.name, **named)
    finally:
        open_traces.reset(token)
    if op.is_inplace or outs:
        return written[0] if len(written) == 1 else tuple(written)
    results = [
        x if x is None else _to_torch(np.asarray(x)) for x in (returned if isinstance(returned, tuple) else [returned])
    ]
    results = call.finish(*results)
    if "output_mask" not in arguments:
        results = [results[0].new_empty(0) if result is None else result for result in results]
    return results[0] if len(results) == 1 else tuple(results)


def _planned_outs(call: Call, arch: Architecture) -> list[tuple[torch.Tensor, Any]]:
    plan = plan_of(call, arch)
    if plan.is_data_dependent:
        raise DispatchError("the shape of out is not known beforehand")
    return list(zip(call.out or (), (buffer.spec for buffer in plan.outputs), strict=True))
