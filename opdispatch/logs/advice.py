"""What the registry adds to a fix: the dtypes, chips and releases that take a call."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from opdispatch.core.dtypes import DTYPES
from opdispatch.planning.dtype_support import support_on
from opdispatch.registry.facts import Op
from opdispatch.registry.log_forms import Lookup
from opdispatch.registry.releases.catalogue import catalogue
from opdispatch.registry.target import Target

Fields = Mapping[str, str]
MAIN_ARGUMENTS = ("self", "input", "x")


class Advice(NamedTuple):
    fixes: tuple[str, ...] = ()
    difference: str | None = None  # between the log and our facts


def _named(dtypes: Iterable[str]) -> str:
    """In our order, and then those that we do not know."""
    names = set(dtypes)
    return ", ".join([*(dtype for dtype in DTYPES if dtype in names), *sorted(names.difference(DTYPES))])


def _op(target: Target, name: str) -> Op | None:
    return target.registry.ops.get(name.lower())


def _our_lists(target: Target, fields: Fields) -> list[frozenset[str]]:
    """For the argument: what a whole call takes, and what the op's first check lets through. Either may be unknown."""
    op = _op(target, fields.get("op", ""))
    if op is None:
        return []
    argument = fields.get("argument", "self").lower()
    checked = {name.replace("_", ""): listed for name, listed in op.accepts.items()}
    lists = [target.dtypes(checked[argument])] if argument in checked else []
    if argument in (*MAIN_ARGUMENTS, *list(checked)[:1]):
        lists.insert(0, frozenset(support_on(target, op)))
    return lists


def _takes(target: Target, fields: Fields) -> bool:
    return any(fields.get("dtype") in listed for listed in _our_lists(target, fields)[:1])


def _first_release(targets: Iterable[Target], is_cured: Callable[[Target], bool]) -> tuple[str, ...]:
    cured = next(filter(is_cured, targets), None)
    return (f"An upgrade to {cured.release} has it on {cured.arch.name}.",) if cured else ()


def _releases_since_refusal(target: Target, fields: Fields) -> tuple[str, ...]:
    """For a log that refuses what our facts take, and so may come from an older release."""
    knowing = [name for name, entry in catalogue().torch_npu.items() if target.arch.is_among(frozenset(entry.chips))]
    oldest = target.under(knowing[0])
    if _takes(oldest, fields):
        return ()
    return _first_release(oldest.later_releases(), lambda each: _takes(each, fields))


def _elsewhere(target: Target, fields: Fields) -> tuple[str, ...]:
    if "dtype" not in fields or not _our_lists(target, fields):
        return ()
    chips = [each.arch.name for each in target.on_each_chip() if each.arch != target.arch and _takes(each, fields)]
    on_chips = (f"By our facts {fields['dtype']} is taken on {', '.join(chips)}.",) if chips else ()
    if _takes(target, fields):
        return on_chips + _releases_since_refusal(target, fields)
    upgrade = _first_release(target.later_releases(), lambda each: _takes(each, fields))
    return on_chips + upgrade or (f"We know of no chip or later release that takes {fields['dtype']} here.",)


def _difference(target: Target, fields: Fields, listed: frozenset[str]) -> str | None:
    ours = _our_lists(target, fields)
    known = listed.intersection(DTYPES)
    if not ours or known in ours:
        return None
    sides = {"only the log has": known - ours[0], "only ours has": ours[0] - known}
    details = "; ".join(f"{side} {_named(dtypes)}" for side, dtypes in sides.items() if dtypes)
    text = f"The log's list of dtypes differs from ours for {target.arch.name} under {target.release}: {details}."
    alike = [each.arch.name for each in target.on_each_chip() if known in _our_lists(each, fields)]
    hint = f"It is our list for {', '.join(alike)}; see --arch." if alike else "See --arch and --release."
    return f"{text} The log is right. {hint}"


def _dtypes(target: Target, fields: Fields) -> Advice:
    elsewhere = _elsewhere(target, fields)
    if "listed" in fields:
        listed = frozenset(fields["listed"].split())
        return Advice((f"The log lists {_named(listed)}.", *elsewhere), _difference(target, fields, listed))
    ours = _our_lists(target, fields)
    others = ours[0] - {fields.get("dtype")} if ours else frozenset()
    if not others:
        return Advice(elsewhere)
    difference = None
    if _takes(target, fields):
        difference = f"The log differs from our facts, in which {target.arch.name} takes this dtype. The log is right."
    return Advice((f"By our facts it takes {_named(others)} on {target.arch.name}.", *elsewhere), difference)


def _kernel_dtypes(target: Target, fields: Fields) -> Advice:
    """If our facts take the dtype, the fault may lie in the format or in another input."""
    return Advice() if _takes(target, fields) else _dtypes(target, fields)


def _collective_dtypes(target: Target, fields: Fields) -> Advice:
    rules = target.aten.behaviour
    refused = {fields.get("dtype")}
    reduced, moved = _named(rules.hccl_reduced_dtypes - refused), _named(rules.hccl_moved_dtypes)
    fixes = [f"By our facts, on {target.arch.name} a reduction takes {reduced}; other collectives take {moved}."]
    others = [each for each in target.on_each_chip() if each.arch != target.arch]
    if chips := [each.arch.name for each in others if refused <= each.aten.behaviour.hccl_reduced_dtypes]:
        fixes.append(f"A reduction takes {fields['dtype']} on {', '.join(chips)}.")
    return Advice(tuple(fixes))


def _missing_op(target: Target, fields: Fields) -> Advice:
    def has_op(each: Target) -> bool:
        op = _op(each, fields.get("op", ""))
        return op is not None and op.name not in each.aten.absent and not each.arch.is_among(op.missing_on)

    if has_op(target):
        return Advice((f"By our facts {target.arch.name} has it under {target.release}.",))
    return Advice(_first_release(target.later_releases(), has_op))


def _host_fallback(target: Target, fields: Fields) -> Advice:
    def is_on_device(each: Target) -> bool:
        route = each.aten.route(fields["op"].removeprefix("aten::"))
        return route.op is not None and not route.on_host

    if is_on_device(target):
        return Advice((f"By our facts it has a kernel under {target.release}, at least for some inputs.",))
    return Advice(_first_release(target.later_releases(), is_on_device))


LOOKUPS: dict[Lookup, Callable[[Target, Fields], Advice]] = {
    "dtypes": _dtypes,
    "kernel_dtypes": _kernel_dtypes,
    "collective_dtypes": _collective_dtypes,
    "op": _missing_op,
    "aten": _host_fallback,
}
