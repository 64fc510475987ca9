"""Keeping an installed torch_npu out of a check. It would take the device's name, and open the chip."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from opdispatch.core.errors import DispatchError

AUTOLOAD = "TORCH_DEVICE_BACKEND_AUTOLOAD"
# PyTorch reads any value but 1 as off. A checked process can tell this one from the user's own 0.
ALL_BUT_TORCH_NPU = "all-but-torch_npu"
DECOY_FOLDER = str(Path(__file__).with_name("decoy"))


@functools.cache
def installed_version(distribution: str) -> str | None:
    """By pip's records, with no import."""
    from importlib import metadata

    records = metadata.distributions(name=distribution)
    # An open check adds a record of the simulated package, which is not on disk.
    return next((record.version for record in records if isinstance(record, metadata.PathDistribution)), None)


def _user_wants_autoload() -> bool:
    return os.environ.get(AUTOLOAD, "1") in ("1", ALL_BUT_TORCH_NPU)


def variables() -> dict[str, str]:
    """For a checked script. They stop the autoload even in a child that leaves the check."""
    return {AUTOLOAD: ALL_BUT_TORCH_NPU} if installed_version("torch_npu") and _user_wants_autoload() else {}


def require_not_imported() -> None:
    file = getattr(sys.modules.get("torch_npu"), "__file__", None)  # the simulated one has none
    if file and os.path.dirname(file) != DECOY_FOLDER:
        raise DispatchError(
            "the real torch_npu is already imported, so this process cannot have a simulated device. `import torch` "
            f"loads it too: set {AUTOLOAD}=0 and import torch_npu only inside the check, or use `opdispatch check`"
        )


@contextlib.contextmanager
def _variable_set(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


def _load_other_back_ends() -> None:
    from importlib import metadata

    for entry in metadata.entry_points(group="torch.backends"):
        if entry.module.partition(".")[0] == "torch_npu":
            continue
        try:
            entry.load()()
        except Exception as error:
            cause = f"PyTorch's back end {entry.name} failed to load beside the simulated device ({error})"
            raise DispatchError(f"{cause}; set {AUTOLOAD}=0") from error


@contextlib.contextmanager
def not_autoloaded() -> Iterator[None]:
    """Round the import of torch and the start of the simulation.

    Other back ends load at the end, so one that imports torch_npu gets the simulated package.
    """
    loads_others = _user_wants_autoload()
    with _variable_set(AUTOLOAD, "0"):
        yield
    if loads_others:
        _load_other_back_ends()


@contextlib.contextmanager
def hidden_from_children() -> Iterator[None]:
    """For `od.check`, whose children do not join it. Those of multiprocessing take over sys.path."""
    search_path = os.pathsep.join(filter(None, [DECOY_FOLDER, os.environ.get("PYTHONPATH")]))
    sys.path.insert(0, DECOY_FOLDER)
    try:
        with _variable_set("PYTHONPATH", search_path):
            yield
    finally:
        sys.path[:] = [entry for entry in sys.path if entry != DECOY_FOLDER]
