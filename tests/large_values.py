"""Runs each kind of kernel for large data beside NumPy. It needs no PyTorch, so that an emulator can run it."""

import ml_dtypes
import numpy as np

import opdispatch as od

SIZE = 2053  # odd, and enough for a float32 result to be streamed

rng = np.random.default_rng(0)
x = rng.standard_normal((SIZE, SIZE), "float32")
half = x.astype("float16")
index = rng.permuted(np.indices(x.shape)[0], axis=0)
scattered = np.zeros_like(half)
np.put_along_axis(scattered, index, half, 0)
tall = np.concatenate([x, x])  # enough for a sum along rows to fetch ahead
powers = np.exp(x.astype("float64"))

for arguments, expected, tolerance in [
    (("Mul", half.T, x), half.T * x, 0),
    (("Cast", x, "float16"), half, 0),
    (("Cast", x, "bfloat16"), x.astype(ml_dtypes.bfloat16), 0),
    (("Contiguous", x.T), x.T, 0),
    (("IndexSelect", x, 0, index[:, 0]), x[index[:, 0]], 0),
    (("Scatter", np.zeros_like(half), 0, index, half), scattered, 0),
    (("ReduceSum", x, [1]), x.sum(1, "float64"), 1e-3),
    (("ReduceSum", tall, [1]), tall.sum(1, "float64"), 1e-3),
    (("Cumsum", x, 1), x.cumsum(1, "float64"), 1e-3),
    (("Softmax", x, 1), powers / powers.sum(1, keepdims=True), 1e-7),
]:
    actual = od.execute(*arguments).astype("float64")
    np.testing.assert_allclose(actual, expected.astype("float64"), rtol=0, atol=tolerance, err_msg=arguments[0])
    print(arguments[0], "is right")
