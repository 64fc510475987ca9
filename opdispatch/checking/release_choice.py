"""The release that a check is made for, and why."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from opdispatch import registry
from opdispatch.checking.real_torch_npu import installed_version
from opdispatch.core.errors import DispatchError
from opdispatch.registry import scope
from opdispatch.registry.releases import LATEST, Release
from opdispatch.reports.session import Choice
from opdispatch.timing.model import architecture_of, time_model

VARIABLE = "OPDISPATCH_RELEASE"
_AS_ASKED = "as asked"


class _Default(NamedTuple):
    release: Release
    reason: str


def _from_variable() -> Release | None:
    name = os.environ.get(VARIABLE, "").strip()
    try:
        return Release().amended(name) if name else None
    except DispatchError as error:
        raise DispatchError(f"{VARIABLE}: {error}") from None


def _standing_choice(outer: Choice | None) -> _Default | None:
    """What the user has chosen further out."""
    if outer:
        return _Default(outer.target.release, outer.reason)
    if release := scope.chosen_release.get():
        return _Default(release, "chosen by use_arch")
    if release := _from_variable():
        return _Default(release, f"chosen by {VARIABLE}")
    return None


def _candidates() -> Iterator[tuple[str, str, str]]:
    """By what is installed, the best first: a release, what to call it, and the reason for it."""
    from opdispatch.registry.releases.choosing import newest_for_torch

    if version := installed_version("torch_npu"):
        yield version, f"the installed torch_npu {version}", f"torch_npu {version} is installed"
    if (version := installed_version("torch")) and (name := newest_for_torch(version)):
        yield name, f"torch_npu {name}, the newest for torch {version},", f"the newest for torch {version}"


def _fitting_machine(arch: str | None) -> _Default:
    """A release that cannot serve the chip is passed over, as whoever has that chip has another one."""
    chip = scope.current_target(arch, LATEST).arch
    passed_over = []
    for name, subject, reason in _candidates():
        try:
            release = Release().amended(name)
        except DispatchError:
            passed_over.append(f"{subject} is no release that opdispatch knows")
            continue
        if chip.is_among(release.chips):
            return _Default(release, "; ".join([reason, *passed_over]))
        passed_over.append(f"{subject} does not know {chip.name}")
    return _Default(Release(), "; ".join(passed_over) or "no release was made for the installed torch")


def _choose_release(arch: str | None, release: str | None, cann: str | None, outer: Choice | None) -> Choice:
    if release is not None:
        return Choice(scope.current_target(arch, release, cann), _AS_ASKED)
    default, reason = _standing_choice(outer) or _fitting_machine(arch)
    if cann is None:
        return Choice(scope.current_target(arch, default.asked, default.asked_cann), reason)
    if reason != _AS_ASKED:
        reason = f"{reason}; CANN {_AS_ASKED}"
    return Choice(scope.current_target(arch, default.asked, cann), reason)


def choose(
    arch: str | None, release: str | None, cann: str | None, outer: Choice | None = None, soc: str | None = None
) -> Choice:
    """`outer` is the choice of a check that is open round this one. Without `arch`, `soc` names the chip too."""
    if arch is None and soc is not None:
        arch = architecture_of(registry.current(), soc).name
    choice = _choose_release(arch, release, cann, outer)
    target = choice.target
    if arch is None and outer and outer.target.arch.name == target.arch.name:
        return choice._replace(soc=outer.soc)
    model = time_model(target.registry, scope.asked_arch(arch) or target.arch.name, soc)
    return choice._replace(soc=model.soc.name if model else None)
