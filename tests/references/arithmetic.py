import torch

from references import Reference
from references.pointwise import close, division, exact, floor_divide, reference


def scaled(sign, function):
    """PyTorch does not subtract bools."""

    def call(x, y, alpha):
        dtype = torch.result_type(x, y)
        if dtype == torch.bool:
            return (x | y & bool(alpha)) if sign > 0 else (x ^ y & bool(alpha))
        return function(x.to(dtype), int(y) if isinstance(y, bool) else y, alpha=int(alpha) if alpha is True else alpha)

    return call


def div_mod(x, y, mode):
    if mode == 2:
        return floor_divide(x, y)
    if mode == 0 or torch.result_type(x, y) == torch.bool:
        return torch.div(x, y).trunc() if mode else torch.div(x, y)
    return torch.div(x, y, rounding_mode="trunc")


def in_single(dtype, arch):
    """Before ascend950, DivMod divides float64 in float32."""
    return 2**29 if dtype == "float64" and arch != "ascend950" else close(dtype, arch)


def through_log(dtype, arch):
    """A complex power is exp(y log x), which magnifies the logarithm's error."""
    return 32 if "complex" in dtype else close(dtype, arch)


def power(x, exponent):
    """PyTorch takes a negative exponent for integers only from a tensor."""
    is_whole = not (x.is_floating_point() or x.is_complex() or isinstance(exponent, float))
    return torch.pow(x, torch.tensor(exponent) if is_whole else exponent)


def sums(name, sign, function, calls):
    # These alphas scale exactly and cannot overflow, so it makes no difference whether the product is rounded.
    return reference(name, scaled(sign, function), calls, scalars=("-1", "2", "true", "0.5"), ulps=exact)


PLAIN, SCALAR = ("T[5,67] T[67]",), ("T[5,67] 2.5", "T[67] -3")
REFERENCES = {
    "Mul": Reference(torch.mul, ("T[5,67] T[67]", "T[0,3] T[3]", "T[4,1] float32[9]"), ulps=exact),
    "Muls": Reference(torch.mul, ("T[5,67] 3", "T[67] 1.5", "T[0] 2", "T[4] true"), ulps=exact),
    "Add": sums("Add", 1, torch.add, PLAIN),
    "Adds": sums("Adds", 1, torch.add, SCALAR),
    "Sub": sums("Sub", -1, torch.sub, PLAIN),
    "Subs": sums("Subs", -1, torch.sub, SCALAR),
    "Rsub": sums("Rsub", -1, torch.rsub, PLAIN),
    "Rsubs": sums("Rsubs", -1, torch.rsub, SCALAR),
    "Divs": reference("Divs", **division(torch.div)),
    "DivMod": reference(
        "DivMod", **division(div_mod, "T[5,67] T[67] trunc", "T[5,67] T[67] floor", "T[9] T[] 1", ulps=in_single)
    ),
    "DivMods": reference(
        "DivMods", **division(div_mod, "T[67] 3 1", "T[67] 3 2", "T[67] 0.75 1", "T[67] 0.75 2", ulps=in_single)
    ),
    "RemainderTensorTensor": reference("RemainderTensorTensor", **division(torch.remainder)),
    "RemainderTensorScalar": reference("RemainderTensorScalar", **division(torch.remainder)),
    "RemainderScalarTensor": reference(
        "RemainderScalarTensor", **division(torch.remainder, scalars=("3", "2", "-7", "1.5"))
    ),
    "PowTensorTensor": reference("PowTensorTensor", ulps=through_log),
    "PowTensorScalar": reference("PowTensorScalar", power, tuple(f"T[67] {n}" for n in (1, 2, 0.5, -0.5, -1, -2))),
    "PowScalarTensor": reference("PowScalarTensor", calls=("1 T[67]", "0.5 T[67]", "-2 T[67]"), ulps=through_log),
}
