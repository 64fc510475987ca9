"""Pooling that has launches only."""

from opdispatch.core.layouts import Shape
from opdispatch.planning import listed
from opdispatch.planning.ir import Value
from opdispatch.planning.l2.windows import per_axis
from opdispatch.planning.planner import Planner


def adaptive_average_3d(p: Planner, x: Value, output_size: Shape) -> Value:
    shape = (*x.shape[:-3], *per_axis("output_size", output_size, count=3, least=0))
    return listed.launch_new(p, [x], shape, x.dtype)
