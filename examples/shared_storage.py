"""Two parameters that live in one flat buffer, and a gradient through a row look-up."""

import numpy as np

import opdispatch as od

flat = od.Tensor(np.arange(10, dtype=np.float32))
table = od.Tensor(np.empty((4, 2), np.float32), requires_grad=True)
scale = od.Tensor(np.empty(2, np.float32), requires_grad=True)
od.change_data_ptr(table, flat, 0)
od.change_data_ptr(scale, flat, 8)

result = od.execute("Mul", od.execute("Select", table, [3, 0, 3], 0), scale)
with od.trace() as trace:
    result.backward(np.ones((3, 2), np.float32))

print(trace)
print(np.asarray(table.grad), np.asarray(scale.grad), sep="\n")
