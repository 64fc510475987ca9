"""`od.check`: a check of code that runs in this process."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Iterator

from opdispatch import installed_torch
from opdispatch.checking import real_torch_npu
from opdispatch.reports.model import Report
from opdispatch.reports.session import Session, parse_size


@functools.cache
def _require_torch() -> None:
    if warning := installed_torch.prepare():
        warnings.warn(warning, stacklevel=4)  # past `check` and its context manager


@contextlib.contextmanager
def _simulating(session: Session) -> Iterator[None]:
    real_torch_npu.require_not_imported()
    with contextlib.ExitStack() as stack:
        with contextlib.ExitStack() as starting:
            if "torch" not in sys.modules:
                starting.enter_context(real_torch_npu.not_autoloaded())
            from opdispatch.npu import simulating, state

            if state.current_session() is None and real_torch_npu.installed_version():
                stack.enter_context(real_torch_npu.hidden_from_children())
            stack.enter_context(simulating(session))
        yield


@contextlib.contextmanager
def check(
    arch: str | None = None, *, compute: str = "torch", strict: bool = False, memory: int | str | None = None
) -> Iterator[Report]:
    """Give the whole process a simulated `npu` device, and report on what runs on it.

    With `strict`, a refusal raises a DispatchError at the calling line, as the chip would.
    """
    session = Session(arch, compute, strict, parse_size(memory) if isinstance(memory, str) else memory)
    _require_torch()
    with _simulating(session):
        yield session.report
