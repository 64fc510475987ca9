"""What different chips would launch for a call, and what one would refuse."""

import ml_dtypes
import numpy as np

import opdispatch as od

a = np.ones((512, 1024), np.float16)
b = np.full((1024, 512), 2, np.float32)

with od.trace() as trace:
    for arch in ("910b", "950"):
        od.execute("Mul", a.T, b, arch=arch)
print(trace)

# Planning needs no data.
print(od.prepare("Mul", od.TensorSpec((4096, 4096), "float64"), 2.0))

try:
    od.execute("Mul", a.astype(ml_dtypes.bfloat16), 2.0, arch="310p")
except od.DispatchError as error:
    print(f"status {error.status}: {error}")
