"""Whether the installed PyTorch can hold the device. This imports no torch, so it can answer before a script runs."""

import importlib.util
import re
import runpy
from pathlib import Path

from opdispatch.core.errors import DispatchError

OLDEST = "2.7.1"
NEWEST = "2.14"


def _folder() -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise DispatchError("check needs PyTorch; install opdispatch with its extra `torch`")
    return Path(spec.origin).parent


def _version(folder: Path) -> str:
    """From the package itself, as a PyTorch that was built in place has no metadata."""
    try:
        return runpy.run_path(str(folder / "version.py"))["__version__"]
    except OSError:
        raise DispatchError(f"`import torch` finds {folder}, which is not a complete PyTorch") from None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def _has_python_hooks(folder: Path) -> bool:
    return b"_setup_privateuseone_for_python_backend" in (folder / "utils" / "backend_registration.py").read_bytes()


def prepare() -> str | None:
    """Refuse a PyTorch that cannot serve, and build what an older one lacks. Gives the warning for a newer one."""
    folder = _folder()
    version = _version(folder)
    supported = f"check runs on torch {OLDEST} to {NEWEST}, and this is {version}"
    if _numbers(version) < _numbers(OLDEST):
        raise DispatchError(f"{supported}; run it in an environment with a newer torch")
    if not _has_python_hooks(folder):
        from opdispatch.installed_torch import building

        building.device_hooks(folder, version)
    if _numbers(version)[:2] > _numbers(NEWEST):
        return f"{supported}; going on, but the simulated device may fail or miss calls"
    return None
