"""The versions that the simulated torch_npu gives for itself and for CANN."""

import torch
from packaging.version import Version

from opdispatch.npu import state
from opdispatch.registry.releases import LATEST
from opdispatch.registry.releases.catalogue import catalogue


def _for_this_torch(versions: tuple[str, ...]) -> str | None:
    series = Version(torch.__version__).release[:2]
    return next((version for version in versions if Version(version).release[:2] == series), None)


def _of_latest_sources() -> str:
    """They have no number. So this is the last one for this torch, marked as coming after it."""
    for name, entry in reversed(catalogue().torch_npu.items()):
        if version := _for_this_torch(entry.pip):
            return version if name == LATEST else f"{version}+{LATEST}"
    return Version(torch.__version__).public


def of_torch_npu() -> str:
    """As pip names it. A release that has no build for this torch gives its newest build."""
    release = state.current_target().release
    entry = catalogue().torch_npu[release.name]
    if release.asked.lower() == LATEST:
        return _of_latest_sources()
    is_pip_version = Version(release.asked).major == Version(entry.torch[0]).major
    if is_pip_version:
        return release.asked
    builds = entry.pip or entry.torch
    return _for_this_torch(builds) or builds[-1]


def of_cann() -> str:
    """The latest sources have no number, and give that of the last release before them."""
    release = state.current_target().release
    if release.cann == LATEST:
        return [name for name in catalogue().cann if name != LATEST][-1]
    return release.asked_cann or release.cann
