"""`--compute none`: large floating tensors are shapes only, and what is computed from them is a placeholder."""

import functools
import mmap
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opdispatch.core.cache import BoundedCache
from opdispatch.npu import state, torch_internals
from opdispatch.npu.device import values
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.mapping.calls import like, mapped, tensors_in
from opdispatch.npu.mapping.verdicts import Verdict
from opdispatch.reports import sites, syntax
from opdispatch.reports.session import REMEMBERED_CALLS

LARGE = 1024  # elements

# Meta kernels are slow, and a model repeats its calls.
_meta_results: BoundedCache[Any, Any] = BoundedCache(REMEMBERED_CALLS)


def is_large_float(shape: Sequence[int], dtype: torch.dtype) -> bool:
    return (dtype.is_floating_point or dtype.is_complex) and torch.Size(shape).numel() > LARGE


def as_meta(x: torch.Tensor) -> torch.Tensor:
    return torch_internals.plain_empty_strided(x.shape, x.stride(), dtype=x.dtype, device=torch_internals.META)


def made_up(x: torch.Tensor, truth: bool = False) -> torch.Tensor:
    """A stand-in for x: one element, expanded to its shape. `truth` is that element if x holds booleans."""
    return _filled((), x.dtype, truth).expand(x.shape)


def _filled(shape: Sequence[int], dtype: torch.dtype, truth: bool) -> torch.Tensor:
    value: bool | int
    if dtype == torch.bool:
        value = truth
    elif dtype.is_floating_point or dtype.is_complex:
        value = 1  # safe in a logarithm or a quotient
    else:
        value = 0  # a valid index
    return torch_internals.plain_full(shape, value, dtype=dtype, device="cpu")


def kept(x: torch.Tensor, truth: bool = False) -> torch.Tensor:
    """What the device keeps of a new result: made-up values if it is small and has none, and no large floats."""
    if x.is_meta:
        if x.numel() <= LARGE:
            return _filled(x.shape, x.dtype, truth)
        if x.untyped_storage().nbytes() == x.nbytes and x.is_contiguous():
            return x
    return as_meta(x) if is_large_float(x.shape, x.dtype) else x


def on_host(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """Zeros in host memory that the system does not commit unless they are written."""
    elements = torch.Size(shape).numel()
    pages = mmap.mmap(-1, max(1, elements) * dtype.itemsize, access=mmap.ACCESS_COPY)  # a mapping cannot be empty
    tensor = torch.frombuffer(pages, dtype=dtype)[:elements].view(tuple(shape))
    torch_internals.mark(tensor.untyped_storage(), "is_hollow")
    return tensor.detach()


def has_large_result(call: AtenCall, verdict: Verdict) -> bool:
    if verdict.largest_float > LARGE:
        return True
    is_factory = "device" in call.kwargs
    size = call.by_name().get("size") if is_factory else None
    return size is not None and is_large_float(size, call.kwargs.get("dtype") or torch.get_default_dtype())


def by_shape(call: AtenCall) -> Any:
    """An op's results, where some input has no data."""
    aten = call.aten
    if not aten.written:
        return mapped(_new_like, _shaped_results(call))
    arguments = call.by_name()
    if not aten.outs and (aten.base.endswith("_") or not aten.has_results):
        written = arguments[aten.written[0]]
        if aten.base == "copy_" and not written.is_meta:  # or new memory would keep whatever it held
            written.copy_(made_up(written))
        return written if aten.has_results else None
    results = _shaped_results(call)
    if not aten.outs:
        return mapped(_new_like, results)
    outs = list(tensors_in([arguments[name] for name in aten.outs]))
    for out, result in zip(outs, tensors_in(results), strict=False):
        if out.shape != result.shape:
            out.resize_(result.shape)
            if is_large_float(out.shape, out.dtype):
                continue  # the device keeps only the shape of it
        out.copy_(made_up(out, call.route.usually_true))
    if not aten.has_results:
        return None
    return outs[0] if len(outs) == 1 else tuple(outs)


def repeater(call: AtenCall) -> Callable[[], torch.Tensor] | None:
    """After `by_shape`, a function that gives the same for every call like this one, if that is one new tensor."""
    if call.aten.written or call.route.reads_values:
        return None
    result = _meta_results.get((call.target, call.key))
    if not (isinstance(result, torch.Tensor) and result.is_meta):
        return None
    return functools.partial(torch_internals.plain_empty, result.shape, dtype=result.dtype, device=torch_internals.META)


def _new_like(result: torch.Tensor) -> torch.Tensor:
    """A meta kernel's result is remembered, and so is not given away."""
    return like(result.shape, result.dtype) if result.is_meta else result


def _shaped_results(call: AtenCall) -> Any:
    """From PyTorch's meta kernel, or else from made-up values, if the shape depends on the data or it is read."""
    key = call.target, call.key
    if (known := _meta_results.get(key)) is not None:
        return known
    try:
        args, kwargs = mapped(as_meta, (call.args, call.kwargs))
        if "device" in kwargs:
            kwargs["device"] = "meta"
        return _meta_results.remember(key, values.by_meta_kernel(call, args, kwargs))
    except (RuntimeError, AssertionError):
        return _from_made_up_values(call)


def _from_made_up_values(call: AtenCall) -> Any:
    def stand_in(x: torch.Tensor) -> torch.Tensor:
        if call.aten.written:
            return made_up(x).clone()
        return made_up(x) if x.is_meta else x

    return values.by_torch(call, mapped(stand_in, call.args), mapped(stand_in, call.kwargs))


def note_deciding_input(call: AtenCall) -> None:
    """Say so if a placeholder decides the shape of a result, or a result that is no tensor."""
    if call.aten.base == "index":
        deciding = [x for x in tensors_in(call.by_name()["indices"]) if x.dtype == torch.bool]
    else:
        deciding = call.aliases()
    on_device = [call.originals[id(x)] for x in deciding if call.is_on_device(x)]
    if any(torch_internals.memory_of(x).is_placeholder for x in on_device):
        report_decision("a branch" if call.aten.base == "equal" else "a shape")


def report_decision(what: str = "a branch") -> None:
    message = f"a placeholder decided {what}, since --compute none does not know this value"
    state.report("not_modelled", message, "check a smaller model with --compute torch to follow the real values")


def note_read(dtype: torch.dtype | None) -> None:
    """A placeholder is read into Python. Say so if this line decides something with it."""
    frame = sites.caller()
    if dtype == torch.bool or syntax.has_branch(frame.f_code, frame.f_lineno):
        report_decision()


class Placeholder(float):
    """What `.item()` gives for a value that is not known. Comparing it is reported."""

    __hash__ = float.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)


def _comparing(name: str) -> Callable[..., Any]:
    def compare(self: float, *other: Any) -> Any:
        report_decision()
        return getattr(float, name)(self, *other)

    return compare


def _computing(name: str) -> Callable[..., Any]:
    def compute(self: float, *other: Any) -> Any:
        result = getattr(float, name)(self, *other)
        return Placeholder(result) if isinstance(result, float) else result

    return compute


for _name in ("lt", "le", "gt", "ge", "eq", "ne", "bool"):
    setattr(Placeholder, f"__{_name}__", _comparing(f"__{_name}__"))
for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "pow", "neg", "abs"):
    setattr(Placeholder, f"__{_name}__", _computing(f"__{_name}__"))
