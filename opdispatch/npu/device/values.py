"""Computing an op's values on host aliases, with PyTorch's CPU kernels."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import conversions, host_kernels, stepwise
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.calls import Arguments, AtenOp, dtype_name, mapped, tensors_in
from opdispatch.npu.mapping.verdicts import Verdict


def by_torch(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any], verdict: Verdict | None = None) -> Any:
    """The call's op, on its own arguments or on stand-ins for them.

    The verdict says which of the CPU's complaints about dtypes the chip would share. With None, it shares none.
    """
    if call.route.ignores_loss_scale:
        kwargs = kwargs | {"grad_scale": None, "found_inf": None}
    if not call.aten.is_random:
        return _computed(call, args, kwargs, verdict)
    with _drawing_from(state.device.generator):
        return _computed(call, args, kwargs, verdict)


def direct_kernel(call: AtenCall, verdict: Verdict) -> Callable[..., Any] | None:
    """The CPU's kernel, if `by_torch` begins with nothing but that for every call with this key."""
    aten, route = call.aten, call.route
    if aten.is_random or route.ignores_loss_scale or route.int32_indices or verdict.is_on_host:
        return None
    floats = _float_dtypes([call.args, list(call.kwargs.values())])
    if _numbers_for_tensors(aten, call.args) or stepwise.may_apply_to(call) or _rounds_once(call, floats):
        return None
    return torch_internals.without_wrapper(host_kernel(aten))


def by_meta_kernel(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The shapes and dtypes of the results, from arguments that have no data."""
    if call.route.int32_indices:
        args = conversions.with_int64_indices(call.aten, args)
    return host_kernel(call.aten)(*args, **kwargs)


def host_kernel(aten: AtenOp) -> Callable[..., Any]:
    return host_kernels.FUNCTIONS.get(aten.overload) or host_kernels.FORMULAS.get(aten.overload, aten.function)


def by_torch_on_copies(call: AtenCall) -> Any:
    """Compute with nothing shared, so that the run goes on past an overlap."""
    args, kwargs = mapped(lambda x: x.clone(memory_format=torch.contiguous_format), (call.args, call.kwargs))
    results = by_torch(call, args, kwargs)
    copies = call.aten.bind(args, kwargs)
    written_copies = tensors_in([copies[name] for name in call.aten.written])
    originals = dict(zip(written_copies, call.written(), strict=True))
    for copy, original in originals.items():
        conversions.write_back(original, copy)
    return mapped(lambda x: originals.get(x, x), results)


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


def _computed(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any], verdict: Verdict | None) -> Any:
    aten = call.aten
    for position in _numbers_for_tensors(aten, args):
        dtype = torch.result_type(next(tensors_in([args, list(kwargs.values())])), args[position])
        args = [*args[:position], torch.tensor(args[position], dtype=dtype, device="cpu"), *args[position + 1 :]]
    if verdict and verdict.is_on_host:  # torch_npu too calls the CPU's kernel, with its rounding and its errors
        return host_kernel(aten)(*args, **kwargs)
    if call.route.int32_indices:
        args = conversions.with_int64_indices(aten, args)
    if stepwise.applies_to(call):
        return stepwise.compute(aten, aten.bind(args, kwargs))
    try:
        if _rounds_once(call, _float_dtypes([args, list(kwargs.values())])):
            return _widened(call, args, kwargs)
        return host_kernel(aten)(*args, **kwargs)
    except RuntimeError as error:
        return after_rejection(error, call, args, kwargs, verdict)


def after_rejection(
    error: RuntimeError, call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any], verdict: Verdict | None
) -> Any:
    """The results by another way than the CPU's kernel, or else its error."""
    for attempt in _other_attempts(call, error, verdict):
        with contextlib.suppress(RuntimeError):
            return attempt(call, args, kwargs)
    try:
        raise error
    finally:
        del error  # or a cycle through the traceback would hold the arguments' memory


def _numbers_for_tensors(aten: AtenOp, args: Sequence[Any]) -> list[int]:
    """Their positions. PyTorch wraps a number for its own calls, but takes one back from Python only for a few ops."""
    return [at for at in aten.strict_tensors if at < len(args) and isinstance(args[at], int | float | complex)]


def _float_dtypes(values: Any) -> set[torch.dtype]:
    return {x.dtype for x in tensors_in(values) if x.is_floating_point()}


def _rounds_once(call: AtenCall, floats: set[torch.dtype]) -> bool:
    """Whether this is a 16-bit call that is computed in float32."""
    aten, route = call.aten, call.route
    if floats.isdisjoint(conversions.SIXTEEN_BIT_FLOATS) or aten.overload in host_kernels.FUNCTIONS:
        return False
    if route.widened:
        return True
    # Where dtypes are mixed, the CPU's kernel decides those of the results.
    is_mixed = len(floats) > 1 or call.kwargs.get("dtype") not in (None, *floats)
    if is_mixed or aten.is_random or aten.namespace != "aten":
        return False
    if route.exact_in_16_bits:
        return "alpha" in aten.defaults and _adds_or_scales_by_number(call.by_name())
    return True


def _adds_or_scales_by_number(arguments: Arguments) -> bool:
    """In a sum or a difference, a CPU rounds such a number to 16 bits first."""
    return arguments["alpha"] != 1 or not isinstance(arguments["other"], torch.Tensor)


def _other_attempts(call: AtenCall, error: RuntimeError, verdict: Verdict | None) -> Iterator[Callable[..., Any]]:
    """The ways to compute a call that the CPU's kernel has rejected, and that the chip may take."""
    lacks_kernel = torch_internals.lacks_kernel(error)
    is_refused = verdict is not None and verdict.is_refused
    if len(_float_dtypes(call.args)) > 1 and _has_one_dtype_list(call):
        yield _widened if is_refused else _widened_in_doubt
    elif verdict is None or verdict.is_checked or lacks_kernel:
        yield _widened
    if lacks_kernel and not is_refused:
        yield _as_floats


def _has_one_dtype_list(call: AtenCall) -> bool:
    """Whether the facts give the dtypes of the main argument, and are silent on the others."""
    op = call.target.registry.ops.get((call.route.op or "").lower())
    return op is not None and len(op.accepts) == 1


def _widened(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return conversions.in_wide_floats(host_kernel(call.aten), call.aten, args, kwargs, call.route.float32_statistics)


def _widened_in_doubt(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    results = _widened(call, args, kwargs)
    mixed = " with ".join(sorted(map(dtype_name, _float_dtypes(args))))
    message = f"PyTorch refuses {mixed} in {call.aten.name}, and whether the chip takes them together is not known"
    state.report("not_modelled", message, "give the operands one dtype beforehand", call.aten.name)
    return results


def _as_floats(call: AtenCall, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    return conversions.with_integers_as_floats(host_kernel(call.aten), call.aten, args, kwargs)
