"""From what a user typed, or has installed, to a release of the catalogue."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from opdispatch.core.errors import DispatchError
from opdispatch.registry.releases import BASE_RELEASE, LATEST, Release
from opdispatch.registry.releases.catalogue import catalogue

if TYPE_CHECKING:
    from packaging.version import Version


class _Match(NamedTuple):
    name: str  # in the catalogue
    has_source: bool = True  # false if the version that was asked for is only near to that one


def _parsed(text: str) -> "Version | None":
    from packaging.version import Version  # most people type a listed name, and need not wait for this

    try:
        return Version(text)
    except ValueError:
        return None


def _series(text: str) -> tuple[int, int] | None:
    version = _parsed(text)
    return (version.major, version.minor) if version else None


def _post(text: str) -> int:
    version = _parsed(text)
    return (version.post if version else None) or 0


def _is_same(text: str, listed: str) -> bool:
    """Whether two versions are one, but for spelling and a local suffix such as +cpu."""
    version = _parsed(text)
    return version is not None and _parsed(version.public) == _parsed(listed)


def _by_name(text: str, names: Iterable[str]) -> _Match | None:
    """A patch release or a candidate takes the name of its series."""
    if text.lower() == LATEST:
        return _Match(LATEST)
    if text in names:
        return _Match(text)
    for name in names:
        if _series(name) and _series(name) == _series(text):
            return _Match(name, _is_same(text, name))
    return None


def _made_for(version: str) -> list[str]:
    """The releases for this series of torch, the oldest first."""
    releases = catalogue().torch_npu
    return [name for name, entry in releases.items() if _series(version) in map(_series, entry.torch)]


def _by_pip_version(text: str) -> _Match | None:
    """pip names a release by its torch version, and counts the later releases for that torch as .postN."""
    releases = catalogue().torch_npu
    candidates = _made_for(text)
    if not candidates:
        return None
    nearest_below = _Match(candidates[0], has_source=False)
    for name in candidates:
        for listed in releases[name].pip:
            if _series(listed) == _series(text) and _post(listed) <= _post(text):
                nearest_below = _Match(name, releases[name].pip_has_source and _is_same(text, listed))
    return nearest_below


def _as_text(kind: str, given: object, example: str) -> str:
    if not isinstance(given, str):
        raise DispatchError(f"a {kind} is a string such as {example!r}, not {given!r:.80}")
    return given.strip()


def _torch_npu(text: str) -> _Match:
    releases = catalogue().torch_npu
    for name, entry in releases.items():
        if text in entry.pip:
            return _Match(name, entry.pip_has_source)
    match = _by_name(text, releases) or _by_pip_version(text)
    if match is None:
        advice = "or give torch_npu's pip version, such as 2.7.1.post2"
        if _by_name(text, catalogue().cann):
            advice = "or, as this is a version of CANN, give it as --cann or cann="
        raise DispatchError(f"unknown release {text!r:.80}; choose from {', '.join(releases)}, {advice}")
    return match


def _cann(text: str) -> _Match:
    match = _by_name(text, catalogue().cann)
    if match is None:
        raise DispatchError(f"unknown CANN version {text!r:.80}; choose from {', '.join(catalogue().cann)}")
    return match


def _caveats(product: str, asked: str, match: _Match, nearest: str | None) -> list[str]:
    if match.has_source and not nearest:
        return []
    source = nearest or match.name
    taken = "the latest sources" if source == LATEST else f"{product} {source}"
    return [f"{product} {asked} was not read from source, so the facts are those of {taken}, and the chip may differ"]


def choose(release: str, cann: str | None = None) -> Release:
    """The release with this name or pip version, on this CANN or else on its own."""
    asked = _as_text("release", release, "7.3.0")
    asked_cann = None if cann is None else _as_text("CANN version", cann, "8.5.0")
    match = _torch_npu(asked)
    entry = catalogue().torch_npu[match.name]
    cann_match = _cann(entry.cann if asked_cann is None else asked_cann)
    cann_entry = catalogue().cann[cann_match.name]
    caveats = (
        *_caveats("torch_npu", asked, match, entry.nearest),
        *_caveats("CANN", asked_cann or entry.cann, cann_match, cann_entry.nearest),
    )
    if match.name == cann_match.name == LATEST and not caveats:
        return BASE_RELEASE
    chips = frozenset(entry.chips) & frozenset(cann_entry.chips)
    return Release(match.name, cann_match.name, entry.pip, caveats, chips, asked, asked_cann)


def newest_for_torch(torch_version: str) -> str | None:
    """The name of the newest release that was made for this torch, such as 2.9.1+cpu, if there is one."""
    names = _made_for(torch_version)
    return names[-1] if names else None


def later_than(release: Release) -> list[Release]:
    """Newer CANNs up to the release's own, then the newer releases. Neither part ever gets older."""
    releases, canns = catalogue().torch_npu, list(catalogue().cann)
    in_use, own = canns.index(release.cann), canns.index(releases[release.name].cann)
    later = [choose(release.asked, cann) for cann in canns[in_use + 1 : own + 1]]
    names = list(releases)
    for name in names[names.index(release.name) + 1 :]:
        brings_an_older_cann = canns.index(releases[name].cann) < in_use
        later.append(choose(name, release.cann if brings_an_older_cann else None))
    return later
