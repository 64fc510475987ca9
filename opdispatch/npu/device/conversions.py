"""Computing in dtypes that the CPU's kernels have, and giving the results in the call's own."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from opdispatch.core.layouts import is_broadcast
from opdispatch.npu.mapping.calls import Arguments, AtenOp, mapped, tensors_in

SIXTEEN_BIT_FLOATS = (torch.float16, torch.bfloat16)
_WIDER = {torch.complex32: torch.complex64, **dict.fromkeys((torch.uint16, torch.uint32, torch.uint64), torch.int64)}

# Arguments, by the names that PyTorch's schemas give them.
_INDICES = ("index", "indices", "target")
_SELECTORS = (*_INDICES, "mask", "condition", "offsets", "repeats")
_UNDECLARED_WRITES = ("running_mean", "running_var")

Converted = dict[torch.Tensor, torch.Tensor]  # by a call's tensor, the one to compute with


def wide(x: torch.Tensor) -> torch.Tensor:
    """In float32, or in a wider dtype that it already has."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def write_back(original: torch.Tensor, computed: torch.Tensor) -> None:
    if original.shape != computed.shape:
        original.resize_(computed.shape)
    if is_broadcast(original.shape, original.stride()):
        # An expanded axis has room for its first element only.
        stored = tuple(slice(1) if stride == 0 else slice(None) for stride in original.stride())
        original[stored].copy_(computed[stored])
    else:
        original.copy_(computed)


def with_int64_indices(aten: AtenOp, args: Any) -> list[Any]:
    return [
        value.long() if name in _INDICES and value.dtype == torch.int32 else value
        for name, value in zip(aten.defaults, args, strict=False)
    ]


def in_wide_floats(
    function: Callable[..., Any], aten: AtenOp, args: Any, kwargs: Arguments, keeps_statistics: bool
) -> Any:
    """Compute with every float in float32, or float64 if one is. Statistics are the results after the first."""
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

    def rounded(x: torch.Tensor) -> torch.Tensor:
        return x.to(narrower.get(x.dtype, x.dtype))

    results = _computed_on({x: x.to(wider(x.dtype)) for x in tensors}, function, aten, args, kwargs)
    if aten.outs or aten.written[:1] == ["self"]:  # the results are the call's own tensors
        return results
    if keeps_statistics:
        first, *statistics = results
        return rounded(first), *statistics
    return mapped(rounded, results)


def with_integers_as_floats(function: Callable[..., Any], aten: AtenOp, args: Any, kwargs: Arguments) -> Any:
    """Compute in float64, and truncate. Indices and masks stay as they are."""
    arguments = aten.bind(args, kwargs)
    operands = list(tensors_in([value for name, value in arguments.items() if name not in _SELECTORS]))
    dtypes = [kwargs["dtype"]] if kwargs.get("dtype") else [x.dtype for x in operands]
    if not dtypes or any(dtype.is_complex for dtype in dtypes):
        raise NotImplementedError(f"{aten.name} has no integers to convert")
    result_dtype = functools.reduce(torch.promote_types, dtypes)
    if kwargs.get("dtype"):
        kwargs = kwargs | {"dtype": torch.float64}
    results = _computed_on({x: x.to(torch.float64) for x in operands}, function, aten, args, kwargs)
    if aten.written:
        return results
    return mapped(lambda x: x.to(result_dtype) if x.dtype == torch.float64 else x, results)


def _computed_on(converted: Converted, function: Callable[..., Any], aten: AtenOp, args: Any, kwargs: Arguments) -> Any:
    """Compute on the converted tensors. What is written goes back to the call's own, which the results then name."""
    converted_args, converted_kwargs = mapped(lambda x: converted.get(x, x), (args, kwargs))
    results = function(*converted_args, **converted_kwargs)

    arguments = aten.bind(args, kwargs)
    originals = {}
    for x in tensors_in([arguments.get(name) for name in (*aten.written, *_UNDECLARED_WRITES)]):
        if converted.get(x, x) is not x:
            write_back(x, converted[x])
            originals[converted[x]] = x
    return mapped(lambda x: originals.get(x, x), results) if originals else results
