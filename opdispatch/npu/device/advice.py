"""The fix of a new finding: what passed its trial and can be done at the user's line, in that line's terms."""

import dataclasses
from collections.abc import Hashable

from opdispatch.core import dtypes
from opdispatch.core.cache import BoundedCache
from opdispatch.npu import state, switches
from opdispatch.npu.device import origins
from opdispatch.npu.device.host_arguments import AtenCall
from opdispatch.npu.device.trials import Trial
from opdispatch.npu.mapping.calls import tensors_in
from opdispatch.reports import sites
from opdispatch.reports.model import Action, Change, Place
from opdispatch.reports.session import Note, Session
from opdispatch.reports.terms import Terms, terms_at

_WORDING: dict[Action, str] = {
    "swap": "use {new} in place of {old}",
    "cast": "cast to {new} beforehand",
    "cast_and_back": "use {new} in this call alone, if the values fit, and cast any {new} result back to {old}",
    "contiguous": "copy once with .contiguous(), if the view is read often",
    "expand": "expand the mask to the tensor's shape",
}
# For the copies that no change to their call removes.
_REMARKS: dict[str | None, str] = {
    "TensorMove": "the tensor is contiguous, so only fewer copies help; for DDP, pass gradient_as_bucket_view=True",
    "TransData": "none in the script: the kernel works in the chip's own format, whatever the tensor's layout",
}

_tried: BoundedCache[Hashable, tuple[list[tuple[Change, bool]], list[str]]] = BoundedCache(4096)


def _outcome_of_trial(note: Note, call: AtenCall, session: Session) -> tuple[list[tuple[Change, bool]], list[str]]:
    cause = (note.kind, note.op, note.kernel, note.dtype)
    key = (call.target, call.key, switches.key(), state.device.config.allow_internal_format, session.jit_compile, cause)
    if known := _tried.get(key):
        return known
    trial = Trial(note, call, bool(session.jit_compile))
    return _tried.remember(key, (list(trial.working_changes()), trial.better_chips()))


def _can_be_made(change: Change, terms: Terms | None, site: sites.Site) -> bool:
    """A dtype is changed where it comes from. The other changes need the op's own arguments at hand."""
    if site.backward:
        return change.action == "swap" and dtypes.is_floating(str(change.old))
    if change.action == "swap":
        return True
    return terms.is_direct if terms else site.library is None


def _subject(change: Change, call: AtenCall, terms: Terms | None, origin: Place | None, site: sites.Site) -> str:
    if site.backward:
        subject = "for the backward pass of this line"
    elif terms and terms.is_direct:
        names = list(call.aten.defaults)
        tensors = [name for name in change.arguments if list(tensors_in(call.by_name()[name]))]
        written = dict.fromkeys(f"`{terms.argument(name, names.index(name))}`" for name in tensors)
        subject = f"for {' and '.join(written)} in `{terms.function}`" if written else f"in `{terms.function}`"
    elif terms:
        subject = f"in `{terms.function}`"
    elif change.action == "swap":
        subject = "in this line"
    else:
        arguments = " and ".join("input" if name == "self" else name for name in change.arguments)
        subject = f"for {arguments} of torch.{call.aten.base.strip('_')}"
    place = sites.place(site)
    if change.action == "swap" and origin and origin != place:
        return f"{subject} ({change.old} comes from {origin.file}:{origin.line})"
    return subject


def advised(note: Note, call: AtenCall | None, session: Session, site: sites.Site) -> Note:
    origin = origins.place_of(note.dtype, call, session) if note.dtype else None
    if call is None or not (note.dtype or note.kind in ("refused", "aicpu", "hidden_copy")):
        return note._replace(origin=origin)
    working, chips = _outcome_of_trial(note, call, session)
    other_ways = [f"run on {' or '.join(chips)}"] if chips else []
    if note.fix:
        other_ways.append(note.fix)
    frame = sites.users_frame() if working and not site.backward else None
    terms = terms_at(frame, call.aten.base) if frame else None
    for change, is_slow in working:
        if _can_be_made(change, terms, site):
            way = _WORDING[change.action].format(old=change.old, new=change.new) + (" (on AiCpu)" if is_slow else "")
            advice = ", or ".join([way, *other_ways])
            fix = f"{_subject(change, call, terms, origin, site)}, {advice}"
            return note._replace(fix=fix, change=dataclasses.replace(change, advice=advice), chips=chips, origin=origin)
    return note._replace(fix=", or ".join(other_ways) or _REMARKS.get(note.kernel), chips=chips, origin=origin)
