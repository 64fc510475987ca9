"""`--compute none`: large floating tensors are shapes only, and what is computed from them is a placeholder."""

import mmap
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opdispatch.npu import state
from opdispatch.npu.mapping.calls import Aten, like, mapped, tensors_in
from opdispatch.reports import sites, syntax

LARGE = 1024  # elements
REMEMBERED_CALLS = 4096

_shapes: dict[Any, Any] = {}  # meta kernels are slow, and a model repeats its calls


def is_large_float(shape: Sequence[int], dtype: torch.dtype) -> bool:
    return (dtype.is_floating_point or dtype.is_complex) and torch.Size(shape).numel() > LARGE


def as_meta(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")


def made_up(x: torch.Tensor, truth: bool = False) -> torch.Tensor:
    """A stand-in that takes no memory. 1 is safe in a logarithm or a quotient, and 0 is a valid index."""
    value = truth if x.dtype == torch.bool else int(x.is_floating_point() or x.is_complex())
    return torch.full((), value, dtype=x.dtype, device="cpu").expand(x.shape)


def kept(x: torch.Tensor, truth: bool = False) -> torch.Tensor:
    """What the device keeps of a new result."""
    if x.is_meta and x.numel() <= LARGE:
        return made_up(x, truth).clone()
    return as_meta(x) if is_large_float(x.shape, x.dtype) else x


def on_host(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """Zeros in host memory that the system does not commit unless they are written."""
    pages = mmap.mmap(-1, max(1, torch.Size(shape).numel()) * dtype.itemsize, access=mmap.ACCESS_COPY)
    tensor = torch.frombuffer(pages, dtype=dtype)[: torch.Size(shape).numel()].view(tuple(shape))
    tensor.untyped_storage().is_hollow = True
    return tensor.detach()


def _results(aten: Aten, key: Any, args: Any, kwargs: Any, real: Callable[..., Any]) -> Any:
    """From PyTorch's meta kernel, or else from made-up values, if the shape depends on the data or it is read."""
    if key in _shapes:
        return _shapes[key]
    try:
        results = aten.function(*mapped(as_meta, args), **mapped(as_meta, kwargs) | _on_meta(kwargs))
    except (RuntimeError, AssertionError):
        return real(
            *mapped(lambda x: made_up(x).clone() if aten.written else made_up(x) if x.is_meta else x, [args, kwargs])
        )
    if len(_shapes) >= REMEMBERED_CALLS:
        _shapes.clear()
    _shapes[key] = results
    return results


def _on_meta(kwargs: dict[str, Any]) -> dict[str, str]:
    return {"device": "meta"} if "device" in kwargs else {}


def by_shape(aten: Aten, key: Any, args: Sequence[Any], kwargs: dict[str, Any], real: Callable[..., Any]) -> Any:
    """An op's results, where some input has no data. `real` computes them on host tensors."""
    arguments = aten.bind(args, kwargs)
    if aten.written and not aten.outs and (aten.base.endswith("_") or not aten.has_results):
        if aten.base == "copy_":  # or memory that was just allocated would keep whatever it held
            args[0].copy_(made_up(args[0]))
        return arguments[aten.written[0]] if aten.has_results else None
    results = _results(aten, key, args, kwargs, real)
    if not aten.outs:
        return mapped(lambda x: like(x.shape, x.dtype) if x.is_meta else x, results)
    outs = list(tensors_in([arguments[name] for name in aten.outs]))
    for out, result in zip(outs, tensors_in(results), strict=False):
        if out.shape != result.shape and is_large_float(out.resize_(result.shape).shape, out.dtype):
            continue  # the device keeps only the shape of it
        out.copy_(made_up(out, aten.is_in("usually_true")))
    return None if not aten.has_results else outs[0] if len(outs) == 1 else tuple(outs)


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
