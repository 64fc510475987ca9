"""`od.check`: a check of code that runs in this process."""

import contextlib
import functools
import importlib
import sys
import warnings
from collections.abc import Iterator

from opdispatch import installed_torch
from opdispatch.checking import lone_rank, real_torch_npu, release_choice
from opdispatch.reports.ignores import Ignores
from opdispatch.reports.model import Report
from opdispatch.reports.session import Session, parse_size


@functools.cache
def _require_torch() -> None:
    if warning := installed_torch.prepare():
        warnings.warn(warning, stacklevel=4)  # past `check` and its context manager


@contextlib.contextmanager
def check(
    arch: str | None = None,
    *,
    compute: str = "torch",
    strict: bool = False,
    memory: int | str | None = None,
    release: str | None = None,
    cann: str | None = None,
    soc: str | None = None,
    world_size: int | None = None,
) -> Iterator[Report]:
    """Give the whole process a simulated `npu` device, and report on what runs on it.

    With `strict`, a refusal raises a DispatchError at the calling line, as the chip would.
    Without `release`, it takes that of a check round it, or else the one that fits what is installed.
    `soc` is the chip's variant that times are estimated for, such as 910B4.
    With `world_size`, the process is rank 0 of so many, and the others are made up.
    When the block ends, what `# opdispatch: ignore` covers moves from the report's `findings` to its `ignored`.
    """
    if world_size is not None:
        lone_rank.require_valid(world_size)
    size = parse_size(memory) if isinstance(memory, str) else memory
    _require_torch()
    real_torch_npu.require_not_imported()
    with contextlib.ExitStack() as stack:
        with contextlib.nullcontext() if "torch" in sys.modules else real_torch_npu.not_autoloaded():
            importlib.import_module("torch")  # by itself, since in a checked script this opens the script's check
            from opdispatch.npu import simulating, state

            outer = state.current_session()
            choice = release_choice.choose(arch, release, cann, outer.choice if outer else None, soc)
            session = Session(choice, compute, strict, size)
            session.world_size = session.run.world_size = world_size
            stack.enter_context(lone_rank.in_environment(world_size))
            if outer is None and real_torch_npu.installed_version("torch_npu"):
                stack.enter_context(real_torch_npu.hidden_from_children())
            stack.enter_context(simulating(session))
        ignores = Ignores()
        try:
            yield session.report
        finally:
            ignores.set_aside(session.report)
    ignores.raise_errors()
