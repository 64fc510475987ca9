"""The first later release that cures a finding, found by judging the call again under each."""

from collections.abc import Hashable

from opdispatch.core.cache import BoundedCache
from opdispatch.npu import state, switches
from opdispatch.npu.mapping.adapters import steps_of
from opdispatch.npu.mapping.calls import Arguments, AtenOp, tensors_in
from opdispatch.npu.mapping.fixes import no_fix
from opdispatch.npu.mapping.verdicts import Verdict, judge
from opdispatch.registry.releases import LATEST, Release
from opdispatch.registry.target import Target
from opdispatch.reports.model import Kind
from opdispatch.reports.session import Note

# By the kind of a finding, the kinds that a cure must not have.
_NO_BETTER: dict[Kind, tuple[Kind, ...]] = {
    "refused": ("refused", "not_modelled"),
    "host_fallback": ("refused", "host_fallback"),
    "aicpu": ("refused", "host_fallback", "not_modelled"),
    "not_modelled": ("refused", "host_fallback", "not_modelled"),
}
# What a cure may still have, the worst first.
_DRAWBACKS: dict[Kind, str] = {
    "host_fallback": " (on the host)",
    "aicpu": " (on AiCpu)",
    "not_modelled": " (with a kernel that is not modelled)",
}

_advice: BoundedCache[Hashable, list[str | None]] = BoundedCache(4096)


def upgrade_text(now: Release, later: Release) -> str:
    if later.name == now.name:
        return "upgrade to CANN's latest sources" if later.cann == LATEST else f"upgrade to CANN {later.cann}"
    if later.name == LATEST:
        return "upgrade to the latest sources (release latest)"
    return f"upgrade to {later}"


def _with_upgrade(fix: str | None, upgrade: str) -> str:
    return f"{fix}, or {upgrade}" if fix else upgrade


def _is_curable(note: Note) -> bool:
    """Of the calls that are not modelled, only those on the aclop path are the release's doing."""
    return note.code == "aclop" if note.kind == "not_modelled" else note.kind in _NO_BETTER


def _slow_kernels(verdict: Verdict) -> set[str | None]:
    return {note.kernel for note in verdict.notes if note.kind == "aicpu"}


def _cures(note: Note, now: Verdict, later: Verdict) -> bool:
    if any(each.kind in _NO_BETTER[note.kind] for each in later.notes):
        return False
    if note.kind != "aicpu":
        return True
    knows_cores = all(launch.core for launches in later.launches for launch in launches)
    return knows_cores and _slow_kernels(later) <= _slow_kernels(now) - {note.kernel}


def _drawback(note: Note, later: Verdict) -> str:
    kinds = {each.kind for each in later.notes} - {note.kind}
    return next((text for kind, text in _DRAWBACKS.items() if kind in kinds), "")


def _search(verdict: Verdict, aten: AtenOp, arguments: Arguments, target: Target) -> list[str | None]:
    """For each of the verdict's notes."""
    advice: list[str | None] = [None] * len(verdict.notes)
    uncured = {position: note for position, note in enumerate(verdict.notes) if _is_curable(note)}
    for upgraded in target.later_releases():
        if not uncured:
            break
        if aten.route(target).is_registered and not aten.route(upgraded).is_registered:
            continue  # PyTorch would decompose the call, into calls that we do not have
        later = judge(steps_of(aten, arguments, upgraded), upgraded, find_fix=no_fix)
        for position, note in list(uncured.items()):
            if _cures(note, verdict, later):
                advice[position] = upgrade_text(target.release, upgraded.release) + _drawback(note, later)
                del uncured[position]
    return advice


def add_upgrades(verdict: Verdict, aten: AtenOp, arguments: Arguments, target: Target) -> None:
    """Add to the fix of each note that a later release cures."""
    messages = tuple(note.message for note in verdict.notes if _is_curable(note))
    if not messages:
        return
    causes = tuple((note.kind, note.op, note.kernel, note.dtype) for note in verdict.notes)
    forms = tuple((x.dtype, x.dim(), x.is_contiguous()) for x in tensors_in(list(arguments.values())))
    key = (target, aten, switches.key(), state.device.config.allow_internal_format, causes, forms, messages)
    advice = _advice.get(key) or _advice.remember(key, _search(verdict, aten, arguments, target))
    for position, (note, upgrade) in enumerate(zip(verdict.notes, advice, strict=True)):
        if upgrade:
            verdict.notes[position] = note._replace(fix=_with_upgrade(note.fix, upgrade))


def fix_for_own_kernel(fix: str, overload: str, target: Target) -> str:
    """For a fault in torch_npu's own kernel, which the first release that leaves the overload to PyTorch cures."""
    for upgraded in target.later_releases():
        if not upgraded.aten.route(overload).is_registered:
            return _with_upgrade(fix, upgrade_text(target.release, upgraded.release))
    return fix
