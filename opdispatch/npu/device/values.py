"""Computing an op's values on host aliases, with PyTorch's CPU kernels."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from opdispatch.core.layouts import is_broadcast
from opdispatch.npu import state
from opdispatch.npu.device import host_kernels
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.calls import AtenOp, mapped, tensors_in

_WIDER = {torch.complex32: torch.complex64, **dict.fromkeys((torch.uint16, torch.uint32, torch.uint64), torch.int64)}


def by_torch(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any], is_checked: bool = True) -> Any:
    """The call's op, on its own arguments or on stand-ins for them.

    `is_checked` says that the chip's own checks were made, so that the CPU's stricter ones need not hold.
    """
    if call.route.ignores_loss_scale:
        kwargs = kwargs | {"grad_scale": None, "found_inf": None}
    if not call.aten.is_random:
        return _computed(call, args, kwargs, is_checked)
    with _drawing_from(state.device.generator):
        return _computed(call, args, kwargs, is_checked)


def by_torch_on_copies(call: AtenCall) -> Any:
    """Compute with nothing shared, so that the run goes on past an overlap."""
    args, kwargs = mapped(lambda x: x.clone(memory_format=torch.contiguous_format), (call.args, call.kwargs))
    results = by_torch(call, args, kwargs)
    copies = call.aten.bind(args, kwargs)
    written_copies = tensors_in([copies[name] for name in call.aten.written])
    originals = dict(zip(written_copies, call.written(), strict=True))
    for copy, original in originals.items():
        _write_back(original, copy)
    return mapped(lambda x: originals.get(x, x), results)


def _write_back(original: torch.Tensor, computed: torch.Tensor) -> None:
    if original.shape != computed.shape:
        original.resize_(computed.shape)
    if is_broadcast(original.shape, original.stride()):
        # An expanded axis has room for its first element only.
        stored = tuple(slice(1) if stride == 0 else slice(None) for stride in original.stride())
        original[stored].copy_(computed[stored])
    else:
        original.copy_(computed)


@contextlib.contextmanager
def _drawing_from(generator: torch.Generator) -> Iterator[None]:
    """Let CPU kernels draw from this generator, and leave the CPU's own as it was."""
    host_state = torch.default_generator.get_state()
    torch.default_generator.set_state(generator.get_state())
    try:
        yield
    finally:
        generator.set_state(torch.default_generator.get_state())
        torch.default_generator.set_state(host_state)


def _computed(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any], is_checked: bool) -> Any:
    aten = call.aten
    for position in aten.strict_tensors:
        # PyTorch wraps a number for its own calls, but takes one back from Python only for a few ops.
        if position < len(args) and isinstance(args[position], int | float | complex):
            dtype = torch.result_type(next(tensors_in([args, list(kwargs.values())])), args[position])
            args = [*args[:position], torch.tensor(args[position], dtype=dtype, device="cpu"), *args[position + 1 :]]
    is_slow_in_16_bits = call.route.widened and aten.overload not in host_kernels.FUNCTIONS
    if is_slow_in_16_bits and any(x.element_size() == 2 for x in tensors_in(args)):
        return _widened(call, args, kwargs)
    try:
        return _host_kernel(aten)(*args, **kwargs)
    except RuntimeError as error:
        if not (is_checked or isinstance(error, NotImplementedError)):
            raise
        try:
            return _widened(call, args, kwargs)
        except RuntimeError:
            raise error from None


def _host_kernel(aten: AtenOp) -> Callable[..., Any]:
    return host_kernels.FUNCTIONS.get(aten.overload, aten.function)


def _widened(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Compute in dtypes that every CPU kernel has, and round the results."""
    tensors = list(tensors_in([args, list(kwargs.values())]))
    widest_float = torch.float64 if any(x.dtype == torch.float64 for x in tensors) else torch.float32

    def wider(dtype: torch.dtype) -> torch.dtype:
        return widest_float if dtype.is_floating_point else _WIDER.get(dtype, dtype)

    given_dtypes = [x.dtype for x in tensors]
    if asked := kwargs.get("dtype"):
        given_dtypes.insert(0, asked)
        kwargs = kwargs | {"dtype": wider(asked)}
    # A result goes back to the first of the given dtypes that widens to its own.
    narrower = {wider(dtype): dtype for dtype in reversed(given_dtypes)}

    wide = {x: x.to(wider(x.dtype)) for x in tensors}
    results = _host_kernel(call.aten)(*mapped(wide.get, args), **mapped(wide.get, kwargs))

    finished = {}  # by computed tensor, what to return for it
    arguments = call.aten.bind(args, kwargs)
    for x in tensors_in([arguments[name] for name in call.aten.written]):
        finished[wide[x]] = x
        if wide[x] is not x:
            _write_back(x, wide[x])
    if call.route.float32_statistics:
        finished |= {statistic: statistic for statistic in results[1:]}
    return mapped(lambda x: finished[x] if x in finished else x.to(narrower.get(x.dtype, x.dtype)), results)
