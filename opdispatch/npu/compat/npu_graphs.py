"""`torch.npu.graphs`. What is captured runs at once and is checked; a replay computes nothing, and says so."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from opdispatch.npu import state

__all__ = ["NPUGraph", "graph", "graph_pool_handle", "is_current_stream_capturing", "make_graphed_callables"]

_pools = itertools.count(1)


def _report(what: str) -> None:
    state.report("not_modelled", f"graphs are not modelled: {what}")


def graph_pool_handle() -> tuple[int, int]:
    return 0, next(_pools)


def is_current_stream_capturing() -> bool:
    return state.device.is_capturing


class NPUGraph:
    def __init__(self) -> None:
        self._pool = graph_pool_handle()

    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        _report("the captured calls ran at once, and the graph's own memory is not counted")
        self._pool = pool or self._pool
        state.device.is_capturing = True

    def capture_end(self) -> None:
        state.device.is_capturing = False

    def replay(self) -> None:
        _report("a replay computed nothing, so its outputs keep the values of the capture")

    def reset(self) -> None:
        """Nothing was kept."""

    def pool(self) -> tuple[int, int]:
        return self._pool


@contextlib.contextmanager
def graph(npu_graph: NPUGraph, pool: Any = None, stream: Any = None, *args: Any, **options: Any) -> Iterator[None]:
    npu_graph.capture_begin(pool)
    try:
        yield
    finally:
        npu_graph.capture_end()


def make_graphed_callables(callables: Any, sample_args: Any, *args: Any, **options: Any) -> Any:
    _report("these callables run eagerly")
    return callables
