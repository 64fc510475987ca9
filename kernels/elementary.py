"""The vocabulary of scalar functions. Each word takes whole NumPy arrays in Python, and scalars in a kernel.

In a kernel, float32 has no branch, vectorises and is within 4 ulp; float64 and complex numbers go to libm.
"""

import numpy as np

from opdispatch.kernels import approximations
from opdispatch.kernels.primitives import ceil, copysign, floor, fma, like, rint, sqrt, trunc, where, word

__all__ = ["ceil", "copysign", "floor", "fma", "like", "rint", "sqrt", "trunc", "where"]

exp = word(np.exp, float32=approximations.exp)
log = word(np.log, float32=approximations.log)
