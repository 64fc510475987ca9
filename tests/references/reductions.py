import numpy as np
import torch
from helpers import sample

from opdispatch.core.arrays import numpy_dtype
from opdispatch.core.dtypes import is_floating
from references import Reference


def tied(shape, dtype):
    """Many ties and a few special values, all of which survive the narrowing that some chips do."""
    if not is_floating(dtype):
        return sample(shape, dtype, -20, 20)
    choices = [*np.arange(-20, 20) / 4, -0.0, np.inf, -np.inf, np.nan, -np.nan]
    return np.random.default_rng(shape).choice(choices, shape).astype(numpy_dtype(dtype))


def every(x, dims):
    return list(dims or range(x.ndim))


def sum_ulps(dtype, arch):
    """NumPy adds up a column in order, and for the widest dtypes it has no wider one to do so in."""
    return 64 if dtype in ("float64", "complex128") else 4


def mean(x, dims, keep, dtype):
    x = x.to(dtype or x.dtype)
    if x.is_floating_point() or x.is_complex():
        return x.mean(every(x, dims), keep)
    return x.double().mean(every(x, dims), keep).nan_to_num(0).to(x.dtype)


def prod(x, dtype):
    """On a CPU, PyTorch rounds each partial product of 16-bit floats."""
    return x.float().prod().to(x.dtype) if x.dtype in (torch.float16, torch.bfloat16) else x.prod(dtype=dtype)


def norm(x, order, dims, keep, dtype=None):
    """The chips also take integers, and the real part of a complex number."""
    return torch.linalg.vector_norm(x.real.float(), order, every(x, dims), keep).to(dtype or x.real.dtype)


def norm_ulps(dtype, arch):
    return 8 << 29 if dtype in ("float64", "complex128") else 8


def topk(x, k, dim, largest, is_sorted):
    """PyTorch leaves the order of ties open. Ours is that of a stable sort."""
    order = x.sort(stable=True, dim=dim, descending=largest).indices
    return x.topk(k, dim, largest).values, order.narrow(dim, 0, k) if x.ndim else order


def histc(x, bins, low, high):
    return (x.float() if x.is_floating_point() else x.double()).histc(bins, low, high).to(x.dtype)


def unique(x, is_sorted, with_inverse, with_counts):
    values, inverse, counts = torch._unique2(x, True, True, True)
    inverse[x != x] = inverse[x != x].sort().values  # PyTorch numbers the NaNs in any order
    nothing = torch.empty(0, dtype=torch.int64)
    return values, inverse if with_inverse else nothing, counts if with_counts else nothing


def dims_calls(between=""):
    """Calls for an op whose dims are followed, after the arguments `between`, by keepdim."""
    plain = ("T[3,67,5] [1]", "T[5,131] [-1]", "T[131,19] [0]", "T[3,1,4] [1]", "T[3,0] [0]", "T[0,3] [0]", "T[] [0]")
    return (*plain, f"T[3,4,5] [0,-1] {between} true", "T[2,3,4,5] [0,2]", "T[7,9]")


OVER_DIMS = dims_calls()
WHOLE = ("T[5,131]", "T[1]", "T[]", "T[0,3]")
ALONG = ("T[3,67,5] 1", "T[5,300] -1 true", "T[300,19] 0", "T[3,1] 1", "T[0,3] 1", "T[3,0] 1", "T[] 0")
NORMS = (
    *(f"T[5,67] {order} [{dim}]" for order in (0, 1, 2, 3, -1.5, "inf", "-inf") for dim in (0, 1)),
    "T[3,4,5] 2 [0,2] true",
    "T[0,3] 2 [0]",
    "T[] 2",
)
TIED = {"self": tied}

REFERENCES = {
    "ReduceSum": Reference(
        lambda x, dims, keep, dtype: x.sum(list(dims), keep, dtype=dtype),
        (*OVER_DIMS, "T[4,3] [0] false T"),
        ulps=sum_ulps,
        floor=16,
        edges=False,
    ),
    "Mean": Reference(mean, OVER_DIMS, ulps=sum_ulps, edges=False),
    "Prod": Reference(
        prod,
        ("T[3,23]", "T[]", "T[0,3]", "T[5] T"),
        {"self": (0.6, 1.4)},
        ulps=16,
    ),
    "Max": Reference(torch.max, WHOLE),
    "Min": Reference(torch.min, WHOLE),
    "Amax": Reference(torch.amax, OVER_DIMS),
    "Amin": Reference(torch.amin, OVER_DIMS),
    "All": Reference(lambda x, dims, keep: x.all(every(x, dims), keep), OVER_DIMS),
    "Any": Reference(lambda x, dims, keep: x.any(every(x, dims), keep), OVER_DIMS),
    "VarCorrection": Reference(
        lambda x, dims, correction, keep: x.var(every(x, dims), correction=correction, keepdim=keep),
        (*dims_calls("0"), "T[3,5] [1] 5", "T[3,5] [1] -2", "T[] [] 0", "T[3,1,4] [1] 0"),
        ulps=8,
        edges=False,
    ),
    "LinalgVectorNorm": Reference(norm, NORMS, ulps=norm_ulps, edges=False),
    "Norm": Reference(norm, NORMS, ulps=norm_ulps, edges=False),
    "Cumsum": Reference(
        lambda x, dim, dtype: x.cumsum(dim, dtype=dtype),
        ("T[3,67,5] 1", "T[3,531] -1", "T[9,300] 0", "T[2,37] 1 T", "T[3,0] 1", "T[] 0"),
        ulps=lambda dtype, arch: 2 if dtype in ("float16", "bfloat16") else 8,
        floor=16,
        edges=False,
    ),
    "MaxDim": Reference(torch.max, ALONG, TIED),
    "MinDim": Reference(torch.min, ALONG, TIED),
    "ArgMax": Reference(torch.argmax, (*ALONG, "T[7,9]", "T[7,9] none true")),
    "ArgMin": Reference(torch.argmin, (*ALONG, "T[7,9]", "T[7,9] none true")),
    "Sort": Reference(
        lambda x, stable, dim, descending: x.sort(stable=True, dim=dim, descending=descending),
        ("T[3,67,5] true 1", "T[2,600] false 1 true", "T[67,3] true 0 true", "T[3,1]", "T[3,0]", "T[0,3]", "T[]"),
        TIED,
    ),
    "Argsort": Reference(
        lambda x, dim, descending: x.argsort(stable=True, dim=dim, descending=descending),
        ("T[3,67,5] 1", "T[2,600] 1 true", "T[2,600]", "T[3,67] 1 true", "T[3,1]", "T[3,0]", "T[]"),
    ),
    "Topk": Reference(
        topk,
        ("T[3,333] 50", "T[3,67,5] 9 1 false", "T[2,700] 600", "T[4,9] 9", "T[3,5] 0", "T[0,5] 2", "T[] 1"),
        TIED,
    ),
    "Unique2": Reference(
        unique, ("T[5,67] true true true", "T[33] false false true", "T[33] true true", "T[] true true true", "T[0]")
    ),
    "Histc": Reference(histc, ("T[5,23] 7", "T[67] 5 -1 2.5", "T[0] 3", "T[] 4"), edges=False),
    "IsInTensorScalar": Reference(
        lambda x, wanted, is_unique, invert: torch.isin(x, wanted, invert=invert),
        ("T[5,67] 1 false true", "T[67] 1.0", "T[67] 0.5", "T[0] 1", "T[] 1"),
    ),
}
