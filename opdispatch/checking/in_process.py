"""`od.check`: a check of code that runs in this process."""

import contextlib
import importlib.util
from collections.abc import Iterator

from opdispatch.core.errors import DispatchError
from opdispatch.reports.model import Report
from opdispatch.reports.session import Session, parse_size


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise DispatchError("check needs PyTorch; install opdispatch with its extra `torch`")


@contextlib.contextmanager
def check(
    arch: str | None = None, *, compute: str = "torch", strict: bool = False, memory: int | str | None = None
) -> Iterator[Report]:
    """Give the whole process a simulated `npu` device, and report on what runs on it.

    With `strict`, a refusal raises a DispatchError at the calling line, as the chip would.
    """
    session = Session(arch, compute, strict, parse_size(memory) if isinstance(memory, str) else memory)
    require_torch()
    from opdispatch.npu import simulating

    with simulating(session):
        yield session.report
