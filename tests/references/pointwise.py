"""An op of the pointwise families needs nothing here if PyTorch has a function of its name."""

import re

import numpy as np
import torch
from helpers import sample

from opdispatch import registry
from opdispatch.core.arrays import numpy_dtype
from references import Reference

HALVES = (torch.float16, torch.bfloat16)
SHAPES = (("5,67", "67"), ("0,3", "3"), ("", ""), ("3,1", "2,1,37"))
EXACT = ("Neg", "Sign", "Floor", "Ceil", "Round", "Relu", "Maximum", "Minimum", "Clamp", "ClampMin", "ClampMax")


def in_float32(function):
    """Narrow floats are computed in float32 and rounded once, which PyTorch does not always do."""

    def call(*arguments):
        dtypes = {x.dtype for x in arguments if isinstance(x, torch.Tensor)}
        if len(dtypes) > 1 or (dtype := dtypes.pop()) not in HALVES:
            return function(*arguments)
        result = function(*(x.float() if isinstance(x, torch.Tensor) else x for x in arguments))
        return result.to(dtype) if result.dtype == torch.float32 else result

    return call


def with_uint64(predicate):
    """PyTorch cannot order uint64. float64 holds the samples apart."""
    return lambda *arguments: predicate(
        *(x.double() if getattr(x, "dtype", None) == torch.uint64 else x for x in arguments)
    )


def close(dtype, arch):
    return 1 if dtype in ("float16", "bfloat16") else 8 if "complex" in dtype else 4


def exact(dtype, arch):
    return 4 if "complex" in dtype else 0


def calls_for(name, scalars):
    """Long, empty, 0-d and broadcast calls that fit the op's signature."""
    parameters = [each for each in registry.current().op(name).signature.parameters if not each.is_attribute]
    calls = []
    for (first, others), scalar in zip(SHAPES, scalars, strict=True):
        shapes = iter([first, *[others] * len(parameters)])
        calls.append(" ".join(scalar if each.kind == "Scalar" else f"T[{next(shapes)}]" for each in parameters))
    return tuple(calls)


def reference(name, function=None, calls=(), scalars=("3", "0", "true", "1.5"), **options):
    if function is None:
        words = re.sub("(?<=.)(?=[A-Z])", "_", re.sub("(Tensor|Scalar)+$", "", name)).lower()
        function = getattr(torch, words, None) or getattr(torch.ops.aten, words)
    if re.fullmatch("(Eq|Ne|Lt|Le|Gt|Ge)(Tensor|Scalar)|Logical.*|IsFinite", name):
        function = with_uint64(function)
    options.setdefault("ulps", exact if name in EXACT else close)
    return Reference(in_float32(function), (*calls_for(name, scalars), *calls), **options)


def in_float64(function):
    """For functions whose vectorised form in PyTorch loses the infinities."""
    return lambda *arguments: function(*(x.double() if torch.is_tensor(x) else x for x in arguments)).float()


def gelu(x, approximate=0):
    return torch.nn.functional.gelu(x, approximate=("none", "tanh")[approximate])


def gelu_backward(grad, x, approximate="none"):
    return torch.ops.aten.gelu_backward(*torch.broadcast_tensors(grad, x), approximate=approximate)


def addcdiv(x, y, z, value):
    if x.is_floating_point():
        return torch.addcdiv(x, y, z, value=value)
    return x + torch.div(int(value) * y, z, rounding_mode="trunc")


def floor_divide(x, y):
    return torch.floor_divide(x.float() if torch.result_type(x, y) == torch.bool else x, y)


def quarters(shape, dtype):
    """Never zero, and with quotients that no rounding takes to a whole number."""
    x = sample(shape, "int8", 1, 16, seed=7) * np.where(sample(shape, "bool") | dtype.startswith("u"), 1, -1)
    return np.asarray(x if "int" in dtype else x / 4).astype(numpy_dtype(dtype))


def division(function, *calls, **options):
    """Chips divide some integers as floats, so the ends of their range have no one answer."""
    values = {"self": lambda shape, dtype: np.roll(quarters(shape, dtype), 1), "other": quarters}
    return {"function": function, "calls": calls, "scalars": ("3", "2", "true", "1.5"), "values": values} | options


SPECIAL = {
    "Div": division(torch.div),
    "FloorDivide": division(floor_divide),
    "FloorDivides": division(floor_divide),
    "Abs": {"function": lambda x: x if x.dtype == torch.bool else x.abs()},
    "IsFinite": {"function": torch.isfinite},
    "Sign": {"function": lambda x: with_uint64(torch.sgn)(x).to(x.dtype)},
    "Gelu": {"function": in_float64(gelu)},
    "GeluV2": {"function": in_float64(gelu), "calls": ("T[5,67] tanh",)},
    "GeluBackward": {"function": in_float64(gelu_backward)},
    "GeluBackwardV2": {"function": in_float64(gelu_backward), "calls": ("T[5,67] T[67] tanh",)},
    "ThresholdBackward": {"ulps": 0},
    "Clamp": {"calls": ("T[67] -1 2", "T[67] none 1.5", "T[67] 0 none", "T[67] 2 1")},
    "Addcmul": {"function": lambda x, y, z, value: torch.addcmul(x, y, z, value=value)},
    "Addcdiv": {"function": addcdiv, "values": {"tensor1": (-4, 4), "tensor2": quarters}},
    "Lerps": {"function": torch.lerp, "calls": ("T[67] T[67] 0.25", "T[67] T[67] 0.75")},
}
FAMILIES = ("pointwise", "comparison", "activations")
REFERENCES = {
    op.name: reference(op.name, **SPECIAL.get(op.name, {}))
    for op in registry.current().ops.values()
    if str(op.family).partition(".")[0] in FAMILIES and op.can_run and not op.twin_of
}
