import torch

from references import Reference


def complex_only(dtype, arch):
    return 4 if "complex" in dtype else 0


REFERENCES = {
    "Mul": Reference(torch.mul, ("T[5,67] T[67]", "T[0,3] T[3]", "T[4,1] float32[9]"), ulps=complex_only),
    "Muls": Reference(torch.mul, ("T[5,67] 3", "T[67] 1.5", "T[0] 2", "T[4] true"), ulps=complex_only),
    "Add": Reference(lambda x, y, alpha: torch.add(x, y, alpha=alpha), ("T[5,67] T[67]", "T[0,3] T[3]")),
}
