"""Two ops of your own, on a chip of your own."""

import math
from pathlib import Path

import numpy as np

import opdispatch as od

od.load_registry(Path(__file__).with_name("my_chip.yaml"))


@od.pointwise_op("SoftCap", dtypes="floats float64", aicore={"all": "floats", "lab": "-float16"})
def soft_cap(x, cap=30.0):
    return cap * math.tanh(x / cap)


def outer_shape(x, y):
    return od.TensorSpec((*x.shape, *y.shape), x.dtype)


@od.custom_op("Outer", shape=outer_shape)
def outer(x, y, out):
    np.multiply.outer(x, y, out=out)


logits = np.linspace(-100, 100, 12, dtype=np.float16).reshape(3, 4)
with od.trace() as trace:
    for arch in ("910b", "lab"):
        od.execute("SoftCap", logits.T, cap=50.0, arch=arch)
    od.execute("Outer", logits[:, 0], logits[0])
print(trace)
