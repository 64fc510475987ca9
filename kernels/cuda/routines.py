"""The routines of kernels/catalogue.py that have a GPU kernel."""

from collections.abc import Callable
from typing import NamedTuple

from opdispatch.kernels.cuda import gathers, scatters
from opdispatch.kernels.cuda.calls import CallMaker

INDEX_DTYPES = ("int32", "int64")


class GpuRoutine(NamedTuple):
    """`calls` takes Operands that are not empty, `limits` and the routine's params. It gives None to decline."""

    calls: Callable[..., CallMaker | None]
    order: tuple[int, ...]  # the routine's operands as the kernel takes them, the index first


ROUTINES = {
    "check_range": GpuRoutine(gathers.check_range, (0,)),
    "index_select": GpuRoutine(gathers.index_select, (1, 0, 2)),
    "gather": GpuRoutine(gathers.gather, (0, 1, 2)),
    "scatter": GpuRoutine(scatters.scatter, (0, 1, 2)),
    "put_rows": GpuRoutine(scatters.put_rows, (0, 1, 2)),
}
